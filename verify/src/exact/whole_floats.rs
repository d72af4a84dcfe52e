//! Decides from float operands whether a correct device can round at all.

use std::borrow::Cow;

use designs::Dtype;
use kernels::cpu::gemm::Threads;
use rayon::prelude::*;

use super::factors::{Exactness, Factors};
use super::integers::{factor, times};
use crate::Operands;
use crate::matrix::{Elements, Matrix};
use crate::selection::widen;
use crate::simd::vectorised;

/// The largest whole number that bfp16's signed 8-bit mantissa keeps, whatever its neighbours.
pub(crate) const BFP16_LARGEST: u16 = 127;

/// Magnitudes whose products and sums are far from overflow and from subnormals, which a device
/// may flush to zero.
const SAFE_MAGNITUDES: std::ops::RangeInclusive<f32> = 1e-15..=1e15;

/// Elements that a thread converts at a time.
const CHUNK: usize = 1 << 16;

/// What [`in_units`] gives for a value that is no whole number of units within ±2^24.
const NOT_WHOLE: i32 = i32::MIN;

/// The magnitude up to which a float type holds every whole number.
pub(crate) fn largest_exact_sum(dtype: Dtype) -> u64 {
    if dtype == Dtype::Bf16 {
        1 << 8
    } else {
        1 << 24
    }
}

pub(super) fn classify(operands: &Operands, dtype_out: Dtype, bfp16: bool) -> Exactness<'static> {
    if let Some(a) = Scaled::of(&operands.a)
        && let Some(b) = Scaled::of(&operands.b)
        && (!bfp16 || a.largest.max(b.largest) <= BFP16_LARGEST)
    {
        let (reach, unit) = (a.reach(&b), a.unit * b.unit);
        let limit = largest_exact_sum(dtype_out);
        if reach <= limit || (reach <= i32::MAX as u64 && a.sums_stay_within(&b, limit)) {
            let (a, b) = (a.into_integers(), b.into_integers());
            return Exactness::Whole(Factors { a, b, unit });
        }
    }
    let Operands { a, b } = operands;
    let keeps_bits = !bfp16 && a.dtype().bytes() <= dtype_out.bytes();
    let rows_select = || selects(a.rows(), a.cols(), |row, k| a.get(row, k)) && is_safe(b);
    let columns_select = || selects(b.cols(), b.rows(), |col, k| b.get(k, col)) && is_safe(a);
    if keeps_bits && (rows_select() || columns_select()) {
        return Exactness::Selection;
    }
    Exactness::Rounded
}

/// Whether each of `lines` has one non-zero at most, and that a power of two.
fn selects(lines: usize, depth: usize, value: impl Fn(usize, usize) -> f64) -> bool {
    let is_power =
        |value: f64| value.to_bits() << 12 == 0 && SAFE_MAGNITUDES.contains(&(value.abs() as f32));
    (0..lines).all(|line| {
        let mut terms = (0..depth)
            .map(|k| value(line, k))
            .filter(|&value| value != 0.0);
        terms.next().is_none_or(is_power) && terms.next().is_none()
    })
}

fn is_safe(matrix: &Matrix) -> bool {
    let is_safe = |value: f64| value == 0.0 || SAFE_MAGNITUDES.contains(&(value.abs() as f32));
    (0..matrix.rows()).all(|row| (0..matrix.cols()).all(|col| is_safe(matrix.get(row, col))))
}

/// A float matrix as 16-bit whole numbers of the largest unit that allows it.
struct Scaled {
    rows: usize,
    cols: usize,
    values: Vec<i16>,
    unit: f32,
    largest: u16,
}

impl Scaled {
    fn of(matrix: &Matrix) -> Option<Self> {
        match matrix.elements() {
            Elements::Bf16(values) => Self::of_values(matrix, values, widen),
            Elements::F32(values) => Self::of_values(matrix, values, |value| value),
            _ => None,
        }
    }

