//! The trace units: they listen to the array, so a trace is what happened in it.

mod recorder;
mod taps;

use std::collections::HashMap;
use std::ops::Range;

use designs::dataflow::{Endpoint, Hop, RegisterFile, Terminal, TraceRegion};
use designs::registers::Port;
use designs::trace::{Mode, PACKET_WORDS, SLOTS, TraceConfig, UnitConfig, UnitKind};
use designs::{Target, Tile};

pub(crate) use self::taps::{channel, port};

use self::recorder::Recorder;

/// Where events arise. Each kind has its own meaning for the bits of a mask of events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    Core(Tile),
    Channel(Endpoint),
    Port(Hop),
}

/// How one unit listens to one source.
#[derive(Default)]
struct Tap {
    unit: usize,
    /// The events that each slot shows.
    slots: [u64; SLOTS],
    /// The events that stay high until further notice.
    level: u64,
}

impl Tap {
    fn slots_of(&self, events: u64) -> u8 {
        (0..SLOTS).fold(0, |slots, slot| {
            slots | u8::from(self.slots[slot] & events != 0) << slot
        })
    }
}

/// All units, for one launch.
pub(crate) struct Tracer {
    taps: HashMap<Source, Tap>,
    /// Each with the place of its region in `regions`.
    units: Vec<(Recorder, usize)>,
    regions: Vec<TraceRegion>,
}

impl Tracer {
    /// Units that start at cycle `start`. One that no route takes to one of `regions` sends to
    /// the first.
    pub(crate) fn new(
        config: &TraceConfig,
        regions: &[TraceRegion],
        registers: &RegisterFile,
        target: Target,
        start: u64,
    ) -> Self {
        let mut taps = HashMap::<_, Tap>::new();
        for (unit, config) in config.units.iter().enumerate() {
            for slot in (0..SLOTS).filter(|_| config.mode == Mode::EventTime) {
                if let Some((source, events)) = taps::of(config, slot) {
                    let tap = taps.entry(source).or_default();
                    (tap.unit, tap.slots[slot]) = (unit, events);
                }
            }
        }
        let unit = |config| {
            (
                Recorder::new(config, target, start),
                region_of(config, regions, registers).unwrap_or(0),
            )
        };
        Self {
            taps,
            units: config.units.iter().map(unit).collect(),
            regions: regions.to_vec(),
        }
    }

    /// The events of `source` that some slot shows.
    pub(crate) fn watched(&self, source: Source) -> u64 {
        let tap = self.taps.get(&source);
        tap.map_or(0, |tap| {
            tap.slots.iter().fold(0, |all, events| all | events)
        })
    }

    /// Raises `events` for `cycles`.
    pub(crate) fn hold(&mut self, source: Source, events: u64, cycles: Range<u64>) {
        self.change(source, events, cycles.start, cycles.end);
    }

    /// Lowers `events`, which are high until further notice, for `cycles`.
    pub(crate) fn suspend(&mut self, source: Source, events: u64, cycles: Range<u64>) {
        self.change(source, events, cycles.end, cycles.start);
    }

    fn change(&mut self, source: Source, events: u64, rise: u64, fall: u64) {
        if let Some(tap) = self.taps.get(&source) {
            let (recorder, slots) = (&mut self.units[tap.unit].0, tap.slots_of(events));
            recorder.edge(rise, slots, 1);
            recorder.edge(fall, slots, -1);
        }
    }

    /// Makes `level` the events that stay high from `cycle` on.
    pub(crate) fn set(&mut self, source: Source, level: u64, cycle: u64) {
        if let Some(tap) = self.taps.get_mut(&source).filter(|tap| tap.level != level) {
            let recorder = &mut self.units[tap.unit].0;
            recorder.edge(cycle, tap.slots_of(tap.level), -1);
            recorder.edge(cycle, tap.slots_of(level), 1);
            tap.level = level;
        }
    }

    /// Writes out all before `cycle`, and stops listening for the regions that are then full.
    pub(crate) fn write_before(&mut self, cycle: u64) {
        let mut bytes = vec![0; self.regions.len()];
        for (recorder, region) in &mut self.units {
            recorder.write_before(cycle);
            bytes[*region] += (4 * PACKET_WORDS * recorder.packets()) as u64;
        }
        let has_room = |region: usize| bytes[region] < self.regions[region].bytes;
        self.taps.retain(|_, tap| has_room(self.units[tap.unit].1));
    }

    /// Stops the units at `end`, and gives each region with the bytes that it holds then.
    pub(crate) fn finish(self, end: u64) -> impl Iterator<Item = (TraceRegion, Vec<u8>)> {
        let mut packets = vec![Vec::new(); self.regions.len()];
        for (recorder, region) in self.units {
            packets[region].extend(recorder.finish(end));
        }
        self.regions
            .into_iter()
            .zip(packets)
            .map(|(region, mut packets)| {
                packets.sort_by_key(|&(cycle, _)| cycle);
                let bytes = packets
                    .iter()
                    .flat_map(|(_, words)| words)
                    .flat_map(|word| word.to_le_bytes());
                (region, bytes.take(region.bytes as usize).collect())
            })
    }
}

/// The place of the region to whose channel the switches take a unit's packets.
fn region_of(
    config: &UnitConfig,
    regions: &[TraceRegion],
    registers: &RegisterFile,
) -> Option<usize> {
    let tile = Tile::new(config.unit.column, config.unit.row);
    let slave = Port::Trace(u8::from(config.module == UnitKind::Mem));
    let arrivals = registers
        .path_from(tile, slave, Some(config.packet_id))?
        .arrivals;
    let is_reached = |region: &TraceRegion| {
        arrivals
            .iter()
            .any(|arrival| arrival.sink == Terminal::Channel(region.channel))
    };
    regions.iter().position(is_reached)
}
