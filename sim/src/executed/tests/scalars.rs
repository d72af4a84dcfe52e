//! Scalar arithmetic, addresses and the FIFOs.

use isa::Generation::Aie2p;

use super::rig::{BOTH, Rig};
use crate::seam::Bus;

const OWN: u32 = Bus::OWN_ADDRESS;

#[test]
fn arithmetic_follows_the_manual() {
    let cases: &[(&str, i32, i32, i32)] = &[
        ("add r0, r1, r2", i32::MAX, 1, i32::MIN),
        ("add r0, r1, #-3", 1, 0, -2),
        ("sub r0, r1, r2", 3, 5, -2),
        ("mul r0, r1, r2", -3, 0x4000_0001, 0x3FFF_FFFD),
        ("xor r0, r1, r2", 6, 3, 5),
        ("lshl r0, r1, r2", 3, 4, 48),
        ("lshl r0, r1, r2", -16, -28, 15),
        ("ashl r0, r1, r2", -16, -2, -4),
        ("lt r0, r1, r2", -1, 0, 1),
        ("ltu r0, r1, r2", -1, 0, 0),
        ("ge r0, r1, r2", 4, 4, 1),
        ("geu r0, r1, r2", 3, -4, 0),
        ("sel.eqz r0, r1, r2, r27", 7, 8, 7),
        ("sel.nez r0, r1, r2, r27", 7, 8, 8),
        ("abs r0, r1", -9, 0, 9),
        ("clz r0, r1", 0x100, 0, 23),
        ("clb r0, r1", -0x100, 0, 24),
        ("extend.s8 r0, r1", 0x180, 0, -128),
        ("extend.u16 r0, r1", -1, 0, 0xFFFF),
        ("mov m0, r1 | mov r0, m0", -1, 0, 0xF_FFFF),
        ("mov r0, core_id", 0, 0, 0x1_0003),
    ];
    for generation in BOTH {
        for &(text, a, b, expected) in cases {
            let mut rig = Rig::new(generation, text);
            assert_eq!(
                rig.set("r1", a).set("r2", b).run().get::<i32>("r0"),
                expected,
                "{text}"
            );
        }
    }
}

#[test]
fn the_carry_joins_two_words() {
    let text = "add r6, r0, r2 | adc r7, r1, r3 | sub r8, r0, r2 | sbc r9, r1, r3";
    for generation in BOTH {
        for (a, b) in [(0x1_FFFF_FFFFu64, 1u64), (5 << 32, 7), (9, 9)] {
            let mut rig = Rig::new(generation, text);
            rig.set("r1:r0", a).set("r3:r2", b).run();
            assert_eq!([rig.get::<u64>("r7:r6"), rig.get("r9:r8")], [a + b, a - b]);
        }
    }
}

#[test]
fn thirty_two_steps_divide() {
    for generation in BOTH {
        let mut rig = Rig::new(generation, &"divs r0, r31, r0, r1 |".repeat(32));
        rig.set("r31", 4_000_000_007u32).set("r1", 1234).run();
        assert_eq!(
            [rig.get::<u32>("r31"), rig.get("r0")],
            [4_000_000_007 / 1234, 4_000_000_007 % 1234]
        );
    }
}

#[test]
fn aie2p_has_functions_of_floats() {
    let text =
        "inv r2, r0 | sqrt r3, r0 | invsqrt.flt2fx r4, r0, s3 | nop 4 | mov.fx2flt r5, r1, s2";
    let mut rig = Rig::new(Aie2p, text);
    rig.set("r0", 16f32)
        .set("r1", -6)
        .set("s2", 2)
        .set("s3", 4)
        .run();
    assert_eq!(
        ["r2", "r3", "r5"].map(|name| rig.get::<f32>(name)),
        [0.0625, 4.0, -1.5]
    );
    assert_eq!(rig.get::<i32>("r4"), 4);
}

#[test]
fn flt2fx_rounds_to_nearest_and_stops_at_what_does_not_fit() {
    let convert = |value: f32| {
        let mut rig = Rig::new(Aie2p, "mov.flt2fx r1, r0, s3");
        let step = rig.set("r0", value).set("s3", 1).step();
        step.ok().map(|_| rig.get::<i32>("r1"))
    };
    assert_eq!(
        [0.7, 0.8, -0.8, 0.75, 1.25, -1.25].map(convert),
        [1, 2, -2, 2, 2, -2].map(Some)
    );
    assert_eq!([2e9, f32::NAN].map(convert), [None; 2]);
}

