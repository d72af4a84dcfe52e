//! Awkward matrices whose products are exact in every precision and in any order of addition.

use super::generate::Generator;
use super::*;
use crate::Complex64;

/// A small integer that is never zero, with an imaginary part where the type has one.
fn integer<T: Scalar>(index: usize) -> T {
    let hash = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
    let part = |bits: u64| [-2.0, -1.0, 1.0, 2.0][bits as usize % 4];
    T::narrow(Complex64::new(part(hash), part(hash >> 2)))
}

/// A matrix, a vector and their product.
pub(crate) struct Sample<T> {
    pub(crate) name: &'static str,
    pub(crate) matrix: Csr<T>,
    pub(crate) x: Vec<T>,
    pub(crate) y: Vec<T>,
}

pub(crate) fn samples<T: Scalar>() -> impl Iterator<Item = Sample<T>> {
    patterns().into_iter().map(|(name, pattern)| {
        let x: Vec<T> = (0..pattern.cols).map(|col| integer(3 * col + 7)).collect();
        let values = (0..pattern.nnz()).map(integer).collect();
        let matrix = Csr::<T> { pattern, values };
        let dot = |row| {
            let (columns, values) = matrix.row(row);
            let terms = columns.iter().zip(values);
            terms.fold(T::default(), |sum, (&col, &a)| sum + a * x[col as usize])
        };
        let y = (0..matrix.pattern.rows()).map(dot).collect();
        Sample { name, matrix, x, y }
    })
}

fn patterns() -> Vec<(&'static str, Pattern)> {
    let spread = |len: usize, cols: usize, row: usize| -> Vec<usize> {
        let gap = cols / len.max(1);
        (0..len).map(|k| k * gap + row * 7919 % gap).collect()
    };
    let mut patterns = vec![
        ("no rows", from_rows(0, 4, &|_| vec![])),
        ("no columns", from_rows(4, 0, &|_| vec![])),
        ("no entries", from_rows(1000, 1000, &|_| vec![])),
        ("identity", from_rows(2, 2, &|row| vec![row])),
        ("dense", from_rows(20, 20, &|_| (0..20).collect())),
        (
            "one row",
            from_rows(1, 300_000, &|_| (0..300_000).collect()),
        ),
        ("one column", from_rows(70_001, 1, &|_| vec![0])),
        ("every length", from_rows(700, 700, &|r| spread(r, 700, r))),
        (
            "wide",
            from_rows(300, 1 << 20, &|r| spread(r % 70, 1 << 20, r)),
        ),
        (
            "far apart",
            from_rows(5, 1 << 20, &|r| spread(2, 1 << 20, r)),
        ),
        (
            "scattered runs with holes",
            from_rows(2000, 1 << 20, &|row| {
                let run = |first: usize| (first..first + 3).filter(|col| col % 29 != 0);
                let runs = spread(row % 12, (1 << 20) - 8, row)
                    .into_iter()
                    .flat_map(run);
                runs.chain([(1 << 20) - 1]).collect()
            }),
        ),
        (
            "blocks with holes and empty nodes",
            from_rows(3000, 3001, &|row| {
                let node = row / 3;
                let runs = spread(node % 9, 2990, node)
                    .into_iter()
                    .flat_map(|first| [first, first + 1]);
                let alike = runs.chain((node % 9 > 0).then_some(3000));
                let mut columns: Vec<_> =
                    alike.filter(|col| row % 700 != 1 || col % 2 == 0).collect();
                columns.dedup();
                columns
            }),
        ),
        (
            "long and short by turns",
            from_rows(800, 70_000, &|r| spread([65, 1][r % 2], 70_000, r)),
        ),
        (
            "arrow",
            from_rows(9001, 9001, &|row| match row {
                0 | 4500 | 9000 => (0..9001).collect(),
                _ => vec![row - 1, row, row + 1],
            }),
        ),
        (
            "mostly empty",
            from_rows(150_000, 5000, &|row| match row % 50_000 {
                49_000.. => spread(row % 9, 5000, row),
                _ => vec![],
            }),
        ),
    ];
    for name in [
        "stencil5:67",
        "stencil27:13",
        "uniform:5000",
        "power-law:20000",
        "band:3000",
        "mesh:17",
        "mesh-curve:9:3",
        "mesh:9:2",
        "mesh-random:26:2",
        "web:20000",
    ] {
        let generator: Generator = name.parse().unwrap();
        patterns.push((name, generator.build::<f32>(1).unwrap().pattern));
    }
    patterns
}

fn from_rows(rows: usize, cols: usize, row: &dyn Fn(usize) -> Vec<usize>) -> Pattern {
    let (mut offsets, mut columns) = (vec![0], Vec::new());
    for index in 0..rows {
        columns.extend(row(index).into_iter().map(|col| col as u32));
        offsets.push(columns.len() as u32);
    }
    checked_pattern(cols, offsets, columns)
}
