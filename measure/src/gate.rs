//! Decides whether one set of samples is really slower than another.

use serde::Serialize;

use crate::stats::{median, rank_shift};

/// The one-sided 1% point of the normal distribution.
const SIGMAS: f64 = 2.326;
/// The noise assumed between two runs that have too few samples to show their own.
const ASSUMED_NOISE: f64 = 0.25;

/// One kernel against its baseline.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The kernel.
    pub name: String,
    /// Its median then.
    pub baseline_median_us: f64,
    /// Its median now.
    pub median_us: f64,
    /// The slowdown allowed; 0.05 is 5%.
    pub threshold: f64,
    /// Whether there were enough samples for the rank test.
    pub noise_measured: bool,
    /// Whether it is slower than the threshold and noise allow.
    pub regressed: bool,
    /// What decided that.
    #[serde(flatten)]
    pub basis: Basis,
}

/// What a [`Comparison`] goes by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "gated_on", rename_all = "lowercase")]
pub enum Basis {
    /// The samples of both runs.
    Time,
    /// The cycles of executed cores, which have no noise.
    Cycles {
        /// Those of a launch then.
        baseline_cycles: u64,
        /// Those of a launch now.
        cycles: u64,
    },
    /// Only one run executed its cores, so the two have no measure in common.
    Nothing,
}

impl Comparison {
    /// `None` if either side has no samples.
    pub fn new(name: &str, old: &[f64], new: &[f64], threshold: f64) -> Option<Self> {
        let (baseline_median_us, median_us) = (median(old)?, median(new)?);
        let allowed: Vec<f64> = old
            .iter()
            .map(|sample| sample * (1.0 + threshold))
            .collect();
        // The test can fire only if it would when every new sample is slower than every old one.
        let noise_measured = rank_shift(&vec![0.0; old.len()], &vec![1.0; new.len()]) > SIGMAS;
        let regressed = if noise_measured {
            rank_shift(&allowed, new) > SIGMAS
        } else {
            let slowest_allowed = allowed.iter().copied().fold(0.0, f64::max);
            new.iter()
                .all(|&sample| sample > slowest_allowed * (1.0 + ASSUMED_NOISE))
        };
        Some(Self {
            name: name.into(),
            baseline_median_us,
            median_us,
            threshold,
            noise_measured,
            regressed,
            basis: Basis::Time,
        })
    }

    /// Goes by the cycles of executed cores instead, if either run has them.
    pub fn with_cycles(self, old: Option<u64>, new: Option<u64>) -> Self {
        let (basis, regressed) = match (old, new) {
            (None, None) => return self,
            (Some(baseline_cycles), Some(cycles)) => (
                Basis::Cycles {
                    baseline_cycles,
                    cycles,
                },
                cycles as f64 > baseline_cycles as f64 * (1.0 + self.threshold),
            ),
            _ => (Basis::Nothing, false),
        };
        Self {
            basis,
            regressed,
            ..self
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    const TRIALS: usize = 5000;

    /// How many of `TRIALS` pairs of 30 samples with 3% normal noise fire the gate.
    fn fired(slowdown: f64, spike_rate: f64) -> usize {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut run = |centre: f64| -> Vec<f64> {
            let sample = |_| {
                let normal = (0..12).map(|_| rng.random::<f64>()).sum::<f64>() - 6.0;
                centre
                    * (1.0 + 0.03 * normal)
                    * if rng.random_bool(spike_rate) {
                        3.0
                    } else {
                        1.0
                    }
            };
            (0..30).map(sample).collect()
        };
        let fires = |_: &usize| {
            Comparison::new("", &run(500.0), &run(500.0 * (1.0 + slowdown)), 0.05)
                .unwrap()
                .regressed
        };
        (0..TRIALS).filter(fires).count()
    }

    #[test]
    fn fires_on_slowdowns_and_not_on_noise() {
        for spike_rate in [0.0, 0.03] {
            let (false_alarms, caught) = (fired(0.0, spike_rate), fired(0.10, spike_rate));
            println!(
                "spikes {spike_rate}: {false_alarms} false alarms, {caught} caught, of {TRIALS}"
            );
            assert!(false_alarms * 100 < TRIALS);
            assert!(caught * 100 > TRIALS * 95);
        }
    }

    #[test]
    fn cycles_decide_whatever_the_times_are() {
        let gate = |time, old, new| {
            let by_time = Comparison::new("", &[100.0], &[time], 0.05).unwrap();
            by_time.with_cycles(old, new).regressed
        };
        assert!(!gate(900.0, Some(1000), Some(1050)));
        assert!(gate(10.0, Some(1000), Some(1051)));
        assert!(!gate(900.0, None, Some(1000)) && !gate(900.0, Some(1000), None));
        assert!(gate(900.0, None, None));
    }

    #[test]
    fn single_samples_fire_only_on_a_gross_slowdown() {
        let gate = |new| Comparison::new("", &[100.0], &[new], 0.05).unwrap();
        assert!(!gate(120.0).noise_measured);
        assert!(!gate(120.0).regressed);
        assert!(gate(200.0).regressed);
    }
}
