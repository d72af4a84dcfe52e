//! Panels, the layout for scattered columns.
//!
//! A gather of x moves a 32-byte sector from the L2 cache for each entry, and that traffic is the
//! limit. A panel is as many rows as shared memory has room to sum, visited in column order:
//! entries that share a sector meet in one load, and all blocks sweep x together, so even an x
//! larger than the cache is read from memory about once for each wave of blocks.
#![allow(unsafe_code)]

mod plan;

use bytemuck::{Pod, Zeroable};

use super::carries::Carries;
use super::csr::Arrays;
use super::method::{CardMatrix, GROUP_ENTRIES, LINE_WORDS, Method, SCAN_THREADS};
use crate::csr::Pattern;
use crate::cuda::runtime::{Buffer, GpuKernel, Grid, Result};
use plan::{EXTRA_SLOTS, Panel, plan};

pub(super) const THREADS: u32 = 1024;
const BUILD_THREADS: u32 = 256;
/// A key has 16 bits for the slot.
const MAX_SLOTS: usize = 1 << 16;
/// And 16 for the column, which span two segments.
pub(super) const SEGMENT_BITS: u32 = 15;
/// A bucket is to hold about so many entries of a panel, and is no narrower than a sector of x.
const BUCKET_ENTRIES: usize = 4;
const MIN_BUCKET_BITS: u32 = 3;

/// `Buckets` of `build.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Buckets {
    tables: u64,
    bits: u32,
    segments: u32,
    blocks_each: u32,
    unused: u32,
}

pub(super) struct Panels {
    panels: Buffer<Panel>,
    words: Buffer<u32>,
    carries: Carries,
    grid: Grid,
    kernel: GpuKernel,
}

impl Panels {
    pub(super) fn new(on: &CardMatrix, pattern: &Pattern) -> Result<Self> {
        let (card, value_bytes) = (on.gpu.properties(), on.precision.bytes());
        let slots = (card.shared_bytes_per_block as usize / value_bytes).min(MAX_SLOTS);
        let points = plan(
            pattern,
            card.multiprocessors as usize,
            slots - EXTRA_SLOTS - 1,
        );
        let segments = pattern.cols().div_ceil(1 << SEGMENT_BITS);
        let (mut panels, mut lines) = (Vec::new(), 0);
        for ends in points.windows(2) {
            let panel = Panel::between(ends[0], ends[1]);
            let (line, entries) = (lines as u32, panel.entries as usize);
            // A group that ends early is two segments from the next that does.
            let groups = (entries / GROUP_ENTRIES + segments.div_ceil(2) + 1).min(entries);
            let long_rows = entries / panel.slot_entries as usize;
            let words = groups * (GROUP_ENTRIES * (value_bytes / 4 + 1) + 1) + 3 * long_rows;
            lines += words.div_ceil(LINE_WORDS);
            panels.push(Panel { line, ..panel });
        }
        let kernel = on.module.kernel("panels")?;
        kernel.allow_shared_bytes(card.shared_bytes_per_block)?;
        let most = |of: fn(&Panel) -> u32| panels.iter().map(of).max().unwrap_or(0);
        let built = Self {
            grid: Grid {
                shared_bytes: most(|panel| panel.slots) * value_bytes as u32,
                ..Grid::new(panels.len(), THREADS)
            },
            panels: on.gpu.upload(&panels)?,
            words: on.gpu.zeros(lines * LINE_WORDS)?,
            carries: Carries::new(on, pattern, &points[1..])?,
            kernel,
        };
        built.fill(on, segments, most(|panel| panel.entries))?;
        Ok(built)
    }

    fn fill(&self, on: &CardMatrix, segments: usize, most_entries: u32) -> Result<()> {
        let (count, columns) = (self.panels.len(), segments << SEGMENT_BITS);
        let width = (columns * BUCKET_ENTRIES).div_ceil(most_entries.max(1) as usize);
        let bits = (width.next_power_of_two().ilog2()).clamp(MIN_BUCKET_BITS, SEGMENT_BITS);
        let tables = (on.gpu).zeros::<u32>(count * ((columns >> bits) + 1 + segments))?;
        let buckets = Buckets {
            tables: tables.address(0),
            bits,
            segments: segments as u32,
            blocks_each: most_entries.div_ceil(BUILD_THREADS),
            unused: 0,
        };
        let by_entry = Grid::new(count * buckets.blocks_each as usize, BUILD_THREADS);
        let by_panel = Grid::new(count, SCAN_THREADS);
        let (csr, panels, words) = (&Arrays::new(on, 1), &self.panels, &self.words);
        let kernel = |name| on.module.kernel(name);
        // SAFETY: the panels cover the matrix, and each has tables for every column and words for
        // the most groups that it can need. Dropping the tables waits for the kernels.
        unsafe {
            kernel("count_columns")?.launch(by_entry, &[csr, panels, &buckets])?;
            kernel("group_columns")?.launch(by_panel, &[panels, &buckets, words])?;
            kernel("fill_panels")?.launch(by_entry, &[csr, panels, &buckets, words])
        }
    }
}

impl Method for Panels {
    fn describe(&self) -> String {
        format!("{} panels in column order", self.panels.len())
    }

    fn layout_bytes(&self) -> Option<usize> {
        Some(self.panels.len() * size_of::<Panel>() + self.words.len() * 4)
    }

    fn queue(&mut self, x: u64, y: u64) -> Result<()> {
        let sums = &self.carries.sums;
        // SAFETY: the panels describe `words`, name only rows and columns of the matrix, and each
        // has a carry and shared memory for its slots.
        unsafe { (self.kernel).launch(self.grid, &[&self.panels, &self.words, sums, &x, &y]) }?;
        self.carries.queue(y)
    }
}
