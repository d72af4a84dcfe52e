//! What a pass on somebody's own operands does not say: the faults that those operands cannot
//! show, and the integer sums that were right only modulo the output type.

use designs::Dtype;
use kernels::cpu::gemm::{Threads, Update, multiply};
use kernels::dense::{MatMut, MatRef};

use crate::matrix::{Matrix, with_elements};
use crate::{Operands, Settings};

/// The stretch of k that is weighed where the design's k-tile is not known.
const ASSUMED_K_TILE: usize = 32;

/// Rows of C whose unwrapped sums are computed at a time.
const BAND: usize = 64;

/// Multiply-adds after which the count of wrapped sums ends, if it has found any.
const COUNTED_MACS: usize = 1 << 28;

/// Warnings for a `c` that has passed.
pub(super) fn caveats(operands: &Operands, c: &Matrix, settings: &Settings) -> Vec<String> {
    let Operands { a, b } = operands;
    let mut hidden = Vec::new();
    if let Some(lines) = repeated_lines(c) {
        hidden.push(format!(
            "a misplaced row, column or tile (many {lines} of C are alike)"
        ));
    }
    let (a_lines, b_lines) = (Lines::of(a), Lines::of(b));
    if let Some(first) = weightless_tile(&a_lines.columns, &b_lines.rows, c.dtype(), settings) {
        hidden.push(format!(
            "a lost k-tile (the one at k = {first} adds too little)"
        ));
    }
    if repeats(a.cols(), a.rows(), |k, row| a.get(row, k))
        || repeats(b.rows(), b.cols(), |k, col| b.get(k, col))
    {
        hidden.push("terms read at the wrong k (A or B hardly changes along k)".into());
    }
    for (name, matrix) in [("A", a), ("B", b), ("C", c)] {
        if hidden.is_empty() && is_symmetric(matrix) {
            hidden.push(format!("that {name} is transposed (it is symmetric)"));
        }
    }
    let hidden = (!hidden.is_empty())
        .then(|| format!("these operands cannot show {}", hidden.join(", nor ")));
    let wrapped = wrapped(operands, c, &a_lines.rows, &b_lines.columns);
    hidden.into_iter().chain(wrapped).collect()
}

/// "rows" or "columns", if `c` repeats them.
fn repeated_lines(c: &Matrix) -> Option<&'static str> {
    let rows = repeats(c.rows(), c.cols(), |row, col| c.get(row, col));
    let columns = || repeats(c.cols(), c.rows(), |col, row| c.get(row, col));
    (rows.then_some("rows")).or_else(|| columns().then_some("columns"))
}

/// Whether a quarter of `count` lines equal the line before, or the one a likely tile before.
/// Lines of a few values do so by chance.
fn repeats(count: usize, length: usize, value: impl Fn(usize, usize) -> f64) -> bool {
    let equal =
        |line: usize, other: usize| (0..length).all(|at| value(line, at) == value(other, at));
    let share = if length < 8 { 1 } else { 4 };
    [1, 64].into_iter().filter(|&gap| gap < count).any(|gap| {
        let repeated = (gap..count).filter(|&line| equal(line, line - gap));
        share * repeated.count() >= count - gap
    })
}

fn is_symmetric(matrix: &Matrix) -> bool {
    let mirrors = |row: usize| (0..row).all(|col| matrix.get(row, col) == matrix.get(col, row));
    matrix.rows() == matrix.cols() && matrix.rows() > 1 && (0..matrix.rows()).all(mirrors)
}

/// The Euclidean length of each row and of each column of a matrix.
struct Lines {
    rows: Vec<f64>,
    columns: Vec<f64>,
}

