//! Streams that would fail on an NPU, and slips in a stream.

use designs::registers::{Channel, Descriptor, Register, Task};
use designs::{Encoding, Operation, Stream, Tile, Xclbin};

use crate::support::Scratch;

const SHIM: Tile = Tile::new(0, 0);

/// A design of seven rows of tiles, with its stream edited.
fn edited(flags: &str, edit: impl FnOnce(&mut Vec<Operation>)) -> Scratch {
    edited_design(&format!("-M 224 -K 128 -N 128 {flags}"), edit)
}

fn edited_design(flags: &str, edit: impl FnOnce(&mut Vec<Operation>)) -> Scratch {
    let scratch = Scratch::with_design(flags);
    let stream = Stream::open(&scratch.path("insts.txt")).unwrap();
    let mut operations = stream.operations().to_vec();
    edit(&mut operations);
    let stream = Stream::encode(stream.format(), stream.header().unwrap(), &operations);
    scratch.write("insts.txt", stream.unwrap().to_bytes(Encoding::Text));
    scratch
}

/// The words of each descriptor of a buffer, which come just before its patch.
fn descriptors(operations: &mut [Operation], buffer: u32) -> Vec<&mut Vec<u32>> {
    let is_patch =
        |it: &Operation| matches!(it, Operation::Patch { argument, .. } if *argument == buffer);
    let patched: Vec<bool> = operations.iter().skip(1).map(is_patch).collect();
    let words = operations
        .iter_mut()
        .zip(patched)
        .filter_map(|pair| match pair {
            (Operation::BlockWrite { data, .. }, true) => Some(data),
            _ => None,
        });
    words.collect()
}

/// Queues all of C, then A and B for each row in the descriptors that `ids` gives, and waits once.
fn with_one_wait(ids: fn(u8) -> [u8; 2], polls: bool) -> Scratch {
    edited("", |operations| {
        let mut words = [0, 1, 2].map(|buffer| descriptors(operations, buffer)[0].clone());
        words[2][6] = 6 << 20 | 0xFFF;
        let task = |buffer: usize, id, offset, repeat| {
            let channel = [Channel::mm2s(0), Channel::mm2s(1), Channel::s2mm(0)][buffer];
            let word = |word| Register::Descriptor { id, word }.address(SHIM);
            let address = Register::ChannelStatus(channel).address(SHIM);
            let poll = polls.then_some(Operation::MaskPoll {
                address,
                value: 0,
                mask: 1 << 22,
            });
            poll.into_iter().chain([
                Operation::BlockWrite {
                    address: word(0),
                    data: words[buffer].clone(),
                },
                Operation::Patch {
                    address: word(1),
                    argument: buffer as u32,
                    offset,
                },
                Operation::Write {
                    address: Register::TaskQueue(channel).address(SHIM),
                    value: Task {
                        descriptor: id,
                        repeat,
                        token: buffer == 2,
                    }
                    .encode(),
                },
            ])
        };
        let wait = operations.pop();
        operations.retain(|it| matches!(it, Operation::MaskedWrite { .. }));
        operations.extend(task(2, 0, 0, 6));
        for row in 0..7 {
            operations.extend(task(0, ids(row)[0], u64::from(row) * 0x2000, 3));
            operations.extend(task(1, ids(row)[1], 0, 3));
        }
        operations.extend(wait);
    })
}

#[test]
fn a_hazard_is_a_warning_and_under_strict_a_failure_before_any_launch() {
    let unawaited = edited("", |operations| drop(operations.pop()));
    for (scratch, hazard) in [
        (
            with_one_wait(|row| [1 + row, 8 + row], false),
            "pushes onto the queue of shim (0,0) MM2S 0",
        ),
        (
            with_one_wait(|_| [1, 8], true),
            "rewrites descriptor 1 of shim (0,0)",
        ),
        (
            with_one_wait(|row| [1 + row; 2], true),
            "rewrites descriptor 1 of shim (0,0)",
        ),
        (
            unawaited,
            "does not wait for the last task of shim (0,0) S2MM 0",
        ),
    ] {
        scratch
            .run_design("")
            .tells("warning: ")
            .tells(hazard)
            .omits("--strict is given");
        scratch
            .run("inspect -x final.xclbin -i insts.txt")
            .exits(0)
            .tells(hazard);
        let strict = scratch.run_design("--strict --json r.json --junit r.xml");
        strict
            .exits(1)
            .tells(hazard)
            .prints("Failed.")
            .omits("Device:");
        let record = scratch.json("r.json");
        assert_eq!(record["verdict"], "fail");
        assert!(record["failure"].as_str().unwrap().contains(hazard));
        assert!(scratch.text("r.xml").contains("type=\"hazard\""));
        scratch.run("sweep . --strict").exits(1).prints(hazard);
    }
}

#[test]
fn the_same_pushes_behind_polls_pass_under_strict() {
    let scratch = with_one_wait(|row| [1 + row, 8 + row], true);
    scratch.run_design("--strict").exits(0).omits("warning");
}

#[test]
fn the_host_window_in_a_patch_of_the_sixth_buffer_is_no_offset() {
    let scratch = edited("-t 8192", |operations| {
        for operation in operations {
            if let Operation::Patch {
                argument: argument @ 4,
                offset,
                ..
            } = operation
            {
                (*argument, *offset) = (5, 0x8000_0000);
            }
        }
    });
    let ran = scratch
        .run("inspect -x final.xclbin -i insts.txt --json -")
        .exits(0);
    assert_eq!(
        ran.record()["trace"][0],
        serde_json::json!({"argument": 5, "offset": 0, "bytes": 8192})
    );
}

