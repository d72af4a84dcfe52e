//! What the array does with no core: time, padding, packets, control packets, polls and images.

use std::sync::Arc;

use designs::dataflow::Endpoint;
use designs::registers::{
    Channel, ChannelStatus, ControlWord, Descriptor, Dimension, Packet, Port, Register, Zeros,
};
use designs::{Configuration, Operation, Tile};
use npu_matmul_sim::{Failure, Limits};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::wiring::{MEMORY_TILE, SHIM, Wiring, core, launch, receiver, ring, sender, words};

fn counting(words: u32) -> Vec<u32> {
    (1..=words).collect()
}

/// The memory tile passes each `length` words from the shim back to it, by the descriptor `out`.
fn echo(length: u32, out: impl Fn(Descriptor) -> Descriptor) -> Wiring {
    let mut wiring = Wiring::default();
    wiring
        .circuit(sender(SHIM, 0), receiver(MEMORY_TILE, 0), 0)
        .circuit(sender(MEMORY_TILE, 0), receiver(SHIM, 0), 0)
        .relay(MEMORY_TILE, length, out);
    wiring
}

fn as_packet(id: u8) -> impl Fn(Descriptor) -> Descriptor {
    move |descriptor| Descriptor {
        packet: Some(Packet { id, kind: 0 }),
        ..descriptor
    }
}

#[test]
fn a_word_takes_a_cycle_and_one_buffer_is_filled_and_drained_in_turn() {
    let mut simulator = echo(5000, |out| out)
        .send(15000)
        .receive(15000)
        .load()
        .unwrap();
    for _ in 0..2 {
        let (output, report) =
            launch(&mut simulator, &counting(15000), 15000, Limits::default()).unwrap();
        assert!(output == counting(15000));
        assert_eq!((report.cycles, report.per_core), (30000, Vec::new()));
    }
}

#[test]
fn output_that_the_stream_does_not_wait_for_is_still_written() {
    let mut wiring = echo(4, |out| out);
    wiring.send(8).transfer(Channel::s2mm(0), 0, 1, words(0, 8));
    assert_eq!(wiring.output(&counting(8), 8), Ok(counting(8)));
}

#[test]
fn padding_puts_zeros_round_each_dimension() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for _ in 0..40 {
        let wraps: [u32; 3] = std::array::from_fn(|_| rng.random_range(1..12));
        let mut zeros = || rng.random_range(0..4);
        let padding: [_; 3] = std::array::from_fn(|_| Zeros {
            before: zeros(),
            after: zeros(),
        });
        let steps = |level: usize| {
            let Zeros { before, after } = padding[level];
            let pad = |count: u8| std::iter::repeat_n(None, count.into());
            pad(before)
                .chain((0..wraps[level]).map(Some))
                .chain(pad(after))
        };
        // The two inner dimensions change places, and the whole is sent twice over.
        let strides = [wraps[1], 1, wraps[0] * wraps[1]];
        let block = wraps.iter().product::<u32>();
        let mut expected = Vec::new();
        for (copy, z) in (0..2).flat_map(|copy| steps(2).map(move |z| (copy, z))) {
            for (y, x) in steps(1).flat_map(|y| steps(0).map(move |x| (y, x))) {
                let word = || Some(1 + copy * block + z? * strides[2] + y? + x? * strides[0]);
                expected.push(word().unwrap_or(0));
            }
        }
        let length = expected.len() as u32;
        let dimensions = std::array::from_fn(|level| match level {
            3 => Dimension {
                wrap: 0,
                step: block,
            },
            _ => Dimension {
                wrap: wraps[level],
                step: strides[level],
            },
        });
        let mut wiring = echo(2 * block, |out| Descriptor {
            length,
            dimensions,
            padding,
            ..out
        });
        let output = wiring
            .send(2 * block)
            .receive(length)
            .output(&counting(2 * block), expected.len());
        assert_eq!(output, Ok(expected), "{wraps:?} {padding:?}");
    }
}

/// The shim sends packets 1 and 2 to two core tiles, which send them back on one wire.
fn two_ways() -> Wiring {
    let mut wiring = Wiring::default();
    for id in [1, 2] {
        wiring
            .packets(sender(SHIM, 0), receiver(core(id), 0), id)
            .packets(sender(core(id), 0), receiver(SHIM, 0), 8 + id)
            .relay(core(id), 4, as_packet(8 + id));
    }
    wiring
}

