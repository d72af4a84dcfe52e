//! Where a design is launched, and which designs may not go there.

use std::time::Duration;

use measure::device::{self, Choice, Request};
use measure::observer::Observer;
use measure::{Error, Result};
use sim::Analysis;

use super::file_names;
use crate::Design;
use crate::matmul::Refusal;
use crate::npu::{Simulated, xrt};

/// Where and how a design is launched.
#[derive(Clone, Debug)]
pub struct Placement {
    /// The device that is asked for.
    pub device: Request,
    /// The longest that a launch may take; `None` for the device's default.
    pub timeout: Option<Duration>,
    /// How the simulator runs it.
    pub simulated: Simulated,
}

impl Placement {
    /// Applies the `--device` rule to this design, and refuses a design that cannot run there.
    /// `check` is the caller's own refusal of its arguments.
    pub(crate) fn choose_for(
        &self,
        design: &Design,
        analysis: &Analysis,
        force: bool,
        observer: &dyn Observer,
        check: impl FnOnce() -> Result<()>,
    ) -> Result<Choice> {
        let generated = design.decoded().is_generated();
        let programs = match design.decoded().has_core_programs() {
            true => "no core programs from a toolchain",
            false => "no core programs",
        };
        let choice = match self.device {
            Request::Auto if generated => {
                observer.notice(&format!("this design has {programs}; using the simulator"));
                Ok(Choice::Software)
            }
            request => device::NPU.choose(request, xrt::shows_signs, observer),
        };
        // What is wrong with the files or the arguments is said first, on every machine.
        if let Ok(Choice::Software) = choice {
            self.simulated.reason_to_model(analysis)?;
        }
        check()?;
        match choice? {
            Choice::Hardware(_) if self.simulated.fault.is_some() => {
                Err(Error::input("faults can be injected only in the simulator")
                    .caused_by(Refusal::NeedsSimulator))
            }
            Choice::Hardware(_) if self.simulated.profile => {
                Err(Error::input("cores can be profiled only in the simulator")
                    .caused_by(Refusal::NeedsSimulator))
            }
            Choice::Hardware(_) if generated && !force => Err(Error::input(format!(
                "this generated design has {programs}, so it could hang an NPU"
            ))
            .with_remedy("run it in the simulator")
            .caused_by(Refusal::NoPrograms)),
            choice @ Choice::Hardware(_) => xrt::outwait_abandoned(observer).map(|()| choice),
            choice => Ok(choice),
        }
    }
}

/// Warns of what puts any launch of `design` in doubt, and fails for a hazard if that is asked for.
pub(crate) fn warn_of_doubts(
    design: &Design,
    analysis: &Analysis,
    observer: &dyn Observer,
) -> Result<()> {
    analysis
        .warnings
        .iter()
        .for_each(|text| observer.warn(text));
    if let Some(text) =
        file_names::disagreement(&design.files.xclbin.path, &design.files.insts.path)
    {
        observer.warn(&text);
    }
    observer.hazards(&designs::hazards::of(design.decoded()))
}
