//! The builds of the stock kernel, and which of them fit a design's cores.
//!
//! Nothing in a design states its element types or its micro-tile. They follow from the one stock
//! build whose layout the memory tiles produce.

use designs::{Dtype, Layout, Shape, Target};

use super::geometry::Geometry;
use crate::StockKernel;
use crate::kernel::Tiling;
use crate::processor::Ring;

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
    let builds = |dtype_in| {
        let settings = Target::ALL
            .iter()
            .flat_map(|&target| [(target, false), (target, true)]);
        settings
            .filter_map(|(target, bfp16)| Some((target.micro_tile(dtype_in, bfp16)?, bfp16)))
            .collect()
    };
    let (mut fitting, mut closest) = (Vec::new(), None);
    for kernel in kernels_of_size(bytes, builds) {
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

/// Every scalar kernel that fits the cores' buffers. Their tiles are plain matrices.
pub(super) fn scalar_kernels(geometry: Geometry) -> Vec<StockKernel> {
    let mut kernels = kernels_of_size(geometry.cores[0].ports.bytes(), |_| vec![(SCALAR, false)]);
    kernels.retain(|kernel| {
        let is_whole_words =
            |(tiling, ring): (&Tiling, &Ring)| tiling.lines > 1 && tiling.words() == ring.words;
        kernel
            .tilings()
            .iter()
            .zip(&geometry.cores[0].ports.0)
            .all(is_whole_words)
            && geometry.first_misfit(kernel).is_none()
    });
    kernels
}

/// The kernels whose tiles of A, B and C have these sizes. `builds` gives the micro-tiles of an
/// input type, each with whether it multiplies block floats.
fn kernels_of_size(
    bytes: [usize; 3],
    builds: impl Fn(Dtype) -> Vec<(Shape, bool)>,
) -> Vec<StockKernel> {
    let mut kernels = Vec::new();
    for &(dtype_in, dtype_out) in Dtype::PAIRS {
        let Some(tile) = tile_of_size(bytes, dtype_in, dtype_out) else {
            continue;
        };
        let divides = |(micro, _): &(Shape, bool)| {
            tile.m % micro.m + tile.k % micro.k + tile.n % micro.n == 0
        };
        for (micro_tile, bfp16) in builds(dtype_in).into_iter().filter(divides) {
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

fn tile_of_size([a, b, c]: [usize; 3], dtype_in: Dtype, dtype_out: Dtype) -> Option<Shape> {
    let (mk, kn, mn) = (
        a / dtype_in.bytes(),
        b / dtype_in.bytes(),
        c / dtype_out.bytes(),
    );
    let m = (mk * mn / kn).isqrt();
    let (k, n) = (mk.checked_div(m)?, mn / m);
    ((m * k, k * n, m * n) == (mk, kn, mn)).then_some(Shape::new(m, k, n))
}
