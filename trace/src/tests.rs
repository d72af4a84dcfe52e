use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use designs::trace::{Encoder, Frame, Unit, UnitKind};
use designs::{Dtype, Shape, Target};
use measure::Result;
use measure::observer::Observer;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::Value;

use super::*;

const CORE: Unit = Unit {
    kind: UnitKind::Core,
    column: 1,
    row: 2,
};

/// The slots of [`context`].
const ENTRY: u8 = 1;
const EXIT: u8 = 2;
const LOCK: u8 = 4;
const MEMORY: u8 = 8;
const PORT: u8 = 16;

fn context() -> Context {
    let names = "INSTR_EVENT_0,INSTR_EVENT_1,LOCK_STALL,MEMORY_STALL,PORT_RUNNING_0";
    Context {
        names: vec![names.parse().unwrap()],
        target: Some(Target::Npu1),
        kernel: Some(KernelCall {
            tile: Shape::new(32, 32, 32),
            dtype_in: Some(Dtype::I16),
            bfp16: false,
        }),
        ..Context::default()
    }
}

#[derive(Default)]
struct Warnings(Mutex<Vec<String>>);

impl Observer for Warnings {
    fn warn(&self, text: &str) {
        self.0.lock().unwrap().push(text.into());
    }
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// A core whose slots hold each of `levels`, given as (slots, cycles), in turn.
fn core_words(levels: &[(u8, u64)]) -> Vec<u32> {
    let (mut encoder, mut cycle) = (Encoder::started(CORE, 1, 1000), 1);
    for &(slots, cycles) in levels {
        encoder.hold(slots, cycle, cycles);
        cycle += cycles;
    }
    encoder.stop(cycle - 1);
    encoder.finish()
}

/// A call of `cycles` cycles, in which `inside` is high.
fn call(cycles: u64, inside: u8) -> [(u8, u64); 3] {
    [(ENTRY, 1), (inside, cycles - 1), (EXIT, 1)]
}

fn summarise(words: &[u32]) -> (Summary, String) {
    let (bytes, warnings) = (bytes_of(words), Warnings::default());
    let capture = Capture::of_buffer(&bytes);
    let summary = Trace::analyse(&capture, &context(), &warnings)
        .unwrap()
        .summary;
    (summary, warnings.0.into_inner().unwrap().join("\n"))
}

fn events(trace: &Trace, window: Option<Range<u64>>) -> Result<Vec<Value>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let count = trace.write_perfetto(file.path(), window)?;
    let mut records: Vec<Value> = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    records.retain(|record| record["ph"] != "M");
    assert_eq!(records.len() as u64, count);
    Ok(records)
}

#[test]
fn calls_rates_and_stalls_have_their_exact_values() {
    let gap = [(LOCK, 9)];
    let tile = [
        &call(100, 0)[..],
        &gap,
        &call(1000, 0),
        &gap,
        &call(1048, 0),
        &gap,
    ]
    .concat();
    let (summary, warnings) = summarise(&core_words(&tile.repeat(3)));
    let (core, calls) = (&summary.units[0], summary.units[0].calls.as_ref().unwrap());
    let kernel = CallStats {
        count: 6,
        first: 1000,
        min: 1000,
        mean: 1024.0,
        max: 1048,
    };
    assert_eq!(calls.kernel, kernel);
    assert_eq!(calls.zeroing.map(|z| (z.count, z.mean)), Some((3, 100.0)));
    assert_eq!((calls.all.count, calls.all.first), (9, 100));
    assert_eq!(calls.rate.unwrap().in_kernel, 32.0);
    assert_eq!(core.stalls.unwrap().lock, Some(81.0 / 6534.0));
    assert_eq!(calls.working.stalls.lock, Some(72.0 / 6524.0));
    assert_eq!(core.stalls.unwrap().stream, None);
    assert!(summary.bound.unwrap().sentence.contains("50% of the peak"));
    assert_eq!(warnings, "");
}

#[test]
fn each_bottleneck_gets_its_verdict() {
    for (inside, between, by, says) in [
        (0, (LOCK, 10), "compute", "in a call for 99%"),
        (PORT, (LOCK | PORT, 900), "data-movement", "reuse more"),
        (0, (LOCK, 900), "data-movement", "runs in only 0%"),
        (MEMORY, (LOCK, 10), "memory-conflicts", "different banks"),
        (0, (0, 900), "between-calls", "more work"),
    ] {
        let levels = [&call(1000, inside)[..], &[between]].concat().repeat(10);
        let bound = summarise(&core_words(&levels)).0.bound.unwrap();
        assert_eq!(bound.by, by, "{}", bound.sentence);
        assert!(bound.sentence.contains(says), "{}", bound.sentence);
    }
}

