//! The vectors x with which each kind is checked.

use kernels::csr::Pattern;
use kernels::{Complex64, Scalar};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// In a longer f32 row the bound on rounding can hide a lost term, so a sparse x is checked too.
const LONG_ROW: usize = 2048;

pub(super) struct Probe<T> {
    pub(super) name: &'static str,
    pub(super) x: Vec<T>,
}

/// A random x first, for the timed products, and all ones last, for the printed sums.
pub(super) fn probes<T: Scalar>(pattern: &Pattern, seed: u64) -> Vec<Probe<T>> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    // No part is near zero, where it would hide its column.
    let mut part = || {
        let draw = 2.0 * random.random::<f64>() - 1.0;
        draw + 0.5_f64.copysign(draw)
    };
    let x = (0..pattern.cols()).map(|_| T::narrow(Complex64::new(part(), part())));
    let x: Vec<T> = x.collect();
    let longest = pattern.longest_row();
    let sparse = (longest > LONG_ROW).then(|| {
        let share = LONG_ROW as f64 / 2.0 / longest as f64;
        let thin = |&value| {
            if random.random_bool(share) {
                value
            } else {
                T::default()
            }
        };
        ("a sparse x", x.iter().map(thin).collect())
    });
    let ones = ("x all ones", vec![T::narrow(Complex64::ONE); x.len()]);
    let all = [Some(("a random x", x)), sparse, Some(ones)].into_iter();
    all.flatten().map(|(name, x)| Probe { name, x }).collect()
}