impl Lines {
    fn of(matrix: &Matrix) -> Self {
        fn squares<T: Copy + Into<f64>>(line: &[T], columns: &mut [f64]) -> f64 {
            let each = line.iter().zip(columns).map(|(&value, column)| {
                let square = value.into() * value.into();
                *column += square;
                square
            });
            each.sum()
        }
        let mut columns = vec![0.0; matrix.cols()];
        let rows = with_elements!(matrix.elements(), values => {
            let lines = values.chunks(matrix.cols());
            lines.map(|line| squares(line, &mut columns).sqrt()).collect()
        });
        columns.iter_mut().for_each(|sum| *sum = sum.sqrt());
        Self { rows, columns }
    }
}

/// The first k of a k-tile whose terms vanish beside the others', in the precision of `dtype`.
fn weightless_tile(a: &[f64], b: &[f64], dtype: Dtype, settings: &Settings) -> Option<usize> {
    let step = settings.tile.map_or(ASSUMED_K_TILE, |tile| tile.k);
    let weight = |(a, b): (&[f64], &[f64])| a.iter().zip(b).map(|(a, b)| (a * b).powi(2)).sum();
    let weights: Vec<f64> = a.chunks(step).zip(b.chunks(step)).map(weight).collect();
    let precision: f64 = match dtype {
        Dtype::Bf16 => 1.0 / 256.0,
        Dtype::F32 => 1e-5,
        _ => 0.0,
    };
    let least = precision.powi(2) * weights.iter().sum::<f64>();
    let tile = weights.iter().position(|&weight| weight <= least)?;
    Some(tile * step)
}

/// Counts the elements of a right integer `c` that are not the true sums, given the lengths of
/// the rows of A and of the columns of B.
fn wrapped(
    Operands { a, b }: &Operands,
    c: &Matrix,
    lengths: &[f64],
    columns: &[f64],
) -> Option<String> {
    let (dtype, k, n) = (c.dtype(), a.cols(), c.cols());
    if dtype.is_float() {
        return None;
    }
    // No sum exceeds the lengths of its row and its column, multiplied.
    let half_range = f64::from(1u32 << (8 * dtype.bytes() - 1));
    let longest = columns.iter().copied().fold(0.0, f64::max);
    let at_risk = Vec::from_iter((0..c.rows()).filter(|&row| lengths[row] * longest >= half_range));

    let (mut count, mut last_row) = (0, c.rows());
    for (band, rows) in at_risk.chunks(BAND).enumerate() {
        if count > 0 && band * BAND * k * n >= COUNTED_MACS {
            last_row = rows[0];
            break;
        }
        let sums = true_sums(a, b, rows);
        let differs = |&(index, sum): &(usize, &f64)| {
            (sum - c.get(rows[index / n], index % n)).abs() > half_range
        };
        count += sums.iter().enumerate().filter(differs).count();
    }
    let among = match last_row == c.rows() {
        true => "of C".into(),
        false => format!("in the first {last_row} rows of C"),
    };
    (count > 0).then(|| {
        format!(
            "{count} of the {} sums {among} overflow {dtype} and have wrapped round: the device \
             is right, but those elements are not the product",
            last_row * n
        )
    })
}

/// `rows` of the product, in f64. B is widened a slab at a time, to bound the memory.
fn true_sums(a: &Matrix, b: &Matrix, rows: &[usize]) -> Vec<f64> {
    let (k, n) = (a.cols(), b.cols());
    let widened = |matrix: &Matrix, start: usize, count: usize| -> Vec<f64> {
        with_elements!(matrix.elements(), values => {
            values[start..][..count].iter().map(|&value| value.into()).collect()
        })
    };
    let mut sums = vec![0.0; rows.len() * n];
    for start in (0..k).step_by(BAND) {
        let depth = BAND.min(k - start);
        let left = Vec::from_iter(
            rows.iter()
                .flat_map(|row| widened(a, row * k + start, depth)),
        );
        multiply(
            MatMut::row_major(&mut sums, rows.len(), n),
            Update::Accumulate,
            MatRef::row_major(&left, rows.len(), depth),
            MatRef::row_major(&widened(b, start * n, depth * n), depth, n),
            Threads::All,
        );
    }
    sums
}
