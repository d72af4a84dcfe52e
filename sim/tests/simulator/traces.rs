//! A trace is what happened in the launch.

use designs::generate::{Family, Recipe, TraceRequest};
use designs::trace::{Decoder, MODELLED_TIMER, Mode, Piece, Run, Sink, Splitter, Unit, slots_in};
use npu_matmul_sim::{Limits, Options, Report};

use crate::rig::{Operands, Rig, small};

/// The cycles for which each slot is high.
#[derive(Default)]
pub(crate) struct HighCycles(pub(crate) [u64; 8]);

impl Sink for HighCycles {
    fn run(&mut self, run: Run) {
        slots_in(run.slots).for_each(|slot| self.0[slot] += run.count);
    }

    fn pc(&mut self, _: u8, _: u16, _: u64) {
        panic!("a program counter in a trace of times");
    }
}

/// Decodes the packets of one unit, which is in the partition's first column.
pub(crate) fn decode(bytes: &[u8]) -> (Decoder, [u64; 8]) {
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

/// The report and the trace of each of two launches.
fn traced(bytes: u32, options: Options) -> [(Report, Vec<u8>); 2] {
    let trace = Some(TraceRequest::new(bytes));
    let rig = Rig::new(Recipe {
        trace,
        ..small(Family::SingleCore)
    });
    let (mut simulator, operands) = (rig.load(options).unwrap(), Operands::new(&rig.problem, 1));
    [(); 2].map(|()| {
        let (a, b) = (operands.a.clone(), operands.b.clone());
        let mut buffers = [
            a,
            b,
            operands.poisoned_c(),
            Vec::new(),
            vec![0; bytes as usize],
        ];
        let report = simulator.launch(
            &mut buffers.each_mut().map(Vec::as_mut_slice),
            Limits::default(),
        );
        let [.., trace] = buffers;
        (report.unwrap(), trace)
    })
}

#[test]
fn a_trace_accounts_for_every_word_call_and_multiply() {
    let [(report, trace), again] = traced(1 << 16, Options::default());
    let (decoder, high) = decode(&trace);
    assert_eq!(decoder.start_timer, Some(MODELLED_TIMER));
    assert!(decoder.stopped);
    assert_eq!(decoder.cycles, report.cycles);
    // 80x48x24 in tiles of 16x16x8 is 15 tiles of C, of 3 products each.
    assert_eq!(high[..3], [45 * 128, 45 * 64, 15 * 128]);
    assert_eq!(high[3..6], [60, 60, 0]);
    assert_eq!(high[7], 80 * 48 * 24 / 64);
    assert!(high[6] > 0);
    assert_eq!(decode(&again.1).1[..6], high[..6]);
}

#[test]
fn a_small_buffer_holds_the_start_of_the_same_trace() {
    let [(_, whole), _] = traced(1 << 16, Options::default());
    assert_eq!(traced(256, Options::default())[0].1, whole[..256]);
}
