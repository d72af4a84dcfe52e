use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::registers::Port;
use crate::{Operation, Stream, StreamFormat, StreamHeader, Target, Tile};

const CORE: Unit = Unit {
    kind: UnitKind::Core,
    column: 1,
    row: 2,
};
const HEADER: u32 = 0x0022_0001;
const FILLER: u32 = 0xFEFE_FEFE;

/// Held levels as (slots, first cycle, cycles), and event-PC frames.
#[derive(Default)]
struct Seen {
    levels: Vec<(u8, u64, u64)>,
    pcs: Vec<(u8, u16, u64)>,
}

impl Seen {
    fn hold(&mut self, slots: u8, first: u64, cycles: u64) {
        match self.levels.last_mut() {
            Some(last) if last.0 == slots && last.1 + last.2 == first => last.2 += cycles,
            _ => self.levels.push((slots, first, cycles)),
        }
    }
}

impl Sink for Seen {
    fn run(&mut self, run: Run) {
        (0..run.count).for_each(|index| self.hold(run.slots, run.first + index * run.period, 1));
    }

    fn pc(&mut self, slots: u8, pc: u16, count: u64) {
        self.pcs.push((slots, pc, count));
    }
}

fn decode_bytes(bytes: &[u8]) -> (Decoder, Seen) {
    let (mut decoder, mut seen) = (Decoder::new(Mode::EventTime), Seen::default());
    for chunk in bytes.chunks(4) {
        let mut word = [0xFE; 4];
        word[..chunk.len()].copy_from_slice(chunk);
        decoder.feed(&[u32::from_be_bytes(word)], &mut seen);
    }
    (decoder, seen)
}

type Streams = BTreeMap<Unit, (Decoder, Seen)>;

fn decode_buffer(words: &[u32], part: usize) -> (Streams, Vec<(u64, Damage)>) {
    let (mut streams, mut damage) = (Streams::new(), Vec::new());
    let mut found = |position, piece: Piece<'_>| match piece {
        Piece::Packet(unit, payload) => {
            let new = || (Decoder::new(Mode::EventTime), Seen::default());
            let (decoder, seen) = streams.entry(unit).or_insert_with(new);
            decoder.feed(payload, seen);
        }
        Piece::Damage(what) => damage.push((position, what)),
    };
    let mut splitter = Splitter::default();
    for words in words.chunks(part) {
        splitter.push(words, &mut found);
    }
    splitter.finish(found);
    (streams, damage)
}

/// A packet with one pulse of `slot`.
fn pulse(slot: u32) -> [u32; 8] {
    let mut packet = [FILLER; 8];
    packet[..2].copy_from_slice(&[HEADER, slot << 28 | 0x01FE_FEFE]);
    packet
}

fn slots_seen(words: &[u32]) -> (Vec<u8>, Vec<(u64, Damage)>) {
    let (streams, damage) = decode_buffer(words, 5);
    assert_eq!(streams.len(), 1);
    let levels = streams[&CORE].1.levels.iter();
    (levels.map(|level| level.0).collect(), damage)
}

#[test]
fn headers_have_the_hardware_layout() {
    let memory_tile = Unit {
        kind: UnitKind::MemTile,
        row: 1,
        ..CORE
    };
    let memory = Unit {
        kind: UnitKind::Mem,
        ..CORE
    };
    for (unit, id, word) in [
        (CORE, 1, HEADER),
        (memory_tile, 1, 0x0021_3001),
        (memory, 2, 0x8022_1002),
    ] {
        assert_eq!(unit.header(id), word);
        assert_eq!(Unit::from_header(word), Some(unit));
        assert_eq!(Unit::from_header(word ^ 1), None);
    }
    assert_eq!(Unit::from_header(HEADER | 0x60), None);
}