    fn of_values<T: Copy + Sync>(
        matrix: &Matrix,
        floats: &[T],
        widen: impl Fn(T) -> f32 + Copy + Sync,
    ) -> Option<Self> {
        // Magnitudes order as their bits do, with NaN above them all.
        let top_bits = |chunk: &[T]| {
            vectorised(
                #[inline(always)]
                || {
                    chunk
                        .iter()
                        .fold(0, |top, &value| top.max(widen(value).abs().to_bits()))
                },
            )
        };
        let top = f32::from_bits(floats.par_chunks(CHUNK).map(top_bits).max()?);
        if top != 0.0 && !SAFE_MAGNITUDES.contains(&top) {
            return None;
        }
        let power = f32::from_bits(top.to_bits() & f32::INFINITY.to_bits());
        let finest = if top == 0.0 { 1.0 } else { power / 16384.0 };

        let mut values = vec![0i16; floats.len()];
        let chunks = floats.par_chunks(CHUNK).zip(values.par_chunks_mut(CHUNK));
        let bits_in_use = chunks.map(|(floats, values)| {
            let units = in_units(floats, widen, finest);
            values
                .iter_mut()
                .zip(&units)
                .for_each(|(value, &units)| *value = units as i16);
            let is_whole = units
                .iter()
                .fold(true, |whole, &units| whole & (units != NOT_WHOLE));
            is_whole.then(|| values.iter().fold(0, |bits, value| bits | value))
        });
        let shift = bits_in_use
            .try_reduce(|| 0, |left, right| Some(left | right))?
            .trailing_zeros()
            % 16;
        (values.par_chunks_mut(CHUNK))
            .for_each(|chunk| chunk.iter_mut().for_each(|value| *value >>= shift));
        let unit = finest * (1 << shift) as f32;
        let (rows, cols, largest) = (matrix.rows(), matrix.cols(), (top / unit) as u16);
        Some(Self {
            rows,
            cols,
            values,
            unit,
            largest,
        })
    }

    /// A limit on every element of |A||B| that takes no product to find.
    fn reach(&self, b: &Self) -> u64 {
        let crude = u64::from(self.largest) * u64::from(b.largest) * self.cols as u64;
        if crude <= largest_exact_sum(Dtype::Bf16) {
            return crude;
        }
        let largest_of = |row: &[i16]| row.iter().fold(0, |top, value| value.abs().max(top));
        let tops: Vec<i16> = b.values.par_chunks(b.cols).map(largest_of).collect();
        let row_reach = |row: &[i16]| {
            let term =
                |(value, &top): (&i16, &i16)| u64::from(value.unsigned_abs() as u32 * top as u32);
            vectorised(
                #[inline(always)]
                || row.iter().zip(&tops).map(term).sum::<u64>(),
            )
        };
        self.values
            .par_chunks(self.cols)
            .map(row_reach)
            .max()
            .unwrap_or(0)
    }

    /// Whether no element of |A||B| passes `limit`. The first row mostly settles it.
    fn sums_stay_within(&self, b: &Self, limit: u64) -> bool {
        let (a, b) = (self.magnitudes(), b.magnitudes());
        [1, self.rows].into_iter().all(|rows| {
            let sums = times(
                factor(&a).block(0..rows, 0..self.cols),
                factor(&b),
                Threads::All,
            );
            sums.iter().all(|&sum| sum as u64 <= limit)
        })
    }

    fn magnitudes(&self) -> Matrix {
        let magnitudes = self.values.iter().map(|value| value.wrapping_abs());
        Matrix::new(self.rows, self.cols, magnitudes.collect())
    }

    /// In bytes if they fit, since those multiply faster.
    fn into_integers(self) -> Cow<'static, Matrix> {
        let bytes = self.values.iter().map(|&value| value as i8);
        Cow::Owned(match i8::try_from(self.largest) {
            Ok(_) => Matrix::new(self.rows, self.cols, bytes.collect()),
            Err(_) => Matrix::new(self.rows, self.cols, self.values),
        })
    }
}

/// Each of `floats` over `unit`, a power of two, or [`NOT_WHOLE`].
pub(super) fn in_units<T: Copy>(floats: &[T], widen: impl Fn(T) -> f32, unit: f32) -> Vec<i32> {
    // Adding this leaves a small value, rounded to a whole number, in the low bits of the sum.
    const SHIFTER: f64 = (3u64 << 51) as f64;
    let (scale, limit) = (1.0 / f64::from(unit), largest_exact_sum(Dtype::F32) as f64);
    let mut units = vec![0; floats.len()];
    vectorised(
        #[inline(always)]
        || {
            for (units, &float) in units.iter_mut().zip(floats) {
                let value = f64::from(widen(float)) * scale;
                let shifted = value + SHIFTER;
                let is_whole = (shifted - SHIFTER == value) & (value.abs() <= limit);
                *units = if is_whole {
                    shifted.to_bits() as i32
                } else {
                    NOT_WHOLE
                };
            }
        },
    );
    units
}
