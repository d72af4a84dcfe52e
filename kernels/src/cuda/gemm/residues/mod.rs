//! A product by [residues](crate::residues) on the int8 tensor cores of a Hopper card.
//!
//! A survey of both operands tells the host how many moduli they need. Then, block by block, one
//! launch splits each operand, one makes the products of all planes, and one joins them into C.
#![allow(unsafe_code)]

mod blocks;
#[cfg(test)]
mod tests;
mod workspace;

use std::marker::PhantomData;

use self::blocks::{STEP, TILE, Task, plane_bytes};
pub use self::workspace::Workspace;
use self::workspace::fewest_planes;
use super::card::Window;
use crate::cpu::gemm::Update;
use crate::cuda::runtime::{Buffer, Gpu, GpuKernel, Grid, Program, Result};
use crate::dense::runs;
use crate::gemm::{Choice, Extent, MAX_DIMENSION, Method, Reason};
use crate::residues::{
    Basis, DIGIT_BITS, MAX_NORM_EXPONENT, MAX_PLANES, MAX_WORDS, SCALE_BITS, Spread, choose,
};
use crate::{Precision, Scalar};

const WARP: usize = 32;
const SURVEY_WARPS: usize = 16;
/// A warp for each 16 k of a step.
const SPLIT_THREADS: usize = STEP / 16 * WARP;
/// Eight warps multiply, and one fetches.
const PRODUCT_THREADS: usize = 9 * WARP;
/// The steps in shared memory at once, each of half a tile's rows and all its columns.
const STAGES: usize = 4;
const SHARED_BYTES: u32 = (STAGES * (TILE / 2 + TILE) * STEP) as u32;
/// Each joins four elements.
const JOIN_THREADS: usize = 256;

fn program(precision: Precision) -> Program {
    const SOURCE: &str = concat!(
        include_str!("planes.cuh"),
        include_str!("survey.cu"),
        include_str!("split.cu"),
        include_str!("products.cu"),
        include_str!("join.cu"),
    );
    Program::new("residues.cu", SOURCE, precision)
        .for_this_architecture_alone()
        .define("TILE", TILE)
        .define("STEP", STEP)
        .define("STAGES", STAGES)
        .define("SURVEY_WARPS", SURVEY_WARPS)
        .define("JOIN_THREADS", JOIN_THREADS)
        .define("MAX_PLANES", MAX_PLANES)
        .define("MAX_WORDS", MAX_WORDS)
        .define("DIGIT_BITS", DIGIT_BITS)
        .define("SCALE_BITS", SCALE_BITS)
        .define("MAX_NORM_EXPONENT", MAX_NORM_EXPONENT)
}

/// The kernels, their tables and their memory.
pub(super) struct Residues<T> {
    gpu: Gpu,
    method: Method,
    bases: Vec<Basis>,
    survey: GpuKernel,
    products: GpuKernel,
    /// A split and a join for each number of words.
    by_words: Vec<[GpuKernel; 2]>,
    /// Of each line of A, and of B, in the last survey.
    norms: [Buffer<f64>; 2],
    /// Each line's scale and its inverse, in the blocks last split.
    scales: [Buffer<[f64; 2]>; 2],
    spreads: Buffer<Spread>,
    planes: Buffer<u8>,
    element: PhantomData<T>,
}

impl<T: Scalar> Residues<T> {
    /// For a C of at most `m` by `n`.
    pub(super) fn new(gpu: &Gpu, (m, n): (usize, usize), workspace: Workspace) -> Result<Self> {
        let module = gpu.load(&program(T::PRECISION))?;
        let products = module.kernel("products")?;
        products.allow_shared_bytes(SHARED_BYTES)?;
        let pair = |words| {
            let kernel = |name| module.kernel(&format!("{name}_{words}"));
            Ok([kernel("split")?, kernel("join")?])
        };
        Ok(Self {
            gpu: gpu.clone(),
            method: workspace.method,
            bases: Basis::all(T::PRECISION),
            survey: module.kernel("survey")?,
            products,
            by_words: (1..=MAX_WORDS).map(pair).collect::<Result<_>>()?,
            norms: [gpu.zeros(m)?, gpu.zeros(n)?],
            scales: [gpu.zeros(m)?, gpu.zeros(n)?],
            spreads: gpu.zeros(m.div_ceil(WARP) + n.div_ceil(WARP))?,
            planes: gpu.zeros(workspace.bytes)?,
            element: PhantomData,
        })
    }

    /// Surveys panels whose lines are k, and waits for that, unless residues cannot pay anyway.
    pub(super) fn choose(&self, [a, b]: [Window<T>; 2]) -> Result<Choice> {
        assert!(a.lines == b.lines && a.lines.max(a.width).max(b.width) <= MAX_DIMENSION);
        let task = self.task([a, b]);
        let pays = |planes| self.method != Method::Auto || task.pays(planes, self.planes.len());
        if !pays(fewest_planes::<T>(&self.bases)) {
            return Ok(Choice::native(Reason::TooSmall));
        }
        let [norms_a, norms_b] = &self.norms;
        assert!(a.width <= norms_a.len() && b.width <= norms_b.len());
        let groups = [a, b].map(|panel| panel.width.div_ceil(WARP));
        let mut spreads = vec![Spread::EVEN; groups[0] + groups[1]];
        // SAFETY: the windows lie in live buffers, and there is room for each line and group.
        unsafe {
            self.survey.launch(
                Grid::new(spreads.len(), (SURVEY_WARPS * WARP) as u32),
                &[&a.raw(), &b.raw(), norms_a, norms_b, &self.spreads],
            )
        }?;
        self.spreads.read(0, &mut spreads)?;
        let worst = <[_; 2]>::from(spreads.split_at(groups[0]))
            .map(|spreads| spreads.iter().copied().fold(Spread::EVEN, Spread::worst));
        let choice = choose::<T>(self.method, &self.bases, worst);
        Ok(match choice.moduli {
            Some(moduli) if !pays(self.bases[moduli - 1].plane_count) => {
                Choice::native(Reason::TooManyModuli)
            }
            _ => choice,
        })
    }

