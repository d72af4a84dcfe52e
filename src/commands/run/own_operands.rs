//! The user's own product: operands from `--a` and `--b`, and any size with `--fit`.

use std::error::Error as _;

use designs::{Dtype, Problem, Shape};
use files::npy::Array;
use host::run::{Given, Job, Refusal, RunPlan};
use measure::observer::Observer;
use measure::{Error, Result, memory};
use sim::Unknown;
use verify::matrix::Matrix;
use verify::npy::ToMatrix;
use verify::{Init, Inputs, Operands};

use super::args::Args;
use super::record::OperandFiles;
use crate::commands::operand_files;

pub(super) struct OwnOperands {
    a: Option<Array>,
    b: Option<Array>,
    /// M, K and N, where the flags or the files give them.
    sizes: [Option<usize>; 3],
    fit: bool,
}

impl OwnOperands {
    pub(super) fn open(args: &Args) -> Result<Self> {
        let (a, b) = match (&args.a, &args.b) {
            (Some(a), Some(b)) => Some(operand_files::open(a, b, args.b_transposed)?).unzip(),
            (None, Some(b)) => (None, Some(operand_files::open_b(b, args.b_transposed)?)),
            (_, None) => (None, None),
        };
        if let Some((a, b)) = a.as_ref().zip(b.as_ref())
            && a.cols() != b.rows()
        {
            let (cols, rows) = (a.cols(), b.rows());
            let error = Error::input(format!("--a has {cols} columns, but --b has {rows} rows"));
            return Err(operand_files::advise_transposing(
                error,
                a,
                b,
                args.b_transposed,
            ));
        }
        let mut sizes = [args.m, args.inner, args.n];
        let found = [
            ("M", a.as_ref().map(Array::rows), "--a"),
            ("K", b.as_ref().map(Array::rows), "--b"),
            ("N", b.as_ref().map(Array::cols), "--b"),
        ];
        for (slot, (name, found, flag)) in sizes.iter_mut().zip(found) {
            if let Some((given, found)) = slot.zip(found).filter(|(given, found)| given != found) {
                return Err(Error::input(format!(
                    "{name} is given as {given}, but is {found} in {flag}"
                )));
            }
            *slot = slot.or(found);
        }
        let fit = args.fit;
        Ok(Self { a, b, sizes, fit })
    }

    pub(super) fn files(&self) -> Option<OperandFiles> {
        Some(OperandFiles {
            b: self.b.as_ref()?.fingerprint(),
            a: self.a.as_ref().map(Array::fingerprint),
        })
    }

    /// Unless the product is to be fitted, its sizes are checked against the design's.
    pub(super) fn supply_sizes(&self, given: &mut Given) {
        [given.m, given.k, given.n] = self.sizes.map(|size| size.filter(|_| !self.fit));
    }

    /// Gives `job` the user's operands, and makes those that no file holds.
    pub(super) fn supply(
        self,
        job: &mut Job,
        plan: &RunPlan,
        observer: &dyn Observer,
    ) -> Result<()> {
        if let (true, Err(reason)) = (self.fit, &plan.analysis.product) {
            if let Unknown::Types(_) = reason {
                plan.refuse_to_guess()?;
            }
            let message =
                format!("--fit needs the design's shape, which cannot be inferred ({reason})");
            return Err(Error::input(message).with_remedy("run it at its own sizes, without --fit"));
        }
        let ([m, k, n], design) = (self.sizes, plan.problem);
        let Shape {
            m: rows,
            k: inner,
            n: cols,
        } = design.shape;
        let shape = Shape::new(m.unwrap_or(rows), k.unwrap_or(inner), n.unwrap_or(cols));
        if self.b.is_none() && shape == design.shape {
            return Ok(());
        }
        let product = Problem { shape, ..design };
        let [a_bytes, b_bytes, _] = product.operand_bytes().map(|bytes| bytes as f64);
        memory::require(a_bytes + b_bytes, &format!("a {shape} product"))?;
        verify::check_types(design.dtype_in, design.dtype_out)?;
        let read = |flag, array| convert(flag, array, design.dtype_in, observer);
        let generate = |problem, init| Inputs::new(&problem, init, &job.settings).operands(0);
        job.operands = Some(match (&self.a, &self.b) {
            (Some(a), Some(b)) => Operands {
                a: read("--a", a)?,
                b: read("--b", b)?,
            },
            (None, Some(b)) => {
                // No A makes a product with the user's B exact, and a sparse one would hide faults.
                let init = if job.init == Init::Exact {
                    Init::Uniform
                } else {
                    job.init
                };
                let shape = Shape { n: 1, ..shape };
                Operands {
                    a: generate(Problem { shape, ..design }, init).a,
                    b: read("--b", b)?,
                }
            }
            (_, None) => generate(product, job.init),
        });
        job.from_files = self.b.is_some();
        job.settings.k_block = (shape.k > inner).then_some(inner);
        Ok(())
    }
}

fn convert(flag: &str, array: &Array, dtype: Dtype, observer: &dyn Observer) -> Result<Matrix> {
    let (matrix, rounded) = array.to_rounded_matrix(dtype)?;
    if rounded > 0 {
        observer.warn(&format!(
            "{rounded} elements of {flag} were rounded to the nearest {dtype}"
        ));
    }
    Ok(matrix)
}

/// Offers `--fit`, if `error` refuses sizes that are not the design's.
pub(super) fn advise_fitting(error: Error, args: &Args, plan: &RunPlan) -> Error {
    let refusal = error.source().and_then(|source| source.downcast_ref());
    let (Some(Refusal::Contradicted), Ok(design)) = (refusal, &plan.analysis.product) else {
        return error;
    };
    let (design, given) = (design.problem.shape, plan.problem.shape);
    if design == given {
        return error;
    }
    let fit = "pass --fit to pad and block the product onto the design";
    let remedy = match args.b {
        None => {
            format!("leave those arguments out to use the design's values, {fit}, or pass --force")
        }
        Some(_) if (given.n, given.k) == (design.k, design.n) && given.k != given.n => {
            format!("{}, or {fit}", operand_files::other_way(args.b_transposed))
        }
        Some(_) => fit.into(),
    };
    Error::input(error).with_remedy(remedy)
}
