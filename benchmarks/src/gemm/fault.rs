//! Faults to plant, which show that the check and the error handling work.

use kernels::{Complex64, Scalar};
use measure::{Error, Result};
use strum::{EnumString, VariantNames};

use super::inputs::Init;
use super::layout::Layout;
use crate::harness::expected;

/// A fault of the last rank that owns any of C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", parse_err_ty = String, parse_err_fn = expected::<Fault>)]
pub enum Fault {
    /// Its last element is too large: by 1, or among reals by the largest magnitude in its row.
    WrongElement,
    /// Its first two tiles have changed places, as far as they have the same shape.
    MisplacedTile,
    /// It leaves out a k-tile.
    DroppedStep,
    /// Its device fails in the middle of the product.
    DeviceError,
}

impl Fault {
    /// Whether this rank is the one to have the fault.
    pub(super) fn strikes(layout: &Layout) -> bool {
        let Layout {
            size,
            tile,
            grid,
            place,
            ..
        } = *layout;
        let last = |len: usize, tile, parts| len.div_ceil(tile).min(parts) - 1;
        place == (last(size.m, tile.m, grid.0), last(size.n, tile.n, grid.1))
    }

    /// How much of the last step, `depth` deep, is computed.
    pub(super) fn last_depth(self, depth: usize, layout: &Layout) -> Result<usize> {
        match self {
            Self::DroppedStep => Ok(depth.saturating_sub(layout.tile.k)),
            Self::DeviceError => Err(Error::device("the device failed, as --inject asked")),
            Self::WrongElement | Self::MisplacedTile => Ok(depth),
        }
    }

    /// Spoils the finished share `c`.
    pub(super) fn spoil<T: Scalar>(self, c: &mut [T], layout: &Layout, init: Init) -> Result<()> {
        let ([m, n], tile) = (layout.widths(), layout.tile);
        match self {
            Self::WrongElement if init.is_real() => {
                let sizes = c[(m - 1) * n..].iter().map(|value| value.widen().norm());
                let largest = sizes.fold(0.0, f64::max);
                c[m * n - 1] += T::narrow(largest.into());
            }
            Self::WrongElement => c[m * n - 1] += T::narrow(Complex64::ONE),
            Self::MisplacedTile => {
                let (down, across) = match (n > tile.n, m > tile.m) {
                    (true, _) => (0, tile.n),
                    (_, true) => (tile.m, 0),
                    _ => {
                        return Err(Error::input(
                            "--inject misplaced-tile needs a rank with two tiles of C",
                        ));
                    }
                };
                for row in 0..tile.m.min(m - down) {
                    for col in 0..tile.n.min(n - across) {
                        c.swap(row * n + col, (row + down) * n + col + across);
                    }
                }
            }
            Self::DroppedStep | Self::DeviceError => {}
        }
        Ok(())
    }
}
