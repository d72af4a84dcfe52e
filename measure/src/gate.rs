//! Decides whether one set of samples is really slower than another.

use serde::{Deserialize, Serialize};

use crate::stats::{median, rank_shift};

/// The one-sided 1% point of the normal distribution.
const SIGMAS: f64 = 2.326;
/// The noise assumed between two runs that have too few samples to show their own.
const ASSUMED_NOISE: f64 = 0.25;

/// One kernel against its baseline.
#[derive(Clone, Debug, Serialize, Deserialize)]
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
        })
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
    fn single_samples_fire_only_on_a_gross_slowdown() {
        let gate = |new| Comparison::new("", &[100.0], &[new], 0.05).unwrap();
        assert!(!gate(120.0).noise_measured);
        assert!(!gate(120.0).regressed);
        assert!(gate(200.0).regressed);
    }
}
