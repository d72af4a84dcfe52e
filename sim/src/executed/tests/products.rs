//! The vector slot.

use std::array::from_fn;

use half::bf16;
use isa::Generation::{Aie2, Aie2p};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::rig::Rig;
use crate::executed::arithmetic::kernels::{Kernels, Portable};

#[test]
fn the_mnemonic_and_the_word_give_each_term_its_sign() {
    // Lane by lane on 16 bits: the product is 6, and the accumulators hold 100 and 1000.
    let cases = [
        ("vmul cm0, x0, x1, r0", 0, 6),
        ("vnegmul cm0, x0, x1, r0", 0, -6),
        ("vmac cm0, cm1, x0, x1, r0", 0, 106),
        ("vmac cm0, cm1, x0, x1, r0", 1, 6),
        ("vmac cm0, cm1, x0, x1, r0", 1 << 10, (100 << 16) + 6),
        ("vmsc cm0, cm1, x0, x1, r0", 0, 94),
        ("vmsc cm0, cm1, x0, x1, r0", 3 << 11, -94),
        ("vnegmac cm0, cm1, x0, x1, r0", 0, -106),
        ("vsubmsc cm0, cm0, cm2, x0, x1, r0", 0, -1006),
        ("vaddmac cm0, cm0, cm2, x0, x1, r0", 1 << 13, -994),
        ("vsub cm0, cm1, cm2, r0", 0, -900),
        ("vnegsub cm0, cm1, cm2, r0", 0, 900),
        ("vneg cm0, cm1, r0", 0, -100),
    ];
    for (text, flags, expected) in cases {
        let mut rig = Rig::new(Aie2, text);
        rig.set("x0", [-2i16; 32])
            .set("x1", [-3i16; 32])
            .set("cm1", [100; 32])
            .set("cm2", [1000; 32]);
        assert_eq!(
            rig.set("r0", 824 | flags).run().get::<[i32; 32]>("cm0"),
            [expected; 32],
            "{text}"
        );
    }
}

#[test]
fn the_word_chooses_shape_and_signs() {
    let (a, b): ([i8; 64], [i8; 64]) = (
        from_fn(|i| (i * 37 + 11) as i8),
        from_fn(|i| (i * 91 + 5) as i8),
    );
    let product = |word: u32| {
        let mut rig = Rig::new(Aie2, "vmul cm0, x0, x1, r0");
        rig.set("x0", a)
            .set("x1", b)
            .set("r0", word)
            .run()
            .get::<[i32; 32]>("cm0")
    };
    let sum = |terms, term: &dyn Fn(usize) -> i32| (0..terms).map(term).sum::<i32>();
    let (unsigned_a, a, b) = (
        a.map(|it| i32::from(it as u8)),
        a.map(i32::from),
        b.map(i32::from),
    );
    assert_eq!(
        product(0x108),
        from_fn(|i| sum(8, &|k| unsigned_a[i / 8 * 8 + k] * b[k * 8 + i % 8]))
    );
    assert_eq!(
        product(0x328),
        from_fn(|i| a[i] * b[i] + a[i + 32] * b[i + 32])
    );
    assert_eq!(product(0x388), from_fn(|i| sum(8, &|k| a[i + k] * b[k])));
    let nibble = |index: usize| b[index / 2] << (28 - index % 2 * 4) >> 28;
    assert_eq!(
        product(0x300),
        from_fn(|i| sum(16, &|k| a[i / 8 * 16 + k] * nibble(k * 8 + i % 8)))
    );
}

/// Which lanes of A and of B make a term of a lane of the result.
type Term = fn(usize, usize) -> [usize; 2];

