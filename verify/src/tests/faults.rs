//! Plants faults in the result of a correct device.

use designs::{Dtype, Shape};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::device::Device;
use crate::matrix::Matrix;
use crate::selection::{Block, reinterpret, select};
use crate::{CauseKind, Operands, poison};

macro_rules! faults {
    ($($fault:ident => $cause:expr,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(super) enum Defect { $($fault),+ }

        impl Defect {
            pub(super) const ALL: &[Self] = &[$(Self::$fault),+];

            /// The cause that should be named, if any should.
            pub(super) fn cause(self) -> Option<CauseKind> {
                use CauseKind::*;
                match self { $(Self::$fault => $cause.into()),+ }
            }
        }
    };
}

faults! {
    Unwritten => NeverWritten,
    UnwrittenTile => NeverWritten,
    ZeroTile => Zeros,
    Transpose => Transposed,
    BByColumns => BLayout,
    AByColumns => ALayout,
    Mean => Constant,
    Scale => Scaled,
    Swap => TilesSwapped,
    Rotate => TilesShifted,
    CopyTile => TilesCopied,
    RepeatedRow => WrongRows,
    RepeatedColumn => WrongColumns,
    LateStart => Shifted,
    DropInTile => KDropped,
    DropEverywhere => KDropped,
    DoubleInTile => KDoubled,
    StaleTile => PreviousResult,
    StaleA => StaleInput,
    StaleLine => StaleRead,
    AsUnsigned => Unsigned,
    Saturate => Saturation,
    AsTwinType => WrongType,
    SignBit => BitFlip,
    SecondBit => BitFlip,
    LowestBit => BitFlip,
    Nan => NotFinite,
    ShuffledTile => None,
}

/// A correct launch, and the one before it.
pub(super) struct Launches {
    pub(super) device: Device,
    pub(super) tile: Shape,
    pub(super) operands: Operands,
    pub(super) right: Matrix,
    pub(super) previous: (Operands, Matrix),
}

impl Launches {
    pub(super) fn new(device: Device, tile: Shape, previous: Operands, operands: Operands) -> Self {
        let (right, previous_c) = (device.multiply(&operands), device.multiply(&previous));
        Self {
            device,
            tile,
            operands,
            right,
            previous: (previous, previous_c),
        }
    }

    /// C with `fault` in it, or `None` if the fault cannot apply to these types.
    pub(super) fn with(&self, fault: Defect, seed: u64) -> Option<Matrix> {
        let (right, Shape { m, k, n }) = (&self.right, self.operands.shape());
        let (tile, dtype) = (self.tile, right.dtype());
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut below = |count: usize| random.random_range(0..count as u32) as usize;
        let (across, tiles) = (n / tile.n, m / tile.m * (n / tile.n));
        let corner = |index: usize| (index / across * tile.m, index % across * tile.n);
        let victim = below(tiles);
        let (first, second) = (
            corner(victim),
            corner((victim + 1 + below(tiles - 1)) % tiles),
        );
        let (row, col, start) = (below(m), below(n), below(k / tile.k) * tile.k);
        let dropped: Vec<usize> = (0..start).chain(start + tile.k..k).collect();
        let doubled: Vec<usize> = (0..start + tile.k).chain(start..k).collect();
        let whole = Block::spanning(0..m, 0..n);
        let block = Block::spanning(first.0..first.0 + tile.m, first.1..first.1 + tile.n);

        let mut c = right.clone();
        let size = dtype.bytes();
        let mut paste = |to: (usize, usize), source: &Matrix, from: (usize, usize)| {
            for line in 0..tile.m {
                let bytes = &source.bytes()[((from.0 + line) * source.cols() + from.1) * size..]
                    [..tile.n * size];
                c.bytes_mut()[((to.0 + line) * n + to.1) * size..][..bytes.len()]
                    .copy_from_slice(bytes);
            }
        };
        let each = |value: &dyn Fn(usize, usize) -> f64| Matrix::from_fn(dtype, m, n, value);
        let flip = |c: &mut Matrix, bit: usize| {
            c.bytes_mut()[(row * n + col) * size + bit / 8] ^= 1 << (bit % 8)
        };
        match fault {
            Defect::Unwritten => c = poison(dtype, m, n),
            Defect::UnwrittenTile => paste(first, &poison(dtype, m, n), first),
            Defect::ZeroTile => paste(first, &Matrix::zeros(dtype, m, n), first),
            Defect::Transpose => c = other_layout(right),
            Defect::Mean => {
                let mean = whole
                    .positions()
                    .map(|(row, col)| right.get(row, col).abs())
                    .sum::<f64>()
                    / whole.len() as f64;
                c = each(&|_, _| mean);
            }
            Defect::Scale => c = each(&|row, col| 1.08 * right.get(row, col)),
            Defect::Swap => [(first, second), (second, first)]
                .into_iter()
                .for_each(|(to, from)| paste(to, right, from)),
            Defect::Rotate => (0..tiles)
                .for_each(|index| paste(corner((index + 1) % tiles), right, corner(index))),
            Defect::CopyTile => paste(first, right, second),
            Defect::RepeatedRow => c = each(&|row, col| right.get(row.min(m - 2), col)),
            Defect::RepeatedColumn => c = each(&|row, col| right.get(row, col.max(1))),
            Defect::LateStart => c.bytes_mut().rotate_right(3 * size),
            Defect::DropInTile => paste(first, &self.over(&block, &dropped), (0, 0)),
            Defect::DropEverywhere => c = self.over(&whole, &dropped),
            Defect::DoubleInTile => paste(first, &self.over(&block, &doubled), (0, 0)),
            Defect::StaleTile => paste(first, &self.previous.1, first),
            Defect::StaleLine => {
                let line = below(m * n * size / 64) * 64;
                c.bytes_mut()[line..][..64]
                    .copy_from_slice(&poison(dtype, m, n).bytes()[line..][..64]);
            }
            // The sign of a float zero is no error.
            Defect::SignBit if dtype.is_float() && right.get(row, col) == 0.0 => return None,
            Defect::SignBit => flip(&mut c, 8 * size - 1),
            Defect::SecondBit => flip(&mut c, 8 * size - 2),
            Defect::LowestBit => flip(&mut c, 0),
            Defect::Nan if !dtype.is_float() => return None,
            Defect::Nan => c.set(row, col, f64::NAN),
            Defect::ShuffledTile => {
                for (row, col) in block.positions() {
                    c.set(row, col, right.get(below(m), below(n)));
                }
            }
            _ => c = self.miscomputed(fault)?,
        }
        Some(c)
    }

    /// `block` of C, summed over `ks` alone.
    fn over(&self, block: &Block, ks: &[usize]) -> Matrix {
        let Operands { a, b } = &self.operands;
        self.device.multiply(&Operands {
            a: select(a, &block.rows, ks),
            b: select(b, ks, &block.cols),
        })
    }

    fn miscomputed(&self, fault: Defect) -> Option<Matrix> {
        let (Operands { a, b }, device) = (self.operands.clone(), self.device);
        let (dtype_in, dtype_out, (m, n)) = (a.dtype(), device.dtype_out, (a.rows(), b.cols()));
        let retyped =
            |matrix: &Matrix, dtype| reinterpret(matrix, dtype, matrix.rows(), matrix.cols());
        Some(match (fault, dtype_in) {
            (Defect::BByColumns, _) => device.multiply(&Operands {
                a,
                b: other_layout(&b),
            }),
            (Defect::AByColumns, _) => device.multiply(&Operands {
                a: other_layout(&a),
                b,
            }),
            (Defect::StaleA, _) => device.multiply(&Operands {
                a: self.previous.0.a.clone(),
                b,
            }),
            (Defect::AsUnsigned, Dtype::I8 | Dtype::I16) if dtype_in != dtype_out => {
                let modulus = f64::from(1 << (8 * dtype_in.bytes()));
                let [a, b] = [a, b].map(|x| {
                    Matrix::from_fn(Dtype::I32, x.rows(), x.cols(), |row, col| {
                        x.get(row, col).rem_euclid(modulus)
                    })
                });
                device.multiply(&Operands { a, b })
            }
            (Defect::Saturate, Dtype::I8 | Dtype::I16)
                if (dtype_in, dtype_out) != (Dtype::I8, Dtype::I32) =>
            {
                let limit = 1 << (8 * dtype_out.bytes() - 1);
                let sums = device.integers(&self.operands, |sum| sum.clamp(-limit, limit - 1));
                Matrix::from_fn(dtype_out, m, n, |row, col| sums[row * n + col])
            }
            (Defect::AsTwinType, Dtype::I16 | Dtype::Bf16) => {
                let (twin, outputs) = match dtype_in {
                    Dtype::I16 => (Dtype::Bf16, [Dtype::Bf16, Dtype::F32]),
                    _ => (Dtype::I16, [Dtype::I16, Dtype::I32]),
                };
                let device = Device {
                    dtype_out: outputs[dtype_out.bytes() / 4],
                    ..device
                };
                retyped(
                    &device.multiply(&Operands {
                        a: retyped(&a, twin),
                        b: retyped(&b, twin),
                    }),
                    dtype_out,
                )
            }
            _ => return None,
        })
    }
}

/// Stored by columns, read by rows.
fn other_layout(matrix: &Matrix) -> Matrix {
    reinterpret(
        &matrix.transposed(),
        matrix.dtype(),
        matrix.rows(),
        matrix.cols(),
    )
}
