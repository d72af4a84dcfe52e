//! Writes A, B and C from rank 0 a piece at a time, so that no rank ever holds a whole matrix.

use std::io;
use std::ops::Range;
use std::path::Path;

use files::npy;
use files::npy::Storable;
use kernels::Scalar;
use kernels::dense::runs;
use kernels::gemm::Extent;
use measure::Result;
use measure::observer::Observer;
use rayon::prelude::*;

use super::inputs::Operand;
use super::layout::Layout;
use super::world::World;

/// The elements of a piece: a run of the matrix in row-major order.
const PIECE: usize = 1 << 20;

/// Every rank calls this with its share of `c`.
pub(super) fn save<T: Scalar + Storable>(
    folder: &Path,
    world: &World,
    layout: &Layout,
    [a, b]: [Operand; 2],
    c: &[T],
) -> Result<()> {
    let Extent { m, n, k } = layout.size;
    let gather = |piece: Range<usize>| {
        world.gather(&c[own_before(layout, piece.start)..own_before(layout, piece.end)])
    };
    if world.rank() > 0 {
        return runs(0..m * n, PIECE).try_for_each(|piece| gather(piece).map(drop));
    }
    files::output::as_set(folder, |folder| {
        write::<T>(&folder.join("a.npy"), world.observer, [m, k], |piece| {
            Ok(piece
                .into_par_iter()
                .map(|at| a.value((at % k) as u32, (at / k) as u32))
                .collect())
        })?;
        write::<T>(&folder.join("b.npy"), world.observer, [k, n], |piece| {
            Ok(piece
                .into_par_iter()
                .map(|at| b.value((at / n) as u32, (at % n) as u32))
                .collect())
        })?;
        write(&folder.join("c.npy"), world.observer, [m, n], |piece| {
            let mut parts: Vec<_> = gather(piece.clone())?
                .into_iter()
                .map(Vec::into_iter)
                .collect();
            Ok(piece
                .filter_map(|at| parts[layout.owner(at / n, at % n)].next())
                .collect())
        })
    })
}

/// How many of this rank's elements come before element `at` of C. Its share keeps their order.
fn own_before(layout: &Layout, at: usize) -> usize {
    let (rows, cols) = (layout.rows(), layout.cols());
    let (row, col) = (at / layout.size.n, at % layout.size.n);
    rows.count_below(row) * cols.len()
        + if rows.holds(row) {
            cols.count_below(col)
        } else {
            0
        }
}

fn write<T: Storable>(
    path: &Path,
    observer: &dyn Observer,
    shape: [usize; 2],
    values: impl Fn(Range<usize>) -> Result<Vec<T>>,
) -> Result<()> {
    npy::write_with::<T>(path, &shape, npy::Order::RowMajor, |out| {
        runs(0..shape[0] * shape[1], PIECE).try_for_each(|piece| {
            let values = observer
                .checkpoint()
                .and_then(|()| values(piece))
                .map_err(io::Error::other)?;
            out.write_all(bytemuck::cast_slice(&values))
        })
    })
}
