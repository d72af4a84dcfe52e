//! A simulated pass must come from the data that flowed: small changes to a real stream fail.

use designs::registers::{Descriptor, Direction, Port, Register};
use designs::{Operation, Stream, TileKind};

use super::collection::designs;
use super::{rewritten, simulate, simulate_stream};

/// Changes a stream's operations, or gives `None` if it has nothing of the kind to change.
type Tampering = fn(&mut Vec<Operation>) -> Option<()>;

const TAMPERINGS: [(&str, Tampering); 5] = [
    ("A's rows are one word closer", |operations| {
        shorten_rows(operations, 0)
    }),
    ("C's rows are one word closer", |operations| {
        shorten_rows(operations, 2)
    }),
    ("one transfer of B starts a word late", |operations| {
        shift_b(operations)
    }),
    ("one transfer is never queued", drop_a_task),
    ("one route is cut", cut_a_route),
];

#[test]
#[ignore = "needs NPU_MATMUL_DESIGNS"]
fn a_tampered_stream_does_not_pass() {
    let mut tried = 0;
    for design in designs() {
        let passes = |path: &_| simulate(&design.xclbin, path, "--cores model").code == Some(0);
        let Some(path) = design.stream.as_deref().filter(|path| passes(path)) else {
            continue;
        };
        let stream = Stream::open(path).unwrap();
        for (change, tamper) in TAMPERINGS {
            let mut operations = stream.operations().to_vec();
            if tamper(&mut operations).is_some() {
                let ran = simulate_stream(&design.xclbin, &rewritten(&stream, &operations), "");
                println!("{}, {change}: exit {:?}", path.display(), ran.code);
                // A wrong product, a refusal before the launch, or a deadlock.
                assert!(matches!(ran.code, Some(1 | 2 | 4)), "{ran}");
                ran.omits("PASS").omits("panicked");
                tried += 1;
            }
        }
    }
    assert!(tried > 0, "no pair passes on the simulator");
}

/// Changes the last descriptor that is written for data buffer `index`, and its patch's offset.
fn change_last_transfer(
    operations: &mut [Operation],
    index: u32,
    change: impl FnOnce(&mut Descriptor, &mut u64) -> Option<()>,
) -> Option<()> {
    let is_patch =
        |it: &Operation| matches!(it, Operation::Patch { argument, .. } if *argument == index);
    let at = operations.iter().rposition(is_patch)?;
    let [
        ..,
        Operation::BlockWrite { data, .. },
        Operation::Patch { offset, .. },
    ] = &mut operations[..=at]
    else {
        return None;
    };
    let mut descriptor = Descriptor::decode(TileKind::Shim, data[..].try_into().ok()?);
    change(&mut descriptor, offset)?;
    *data = descriptor.encode(TileKind::Shim)?.to_vec();
    Some(())
}

fn shorten_rows(operations: &mut [Operation], index: u32) -> Option<()> {
    change_last_transfer(operations, index, |descriptor, _| {
        let [columns, rows, ..] = &mut descriptor.dimensions;
        (columns.wrap > 0 && rows.wrap != 1 && rows.step > 1).then(|| rows.step -= 1)
    })
}

fn shift_b(operations: &mut [Operation]) -> Option<()> {
    change_last_transfer(operations, 1, |descriptor, offset| {
        *offset += 4;
        descriptor.base = *offset / 4;
        Some(())
    })
}

/// The place of the first write that queues a task on an MM2S channel.
fn first_input_task(operations: &[Operation]) -> Option<usize> {
    let is_input = |(address, _, _)| matches!(Register::at(address), Some(Register::TaskQueue(channel)) if channel.direction == Direction::Mm2s);
    operations.iter().position(|it| it.writes().any(is_input))
}

fn drop_a_task(operations: &mut Vec<Operation>) -> Option<()> {
    operations.remove(first_input_task(operations)?);
    Some(())
}

/// Disables every northbound port of the shim that sends the first input.
fn cut_a_route(operations: &mut Vec<Operation>) -> Option<()> {
    let (queue, ..) = operations[first_input_task(operations)?].writes().next()?;
    for index in 0..6 {
        let address = Register::Master(Port::North(index)).address(queue.tile());
        operations.insert(0, Operation::Write { address, value: 0 });
    }
    Some(())
}
