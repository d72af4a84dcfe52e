//! Any design on a device: its guarded buffers, its launches and its trace.

mod buffers;
mod file_names;
mod placement;

use std::time::Duration;

use measure::device::Choice;
use measure::observer::Observer;
use measure::{Error, Result, memory};
use sim::Analysis;

pub(crate) use self::buffers::Buffers;
pub use self::placement::Placement;
pub(crate) use self::placement::warn_of_doubts;
use crate::Design;
use crate::npu::simulator::SimulatedNpu;
use crate::npu::xrt::XrtDevice;
use crate::npu::{Launch, Npu};

/// After each buffer lie this many bytes that nothing should write.
const GUARD_BYTES: usize = 4096;
const GUARD_FILL: u8 = 0xC5;
/// Most drivers end a stuck launch within 4 s, and their verdict says more than ours.
const NPU_TIMEOUT: Duration = Duration::from_secs(10);
/// The simulator finds deadlocks itself, and a large product takes minutes.
const SIMULATOR_TIMEOUT: Duration = Duration::from_secs(3600);

pub(crate) struct Loaded {
    pub(crate) npu: Box<dyn Npu>,
    pub(crate) buffers: Buffers,
    /// What clears the capture before each launch.
    zeros: Vec<u8>,
    timeout: Duration,
}

impl Loaded {
    /// Opens the device and loads the design. `host_bytes` is what the caller will allocate, for `what`.
    pub(crate) fn open(
        design: &Design,
        analysis: &Analysis,
        buffers: Buffers,
        (placement, choice): (&Placement, Choice),
        (host_bytes, what): (f64, &str),
    ) -> Result<Self> {
        let sizes: Vec<usize> = buffers
            .each
            .iter()
            .map(|buffer| buffer.bytes().saturating_add(GUARD_BYTES))
            .collect();
        let device_bytes: f64 = sizes.iter().map(|&size| size as f64).sum();
        // The zeros that clear a capture, and its copy.
        let capture = buffers.capture.as_ref().map(|(_, span)| span.len());
        let traced = capture.map_or("", |_| " with its trace");
        memory::require(
            device_bytes + host_bytes + 2.0 * capture.unwrap_or(0) as f64,
            &format!("{what}{traced}"),
        )?;
        let (mut npu, default_timeout): (Box<dyn Npu>, _) = match choice {
            Choice::Hardware(index) => (
                Box::new(XrtDevice::open(index)?.load(design, &sizes)?),
                NPU_TIMEOUT,
            ),
            Choice::Software => (
                Box::new(SimulatedNpu::load(analysis, placement.simulated, &sizes)?),
                SIMULATOR_TIMEOUT,
            ),
        };
        for (index, size) in sizes.into_iter().enumerate() {
            npu.write(index, size - GUARD_BYTES, &[GUARD_FILL; GUARD_BYTES])?;
        }
        Ok(Self {
            npu,
            buffers,
            zeros: vec![0; capture.unwrap_or(0)],
            timeout: placement.timeout.unwrap_or(default_timeout),
        })
    }

    /// Launches once. A launch that completes but wrote past a buffer is an error.
    pub(crate) fn launch(&mut self, observer: &dyn Observer) -> Result<Launch> {
        if let Some((buffer, span)) = &self.buffers.capture {
            self.npu.write(*buffer, span.start, &self.zeros)?;
        }
        let launch = self.npu.launch(self.timeout, observer)?;
        if let Launch::Completed(_) = launch {
            self.check_guards()?;
        }
        Ok(launch)
    }

    fn check_guards(&mut self) -> Result<()> {
        let mut guard = [0; GUARD_BYTES];
        for (index, buffer) in self.buffers.each.iter().enumerate() {
            self.npu.read(index, buffer.bytes(), &mut guard)?;
            if guard != [GUARD_FILL; GUARD_BYTES] {
                let reach = guard
                    .iter()
                    .rposition(|&byte| byte != GUARD_FILL)
                    .map_or(0, |last| last + 1);
                return Err(Error::device(format!(
                    "overrun: the device wrote {}{reach} bytes past the end of {} ({} bytes)",
                    if reach == GUARD_BYTES {
                        "at least "
                    } else {
                        ""
                    },
                    self.buffers.name(index),
                    buffer.bytes(),
                ))
                .with_remedy("check that the xclbin and the instructions come from one build"));
            }
        }
        Ok(())
    }

    /// Puts the trace of `launch` in `kept` if it was the first, or did not finish. On an NPU the
    /// trace descriptor outlives a launch, and the next one writes on from where it stopped, round
    /// the end of the buffer.
    pub(crate) fn keep_trace(
        &mut self,
        launch: &Launch,
        kept: &mut Option<Vec<u8>>,
        observer: &dyn Observer,
    ) -> Result<()> {
        if matches!(launch, Launch::Unfinished(_)) && kept.take().is_some() {
            observer.warn(
                "the capture is of the launch that did not finish, which was not the first: on an \
                 NPU it may start anywhere in the buffer, and wrap round",
            );
        }
        if kept.is_none() {
            *kept = self.read_trace()?;
        }
        Ok(())
    }

    /// The last launch's trace, if one is being captured.
    fn read_trace(&mut self) -> Result<Option<Vec<u8>>> {
        let Some((buffer, span)) = &self.buffers.capture else {
            return Ok(None);
        };
        let mut bytes = vec![0; span.len()];
        self.npu.read(*buffer, span.start, &mut bytes)?;
        Ok(Some(bytes))
    }
}
