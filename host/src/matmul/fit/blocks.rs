//! Launches a design once for each block of a product.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytemuck::cast_slice_mut;
use designs::{Dtype, Layout, Shape};
use measure::observer::Observer;
use measure::{Error, Result};

use super::bound::BoundB;
use super::sums::Sums;
use super::view::View;
use crate::matmul::session::Session;
use crate::npu::{Launch, Unfinished};

/// What a product took of the device.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Usage {
    /// How often the design was launched.
    pub launches: u64,
    /// The share of those launches' multiply-adds that went to padding, from 0 to 1.
    pub padding: f64,
    /// The time of the launches alone.
    pub elapsed: Duration,
}

impl Usage {
    /// That of `count` products of shape `product`, before any time is spent.
    pub(super) fn of(design: Shape, product: Shape, count: usize) -> Self {
        let blocks = [
            product.m.div_ceil(design.m),
            product.k.div_ceil(design.k),
            product.n.div_ceil(design.n),
        ];
        let each: f64 = blocks.iter().map(|&blocks| blocks as f64).product();
        let launches = (each * count as f64) as u64;
        Self {
            launches,
            padding: match launches {
                0 => 0.0,
                _ => 1.0 - product.macs() / (each * design.macs()),
            },
            elapsed: Duration::ZERO,
        }
    }
}

/// The B of a product.
#[derive(Clone, Copy)]
pub(in crate::matmul) enum Right<'a> {
    View(&'a View<'a>),
    Bound(&'a BoundB),
}

/// What the device finds in its C before the first launch for a block; later ones find zeros.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::matmul) enum Start {
    /// As the C++ host has it; a design may accumulate into C, or leave part of it unwritten.
    Zeros,
    /// What the caller's C holds, so that poison stays where no launch writes.
    CallersC,
}

/// Host memory for one block and its sums, which is all that a product of any size needs.
pub(in crate::matmul) struct Blocks {
    /// Tells the B that these blocks bound from another device's.
    pub(super) id: u64,
    /// Words, so that it is aligned for every element type.
    staging: Vec<u32>,
    sums: Sums,
}

/// The rows, the stretch of K and the columns of one launch.
struct Block {
    rows: Range<usize>,
    ks: Range<usize>,
    cols: Range<usize>,
}

