//! Takes each kind through set-up, timing and checking, and records what came of it.

use std::time::{Duration, Instant};

use kernels::Scalar;
use kernels::csr::Csr;
use measure::record::{Measurement, Record, Verdict, Verification, Work};
use measure::{Error, Result, interrupt};
use serde::Serialize;

use super::Kind;
use super::engine::Engine;
use super::probe::{Probe, probes};
use super::reference::{Comparison, compare};
use crate::gpu::Bench;

/// What one kind did besides taking time. Its fields are keys of the kind's result.
#[derive(Debug, Serialize)]
pub struct Outcome {
    /// The kernel and layout that ran.
    pub kernel: String,
    pub verdict: Verdict,
    /// The rows outside their bound, over all vectors.
    pub errors: u64,
    /// The sum of y with x all ones: its real and imaginary parts.
    pub y_sum: [f64; 2],
    /// The absolute difference from the CPU's wider product with x all ones, over the rows.
    pub difference_sum: f64,
    pub difference_mean: f64,
    /// The size of the matrix as this kind reads it.
    pub matrix_bytes: u64,
    /// From CSR on the device to being ready for the first product.
    pub setup_us: f64,
    /// The products whose saving over the record's `setup_rival` repays the set-up, if any do.
    pub repaid_after: Option<u64>,
}

/// The product against which set-up has to pay.
#[derive(Debug, Serialize)]
pub struct Rival {
    pub name: &'static str,
    pub median_us: f64,
}

/// What the record holds too, typed for printing.
pub struct Report {
    /// One for each of the record's results.
    pub outcomes: Vec<Outcome>,
    /// `None` on the CPU, where no kind has a set-up.
    pub rival: Option<Rival>,
}

/// The bytes are those of CSR and both vectors, whatever a kind's layout moves.
pub(super) fn work_of<T: Scalar>(matrix: &Csr<T>) -> Work {
    let pattern = matrix.pattern();
    let flops_each = if T::PRECISION.is_complex() { 8 } else { 2 };
    let vectors = (pattern.rows() + pattern.cols()) * size_of::<T>();
    Work {
        flops: (flops_each * pattern.nnz()) as f64,
        bytes: matrix.bytes() as f64 + vectors as f64,
    }
}

pub(super) struct Trial<'a, T> {
    matrix: &'a Csr<T>,
    probes: Vec<Probe<T>>,
    engine: &'a mut dyn Engine<T>,
    bench: Bench<'a>,
    failures: Vec<String>,
    verifying: Duration,
}

impl<'a, T: Scalar> Trial<'a, T> {
    pub(super) fn new(
        matrix: &'a Csr<T>,
        seed: u64,
        engine: &'a mut dyn Engine<T>,
        bench: Bench<'a>,
    ) -> Self {
        Self {
            matrix,
            probes: probes(matrix.pattern(), seed),
            engine,
            bench,
            failures: Vec::new(),
            verifying: Duration::ZERO,
        }
    }

    /// Leaves the engine with the last kind's y for x all ones.
    pub(super) fn run(mut self, kinds: &[Kind], record: &mut Record) -> Result<Report> {
        self.engine.load(&self.probes[0].x)?;
        let plain_csr_us = self.engine.plain_csr_us()?;
        let mut outcomes = Vec::new();
        for &kind in kinds {
            let (mut result, outcome) = self.try_kind(kind)?;
            result.details.merge(&outcome);
            record.results.push(result);
            outcomes.push(outcome);
        }

        let vendor = (kinds.iter().zip(&record.results)).filter(|(kind, _)| kind.is_vendor());
        let vendor = vendor.map(|(kind, result)| (kind.name, result.stats.median_us));
        let rival = (vendor.min_by(|a, b| a.1.total_cmp(&b.1)))
            .or(plain_csr_us.map(|us| ("the faster of vector and merge", us)));
        let rival = rival.map(|(name, median_us)| Rival { name, median_us });
        if let Some(rival) = &rival {
            record.details.set("setup_rival", rival);
            for (result, outcome) in record.results.iter_mut().zip(&mut outcomes) {
                let saving = rival.median_us - result.stats.median_us;
                outcome.repaid_after =
                    (saving > 0.0).then(|| (outcome.setup_us / saving).ceil() as u64);
                result.details.merge(&*outcome);
            }
        }

        let errors = outcomes.iter().map(|outcome| outcome.errors).sum();
        let mut verification = <Verification>::new("full", errors, self.verifying.as_secs_f64());
        let names: Vec<_> = self.probes.iter().map(|probe| probe.name).collect();
        verification.details.set("vectors", names);
        record.judge(verification);
        record.failure = (errors > 0).then(|| self.failures.join("\n"));
        Ok(Report { outcomes, rival })
    }

    fn try_kind(&mut self, kind: Kind) -> Result<(Measurement, Outcome)> {
        let began = Instant::now();
        let prepared = self.engine.prepare(kind)?;
        let setup = began.elapsed();

        self.engine.load(&self.probes[0].x)?;
        let result =
            (self.bench).time(kind.name, work_of(self.matrix), || self.engine.multiply())?;
        let result = result.ok_or_else(|| Error::input("at least one product must be timed"))?;
        // The first check is of what the timed products left, and each later one of a single product.
        let mut last = self.check(kind, 0)?;
        let mut errors = last.wrong_rows;
        for probe in 1..self.probes.len() {
            self.engine.load(&self.probes[probe].x)?;
            self.engine.multiply()?;
            last = self.check(kind, probe)?;
            errors += last.wrong_rows;
        }
        self.engine.release();
        let outcome = Outcome {
            kernel: prepared.kernel,
            verdict: if errors == 0 {
                Verdict::Pass
            } else {
                Verdict::Fail
            },
            errors,
            y_sum: [last.sum.re, last.sum.im],
            difference_sum: last.difference,
            difference_mean: last.difference / self.matrix.pattern().rows().max(1) as f64,
            matrix_bytes: (prepared.layout_bytes).map_or(self.matrix.bytes(), |bytes| bytes as u64),
            setup_us: setup.as_secs_f64() * 1e6,
            repaid_after: None,
        };
        Ok((result, outcome))
    }

    fn check(&mut self, kind: Kind, probe: usize) -> Result<Comparison> {
        interrupt::check()?;
        let (Probe { name, x }, y) = (&self.probes[probe], self.engine.y()?);
        let began = Instant::now();
        let comparison = compare(self.matrix, x, &y);
        self.verifying += began.elapsed();
        if let Some(first) = &comparison.first_wrong {
            self.failures.push(format!(
                "{} with {name}: {} of {} rows wrong; {first}",
                kind.name,
                comparison.wrong_rows,
                y.len()
            ));
        }
        Ok(comparison)
    }
}
