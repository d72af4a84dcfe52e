//! Prepares a strategy. `Auto` goes by the matrix's structure where that is plain, and else by a
//! short trial.

use std::time::Duration;

use super::method::{CardMatrix, Method};
use super::words::Entries;
use super::{csr, panels, slices, vendor};
use crate::csr::Pattern;
use crate::cuda::runtime::{Cause, Result, Timer};
use crate::spmv::Strategy;

/// With fewer entries a product is little more than a launch, and slices make that shortest.
const TRIAL_FROM_ENTRIES: usize = 1 << 19;
/// Below this scatter, neighbouring rows share columns, as slices need. Locally numbered meshes
/// have under 0.09, and rows that share nothing have from 0.125 to 1.
const TRIAL_FROM_SCATTER: f64 = 0.1;
/// From this scatter, with an x too large for the L1 cache, slices wait on gathers as CSR does. If
/// panels then beat CSR clearly, building slices is a waste.
const GATHER_BOUND_SCATTER: f64 = 0.5;
const BEYOND_L1_BYTES: usize = 1 << 20;
const CLEAR_WIN: f64 = 1.5;
const SCATTER_SAMPLES: usize = 64;
/// About the entries of one block, which share a multiprocessor's cache.
const SAMPLE_ENTRIES: usize = 4096;
const TRIAL_PRODUCTS: usize = 5;

pub(super) fn prepare(on: &CardMatrix, matrix: Entries, kind: Strategy) -> Result<Box<dyn Method>> {
    let pattern = matrix.pattern;
    Ok(match kind {
        Strategy::Auto => choose(on, matrix)?,
        Strategy::Row => Box::new(csr::Vector::new(on, 1)?),
        Strategy::Vector => Box::new(csr::Vector::new(on, csr::lanes_for(pattern))?),
        Strategy::Dynamic => Box::new(csr::Dynamic::new(on, csr::lanes_for(pattern))?),
        Strategy::MergePath => Box::new(csr::MergePath::new(on, pattern)?),
        Strategy::Slices => {
            let limits = slices::Limits::suiting(pattern, on.gpu.properties().multiprocessors);
            Box::new(slices::Slices::new(on, matrix, limits)?)
        }
        Strategy::Panels => Box::new(panels::Panels::new(on, matrix)?),
        Strategy::Cusparse(algorithm) => Box::new(vendor::Vendor::new(on, pattern, algorithm)?),
    })
}

fn choose(on: &CardMatrix, matrix: Entries) -> Result<Box<dyn Method>> {
    let is_large = matrix.pattern.nnz() >= TRIAL_FROM_ENTRIES;
    let chosen = match is_large.then(|| scatter(matrix.pattern)) {
        Some(scatter) if scatter >= TRIAL_FROM_SCATTER => by_trial(on, matrix, scatter),
        _ => prepare(on, matrix, Strategy::Slices),
    };
    match chosen {
        // The card holds CSR, but has no room for a layout beside it.
        Err(error) if error.cause() == Cause::OutOfMemory => {
            prepare(on, matrix, Strategy::MergePath)
        }
        chosen => chosen,
    }
}

pub(super) fn time_plain_csr(on: &CardMatrix, matrix: Entries) -> Result<Duration> {
    Ok(Trial::of_plain_csr(on, matrix)?.time)
}

fn by_trial(on: &CardMatrix, matrix: Entries, scatter: f64) -> Result<Box<dyn Method>> {
    let mut trial = Trial::of_plain_csr(on, matrix)?;
    let plain = trial.time;
    trial.challenge(prepare(on, matrix, Strategy::Panels)?)?;
    let x_bytes = matrix.pattern.cols() * on.precision.bytes();
    let gather_bound = scatter >= GATHER_BOUND_SCATTER && x_bytes >= BEYOND_L1_BYTES;
    if !gather_bound || trial.time.mul_f64(CLEAR_WIN) > plain {
        trial.challenge(prepare(on, matrix, Strategy::Slices)?)?;
        // Many lanes for each row suit columns that are near only within their own row.
        let along_rows = slices::Slices::new(on, matrix, slices::Limits::SHORTEST)?;
        trial.challenge(Box::new(along_rows))?;
    }
    Ok(trial.fastest)
}

/// The fastest method so far. Timing overwrites y.
struct Trial<'a> {
    on: &'a CardMatrix,
    timer: Timer,
    fastest: Box<dyn Method>,
    time: Duration,
}

impl<'a> Trial<'a> {
    /// Starts with the kernels that need no layout.
    fn of_plain_csr(on: &'a CardMatrix, matrix: Entries) -> Result<Self> {
        let (mut timer, mut fastest) = (
            Timer::new(&on.gpu)?,
            prepare(on, matrix, Strategy::MergePath)?,
        );
        let mut trial = Self {
            time: time(on, &mut timer, &mut *fastest, Duration::MAX)?,
            on,
            timer,
            fastest,
        };
        trial.challenge(prepare(on, matrix, Strategy::Vector)?)?;
        Ok(trial)
    }

    fn challenge(&mut self, mut method: Box<dyn Method>) -> Result<()> {
        let time = time(self.on, &mut self.timer, &mut *method, self.time)?;
        if time < self.time {
            (self.fastest, self.time) = (method, time);
        }
        Ok(())
    }
}

/// The shortest of a few products, or the first if that is hopelessly far from `to_beat`.
fn time(
    on: &CardMatrix,
    timer: &mut Timer,
    method: &mut dyn Method,
    to_beat: Duration,
) -> Result<Duration> {
    let mut best = Duration::MAX;
    for _ in 0..TRIAL_PRODUCTS {
        best = best.min(timer.time(|| on.queue(method))?);
        if best / 10 > to_beat {
            break;
        }
    }
    Ok(best)
}

/// The distinct groups of eight columns for each entry, in evenly spaced runs of entries.
fn scatter(pattern: &Pattern) -> f64 {
    let spacing = (pattern.nnz() / SCATTER_SAMPLES).max(SAMPLE_ENTRIES);
    let (mut sectors, mut entries) = (0, 0);
    for run in pattern.columns().chunks(spacing) {
        let mut run: Vec<_> = run.iter().take(SAMPLE_ENTRIES).map(|col| col / 8).collect();
        entries += run.len();
        run.sort_unstable();
        run.dedup();
        sectors += run.len();
    }
    sectors as f64 / entries as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::csr::generate::Generator;

    #[test]
    fn scatter_tells_local_numberings_from_random_ones() {
        for (text, scattered) in [
            ("stencil5:300", false),
            ("mesh:40", false),
            ("mesh-curve:40", false),
            ("mesh-random:40", true),
            ("mesh-random:30:3", true),
            ("power-law:60000", true),
        ] {
            let matrix = text.parse::<Generator>().unwrap().build::<f32>(1).unwrap();
            let found = scatter(matrix.pattern());
            assert_eq!(found >= TRIAL_FROM_SCATTER, scattered, "{text}: {found}");
        }
    }
}
