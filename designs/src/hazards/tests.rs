//! Streams for one core and seven rows of tiles, each sound or with one hazard.

use crate::generate::{Family, Recipe};
use crate::registers::{Channel, Descriptor, Register, Task};
use crate::{DecodedDesign, Operation, Problem, Shape, Stream, Target, Tile};

const SHIM: Tile = Tile::new(0, 0);
const A: Channel = Channel::mm2s(0);
const B: Channel = Channel::mm2s(1);
const C: Channel = Channel::s2mm(0);

fn recipe(family: Family, shape: Shape) -> Recipe {
    let stock = Recipe::new(Problem {
        shape,
        ..Recipe::default().problem
    });
    let columns = if family == Family::SingleCore {
        1
    } else {
        stock.columns
    };
    Recipe {
        family,
        columns,
        tile: Shape::new(32, 32, 32),
        ..stock
    }
}

fn hazards_with(recipe: Recipe, edit: impl FnOnce(&mut Vec<Operation>)) -> Vec<String> {
    let mut design = recipe.generate().unwrap();
    let mut operations = design.stream.operations().to_vec();
    edit(&mut operations);
    let (format, header) = (design.stream.format(), design.stream.header().unwrap());
    design.stream = Stream::encode(format, header, &operations).unwrap();
    super::of(&DecodedDesign::generated(design))
}

/// Two operations: the descriptor, and the push.
fn task(channel: Channel, id: u8, token: bool) -> Vec<Operation> {
    let descriptor = Descriptor {
        valid: true,
        length: 64,
        ..Descriptor::default()
    };
    let task = Task {
        descriptor: id,
        repeat: 3,
        token,
    };
    vec![
        Operation::BlockWrite {
            address: Register::Descriptor { id, word: 0 }.address(SHIM),
            data: descriptor.encode(SHIM.kind()).unwrap().into(),
        },
        Operation::Write {
            address: Register::TaskQueue(channel).address(SHIM),
            value: task.encode(),
        },
    ]
}

fn wait(channel: Channel) -> Vec<Operation> {
    vec![Operation::Wait {
        tile: SHIM,
        channel,
        columns: 1,
        rows: 1,
    }]
}

fn poll(channel: Channel, mask: u32) -> Vec<Operation> {
    let address = Register::ChannelStatus(channel).address(SHIM);
    vec![Operation::MaskPoll {
        address,
        value: 0,
        mask,
    }]
}

/// One task for all of C, the rows, and a wait for C.
fn of_rows(row: impl Fn(u8) -> Vec<Vec<Operation>>) -> Vec<String> {
    let parts = [task(C, 0, true)]
        .into_iter()
        .chain((0..7).flat_map(row))
        .chain([wait(C)]);
    let recipe = recipe(Family::SingleCore, Shape::new(224, 128, 128));
    hazards_with(recipe, |operations| *operations = parts.flatten().collect())
}

#[track_caller]
fn assert_only(hazards: Vec<String>, start: &str) {
    assert!(
        hazards.len() == 1 && hazards[0].starts_with(start),
        "{hazards:#?}"
    );
}

#[test]
fn the_sixth_push_with_no_wait_may_find_the_queue_full() {
    let hazards = of_rows(|row| vec![task(A, 1 + row, false), task(B, 8 + row, false)]);
    assert!(hazards[0].ends_with("(and 3 more like it)"));
    assert_only(
        hazards,
        "operation 23 pushes onto the queue of shim (0,0) MM2S 0",
    );
}

#[test]
fn only_a_poll_for_room_on_that_channel_guards_a_push() {
    let behind = |channel, mask| of_rows(|row| vec![poll(channel, mask), task(A, 1 + row, false)]);
    assert_eq!(behind(A, 1 << 22), [""; 0]);
    assert_only(behind(B, 1 << 22), "operation 19 pushes");
    assert_only(behind(A, 1 << 4), "operation 19 pushes");
}

#[test]
fn a_descriptor_is_free_only_once_its_task_is_known_to_be_over() {
    const IDLE: u32 = 0x78_003C;
    let reused = |after: Vec<Operation>| of_rows(|_| vec![task(A, 1, true), after.clone()]);
    assert_eq!(reused(wait(A)), [""; 0]);
    assert_eq!(reused(poll(A, IDLE)), [""; 0]);
    assert_only(
        reused(poll(A, 1 << 22)),
        "operation 5 rewrites descriptor 1 of shim (0,0)",
    );
}

#[test]
fn two_channels_cannot_share_a_descriptor() {
    let hazards = of_rows(|_| vec![task(A, 1, true), task(B, 1, true), wait(A), wait(B)]);
    assert!(hazards[0].contains("operation 3 gave to MM2S 0"));
    assert_only(hazards, "operation 4 rewrites descriptor 1");
}

#[test]
fn a_result_frees_the_inputs_that_made_it_and_no_later_ones() {
    let recipe = recipe(Family::SingleCore, Shape::new(224, 128, 128));
    let with_last = |id| {
        let row = |c, a| [task(C, c, true), task(A, a, false)].concat();
        let parts = [row(0, 1), row(2, 3), wait(C), row(0, id), wait(C), wait(C)];
        hazards_with(recipe, |operations| *operations = parts.concat())
    };
    assert_eq!(with_last(1), [""; 0]);
    assert_only(with_last(3), "operation 11 rewrites descriptor 3");
}

#[test]
fn a_stock_stream_has_none_and_needs_every_one_of_its_waits() {
    for family in [Family::SingleCore, Family::WholeArray] {
        for (target, m) in [
            (Target::Npu1, 256),
            (Target::Npu1, 1280),
            (Target::Npu2, 2048),
        ] {
            let recipe = Recipe {
                target,
                ..recipe(family, Shape::new(m, 64, 256))
            };
            let mut waits = Vec::new();
            let sound = hazards_with(recipe, |operations| {
                let is_wait = |&at: &usize| matches!(operations[at], Operation::Wait { .. });
                waits = (0..operations.len()).filter(is_wait).collect();
            });
            assert_eq!(sound, [""; 0]);
            for at in [waits[0], waits[waits.len() - 1]] {
                let hazards = hazards_with(recipe, |operations| drop(operations.remove(at)));
                assert!(
                    hazards
                        .last()
                        .unwrap()
                        .contains("does not wait for the last task")
                );
            }
        }
    }
}
