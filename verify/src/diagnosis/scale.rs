//! The hypothesis that C is the product times one factor.

use designs::Dtype;

use super::case::Case;
use super::cause::{Cause, CauseKind};
use crate::selection::Block;

/// A little over the root-mean-square share of a value that one rounding to bf16 can lose.
const ONE_ROUNDING: f64 = 0.0025;

pub(super) fn scaled(case: &mut Case, witness: usize) -> Option<Cause> {
    let (c, expected) = (case.c, case.expected);
    let block = case.grid.block(witness);
    let ratio = |(row, col)| {
        (
            expected.get(row, col).abs(),
            c.get(row, col) / expected.get(row, col),
        )
    };
    let mut ratios: Vec<(f64, f64)> = block
        .positions()
        .map(ratio)
        .filter(|(_, ratio)| ratio.is_finite())
        .collect();
    if ratios.len() < case.least_evidence() {
        return None;
    }
    // Small elements give coarse ratios, and the largest integers may have wrapped.
    ratios.sort_by(|a, b| a.0.total_cmp(&b.0));
    let count = ratios.len();
    let middling = &mut ratios[count / 4..count * 3 / 4];
    middling.sort_by(|a, b| a.1.total_cmp(&b.1));
    let factor = middling[middling.len() / 2].1;
    if factor == 0.0 || (factor - 1.0).abs() < 0.01 {
        return None;
    }
    let (factor, doubt) = match case.fit {
        None => exact_factor(case, &block, factor)?,
        Some(_) => beats_an_offset(case, &block, factor).then_some((factor, 0.0))?,
    };
    let holds = |case: &Case, block: &Block| match case.fit {
        None => block
            .positions()
            .all(|(row, col)| is_scaled(case, (row, col), factor, doubt)),
        Some(fit) => {
            let size = |factor: f64| {
                let left = case.residue(block, |row, col| factor * expected.get(row, col));
                left.mean.hypot(left.scatter)
            };
            let rounding = 0.005 * size(0.0);
            size(factor) <= factor.abs() * fit.noise + rounding && size(factor) <= 0.4 * size(1.0)
        }
    };
    let cause = (
        CauseKind::Scaled,
        format!("C is the product scaled by {factor:.3}"),
    );
    case.claim_tiles(witness, cause, holds)
}

/// Whether `factor` fits a rounded block better than adding a constant does. Where the elements are
/// all alike, as on positive inputs, any fault that moves them together looks much like a scale.
fn beats_an_offset(case: &Case, block: &Block, factor: f64) -> bool {
    let left = |factor: f64| case.residue(block, |row, col| factor * case.expected.get(row, col));
    let (c, scatter) = (left(0.0), left(factor).scatter);
    let is_all_rounding =
        case.c.dtype() == Dtype::Bf16 && scatter <= ONE_ROUNDING * c.mean.hypot(c.scatter);
    scatter <= left(1.0).scatter * if is_all_rounding { 1.0 } else { 0.9 }
}

/// The factor, near `estimate`, that gives every element of an exact block to within its last
/// place, and by how much it can be off. `None` if there is none, or if an offset does as well.
fn exact_factor(case: &Case, block: &Block, estimate: f64) -> Option<(f64, f64)> {
    let (mut low, mut high) = (f64::NEG_INFINITY, f64::INFINITY);
    for (row, col) in block.positions() {
        let (actual, expected) = (case.c.get(row, col), case.expected.get(row, col));
        let may_overflow = (estimate * expected).abs() > 0.9 * limit(case.c.dtype());
        if expected != 0.0 && !may_overflow {
            let (ratio, margin) = (
                actual / expected,
                last_place(case.c.dtype(), actual) / expected.abs(),
            );
            (low, high) = (low.max(ratio - margin), high.min(ratio + margin));
        }
    }
    let errors = case.residue(block, |row, col| case.expected.get(row, col));
    let width = high - low;
    (width > 0.0 && width.is_finite() && errors.scatter > 0.0).then_some((low + width / 2.0, width))
}

/// The magnitude at which a type wraps.
fn limit(dtype: Dtype) -> f64 {
    match dtype.is_float() {
        true => f64::INFINITY,
        false => (1u64 << (8 * dtype.bytes() - 1)) as f64,
    }
}

/// The most that scaling in f32 and storing as `dtype` can move `value`.
fn last_place(dtype: Dtype, value: f64) -> f64 {
    let in_f32 = 2.0 * f64::from(f32::EPSILON) * value.abs();
    match dtype {
        Dtype::Bf16 => value.abs() / 128.0,
        Dtype::F32 => in_f32,
        _ => in_f32.max(1.0),
    }
}

/// Whether an element is an exact product times `factor`, give or take `doubt`, then rounded, and
/// wrapped or clamped.
fn is_scaled(case: &Case, (row, col): (usize, usize), factor: f64, doubt: f64) -> bool {
    let (dtype, expected) = (case.c.dtype(), case.expected.get(row, col));
    let (scaled, limit) = (factor * expected, limit(dtype));
    let tolerance = last_place(dtype, scaled) + doubt * expected.abs();
    let is_near = |value: f64| case.difference(row, col, value).abs() <= tolerance;
    match dtype.is_float() {
        true => is_near(scaled),
        false => is_near(scaled.round()) || is_near(scaled.clamp(-limit, limit - 1.0).round()),
    }
}
