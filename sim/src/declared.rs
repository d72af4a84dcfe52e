//! What the user says about a design that its files cannot show.

use designs::program::Arithmetic;
use designs::{Dtype, Layout, Problem, Rounding, Shape};

use crate::StockKernel;

/// The user's word on a design; `None` where none was given.
///
/// An [`Analysis`](crate::Analysis) uses it only to choose between readings that fit the design
/// equally well. A [`Simulator`](crate::Simulator) also takes from it whatever no descriptor can
/// show: integer or float for types of one width, bfp16 and the rounding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Declared {
    /// M, K and N.
    pub sizes: [Option<usize>; 3],
    /// The element type of A and B.
    pub dtype_in: Option<Dtype>,
    /// The element type of C.
    pub dtype_out: Option<Dtype>,
    /// How B is stored.
    pub b_layout: Option<Layout>,
    /// How C is stored.
    pub c_layout: Option<Layout>,
    /// Whether bf16 is multiplied as block floats. By default the micro-tile decides.
    pub bfp16: Option<bool>,
    /// How floats are narrowed. The default is floor.
    pub rounding: Option<Rounding>,
}

/// A program's word, which never touches sizes or layouts.
impl From<Arithmetic> for Declared {
    fn from(shown: Arithmetic) -> Self {
        Self {
            dtype_in: shown.dtype_in,
            dtype_out: shown.dtype_out,
            bfp16: shown.dtype_in.map(|_| shown.bfp16),
            rounding: shown.rounding,
            ..Self::default()
        }
    }
}

impl Declared {
    /// How many of the declared types and layouts `kernel` has.
    pub(crate) fn agreement(&self, kernel: &StockKernel) -> usize {
        usize::from(self.dtype_in == Some(kernel.dtype_in))
            + usize::from(self.dtype_out == Some(kernel.dtype_out))
            + usize::from(self.b_layout == Some(kernel.b_layout))
            + usize::from(self.c_layout == Some(kernel.c_layout))
    }

    /// How many of the declared sizes, types and layouts `problem` has.
    pub(crate) fn agreement_with(&self, problem: &Problem) -> usize {
        let Shape { m, k, n } = problem.shape;
        let sizes = self.sizes.into_iter().zip([m, k, n]);
        sizes.filter(|&(given, size)| given == Some(size)).count()
            + usize::from(self.dtype_in == Some(problem.dtype_in))
            + usize::from(self.dtype_out == Some(problem.dtype_out))
            + usize::from(self.b_layout == Some(problem.b_layout))
            + usize::from(self.c_layout == Some(problem.c_layout))
    }

    /// The kernel that the simulator's cores run in place of the inferred one.
    pub(crate) fn overriding(&self, inferred: StockKernel) -> StockKernel {
        let kernel = match inferred.reinterpreted() {
            Some(other) if self.agreement(&other) > self.agreement(&inferred) => other,
            _ => inferred,
        };
        let bfp16 = kernel.dtype_in.is_float() && self.bfp16.unwrap_or(kernel.bfp16);
        StockKernel { bfp16, ..kernel }
    }
}