#[test]
fn packets_part_by_their_ids_and_meet_again_whole() {
    let mut wiring = two_ways();
    // The second tile sends its words out of order, which shows who got what.
    let dimensions = [
        Dimension { wrap: 2, step: 2 },
        Dimension::LINEAR,
        Dimension::LINEAR,
        Dimension::LINEAR,
    ];
    let shuffled = Descriptor {
        dimensions,
        ..as_packet(10)(ring(1, 0, 4, [1, 0]))
    };
    wiring
        .configuration
        .push(shuffled.write(core(2), 1).unwrap());
    for (turn, id) in (0..).zip([2, 1, 1, 2]) {
        wiring.transfer(
            Channel::mm2s(0),
            turn,
            0,
            as_packet(id)(words(4 * u64::from(turn), 4)),
        );
    }
    let output = wiring.receive(16).output(&counting(16), 16).unwrap();
    assert_eq!(
        output,
        [1, 3, 2, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15, 14, 16]
    );
    let design = wiring.design();
    assert_eq!(design.dataflow.routes[0].sinks.len(), 2);
    assert_eq!(design.dataflow.warnings, [""; 0]);
}

#[test]
fn senders_that_share_a_wire_take_turns() {
    let mut wiring = Wiring::default();
    for id in [1, 2] {
        let endless = Descriptor {
            next: Some(0),
            ..as_packet(id)(words(0, 1))
        };
        wiring
            .packets(sender(core(id), 0), receiver(SHIM, 0), id)
            .set(core(id), Register::Memory(0), id.into())
            .start(core(id), Channel::mm2s(0), 0, endless);
    }
    let output = wiring.receive(8).output(&[], 8).unwrap();
    assert!(
        output.windows(2).all(|pair| pair[0] + pair[1] == 3),
        "{output:?}"
    );
}

#[test]
fn a_packet_goes_on_over_descriptors_that_do_not_end_it() {
    let mut wiring = two_ways();
    let opening = Descriptor {
        continues_packet: true,
        ..as_packet(1)(words(0, 1))
    };
    wiring
        .transfer(Channel::mm2s(0), 0, 0, opening)
        .transfer(Channel::mm2s(0), 1, 0, words(1, 3));
    assert_eq!(wiring.receive(4).output(&counting(4), 4), Ok(counting(4)));
}

#[test]
fn a_packet_that_no_rule_takes_is_named() {
    let mut wiring = two_ways();
    wiring.transfer(Channel::mm2s(0), 0, 0, as_packet(7)(words(0, 4)));
    let failure = wiring
        .wait(Endpoint::new(SHIM, Channel::mm2s(0)))
        .output(&counting(4), 0);
    let text = failure.unwrap_err().to_string();
    assert!(
        text.contains("the route of packet id 7 ends at port south 3 of shim (0,0)"),
        "{text}"
    );
}

#[test]
fn channels_that_share_a_lock_take_turns() {
    let mut wiring = echo(4, |out| out);
    wiring
        .circuit(sender(MEMORY_TILE, 1), receiver(SHIM, 1), 1)
        .start(MEMORY_TILE, Channel::mm2s(1), 24, ring(24, 0, 4, [1, 0]))
        .transfer(Channel::s2mm(1), 0, 1, words(8, 8));
    let output = wiring
        .send(16)
        .receive(8)
        .wait(Endpoint::new(SHIM, Channel::s2mm(1)))
        .output(&counting(16), 16);
    assert_eq!(
        output.unwrap(),
        [1, 2, 3, 4, 9, 10, 11, 12, 5, 6, 7, 8, 13, 14, 15, 16]
    );
}

/// The header and the control word of a command for `register` of `tile`.
fn command(tile: Tile, register: Register, operation: u8, words: u8) -> [u32; 2] {
    let offset = register.address(tile).offset();
    let control = ControlWord {
        offset,
        words,
        operation,
        reply_id: 9,
    };
    [Packet { id: 5, kind: 0 }.header(SHIM), control.encode()]
}

fn controlled() -> Wiring {
    let mut wiring = Wiring::default();
    wiring
        .packets(sender(SHIM, 0), (core(1), Port::Control), 5)
        .packets((core(1), Port::Control), receiver(SHIM, 0), 9);
    wiring
}

#[test]
fn control_packets_write_and_read_registers() {
    let packets = [
        &command(core(1), Register::Memory(7), ControlWord::WRITE, 3)[..],
        &[70, 80, 90],
        &command(core(1), Register::Lock(2), ControlWord::WRITE, 1),
        &[5],
        &command(core(1), Register::Memory(8), ControlWord::READ, 2),
        &command(core(1), Register::Lock(2), ControlWord::READ, 1),
    ]
    .concat();
    let output = controlled()
        .send(packets.len() as u32)
        .receive(3)
        .output(&packets, 3);
    assert_eq!(output, Ok(vec![80, 90, 5]));
}