/// For each of `waits`, a lock stall of that many cycles and a tile of C: zeroing and 16 products.
fn tiles(waits: &[u64]) -> Vec<(u8, u64)> {
    let products = call(1000, 0).repeat(16);
    let tile = |&wait: &u64| [&[(LOCK, wait)], &call(100, 0)[..], &products].concat();
    waits.iter().flat_map(tile).collect()
}

/// `words` with filler in place of their Start frame.
fn without_start(mut words: Vec<u32>) -> Vec<u32> {
    words[1..3].fill(0xFEFE_FEFE);
    words
}

#[test]
fn waiting_for_a_launch_is_not_blamed_on_the_design() {
    for (words, count, first) in [
        (core_words(&tiles(&[80_000, 9])).repeat(3), 2, 112_243),
        (
            without_start(core_words(&tiles(&[9, 80_000, 9]))),
            1,
            16_126,
        ),
    ] {
        let (summary, _) = summarise(&words);
        let working = summary.units[0].calls.as_ref().unwrap().working;
        let pauses = working.pauses.unwrap();
        assert_eq!((pauses.count, pauses.first), (count, first));
        assert_eq!(summary.bound.unwrap().by, "compute");

        let bytes = bytes_of(&words);
        let capture = Capture::of_buffer(&bytes);
        let own = Context {
            one_launch: true,
            ..context()
        };
        let summary = Trace::analyse(&capture, &own, &()).unwrap().summary;
        assert_eq!(summary.bound.unwrap().by, "data-movement");
    }
}

#[test]
fn stalls_that_no_change_of_launch_explains_are_counted() {
    let every_tile = core_words(&tiles(&[60_000; 8]));
    for words in [
        every_tile[..every_tile.len() / 2].to_vec(),
        every_tile.repeat(2),
        without_start(every_tile.clone()),
        every_tile,
        without_start(core_words(&tiles(&[60_000; 2]))),
        core_words(&tiles(&[9, 9, 60_000, 9])),
    ] {
        let (summary, _) = summarise(&words);
        assert_eq!(
            summary.units[0].calls.as_ref().unwrap().working.pauses,
            None
        );
        assert_eq!(summary.bound.unwrap().by, "data-movement");
    }
}

#[test]
fn full_unstopped_and_damaged_captures_are_warned_of() {
    let whole = core_words(&call(1000, MEMORY).repeat(40));
    let cut = &whole[..64];
    assert!(summarise(cut).1.contains("full (256 bytes)"));
    assert!(capture_warning(&bytes_of(cut)).unwrap().contains("full"));
    let unstopped = [cut, &[0; 8]].concat();
    assert!(summarise(&unstopped).1.starts_with("core (1,2): no Stop"));
    assert_eq!(capture_warning(&bytes_of(&unstopped)), None);
    assert_eq!(capture_warning(&bytes_of(&whole)), None);
    assert!(capture_warning(&[0; 64]).unwrap().contains("empty"));
    let mut damaged = whole.clone();
    damaged[16] ^= 1;
    let (summary, warnings) = summarise(&damaged);
    assert!(warnings.contains("damaged packet at byte 64"), "{warnings}");
    assert!(summary.units[0].stopped);
}

#[test]
fn the_dump_is_the_text_of_the_cpp_host() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut bytes = bytes_of(&[0x0022_0001, 0, 0xDBFF_FEAB, 0]);
    bytes.push(7);
    write_dump(file.path(), &bytes).unwrap();
    let text = std::fs::read_to_string(&file).unwrap();
    assert_eq!(text, "00220001\n00000000\ndbfffeab\n00000000\n");
}

#[test]
fn huge_repeats_are_summarised_and_drawn_but_exported_in_parts_only() {
    let mut encoder = Encoder::started(CORE, 1, 0);
    encoder.push(Frame::Event {
        slots: 0xFF,
        gap: 1,
    });
    (0..100_000).for_each(|_| encoder.push(Frame::Repeat(1000)));
    let bytes = bytes_of(&encoder.finish());
    let capture = Capture::of_buffer(&bytes);
    let trace = Trace::analyse(&capture, &context(), &()).unwrap();
    let core = &trace.summary.units[0];
    assert_eq!(core.slots[7].count, 100_000_001);
    assert_eq!(core.calls.as_ref().unwrap().all.count, 100_000_000);
    let timeline = &trace.timelines(0..core.cycles + 1, 100).unwrap()[0];
    assert_eq!(timeline.slots[7].high.iter().sum::<u64>(), 100_000_001);
    let refused = events(&trace, None).unwrap_err().to_string();
    assert!(refused.contains("1600000008 Perfetto records"), "{refused}");
    let part = events(&trace, Some(1001..1005)).unwrap();
    let times: Vec<_> = part.iter().step_by(8).map(|record| &record["ts"]).collect();
    assert_eq!(times, [1002, 1003, 1004, 1005]);
}

