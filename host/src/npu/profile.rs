//! Where the busiest core spends a launch: its counts by address, gathered into loops.

use std::cmp::Reverse;

use serde::Serialize;
use sim::BundleProfile;

/// A loop with less of the core's working cycles than this is not listed.
const HOT_SHARE: f64 = 0.02;

/// The busiest core's launch.
#[derive(Clone, Debug, Serialize)]
pub struct Profile {
    /// The core's column.
    pub column: u8,
    /// Its row.
    pub row: u8,
    /// Its bundles that multiply.
    pub multiplies: u64,
    /// Their share of the launch's cycles, from 0 to 1.
    pub multiply_share: f64,
    /// Hottest first.
    pub loops: Vec<Loop>,
}

/// Neighbouring bundles that ran equally often.
#[derive(Clone, Debug, Serialize)]
pub struct Loop {
    /// How often.
    pub runs: u64,
    /// In all its runs.
    pub bundles: u64,
    /// Likewise.
    pub memory_stalls: u64,
    /// Likewise.
    pub multiplies: u64,
    /// Its share of the cycles in which the core did not wait for a lock or a stream.
    pub share: f64,
    /// A line a bundle.
    pub listing: Vec<Line>,
}

/// One bundle of a loop.
#[derive(Clone, Debug, Serialize)]
pub struct Line {
    /// In program memory.
    pub address: u32,
    /// Its disassembly.
    pub instruction: String,
    /// The cycles lost to bank conflicts while it was next to issue.
    pub memory_stalls: u64,
}

impl Profile {
    pub(super) fn new(counts: &sim::Profile, launch_cycles: u64) -> Self {
        let working_cycles = sum(&counts.bundles, |it| it.runs + it.memory_stalls);
        let mut loops: Vec<_> = (counts.bundles)
            .chunk_by(|left, right| left.runs == right.runs)
            .map(|bundles| Loop::new(bundles, working_cycles))
            .filter(|it| it.share >= HOT_SHARE)
            .collect();
        loops.sort_by_key(|it| Reverse(it.bundles + it.memory_stalls));
        let multiplies = sum(&counts.bundles, multiplying);
        Self {
            column: counts.core.column,
            row: counts.core.row,
            multiplies,
            multiply_share: multiplies as f64 / launch_cycles.max(1) as f64,
            loops,
        }
    }
}

impl Loop {
    fn new(body: &[BundleProfile], working_cycles: u64) -> Self {
        let (bundles, memory_stalls) = (sum(body, |it| it.runs), sum(body, |it| it.memory_stalls));
        let line = |bundle: &BundleProfile| Line {
            address: bundle.position.address,
            instruction: bundle.position.instruction.clone(),
            memory_stalls: bundle.memory_stalls,
        };
        Self {
            runs: body[0].runs,
            bundles,
            memory_stalls,
            multiplies: sum(body, multiplying),
            share: (bundles + memory_stalls) as f64 / working_cycles.max(1) as f64,
            listing: body.iter().map(line).collect(),
        }
    }
}

fn sum(bundles: &[BundleProfile], count: fn(&BundleProfile) -> u64) -> u64 {
    bundles.iter().map(count).sum()
}

fn multiplying(bundle: &BundleProfile) -> u64 {
    bundle.runs * u64::from(bundle.multiplies)
}
