//! How launches end when they do not complete, and what carries over between them.

use std::time::Instant;

use designs::generate::Family;
use designs::registers::{Channel, Descriptor, Master, Port, Register, Task};
use designs::{Operation, Tile, TileKind};
use npu_matmul_sim::{Declared, Failure, Limits, Options};

use crate::rig::{Operands, Rig, descriptor_in, register_of, small};

const SHIM: Tile = Tile::new(0, 0);
const MEMORY_TILE: Tile = Tile::new(0, 1);
const CORE: Tile = Tile::new(0, 2);

fn single_core() -> (Rig, Operands) {
    let rig = Rig::new(small(Family::SingleCore));
    let operands = Operands::new(&rig.problem, 1);
    (rig, operands)
}

fn last_task(rig: &Rig, channel: Channel) -> usize {
    let queues = |operation| register_of(operation) == Some((SHIM, Register::TaskQueue(channel)));
    rig.operations.iter().rposition(queues).unwrap()
}

fn write(tile: Tile, register: Register, value: u32) -> Operation {
    Operation::Write {
        address: register.address(tile),
        value,
    }
}

#[track_caller]
fn failure(rig: &Rig, operands: &Operands) -> String {
    rig.passes(operands).unwrap_err().to_string()
}

#[test]
fn a_deadlock_is_followed_from_the_stream_to_its_cause() {
    let (mut rig, operands) = single_core();
    rig.operations.remove(last_task(&rig, Channel::mm2s(1)));
    let Err(Failure::Deadlock(lines)) = rig.passes(&operands) else {
        panic!("no deadlock")
    };
    let text = lines.join("\n");
    assert!(
        lines[0].ends_with("waits for a token from shim (0,0) S2MM 0"),
        "{text}"
    );
    assert!(
        text.contains("core (0,2) waits for lock") && text.contains("to get a tile of B"),
        "{text}"
    );
    assert_eq!(lines.last().unwrap(), "shim (0,0) MM2S 1 has no task left");
}

#[test]
fn a_lock_that_starts_empty_is_a_circle_of_waits() {
    let mut rig = Rig::new(small(Family::WholeArray));
    let locks = (0..16).map(|id| write(Tile::new(2, 3), Register::Lock(id), 0));
    rig.configuration.operations.extend(locks);
    let text = failure(&rig, &Operands::new(&rig.problem, 1));
    assert!(text.contains("core (2,3) waits for lock"), "{text}");
    assert!(text.ends_with("closes the circle"), "{text}");
}

#[test]
fn a_core_that_is_not_enabled_is_named() {
    let (mut rig, operands) = single_core();
    rig.configuration
        .operations
        .push(write(CORE, Register::CoreControl, 0));
    assert!(failure(&rig, &operands).ends_with("core (0,2) is not running"));
}

#[test]
fn a_descriptor_outside_its_buffer_is_stopped() {
    let (rig, operands) = single_core();
    let (mut simulator, full) = (
        rig.load(Options::default()).unwrap(),
        operands.product.len(),
    );
    let outcome = operands.launch_into(&mut vec![0; full - 1], &mut simulator, Limits::default());
    let Err(Failure::OutOfBounds {
        argument: 2,
        reach,
        size,
        ..
    }) = outcome
    else {
        panic!("{outcome:?}")
    };
    assert_eq!([reach, size], [full as u64, full as u64 - 1]);
}

#[test]
fn a_deadline_or_a_cancel_ends_the_launch_and_the_next_starts_afresh() {
    let (rig, operands) = single_core();
    let mut simulator = rig.load(Options::default()).unwrap();
    let cancel = || true;
    for (limits, expected) in [
        (
            Limits {
                deadline: Some(Instant::now()),
                ..Limits::default()
            },
            Failure::Timeout,
        ),
        (
            Limits {
                cancel: Some(&cancel),
                ..Limits::default()
            },
            Failure::Cancelled,
        ),
    ] {
        let outcome = operands.launch_into(&mut operands.poisoned_c(), &mut simulator, limits);
        assert_eq!(outcome, Err(expected));
        assert!(operands.launch(&mut simulator).unwrap() == operands.product);
    }
}

