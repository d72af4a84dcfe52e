//! The simulator as a device.

use std::time::{Duration, Instant};

use designs::{CONTROL_BUFFER, DecodedDesign, Target};
use measure::observer::Observer;
use measure::record::{DeviceInfo, DeviceKind};
use measure::{Error, Result};
use sim::{Analysis, Failure, Limits, Options, Simulator};
use xrt_sys::State;

use super::{Launch, Npu, NpuDetails, Unfinished};

pub(crate) struct SimulatedNpu {
    options: Options,
    simulator: Simulator,
    target: Target,
    buffers: Vec<Vec<u8>>,
}

impl SimulatedNpu {
    pub(crate) fn load(
        analysis: &Analysis,
        options: Options,
        buffer_bytes: &[usize],
    ) -> Result<Self> {
        Ok(Self {
            options,
            simulator: Simulator::load(analysis, options).map_err(refusal)?,
            target: analysis.dataflow().generation.target,
            buffers: allocate(&analysis.design, buffer_bytes),
        })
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
    Error::input(&failure).caused_by(failure)
}

impl Npu for SimulatedNpu {
    fn info(&self) -> DeviceInfo<NpuDetails> {
        let target = self.target;
        let mut info =
            DeviceInfo::<NpuDetails>::new(DeviceKind::Sim, format!("simulated {target}"));
        info.details.injected_fault = self.options.fault.map(|fault| fault.to_string());
        info
    }

    fn write(&mut self, buffer: usize, offset: usize, bytes: &[u8]) -> Result<()> {
        self.buffers[buffer][offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn launch(&mut self, timeout: Duration, observer: &dyn Observer) -> Result<Launch> {
        let mut buffers: Vec<&mut [u8]> = self.buffers.iter_mut().map(Vec::as_mut_slice).collect();
        let started = Instant::now();
        let limits = Limits {
            deadline: started.checked_add(timeout),
            cancel: Some(&|| observer.is_cancelled()),
            ..Limits::default()
        };
        let outcome = self.simulator.launch(&mut buffers, limits);
        let elapsed = started.elapsed();
        observer.checkpoint()?;
        let (state, cause) = match outcome {
            Ok(_) => return Ok(Launch::Completed(elapsed)),
            Err(Failure::State(state)) => (state, None),
            Err(
                failure @ (Failure::Deadlock(_)
                | Failure::Runaway { .. }
                | Failure::Spin { .. }
                | Failure::Timeout),
            ) => (State::TIMEOUT.0, Some(failure.to_string())),
            Err(failure @ (Failure::Unmodelled(_) | Failure::InapplicableFault(_))) => {
                return Err(refusal(failure));
            }
            Err(failure) => return Err(Error::device(&failure).caused_by(failure)),
        };
        Ok(Launch::Unfinished(Unfinished {
            state,
            elapsed,
            cause,
            needs_more_time: false,
        }))
    }

    fn read(&mut self, buffer: usize, offset: usize, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(&self.buffers[buffer][offset..][..bytes.len()]);
        self.simulator.after_read(buffer, offset, bytes);
        Ok(())
    }
}
