//! The hypothesis that a stretch of k was left out of the sums, or added twice.

use designs::Dtype;

use super::case::{Case, Prediction};
use super::cause::{Cause, CauseKind};
use crate::Operands;
use crate::matrix::Matrix;
use crate::rounded::Slip;
use crate::selection::{Block, select, select_floats};

/// The pieces that K is cut into, where the k-tile is a multiple of this.
const FINEST_PIECE: usize = 8;

/// The most pieces that K is cut into.
const MAX_PIECES: usize = 2048;

/// The most pieces in a stretch that reaches neither end of K.
const LONGEST_INNER: usize = 32;

pub(super) fn dropped_or_doubled(case: &mut Case, witness: usize) -> Option<Cause> {
    let modelled = by_model(case, witness).and_then(|slip| claim(case, witness, &slip));
    modelled.or_else(|| {
        let slip = by_difference(case, witness)?;
        claim(case, witness, &slip)
    })
}

/// The k-tile whose loss or repeat makes the model of the device give the witness's very values.
fn by_model(case: &Case, witness: usize) -> Option<Slip> {
    let arithmetic = case.fit?.arithmetic;
    let (probe, mut actual) = (case.probe(witness, 8, 8), Vec::new());
    if probe.len() < case.least_evidence() {
        return None;
    }
    select_floats(case.c, &probe.rows, &probe.cols, &mut actual);
    Slip::find(case.operands, &probe, arithmetic, &actual)
}

/// The stretch whose terms make up the difference between the witness and the product.
fn by_difference(case: &Case, witness: usize) -> Option<Slip> {
    let (k, expected) = (case.operands.a.cols(), case.expected);
    let k_tile = case.context.tile.map(|tile| tile.k);
    let finest = k_tile
        .filter(|k_tile| !k_tile.is_multiple_of(FINEST_PIECE))
        .unwrap_or(FINEST_PIECE);
    let piece = finest * k.div_ceil(finest * MAX_PIECES).next_power_of_two();
    let pieces = k.div_ceil(piece);
    // Many rows, because in a sparse A each row sees only some k.
    let probe = case.probe(witness, 64, 4);
    if probe.len() < case.least_evidence() {
        return None;
    }

    // `before[p]` holds the probe's sums over the first p pieces.
    let wide = if case.c.dtype().is_float() {
        Dtype::F32
    } else {
        Dtype::I32
    };
    let mut before = vec![vec![0.0; probe.len()]];
    for start in (0..k).step_by(piece) {
        let ks: Vec<usize> = (start..k.min(start + piece)).collect();
        let terms = case.product(&operands_over(case, &probe, &ks), wide);
        let sums = before[before.len() - 1].iter().enumerate();
        before.push(
            sums.map(|(index, sum)| sum + terms.get(index / terms.cols(), index % terms.cols()))
                .collect(),
        );
    }
    let numbering = Matrix::new(
        probe.rows.len(),
        probe.cols.len(),
        (0..probe.len() as i32).collect(),
    );
    let numbering = Prediction::new(&probe, numbering, &case.grid);
    let predict = |(first, end, sign): (usize, usize, f64), row, col| {
        let index = numbering.get(row, col) as usize;
        expected.get(row, col) + sign * (before[end][index] - before[first][index])
    };

    let inner = (1..=LONGEST_INNER.min(pieces))
        .flat_map(|length| (0..=pieces - length).map(move |first| (first, first + length)));
    let outer =
        (LONGEST_INNER + 1..=pieces).flat_map(|length| [(0, length), (pieces - length, pieces)]);
    let stretches = inner
        .chain(outer)
        .flat_map(|(first, end)| [(first, end, -1.0), (first, end, 1.0)]);
    // Leaving out all of K gives zeros, and adding all of it twice is a scale.
    let (first, end, sign) = case.best(
        &probe,
        stretches.filter(|&(first, end, _)| end - first < pieces),
        predict,
    )?;

    Some(Slip {
        ks: first * piece..k.min(end * piece),
        doubled: sign > 0.0,
    })
}

fn claim(case: &mut Case, witness: usize, slip: &Slip) -> Option<Cause> {
    let (start, end) = (slip.ks.start, slip.ks.end);
    let k_tile = case.context.tile.map(|tile| tile.k);
    let length = k_tile.unwrap_or((end - start).next_power_of_two());
    let is_one_tile = end - start == length && start.is_multiple_of(length);
    let mut doubt = "";
    let stretch = match k_tile {
        Some(k_tile) if is_one_tile => {
            format!("k-tile {} (k = {start} to {})", start / k_tile, end - 1)
        }
        _ => format!("k = {start} to {}", end - 1),
    };
    let ks = slip.terms(case.operands.a.cols());
    let compute =
        |case: &Case, block: &Block| case.product(&operands_over(case, block, &ks), case.c.dtype());

    // On operands of rank one, any stretch of k changes every sum by one factor, and some stretch
    // comes near any factor. Only a whole k-tile that gives C's very values is then evidence.
    let probe = case.probe(witness, 16, 16);
    if probe.len() > 1 && is_of_rank_one(case, &probe) {
        let predicted = Prediction::new(&probe, compute(case, &probe), &case.grid);
        let is_exact = |(row, col)| case.difference(row, col, predicted.get(row, col)) == 0.0;
        if !is_one_tile || !probe.positions().all(is_exact) {
            return None;
        }
        doubt = "; but on these operands any k-tile only scales C";
    }
    let cause = match slip.doubled {
        true => (
            CauseKind::KDoubled,
            format!("a k-tile was doubled: the sums have {stretch} twice{doubt}"),
        ),
        false => (
            CauseKind::KDropped,
            format!("a k-tile was dropped: the sums lack {stretch}{doubt}"),
        ),
    };
    case.claim_recomputed(witness, cause, compute)
}

/// Whether the probe's rows of A are multiples of one row, and its columns of B of one column, as
/// far as bf16 can hold that.
fn is_of_rank_one(case: &Case, probe: &Block) -> bool {
    let Operands { a, b } = case.operands;
    let are_parallel = |lines: &[usize], get: &dyn Fn(usize, usize) -> f64| {
        let dot = |one, other| {
            (0..a.cols())
                .map(|k| get(one, k) * get(other, k))
                .sum::<f64>()
        };
        let first = lines[0];
        lines
            .iter()
            .all(|&line| dot(first, line).powi(2) >= 0.999 * dot(first, first) * dot(line, line))
    };
    are_parallel(&probe.rows, &|row, k| a.get(row, k))
        && are_parallel(&probe.cols, &|col, k| b.get(k, col))
}

/// The operands of `block`, with only the terms `ks`.
fn operands_over(case: &Case, block: &Block, ks: &[usize]) -> Operands {
    let Operands { a, b } = case.operands;
    Operands {
        a: select(a, &block.rows, ks),
        b: select(b, ks, &block.cols),
    }
}
