//! The word that configures a multiply, and every integer product and sum that it can select.

use isa::Generation;

use super::fixed::Lane;

/// The last operand of the vector slot's instructions.
#[derive(Clone, Copy, Debug)]
pub(in crate::executed) struct Word(pub(in crate::executed) u32);

impl Word {
    pub(in crate::executed) const ZERO_FIRST: u32 = 1;
    const SIGNED_B: u32 = 1 << 8;
    const SIGNED_A: u32 = 1 << 9;
    pub(in crate::executed) const SIGNS: u32 = Self::SIGNED_A | Self::SIGNED_B;
    pub(in crate::executed) const SHIFT_FIRST: u32 = 1 << 10;
    pub(in crate::executed) const NEGATE_PRODUCT: u32 = 1 << 11;
    pub(in crate::executed) const NEGATE_FIRST: u32 = 1 << 12;
    pub(in crate::executed) const NEGATE_SECOND: u32 = 1 << 13;

    #[inline(always)]
    pub(in crate::executed) fn has(self, flag: u32) -> bool {
        self.0 & flag != 0
    }

    /// The kind of accumulator, the widths of the factors, and the variant of the shape.
    #[inline(always)]
    pub(in crate::executed) fn mode(self) -> [u32; 3] {
        [self.0 >> 1 & 3, self.0 >> 3 & 3, self.0 >> 5 & 7]
    }

    /// The lanes of the two factors, given their bits.
    #[inline(always)]
    pub(in crate::executed) fn factors(self, a: u32, b: u32) -> [Lane; 2] {
        [(a, Self::SIGNED_A), (b, Self::SIGNED_B)].map(|(bits, sign)| Lane {
            bits,
            signed: self.has(sign),
        })
    }

    /// Whether it negates single terms of a product.
    #[inline(always)]
    pub(in crate::executed) fn masks_terms(self) -> bool {
        self.0 >> 16 != 0
    }

    /// The lanes of an integer accumulator.
    pub(in crate::executed) fn lane(self) -> Option<Lane> {
        [32, 64]
            .get(self.mode()[0] as usize)
            .map(|&bits| Lane::signed(bits))
    }

    /// Adds up to two accumulators of `bytes` bytes to the products.
    pub(in crate::executed) fn accumulate(
        self,
        lane: Lane,
        bytes: usize,
        accumulators: [Option<&[u8]>; 2],
        product: impl Fn(usize) -> i64,
    ) -> [u8; 256] {
        let [first, second] = accumulators;
        let first = first.filter(|_| !self.has(Self::ZERO_FIRST));
        let shift = if self.has(Self::SHIFT_FIRST) { 16 } else { 0 };
        lane.collect(lane.count(bytes), |index| {
            let of = |sums: Option<&[u8]>| sums.map_or(0, |sums| lane.get(sums, index));
            let terms = [
                (product(index), Self::NEGATE_PRODUCT),
                (of(first) << shift, Self::NEGATE_FIRST),
                (of(second), Self::NEGATE_SECOND),
            ];
            terms.into_iter().fold(0i64, |sum, (term, negate)| {
                if self.has(negate) {
                    sum.wrapping_sub(term)
                } else {
                    sum.wrapping_add(term)
                }
            })
        })
    }
}

/// Which lanes of the factors meet in each lane of the result. Channels are the fastest index.
#[derive(Clone, Copy, Debug)]
enum Shape {
    /// Rows, the inner size, columns and channels. All is row-major.
    Matrix(usize, usize, usize, usize),
    /// Results, taps and channels of a convolution of A with B.
    Convolution(usize, usize, usize),
}

/// A dense integer product.
#[derive(Clone, Copy, Debug)]
pub(in crate::executed) struct Product {
    factors: [Lane; 2],
    shape: Shape,
}

