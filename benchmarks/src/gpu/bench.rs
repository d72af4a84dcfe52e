//! Times kernels on a back end, cold and hot calls apart, against the bandwidth that it can read.

use std::time::{Duration, Instant};

use kernels::cuda::runtime;
use kernels::cuda::runtime::{CacheFlush, Gpu, Timer};
use measure::memory::human_size;
use measure::observer::Observer;
use measure::record::{Measurement, Record, Work};
use measure::{Call, Iterations, Result, measure, stats};
use serde::{Deserialize, Serialize};

use super::{Backend, processor};

/// The most extra calls that are made for the time by the host's clock.
const TOTAL_TIME_CALLS: u64 = 50;

/// The keys that [`Bench::time`] adds to a result.
#[derive(Debug, Serialize, Deserialize)]
pub struct Rating {
    /// The cold calls. On a GPU each starts with an empty L2 cache.
    pub cold_samples_us: Vec<f64>,
    /// The median time by the host's clock, from the call until the device is idle again.
    pub total_us: f64,
    /// `gbps` over the read ceiling.
    pub ceiling_share: f64,
}

impl Rating {
    /// The rating that `result` was given, if it was.
    pub fn of(result: &Measurement) -> Option<Self> {
        serde_json::from_value(serde_json::to_value(&result.details).ok()?).ok()
    }
}

/// One run's way of timing.
pub struct Bench<'a> {
    plan: Iterations,
    observer: &'a dyn Observer,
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
    /// `bytes` that a call touches fit the cache. Both facts go in the record.
    pub fn new(
        backend: &Backend,
        plan: Iterations,
        bytes: f64,
        observer: &'a dyn Observer,
        record: &mut Record,
    ) -> Result<Self> {
        plan.check()?;
        let (ceiling_gbps, cache_bytes, card) = match backend {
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
            observer.notice(&format!(
                "the data ({}) fits the {} cache, so hot calls measure the cache and the cost \
                 of a call, not memory",
                human_size(bytes),
                human_size(cache_bytes as f64)
            ));
        }
        record
            .details
            .set("read_ceiling_gbps", ceiling_gbps)
            .set("fits_cache", fits_cache);
        Ok(Self {
            plan,
            observer,
            ceiling_gbps,
            card,
        })
    }

    /// Times `call`, which on a GPU queues its work and need not wait. The samples are kernel time,
    /// and the details hold a [`Rating`]. `None` if the plan has no hot calls.
    pub fn time(
        &mut self,
        name: &str,
        work: Work,
        mut call: impl FnMut() -> Result<()>,
    ) -> Result<Option<Measurement>> {
        let samples = measure(self.plan, name, self.observer, |which| {
            let Some(card) = &mut self.card else {
                return by_host_clock(&mut call);
            };
            if let Call::Warmup(_) = which {
                card.flush.queue()?;
            }
            card.timer.time(&mut call)
        })?;
        let Some(mut result) = <Measurement>::new(name, samples.hot_us, work) else {
            return Ok(None);
        };
        let rating = Rating {
            cold_samples_us: samples.cold_us,
            total_us: self.total_us(name, call)?.unwrap_or(result.stats.median_us),
            ceiling_share: result.gbps / self.ceiling_gbps,
        };
        result.details.merge(rating);
        Ok(Some(result))
    }

    /// Takes calls of its own, since the timer's hold on the stream would be counted.
    fn total_us(&self, name: &str, mut call: impl FnMut() -> Result<()>) -> Result<Option<f64>> {
        let Some(card) = &self.card else {
            return Ok(None);
        };
        let plan = Iterations {
            warmup: 0,
            iterations: self.plan.iterations.min(TOTAL_TIME_CALLS),
        };
        let samples = measure(plan, name, self.observer, |_| {
            by_host_clock(|| {
                call()?;
                Ok(card.gpu.synchronize()?)
            })
        })?;
        Ok(stats::median(&samples.hot_us))
    }
}

fn by_host_clock(call: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let began = Instant::now();
    call()?;
    Ok(began.elapsed())
}
