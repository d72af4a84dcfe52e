//! The operands of checked launches.
//!
//! Exact inputs keep every partial sum, in any order, within the whole numbers that the output
//! type holds. A correct device then never rounds, and C can be compared bit for bit.

use designs::{Dtype, Problem, Shape};
use rand::{Rng, RngExt};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use serde::Serialize;
use strum::{Display, EnumString};

use super::Operands;
use super::exact::{BFP16_LARGEST, largest_exact_sum};
use super::settings::{RandomUse, Settings};
use crate::matrix::Matrix;

/// The rows and columns in which every k is covered when the tile is not known.
const ASSUMED_TILE_SIDE: usize = 32;

/// The launches that exact inputs may need to cover every k, before B is thinned to save some.
const USUAL_ROUNDS: usize = 4;

/// The values that A and B are filled with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = unknown_init)]
pub enum Init {
    /// Integers of their type's whole range; floats that are never rounded.
    #[default]
    Exact,
    /// Floats uniform on [-1, 1); integers as `Exact`.
    Uniform,
    /// Floats uniform on [0, 4), as the C++ host's; integers that are not negative.
    Positive,
}

fn unknown_init(_: &str) -> String {
    "expected exact, uniform or positive".into()
}

/// An untimed launch that tests what exact float inputs cannot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Extra {
    /// Copies single full-width values into a bf16 C, whose rounding would hide a lost low bit.
    LowBits,
    /// Uniform inputs, which show how the design rounds.
    RealValued,
}

/// Makes the operands of each launch of one run.
#[derive(Clone, Copy, Debug)]
pub struct Inputs {
    problem: Problem,
    init: Init,
    settings: Settings,
}

impl Inputs {
    /// The operands depend on nothing else, so the seed in `settings` repeats a run.
    pub fn new(problem: &Problem, init: Init, settings: &Settings) -> Self {
        Self {
            problem: *problem,
            init,
            settings: *settings,
        }
    }

    /// The operands of checked launch `index`; every launch has others.
    pub fn operands(&self, index: u64) -> Operands {
        let random = &mut self.settings.random(RandomUse::Operands, index);
        let mut operands = match self.init {
            _ if !self.problem.dtype_in.is_float() => self.integers(random),
            Init::Exact if self.run_length() > 1 => self.sparse(index, random),
            Init::Exact => self.dense(random),
            Init::Uniform => self.reals(-1.0, 1.0, random),
            Init::Positive => self.reals(0.0, 4.0, random),
        };
        // Taken as i16, the bits of 4 terms of ±1 sum to zero. One term fewer in every other column
        // keeps a design of the wrong type from looking like one that writes zeros.
        if self.has_exact_floats()
            && self.problem.dtype_out == Dtype::Bf16
            && self.problem.shape.k >= 4
        {
            for col in (1..self.problem.shape.n).step_by(2) {
                (0..self.run_length()).for_each(|row| operands.b.set(row, col, 0.0));
            }
        }
        operands
    }

    /// How many consecutive launches it takes for every k to count in every tile of C.
    pub fn rounds(&self) -> u64 {
        match self.has_exact_floats() {
            true => self.part_length().div_ceil(self.fewest_tile_rows()) as u64,
            false => 1,
        }
    }

    /// The untimed launches that complete the verdict.
    pub fn extras(&self) -> Vec<Extra> {
        match self.problem.dtype_out {
            _ if !self.has_exact_floats() => Vec::new(),
            Dtype::Bf16 => vec![Extra::LowBits, Extra::RealValued],
            _ => vec![Extra::RealValued],
        }
    }

    /// The operands of an untimed launch.
    pub fn extra(&self, extra: Extra) -> Operands {
        let random = &mut self.settings.random(RandomUse::ExtraOperands, extra as u64);
        match extra {
            Extra::LowBits => self.low_bits(random),
            Extra::RealValued => self.reals(-1.0, 1.0, random),
        }
    }

    fn has_exact_floats(&self) -> bool {
        self.init == Init::Exact && self.problem.dtype_in.is_float()
    }

    /// The columns of A that share one non-zero, so that a row's sum stays exact.
    fn run_length(&self) -> usize {
        let limit = largest_exact_sum(self.problem.dtype_out) as usize;
        self.problem.shape.k.div_ceil(limit)
    }

    /// A run is cut into parts of this length, each with a non-zero of its own in every row of A.
    /// A pair of columns of B is zero in all parts but one, so a tile must have a pair for each.
    fn part_length(&self) -> usize {
        let width = self.settings.tile.map_or(ASSUMED_TILE_SIDE, |tile| tile.n);
        let pairs = ((self.problem.shape.n - 1) % width).div_ceil(2).max(1);
        let wanted = (self.run_length()).div_ceil(USUAL_ROUNDS * self.fewest_tile_rows());
        self.run_length().div_ceil(wanted.min(pairs))
    }