#[test]
fn aie2p_has_every_dense_integer_mode() {
    // The word without its signs, the bits of A, B and the result, and the terms of a lane.
    #[rustfmt::skip]
    let modes: [(u32, [usize; 3], usize, Term); 15] = [
        (0x08, [8, 8, 32], 8, |i, k| [i / 8 * 8 + k, k * 8 + i % 8]),
        (0x28, [8, 8, 32], 2, |i, k| [i + 64 * k; 2]),
        (0x48, [8, 8, 32], 8, |i, k| [i + 8 * k, 8 * k + i % 8]),
        (0x88, [8, 8, 32], 8, |i, k| [i + k, k]),
        (0xC8, [8, 8, 32], 8, |i, k| [i / 16 * 8 + k, k * 16 + i % 16]),
        (0x10, [16, 8, 32], 4, |i, k| [i / 8 * 4 + k, k * 8 + i % 8]),
        (0x30, [16, 8, 32], 4, |i, k| [i / 16 * 16 + 4 * k + i % 4, k * 16 + i % 16]),
        (0x18, [16, 16, 32], 2, |i, k| [i / 8 * 2 + k, k * 8 + i % 8]),
        (0x38, [16, 16, 32], 1, |i, _| [i; 2]),
        (0x02, [32, 16, 64], 2, |i, k| [i / 8 * 2 + k, k * 8 + i % 8]),
        (0x12, [16, 8, 64], 8, |i, k| [i / 8 * 8 + k, k * 8 + i % 8]),
        (0x1A, [16, 16, 64], 4, |i, k| [i / 8 * 4 + k, k * 8 + i % 8]),
        (0x3A, [16, 16, 64], 4, |i, k| [i + 8 * k, 8 * k + i % 8]),
        (0x5A, [16, 16, 64], 2, |i, k| [i + 32 * k; 2]),
        (0x7A, [16, 16, 64], 4, |i, k| [i + k, k]),
    ];
    let mut random = Xoshiro256PlusPlus::seed_from_u64(5);
    let [a, b, sums]: [[u8; 256]; 3] = from_fn(|_| from_fn(|_| random.random()));
    // An x register is half a factor, of which the rest is zero.
    let lane = |bytes: &[u8], bits: usize, index: usize, signed: bool| {
        let bytes = bytes.chunks(bits / 8).nth(index).unwrap_or(&[0]);
        let top = -i64::from(signed && bytes[bytes.len() - 1] >= 0x80);
        (bytes.iter().rev()).fold(top, |value, &byte| value << 8 | i64::from(byte))
    };
    for (word, [a_bits, b_bits, bits], terms, term) in modes {
        for (factors, size) in [("y0, y1", 128), ("x0, x2", 64)] {
            for signs in 0..4 {
                let mut rig = Rig::new(Aie2p, &format!("vmac dm1, dm0, {factors}, r0"));
                rig.set::<[u8; 128]>("y0", from_fn(|i| a[i]))
                    .set::<[u8; 128]>("y1", from_fn(|i| b[i]))
                    .set("dm0", sums)
                    .set("r0", word | signs << 8);
                let expected = (0..2048 / bits).flat_map(|i| {
                    let products = (0..terms).map(|k| term(i, k)).map(|[in_a, in_b]| {
                        lane(&a[..size], a_bits, in_a, signs & 2 != 0)
                            * lane(&b[..size], b_bits, in_b, signs & 1 != 0)
                    });
                    let sum = products.fold(lane(&sums, bits, i, true), i64::wrapping_add);
                    sum.to_le_bytes().into_iter().take(bits / 8)
                });
                assert_eq!(
                    rig.run().bytes("dm1"),
                    expected.collect::<Vec<_>>(),
                    "{word:#x} on {factors} with signs {signs}"
                );
            }
        }
    }
}

#[test]
fn bfp16_has_two_shapes_and_either_sign() {
    let (a, b): ([u8; 64], [u8; 128]) = (
        from_fn(|i| (i * 37 + 11) as u8),
        from_fn(|i| (i * 91 + 5) as u8),
    );
    // Block j of A is in units of 2^j, and of B in units of 2^-j.
    let exponents = [
        ("el0", [133u8, 134, 135, 136]),
        ("eh0", [137, 138, 139, 140]),
        ("el2", [133, 132, 131, 130]),
        ("eh2", [129, 128, 127, 126]),
        ("el3", [125, 124, 123, 122]),
        ("eh3", [121, 120, 119, 118]),
    ];
    let value = |byte: u8, signed| match signed {
        true => f32::from(byte as i8),
        false => f32::from(byte),
    };
    for (second, word, columns) in [("ex2", 0x0C, 8), ("ey1", 0xCC, 16)] {
        for signs in 0..4 {
            let mut rig = Rig::new(Aie2p, &format!("vmul.f dm0, ex0, {second}, r0"));
            rig.set("x0", a).set("y1", b).set("r0", word | signs << 8);
            for (name, exponents) in exponents {
                rig.set(name, exponents);
            }
            let expected = from_fn(|i| {
                let (row, column) = (i / columns, i % columns);
                let term = |k: usize| {
                    value(a[8 * row + k], signs & 2 != 0) * value(b[8 * column + k], signs & 1 != 0)
                };
                (0..8).map(term).sum::<f32>() * 2f32.powi(row as i32 - column as i32)
            });
            assert_eq!(rig.run().get::<[f32; 64]>("dm0"), expected, "{second}");
        }
    }
}

