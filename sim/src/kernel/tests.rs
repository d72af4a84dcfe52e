//! The kernel's numerics, against plain f64 arithmetic.

use designs::Rounding;
use half::bf16;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

use super::multiply::{self, Operands};
use super::*;
use crate::copy::{Copying, Word};

const ROUNDINGS: [Rounding; 2] = [Rounding::Floor, Rounding::Nearest];

/// `value` rounded to a multiple of 2^(e - `bits`), where 2^e <= `largest` < 2^(e + 1).
fn round(value: f64, largest: f64, bits: i32, rounding: Rounding) -> (f64, f64) {
    let unit = (largest.max(1e-30).log2().floor() - f64::from(bits)).exp2();
    match rounding {
        Rounding::Floor => ((value / unit).floor(), unit),
        Rounding::Nearest => ((value / unit).round_ties_even(), unit),
    }
}

fn to_bf16(value: f64, rounding: Rounding) -> f64 {
    let (units, unit) = round(value, value.abs(), 7, rounding);
    units * unit
}

fn to_bfp16(block: [f64; 8], rounding: Rounding) -> [f64; 8] {
    let largest = block
        .iter()
        .fold(0.0, |largest, value| value.abs().max(largest));
    let in_units = |largest| block.map(|value| round(value, largest, 6, rounding));
    let overflows = in_units(largest).iter().any(|&(units, _)| units == 128.0);
    in_units(if overflows { 2.0 * largest } else { largest }).map(|(units, unit)| units * unit)
}

fn tiled(values: &[bf16], tiling: Tiling) -> Vec<Word> {
    let mut buffer = vec![Word::default(); tiling.words()];
    tiling
        .walk
        .scatter(&mut buffer, 0, bytemuck::cast_slice(values));
    buffer
}

#[test]
fn bf16_sums_are_narrowed_after_each_k_tile() {
    const SIDE: usize = 24;
    let mut rng = Rng::seed_from_u64(1);
    for (rounding, bfp16) in ROUNDINGS
        .into_iter()
        .flat_map(|rounding| [(rounding, false), (rounding, true)])
    {
        let kernel = StockKernel {
            tile: Shape::new(SIDE, SIDE, SIDE),
            micro_tile: Shape::new(8, 8, 8),
            dtype_in: Dtype::Bf16,
            dtype_out: Dtype::Bf16,
            b_layout: Layout::RowMajor,
            c_layout: Layout::RowMajor,
            bfp16,
        };
        let mut accumulator = Accumulator::new(
            kernel,
            Numerics {
                rounding,
                arithmetic: Arithmetic::Wrapping,
            },
        );
        let (tilings, mut expected) = (kernel.tilings(), [0.0; SIDE * SIDE]);
        for _ in 0..5 {
            let [a, b] = [(); 2]
                .map(|()| [(); SIDE * SIDE].map(|()| bf16::from_f32(rng.random_range(-4.0..4.0))));
            accumulator.add_product(&tiled(&a, tilings[0]), &tiled(&b, tilings[1]));
            for (at, sum) in expected.iter_mut().enumerate() {
                for start in (0..SIDE).step_by(8) {
                    let a = std::array::from_fn(|k| a[at / SIDE * SIDE + start + k].to_f64());
                    let b = std::array::from_fn(|k| b[(start + k) * SIDE + at % SIDE].to_f64());
                    let [a, b] = [a, b].map(|block| {
                        if bfp16 {
                            to_bfp16(block, rounding)
                        } else {
                            block
                        }
                    });
                    *sum = a
                        .iter()
                        .zip(b)
                        .fold(*sum, |sum, (a, b)| f64::from((sum + a * b) as f32));
                }
                *sum = to_bf16(*sum, rounding);
            }
        }
        let mut c = vec![Word::default(); tilings[2].words()];
        accumulator.store(&mut c);
        assert!(
            c == tiled(&expected.map(bf16::from_f64), tilings[2]),
            "{rounding}, bfp16 {bfp16}"
        );
    }
}

#[test]
fn narrowing_keeps_what_is_not_finite() {
    for rounding in ROUNDINGS {
        let mut values = [
            u32::MAX,
            0x7F80_0001,
            f32::INFINITY.to_bits(),
            f32::NEG_INFINITY.to_bits(),
        ];
        narrow::to_bf16(&mut values, rounding);
        let [negative_nan, nan, infinite @ ..] = values.map(f32::from_bits);
        assert!(negative_nan.is_nan() && nan.is_nan());
        assert_eq!(infinite, [f32::INFINITY, f32::NEG_INFINITY]);

        let mut block = [f32::NAN, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0].map(f32::to_bits);
        narrow::rows_to_bfp16(&mut block, rounding);
        assert!(f32::from_bits(block[0]).is_nan());
    }
}

#[test]
fn the_vector_and_the_portable_product_give_the_same_bits() {
    let mut rng = Rng::seed_from_u64(2);
    for float in [false, true] {
        let mut lane = |_| match (float, rng.random_ratio(1, 4)) {
            (true, _) => bf16::from_f32(rng.random_range(-9.0..9.0))
                .to_f32()
                .to_bits(),
            // Two of these overflow even the sum of one pair.
            (false, true) => 0x8000_8000,
            (false, false) => rng.random(),
        };
        let [a, b, mut sums] =
            [12 * 7, 7 * 48, 12 * 48].map(|count| (0..count).map(&mut lane).collect::<Vec<u32>>());
        let (operands, mut portable) = (
            Operands {
                a: &a,
                b: &b,
                depth: 7,
                width: 48,
                float,
            },
            sums.clone(),
        );
        multiply::accumulate(&operands, &mut sums);
        multiply::accumulate_portably(&operands, &mut portable);
        assert_eq!(sums, portable);
    }
}
