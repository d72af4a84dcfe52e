//! Hypotheses that the wrong values themselves suggest, with no product recomputed.

use designs::Dtype;

use super::case::Case;
use super::cause::{Cause, CauseKind};
use crate::poison::is_poison;
use crate::selection::bits;
use crate::tiles::list;

/// The most wrong elements that are put down to flips of different bits.
const MAX_SCATTERED_FLIPS: usize = 16;

/// Tests the hypotheses that need no witness.
pub(super) fn by_element(case: &mut Case) -> Vec<Cause> {
    let (c, expected, context) = (case.c, case.expected, case.context);
    let mut causes = Vec::new();
    causes.extend(stale_read(case));

    // A narrow integer often equals a given value by chance; four bytes of them do not.
    let word = 4 / c.dtype().bytes();
    let description =
        "never written: C still holds the poison that it was filled with before the launch";
    let least = if c.dtype().is_float() { 1 } else { word };
    causes.extend(claim(
        case,
        CauseKind::NeverWritten,
        description,
        least,
        |_, row, col| is_poison(c, row, col),
    ));

    causes.extend(bit_flips(case, MAX_SCATTERED_FLIPS));
    let description = "zeros were written in place of the product";
    causes.extend(claim(
        case,
        CauseKind::Zeros,
        description,
        1,
        |_, row, col| c.get(row, col) == 0.0,
    ));

    if let Some((_, previous)) = context.previous {
        let description = "C holds the previous launch's result";
        let is_left_over = |_: &Case, row, col| bits(c, row, col) == bits(previous, row, col);
        causes.extend(claim(
            case,
            CauseKind::PreviousResult,
            description,
            4,
            is_left_over,
        ));

        let description =
            "the product was added to the previous launch's result: the sums were not cleared";
        let is_added = |case: &Case, row, col| {
            case.is_near(case.difference(row, col, expected.get(row, col) + previous.get(row, col)))
        };
        causes.extend(claim(
            case,
            CauseKind::NotCleared,
            description,
            16,
            is_added,
        ));
    }
    causes
}

/// Claims the open elements for which `holds`, in each tile where at least `least` of them do,
/// and that is all of them or a clear majority.
fn claim(
    case: &mut Case,
    kind: CauseKind,
    description: &str,
    least: usize,
    holds: impl Fn(&Case, usize, usize) -> bool,
) -> Option<Cause> {
    let mut explains = 0;
    for tile in case.open_tiles() {
        // A glance settles most tiles: a majority would show at their start or at their end.
        let (rows, cols) = case.grid.extent(tile);
        let last_row = cols
            .map(|col| (rows.end - 1, col))
            .filter(|&(row, col)| case.is_open(row, col));
        let mut glance = case.open_in(tile).take(64).chain(last_row);
        if !glance.any(|(row, col)| holds(case, row, col)) {
            continue;
        }
        drop(glance);
        let hits: Vec<_> = case
            .open_in(tile)
            .filter(|&(row, col)| holds(case, row, col))
            .collect();
        let open = case.open_count(tile);
        if hits.len() >= least
            && (hits.len() == open || (hits.len() >= 16 && 4 * hits.len() >= 3 * open))
        {
            explains += case.close(hits);
        }
    }
    (explains > 0).then(|| Cause {
        kind,
        description: description.into(),
        explains,
    })
}

fn stale_read(case: &mut Case) -> Option<Cause> {
    let (c, expected) = (case.c, case.expected);
    let second = case
        .context
        .second_read
        .filter(|second| second.bytes() != c.bytes())?;
    let is_mended = |&(row, col): &(usize, usize)| {
        bits(second, row, col) != bits(c, row, col)
            && case.is_near(second.get(row, col) - expected.get(row, col))
    };
    let mended: Vec<_> = case
        .open_tiles()
        .into_iter()
        .flat_map(|tile| case.open_in(tile))
        .filter(is_mended)
        .collect();
    let description = "a stale read: a second read of C gave the right values, so the first \
                       came before the device's writes were visible";
    (!mended.is_empty()).then(|| Cause {
        kind: CauseKind::StaleRead,
        description: description.into(),
        explains: case.close(mended),
    })
}

