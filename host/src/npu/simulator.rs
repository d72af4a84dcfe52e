//! The simulator as a device.

use std::cell::{Cell, OnceCell};
use std::time::{Duration, Instant};

use designs::{CONTROL_BUFFER, DecodedDesign, Target};
use measure::observer::{Observer, Task};
use measure::record::{DeviceInfo, DeviceKind};
use measure::{Error, Result};
use sim::{Analysis, Failure, Fault, Limits, Options, Progress, Report, Simulator, TrapKind};
use xrt_sys::State;

use super::{Cores, Launch, Npu, NpuDetails, Simulation, Unfinished};

/// A launch shows its progress once it has taken this long.
const QUIET_TIME: Duration = Duration::from_millis(500);
const PROGRESS_STEPS: u64 = 100;

/// How the simulator is to run a design. An NPU takes none of this.
#[derive(Clone, Copy, Debug, Default)]
pub struct Simulated {
    /// What runs in the cores.
    pub cores: Cores,
    /// Whether the busiest core is profiled.
    pub profile: bool,
    /// A fault to plant, and the seed that places it.
    pub fault: Option<(Fault, u64)>,
}

pub(crate) struct SimulatedNpu {
    simulator: Simulator,
    /// `None` while the programs are executed.
    modelled_because: Option<String>,
    /// The model, if it is to take over at an operation that the simulator does not know.
    fallback: Option<Simulator>,
    fault: Option<Fault>,
    target: Target,
    buffers: Vec<Vec<u8>>,
    /// Of the last launch that completed.
    report: Option<Report>,
}

impl SimulatedNpu {
    pub(crate) fn load(
        analysis: &Analysis,
        how: Simulated,
        buffer_bytes: &[usize],
    ) -> Result<Self> {
        let (fault, seed) = how.fault.unzip();
        let load = |cores| {
            let options = Options {
                fault,
                seed: seed.unwrap_or(0),
                cores,
                profile: how.profile,
            };
            Simulator::load(analysis, options).map_err(refusal)
        };
        let modelled_because = how.reason_to_model(analysis)?;
        let may_fall_back = how.cores == Cores::Auto && modelled_because.is_none();
        Ok(Self {
            simulator: load(match modelled_because {
                Some(_) => sim::Cores::Modelled,
                None => sim::Cores::Executed,
            })?,
            fallback: may_fall_back
                .then(|| load(sim::Cores::Modelled).ok())
                .flatten(),
            modelled_because,
            fault,
            target: analysis.dataflow().generation.target,
            buffers: allocate(&analysis.design, buffer_bytes),
            report: None,
        })
    }

    fn run(
        &mut self,
        started: Instant,
        timeout: Duration,
        observer: &dyn Observer,
    ) -> Result<Report, Failure> {
        let mut buffers: Vec<&mut [u8]> = self.buffers.iter_mut().map(Vec::as_mut_slice).collect();
        let (task, shown) = (OnceCell::new(), Cell::new(0));
        let progress = |progress: Progress| {
            if started.elapsed() > QUIET_TIME {
                let done = shown
                    .get()
                    .max((progress.fraction * PROGRESS_STEPS as f64) as u64);
                task.get_or_init(|| Task::begin(observer, "Simulating", PROGRESS_STEPS))
                    .advance(done - shown.replace(done));
            }
        };
        let limits = Limits {
            deadline: started.checked_add(timeout),
            cancel: Some(&|| observer.is_cancelled()),
            progress: Some(&progress),
            ..Limits::default()
        };
        self.simulator.launch(&mut buffers, limits)
    }
}

/// The host's buffers, and the design's control packets under their own number.
fn allocate(design: &DecodedDesign, buffer_bytes: &[usize]) -> Vec<Vec<u8>> {
    let mut buffers: Vec<_> = buffer_bytes.iter().map(|&bytes| vec![0; bytes]).collect();
    if !design.control_data().is_empty() {
        buffers.resize(CONTROL_BUFFER as usize, Vec::new());
        buffers.push(design.control_data().to_vec());
    }
    buffers
}

fn refusal(failure: Failure) -> Error {
    let error = Error::input(&failure);
    match failure {
        Failure::Unmodelled(_) => error.with_remedy("it can still be run on an NPU"),
        _ => error,
    }
    .caused_by(failure)
}

impl Npu for SimulatedNpu {
    fn info(&self) -> DeviceInfo<NpuDetails> {
        let target = self.target;
        let mut info =
            DeviceInfo::<NpuDetails>::new(DeviceKind::Sim, format!("simulated {target}"));
        info.details.injected_fault = self.fault.map(|fault| fault.to_string());
        info
    }

    fn write(&mut self, buffer: usize, offset: usize, bytes: &[u8]) -> Result<()> {
        self.buffers[buffer][offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn launch(&mut self, timeout: Duration, observer: &dyn Observer) -> Result<Launch> {
        let started = Instant::now();
        let outcome = self.run(started, timeout, observer);
        let elapsed = started.elapsed();
        observer.checkpoint()?;
        let failure = match outcome {
            Ok(report) => {
                self.report = Some(report);
                return Ok(Launch::Completed(elapsed));
            }
            Err(failure) => failure,
        };
        if matches!(&failure, Failure::Trap { trap, .. } if trap.kind == TrapKind::UnknownOperation)
            && let Some(model) = self.fallback.take()
        {
            observer.hazards(&[format!(
                "{failure}; the program may be damaged, and the model runs in its place, so the \
                 kernel is not checked"
            )])?;
            self.simulator = model;
            self.modelled_because = Some("a program has an unknown operation".into());
            return self.launch(timeout, observer);
        }
        let (state, cause) = match failure {
            Failure::State(state) => (state, None),
            Failure::Deadlock(_)
            | Failure::Runaway { .. }
            | Failure::Spin { .. }
            | Failure::Timeout => (State::TIMEOUT.0, Some(failure.to_string())),
            Failure::Unmodelled(_) | Failure::InapplicableFault(_) => return Err(refusal(failure)),
            _ => return Err(Error::device(&failure).caused_by(failure)),
        };
        Ok(Launch::Unfinished(Unfinished {
            state,
            elapsed,
            cause,
            needs_more_time: failure == Failure::Timeout,
        }))
    }

    fn simulation(&self) -> Option<Simulation> {
        let report = self.report.clone()?;
        Some(Simulation::new(report, self.modelled_because.clone()))
    }

    fn read(&mut self, buffer: usize, offset: usize, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(&self.buffers[buffer][offset..][..bytes.len()]);
        self.simulator.after_read(buffer, offset, bytes);
        Ok(())
    }
}