#[test]
fn data_left_over_by_one_launch_spoils_the_next() {
    let (mut rig, operands) = single_core();
    let at = last_task(&rig, Channel::mm2s(0));
    rig.operations.insert(at, rig.operations[at].clone());
    let mut simulator = rig.load(Options::default()).unwrap();
    assert!(operands.launch(&mut simulator).unwrap() == operands.product);
    assert!(operands.launch(&mut simulator).unwrap() != operands.product);
}

#[test]
fn a_stream_that_does_not_wait_leaves_c_unfinished() {
    let (mut rig, operands) = single_core();
    let last_push = last_task(&rig, Channel::mm2s(1)).max(last_task(&rig, Channel::mm2s(0)));
    rig.operations.truncate(last_push + 1);
    assert!(
        designs::hazards::of(&rig.analyse(Declared::default()).design)[0].contains("does not wait")
    );
    assert_eq!(rig.passes(&operands), Ok(false));
}

#[test]
fn an_endless_loop_on_the_chip_is_stopped_only_if_the_launch_cannot_end() {
    let (mut rig, operands) = single_core();
    let base = Descriptor::MEMORY_TILE_BASE + 0x1_F000;
    let endless = Descriptor {
        valid: true,
        length: 64,
        base,
        next: Some(47),
        ..Descriptor::default()
    };
    let task = Task {
        descriptor: 47,
        repeat: 0,
        token: false,
    }
    .encode();
    let kind = TileKind::Memory;
    rig.configuration.operations.extend([
        endless.write(MEMORY_TILE, 47).unwrap(),
        write(MEMORY_TILE, Register::Slave(Port::Dma(5)), 1 << 31),
        write(
            MEMORY_TILE,
            Register::Master(Port::Dma(5)),
            Master::Circuit(Port::Dma(5)).encode(kind),
        ),
        write(MEMORY_TILE, Register::TaskQueue(Channel::mm2s(5)), task),
        write(MEMORY_TILE, Register::TaskQueue(Channel::s2mm(5)), task),
    ]);
    assert_eq!(rig.passes(&operands), Ok(true));
    rig.operations.remove(last_task(&rig, Channel::mm2s(1)));
    assert!(matches!(
        rig.passes(&operands),
        Err(Failure::Runaway { .. })
    ));
}

#[test]
fn endless_or_excessive_host_transfers_are_refused_before_they_start() {
    let refusal = |change: fn(&mut Descriptor, u8)| {
        let (mut rig, operands) = single_core();
        for operation in &mut rig.operations {
            if let Some((tile, id, mut descriptor)) = descriptor_in(operation) {
                change(&mut descriptor, id);
                *operation = descriptor.write(tile, id).unwrap();
            }
        }
        rig.operations = std::iter::repeat_n(rig.operations, 4).flatten().collect();
        failure(&rig, &operands)
    };
    assert!(refusal(|descriptor, id| descriptor.next = Some(id)).contains("form a loop"));
    assert!(refusal(|descriptor, _| descriptor.length = u32::MAX).contains("the limit is"));
}

#[test]
fn a_stream_with_too_many_tasks_is_refused() {
    let (mut rig, _) = single_core();
    let push = rig.operations[last_task(&rig, Channel::mm2s(0))].clone();
    rig.operations.extend(std::iter::repeat_n(push, 1 << 19));
    assert!(
        rig.analyse(Declared::default())
            .unmodelled()
            .unwrap()
            .contains("more than 524288 descriptors")
    );
}

#[test]
fn a_stream_for_more_columns_than_the_xclbin_is_named_and_is_no_trace() {
    let mut rig = Rig::new(small(Family::WholeArray));
    rig.configuration = single_core().0.configuration;
    rig.operations
        .retain(|operation| !matches!(operation, Operation::Wait { .. }));
    let analysis = rig.analyse(Declared::default());
    assert_eq!(analysis.dataflow().traces, []);
    assert!(analysis.warnings[0].contains("shim (1,0) MM2S 0, which the xclbin does not route"));
}