/// The one bit that makes an element what was expected, if there is one.
fn flipped_bit(case: &Case, row: usize, col: usize) -> Option<u32> {
    let actual = bits(case.c, row, col);
    if case.fit.is_some() && case.c.dtype() == Dtype::F32 {
        // The low bits of an f32 sum cannot be predicted.
        let left = |bit: &u32| {
            (f64::from(f32::from_bits(actual ^ (1 << bit))) - case.expected.get(row, col)).abs()
        };
        let bit = (0..32).min_by(|a, b| left(a).total_cmp(&left(b)))?;
        let before = case.difference(row, col, case.expected.get(row, col)).abs();
        return (case.is_near(left(&bit)) && (before.is_nan() || left(&bit) < 0.01 * before))
            .then_some(bit);
    }
    let flipped = actual ^ bits(case.expected, row, col);
    flipped.is_power_of_two().then(|| flipped.ilog2())
}

/// One bit that is wrong in many elements. A lost input bit can look the same, and is tested first.
pub(super) fn stuck_bit(case: &mut Case) -> Option<Cause> {
    bit_flips(case, usize::MAX)
}

/// Claims everything that is open or nothing: among many wrong values, some are one bit off by chance.
fn bit_flips(case: &mut Case, most: usize) -> Option<Cause> {
    let tiles = case.open_tiles();
    let (mut count, mut flipped) = (0, 0u32);
    for (row, col) in tiles.iter().flat_map(|&tile| case.open_in(tile)) {
        flipped |= 1 << flipped_bit(case, row, col)?;
        count += 1;
        if count > most || (count > MAX_SCATTERED_FLIPS && !flipped.is_power_of_two()) {
            return None;
        }
    }
    let first = case.open_in(*tiles.first()?).next()?;
    let which = list((0..32).filter(|bit| flipped >> bit & 1 == 1), 32);
    let description = match count {
        1 => format!(
            "a bit flip: bit {which} of element [{}, {}]",
            first.0, first.1
        ),
        _ => format!("bit flips: {count} elements are each wrong in one bit (bit {which})"),
    };
    let explains = tiles.into_iter().map(|tile| case.close_tile(tile)).sum();
    Some(Cause {
        kind: CauseKind::BitFlip,
        description,
        explains,
    })
}

pub(super) fn not_finite(case: &mut Case) -> Option<Cause> {
    let (c, expected) = (case.c, case.expected);
    if !c.dtype().is_float() {
        return None;
    }
    let description = match (0..expected.rows())
        .all(|row| (0..expected.cols()).all(|col| expected.get(row, col).is_finite()))
    {
        true => "C holds NaN or infinity where the product is finite",
        false => {
            "C holds NaN or infinity, which never passes; so does the product of these operands"
        }
    };
    claim(case, CauseKind::NotFinite, description, 1, |_, row, col| {
        !c.get(row, col).is_finite()
    })
}

/// The product's value on the witness, if it has but one, as with operands of all ones.
fn flat_product(case: &Case, witness: usize) -> Option<f64> {
    let mut values = case
        .open_in(witness)
        .map(|(row, col)| case.expected.get(row, col));
    let first = values.next()?;
    values.all(|value| value == first).then_some(first)
}

pub(super) fn constant(case: &mut Case, witness: usize) -> Option<Cause> {
    flat_product(case, witness).is_none().then_some(())?;
    one_value(case, witness, "whatever the product is")
}

/// Where the product is a constant, most faults give another. So this is the last resort.
pub(super) fn other_constant(case: &mut Case, witness: usize) -> Option<Cause> {
    let right = flat_product(case, witness)?;
    let rest = format!("in place of {right}; only operands that vary can show why");
    one_value(case, witness, &rest)
}

fn one_value(case: &mut Case, witness: usize, rest: &str) -> Option<Cause> {
    let (c, (row, col)) = (case.c, case.open_in(witness).next()?);
    let value = c.get(row, col);
    // An integer with the bits of the usual NaN is left for the hypothesis of a wrong type.
    let upper_half = bits(c, row, col) << (32 - 8 * c.dtype().bytes()) >> 16;
    let is_nan = !value.is_finite() || (c.dtype() != Dtype::I8 && upper_half & 0x7FFF == 0x7FC0);
    if is_nan
        || case.open_count(witness) < 8
        || case
            .open_in(witness)
            .any(|(row, col)| c.get(row, col) != value)
    {
        return None;
    }
    let description = format!("a constant: C holds {value} {rest}");
    claim(case, CauseKind::Constant, &description, 1, |_, row, col| {
        c.get(row, col) == value
    })
}
