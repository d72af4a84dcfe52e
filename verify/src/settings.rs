//! What the user and the design say about how a product is to be judged.

use designs::{Rounding, Shape};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

/// How much work a check does.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = unknown_mode)]
pub enum Mode {
    /// One of the other two, by cost.
    #[default]
    Auto,
    /// Every element against a reference product.
    Full,
    /// Freivalds' check where the comparison is exact, and samples of every tile where it is not.
    Stochastic,
}

fn unknown_mode(_: &str) -> String {
    "expected auto, full or stochastic".into()
}

/// The user's own limit on a rounded element: |C - reference| <= absolute + relative |reference|.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    /// In the units of C.
    pub absolute: f64,
    /// As a share of the reference element.
    pub relative: f64,
}

impl Tolerance {
    pub(super) fn admits(&self, actual: f32, reference: f32) -> bool {
        let error = (f64::from(actual) - f64::from(reference)).abs();
        error.is_finite() && error <= self.absolute + self.relative * f64::from(reference).abs()
    }
}

/// How to judge.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// Whether to compare in full.
    pub mode: Mode,
    /// The fewest elements that stochastic mode compares where the comparison is not exact.
    pub samples: Option<usize>,
    /// The design's tile, if it is known.
    pub tile: Option<Shape>,
    /// The terms in each launch, if the host has added up several along K: it keeps their sum in a
    /// wider type than C's, and rounds that once.
    pub k_block: Option<usize>,
    /// The rounding that the design is declared to use.
    pub rounding: Option<Rounding>,
    /// Whether the design converts its inputs to block floats.
    pub bfp16: bool,
    /// Replaces the derived bound. Exact comparisons stay exact.
    pub tolerance: Option<Tolerance>,
    /// Decides the operands, the samples and the projections.
    pub seed: u64,
}

/// What random numbers are drawn for. No two uses of a seed share them.
#[derive(Clone, Copy)]
pub(super) enum RandomUse {
    Operands,
    ExtraOperands,
    Offsets,
    Projections,
    Samples,
}

impl Settings {
    /// The generator for the `index`th draw of a kind.
    pub(super) fn random(&self, purpose: RandomUse, index: u64) -> Xoshiro256PlusPlus {
        let stream = scramble(scramble(self.seed) ^ purpose as u64);
        Xoshiro256PlusPlus::seed_from_u64(scramble(stream ^ index))
    }
}

/// One step of SplitMix64: a bijection in which every bit of the result depends on every bit given.
/// It runs for each element of the poison, where seeding a `rand_xoshiro::SplitMix64` is slower.
pub(super) fn scramble(value: u64) -> u64 {
    let value = value.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    value ^ (value >> 31)
}