    /// Queues the product of the panels last surveyed, where `a` is the part from `first_row` on.
    pub(super) fn queue(
        &self,
        c: Window<T>,
        update: Update,
        [a, b]: [Window<T>; 2],
        first_row: usize,
        moduli: usize,
    ) -> Result<()> {
        assert_eq!((c.lines, c.width, a.lines), (a.width, b.width, b.lines));
        assert!(first_row + a.width <= self.norms[0].len() && b.width <= self.norms[1].len());
        let basis = &self.bases[moduli - 1];
        let block = (self.task([a, b])).block(basis.plane_count, self.planes.len());
        let [bytes_a, bytes_b, _] = plane_bytes(block).map(|bytes| bytes * basis.plane_count);
        let planes = [0, bytes_a, bytes_a + bytes_b].map(|at| self.planes.address(at));
        for ks in runs(0..a.lines, block.k) {
            for cols in runs(0..b.width, block.n) {
                let b = b.part(ks.clone(), cols.clone());
                // SAFETY: the place has room for a block, and the lines were counted above.
                unsafe { self.split(basis, 1, b, cols.start, planes[1]) }?;
                for rows in runs(0..a.width, block.m) {
                    let a = a.part(ks.clone(), rows.clone());
                    let c = c.part(rows.clone(), cols.clone());
                    // SAFETY: likewise, and both blocks are split in the shape of `c` and `ks`.
                    unsafe {
                        self.split(basis, 0, a, first_row + rows.start, planes[0])?;
                        self.finish(basis, c, update.at_depth(ks.start), ks.len(), planes)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn task(&self, [a, b]: [Window<T>; 2]) -> Task {
        let (m, n, k) = (a.width, b.width, a.lines);
        Task::on::<T>(&self.gpu, Extent { m, n, k })
    }

    /// Queues splitting a block of A (0) or B (1), which starts at the line `first` of its survey.
    ///
    /// # Safety
    /// `to` must have room for its padded planes, and the survey's buffers for its lines.
    unsafe fn split(
        &self,
        basis: &Basis,
        which: usize,
        from: Window<T>,
        first: usize,
        to: u64,
    ) -> Result<()> {
        let blocks = from.width.next_multiple_of(TILE) / WARP * from.lines.div_ceil(STEP);
        let (norms, count) = (self.norms[which].address(first), basis.plane_count as u32);
        let (radius, scales) = (basis.radius, &self.scales[which]);
        // SAFETY: the window lies in a live buffer, and the caller vouches for the rest.
        unsafe {
            self.by_words[basis.words - 1][0].launch(
                Grid::new(blocks, SPLIT_THREADS as u32),
                &[
                    &from.raw(),
                    &norms,
                    &radius,
                    scales,
                    &to,
                    &count,
                    &basis.planes,
                ],
            )
        }
    }

    /// Queues multiplying the blocks last split, `depth` deep, and joining the result into `c`.
    ///
    /// # Safety
    /// The first two of `planes` must hold those blocks, and the third have room for that of C.
    unsafe fn finish(
        &self,
        basis: &Basis,
        c: Window<T>,
        update: Update,
        depth: usize,
        [a, b, residues]: [u64; 3],
    ) -> Result<()> {
        let [rows, cols] = [c.lines, c.width].map(|len| len.div_ceil(TILE));
        let clusters = self.gpu.properties().multiprocessors as usize / 2;
        let products = Grid {
            blocks: 2 * clusters.min(rows * cols * basis.plane_count),
            threads: PRODUCT_THREADS as u32,
            shared_bytes: SHARED_BYTES,
        };
        let join = Grid::new(
            rows * cols * TILE * TILE / (4 * JOIN_THREADS),
            JOIN_THREADS as u32,
        );
        let [rows, cols, steps, count] =
            [rows, cols, depth.div_ceil(STEP), basis.plane_count].map(|count| count as u32);
        let (add, [scales_a, scales_b]) = (u32::from(update == Update::Accumulate), &self.scales);
        // SAFETY: the window lies in a live buffer, and the caller vouches for the rest.
        unsafe {
            self.products.launch(
                products,
                &[
                    &a,
                    &b,
                    &residues,
                    &rows,
                    &cols,
                    &steps,
                    &count,
                    &basis.planes,
                ],
            )?;
            self.by_words[basis.words - 1][1].launch(
                join,
                &[
                    &residues,
                    scales_a,
                    scales_b,
                    &c.raw(),
                    &add,
                    &count,
                    &basis.joining,
                ],
            )
        }
    }
}
