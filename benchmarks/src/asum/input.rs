//! What is summed: the batch, where its vectors lie, and their values.

use std::borrow::Cow;

use kernels::asum::Batch;
use kernels::{Complex64, Precision, Scalar};
use measure::record::Work;
use measure::{Error, Result};
use rand::RngExt;
use serde::Serialize;
use strum::{EnumString, VariantNames};

use crate::harness::{PointerMode, expected, generate};

/// The host's bytes for each vector, at most: its slice, its reference, and four copies of its sum.
const HOST_BYTES_PER_VECTOR: f64 = 64.0;
/// The card's: an address and two sums.
const CARD_BYTES_PER_VECTOR: f64 = 24.0;
/// What a cache holds for an element that has no neighbours.
const CACHE_LINE_BYTES: f64 = 64.0;

/// hipBLAS's ways of filling a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames, Serialize)]
#[strum(serialize_all = "snake_case", parse_err_ty = String, parse_err_fn = expected::<Initialization>)]
#[serde(rename_all = "snake_case")]
pub enum Initialization {
    /// Uniform in -0.5..0.5.
    Hpl,
    /// Integers from 1 to 10.
    #[strum(to_string = "rand_int", serialize = "rand-int")]
    RandInt,
    /// The sine of the position; an imaginary part is the cosine.
    #[strum(to_string = "trig_float", serialize = "trig-float")]
    TrigFloat,
}

/// A batch of vectors to sum.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Problem {
    /// The type of an element.
    pub precision: Precision,
    /// The elements of each vector.
    pub n: i64,
    /// The distance between them.
    pub incx: i64,
    /// The number of vectors.
    pub batch_count: i64,
    /// Their values.
    pub initialization: Initialization,
    /// The distance between their starts, or `None` if the kernel gets a table of addresses. It is
    /// recorded even then, since a baseline is compared by the keys that it holds.
    pub stride_x: Option<i64>,
    /// The mode that is timed. Both are verified.
    pub pointer_mode: PointerMode,
}

/// What a problem needs, in bytes.
pub(super) struct Footprint {
    pub(super) host: f64,
    pub(super) card: f64,
    /// What a call brings into a cache.
    pub(super) touched: f64,
}

impl Problem {
    pub(super) fn batch(&self) -> Batch {
        Batch {
            n: self.n,
            incx: self.incx,
            count: self.batch_count,
        }
    }

    /// hipBLAS's counts, which take no notice of the increment.
    pub(super) fn work(&self) -> Work {
        let elements = self.len() as f64 * self.batch().sums() as f64;
        Work {
            flops: elements
                * if self.precision.is_complex() {
                    4.0
                } else {
                    2.0
                },
            bytes: elements * self.precision.bytes() as f64,
        }
    }

    /// Also checks the stride. The methods below are for a problem whose footprint fits.
    pub(super) fn footprint(&self) -> Result<Footprint> {
        let size = self.precision.bytes() as f64;
        let array = self
            .batch()
            .strided_len(self.stride())
            .map_err(Error::input)? as f64
            * size;
        let vectors = self.batch().sums() as f64;
        Ok(Footprint {
            host: array + vectors * HOST_BYTES_PER_VECTOR,
            card: array + vectors * CARD_BYTES_PER_VECTOR,
            touched: array.min(self.work().bytes / size * CACHE_LINE_BYTES),
        })
    }

    /// The elements that are read of each vector.
    pub(super) fn len(&self) -> usize {
        if self.batch().is_empty() {
            0
        } else {
            self.n as usize
        }
    }

    /// The distance between vectors in the host's one array.
    pub(super) fn stride(&self) -> i64 {
        match self.stride_x {
            _ if self.batch().is_empty() => 0,
            Some(stride) => stride,
            None => self.batch().span().try_into().unwrap_or(i64::MAX),
        }
    }

    /// The array. Its gaps hold NaN, so that a sum which reads one shows.
    pub(super) fn generate<T: Scalar>(&self, seed: u64) -> Vec<T> {
        let len = self.batch().strided_len(self.stride()).unwrap_or(0) as usize;
        let (stride, span) = (self.stride() as usize, self.batch().span() as usize);
        let incx = self.incx as usize;
        // One vector's gaps may be another's elements if they overlap.
        let has_gaps = stride > span || (stride == span && incx > 1);
        generate(len, seed, |position, rng| {
            if has_gaps && (position % stride >= span || position % stride % incx != 0) {
                return T::narrow(Complex64::new(f64::NAN, f64::NAN));
            }
            let mut part = |trig: fn(f64) -> f64| match self.initialization {
                Initialization::Hpl => rng.random::<f64>() - 0.5,
                Initialization::RandInt => rng.random_range(1..=10).into(),
                Initialization::TrigFloat => trig(position as f64),
            };
            let re = part(f64::sin);
            let im = if T::PRECISION.is_complex() {
                part(f64::cos)
            } else {
                0.0
            };
            T::narrow(Complex64::new(re, im))
        })
    }

    /// The length of a vector, and the vectors' elements with no gaps.
    pub(super) fn gather<'a, T: Scalar>(&self, x: &'a [T]) -> (usize, Cow<'a, [T]>) {
        let (n, stride, incx) = (self.len(), self.stride() as usize, self.incx as usize);
        if n == 0 || (stride == n && incx == 1) {
            return (n, x.into());
        }
        let vector = |index: usize| x[index * stride..].iter().step_by(incx).take(n);
        (
            n,
            (0..self.batch().sums()).flat_map(vector).copied().collect(),
        )
    }
}
