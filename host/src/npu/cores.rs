//! Whether the simulator executes a design's programs, or stands the stock kernel in for them.

use std::str::FromStr;

use measure::{Error, Result};
use sim::Analysis;

use super::Simulated;
use crate::matmul::Refusal;

/// The longest launch that [`Cores::Auto`] executes if it has the choice: several seconds.
const AUTO_BUNDLES: f64 = (1u64 << 28) as f64;
/// The bundles that a stock kernel takes for each one that multiplies.
const BUNDLES_A_MULTIPLY: f64 = 1.5;

/// What runs in the simulator's cores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cores {
    /// The design's programs. The model takes over a stock design that has none, that would take
    /// more than about 2^28 bundles a launch, or that meets an operation unknown to the simulator.
    #[default]
    Auto,
    /// The design's programs, whatever it takes.
    Execute,
    /// A model of the stock kernel, which is faster and checks only how the data moves.
    Model,
}

/// Reads `auto`, `execute` or `model`.
impl FromStr for Cores {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "auto" => Ok(Self::Auto),
            "execute" => Ok(Self::Execute),
            "model" => Ok(Self::Model),
            _ => Err(Error::input(format!(
                "expected auto, execute or model, found {text:?}"
            ))),
        }
    }
}

impl Simulated {
    /// Why the model runs, or `None` if the programs do. Fails if neither can.
    pub(crate) fn reason_to_model(&self, analysis: &Analysis) -> Result<Option<String>> {
        let necessity = if !analysis.design.has_core_programs() {
            Some("the design has no core programs".to_owned())
        } else {
            let fault = self.fault.filter(|(fault, _)| fault.needs_model());
            fault.map(|(fault, _)| format!("the fault `{fault}` is planted in the model"))
        };
        let cores = match (self.cores, self.profile) {
            (Cores::Model, true) => return Err(Error::input("modelled cores have no profile")),
            (_, true) => Cores::Execute,
            (cores, false) => cores,
        };
        match (cores, necessity, analysis.unmodelled()) {
            (Cores::Execute, Some(reason), _) => Err(Error::input(format!(
                "the cores cannot be executed: {reason}"
            ))),
            (Cores::Execute, None, _) | (Cores::Auto, None, Some(_)) => Ok(None),
            (_, _, Some(reason)) => Err(Error::input(format!(
                "the simulator cannot model this design: {reason}"
            ))
            .caused_by(Refusal::Unmodelled)),
            (Cores::Model, _, None) => Ok(Some("the model was asked for".into())),
            (Cores::Auto, necessity, None) => Ok(necessity.or_else(|| preference(analysis))),
        }
    }
}

/// Why the model suits a stock design better than its programs do.
fn preference(analysis: &Analysis) -> Option<String> {
    if analysis.design.is_generated() && analysis.is_declared_otherwise() {
        return Some("the generated programs have other types or another rounding".into());
    }
    let (problem, kernel) = analysis.problem().zip(analysis.kernel)?;
    let target = analysis.dataflow().generation.target;
    let peak = target.peak(problem.dtype_in, kernel.bfp16).macs;
    let bundles = BUNDLES_A_MULTIPLY * problem.shape.macs() / f64::from(peak);
    (bundles > AUTO_BUNDLES).then(|| {
        format!(
            "a launch would take about {:.0} million bundles",
            bundles / 1e6
        )
    })
}