#[test]
fn every_event_frame_has_its_documented_bits() {
    for (bytes, slots, gap) in [
        (&[0x5A][..], 1 << 5, 10),
        (&[0x8D, 0x02], 1 << 3, 258),
        (&[0xA6, 0xAE, 0x39], 1 << 1, 0x2_AE39),
        (&[0xC8, 0x13], 0x81, 3),
        (&[0xD2, 0x07, 0xFF], 0x81, 1023),
        (&[0xD6, 0x06, 0x00, 0x01], 0x81, 0x2_0001),
    ] {
        let (_, seen) = decode_bytes(bytes);
        assert_eq!(seen.levels, [(slots, u64::from(gap) + 1, 1)], "{bytes:x?}");
        let (bits, length) = Frame::Event { slots, gap }.write();
        assert_eq!(&bits.to_be_bytes()[8 - length..], bytes);
    }
}

#[test]
fn sync_and_its_repeats_add_two_to_the_eighteenth() {
    let (_, seen) = decode_bytes(&[0x09, 0xFF, 0xA4, 0xAE, 0x39]);
    assert_eq!(seen.levels, [(1, 10, 1), (2, 306_756, 1)]);
    let (_, seen) = decode_bytes(&[0xFF, 0xE2, 0x00]);
    assert_eq!(seen.levels, [(1, (3 << 18) + 1, 1)]);
}

#[test]
fn a_repeat_keeps_the_slots_and_gap_of_a_multiple() {
    let (_, seen) = decode_bytes(&[0xC0, 0x34, 0xFE, 0xE1, 0xD8, 0x01]);
    assert_eq!(seen.levels, [(3, 5, 1), (3, 10, 1), (3, 15, 1)]);
}

#[test]
fn the_gap_of_stop_is_time() {
    let (decoder, _) = decode_bytes(&[0x09, 0xDC, 0x00, 0x20, 0x2B]);
    assert_eq!((decoder.cycles, decoder.stopped), (10 + 8235, true));
}

#[test]
fn unknown_bytes_and_stray_starts_are_skipped() {
    let (decoder, seen) = decode_bytes(&[0x01, 0xF8, 0xF1, 0xF2, 0xF3, 0x11]);
    assert_eq!(decoder.unknown_bytes, 4);
    assert_eq!(seen.levels, [(1, 2, 1), (2, 4, 1)]);
}

#[test]
fn a_later_start_sets_the_clock_whether_or_not_the_timer_was_reset() {
    let start = |first: u64, timer: u64| (first << 56 | timer).to_be_bytes();
    for resumed_timer in [5_000 + 700, 700] {
        let bytes = [
            &start(0xF0, 5_000)[..],
            &[0x01],
            &start(0xF4, resumed_timer),
            &[0x11],
        ];
        let (decoder, seen) = decode_bytes(&bytes.concat());
        assert_eq!(seen.levels, [(1, 2, 1), (2, 702, 1)]);
        assert_eq!((decoder.start_timer, decoder.overruns), (Some(5_000), 1));
    }
}

#[test]
fn event_pc_frames_follow_their_start() {
    let (decoder, seen) = decode_bytes(&[0xF1, 0, 0, 0, 0, 0, 0, 9, 0xC6, 0x20, 0x03, 0x30, 0xE7]);
    assert_eq!(decoder.mode, Mode::EventPc);
    assert_eq!(seen.pcs, [(0x88, 0x330, 1), (0x88, 0x330, 7)]);
}

#[test]
fn packets_after_a_run_of_zeros_are_read() {
    let words = [&pulse(1)[..], &[0; 83], &pulse(2), &[0; 8]].concat();
    assert_eq!(slots_seen(&words), (vec![2, 4], vec![]));
}

#[test]
fn zero_and_a5_words_inside_a_packet_are_data() {
    let mut packet = pulse(1);
    packet[2..5].copy_from_slice(&[0, 0xA5A5_A5A5, 0xA5A5_FEFE]);
    let (streams, _) = decode_buffer(&[&packet[..], &[0; 8]].concat(), 8);
    let gap = 0x1_A5A5 + 1;
    let expected = [(2, 2, 1), (1, 3, 4), (2, 6 + gap, 1), (2, 6 + 2 * gap, 1)];
    assert_eq!(streams[&CORE].1.levels, expected);
}

