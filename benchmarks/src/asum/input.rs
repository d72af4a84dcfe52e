//! What is summed: the batch, where its vectors lie, and their values.

use std::borrow::Cow;
use std::str::FromStr;

use kernels::asum::Batch;
use kernels::{Complex64, Precision, Scalar};
use measure::record::{Details, Work};
use measure::{Error, Result};
use rand::RngExt;

use crate::gpu::generate;

/// The host's bytes for each vector, at most: its slice, its reference, and four copies of its sum.
const HOST_BYTES_PER_VECTOR: f64 = 64.0;
/// The card's: an address and two sums.
const CARD_BYTES_PER_VECTOR: f64 = 24.0;
/// What a cache holds for an element that has no neighbours.
const CACHE_LINE_BYTES: f64 = 64.0;

/// hipBLAS's ways of filling a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Initialization {
    /// Uniform in -0.5..0.5.
    Hpl,
    /// Integers from 1 to 10.
    RandInt,
    /// The sine of the position; an imaginary part is the cosine.
    TrigFloat,
}

impl Initialization {
    const fn name(self) -> &'static str {
        ["hpl", "rand_int", "trig_float"][self as usize]
    }
}

impl FromStr for Initialization {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let all = [Self::Hpl, Self::RandInt, Self::TrigFloat];
        let known = all
            .into_iter()
            .find(|kind| kind.name() == text.replace('-', "_"));
        known.ok_or("expected hpl, rand_int or trig_float")
    }
}

/// How the kernel is told where the vectors are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// By a table of addresses.
    Separate,
    /// By the distance between their starts, in elements.
    Strided(i64),
}

#[derive(Clone, Copy, Debug)]
pub struct Problem {
    pub precision: Precision,
    pub batch: Batch,
    pub placement: Placement,
    pub initialization: Initialization,
}

/// What a problem needs, in bytes.
pub(super) struct Footprint {
    pub(super) host: f64,
    pub(super) card: f64,
    /// What a call brings into a cache.
    pub(super) touched: f64,
}

impl Problem {
    pub(super) fn describe(&self, details: &mut Details) {
        details
            .set("precision", self.precision.name())
            .set("n", self.batch.n)
            .set("incx", self.batch.incx)
            .set("batch_count", self.batch.count)
            .set("initialization", self.initialization.name());
        // Always set, since a baseline is compared by the keys that it holds.
        let stride = match self.placement {
            Placement::Separate => None,
            Placement::Strided(stride) => Some(stride),
        };
        details.set("stride_x", stride);
    }

    /// hipBLAS's counts, which take no notice of the increment.
    pub(super) fn work(&self) -> Work {
        let elements = self.len() as f64 * self.batch.sums() as f64;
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
            .batch
            .strided_len(self.stride())
            .map_err(Error::input)? as f64
            * size;
        let vectors = self.batch.sums() as f64;
        Ok(Footprint {
            host: array + vectors * HOST_BYTES_PER_VECTOR,
            card: array + vectors * CARD_BYTES_PER_VECTOR,
            touched: array.min(self.work().bytes / size * CACHE_LINE_BYTES),
        })
    }

    /// The elements that are read of each vector.
    pub(super) fn len(&self) -> usize {
        if self.batch.is_empty() {
            0
        } else {
            self.batch.n as usize
        }
    }

    /// The distance between vectors in the host's one array.
    pub(super) fn stride(&self) -> i64 {
        match self.placement {
            _ if self.batch.is_empty() => 0,
            Placement::Strided(stride) => stride,
            Placement::Separate => self.batch.span().try_into().unwrap_or(i64::MAX),
        }
    }

    /// The array. Its gaps hold NaN, so that a sum which reads one shows.
    pub(super) fn generate<T: Scalar>(&self, seed: u64) -> Vec<T> {
        let len = self.batch.strided_len(self.stride()).unwrap_or(0) as usize;
        let (stride, span) = (self.stride() as usize, self.batch.span() as usize);
        let incx = self.batch.incx as usize;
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
        let (n, stride, incx) = (self.len(), self.stride() as usize, self.batch.incx as usize);
        if n == 0 || (stride == n && incx == 1) {
            return (n, x.into());
        }
        let vector = |index: usize| x[index * stride..].iter().step_by(incx).take(n);
        (
            n,
            (0..self.batch.sums()).flat_map(vector).copied().collect(),
        )
    }
}
