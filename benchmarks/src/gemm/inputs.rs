//! The operands, as functions of position: any rank can make any element without being sent it.

use std::f64::consts::TAU;

use kernels::{Complex64, Real, Scalar};
use rayon::prelude::*;
use serde::Serialize;
use strum::{EnumString, VariantNames};

use crate::harness::expected;

/// What every element of A, and of B, is under [`Init::Constant`].
const CONSTANTS: [f64; 2] = [0.03, 0.02];
/// The standard deviation of the logarithm of the factors of [`Init::Wide`].
const WIDE_SPREAD: f64 = 4.0;

/// What A and B hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames, Serialize)]
#[strum(serialize_all = "lowercase", parse_err_ty = String, parse_err_fn = expected::<Init>)]
#[serde(rename_all = "lowercase")]
pub enum Init {
    /// Random non-zero integers, small enough that no sum is ever rounded.
    Exact,
    /// TiledArray's fill, which cannot show a misplaced tile.
    Constant,
    /// Uniform in -0.5..0.5.
    Uniform,
    /// Those times exp(4 g), with g normal: a row spans some 13 powers of ten.
    Wide,
}

impl Init {
    /// Whether they are random reals, whose product is rounded.
    pub(super) fn is_real(self) -> bool {
        matches!(self, Self::Uniform | Self::Wide)
    }
}

/// A or B. An element is named by its k and its *other* index: the row of A or the column of B.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    init: Init,
    constant: f64,
    stream: SplitMix,
    /// The largest magnitude of an integer part.
    limit: u64,
}

impl Operand {
    /// A and B for a product of depth `k`.
    pub(super) fn pair<T: Scalar>(init: Init, seed: u64, k: usize) -> [Self; 2] {
        let terms = k as u64 * if T::PRECISION.is_complex() { 2 } else { 1 };
        // With more terms than that, sums of ±1 still stay exact: they grow as the square root.
        let limit = (exact_range::<T>() / terms).isqrt().max(1);
        [0, 1].map(|which| Self {
            init,
            constant: CONSTANTS[which],
            stream: SplitMix::new(seed, which as u64),
            limit,
        })
    }

    #[inline]
    fn bits(&self, k: u32, other: u32) -> u64 {
        self.stream.at(u64::from(k) << 32 | u64::from(other))
    }

    /// One part of an element that is a random real.
    #[inline]
    fn real(&self, k: u32, other: u32, part: u64) -> f64 {
        let draws = SplitMix(self.bits(k, other));
        let unit = |nth: u64| (draws.at(3 * part + nth) >> 11) as f64 / (1_u64 << 53) as f64;
        let uniform = unit(0) - 0.5;
        if self.init == Init::Uniform {
            return uniform;
        }
        // By Box and Muller's transform.
        let normal = (-2.0 * (1.0 - unit(1)).ln()).sqrt() * (TAU * unit(2)).cos();
        uniform * (WIDE_SPREAD * normal).exp()
    }

    /// The real and imaginary parts of an element under [`Init::Exact`].
    #[inline]
    pub(super) fn integers(&self, k: u32, other: u32) -> (i64, i64) {
        let bits = self.bits(k, other);
        let part = |bits: u32| {
            let magnitude = ((u64::from(bits) * self.limit) >> 32) as i64 + 1;
            if bits & 1 == 0 { magnitude } else { -magnitude }
        };
        (part(bits as u32), part((bits >> 32) as u32))
    }

    #[inline]
    pub(super) fn value<T: Scalar>(&self, k: u32, other: u32) -> T {
        T::narrow(match self.init {
            Init::Constant => self.constant.into(),
            Init::Exact => {
                let (re, im) = self.integers(k, other);
                Complex64::new(re as f64, im as f64)
            }
            Init::Uniform | Init::Wide if T::PRECISION.is_complex() => {
                Complex64::new(self.real(k, other, 0), self.real(k, other, 1))
            }
            Init::Uniform | Init::Wide => self.real(k, other, 0).into(),
        })
    }

    /// Fills a share, in which each of `ks` has an element for each of `others`.
    pub(super) fn fill<T: Scalar>(&self, share: &mut [T], ks: &[u32], others: &[u32]) {
        share
            .par_chunks_mut(others.len().max(1))
            .zip(ks)
            .for_each(|(line, &k)| {
                for (element, &other) in line.iter_mut().zip(others) {
                    *element = self.value(k, other);
                }
            });
    }
}

/// Every integer up to this is a value of `T`: 2^24 or 2^53.
pub(super) fn exact_range<T: Scalar>() -> u64 {
    (2.0 / T::Real::EPSILON) as u64
}

/// SplitMix64 (Steele, Lea and Flood, 2014), whose n-th output needs none of those before it.
#[derive(Clone, Copy)]
pub(super) struct SplitMix(u64);

impl SplitMix {
    pub(super) fn new(seed: u64, number: u64) -> Self {
        Self(Self(seed).at(number + 1))
    }

    #[inline]
    pub(super) fn at(self, index: u64) -> u64 {
        let z = self
            .0
            .wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }
}

#[cfg(test)]
mod tests {
    use kernels::Complex32;

    use super::*;

    #[test]
    fn the_stream_is_splitmix64() {
        assert_eq!(SplitMix(0).at(1), 0xe220_a839_7b1d_cdaf);
    }

    #[test]
    fn reals_have_the_stated_distributions() {
        let [uniform, wide] = [Init::Uniform, Init::Wide].map(|init| {
            let [a, _] = Operand::pair::<f64>(init, 1, 1);
            (0..40_000).map(move |k| a.value::<f64>(k, 3))
        });
        let rms = |squares: f64| (squares / 40_000.0).sqrt();
        assert!(uniform.clone().all(|value| value.abs() <= 0.5));
        let deviation = rms(uniform.clone().map(|value| value * value).sum());
        assert!((deviation * 12_f64.sqrt() - 1.0).abs() < 0.01);
        let spread = rms(wide.zip(uniform).map(|(w, u)| (w / u).ln().powi(2)).sum());
        assert!((spread - 4.0).abs() < 0.05, "{spread}");
    }

    #[test]
    fn values_fill_the_range_in_which_no_sum_is_rounded() {
        let [a, _] = Operand::pair::<Complex32>(Init::Exact, 1, 1 << 19);
        let mut values: Vec<i64> = (0..999).map(|k| a.integers(k, 7).1).collect();
        values.sort();
        values.dedup();
        assert_eq!(values, [-4, -3, -2, -1, 1, 2, 3, 4]);
        assert_eq!(
            Operand::pair::<f64>(Init::Exact, 1, 1 << 13)[0].limit,
            1 << 20
        );
        assert_eq!(Operand::pair::<f32>(Init::Exact, 1, 1 << 30)[0].limit, 1);
    }
}
