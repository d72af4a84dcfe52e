//! A copy of the matrix in cuSPARSE's sliced ELL, where each row is padded to the longest of its slice.
#![allow(unsafe_code)]

use super::csr::Arrays;
use super::method::{CardMatrix, WARP};
use crate::csr::{MAX_INDEX, Pattern};
use crate::cuda::runtime::{Buffer, Grid, Library, Result};

pub(super) const SLICE_ROWS: usize = WARP;
const THREADS: u32 = 256;
/// With more places for each entry it cannot be the fastest, and timing it can take hours.
const MAX_PADDING: usize = 4;
/// So few places take no time, whatever they hold.
const FEW_PLACES: usize = 1 << 16;

pub(super) struct Ell {
    pub(super) starts: Buffer<u32>,
    pub(super) columns: Buffer<u32>,
    pub(super) values: Buffer<u32>,
}

/// Why the matrix gets no such copy, if it gets none.
pub(super) fn obstacle(on: &CardMatrix, pattern: &Pattern) -> Result<Option<String>> {
    let (nnz, places) = (pattern.nnz(), places(pattern));
    let bytes = places * (4 + on.precision.bytes()) + pattern.rows();
    Ok(
        if Library::Cusparse
            .require(&["cusparseCreateSlicedEll"])
            .is_err()
        {
            Some("it needs CUDA 12.1 or later".into())
        } else if nnz == 0 {
            Some("the matrix has no entries".into())
        } else if places > (MAX_PADDING * nnz).clamp(FEW_PLACES, MAX_INDEX) {
            Some(format!("it would pad {nnz} entries to {places}"))
        } else {
            (bytes > on.gpu.free_bytes()?).then(|| "the card has no room for it beside CSR".into())
        },
    )
}

fn places(pattern: &Pattern) -> usize {
    let longest = |first: usize| {
        let rows = first..pattern.rows().min(first + SLICE_ROWS);
        rows.map(|row| pattern.row(row).len()).max()
    };
    let firsts = (0..pattern.rows()).step_by(SLICE_ROWS);
    SLICE_ROWS * firsts.filter_map(longest).sum::<usize>()
}

impl Ell {
    /// For a matrix that has no [`obstacle`].
    pub(super) fn new(on: &CardMatrix, pattern: &Pattern) -> Result<Self> {
        let (csr, slices) = (&Arrays::new(on, 1), pattern.rows().div_ceil(SLICE_ROWS));
        let grid = Grid::new(pattern.rows().div_ceil(THREADS as usize), THREADS);
        let mut starts = on.gpu.zeros(slices + 1)?;
        // SAFETY: there is a size for each slice.
        unsafe {
            on.module
                .kernel("measure_ell")?
                .launch(grid, &[csr, &starts])
        }?;
        let places = on.counts_to_starts(&mut starts, slices)?;
        let (mut columns, values) = (on.gpu.zeros(places)?, on.elements(places)?);
        // cuSPARSE knows padding by a column of -1.
        columns.poison()?;
        let fill = on.module.kernel("fill_ell")?;
        // SAFETY: each slice has a place for every entry of its longest row, in each row.
        unsafe { fill.launch(grid, &[csr, &starts, &columns, &values]) }?;
        Ok(Self {
            starts,
            columns,
            values,
        })
    }

    pub(super) fn bytes(&self) -> usize {
        4 * (self.starts.len() + self.columns.len() + self.values.len())
    }
}