impl Product {
    /// `None` for complex, sparse and undefined modes.
    pub(in crate::executed) fn of(generation: Generation, word: Word) -> Option<Self> {
        use Shape::{Convolution, Matrix};
        let lane_by_lane = |lanes, terms| Matrix(1, terms, 1, lanes);
        let (a, b, shape) = match (generation, word.mode()) {
            _ if word.masks_terms() => return None,
            (Generation::Aie2, mode) => match mode {
                [0, 0, 0] => (8, 4, Matrix(4, 16, 8, 1)),
                [0, 1, 0] => (8, 8, Matrix(4, 8, 8, 1)),
                [0, 1, 1] => (8, 8, lane_by_lane(32, 2)),
                [0, 1, 2] => (8, 8, Convolution(4, 4, 8)),
                [0, 1, 3] => (8, 8, Convolution(8, 8, 4)),
                [0, 1, 4] => (8, 8, Convolution(32, 8, 1)),
                [0, 2, 0] => (16, 8, Matrix(4, 4, 8, 1)),
                [0, 2, 1] => (16, 8, Matrix(4, 4, 4, 2)),
                [0, 3, 0] => (16, 16, Matrix(4, 2, 8, 1)),
                [0, 3, 1] => (16, 16, lane_by_lane(32, 1)),
                [1, 0, 0] => (32, 16, Matrix(4, 2, 4, 1)),
                [1, 2, 0] => (16, 8, Matrix(2, 8, 8, 1)),
                [1, 2, 1] => (16, 8, Matrix(4, 8, 4, 1)),
                [1, 3, 0] => (16, 16, Matrix(2, 4, 8, 1)),
                [1, 3, 1] => (16, 16, Matrix(4, 4, 4, 1)),
                [1, 3, 2] => (16, 16, lane_by_lane(16, 2)),
                [1, 3, 3] => (16, 16, Convolution(16, 4, 1)),
                _ => return None,
            },
            (Generation::Aie2p, mode) => match mode {
                [0, 1, 0] => (8, 8, Matrix(8, 8, 8, 1)),
                [0, 1, 1] => (8, 8, lane_by_lane(64, 2)),
                [0, 1, 2] => (8, 8, Convolution(8, 8, 8)),
                [0, 1, 4] => (8, 8, Convolution(64, 8, 1)),
                [0, 1, 6] => (8, 8, Matrix(4, 8, 16, 1)),
                [0, 2, 0] => (16, 8, Matrix(8, 4, 8, 1)),
                [0, 2, 1] => (16, 8, Matrix(4, 4, 4, 4)),
                [0, 3, 0] => (16, 16, Matrix(8, 2, 8, 1)),
                [0, 3, 1] => (16, 16, lane_by_lane(64, 1)),
                [1, 0, 0] => (32, 16, Matrix(4, 2, 8, 1)),
                [1, 2, 0] => (16, 8, Matrix(4, 8, 8, 1)),
                [1, 3, 0] => (16, 16, Matrix(4, 4, 8, 1)),
                [1, 3, 1] => (16, 16, Convolution(4, 4, 8)),
                [1, 3, 2] => (16, 16, lane_by_lane(32, 2)),
                [1, 3, 3] => (16, 16, Convolution(32, 4, 1)),
                _ => return None,
            },
        };
        let factors = word.factors(a, b);
        Some(Self { factors, shape })
    }

    /// The lanes of the result, each of 64 bits. Lanes beyond the end of a factor are zero.
    pub(in crate::executed) fn lanes(self, vectors: [&[u8]; 2]) -> [i64; 64] {
        let mut factors = [[0; 128]; 2];
        for ((values, lane), vector) in factors.iter_mut().zip(self.factors).zip(vectors) {
            for (index, value) in (0..lane.count(vector.len())).zip(values) {
                *value = lane.get(vector, index);
            }
        }
        let ([a, b], mut results) = (&factors, [0; 64]);
        let mut add = |first: usize, channels: usize, a: &[i64], b: &[i64]| {
            for ((result, a), b) in results[first..][..channels].iter_mut().zip(a).zip(b) {
                *result += a * b;
            }
        };
        match self.shape {
            Shape::Matrix(rows, inner, columns, channels) => {
                for row in 0..rows {
                    for term in 0..inner {
                        let a = &a[(row * inner + term) * channels..];
                        for column in 0..columns {
                            let b = &b[(term * columns + column) * channels..];
                            add((row * columns + column) * channels, channels, a, b);
                        }
                    }
                }
            }
            Shape::Convolution(count, taps, channels) => {
                for result in 0..count {
                    for tap in 0..taps {
                        let (a, b) = (&a[(result + tap) * channels..], &b[tap * channels..]);
                        add(result * channels, channels, a, b);
                    }
                }
            }
        }
        results
    }
}