/// The summary works on whole runs. The JSON lists every span, so it can check the summary.
#[test]
fn the_summary_and_the_timeline_agree_with_the_exported_spans() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(5);
    for _ in 0..20 {
        let mut encoder = Encoder::started(CORE, 1, 0);
        for _ in 0..100 {
            let (slots, gap) = (random.random_range(0..8), random.random_range(0..3));
            encoder.push(Frame::Event { slots, gap });
            encoder.push(Frame::Repeat(random.random_range(0..4)));
        }
        encoder.push(Frame::Event { slots: 0, gap: 0 });
        let bytes = bytes_of(&encoder.finish());
        let capture = Capture::of_buffer(&bytes);
        let trace = Trace::analyse(&capture, &context(), &()).unwrap();
        let (mut spans, mut high, mut begun) = ([0; 8], [0; 8], [0; 8]);
        let mut marks = Vec::new();
        for record in events(&trace, None).unwrap() {
            let [slot, cycle] = ["tid", "ts"].map(|key| record[key].as_u64().unwrap());
            if record["ph"] == "B" {
                spans[slot as usize] += 1;
                begun[slot as usize] = cycle;
                marks.extend((slot < 2).then_some((cycle, slot == 0)));
            } else {
                high[slot as usize] += cycle - begun[slot as usize];
            }
        }
        marks.sort_unstable();
        let (mut open, mut lengths) = (None, Vec::new());
        for (cycle, is_entry) in marks {
            match is_entry {
                true => open = open.or(Some(cycle)),
                false => lengths.extend(open.take().map(|entry| cycle - entry)),
            }
        }
        let core = &trace.summary.units[0];
        let timeline = &trace.timelines(0..core.cycles + 1, 37).unwrap()[0];
        let filled = |lane: &Lane| lane.high.iter().sum::<u64>();
        for (slot, lane) in timeline.slots.iter().enumerate() {
            let expected = (spans[slot], high[slot]);
            assert_eq!((core.slots[slot].count, core.slots[slot].cycles), expected);
            assert_eq!((lane.spans, filled(lane)), expected);
        }
        let (all, total) = (
            core.calls.as_ref().unwrap().all,
            lengths.iter().sum::<u64>(),
        );
        assert_eq!((all.count as usize, all.first), (lengths.len(), lengths[0]));
        assert_eq!(all.mean, total as f64 / lengths.len() as f64);
        assert_eq!(
            filled(&timeline.kernel_calls) + filled(&timeline.zeroing_calls),
            total
        );
    }
}

#[test]
fn no_mutation_of_a_capture_panics() {
    let levels = [&call(20, 0)[..], &[(LOCK, 300_000)], &call(3000, PORT)].concat();
    let words = core_words(&levels.repeat(6));
    let text: String = words.iter().map(|word| format!("{word:08x}\n")).collect();
    let originals = [bytes_of(&words), text.into_bytes()];
    let mut random = Xoshiro256PlusPlus::seed_from_u64(5);
    let mut decoded = 0;
    for round in 0..400 {
        let mut bytes = originals[round % 2].clone();
        for _ in 0..random.random_range(1..6) {
            let at = random.random_range(0..bytes.len());
            match random.random_range(0..8) {
                0 => bytes.truncate(at + 1),
                1 if bytes.len() > 1 => drop(bytes.remove(at)),
                2 => bytes[at] = random.random_range(0xF0..=0xFF),
                _ if round % 2 == 1 => bytes[at] = b"0124cdf\n"[random.random_range(0..8)],
                _ => bytes[at] = random.random(),
            }
        }
        let Ok(capture) = Capture::of_file(Path::new("mutant"), &bytes) else {
            continue;
        };
        let Ok(trace) = Trace::analyse(&capture, &context(), &()) else {
            continue;
        };
        decoded += 1;
        let windows = [Some(0..trace.summary.cycles + 1), trace.close_up()];
        for window in windows.into_iter().flatten() {
            trace.timelines(window, 50).unwrap();
        }
        let exported = trace.write_perfetto(Path::new("/dev/null"), Some(0..10_000));
        exported.unwrap();
    }
    assert!(decoded > 200, "{decoded}");
}

#[test]
fn slot_names_are_checked() {
    for (text, complaint) in [
        ("1,2,3,4,5,6,7,8,9", "at most 8"),
        ("core=128", "no event 128"),
        ("tile=1", "expected core, mem"),
        ("core@1=33", "COLUMN,ROW"),
        ("shim=default", "slots of a core"),
    ] {
        let error = text.parse::<SlotNames>().unwrap_err();
        assert!(error.contains(complaint), "{error}");
    }
    let same = ["core=lock_stall, 0x21", "26,INSTR_EVENT_0"].map(str::parse::<SlotNames>);
    assert_eq!(same[0].as_ref().unwrap(), same[1].as_ref().unwrap());
}
