//! Streams a trace out as the Chrome trace array that mlir-aie's `parse_trace.py` writes.

use std::io;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use designs::trace::{Run, SLOTS, Sink, slots_in};
use files::output;
use measure::observer::Observer;
use measure::{Error, Result};
use serde_json::Value;

use super::decode::Trace;
use super::levels::{Levels, clip};
use super::summary::UnitSummary;

/// Two bytes of Repeat can stand for 16,000 records, so the output is limited by the capture's
/// size. A record takes about 80 bytes, and real captures give up to one for each byte.
const RECORDS_ALWAYS_ALLOWED: u64 = 4_000_000;
const RECORDS_PER_BYTE: u64 = 2;

const FLUSH_BYTES: usize = 1 << 16;

impl Trace<'_> {
    /// Writes the events in `window`, or all of them, and returns the number of event records.
    pub fn write_perfetto(&self, path: &Path, window: Option<Range<u64>>) -> Result<u64> {
        let window = window.unwrap_or(0..u64::MAX);
        let units = &self.summary.units;
        let mut counters: Vec<_> = units.iter().map(|u| Spans::new(u, &window, 0)).collect();
        self.reader.replay("Counting events", 0, &mut counters)?;
        let records: u64 = counters.iter().map(|counter| counter.records).sum();
        let limit = RECORDS_ALWAYS_ALLOWED + RECORDS_PER_BYTE * self.summary.used_bytes;
        if records > limit {
            let message = format!(
                "its Repeat frames expand to {records} Perfetto records, more than the limit of \
                 {limit} for a capture of this size"
            );
            let remedy =
                "export a part with --cycles FIRST:END; the summary and --plot have no limit";
            return Err(self.reader.capture.error(message).with_remedy(remedy));
        }
        // Upstream lists the events by type, then in the order of the units' first packets.
        let traced_units = &self.reader.traced_units;
        let mut order: Vec<_> = (0..units.len())
            .filter(|&i| counters[i].records > 0)
            .collect();
        order.sort_by_key(|&pid| (traced_units[pid].unit.kind, traced_units[pid].arrival));
        output::write(path, |out| {
            out.write_all(self.metadata().as_bytes())?;
            for pid in order {
                let writer = Writer::new(&units[pid], pid, out, self.reader.observer);
                let mut spans = [Spans::new(&units[pid], &window, writer)];
                let replayed = self.reader.replay("Writing JSON", pid, &mut spans);
                let [Spans { mut records, .. }] = spans;
                records.flush();
                records.outcome?;
                replayed.map_err(io::Error::other)?;
            }
            out.write_all(b"]\n")
        })?;
        Ok(records)
    }

    /// The opening bracket, and the records that name the units and their slots.
    fn metadata(&self) -> String {
        let mut records = Vec::new();
        for (pid, summary) in self.summary.units.iter().enumerate() {
            let unit = summary.unit;
            let name = format!(
                "{}_trace for tile{},{}",
                unit.kind.name(),
                unit.row,
                unit.column
            );
            records.push(format!(
                r#"{{"name": "process_name", "ph": "M", "pid": {pid}, "args": {{"name": "{name}"}}}}"#
            ));
            for (tid, slot) in summary.slots.iter().enumerate() {
                records.push(format!(
                    r#"{{"name": "thread_name", "ph": "M", "pid": {pid}, "tid": {tid}, "args": {{"name": {}}}}}"#,
                    Value::from(slot.name.as_str())
                ));
            }
            if self.summary.modelled {
                records.push(format!(
                    r#"{{"name": "process_labels", "ph": "M", "pid": {pid}, "args": {{"labels": "modelled cycles"}}}}"#
                ));
            }
        }
        format!("[{}", records.join(",\n"))
    }
}

#[derive(Clone, Copy)]
enum Phase {
    Begin,
    End,
}

/// Takes a unit's records, to count or to write them.
trait Records {
    /// One record for each of `slots`.
    fn edge(&mut self, phase: Phase, slots: u8, cycle: u64);

    /// The records between the cycles of a run whose period is over 1.
    fn pulses(&mut self, run: Run);

    /// One record for each of `slots` at each of `indices`.
    fn instants(&mut self, slots: u8, pc: u16, indices: Range<u64>);
}

/// Turns the runs that lie in a window into the openings and closings of spans. As upstream, it
/// leaves the spans that are open at the end of the capture open.
struct Spans<R> {
    records: R,
    offset: u64,
    window: Range<u64>,
    levels: Levels,
    /// An event-PC stream has no time, so its events are numbered instead.
    next_index: u64,
}

