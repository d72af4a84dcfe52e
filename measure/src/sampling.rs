//! The measuring loop that all workloads share.

use std::time::Duration;

use crate::observer::{Observer, Task};
use crate::{Error, Result};

/// The most calls of either kind; every sample is kept in the record.
pub const MAX_ITERATIONS: u64 = 10_000_000;

/// How often to call the work.
#[derive(Clone, Copy, Debug)]
pub struct Iterations {
    /// Cold calls, which come first and are kept apart.
    pub warmup: u64,
    /// Hot calls, which are the measurement.
    pub timed: u64,
}

impl Iterations {
    /// Refuses a count past [`MAX_ITERATIONS`].
    pub fn check(self) -> Result<()> {
        let most = self.warmup.max(self.timed);
        if most > MAX_ITERATIONS {
            return Err(Error::input(format!(
                "{most} iterations are more than the limit of {MAX_ITERATIONS}"
            )));
        }
        Ok(())
    }
}

/// Which call this is, counted from 0 within its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    /// A cold call.
    Warmup(u64),
    /// A hot call.
    Timed(u64),
}

/// The time of each call, in microseconds.
#[derive(Clone, Debug, Default)]
pub struct Samples {
    /// The warm-up.
    pub cold_us: Vec<f64>,
    /// The measurement.
    pub hot_us: Vec<f64>,
}

/// Calls `work` as `calls` says. The work times itself, since only it knows which part counts and
/// which clock sees it.
pub fn measure(
    calls: Iterations,
    label: &str,
    observer: &dyn Observer,
    mut work: impl FnMut(Call) -> Result<Duration>,
) -> Result<Samples> {
    calls.check()?;
    let task = Task::begin(observer, label, calls.warmup + calls.timed);
    let mut time = |call| {
        observer.checkpoint()?;
        let elapsed = work(call)?;
        task.advance(1);
        Ok(elapsed.as_nanos() as f64 / 1e3)
    };
    Ok(Samples {
        cold_us: (0..calls.warmup)
            .map(Call::Warmup)
            .map(&mut time)
            .collect::<Result<_>>()?,
        hot_us: (0..calls.timed)
            .map(Call::Timed)
            .map(&mut time)
            .collect::<Result<_>>()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cold_and_hot_calls_are_kept_apart() {
        let calls = Iterations {
            warmup: 1,
            timed: 2,
        };
        let samples = measure(calls, "", &(), |call| {
            Ok(Duration::from_nanos(match call {
                Call::Warmup(_) => 9000,
                Call::Timed(index) => 1500 + 1000 * index,
            }))
        })
        .unwrap();
        assert_eq!(
            (samples.cold_us, samples.hot_us),
            (vec![9.0], vec![1.5, 2.5])
        );
    }

    #[test]
    fn endless_calls_are_refused_before_the_first_call() {
        let calls = Iterations {
            warmup: u64::MAX,
            timed: 1,
        };
        let error = measure(calls, "", &(), |_| unreachable!()).unwrap_err();
        assert!(error.to_string().contains("limit"));
    }
}