#[test]
fn aie2_rounds_each_term_before_it_adds() {
    // Each small product is half a unit of the first, and vanishes. Added exactly they would not.
    let small = bf16::from_f32(2f32.powi(-12));
    let mut rig = Rig::new(Aie2, "vmul.f bml0, x0, x1, r0");
    rig.set("x0", [small; 32])
        .set("x1", [small; 32])
        .set("x0", bf16::ONE)
        .set("x1", bf16::ONE);
    assert_eq!(rig.set("r0", 28).run().get::<f32>("bml0"), 1.0);
}

#[test]
fn bfp16_multiplies_by_the_transpose() {
    let (a, b): ([f32; 64], [f32; 64]) = (
        from_fn(|i| (i % 7) as f32 - 3.0),
        from_fn(|i| (i % 5 * (1 + i / 8)) as f32),
    );
    let text = "vconv.bfp16ebs8.fp32 ex0, dm0 | vconv.bfp16ebs8.fp32 ex1, dm1 | nop 3 | vmac.f dm2, dm0, ex0, ex1, r0";
    let mut rig = Rig::new(Aie2p, text);
    rig.set("dm0", a).set("dm1", b).set("r0", 780).run();
    let expected = from_fn(|i| {
        a[i] + (0..8)
            .map(|k| a[i / 8 * 8 + k] * b[i % 8 * 8 + k])
            .sum::<f32>()
    });
    assert_eq!(rig.get::<[f32; 64]>("dm2"), expected);
}

#[test]
fn the_fast_products_give_the_bits_of_the_general_one() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(3);
    let cases = [
        (Aie2, "vmac cm1, cm0, x0, x2, r0", 826),
        (Aie2, "vmac cm1, cm0, x0, x2, r0", 776),
        (Aie2p, "vmac dm1, dm0, x0, x2, r0", 794),
        (Aie2p, "vmac dm1, dm0, x0, x2, r0", 776),
        (Aie2, "vmac.f bml1, bml0, x0, x2, r0", 28),
        (Aie2p, "vmac.f dm1, dm0, x0, x2, r0", 60),
        (Aie2p, "vmac.f dm1, dm0, y0, y1, r0", 60),
        (Aie2p, "vmac.f dm1, dm0, ex0, ex2, r0", 780),
    ];
    for (generation, text, word) in cases {
        let bytes = isa::assemble(generation, &format!("{text}\ndone")).unwrap();
        for spread in [1, 4, 12, 39, 60, 127].repeat(20) {
            // The most negative i16 overflows a sum of two products, and is a zero as a bf16.
            let mut lane = |_| match random.random_range(0..3) {
                0 => 0x8000,
                _ => {
                    random.random::<u16>() & 0x807F
                        | random.random_range(127 - spread..=127 + spread) << 7
                }
            };
            let (vectors, sums): ([[u16; 64]; 2], [[u16; 64]; 2]) = (
                from_fn(|_| from_fn(&mut lane)),
                from_fn(|_| from_fn(&mut lane)),
            );
            let exponents: [u8; 4] = from_fn(|_| (lane(0) >> 7) as u8);
            let [fast, general] = [true, false].map(|optimise| {
                let mut rig = Rig::with_bytes(generation, &bytes, optimise);
                rig.set("y0", vectors[0])
                    .set("y1", vectors[1])
                    .set("r0", word);
                if generation == Aie2 {
                    rig.set("cm0", sums[0]).run().bytes("cm1")
                } else {
                    ["el0", "eh0", "el2", "eh2"]
                        .iter()
                        .for_each(|name| _ = rig.set(name, exponents));
                    rig.set("dm0", sums).run().bytes("dm1")
                }
            });
            assert_eq!(fast, general, "{text} with {word}");
        }
    }
}

#[test]
fn the_portable_products_are_the_same() {
    let a: [i16; 32] = from_fn(|i| (i * 7919) as i16);
    let mut rig = Rig::new(Aie2p, "vmul dm0, x0, x0, r0 | vmul dm1, x0, x0, r1");
    rig.set("x0", a).set("r0", 794).set("r1", 776).run();
    assert_eq!(
        Portable.i16_4x4x8(rig.get("x0"), a, [0; 32]),
        rig.get::<[i64; 32]>("dm0")
    );
    assert_eq!(
        Portable.i8_8x8x8(rig.get("x0"), rig.get("x0"), [[0; 32]; 2]),
        rig.get::<[[i32; 32]; 2]>("dm1")
    );
    let mut rig = Rig::new(Aie2, "vmul cm0, x0, x0, r0");
    rig.set("x0", a).set("r0", 826).run();
    assert_eq!(
        Portable.i16_4x4x4(rig.get("x0"), rig.get("x0"), [0; 16]),
        rig.get::<[i64; 16]>("cm0")
    );
}
