//! The move slot's operations, and conversions.

use std::array::from_fn;

use half::bf16;
use isa::Generation::{Aie2, Aie2p};

use super::rig::{BOTH, Rig};

#[test]
fn lanes_are_added_compared_and_chosen() {
    let cases = [
        ("vadd.16 x2, x0, x1", [-2, 14, -32768, -4], 0),
        ("vsub.16 x2, x0, x1", [8, 0, 32766, -14], 0),
        ("vbor x2, x0, x1", [-5, 7, 32767, -9], 0),
        ("vsel.16 x2, x0, x1, r17", [-5, 7, 1, -9], 0),
        ("vaddsub.16 x2, x0, x1, r17", [8, 14, 32766, -4], 0),
        ("vlt.s16 r16, x0, x1", [0; 4], 0b1000),
        ("vlt.d16 r16, x0, x1", [0; 4], 0b0001),
        ("vmax_lt.s16 x2, r16, x0, x1", [3, 7, 32767, 5], 0b1000),
        ("vmin_ge.s16 x2, r16, x0, x1", [-5, 7, 1, -9], 0b0111),
        ("vsub_ge.d16 x2, r16, x0, x1", [8, 0, 32766, -14], 0b1110),
        ("vmaxdiff_lt.s16 x2, r16, x0, x1", [8, 0, 32766, 0], 0b1000),
        ("vabs_gtz.s16 x2, r16, x0", [3, 7, 32767, 9], 0b0111),
        ("vneg_gtz.16 x2, r16, x0", [-3, -7, -32767, 9], 0b0111),
        ("vbneg_ltz.s16 x2, r16, x0", [-4, -8, -32768, 8], 0b1000),
    ];
    let on_aie2p = [
        ("vlt.16 r16, x0, x1, vaddSign0", [0; 4], 0b0001),
        (
            "vmax_lt.16 x2, r16, x0, x1, vaddSign1",
            [3, 7, 32767, 5],
            0b1000,
        ),
    ];
    let cases = cases
        .map(|case| (Aie2, case))
        .into_iter()
        .chain(on_aie2p.map(|case| (Aie2p, case)));
    for (generation, (text, lanes, mask)) in cases {
        let mut rig = Rig::new(generation, text);
        rig.set("x0", [3i16, 7, 32767, -9])
            .set("x1", [-5i16, 7, 1, 5])
            .set("r17", 0b0101)
            .run();
        assert_eq!(
            (rig.get::<[i16; 4]>("x2"), rig.get::<u32>("r16") & 15),
            (lanes, mask),
            "{text}"
        );
    }
}

#[test]
fn floats_compare_by_sign_and_a_nan_is_unordered() {
    for generation in BOTH {
        let mut rig = Rig::new(generation, "vlt.bf16 r16, x0, x1 | vge.bf16 r17, x0, x1");
        rig.set("x0", [-2.0, -0.0, f32::NAN, 3.0].map(bf16::from_f32));
        rig.set("x1", [-1.0, 0.0, 1.0, 3.0].map(bf16::from_f32))
            .run();
        assert_eq!(
            ["r16", "r17"].map(|name| rig.get::<u32>(name) & 15),
            [0b0011, 0b1000]
        );
    }
}

#[test]
fn lanes_move_between_places() {
    type Expected = fn(usize) -> usize;
    let cases: [(&str, u32, Expected); 9] = [
        ("vshuffle x2, x0, x1, r0", 3, |lane| 2 * lane + 1),
        ("vshuffle x2, x0, x1, r0", 18, |lane| {
            lane / 2 + lane % 2 * 32
        }),
        ("vshuffle x2, x0, x1, r0", 28, |lane| {
            lane % 8 * 4 + lane / 8
        }),
        ("vshift x2, x0, x1, r0", 10, |lane| lane + 5),
        ("vshift x2, x0, x1, r0", 120, |lane| {
            if lane < 4 { lane + 60 } else { 0 }
        }),
        ("vextbcst.32 x2, x1, r0", 3, |lane| 38 + lane % 2),
        ("vpush.lo.16 x2, r0, x1", 31, |lane| lane + 31),
        ("vpush.hi.16 x2, x0, r0", 32, |lane| lane + 1),
        ("vinsert.16 x2, x0, r29, r0", 99, |lane| {
            if lane == 5 { 99 } else { lane }
        }),
    ];
    for generation in BOTH {
        for (text, scalar, expected) in cases {
            let mut rig = Rig::new(generation, text);
            rig.set("y0", from_fn::<u16, 64, _>(|lane| lane as u16))
                .set("r0", scalar)
                .set("r29", 5)
                .run();
            assert_eq!(
                rig.get::<[u16; 32]>("x2").map(usize::from),
                from_fn(expected),
                "{text} with {scalar}"
            );
        }
    }
    let mut rig = Rig::new(Aie2, "vextract.s8 r0, x0, r16 | vextract.d8 r1, x0, r16");
    rig.set("x0", [0i8, -3]).set("r16", 1).run();
    assert_eq!([rig.get::<i32>("r0"), rig.get("r1")], [-3, 253]);
}

