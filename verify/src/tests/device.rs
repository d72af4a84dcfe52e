//! A correct device, in plain loops.

use designs::Dtype;

use crate::Operands;
use crate::matrix::Matrix;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Round {
    Floor,
    Nearest,
    Truncate,
}

/// How the sums are organised. The verifier has a model of the first three only.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Style {
    Stock,
    /// The f32 accumulator rounds down too.
    FlooredAccumulator,
    /// Each k-tile's product is narrowed before it is added; modelled for a k-tile of 1.
    NarrowedTerms,
    FallingK,
    /// Four cores take the k-tiles in turn, and their sums are added at the end.
    SplitK,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Device {
    pub(super) dtype_out: Dtype,
    pub(super) k_tile: usize,
    pub(super) round: Round,
    pub(super) bfp16: bool,
    pub(super) style: Style,
}

impl Round {
    fn to_multiple(self, value: f64, unit: f64) -> f64 {
        unit * match self {
            Self::Floor => (value / unit).floor(),
            Self::Nearest => (value / unit).round_ties_even(),
            Self::Truncate => (value / unit).trunc(),
        }
    }

    fn to_bits(self, value: f64, bits: i32) -> f32 {
        if value == 0.0 {
            0.0
        } else {
            self.to_multiple(value, unit(value, bits)) as f32
        }
    }
}

/// The last place of `value` in a format with so many significant bits.
fn unit(value: f64, bits: i32) -> f64 {
    f64::from_bits(value.to_bits() & f64::INFINITY.to_bits()) / f64::from(1 << (bits - 1))
}

impl Device {
    pub(super) fn stock(dtype_out: Dtype, k_tile: usize) -> Self {
        Self {
            dtype_out,
            k_tile,
            round: Round::Floor,
            bfp16: false,
            style: Style::Stock,
        }
    }

    pub(super) fn multiply(&self, operands: &Operands) -> Matrix {
        let (m, n) = (operands.a.rows(), operands.b.cols());
        let values = if self.dtype_out.is_float() {
            self.floats(operands)
        } else {
            self.integers(operands, |sum| sum)
        };
        Matrix::from_fn(self.dtype_out, m, n, |row, col| values[row * n + col])
    }

    /// Wrapped sums, with `store` applied after each k-tile.
    pub(super) fn integers(
        &self,
        Operands { a, b }: &Operands,
        store: impl Fn(i64) -> i64,
    ) -> Vec<f64> {
        let columns: Vec<Vec<i64>> = (0..b.cols())
            .map(|col| (0..b.rows()).map(|k| b.get(k, col) as i64).collect())
            .collect();
        let unused = 64 - 8 * self.dtype_out.bytes();
        let mut values = Vec::new();
        for row in 0..a.rows() {
            let line: Vec<i64> = (0..a.cols()).map(|k| a.get(row, k) as i64).collect();
            values.extend(columns.iter().map(|column| {
                let tiles = line.chunks(self.k_tile).zip(column.chunks(self.k_tile));
                let sum = tiles.fold(0, |sum, (a, b)| {
                    store(
                        a.iter()
                            .zip(b)
                            .fold(sum, |sum: i64, (a, b)| sum.wrapping_add(a.wrapping_mul(*b))),
                    )
                });
                (sum << unused >> unused) as f64
            }));
        }
        values
    }

    /// The rows of `matrix`, as the multiplier sees them.
    fn converted(&self, matrix: &Matrix) -> Vec<Vec<f32>> {
        let convert = |block: &[f64]| -> Vec<f32> {
            let top = block
                .iter()
                .fold(0.0, |top: f64, value| top.max(value.abs()));
            let unit = unit(top, 7);
            let in_block = |value| self.round.to_multiple(value, unit).min(127.0 * unit);
            block.iter().map(|&value| if self.bfp16 && top > 0.0 { in_block(value) } else { value } as f32).collect()
        };
        let row = |row| Vec::from_iter((0..matrix.cols()).map(|col| matrix.get(row, col)));
        (0..matrix.rows())
            .map(|index| row(index).chunks(8).flat_map(convert).collect())
            .collect()
    }

    fn floats(&self, Operands { a, b }: &Operands) -> Vec<f64> {
        let columns = self.converted(&b.transposed());
        let b: Vec<Vec<f32>> = (0..b.rows())
            .map(|k| columns.iter().map(|column| column[k]).collect())
            .collect();
        let store = |sum: f32| {
            if self.dtype_out == Dtype::Bf16 {
                self.round.to_bits(sum.into(), 8)
            } else {
                sum
            }
        };
        let mut starts: Vec<usize> = (0..b.len()).step_by(self.k_tile.min(b.len())).collect();
        if self.style == Style::FallingK {
            starts.reverse();
        }
        let mut values = Vec::new();
        for a in self.converted(a) {
            let mut chains =
                vec![vec![0.0f32; columns.len()]; if self.style == Style::SplitK { 4 } else { 1 }];
            for (turn, &start) in starts.iter().enumerate() {
                let count = chains.len();
                let chain = &mut chains[turn % count];
                let apart = self.style == Style::NarrowedTerms;
                let mut sums = if apart {
                    vec![0.0; chain.len()]
                } else {
                    chain.clone()
                };
                for (&a, b) in a[start..].iter().zip(&b[start..]).take(self.k_tile) {
                    let terms = sums.iter_mut().zip(b);
                    if self.style == Style::FlooredAccumulator {
                        terms.for_each(|(sum, &b)| {
                            *sum = Round::Floor
                                .to_bits(f64::from(*sum) + f64::from(a) * f64::from(b), 24)
                        });
                    } else {
                        terms.for_each(|(sum, b)| *sum += a * b);
                    }
                }
                (chain.iter_mut().zip(sums)).for_each(|(held, sum)| {
                    *held = store(if apart { *held + store(sum) } else { sum })
                });
            }
            values.extend((0..columns.len()).map(|col| {
                f64::from(
                    chains
                        .iter()
                        .fold(0.0, |sum, chain| store(sum + chain[col])),
                )
            }));
        }
        values
    }
}
