use designs::registers::Port;
use designs::trace::{
    Decoder, MODELLED_TIMER, Mode, Monitor, Piece, Run, Sink, Splitter, TraceConfig, Unit,
    UnitConfig, UnitKind, slots_in,
};

use super::*;

/// One core making 512x480x480 in tiles of 64x120x96, i8 to i16.
fn single_core() -> Workload {
    Workload {
        target: Target::Npu1,
        dtype_in: Dtype::I8,
        dtype_out: Dtype::I16,
        bfp16: false,
        tile: Shape::new(64, 120, 96),
        steps: 4,
        cores: vec![CoreWork {
            column: 0,
            row: 2,
            c_tiles: 40,
            channels: [0, 1, 0],
            buffers: [2; 3],
        }],
        shim_bytes: [160 * 7680, 160 * 11520, 40 * 12288],
    }
}

/// Slots: A in, B in, C out, entry, exit, memory stall, lock stall, vector.
fn config() -> TraceConfig {
    let mut monitors = [None; 8];
    for (slot, (master, channel)) in [(true, 0), (true, 1), (false, 0)].into_iter().enumerate() {
        let port = Port::Dma(channel);
        monitors[slot] = Some(Monitor { master, port });
    }
    let unit = UnitConfig {
        unit: Unit {
            kind: UnitKind::Core,
            column: 0,
            row: 2,
        },
        module: UnitKind::Core,
        packet_id: 1,
        mode: Mode::EventTime,
        events: [75, 79, 83, 33, 34, 23, 26, 37],
        monitors,
    };
    TraceConfig { units: vec![unit] }
}

#[derive(Default)]
struct HighCycles([u64; 8]);

impl Sink for HighCycles {
    fn run(&mut self, run: Run) {
        slots_in(run.slots).for_each(|slot| self.0[slot] += run.count);
    }

    fn pc(&mut self, _: u8, _: u16, _: u64) {
        panic!("the model has no program counter");
    }
}

fn decode(workload: &Workload) -> (Decoder, [u64; 8]) {
    let bytes = workload.capture(&config(), 1 << 20);
    let words = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes);
    let (mut decoder, mut high) = (Decoder::new(Mode::EventTime), HighCycles::default());
    let mut found = |_, piece: Piece<'_>| match piece {
        Piece::Packet(Unit { column: 1, .. }, payload) => decoder.feed(payload, &mut high),
        other => panic!("{other:?}"),
    };
    let mut splitter = Splitter::default();
    splitter.push(&words.collect::<Vec<_>>(), &mut found);
    splitter.finish(found);
    (decoder, high.0)
}

#[test]
fn floors_follow_from_the_rates() {
    let floors = single_core().floors();
    assert_eq!(floors.compute_cycles, 512 * 480 * 480 / 256);
    assert_eq!((floors.data_cycles, floors.busiest_operand), (460_800, 'B'));
    let mut shared_shim = single_core();
    shared_shim.shim_bytes[0] *= 4;
    shared_shim.target = Target::Npu2;
    let floors = shared_shim.floors();
    assert_eq!(floors.compute_cycles, 512 * 480 * 480 / 512);
    assert_eq!((floors.data_cycles, floors.busiest_operand), (614_400, 'A'));
}

#[test]
fn the_capture_accounts_for_every_word_call_and_multiply() {
    let (decoder, high) = decode(&single_core());
    assert_eq!(decoder.start_timer, Some(MODELLED_TIMER));
    assert!(decoder.stopped);
    assert_eq!(high[..3], single_core().shim_bytes.map(|bytes| bytes / 4));
    assert_eq!(high[3..6], [200, 200, 0]);
    assert_eq!(high[7], 460_800);
    // The core waits for its first tiles only.
    assert!((1..2 * 2880).contains(&high[6]), "{}", high[6]);
}

#[test]
fn a_slow_shim_or_a_single_buffer_shows_as_lock_stalls() {
    let (mut starved, mut unbuffered) = (single_core(), single_core());
    starved.shim_bytes[0] *= 4;
    unbuffered.cores[0].buffers = [1; 3];
    for workload in [starved, unbuffered] {
        let (decoder, high) = decode(&workload);
        assert!(decoder.cycles >= workload.floors().data_cycles);
        assert!(high[6] * 3 > decoder.cycles, "{high:?}");
    }
}

#[test]
fn a_small_buffer_holds_the_start_of_the_same_capture() {
    let whole = single_core().capture(&config(), 1 << 20);
    assert_eq!(single_core().capture(&config(), 1000), whole[..1000]);
}
