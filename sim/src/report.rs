//! What a launch that completed took.

use designs::Tile;
use serde::Serialize;

use crate::BundleProfile;
use crate::seam::Counters;

/// The cycles of a launch. They leave out DDR and the firmware.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// From the stream's first operation to its last.
    pub cycles: u64,
    /// Each executed core, column by column. Empty with modelled cores.
    pub per_core: Vec<CoreReport>,
    /// Of the core with the most bundles, if profiles were asked for.
    pub profile: Option<Profile>,
}

/// One core's part in a launch, up to where it waits for the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct CoreReport {
    /// Counted from the partition's first.
    pub column: u8,
    /// The row.
    pub row: u8,
    /// The bundles that it issued.
    pub bundles: u64,
    /// The cycles of the launch in which it waited for a lock.
    pub lock_stalls: u64,
    /// The cycles that it lost to bank conflicts.
    pub memory_stalls: u64,
    /// How often it ran from event 0 to event 1.
    pub calls: u64,
    /// The bundles of the longest such run.
    pub longest_call_bundles: u64,
}

impl CoreReport {
    pub(crate) fn new(Tile { column, row }: Tile, counters: Counters, lock_stalls: u64) -> Self {
        let Counters {
            bundles,
            memory_stalls,
            calls,
            longest_call_bundles,
        } = counters;
        Self {
            column,
            row,
            bundles,
            lock_stalls,
            memory_stalls,
            calls,
            longest_call_bundles,
        }
    }
}

/// Where one core's time went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    /// The core.
    pub core: Tile,
    /// Each bundle that ran, by rising address.
    pub bundles: Vec<BundleProfile>,
}