#[test]
fn a_capture_may_end_inside_a_packet() {
    let words = [&pulse(1)[..], &pulse(2)[..2]].concat();
    assert_eq!(slots_seen(&words), (vec![2, 4], vec![]));
    let padded = [&words[..], &[0; 22]].concat();
    assert_eq!(slots_seen(&padded), (vec![2, 4], vec![]));
}

#[test]
fn a_packet_with_a_bad_header_is_reported_and_given_to_nobody() {
    let mut words = [pulse(1), pulse(2), pulse(3)].concat();
    words[8] ^= 1 << 16;
    let damage = Damage::BadHeader { found: words[8] };
    assert_eq!(slots_seen(&words), (vec![2, 8], vec![(8, damage)]));
}

#[test]
fn decoding_falls_back_into_step_after_a_lost_word() {
    let whole = [pulse(1), pulse(2), pulse(3), pulse(4)].concat();
    let without = |index| [&whole[..index], &whole[index + 1..]].concat();
    let short = Damage::ShortPacket { words: 7 };
    assert_eq!(
        slots_seen(&without(12)),
        (vec![2, 4, 8, 16], vec![(8, short)])
    );
    assert_eq!(slots_seen(&without(8)).0, [2, 8, 16]);
    assert_eq!(slots_seen(&without(0)).0, [4, 8, 16]);
}

#[test]
fn event_names_sit_at_their_numbers() {
    use UnitKind::{Core, Mem, MemTile, Shim};
    for (module, number, name) in [
        (Core, 26, "LOCK_STALL"),
        (Core, 33, "INSTR_EVENT_0"),
        (Core, 83, "PORT_RUNNING_2"),
        (Core, 122, "BROADCAST_15"),
        (Core, 127, "USER_EVENT_3"),
        (Mem, 41, "DMA_MM2S_0_MEMORY_STARVATION"),
        (Mem, 58, "LOCK_3_REL"),
        (Mem, 93, "DM_PARITY_ERROR_BANK_4"),
        (Mem, 127, "USER_EVENT_3"),
        (Shim, 30, "DMA_S2MM_0_STREAM_STARVATION"),
        (Shim, 77, "PORT_IDLE_0"),
        (Shim, 127, "USER_EVENT_1"),
        (MemTile, 21, "DMA_S2MM_SEL0_START_TASK"),
        (MemTile, 112, "CONFLICT_DM_BANK_0"),
        (MemTile, 160, "USER_EVENT_1"),
    ] {
        assert_eq!(event_name(module, number, None), Some(name));
        assert_eq!(event_number(module, &name.to_lowercase()), Some(number));
    }
    assert_eq!(event_name(MemTile, 161, None), None);
    assert_ne!(
        event_name(Core, 70, Some(Target::Npu1)),
        event_name(Core, 70, Some(Target::Npu2))
    );
}