impl Blocks {
    pub(in crate::matmul) fn new() -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Self {
            id: MADE.fetch_add(1, Ordering::Relaxed),
            staging: Vec::new(),
            sums: Sums::default(),
        }
    }

    /// Sets the row-major `c` to `a` times `b`. It stops at a launch that does not finish.
    pub(in crate::matmul) fn multiply(
        &mut self,
        session: &mut Session,
        (a, b): (&View, Right),
        (c, dtype_out): (&mut [u8], Dtype),
        start: Start,
        observer: &dyn Observer,
    ) -> Result<Result<Usage, Unfinished>> {
        let problem = session.problem;
        check_type("A", a.dtype(), problem.dtype_in)?;
        check_type("C", dtype_out, problem.dtype_out)?;
        let (n, count) = match b {
            Right::View(b) => {
                check_type("B", b.dtype(), problem.dtype_in)?;
                a.check_times(&b.shape())?;
                (b.cols(), b.matrices())
            }
            Right::Bound(b) if b.owner == self.id => {
                a.check_times(&b.shape)?;
                (b.shape[1], 1)
            }
            Right::Bound(_) => return Err(Error::input("B was bound by another `Matmul`")),
        };
        let length = c.len() / dtype_out.bytes();
        if a.rows().checked_mul(n) != Some(length) {
            return Err(Error::input(format!(
                "C has {length} elements, but the product has {} x {n}",
                a.rows()
            )));
        }
        let shape = Shape::new(a.rows() / count.max(1), a.cols(), n);
        let mut usage = Usage::of(problem.shape, shape, count);
        if usage.launches == 0 {
            c.fill(0);
            return Ok(Ok(usage));
        }
        for (index, c) in c.chunks_exact_mut(c.len() / count).enumerate() {
            let part;
            let b = match b {
                Right::View(b) => {
                    part = b.part(index, count);
                    Right::View(&part)
                }
                bound => bound,
            };
            let operands = (&a.part(index, count), b);
            match self.multiply_one(session, operands, (c, shape), start, observer)? {
                Launch::Completed(elapsed) => usage.elapsed += elapsed,
                Launch::Unfinished(launch) => return Ok(Err(launch)),
            }
        }
        Ok(Ok(usage))
    }

    fn multiply_one(
        &mut self,
        session: &mut Session,
        (a, b): (&View, Right),
        (c, shape): (&mut [u8], Shape),
        start: Start,
        observer: &dyn Observer,
    ) -> Result<Launch> {
        let problem = session.problem;
        let design = problem.shape;
        let terms = shape.k.div_ceil(design.k);
        let (mut a_on_device, mut b_on_device) = (None, None);
        let mut total = Duration::ZERO;
        for block in order(shape, design, matches!(b, Right::Bound(_))) {
            observer.checkpoint()?;
            let Block { rows, ks, cols } = &block;
            let term = ks.start / design.k;
            // Rows do not mix, so those below the block's may hold anything.
            if a_on_device.replace((rows.start, term)) != Some((rows.start, term)) {
                let bytes = self.padded(a, rows.clone(), ks.clone(), (rows.len(), design.k));
                session
                    .loaded
                    .npu
                    .write(session.loaded.buffers.a, 0, bytes)?;
            }
            let place = cols.start / design.n * terms + term;
            match b {
                _ if b_on_device.replace(place) == Some(place) => {}
                Right::Bound(b) => session
                    .loaded
                    .npu
                    .recall(session.loaded.buffers.b, &b.blocks[place])?,
                Right::View(b) => {
                    let bytes = self.block_of_b(&problem, b, ks.clone(), cols.clone());
                    session
                        .loaded
                        .npu
                        .write(session.loaded.buffers.b, 0, bytes)?;
                }
            }
            if start == Start::CallersC && term == 0 {
                let c = View::dense(c, problem.dtype_out, shape.m, shape.n);
                session.write_c(self.padded(
                    &c,
                    rows.clone(),
                    cols.clone(),
                    (design.m, design.n),
                ))?;
            } else {
                session.clear_c(rows_moved(session, rows))?;
            }
            match session.loaded.launch(observer)? {
                Launch::Completed(elapsed) => total += elapsed,
                unfinished => {
                    if term == 0 {
                        self.collect(session, &block, (0, 1), c, shape.n)?;
                    }
                    return Ok(unfinished);
                }
            }
            self.collect(session, &block, (term, terms), c, shape.n)?;
        }
        Ok(Launch::Completed(total))
    }

    /// Reads one of a block's terms. With the last, their sum goes to `c`, whose rows are `n` long.
    fn collect(
        &mut self,
        session: &mut Session,
        Block { rows, cols, .. }: &Block,
        (term, terms): (usize, usize),
        c: &mut [u8],
        n: usize,
    ) -> Result<()> {
        let dtype = session.problem.dtype_out;
        let (size, moved) = (dtype.bytes(), rows_moved(session, rows));
        let line = session.problem.shape.n * size;
        let c = &mut c[rows.start * n * size..rows.end * n * size];
        if terms == 1 && n * size == line && moved == rows.len() {
            return session.read_c_into(c);
        }
        let block = bytes_of(&mut self.staging, moved * line);
        session.read_c_into(block)?;
        let block = &mut block[..rows.len() * line];
        self.sums.add(dtype, block, term, terms);
        if term + 1 == terms {
            for (to, from) in c.chunks_exact_mut(n * size).zip(block.chunks_exact(line)) {
                to[cols.start * size..cols.end * size].copy_from_slice(&from[..cols.len() * size]);
            }
        }
        Ok(())
    }

    /// A block of `view`, row-major and filled up to `size` with zeros; not copied if it lies so.
    pub(super) fn padded<'a>(
        &'a mut self,
        view: &View<'a>,
        rows: Range<usize>,
        cols: Range<usize>,
        size: (usize, usize),
    ) -> &'a [u8] {
        if (rows.len(), cols.len()) == size
            && let Some(bytes) = view.contiguous(rows.clone(), cols.clone())
        {
            return bytes;
        }
        let block = bytes_of(&mut self.staging, size.0 * size.1 * view.dtype().bytes());
        view.gather(rows, cols, size.1, block);
        block
    }
}

/// The launches of a product. K runs fastest, so that one block of sums is enough. The operand that
/// changes least often is written least often: B, unless it is bound and costs nothing to change.
fn order(shape: Shape, design: Shape, is_bound: bool) -> impl Iterator<Item = Block> {
    let (down, across) = (shape.m.div_ceil(design.m), shape.n.div_ceil(design.n));
    (0..down * across).flat_map(move |index| {
        let (row, col) = match is_bound {
            true => (index / across, index % across),
            false => (index % down, index / down),
        };
        pieces(shape.k, design.k).map(move |ks| Block {
            rows: piece(shape.m, design.m, row),
            ks,
            cols: piece(shape.n, design.n, col),
        })
    })
}

/// `0..size` in pieces of `step`; the last may be shorter.
pub(super) fn pieces(size: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    (0..size.div_ceil(step)).map(move |index| piece(size, step, index))
}

fn piece(size: usize, step: usize, index: usize) -> Range<usize> {
    index * step..size.min((index + 1) * step)
}

/// How many rows of the device's C are cleared and read to get at `rows`.
fn rows_moved(session: &Session, rows: &Range<usize>) -> usize {
    match session.problem.c_layout {
        Layout::RowMajor => rows.len(),
        Layout::ColumnMajor => session.problem.shape.m,
    }
}

fn bytes_of(words: &mut Vec<u32>, bytes: usize) -> &mut [u8] {
    if 4 * words.len() < bytes {
        *words = vec![0; bytes.div_ceil(4)];
    }
    &mut cast_slice_mut(words)[..bytes]
}

pub(super) fn check_type(name: &str, found: Dtype, expected: Dtype) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(Error::input(format!(
        "{name} holds {found}, but the design's holds {expected}"
    )))
}