    fn fewest_tile_rows(&self) -> usize {
        let height = self.settings.tile.map_or(ASSUMED_TILE_SIDE, |tile| tile.m);
        (self.problem.shape.m - 1) % height + 1
    }

    fn fill(&self, mut value: impl FnMut() -> f64) -> Operands {
        let Shape { m, k, n } = self.problem.shape;
        let mut matrix =
            |rows, cols| Matrix::from_fn(self.problem.dtype_in, rows, cols, |_, _| value());
        Operands {
            a: matrix(m, k),
            b: matrix(k, n),
        }
    }

    fn integers(&self, random: &mut Random) -> Operands {
        let (Shape { m, k, n }, dtype) = (self.problem.shape, self.problem.dtype_in);
        let [a, b] = [(m, k), (k, n)].map(|(rows, cols)| {
            let mut matrix = Matrix::zeros(dtype, rows, cols);
            random.fill_bytes(matrix.bytes_mut());
            if self.init == Init::Positive {
                let elements = matrix.bytes_mut().chunks_exact_mut(dtype.bytes());
                elements.for_each(|bytes| bytes[dtype.bytes() - 1] &= 0x7F);
            }
            matrix
        });
        Operands { a, b }
    }

    fn reals(&self, low: f64, high: f64, random: &mut Random) -> Operands {
        self.fill(|| low + (high - low) * random.random::<f64>())
    }

    /// Whole numbers, none of them zero, as large as the sum of K products allows.
    fn dense(&self, random: &mut Random) -> Operands {
        let per_term = largest_exact_sum(self.problem.dtype_out) / self.problem.shape.k as u64;
        let largest = (per_term.isqrt() as u32).min(BFP16_LARGEST.into());
        self.fill(|| signed(1, largest, random))
    }

    /// A row of A has one ±1 in each part of a run, and B is ±1 in one part. The place in the part
    /// moves on with each row, and by a tile's rows with each launch.
    fn sparse(&self, index: u64, random: &mut Random) -> Operands {
        let (Shape { m, k, n }, dtype) = (self.problem.shape, self.problem.dtype_in);
        let part = self.part_length();
        let parts = self.run_length().div_ceil(part);
        let turn = (index % part as u64) as usize * self.fewest_tile_rows();
        let mut offsets = self.settings.random(RandomUse::Offsets, 0);
        let starts: Vec<u64> = (0..k.div_ceil(part))
            .map(|_| offsets.random_range(0..part as u64))
            .collect();
        let mut a = Matrix::zeros(dtype, m, k);
        for row in 0..m {
            for (number, &start) in starts.iter().enumerate() {
                let col = number * part + (start as usize + turn + row) % part;
                if col < k {
                    a.set(row, col, signed(1, 1, random));
                }
            }
        }
        let mut b = Matrix::zeros(dtype, k, n);
        for row in 0..k {
            let pairs = (row / part % parts * 2..n).step_by(2 * parts);
            for col in pairs.flat_map(|first| first..n.min(first + 2)) {
                b.set(row, col, signed(1, 1, random));
            }
        }
        Operands { a, b }
    }

    /// One term in each sum: at an even k, ±1 in A times a value of B that fills the mantissa; at
    /// an odd k, the other way round.
    fn low_bits(&self, random: &mut Random) -> Operands {
        let (Shape { m, k, n }, dtype) = (self.problem.shape, self.problem.dtype_in);
        let largest = if self.settings.bfp16 {
            BFP16_LARGEST.into()
        } else {
            255
        };
        let start = random.random_range(0..k as u64) as usize;
        let mut value = |wide: bool| match wide {
            true => signed(largest / 2 + 1, largest, random),
            false => signed(1, 1, random),
        };
        let mut a = Matrix::zeros(dtype, m, k);
        for row in 0..m {
            let col = (start + row) % k;
            a.set(row, col, value(col % 2 == 1));
        }
        let b = Matrix::from_fn(dtype, k, n, |row, _| value(row % 2 == 0));
        Operands { a, b }
    }
}

/// A whole number of either sign whose magnitude is from `least` to `largest`.
fn signed(least: u32, largest: u32, random: &mut Random) -> f64 {
    let bits = random.next_u64();
    let magnitude = u64::from(least) + (((bits >> 32) * u64::from(largest - least + 1)) >> 32);
    f64::from_bits((magnitude as f64).to_bits() | (bits << 63))
}
