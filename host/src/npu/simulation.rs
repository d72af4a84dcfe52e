//! What the simulator tells of a launch, as a record holds it.

use serde::{Deserialize, Serialize};
use sim::CoreReport;

use super::profile::Profile;

/// One simulated launch.
#[derive(Clone, Debug, Serialize)]
pub struct Simulation {
    /// What ran in the cores.
    pub cores: CoreKind,
    /// Why the programs did not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modelled_because: Option<String>,
    /// A prediction that leaves out DDR and the firmware.
    pub cycles: u64,
    /// Empty if the cores were modelled.
    pub per_core: Vec<CoreReport>,
    /// Of the busiest core, if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
}

/// What ran in the cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CoreKind {
    /// The design's own programs.
    Executed,
    /// The stock kernel in their place.
    Modelled,
}

impl Simulation {
    pub(super) fn new(report: sim::Report, modelled_because: Option<String>) -> Self {
        Self {
            cores: match modelled_because {
                None => CoreKind::Executed,
                Some(_) => CoreKind::Modelled,
            },
            modelled_because,
            cycles: report.cycles,
            profile: (report.profile.as_ref()).map(|profile| Profile::new(profile, report.cycles)),
            per_core: report.per_core,
        }
    }

    /// The cycles, if they are those of the design's own programs.
    pub fn executed_cycles(&self) -> Option<u64> {
        (self.cores == CoreKind::Executed).then_some(self.cycles)
    }
}