#[test]
fn srs_rounds_in_ten_ways() {
    let quarters = [-10, -7, -6, -5, 5, 6, 7, 10];
    let modes = [
        (0, [-3, -2, -2, -2, 1, 1, 1, 2]),
        (1, [-2, -1, -1, -1, 2, 2, 2, 3]),
        (2, [-2, -1, -1, -1, 1, 1, 1, 2]),
        (3, [-3, -2, -2, -2, 2, 2, 2, 3]),
        (8, [-3, -2, -2, -1, 1, 1, 2, 2]),
        (9, [-2, -2, -1, -1, 1, 2, 2, 3]),
        (10, [-2, -2, -1, -1, 1, 1, 2, 2]),
        (11, [-3, -2, -2, -1, 1, 2, 2, 3]),
        (12, [-2, -2, -2, -1, 1, 2, 2, 2]),
        (13, [-3, -2, -1, -1, 1, 1, 2, 3]),
    ];
    for (mode, expected) in modes {
        let mut rig = Rig::new(Aie2, "vsrs.s16.s32 wl0, bml0, s0");
        rig.set("bml0", quarters)
            .set("s0", 2)
            .set("crRnd", mode)
            .run();
        assert_eq!(rig.get::<[i16; 8]>("wl0"), expected, "mode {mode}");
    }
}

#[test]
fn conversions_shift_and_saturate() {
    let narrowed = |text, saturation: u32, shift: i32| {
        let mut rig = Rig::new(Aie2p, text);
        rig.set("cml0", [300, -300, 5, -1])
            .set("crSat", saturation)
            .set("s0", shift);
        rig.run().get::<[i8; 4]>("wl0")
    };
    let (signed, unsigned) = (
        "vsrs.4x wl0, cml0, s0, srsSign1",
        "vsrs.4x wl0, cml0, s0, srsSign0",
    );
    assert_eq!(narrowed(signed, 0, 0), [44, -44, 5, -1]);
    assert_eq!(narrowed(signed, 1, 0), [127, -128, 5, -1]);
    assert_eq!(narrowed(signed, 3, 0), [127, -127, 5, -1]);
    assert_eq!(narrowed(signed, 1, -2), [127, -128, 20, -4]);
    assert_eq!(narrowed(unsigned, 1, 0), [-1, 0, 5, 0]);

    let mut rig = Rig::new(
        Aie2p,
        "vups.2x cml0, x0, s0, upsSign1 | vups.2x cml1, x0, s0, upsSign0",
    );
    rig.set("x0", [-2, 3])
        .set("s0", 4)
        .set("crUPSMode", 1)
        .run();
    assert_eq!(
        [rig.get::<[i64; 2]>("cml0"), rig.get("cml1")],
        [[-32, 48], [0xF_FFFF_FFE0, 48]]
    );

    let mut rig = Rig::new(
        Aie2,
        "vunpack.s8.s4 x1, wl0 | nop 7 | vpack.s4.s8 wl2, x1 | vfloor.s32.bf16 x3, wh0, s0",
    );
    rig.set("wl0", [0x7Fu8, 0x18])
        .set("wh0", [1.75, -1.75].map(bf16::from_f32))
        .set("s0", 1)
        .run();
    assert_eq!(rig.get::<[i8; 4]>("x1"), [-1, 7, -8, 1]);
    assert_eq!(
        (rig.get::<[u8; 2]>("wl2"), rig.get::<[i32; 2]>("x3")),
        ([0x7F, 0x18], [3, -4])
    );
}
