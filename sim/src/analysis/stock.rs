//! The builds of the stock kernel, and which of them fit a design's cores.
//!
//! The widths of the elements and the micro-tile follow from the one stock build whose layout the
//! memory tiles produce.

use designs::{Dtype, Layout, Shape, Target};

use super::geometry::Geometry;
use super::shape;
use crate::StockKernel;

pub(super) const OPERANDS: [char; 3] = ['A', 'B', 'C'];

/// The micro-tile of a kernel that works element by element.
pub(super) const SCALAR: Shape = Shape::new(1, 1, 1);

/// The device that the stock `kernel` is built for.
pub(super) fn target_of(kernel: &StockKernel) -> Option<Target> {
    let builds_it = |&target: &Target| {
        target.micro_tile(kernel.dtype_in, kernel.bfp16) == Some(kernel.micro_tile)
    };
    Target::ALL.iter().copied().find(builds_it)
}

/// Every vectorised kernel that fits the cores' buffers, row-major ones first, or why none does.
pub(super) fn vector_kernels(geometry: Geometry) -> Result<Vec<StockKernel>, String> {
    let bytes = geometry.cores[0].ports.bytes();
    let (mut fitting, mut closest) = (Vec::new(), None);
    for kernel in kernels_of_size(bytes) {
        match geometry.first_misfit(&kernel) {
            None => fitting.push(kernel),
            misfit => closest = closest.max(misfit),
        }
    }
    if !fitting.is_empty() {
        return Ok(fitting);
    }
    // The kernel that came closest says which operand is to blame.
    let Some(operand) = closest else {
        let [a, b, c] = bytes;
        return Err(format!(
            "the cores' buffers, of {a} and {b} bytes in and {c} out, are not the m x k, k x n \
             and m x n tiles of a stock matrix-matrix kernel"
        ));
    };
    let name = OPERANDS[operand];
    if geometry
        .cores
        .iter()
        .all(|core| core.rhythm(operand).is_none())
    {
        return Err(format!(
            "{name} does not get through between the shims and any core"
        ));
    }
    Err(format!(
        "{name} is not rearranged into the micro-tiles of a stock kernel between the shims and \
         the cores (the host may be meant to tile it, or the kernel is another)"
    ))
}

/// The kernels whose tiles of A, B and C have these sizes.
fn kernels_of_size(bytes: [usize; 3]) -> Vec<StockKernel> {
    let mut kernels = Vec::new();
    for &(dtype_in, dtype_out) in Dtype::PAIRS {
        let Some(tile) = shape::of_bytes(bytes, dtype_in, dtype_out) else {
            continue;
        };
        let divides = |(micro, _): &(Shape, bool)| {
            tile.m % micro.m + tile.k % micro.k + tile.n % micro.n == 0
        };
        let builds = (Target::ALL.iter())
            .flat_map(|&target| [(target, false), (target, true)])
            .filter_map(|(target, bfp16)| Some((target.micro_tile(dtype_in, bfp16)?, bfp16)));
        for (micro_tile, bfp16) in builds.filter(divides) {
            for &c_layout in Layout::ALL {
                kernels.extend(Layout::ALL.iter().map(|&b_layout| StockKernel {
                    tile,
                    micro_tile,
                    dtype_in,
                    dtype_out,
                    b_layout,
                    c_layout,
                    bfp16,
                }));
            }
        }
    }
    kernels
}
