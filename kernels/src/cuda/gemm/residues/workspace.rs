//! Whether a rank's products may use residues, and how much device memory they get.

use super::blocks::{Task, plane_bytes};
use crate::Scalar;
use crate::cuda::runtime::{Error, Gpu, Result};
use crate::gemm::{Extent, Method, Reason};
use crate::residues::{Basis, Spread, choose};

/// The only compute capability that has `wgmma`.
pub(super) const ARCHITECTURE: u32 = 90;
/// Blocks of this size are so large that more memory gains nothing.
const MAX_BYTES: usize = 8 << 30;

/// A method, and the device memory that it takes beside the matrices.
#[derive(Clone, Copy, Debug)]
pub struct Workspace {
    pub(super) method: Method,
    pub(super) bytes: usize,
    /// Set if every product will be native.
    pub(in crate::cuda::gemm) refusal: Option<Reason>,
}

impl Workspace {
    /// One tile and step of the most planes.
    pub const MIN_BYTES: usize = 6 << 20;
    /// That of [`Method::Native`].
    pub const NONE: Self = Self::refused(Reason::Asked);

    /// For products of at most `size`. It keeps within `spare` bytes, except that
    /// [`Method::Residues`] takes [`Self::MIN_BYTES`] at least.
    pub fn new<T: Scalar>(gpu: &Gpu, method: Method, size: Extent, spare: usize) -> Result<Self> {
        let card = gpu.properties();
        match (method, card.architecture) {
            (Method::Native, _) => return Ok(Self::NONE),
            (_, ARCHITECTURE) => {}
            (Method::Auto, _) => return Ok(Self::refused(Reason::NoInstructions)),
            (Method::Residues, other) => {
                return Err(Error::Unsupported(format!(
                    "residues need the int8 instructions of compute capability 9.0, and the {} has {}.{}",
                    card.name,
                    other / 10,
                    other % 10
                )));
            }
        }
        let bases = Basis::all(T::PRECISION);
        let fewest = fewest_planes::<T>(&bases);
        // Room for a little spread. With more, the blocks are smaller.
        let whole = plane_bytes(size).iter().sum::<usize>();
        let wanted = whole.saturating_mul(fewest + 2).min(MAX_BYTES);
        let bytes = wanted.min(spare).max(Self::MIN_BYTES);
        let task = Task::on::<T>(gpu, size);
        Ok(match method {
            Method::Auto if !task.pays(fewest, MAX_BYTES) => Self::refused(Reason::TooSmall),
            Method::Auto if bytes > spare || !task.pays(fewest, bytes) => {
                Self::refused(Reason::NoMemory)
            }
            _ => Self {
                method,
                bytes,
                refusal: None,
            },
        })
    }

    /// The device memory that it takes.
    pub fn bytes(self) -> usize {
        self.bytes
    }

    const fn refused(reason: Reason) -> Self {
        Self {
            method: Method::Native,
            bytes: 0,
            refusal: Some(reason),
        }
    }
}

/// The planes for operands with no spread at all.
pub(super) fn fewest_planes<T: Scalar>(bases: &[Basis]) -> usize {
    let choice = choose::<T>(Method::Residues, bases, [Spread::EVEN; 2]);
    bases[choice.moduli.unwrap_or(bases.len()) - 1].plane_count
}
