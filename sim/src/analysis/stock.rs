//! The builds of the stock kernel, and which of them fit a design's cores.
//!
//! Nothing in a design states its element types or its micro-tile. They follow from the one stock
//! build whose layout the memory tiles produce.

use designs::generate::micro_tile;
use designs::{Dtype, Layout, Shape, Target};

use super::geometry::Geometry;
use crate::Kernel;

pub(super) const OPERANDS: [char; 3] = ['A', 'B', 'C'];

/// The device that the stock `kernel` is built for.
pub(super) fn target_of(kernel: &Kernel) -> Option<Target> {
    let builds_it = |&target: &Target| {
        micro_tile(target, kernel.dtype_in, kernel.bfp16) == Some(kernel.micro_tile)
    };
    Target::ALL.iter().copied().find(builds_it)
}

/// Every stock kernel that fits the cores' buffers, row-major ones first, or why none does.
pub(super) fn fitting_kernels(geometry: Geometry) -> Result<Vec<Kernel>, String> {
    let bytes = geometry.cores[0]
        .ports
        .0
        .each_ref()
        .map(|ring| 4 * ring.words);
    let sized = kernels_of_size(bytes);
    let misfit = |kernel: &Kernel| (0..3).find(|&operand| !geometry.is_tiled_for(kernel, operand));
    let misfits: Vec<_> = sized.iter().map(misfit).collect();
    let fitting = sized
        .iter()
        .zip(&misfits)
        .filter(|(_, misfit)| misfit.is_none());
    let fitting: Vec<Kernel> = fitting.map(|(kernel, _)| *kernel).collect();
    if !fitting.is_empty() {
        return Ok(fitting);
    }
    // The kernel that came closest says which operand is to blame.
    let Some(operand) = misfits.into_iter().flatten().max() else {
        let [a, b, c] = bytes;
        return Err(format!(
            "the cores' buffers, of {a} and {b} bytes in and {c} out, are not the m x k, k x n and m x n tiles of a stock matrix-matrix kernel"
        ));
    };
    let name = OPERANDS[operand];
    Err(
        if geometry
            .cores
            .iter()
            .all(|core| core.start(operand, 0).is_none())
        {
            format!("no route carries {name} between a shim and a core")
        } else {
            format!(
                "{name} is not rearranged into the micro-tiles of a stock kernel between the shims and the cores (it may be pre-tiled, or the kernel scalar)"
            )
        },
    )
}

/// The stock kernels, of either device, whose tiles of A, B and C have these sizes in bytes.
fn kernels_of_size(bytes: [usize; 3]) -> Vec<Kernel> {
    let mut kernels = Vec::new();
    for &(dtype_in, dtype_out) in Dtype::PAIRS {
        let Some(tile) = tile_of_size(bytes, dtype_in, dtype_out) else {
            continue;
        };
        let builds = Target::ALL
            .iter()
            .flat_map(|&target| [(target, false), (target, true)]);
        for (target, bfp16) in builds {
            let divides =
                |micro: &Shape| tile.m % micro.m + tile.k % micro.k + tile.n % micro.n == 0;
            let Some(micro_tile) = micro_tile(target, dtype_in, bfp16).filter(divides) else {
                continue;
            };
            for &c_layout in Layout::ALL {
                kernels.extend(Layout::ALL.iter().map(|&b_layout| Kernel {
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
