use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;

const SHIM: Tile = Tile::new(1, 0);
const MEMORY: Tile = Tile::new(0, 1);
const CORE: Tile = Tile::new(3, 5);

fn dimensions(pairs: [(u32, u32); 4]) -> [Dimension; 4] {
    pairs.map(|(wrap, step)| Dimension { wrap, step })
}

fn lock(id: u8, value: i8) -> Option<LockAction> {
    Some(LockAction { id, value })
}

#[test]
fn registers_are_where_the_reference_puts_them() {
    for (tile, register, address) in [
        (SHIM, Register::Descriptor { id: 15, word: 1 }, 0x201_D1E4),
        (SHIM, Register::TaskQueue(Channel::mm2s(1)), 0x201_D21C),
        (SHIM, Register::Master(Port::North(4)), 0x203_F040),
        (SHIM, Register::PacketSlot(Port::North(0), 0), 0x203_F2E0),
        (
            MEMORY,
            Register::ChannelControl(Channel::mm2s(2)),
            0x1A_0640,
        ),
        (MEMORY, Register::Slave(Port::North(0)), 0x1B_0134),
        (MEMORY, Register::Lock(63), 0x1C_03F0),
        (CORE, Register::TaskQueue(Channel::s2mm(1)), 0x651_DE0C),
        (CORE, Register::Slave(Port::Trace(0)), 0x653_F15C),
        (CORE, Register::Program(1), 0x652_0004),
    ] {
        assert_eq!(register.address(tile), Address(address), "{register:?}");
    }
}

#[test]
fn every_known_register_maps_back_to_its_address() {
    // Memory, program, descriptors, channels, locks, masters, slaves with their slots, others.
    for (tile, expected) in [
        (SHIM, 16 * 8 + 4 * 3 + 16 + 22 + 23 * 5 + 2),
        (MEMORY, 0x2_0000 + 48 * 8 + 12 * 3 + 64 + 17 + 18 * 5),
        (
            CORE,
            0x4000 + 0x1000 + 16 * 8 + 4 * 3 + 16 + 23 + 25 * 5 + 3,
        ),
    ] {
        let addresses = (0..1 << 20).step_by(4).map(|offset| tile.address(offset));
        let known = addresses.filter_map(|address| Some((address, Register::at(address)?)));
        let checked =
            known.inspect(|&(address, register)| assert_eq!(register.address(tile), address));
        assert_eq!(checked.count(), expected, "{tile}");
    }
}

#[test]
fn a_shim_descriptor_walks_down_a_column_of_tiles() {
    let words = [
        0x2000,
        0x80,
        0,
        0x100_0000,
        0x8200_00FF,
        0x200_1FFF,
        0xF0_000F,
        0x200_0000,
    ];
    let descriptor = Descriptor::decode(TileKind::Shim, &words);
    let expected = Descriptor {
        valid: true,
        length: 8192,
        base: 32,
        dimensions: dimensions([(16, 1), (32, 256), (0, 8192), (0, 1)]),
        iteration: Iteration {
            wrap: 16,
            step: 16,
            current: 0,
        },
        burst: 2,
        cache: 2,
        ..Descriptor::default()
    };
    assert_eq!(descriptor, expected);
    let offsets = [15, 16, 512 + 33].map(|index| descriptor.offset_of(index));
    assert_eq!(offsets, [15, 256, 8192 + 2 * 256 + 1]);
}

#[test]
fn on_chip_descriptors_give_their_locks_and_successors() {
    let words = [
        0x780,
        0x3A_2E80,
        0x4_0000,
        0x8_001D,
        0x1E_0001,
        0x77,
        0,
        0x8140_FF41,
    ];
    let expected = Descriptor {
        valid: true,
        length: 1920,
        base: Descriptor::MEMORY_TILE_BASE + 0x2E80,
        dimensions: dimensions([(2, 1), (4, 30), (15, 2), (0, 120)]),
        acquire: lock(65, -1),
        release: lock(64, 1),
        next: Some(3),
        ..Descriptor::default()
    };
    assert_eq!(Descriptor::decode(TileKind::Memory, &words), expected);

    let words = [0x40_0C00, 0, 0, 0, 0, 0x2E04_9FE5, 0, 0];
    let expected = Descriptor {
        valid: true,
        length: 3072,
        base: 256,
        acquire: lock(5, -1),
        release: lock(4, 1),
        next: Some(5),
        ..Descriptor::default()
    };
    assert_eq!(Descriptor::decode(TileKind::Core, &words), expected);
}

#[test]
fn any_descriptor_that_was_read_can_be_written() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    for kind in [TileKind::Shim, TileKind::Memory, TileKind::Core] {
        for _ in 0..500 {
            let descriptor = Descriptor::decode(kind, &random.random());
            let words = descriptor.encode(kind).unwrap();
            assert_eq!(Descriptor::decode(kind, &words), descriptor);
        }
    }
}

#[test]
fn a_value_that_does_not_fit_is_refused_and_not_cut() {
    let shim_takes = |pairs| {
        let dimensions = dimensions(pairs);
        Descriptor {
            dimensions,
            ..Descriptor::default()
        }
        .encode(TileKind::Shim)
        .is_some()
    };
    assert!(shim_takes([(1023, 1), (1, 1 << 20), (0, 1), (0, 1)]));
    assert!(!shim_takes([(1024, 1), (1, 1), (0, 1), (0, 1)]));
    assert!(!shim_takes([(1, 1), (1, (1 << 20) + 1), (0, 1), (0, 1)]));
    assert!(!shim_takes([(1, 1), (1, 0), (0, 1), (0, 1)]));
    assert!(!shim_takes([(1, 1), (1, 1), (2, 1), (0, 2)]));
    assert_eq!(Descriptor::default().write(CORE, 16), None);
}

#[test]
fn tasks_and_switch_settings_read_and_write_alike() {
    let task = Task {
        descriptor: 26,
        repeat: 3,
        token: true,
    };
    assert_eq!(task.encode(), 0x8003_001A);
    assert_eq!(Task::decode(TileKind::Memory, 0x8003_001A), task);
    assert_eq!(Task::decode(TileKind::Shim, 0x8003_001A).descriptor, 10);

    let packets = Master::Packet {
        arbiter: 5,
        selects: 8,
        drop_header: false,
    };
    for (master, word) in [
        (Master::Circuit(Port::South(7)), 0x8000_0009),
        (packets, 0xC000_0045),
        (Master::Off, 0),
    ] {
        assert_eq!(master.encode(TileKind::Shim), word);
        assert_eq!(Master::decode(TileKind::Shim, word), master);
    }
    assert_eq!(Master::decode(TileKind::Shim, 0x8000_007F), Master::Off);

    let rule = PacketRule {
        id: 15,
        mask: 31,
        arbiter: 5,
        select: 3,
    };
    assert_eq!(rule.encode(), 0xF1F_0135);
}
