//! A product by residues on the CPU. It is far slower than the native one, and serves to try the
//! method's accuracy with no GPU.

use rayon::prelude::*;

use super::gemm::{self, Threads, Update, multiply_integers};
use crate::dense::{MatMut, MatRef, runs};
use crate::gemm::{Choice, Method, Reason};
use crate::residues::arithmetic::Words;
use crate::residues::{Basis, Spread, choose};
use crate::{Complex64, Scalar};

/// The rows and columns, and the k, of the blocks that bound the memory used.
const BLOCK_SIDE: usize = 256;
const BLOCK_DEPTH: usize = 4096;

/// Computes `a * b` into `c` by `method`, on all threads. Panics if the shapes disagree.
pub fn multiply<T: Scalar>(
    method: Method,
    mut c: MatMut<T>,
    update: Update,
    a: MatRef<T>,
    b: MatRef<T>,
) -> Choice {
    let choice = match method {
        Method::Native => Choice::native(Reason::Asked),
        Method::Auto => Choice::native(Reason::NoInstructions),
        Method::Residues => by_residues(&mut c, update, [a, b.transposed()]),
    };
    if choice.moduli.is_none() {
        gemm::multiply(c, update, a, b, Threads::All);
    }
    choice
}

/// The rows of `operands` are their lines. Leaves `c` alone if it chooses native arithmetic.
fn by_residues<T: Scalar>(c: &mut MatMut<T>, update: Update, operands: [MatRef<T>; 2]) -> Choice {
    let (m, n, k) = (c.rows(), c.cols(), operands[0].cols());
    let shapes = operands.map(|lines| (lines.rows(), lines.cols()));
    assert!(k > 0 && shapes == [(m, k), (n, k)], "the shapes disagree");
    let surveys = operands.map(|lines| {
        let survey = |line| Spread::survey((0..k).map(|at| lines.at(line, at)));
        Vec::from_par_iter((0..lines.rows()).into_par_iter().map(survey))
    });
    let spreads = surveys.each_ref().map(|lines| {
        let spreads = lines.iter().map(|&(_, spread)| spread);
        spreads.fold(Spread::EVEN, Spread::worst)
    });
    let bases = Basis::all(T::PRECISION);
    let choice = choose::<T>(Method::Residues, &bases, spreads);
    let Some(basis) = choice.moduli.map(|moduli| &bases[moduli - 1]) else {
        return choice;
    };
    let scales = surveys.map(|lines| Vec::from_iter(lines.iter().map(|line| basis.scale(line.0))));
    for ks in runs(0..k, BLOCK_DEPTH) {
        let update = update.at_depth(ks.start);
        let block = |which: usize, lines: std::ops::Range<usize>| {
            let values = operands[which].block(lines.clone(), ks.clone());
            Block::new(basis, values, &scales[which][lines])
        };
        for rows in runs(0..m, BLOCK_SIDE) {
            let a = block(0, rows.clone());
            for cols in runs(0..n, BLOCK_SIDE) {
                let b = block(1, cols.clone());
                multiply_block(basis, c.block(rows.clone(), cols), update, &a, &b);
            }
        }
    }
    choice
}

/// Some lines of an operand, scaled.
struct Block<'a> {
    scales: &'a [f64],
    /// Line by line.
    digits: Vec<[Words; 2]>,
}

impl<'a> Block<'a> {
    fn new<T: Scalar>(basis: &Basis, lines: MatRef<T>, scales: &'a [f64]) -> Self {
        let k = lines.cols();
        let digits = (0..scales.len() * k).into_par_iter().map(|at| {
            let Complex64 { re, im } = lines.at(at / k, at % k).widen();
            [re, im].map(|part| basis.digits(part, scales[at / k]))
        });
        Self {
            scales,
            digits: digits.collect(),
        }
    }
}

fn multiply_block<T: Scalar>(
    basis: &Basis,
    mut c: MatMut<T>,
    update: Update,
    a: &Block,
    b: &Block,
) {
    let (m, n) = (c.rows(), c.cols());
    let k = a.digits.len() / m;
    let planes = basis.planes[..basis.plane_count].par_iter().map(|plane| {
        let [a, b] =
            [a, b].map(|block| Vec::from_iter(block.digits.iter().map(|x| plane.split(x))));
        let mut sums = vec![0; m * n];
        multiply_integers(
            MatMut::row_major(&mut sums, m, n),
            Update::Overwrite,
            MatRef::row_major(&a, m, k).into(),
            MatRef::col_major(&b, k, n).into(),
            Threads::One,
        );
        Vec::from_iter(sums.into_iter().map(|sum| plane.reduce_sum(sum)))
    });
    let planes: Vec<_> = planes.collect();
    for at in 0..m * n {
        let (row, col) = (at / n, at % n);
        let [re, im] = [0, 1].map(|part| {
            let residues = planes.iter().map(|plane| plane[at]);
            basis.join(residues, part, [a.scales[row], b.scales[col]])
        });
        let element = c.at(row, col);
        *element = T::narrow(match update {
            Update::Overwrite => Complex64::new(re, im),
            Update::Accumulate => Complex64::new(re, im) + element.widen(),
        });
    }
}