#[test]
fn slots_and_ports_are_read_from_any_kind_of_write() {
    let (core, memory_tile) = (Tile::new(1, 3), Tile::new(0, 1));
    let write = |tile: Tile, offset, value| Operation::Write {
        address: tile.address(offset),
        value,
    };
    let operations = [
        write(memory_tile, 0x9_40E0, 0x50A0),
        write(memory_tile, 0xB_0F00, 0x0D),
        write(core, 0x3_40D0, 0x007A_0001),
        write(core, 0x3_40D4, 5),
        Operation::BlockWrite {
            address: core.address(0x3_40E0),
            data: vec![0x2153_4F4B, 0x251A_1722],
        },
        Operation::MaskedWrite {
            address: core.address(0x3_40E4),
            value: 0x18 << 8,
            mask: 0xFF << 8,
        },
        write(core, 0x3_FF00, 0x0001_2221),
        write(core, 0x1_40D0, 0x007A_0000),
    ];
    let header = StreamHeader::new(Target::Npu1, 4);
    let stream = Stream::encode(StreamFormat::V0_1, header, &operations).unwrap();
    let [tile, core] = &TraceConfig::from_stream(&stream).units[..] else {
        panic!("expected the two units that have events");
    };
    let monitor = |master, port| Some(Monitor { master, port });
    assert_eq!((tile.unit.kind, tile.events[0]), (UnitKind::MemTile, 160));
    assert_eq!(tile.monitors[1], monitor(false, Port::North(0)));
    assert_eq!(core.unit, Unit { row: 3, ..CORE });
    assert_eq!((core.mode, core.packet_id), (Mode::EventPc, 5));
    assert_eq!(core.events, [75, 79, 83, 33, 34, 24, 26, 37]);
    let ports = [(true, 0), (true, 1), (false, 0)];
    let ports = ports.map(|(master, channel)| monitor(master, Port::Dma(channel)));
    assert_eq!((&core.monitors[..3], core.monitors[3]), (&ports[..], None));
}

/// Levels as (slots, gap before, cycles), with gaps and lengths that need every frame.
fn levels() -> impl Strategy<Value = Vec<(u8, u64, u64)>> {
    let slots = prop_oneof![(0..8).prop_map(|slot| 1u8 << slot), 1..=255u8];
    let gap = prop_oneof![
        Just(0),
        0..20u64,
        1000..1050u64,
        0..1u64 << 20,
        Just(1 << 18)
    ];
    let cycles = prop_oneof![4 => 1..20u64, 1 => 1020..2100u64];
    prop::collection::vec((slots, gap, cycles), 0..40)
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(5), ..Config::default() })]

    #[test]
    fn interleaved_units_decode_to_what_was_encoded(
        units in prop::array::uniform4((levels(), 0..1u64 << 56, 0..1u64 << 19)),
        part in 1..40usize,
    ) {
        let (mut packets, mut expected) = (Vec::new(), Vec::new());
        for (kind, (levels, timer, tail)) in UnitKind::ALL.into_iter().zip(units) {
            let unit = Unit { kind, ..CORE };
            let (mut encoder, mut held) = (Encoder::started(unit, 3, timer), Seen::default());
            let mut next = 1;
            for (slots, gap, cycles) in levels {
                encoder.hold(slots, next + gap, cycles);
                held.hold(slots, next + gap, cycles);
                next += gap + cycles;
            }
            encoder.stop(next + tail);
            packets.extend(encoder.finish().chunks(8).map(<[u32]>::to_vec).enumerate());
            expected.push((unit, timer, next + tail, held.levels));
        }
        packets.sort_by_key(|(index, _)| *index);
        let words: Vec<u32> = packets.into_iter().flat_map(|(_, packet)| packet).collect();
        let (streams, damage) = decode_buffer(&words, part);
        prop_assert!(damage.is_empty());
        for (unit, timer, cycles, levels) in expected {
            let (decoder, seen) = &streams[&unit];
            prop_assert_eq!((decoder.start_timer, decoder.cycles), (Some(timer), cycles));
            prop_assert_eq!(&seen.levels, &levels);
        }
    }

    #[test]
    fn event_pc_frames_decode_to_what_was_encoded(
        frames in prop::collection::vec((any::<u8>(), 0..1u16 << 14), 0..30),
    ) {
        let mut encoder = Encoder::new(CORE, 1);
        encoder.push(Frame::Start { mode: Mode::EventPc, timer: 7, resumed: false });
        frames.iter().for_each(|&(slots, pc)| encoder.push(Frame::Pc { slots, pc }));
        let (streams, _) = decode_buffer(&encoder.finish(), 8);
        let expected: Vec<_> = frames.iter().map(|&(slots, pc)| (slots, pc, 1)).collect();
        prop_assert_eq!(&streams[&CORE].1.pcs, &expected);
    }
}