#[test]
fn a_damaged_control_packet_is_named() {
    let [header, control] = command(core(1), Register::Memory(0), ControlWord::WRITE, 2);
    for (packet, fault) in [
        ([header, control ^ 4, 0], "parity is wrong"),
        ([header, control, 0], "ends before the 4 words"),
    ] {
        let text = controlled()
            .send(3)
            .receive(1)
            .output(&packet, 1)
            .unwrap_err()
            .to_string();
        assert!(
            text.starts_with("a control packet for core (0,3)") && text.contains(fault),
            "{text}"
        );
    }
}

fn poll(tile: Tile, register: Register, value: u32, mask: u32) -> Operation {
    Operation::MaskPoll {
        address: register.address(tile),
        value,
        mask,
    }
}

#[test]
fn a_poll_waits_until_the_register_has_its_value() {
    let running = 1 << 19;
    // After the poll, the first word of the memory tile's buffer is spoilt.
    for (mask, expected) in [(running, [1, 0]), (ChannelStatus::QUEUED_MASK, [0, 5])] {
        let mut wiring = echo(4, |out| out);
        wiring
            .transfer(Channel::mm2s(0), 0, 0, words(0, 4))
            .transfer(Channel::mm2s(0), 1, 0, words(4, 4));
        wiring.transfer(Channel::s2mm(0), 2, 1, words(0, 8));
        wiring.stream.push(poll(
            SHIM,
            Register::ChannelStatus(Channel::mm2s(0)),
            0,
            mask,
        ));
        wiring
            .stream
            .push(Register::Memory(0).write(MEMORY_TILE, 0));
        let output = wiring.output(&counting(8), 8).unwrap();
        assert_eq!([output[0], output[4]], expected);
    }
}

#[test]
fn a_poll_that_can_never_end_or_cannot_be_simulated_says_so() {
    let mut wiring = echo(4, |out| out);
    wiring
        .stream
        .push(poll(MEMORY_TILE, Register::Lock(1), 1, 0x3F));
    let text = wiring.output(&[], 0).unwrap_err().to_string();
    assert!(
        text.ends_with("0xc0010 of memory tile (0,1) to change from 0x0 to 0x1"),
        "{text}"
    );
    wiring.stream = vec![Operation::MaskPoll {
        address: SHIM.address(0x3_40F8),
        value: 0,
        mask: 1,
    }];
    assert!(matches!(wiring.output(&[], 0), Err(Failure::Unmodelled(_))));
}

#[test]
fn a_load_replaces_the_array_unless_the_image_was_the_last() {
    let load = |id, wiring: Wiring| Operation::LoadPdi {
        id,
        configuration: Arc::new(Configuration {
            operations: wiring.configuration,
        }),
    };
    let (whole, half) = (
        echo(4, |out| out),
        echo(4, |out| Descriptor { length: 2, ..out }),
    );
    let mut wiring = Wiring::default();
    let (into, out) = (Channel::s2mm(0), Channel::mm2s(0));
    // Each round leaves two words in the memory tile, which only a real load throws away.
    for (round, image) in (0..).zip([
        load(1, whole.clone()),
        load(2, half),
        load(1, whole.clone()),
        load(1, whole),
    ]) {
        wiring.stream.push(image);
        if round < 3 {
            wiring.transfer(out, 0, 0, words(4 * round, 4));
        }
        wiring
            .transfer(into, 1, 1, words(2 * round, 2))
            .wait(Endpoint::new(SHIM, into));
    }
    assert_eq!(
        wiring.output(&counting(12), 8),
        Ok(vec![1, 2, 5, 6, 9, 10, 11, 12])
    );
}

#[test]
fn what_the_array_lacks_is_declined_with_the_reason() {
    let compressing = echo(4, |out| Descriptor {
        compresses: true,
        ..out
    });
    let mut out_of_order = echo(4, |out| out);
    out_of_order.set(
        MEMORY_TILE,
        Register::ChannelControl(Channel::s2mm(0)),
        1 << 3,
    );
    for (wiring, reason) in [
        (compressing, "compresses its data"),
        (out_of_order, "out of order"),
    ] {
        let text = wiring.output(&[], 0).unwrap_err().to_string();
        assert!(
            text.contains("cannot model") && text.contains(reason),
            "{text}"
        );
    }
}