impl<R> Spans<R> {
    fn new(unit: &UnitSummary, window: &Range<u64>, records: R) -> Self {
        Self {
            records,
            offset: unit.offset,
            window: window.clone(),
            levels: Levels::default(),
            next_index: 0,
        }
    }
}

impl<R: Records> Sink for Spans<R> {
    fn run(&mut self, mut run: Run) {
        run.first += self.offset;
        let Levels { slots: open, end } = self.levels;
        let Some(run) = clip(run, &self.window) else {
            self.records.edge(Phase::End, open, end);
            self.levels.slots = 0;
            return;
        };
        let held = self.levels.advance(&run);
        self.records.edge(Phase::End, open & !held, end);
        self.records
            .edge(Phase::Begin, run.slots & !held, run.first);
        if run.period > 1 && run.slots != 0 {
            self.records.pulses(run);
        }
    }

    fn pc(&mut self, slots: u8, pc: u16, count: u64) {
        let first = self.next_index.max(self.window.start);
        self.next_index += count;
        let end = self.next_index.min(self.window.end);
        if slots != 0 && first < end {
            self.records.instants(slots, pc, first..end);
        }
    }
}

impl Records for u64 {
    fn edge(&mut self, _: Phase, slots: u8, _: u64) {
        *self += u64::from(slots.count_ones());
    }

    fn pulses(&mut self, run: Run) {
        *self += 2 * u64::from(run.slots.count_ones()) * (run.count - 1);
    }

    fn instants(&mut self, slots: u8, _: u16, indices: Range<u64>) {
        *self += u64::from(slots.count_ones()) * (indices.end - indices.start);
    }
}

struct Writer<'a> {
    out: &'a mut dyn Write,
    observer: &'a dyn Observer,
    pid: usize,
    /// For each slot, a record's text before its time, and after it in each phase.
    heads: [String; SLOTS],
    tails: [[String; 2]; SLOTS],
    text: Vec<u8>,
    /// The first failure. After it, records are dropped.
    outcome: io::Result<()>,
}

impl<'a> Writer<'a> {
    fn new(
        unit: &UnitSummary,
        pid: usize,
        out: &'a mut dyn Write,
        observer: &'a dyn Observer,
    ) -> Self {
        let head = |tid: usize| {
            let name = Value::from(unit.slots[tid].name.as_str());
            format!(",\n{{\"name\": {name}, \"ts\": ")
        };
        let tails = |tid: usize| {
            ['B', 'E']
                .map(|ph| format!(r#", "ph": "{ph}", "pid": {pid}, "tid": {tid}, "args": {{}}}}"#))
        };
        Self {
            out,
            observer,
            pid,
            heads: std::array::from_fn(head),
            tails: std::array::from_fn(tails),
            text: Vec::new(),
            outcome: Ok(()),
        }
    }

    fn begin_record(&mut self, slot: usize, time: u64) {
        if self.text.len() >= FLUSH_BYTES {
            self.flush();
        }
        self.text.extend_from_slice(self.heads[slot].as_bytes());
        serde_json::to_writer(&mut self.text, &time).expect("a number fits in a vector");
    }

    fn flush(&mut self) {
        if self.outcome.is_ok() {
            self.outcome = self
                .observer
                .checkpoint()
                .map_err(io::Error::other::<Error>)
                .and_then(|()| self.out.write_all(&self.text));
        }
        self.text.clear();
    }
}

impl Records for Writer<'_> {
    fn edge(&mut self, phase: Phase, slots: u8, cycle: u64) {
        for slot in slots_in(slots) {
            self.begin_record(slot, cycle);
            let tail = &self.tails[slot][phase as usize];
            self.text.extend_from_slice(tail.as_bytes());
        }
    }

    fn pulses(&mut self, run: Run) {
        for pulse in 1..run.count {
            let cycle = run.first + pulse * run.period;
            self.edge(Phase::End, run.slots, cycle - run.period + 1);
            self.edge(Phase::Begin, run.slots, cycle);
        }
    }

    fn instants(&mut self, slots: u8, pc: u16, indices: Range<u64>) {
        let pid = self.pid;
        for index in indices {
            for tid in slots_in(slots) {
                self.begin_record(tid, index);
                let tail = format!(
                    r#", "ph": "i", "s": "t", "pid": {pid}, "tid": {tid}, "args": {{"pc": {pc}}}}}"#
                );
                self.text.extend_from_slice(tail.as_bytes());
            }
        }
    }
}
