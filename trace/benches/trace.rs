//! How fast a capture is summarised and exported on one thread, and whether time is linear and
//! memory flat from 6.4 to 64 MiB. The peer is a pass that only adds up the capture's words.

use std::hint::black_box;
use std::path::Path;

use designs::hex::HexWords;
use designs::trace::{Encoder, PACKET_WORDS, Unit, UnitKind};
use npu_matmul_trace::{Capture, Context, Trace, write_dump};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const TARGET_MB_PER_S: f64 = 50.0;
const LARGE_BYTES: usize = 64 << 20;
const CORES: u8 = 4;

/// Interleaved cores with the `matmul` slots. Frames are as dense as a real kernel's, but random,
/// so that a branch predictor cannot learn them as it does a real loop.
fn capture(bytes: usize) -> Vec<u8> {
    const ENTRY: u8 = 1 << 3;
    const EXIT: u8 = 1 << 4;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(5);
    let packets = bytes / 4 / PACKET_WORDS / usize::from(CORES);
    let streams: Vec<_> = (0..CORES)
        .map(|core| {
            let unit = Unit {
                kind: UnitKind::Core,
                column: 1,
                row: 2 + core,
            };
            let (mut encoder, mut cycle) = (Encoder::started(unit, 1, 0), 1);
            while encoder.packets() < packets {
                let ports = random.random_range(0..8u8);
                for step in 0..400 {
                    let (slots, cycles) = match step {
                        0 => (ENTRY, 1),
                        399 => (EXIT, 1),
                        _ => (
                            32 << random.random_range(0..3),
                            random.random_range(1..=4u64).pow(2),
                        ),
                    };
                    cycle += random.random_range(0..2);
                    encoder.hold(slots | if step < 200 { ports } else { 0 }, cycle, cycles);
                    cycle += cycles;
                }
            }
            encoder.finish()
        })
        .collect();
    let in_turn = (0..packets).flat_map(|packet| streams.iter().map(move |words| (words, packet)));
    let words = in_turn.flat_map(|(words, packet)| &words[packet * PACKET_WORDS..][..PACKET_WORDS]);
    words.flat_map(|word| word.to_le_bytes()).collect()
}

/// The shortest of `runs` times in seconds, and the most heap that `work` took.
fn measure(runs: usize, mut work: impl FnMut()) -> (f64, usize) {
    let shortest = || {
        (0..runs)
            .map(|_| instruments::cpu_seconds(&mut work))
            .fold(f64::MAX, f64::min)
    };
    instruments::with_peak_heap(shortest)
}

fn main() {
    let context = Context {
        names: vec!["matmul".parse().unwrap()],
        ..Context::default()
    };
    let large = capture(LARGE_BYTES);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.txt");
    println!("MB/s counts the buffer's bytes; as text they are 2.25 times as many");
    for (form, is_text) in [("raw", false), ("text", true)] {
        let results = [LARGE_BYTES / 10 / 32 * 32, LARGE_BYTES].map(|size| {
            let buffer = &large[..size];
            let text = is_text.then(|| {
                write_dump(&path, buffer).unwrap();
                std::fs::read(&path).unwrap()
            });
            let capture = Capture::of_file(&path, text.as_deref().unwrap_or(buffer)).unwrap();
            let analyse = || Trace::analyse(&capture, &context, &()).unwrap();
            let (peer, _) = measure(3, || {
                black_box(match &text {
                    Some(text) => HexWords::new(text).flatten().fold(0, u32::wrapping_add),
                    None => (buffer.as_chunks().0.iter()).fold(0, |sum: u32, &word| {
                        sum.wrapping_add(u32::from_le_bytes(word))
                    }),
                });
            });
            let summary = measure(3, || drop(black_box(analyse())));
            let (trace, mut records) = (analyse(), 0);
            let export = measure(1, || {
                records = trace.write_perfetto(Path::new("/dev/null"), None).unwrap();
            });
            let rate = size as f64 / summary.0 / 1e6;
            println!(
                "{form:>4} {:>4.1} MiB: summary {rate:>4.0} MB/s ({:.1} x the target, {:.0} x the \
                 peer's time), {} KiB of heap; JSON {:.0} million records/s, {} KiB",
                size as f64 / f64::from(1 << 20),
                rate / TARGET_MB_PER_S,
                summary.0 / peer,
                summary.1 >> 10,
                records as f64 / export.0 / 1e6,
                export.1 >> 10
            );
            [summary, export]
        });
        for (index, what) in ["summary", "JSON"].into_iter().enumerate() {
            let [small, large] = results.map(|result| result[index]);
            println!(
                "{form:>4} {what}, 10 x the capture: {:.1} x the time, {:.2} x the heap",
                large.0 / small.0,
                large.1 as f64 / small.1 as f64
            );
        }
    }
}
