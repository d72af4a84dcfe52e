//! A design loaded on a device, with buffers that are written and read as matrices.

use std::time::Duration;

use designs::{Layout, Problem, Shape};
use measure::device::{Choice, Request};
use measure::observer::Observer;
use measure::record::DeviceInfo;
use measure::{Error, Result, device, memory};
use verify::matrix::Matrix;

use super::buffers::Buffers;
use super::plan::RunPlan;
use super::refusal::Refusal;
use super::staging::Staging;
use crate::Design;
use crate::npu::simulator::SimulatedNpu;
use crate::npu::xrt::XrtDevice;
use crate::npu::{Launch, Npu, NpuDetails, Simulated, Simulation, xrt};

/// After each buffer lie this many bytes that nothing should write.
const GUARD_BYTES: usize = 4096;
const GUARD_FILL: u8 = 0xC5;
/// Most drivers end a stuck launch within 4 s, and their verdict says more than ours.
const NPU_TIMEOUT: Duration = Duration::from_secs(10);
/// The simulator finds deadlocks itself, and a large product takes minutes.
const SIMULATOR_TIMEOUT: Duration = Duration::from_secs(3600);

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

pub(super) struct Session {
    npu: Box<dyn Npu>,
    pub(super) problem: Problem,
    buffers: Buffers,
    staging: Staging,
    timeout: Duration,
}

impl Placement {
    /// Applies the `--device` rule to this design, and refuses a design that cannot run there.
    pub(super) fn choose(
        &self,
        design: &Design,
        plan: &RunPlan,
        observer: &dyn Observer,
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
            self.simulated.reason_to_model(&plan.analysis)?;
        }
        plan.check(design, observer)?;
        match choice? {
            Choice::Hardware(_) if self.simulated.fault.is_some() => {
                Err(Error::input("faults can be injected only in the simulator")
                    .caused_by(Refusal::NeedsSimulator))
            }
            Choice::Hardware(_) if self.simulated.profile => {
                Err(Error::input("cores can be profiled only in the simulator")
                    .caused_by(Refusal::NeedsSimulator))
            }
            Choice::Hardware(_) if generated && !plan.is_forced() => Err(Error::input(format!(
                "this generated design has {programs}, so it could hang an NPU"
            ))
            .with_remedy("run it in the simulator")
            .caused_by(Refusal::NoPrograms)),
            choice @ Choice::Hardware(_) => xrt::outwait_abandoned(observer).map(|()| choice),
            choice => Ok(choice),
        }
    }
}

impl Session {
    /// Opens the device and loads the design. `host_bytes` is what the caller will allocate.
    pub(super) fn open(
        design: &Design,
        plan: &RunPlan,
        placement: &Placement,
        choice: Choice,
        host_bytes: f64,
    ) -> Result<Self> {
        let sizes: Vec<usize> = plan
            .buffers
            .each
            .iter()
            .map(|buffer| buffer.bytes().saturating_add(GUARD_BYTES))
            .collect();
        let device_bytes: f64 = sizes.iter().map(|&size| size as f64).sum();
        // The zeros that clear a capture, and its copy.
        let capture = plan.buffers.capture.as_ref().map(|(_, span)| span.len());
        let traced = capture.map_or("", |_| " with its trace");
        memory::require(
            device_bytes + host_bytes + 2.0 * capture.unwrap_or(0) as f64,
            &format!("a {} product{traced}", plan.problem.shape),
        )?;
        let (mut npu, default_timeout): (Box<dyn Npu>, _) = match choice {
            Choice::Hardware(index) => (
                Box::new(XrtDevice::open(index)?.load(design, &sizes)?),
                NPU_TIMEOUT,
            ),
            Choice::Software => (
                Box::new(SimulatedNpu::load(
                    &plan.analysis,
                    placement.simulated,
                    &sizes,
                )?),
                SIMULATOR_TIMEOUT,
            ),
        };
        for (index, size) in sizes.into_iter().enumerate() {
            npu.write(index, size - GUARD_BYTES, &[GUARD_FILL; GUARD_BYTES])?;
        }
        Ok(Self {
            npu,
            problem: plan.problem,
            buffers: plan.buffers.clone(),
            staging: Staging::default(),
            timeout: placement.timeout.unwrap_or(default_timeout),
        })
    }

    pub(super) fn device(&self) -> DeviceInfo<NpuDetails> {
        self.npu.info()
    }

    pub(super) fn simulation(&self) -> Option<Simulation> {
        self.npu.simulation()
    }

    pub(super) fn may_be_asleep(&self) -> bool {
        self.npu.may_be_asleep()
    }

    /// Here and below, bytes are those of a row-major slice of the problem's type.
    pub(super) fn write_inputs(&mut self, a: &[u8], b: &[u8]) -> Result<()> {
        let Problem {
            shape, b_layout, ..
        } = self.problem;
        self.npu.write(self.buffers.a, 0, a)?;
        self.npu.write(
            self.buffers.b,
            0,
            self.staging.in_layout(b, (shape.k, shape.n), b_layout),
        )
    }

    pub(super) fn write_c(&mut self, c: &[u8]) -> Result<()> {
        let Problem {
            shape, c_layout, ..
        } = self.problem;
        self.npu.write(
            self.buffers.c,
            0,
            self.staging.in_layout(c, (shape.m, shape.n), c_layout),
        )
    }

    pub(super) fn clear_c(&mut self) -> Result<()> {
        self.npu.write(
            self.buffers.c,
            0,
            self.staging.zeros(self.problem.operand_bytes()[2]),
        )
    }

    /// Launches once. A launch that completes but wrote past a buffer is an error.
    pub(super) fn launch(&mut self, observer: &dyn Observer) -> Result<Launch> {
        if let Some((buffer, span)) = &self.buffers.capture {
            self.npu
                .write(*buffer, span.start, self.staging.zeros(span.len()))?;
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

    pub(super) fn read_c_into(&mut self, c: &mut [u8]) -> Result<()> {
        let Shape { m, n, .. } = self.problem.shape;
        let mut read = |bytes: &mut [u8]| self.npu.read(self.buffers.c, 0, bytes);
        match self.problem.c_layout {
            Layout::RowMajor => read(c),
            Layout::ColumnMajor => self.staging.read_columns(c, (m, n), read),
        }
    }

    pub(super) fn read_c(&mut self) -> Result<Matrix> {
        let Shape { m, n, .. } = self.problem.shape;
        let mut c = Matrix::zeros(self.problem.dtype_out, m, n);
        self.read_c_into(c.bytes_mut())?;
        Ok(c)
    }

    /// The last launch's trace, if one is being captured.
    pub(super) fn read_trace(&mut self) -> Result<Option<Vec<u8>>> {
        let Some((buffer, span)) = &self.buffers.capture else {
            return Ok(None);
        };
        let mut bytes = vec![0; span.len()];
        self.npu.read(*buffer, span.start, &mut bytes)?;
        Ok(Some(bytes))
    }
}
