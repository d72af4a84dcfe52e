//! Statistics of timing samples. Nothing here reads a clock.

use serde::{Deserialize, Serialize};

/// Scales a median absolute deviation to the standard deviation of normal data.
const MAD_TO_SIGMA: f64 = 1.4826;
/// An outlier lies this many robust deviations from the median...
const OUTLIER_SIGMAS: f64 = 5.0;
/// ...and at least this share of it, which covers a deviation of zero.
const OUTLIER_FLOOR: f64 = 0.05;
/// The first and last thirds of a run drift when their medians differ by this share...
const DRIFT_FLOOR: f64 = 0.05;
/// ...and their ranks by this many standard deviations.
const DRIFT_SIGMAS: f64 = 3.0;

/// A summary of samples in microseconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    /// The middle sample.
    pub median_us: f64,
    /// The mean.
    pub mean_us: f64,
    /// The fastest sample.
    pub min_us: f64,
    /// The slowest sample.
    pub max_us: f64,
    /// The standard deviation of the samples.
    pub stddev_us: f64,
    /// The positions of samples far from the median.
    pub outliers: Vec<usize>,
    /// How much slower the last third is than the first (0.1 is 10%), if that is beyond noise.
    pub drift: Option<f64>,
}

impl Stats {
    /// Summarises `samples` in the order in which they were taken; `None` if there are none.
    pub fn of(samples: &[f64]) -> Option<Self> {
        let median_us = median(samples)?;
        let count = samples.len() as f64;
        let mean_us = samples.iter().sum::<f64>() / count;
        let squares: f64 = samples
            .iter()
            .map(|sample| (sample - mean_us).powi(2))
            .sum();
        let deviations: Vec<f64> = samples.iter().map(|s| (s - median_us).abs()).collect();
        let reach =
            (OUTLIER_SIGMAS * MAD_TO_SIGMA * median(&deviations)?).max(OUTLIER_FLOOR * median_us);
        Some(Self {
            median_us,
            mean_us,
            min_us: samples.iter().copied().fold(f64::INFINITY, f64::min),
            max_us: samples.iter().copied().fold(f64::NEG_INFINITY, f64::max),
            stddev_us: (squares / (count - 1.0).max(1.0)).sqrt(),
            outliers: (0..samples.len())
                .filter(|&index| deviations[index] > reach)
                .collect(),
            drift: drift(samples),
        })
    }
}

/// The middle value; `None` of nothing.
pub fn median(samples: &[f64]) -> Option<f64> {
    let sorted = sorted(samples);
    let upper = *sorted.get(sorted.len() / 2)?;
    Some(f64::midpoint(sorted[(sorted.len() - 1) / 2], upper))
}

/// By how many standard deviations `after` ranks above `before`: the Mann-Whitney statistic in
/// its normal approximation. Ranks, because timing noise is skewed and has outliers.
pub(crate) fn rank_shift(before: &[f64], after: &[f64]) -> f64 {
    let before = sorted(before);
    let beaten = |sample: &f64| {
        let below = before.partition_point(|other| other < sample);
        let up_to = before.partition_point(|other| other <= sample);
        (below + up_to) as f64 / 2.0
    };
    let (n, m) = (before.len() as f64, after.len() as f64);
    (after.iter().map(beaten).sum::<f64>() - n * m / 2.0) / (n * m * (n + m + 1.0) / 12.0).sqrt()
}

fn drift(samples: &[f64]) -> Option<f64> {
    let third = samples.len() / 3;
    let (first, last) = (&samples[..third], &samples[samples.len() - third..]);
    let change = median(last)? / median(first)? - 1.0;
    (change.abs() > DRIFT_FLOOR && rank_shift(first, last).abs() > DRIFT_SIGMAS).then_some(change)
}

fn sorted(samples: &[f64]) -> Vec<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

#[cfg(test)]
mod tests {
    use super::*;

    fn jitter(centre: f64, count: usize) -> impl Iterator<Item = f64> {
        (0..count).map(move |index| centre + (index * 7 % 11) as f64 - 5.0)
    }

    #[test]
    fn summarises() {
        let stats = Stats::of(&[4.0, 1.0, 3.0, 2.0]).unwrap();
        assert_eq!([stats.median_us, stats.mean_us], [2.5, 2.5]);
        assert_eq!([stats.min_us, stats.max_us], [1.0, 4.0]);
        assert!((stats.stddev_us - 1.290_994).abs() < 1e-6);
        assert_eq!(Stats::of(&[7.0]).unwrap().stddev_us, 0.0);
        assert_eq!(Stats::of(&[]), None);
    }

    #[test]
    fn finds_an_outlier_among_equal_samples() {
        let stats = Stats::of(&[100.0, 100.0, 101.0, 100.0, 400.0, 100.0]).unwrap();
        assert_eq!(stats.outliers, [4]);
    }

    #[test]
    fn a_step_halfway_is_drift_and_noise_is_not() {
        let stepped: Vec<f64> = jitter(500.0, 500).chain(jitter(800.0, 500)).collect();
        let drift = Stats::of(&stepped).unwrap().drift.unwrap();
        assert!((drift - 0.6).abs() < 0.01, "{drift}");

        let steady = Stats::of(&jitter(500.0, 1000).collect::<Vec<_>>()).unwrap();
        assert_eq!((steady.drift, steady.outliers.len()), (None, 0));
    }
}
