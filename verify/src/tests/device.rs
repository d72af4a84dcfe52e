//! A correct device, in plain loops.

use designs::Dtype;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;
use strum::VariantArray;

use crate::Operands;
use crate::matrix::Matrix;

#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub(super) enum Round {
    Floor,
    Nearest,
    Truncate,
    Ceiling,
    Away,
    TiesUp,
    TiesDown,
    TiesAway,
    TiesIn,
    TiesOdd,
}

/// How the sums are organised. The verifier has no model of several.
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub(super) enum Style {
    Stock,
    /// The f32 accumulator rounds down too.
    FlooredAccumulator,
    /// Each k-tile's product is narrowed before it is added.
    NarrowedTerms,
    FallingK,
    /// Four cores take the k-tiles in turn, and their sums are added at the end.
    SplitK,
    Shuffled,
    /// Each band of 16 rows starts at another k-tile.
    Rotated,
    /// The host adds up blocks of K in f32, and rounds to the nearest.
    Blocks,
}

impl Style {
    pub(super) const BLOCK: usize = 384;
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Device {
    pub(super) dtype_out: Dtype,
    pub(super) k_tile: usize,
    pub(super) round: Round,
    pub(super) bfp16: bool,
    /// The rounding to bfp16 and that of the last sum, where they are not `round`.
    pub(super) inputs: Option<Round>,
    pub(super) output: Option<Round>,
    /// Whether subnormal inputs and partial sums become zero.
    pub(super) flushes: bool,
    pub(super) style: Style,
}

impl Round {
    fn to_multiple(self, value: f64, unit: f64) -> f64 {
        let units = value / unit;
        let (down, up) = (units.floor(), units.ceil());
        let goes_up = match self {
            Self::Floor => false,
            Self::Ceiling => true,
            Self::Truncate => units < 0.0,
            Self::Away => units > 0.0,
            _ if units - down != 0.5 => units - down > 0.5,
            Self::Nearest => up % 2.0 == 0.0,
            Self::TiesOdd => up % 2.0 != 0.0,
            Self::TiesUp => true,
            Self::TiesDown => false,
            Self::TiesAway => units > 0.0,
            Self::TiesIn => units < 0.0,
        };
        unit * if goes_up { up } else { down }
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
    let power = f64::from_bits(value.to_bits() & f64::INFINITY.to_bits());
    power.max(f32::MIN_POSITIVE.into()) / f64::from(1 << (bits - 1))
}

fn flushed(value: f32, flushes: bool) -> f32 {
    if flushes && value.is_subnormal() {
        0.0
    } else {
        value
    }
}

impl Device {
    pub(super) fn stock(dtype_out: Dtype, k_tile: usize) -> Self {
        Self {
            dtype_out,
            k_tile,
            round: Round::Floor,
            bfp16: false,
            inputs: None,
            output: None,
            flushes: false,
            style: Style::Stock,
        }
    }

    pub(super) fn is_nearest(&self) -> bool {
        let directed = [Round::Floor, Round::Ceiling, Round::Truncate, Round::Away];
        let stages = [self.inputs, Some(self.round), self.output];
        !stages
            .iter()
            .flatten()
            .any(|round| directed.contains(round))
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
        let round = self.inputs.unwrap_or(self.round);
        let convert = |block: &[f64]| -> Vec<f32> {
            let given =
                (block.iter()).map(|&value| flushed(value as f32, self.flushes || self.bfp16));
            if !self.bfp16 {
                return given.collect();
            }
            let mut unit = unit(
                given
                    .clone()
                    .fold(0.0, |top: f32, value| top.max(value.abs()))
                    .into(),
                7,
            );
            if (given.clone()).any(|value| round.to_multiple(value.into(), unit) == 128.0 * unit) {
                unit *= 2.0;
            }
            given
                .map(|value| round.to_multiple(value.into(), unit) as f32)
                .collect()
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
        let narrow = |sum: f32, round: Round| match self.dtype_out {
            Dtype::Bf16 => flushed(round.to_bits(sum.into(), 8), self.flushes),
            _ => flushed(sum, self.flushes),
        };
        let store = |sum: f32| narrow(sum, self.round);
        let mut values = Vec::new();
        for (row, a) in self.converted(a).into_iter().enumerate() {
            let starts = self.starts(row, b.len());
            let chain_of = |turn: usize| match self.style {
                Style::SplitK => turn % 4,
                Style::Blocks => starts[turn] / Style::BLOCK,
                _ => 0,
            };
            let count = 1 + (0..starts.len()).map(chain_of).max().unwrap();
            let mut chains = vec![vec![0.0f32; columns.len()]; count];
            for (turn, &start) in starts.iter().enumerate() {
                let chain = &mut chains[chain_of(turn)];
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
                let is_last = count == 1 && turn + 1 == starts.len();
                let round = self.output.filter(|_| is_last).unwrap_or(self.round);
                (chain.iter_mut().zip(sums)).for_each(|(held, sum)| {
                    *held = narrow(if apart { *held + store(sum) } else { sum }, round)
                });
            }
            values.extend((0..columns.len()).map(|col| {
                let parts = chains.iter().map(|chain| chain[col]);
                f64::from(match self.style {
                    Style::Blocks => narrow(parts.sum(), Round::Nearest),
                    _ => parts.fold(0.0, |sum, part| store(sum + part)),
                })
            }));
        }
        values
    }

    /// Where each k-tile starts, in the order in which `row` takes them.
    fn starts(&self, row: usize, k: usize) -> Vec<usize> {
        let mut starts: Vec<usize> = (0..k).step_by(self.k_tile.min(k)).collect();
        let turn = row / 16 % 4 * starts.len() / 4;
        match self.style {
            Style::FallingK => starts.reverse(),
            Style::Shuffled => starts.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(k as u64)),
            Style::Rotated => starts.rotate_left(turn),
            _ => {}
        }
        starts
    }
}
