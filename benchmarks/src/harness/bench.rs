//! Times kernels on a back end, cold and hot calls apart, against the bandwidth that it can read.

use kernels::cuda::runtime;
use kernels::cuda::runtime::{CacheFlush, Gpu, Timer};
use measure::memory::human_size;
use measure::record::Measurement;
use measure::{Call, Iterations, Result, measure, stats};
use serde::Serialize;

use super::backend::Backend;
use super::candidate::Entry;
use super::driver::{Harness, by_host_clock};
use super::processor;

/// The most extra calls that are made for the time by the host's clock.
const TOTAL_TIME_CALLS: u64 = 50;

/// The record's keys for a run whose kernels are bound by memory.
#[derive(Default, Serialize)]
pub struct Conditions {
    /// The seed of the input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// The best rate at which the device read memory in this run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_ceiling_gbps: Option<f64>,
    /// Whether the data of a call fit the device's last cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fits_cache: Option<bool>,
}

/// What is said of each kernel of such a run.
#[derive(Serialize)]
pub struct Rating<Own> {
    /// The cold calls. On a GPU each starts with an empty L2 cache.
    pub cold_samples_us: Vec<f64>,
    /// The median time by the host's clock, from the call until the device is idle again.
    pub total_us: f64,
    /// `gbps` over the read ceiling.
    pub ceiling_share: f64,
    /// Whether the kernel is the vendor's.
    #[serde(skip)]
    pub peer: bool,
    /// The workload's own keys.
    #[serde(flatten)]
    pub own: Own,
}

/// One run's way of timing.
pub(crate) struct Bench<'a> {
    harness: Harness<'a>,
    ceiling_gbps: f64,
    card: Option<Card>,
}

struct Card {
    gpu: Gpu,
    timer: Timer,
    flush: CacheFlush,
}

impl<'a> Bench<'a> {
    /// Measures the read ceiling, which borrows up to 4 GiB of the card, and says so if the
    /// `bytes` that a call touches fit the cache. Both facts go in `conditions`.
    pub(crate) fn new(
        harness: Harness<'a>,
        bytes: f64,
        conditions: &mut Conditions,
    ) -> Result<Self> {
        conditions.seed = Some(harness.options.seed);
        harness.options.calls.check()?;
        let (ceiling_gbps, cache_bytes, card) = match harness.backend {
            Backend::Cpu => (
                processor::read_ceiling_gbps(bytes)?,
                processor::cache_bytes(),
                None,
            ),
            Backend::Cuda(gpu) => (
                runtime::read_ceiling_gbps(gpu)?,
                gpu.properties().l2_bytes,
                Some(Card {
                    gpu: gpu.clone(),
                    timer: Timer::new(gpu)?,
                    flush: CacheFlush::new(gpu)?,
                }),
            ),
        };
        let fits_cache = bytes <= cache_bytes as f64;
        if fits_cache && bytes > 0.0 {
            harness.observer.notice(&format!(
                "the data ({}) fits the {} cache, so hot calls measure the cache and the cost \
                 of a call, not memory",
                human_size(bytes),
                human_size(cache_bytes as f64)
            ));
        }
        conditions.read_ceiling_gbps = Some(ceiling_gbps);
        conditions.fits_cache = Some(fits_cache);
        Ok(Self {
            harness,
            ceiling_gbps,
            card,
        })
    }

    /// Times `entry` on `case`, and leaves it with the output. The samples are kernel time. `None`
    /// if no hot calls were asked for.
    pub(crate) fn time<Case, Output, Own>(
        &mut self,
        entry: &mut Entry<Case, Output>,
        case: Case,
        own: Own,
    ) -> Result<Option<Measurement<Rating<Own>>>> {
        entry.candidate.reset(case)?;
        let mut samples =
            self.harness
                .take_turns(std::slice::from_mut(entry), |entry, which| {
                    let call = || entry.candidate.call();
                    let Some(card) = &mut self.card else {
                        return by_host_clock(call);
                    };
                    if let Call::Warmup(_) = which {
                        card.flush.queue()?;
                    }
                    card.timer.time(call)
                })?;
        let samples = samples.remove(0);
        let rating = Rating {
            cold_samples_us: samples.cold_us,
            total_us: 0.0,
            ceiling_share: 0.0,
            peer: entry.peer,
            own,
        };
        let Some(mut result) = entry.result(samples.hot_us, rating) else {
            return entry.candidate.call().map(|()| None);
        };
        let total_us = self.total_us(&entry.name, || entry.candidate.call())?;
        result.details.total_us = total_us.unwrap_or(result.stats.median_us);
        result.details.ceiling_share = result.gbps / self.ceiling_gbps;
        Ok(Some(result))
    }

    /// Takes calls of its own, since the timer's hold on the stream would be counted.
    fn total_us(&self, name: &str, mut call: impl FnMut() -> Result<()>) -> Result<Option<f64>> {
        let Some(card) = &self.card else {
            return Ok(None);
        };
        let plan = Iterations {
            warmup: 0,
            timed: self.harness.options.calls.timed.min(TOTAL_TIME_CALLS),
        };
        let samples = measure(plan, name, self.harness.observer, |_| {
            by_host_clock(|| {
                call()?;
                Ok(card.gpu.synchronize()?)
            })
        })?;
        Ok(stats::median(&samples.hot_us))
    }
}
