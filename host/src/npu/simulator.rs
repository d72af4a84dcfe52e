//! The simulator as a device.

use std::time::{Duration, Instant};

use designs::Stream;
use measure::observer::Observer;
use measure::record::{DeviceInfo, DeviceKind};
use measure::{Error, Result};
use sim::{Failure, Limits, Options, Simulator};

use super::{Launch, Npu, STATE_TIMEOUT, Unfinished};
use crate::Design;

pub(crate) struct SimulatedNpu {
    options: Options,
    loaded: Option<(Simulator, Stream)>,
    buffers: Vec<Vec<u8>>,
}

impl SimulatedNpu {
    pub(crate) fn new(options: Options) -> Self {
        Self {
            options,
            loaded: None,
            buffers: Vec::new(),
        }
    }
}

impl Npu for SimulatedNpu {
    fn info(&self) -> DeviceInfo {
        let target = self.options.target.map_or("NPU", |target| target.name());
        let mut info = <DeviceInfo>::new(DeviceKind::Sim, format!("simulated {target}"));
        if let Some(fault) = &self.options.fault {
            info.details.set("injected_fault", fault.to_string());
        }
        info
    }

    fn load(&mut self, design: &Design, buffer_bytes: &[usize]) -> Result<()> {
        let configuration = design
            .xclbin
            .configuration(&design.kernel)
            .map_err(Error::input)?;
        let mut simulator = Simulator::load(&configuration, self.options);
        simulator.prepare(&design.stream).map_err(Error::input)?;
        self.loaded = Some((simulator, design.stream.clone()));
        self.buffers = buffer_bytes.iter().map(|&bytes| vec![0; bytes]).collect();
        Ok(())
    }

    fn write(&mut self, buffer: usize, offset: usize, bytes: &[u8]) -> Result<()> {
        self.buffers[buffer][offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn launch(&mut self, timeout: Duration, observer: &dyn Observer) -> Result<Launch> {
        let (simulator, stream) = self
            .loaded
            .as_mut()
            .ok_or_else(|| Error::input("no design is loaded"))?;
        let mut buffers: Vec<&mut [u8]> = self.buffers.iter_mut().map(Vec::as_mut_slice).collect();
        let started = Instant::now();
        let limits = Limits {
            deadline: started.checked_add(timeout),
            cancel: Some(&|| observer.is_cancelled()),
        };
        let outcome = simulator.launch(stream, &mut buffers, limits);
        let elapsed = started.elapsed();
        observer.checkpoint()?;
        let (state, cause) = match outcome {
            Ok(()) => return Ok(Launch::Completed(elapsed)),
            Err(Failure::State(state)) => (state, None),
            Err(failure @ (Failure::Deadlock(_) | Failure::Runaway { .. } | Failure::Timeout)) => {
                (STATE_TIMEOUT, Some(failure.to_string()))
            }
            Err(failure @ (Failure::Unmodelled(_) | Failure::InapplicableFault(_))) => {
                return Err(Error::input(failure));
            }
            Err(failure) => return Err(Error::device(failure)),
        };
        Ok(Launch::Unfinished(Unfinished {
            state,
            elapsed,
            cause,
        }))
    }

    fn read(&mut self, buffer: usize, offset: usize, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(&self.buffers[buffer][offset..][..bytes.len()]);
        if let Some((simulator, _)) = &mut self.loaded {
            simulator.after_read(buffer, offset, bytes);
        }
        Ok(())
    }
}
