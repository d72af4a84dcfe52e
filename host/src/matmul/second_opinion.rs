//! After executed cores have failed, tells a fault in the programs from one in the data's movement.

use measure::device::Choice;
use measure::observer::Observer;
use verify::Operands;

use super::job::Job;
use super::plan::RunPlan;
use super::session::Session;
use crate::Design;
use crate::loaded::Placement;
use crate::npu::{Cores, Launch, Simulated};

const PROGRAMS_AT_FAULT: &str = "With the stock kernel in place of the core programs the product \
    is right, so the fault is in the programs: a wrong kernel, or cores built for other sizes. The \
    xclbin and the instructions may not be a pair, but from different builds.";

/// What follows if modelled cores give the right product of the same operands.
pub(super) fn blame_programs(
    design: &Design,
    plan: &RunPlan,
    Job {
        placement,
        settings,
        ..
    }: &Job,
    operands: &Operands,
    observer: &dyn Observer,
) -> Option<&'static str> {
    let reason_to_model = placement.simulated.reason_to_model(&plan.analysis);
    if !matches!(reason_to_model, Ok(None))
        || placement.simulated.fault.is_some()
        || operands.shape() != plan.problem.shape
    {
        return None;
    }
    let placement = Placement {
        simulated: Simulated {
            cores: Cores::Model,
            ..Simulated::default()
        },
        ..placement.clone()
    };
    let mut session = Session::open(design, plan, &placement, Choice::Software, 0.0).ok()?;
    (session.write_inputs(operands.a.bytes(), operands.b.bytes())).ok()?;
    let Launch::Completed(_) = session.loaded.launch(observer).ok()? else {
        return None;
    };
    let judgement = verify::judge(operands, &session.read_c().ok()?, settings);
    judgement.passed().then_some(PROGRAMS_AT_FAULT)
}
