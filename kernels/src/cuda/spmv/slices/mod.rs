//! Slices, the layout for matrices whose neighbouring rows use neighbouring columns. It wins by
//! moving fewer bytes than CSR. `slice.cuh` describes the data, which the card builds.
#![allow(unsafe_code)]

use bytemuck::{Pod, Zeroable};

use super::csr::Arrays;
use super::method::{BUILD_THREADS, CardMatrix, GROUP_ENTRIES, LINE_WORDS, Method, WINDOW, warps};
use crate::csr::Pattern;
use crate::cuda::runtime::{Argument, Buffer, GpuKernel, Grid, Result};

/// Many, so that a multiprocessor's slices are neighbours and share x in its cache.
pub(super) const THREADS: u32 = 384;

/// `Slice` of `slice.cuh`, which only the card reads.
type Slice = [u32; 8];

/// How much one warp is given to do.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Limits {
    /// A multiple of a warp's lanes.
    pub(super) entries: u32,
    diagonals: u32,
    /// A list takes at most one in so many of the entries that are left.
    taper: u32,
}

impl Limits {
    /// One load for each lane.
    const SHORTEST: Self = Self {
        entries: GROUP_ENTRIES as u32,
        diagonals: 8,
        taper: 1,
    };
    /// Short enough still that the warps of a large matrix finish together.
    pub(super) const LONGEST: Self = Self {
        entries: 1536,
        diagonals: 128,
        taper: 1,
    };

    /// Limits that leave a multiprocessor 20 warps or more. With fewer, the time is that of the
    /// longest chain of loads, and not of the bytes.
    pub(super) fn suiting(pattern: &Pattern, multiprocessors: u32) -> Self {
        let each = pattern.nnz() as u32 / multiprocessors;
        let (least, most) = (Self::SHORTEST, Self::LONGEST);
        // Long lists pay only where they fill the card more than once.
        let entries = (each / 20).min(1024).max(each / 64);
        let entries = entries.next_multiple_of(least.entries);
        Self {
            entries: entries.clamp(least.entries, most.entries),
            diagonals: (each / 4096).clamp(least.diagonals, most.diagonals),
            taper: 8 * multiprocessors,
        }
    }
}

/// `Totals` of `build.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Totals {
    lines: u32,
    /// The number of slices up to the last piece of a long row.
    pieces_end: u32,
    /// The entries in each of [`CODINGS`].
    entries: [u32; 5],
}

const CODINGS: [&str; 5] = [
    "on diagonals",
    "16-bit indices",
    "32-bit indices",
    "in runs",
    "in blocks",
];

pub(super) struct Slices {
    slices: Buffer<Slice>,
    /// Their data, and then a `Piece` for each up to the last of a long row.
    words: Buffer<u32>,
    pieces: u64,
    kept: u32,
    last_column: u32,
    description: String,
    grid: Grid,
    kernel: GpuKernel,
}

impl Slices {
    pub(super) fn new(on: &CardMatrix, pattern: &Pattern, limits: Limits) -> Result<Self> {
        let (csr, kernel) = (&Arrays::new(on, 1), |name| on.module.kernel(name));
        // Allocations are much of a small matrix's set-up, so one holds the windows' counts with
        // their total, their diagonals, and the totals.
        let windows = pattern.rows().div_ceil(WINDOW);
        let totals_at = 2 * windows + 1;
        let mut notes = on.gpu.zeros(totals_at + size_of::<Totals>() / 4)?;
        let [diagonals, totals] = [windows + 1, totals_at].map(|at| notes.address(at));
        let by_window = warps(windows, BUILD_THREADS);
        // SAFETY: each window has its two words.
        unsafe { kernel("count_slices")?.launch(by_window, &[csr, &limits, &notes, &diagonals]) }?;

        let slices = on.gpu.zeros(on.counts_to_starts(&mut notes, windows)?)?;
        let (by_slice, count) = (warps(slices.len(), BUILD_THREADS), slices.len() as u32);
        // SAFETY: the cuts are those that were counted.
        unsafe {
            kernel("cut_slices")?
                .launch(by_window, &[csr, &limits, &notes, &diagonals, &slices])?;
            kernel("measure_slices")?.launch(by_slice, &[csr, &slices, &count, &totals])?;
        }
        let mut totals = [Totals::zeroed()];
        notes.read(totals_at, bytemuck::cast_slice_mut(&mut totals))?;
        let [
            Totals {
                lines,
                pieces_end,
                entries,
            },
        ] = totals;

        let pieces_at = lines as usize * LINE_WORDS;
        let words = (on.gpu).zeros(pieces_at + pieces_end as usize * on.piece_words())?;
        // SAFETY: each slice has the lines that it was measured to need.
        unsafe { kernel("fill_slices")?.launch(by_slice, &[csr, &slices, &count, &words]) }?;
        Ok(Self {
            grid: warps(slices.len(), THREADS),
            slices,
            pieces: words.address(pieces_at),
            kept: on.kept_share(&words),
            words,
            last_column: pattern.cols().saturating_sub(1) as u32,
            description: describe(entries, pattern.nnz()),
            kernel: kernel("slices")?,
        })
    }
}

/// Names each coding that holds at least one entry in a hundred.
fn describe(entries: [u32; 5], nnz: usize) -> String {
    let shares = entries.map(|count| 100.0 * f64::from(count) / nnz as f64);
    let shown = (shares.into_iter().zip(CODINGS)).filter(|&(share, _)| share >= 1.0);
    let shown: String = shown
        .map(|(share, name)| format!(", {share:.0}% {name}"))
        .collect();
    format!("slices{shown}")
}

impl Method for Slices {
    fn describe(&self) -> String {
        self.description.clone()
    }

    fn layout_bytes(&self) -> Option<usize> {
        Some(self.slices.len() * size_of::<Slice>() + self.words.len() * 4)
    }

    fn queue(&mut self, x: u64, y: u64) -> Result<()> {
        let count = self.slices.len() as u32;
        let arguments: [&dyn Argument; _] = [
            &self.slices,
            &count,
            &self.words,
            &self.kept,
            &self.last_column,
            &self.pieces,
            &x,
            &y,
        ];
        // SAFETY: the slices describe `words`, name only rows and columns of the matrix, and
        // have scratch up to the last piece.
        unsafe { self.kernel.launch(self.grid, &arguments) }
    }
}
