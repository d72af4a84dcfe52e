//! Prepares a strategy. `Auto` builds bundles or slices, and tries panels only where those prove slow.

use std::time::Duration;

use super::method::{CardMatrix, Method};
use super::{bundles, csr, panels, slices, vendor};
use crate::csr::Pattern;
use crate::cuda::runtime::{Cause, Result, Timer};
use crate::spmv::Strategy;

/// With fewer entries a product is little more than a launch, which panels only make longer.
const TRIAL_FROM_ENTRIES: usize = 1 << 19;
/// Panels take at least this long to start and end, and between move their bytes at no more than
/// this share of the memory's peak. Measured on an H100.
const PANELS_OVERHEAD: Duration = Duration::from_micros(8);
const PANELS_SHARE_OF_PEAK: f64 = 0.75;
/// Building panels costs some hundred products, so they are tried only if they could gain this much.
const LEAST_GAIN: f64 = 1.1;
/// A trial is part of the set-up, so it is short.
const TRIAL_PRODUCTS: usize = 3;

pub(super) fn prepare(
    on: &CardMatrix,
    pattern: &Pattern,
    kind: Strategy,
) -> Result<Box<dyn Method>> {
    Ok(match kind {
        Strategy::Auto => choose(on, pattern)?,
        Strategy::Row => Box::new(csr::Vector::new(on, 1)?),
        Strategy::Vector => Box::new(csr::Vector::new(on, csr::lanes_for(pattern))?),
        Strategy::Dynamic => Box::new(csr::Dynamic::new(on, csr::lanes_for(pattern))?),
        Strategy::MergePath => Box::new(csr::MergePath::new(on, pattern)?),
        Strategy::Slices => {
            let limits = slices::Limits::suiting(pattern, on.gpu.properties().multiprocessors);
            Box::new(slices::Slices::new(on, pattern, limits)?)
        }
        Strategy::Panels => Box::new(panels::Panels::new(on, pattern)?),
        Strategy::Cusparse(algorithm) => Box::new(vendor::Vendor::new(on, pattern, algorithm)?),
    })
}

fn choose(on: &CardMatrix, pattern: &Pattern) -> Result<Box<dyn Method>> {
    let if_room = |prepared: Result<Box<dyn Method>>| match prepared {
        Err(error) if error.cause() == Cause::OutOfMemory => Ok(None),
        prepared => prepared.map(Some),
    };
    let Some(mut by_rows) = if_room(by_rows(on, pattern))? else {
        return prepare(on, pattern, Strategy::MergePath);
    };
    if pattern.nnz() < TRIAL_FROM_ENTRIES {
        return Ok(by_rows);
    }
    let enough = least_for_panels(on, pattern).mul_f64(LEAST_GAIN);
    let to_beat = time(on, &mut *by_rows, enough)?;
    if to_beat > enough
        && let Some(mut panels) = if_room(prepare(on, pattern, Strategy::Panels))?
        && time(on, &mut *panels, to_beat)? < to_beat
    {
        return Ok(panels);
    }
    Ok(by_rows)
}

/// The layout that suits a matrix whose columns are not scattered.
pub(super) fn by_rows(on: &CardMatrix, pattern: &Pattern) -> Result<Box<dyn Method>> {
    // Beyond half the cache, the bytes that slices save count for more than bundles' short waits.
    let bytes = pattern.path_len() * (on.precision.bytes() + 4);
    if pattern.nnz() == 0 || bytes > on.gpu.properties().l2_bytes / 2 {
        return prepare(on, pattern, Strategy::Slices);
    }
    let steps = bundles::steps_for(pattern);
    Ok(Box::new(bundles::Bundles::new(on, pattern, steps)?))
}

fn least_for_panels(on: &CardMatrix, pattern: &Pattern) -> Duration {
    let values = pattern.nnz() + pattern.rows() + pattern.cols();
    let bytes = values * on.precision.bytes() + 4 * pattern.nnz();
    let seconds = bytes as f64 / (PANELS_SHARE_OF_PEAK * on.gpu.properties().peak_bandwidth);
    // A card that does not know its peak gets the trial.
    PANELS_OVERHEAD + Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

pub(super) fn time_plain_csr(on: &CardMatrix, pattern: &Pattern) -> Result<Duration> {
    let time = |kind| time(on, &mut *prepare(on, pattern, kind)?, Duration::ZERO);
    Ok(time(Strategy::MergePath)?.min(time(Strategy::Vector)?))
}

/// The shortest of a few products, which overwrite y, or the first that is shorter than `enough`.
fn time(on: &CardMatrix, method: &mut dyn Method, enough: Duration) -> Result<Duration> {
    let (mut timer, mut best) = (Timer::new(&on.gpu)?, Duration::MAX);
    for _ in 0..TRIAL_PRODUCTS {
        best = best.min(timer.time(|| on.queue(method))?);
        if best < enough {
            break;
        }
    }
    Ok(best)
}