#[test]
fn parts_of_words_are_loaded_and_stored() {
    let text = "st.s8 r0, [p0, #1] | nop 7 | st.s16 r0, [p0, dj0] | nop 7 | lda.s8 r1, [p0, #1] | lda.u8 r2, [p0, #1] | lda.s16 r3, [p0, dj0] | lda r4, [p0, dj0]";
    for generation in BOTH {
        let mut rig = Rig::new(generation, text);
        rig.set("p0", OWN)
            .set("dj0", 6)
            .set("r0", 0x1_8081)
            .write(0, &[0x11u8; 8])
            .run();
        assert_eq!(rig.read::<u32>(0, 2), [0x1111_8111, 0x8081_1111]);
        // The last ignores the low bits of its address.
        assert_eq!(
            ["r1", "r2", "r3", "r4"].map(|name| rig.get::<i32>(name)),
            [-127, 129, -0x7F7F, 0x8081_1111u32 as i32]
        );
    }
}

#[test]
fn a_pointer_walks_two_and_three_dimensions() {
    for generation in BOTH {
        let walks = [
            ("2d", [0, 4, 8, 108, 112, 116, 216]),
            ("3d", [0, 4, 8, 4, 8, 12, 112]),
        ];
        for (dimensions, expected) in walks {
            let step = format!("st p0, [p1], #4; padda.{dimensions} [p0], d1 |");
            let mut rig = Rig::new(generation, &step.repeat(7));
            rig.set("p1", OWN)
                .set("m1", 100)
                .set("dn1", 2)
                .set("dj1", 4)
                .set("dn5", 1)
                .set("dj5", -4);
            assert_eq!(rig.run().read::<u32>(0, 7), expected, "{dimensions}");
        }
    }
}

#[test]
fn a_table_is_read_at_four_addresses() {
    for generation in BOTH {
        for bits in [16, 32, 64] {
            let mut rig = Rig::new(generation, &format!("vldb.4x{bits}.hi wl1, wl0"));
            // Each byte holds its place in the table, and in the second copy 128 more.
            let byte = |at: usize| (at / 32 * 16 + at % 16 + (at & 16) * 8) as u8;
            rig.write(0, &std::array::from_fn::<u8, 256, _>(byte));
            let addresses = [0, 0, 0, 0, 1, 2, 7, 13].map(|entry| OWN + entry * bits / 4 + 1);
            rig.set("wl0", addresses).run();
            let found = rig
                .get::<[u64; 4]>("wl1")
                .map(|entry| u32::from(entry as u8));
            let bytes = bits / 8;
            let expected = [bytes, 128 + 2 * bytes, 7 * bytes, 128 + 13 * bytes];
            assert_eq!(found, expected, "{bits}");
        }
    }
}

#[test]
fn fifos_carry_blocks_of_72_bytes_at_any_address() {
    let pop = "vlda.fill.512 [p0, lf0, r24] | vldb.pop.576 ex0, [p0, lf0, r24] | nop 7";
    let push = "vst.push.576 ex0, [p2, sf, r26] | vst.flush.512 [p2, sf, r26]";
    let data: Vec<u8> = (0..20 * 72).map(|index| (index % 251) as u8).collect();
    for start in [0, 8, 40] {
        let mut rig = Rig::new(
            Aie2p,
            &format!("{pop} | {push} | vst.flush.512 [p2, sf, r26] |").repeat(20),
        );
        rig.set("p0", OWN + start)
            .set("p2", OWN + 0x4000 + start)
            .write(start as usize, &data)
            .run();
        assert_eq!(
            rig.read::<u8>(0x4000 + start as usize, data.len() + 8),
            [&data[..], &[0; 8]].concat()
        );
        // Each exponent comes before its eight mantissas.
        assert_eq!(
            rig.get::<[u8; 2]>("el0"),
            [data[19 * 72], data[19 * 72 + 9]]
        );
    }
    let seek = "vlda.fill.512 [p0, lf0, r24] | vldb.pop.576 ex0, [p0, lf0, r24, m0]";
    let mut rig = Rig::new(Aie2p, &format!("{seek} | {pop}"));
    rig.set("p0", OWN).set("m0", 144).write(0, &data).run();
    assert_eq!(rig.get::<[u8; 8]>("x0"), data[3 * 72 + 1..][..8]);
}