#[test]
fn transfers_are_listed_in_elements() {
    let inspect = "inspect -x final.xclbin -i insts.txt --transfers --json r.json";
    let scratch = edited("", |_| {});
    (scratch.run(inspect).exits(0).omits("warning"))
        .prints("A in i16: offset 4096, sizes [4, 4, 32, 32], strides [0, 32, 128, 1]; shim (0,0) MM2S 0, task 1");
    let b = &scratch.json("r.json")["transfers"][7];
    assert_eq!(
        (&b["matrix"], &b["strides"]),
        (&"B".into(), &serde_json::json!([32, 4096, 128, 1]))
    );
}

fn slipped(buffer: u32, slip: fn(&mut Descriptor)) -> Scratch {
    edited("", |operations| {
        for words in descriptors(operations, buffer) {
            change(words, slip);
        }
    })
}

fn change(words: &mut Vec<u32>, slip: fn(&mut Descriptor)) {
    let mut descriptor = Descriptor::decode(SHIM.kind(), words[..].try_into().unwrap());
    slip(&mut descriptor);
    *words = descriptor.encode(SHIM.kind()).unwrap().into();
}

#[test]
fn a_slip_in_the_first_transfer_of_a_square_product_does_not_exchange_a_and_b() {
    let scratch = edited_design("-M 128 -K 128 -N 128", |operations| {
        change(descriptors(operations, 0)[0], |it| {
            it.dimensions[2].step /= 2
        });
    });
    let ran = scratch.run_design("").exits(1);
    ran.prints("Cause: the transfers of A do not tile it");
}

#[test]
fn a_slip_in_a_stride_is_the_cause_whichever_it_is() {
    let between_rows: fn(&mut Descriptor) = |it| it.dimensions[1].step /= 2;
    let between_tiles: fn(&mut Descriptor) = |it| it.dimensions[2].step /= 2;
    for (buffer, slip, stride) in [
        (0, between_rows, "strides[2] is 64 where 128"),
        (0, between_tiles, "strides[1] is 16 where 32"),
        (1, between_rows, "strides[2] is 64 where 128"),
        (1, between_tiles, "strides[1] is 2048 where 4096"),
        (1, |it| it.iteration.step /= 2, "strides[0] is 16 where 32"),
        (2, between_rows, "strides[2] is 64 where 128"),
        (2, between_tiles, "strides[1] is 16 where 32"),
    ] {
        let scratch = slipped(buffer, slip);
        let cause = format!(
            "Cause: the transfers of {} do not tile it: in descriptor",
            ["A", "B", "C"][buffer as usize]
        );
        scratch
            .run_design("--json r.json")
            .exits(1)
            .prints(&cause)
            .prints(stride);
        assert_eq!(
            scratch.json("r.json")["diagnosis"]["causes"][0]["kind"],
            "transfers"
        );
        scratch
            .run("inspect -x final.xclbin -i insts.txt")
            .exits(0)
            .tells(stride);
    }
}

#[test]
fn a_slip_that_leaves_its_matrix_is_named_and_no_argument_is_blamed() {
    slipped(1, |it| it.dimensions[2].step *= 2)
        .run_design("")
        .exits(2)
        .tells("strides[1] is 8192 where 4096 is expected")
        .omits("arguments");
}

#[test]
fn files_from_two_builds_are_called_that() {
    let scratch = Scratch::with_design("-M 128 -K 128 -N 128");
    let other = Scratch::with_design("-M 128 -K 128 -N 128 --tile 64,64,32");
    scratch.write("insts.txt", other.read("insts.txt"));
    scratch
        .run_design("")
        .exits(4)
        .tells("different builds")
        .omits("can still be run");
    let modelled = scratch.run_design("--cores model");
    modelled.exits(2).tells("different builds");
}

#[test]
fn a_deadlock_is_explained_once() {
    let scratch = edited("", |operations| {
        operations.push(operations.last().unwrap().clone())
    });
    let ran = scratch.run_design("--json r.json").exits(4);
    let message = scratch.json("r.json")["error"]["message"].clone();
    let last = message.as_str().unwrap().lines().skip(1).last().unwrap();
    assert!(
        ran.stdout.contains(last) && !ran.stderr.contains(last),
        "{ran}"
    );
}

#[test]
fn a_trace_names_tiles_and_ports_as_the_design_does() {
    let scratch = Scratch::with_design("-t 8192");
    (scratch
        .run_design("-t 8192 --trace-summary --trace-plot t.svg")
        .exits(0))
    .prints(
        "in the design, this is tile (0,2), slot 0 carries A, slot 1 carries B, slot 2 carries C",
    );
    assert!(scratch.text("t.svg").contains(">B: PORT_RUNNING_1"));
}

#[test]
fn only_a_partition_wider_than_phoenix_is_taken_for_npu2() {
    /// Where the width lies in the partition's section.
    const WIDTH: usize = 32;
    let scratch = Scratch::with_design("");
    let xclbin = Xclbin::open(&scratch.path("final.xclbin")).unwrap();
    let partition = (xclbin.sections.iter()).find(|it| it.name() == Some("AIE_PARTITION"));
    let start = partition.unwrap().offset as usize;
    for (width, device) in [(5, "device     npu1"), (6, "device     npu2")] {
        let mut bytes = xclbin.bytes().to_vec();
        bytes[start + WIDTH] = width;
        scratch.write("final.xclbin", bytes);
        (scratch.run("inspect -x final.xclbin -i insts.txt").exits(0))
            .prints(&format!("partition width {width}"))
            .prints(device);
    }
}
