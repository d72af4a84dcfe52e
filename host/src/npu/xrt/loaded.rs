//! A design loaded on an NPU: its context, its buffers and its launches.

use std::time::{Duration, Instant};

use measure::Result;
use measure::observer::Observer;
use measure::record::DeviceInfo;
use xrt_sys::{Memory, Run, State};

use super::arguments::Positions;
use super::device::XrtDevice;
use super::kernel::{old_firmware, rejection};
use super::remedy;
use super::wait::{self, Ending};
use crate::design::Design;
use crate::npu::launch::driver_limit;
use crate::npu::{Kept, Launch, Npu, NpuDetails, Unfinished};

/// The kernel opcode that has the firmware run a transaction stream.
const RUN_TRANSACTIONS: u64 = 3;

const DRIVER_LIMIT: &str = driver_limit!();

/// The size given to a buffer that the kernel declares and the stream never touches. The C++ host
/// binds those too, so no firmware has had to cope with a null address there.
const SPARE_BYTES: usize = 4;

/// The driver suspends an NPU after 5 s without work. The next launch wakes it and loads the
/// design again.
const SURELY_AWAKE: Duration = Duration::from_secs(4);

/// No driver declares a hang in less than 2 s.
const TOO_SOON_FOR_A_HANG: Duration = Duration::from_secs(1);

/// An NPU with a design loaded.
pub struct XrtNpu {
    run: Run,
    positions: Positions,
    /// Why the design may be for the other generation, where its files leave that open.
    generation_warning: Option<String>,
    /// Whether it is a full ELF that the driver has yet to accept a launch of.
    is_untried_elf: bool,
    device: XrtDevice,
    /// When the design was loaded, or the last launch ended.
    idle_since: Instant,
}

impl XrtDevice {
    /// Loads `design` and allocates a buffer of each size. There is a size for every buffer up to
    /// the last that the stream touches; the kernel may declare more.
    pub fn load(self, design: &Design, buffer_bytes: &[usize]) -> Result<XrtNpu> {
        self.check_form(design)?;
        let generation_warning = self.check_generation(design)?;
        let positions = Positions::of(design, buffer_bytes.len())?;
        let kernel = self.open_kernel(design)?;

        let rejected = |error| rejection(&design.files.xclbin.path, &error);
        let starved = |error| remedy::for_buffers(&error, buffer_bytes);
        let mut run = Run::new(&kernel).map_err(starved)?;
        if let Some(position) = positions.instructions {
            if let Some(opcode) = position.checked_sub(1) {
                run.set_scalar(opcode, RUN_TRANSACTIONS).map_err(rejected)?;
            }
            // XRT has its own copy of an ELF's instructions.
            let words = match design.decoded().elf {
                Some(_) => &[],
                None => design.stream().words(),
            };
            (run.set_scalar(position + 1, words.len() as u64)).map_err(rejected)?;
            match bytemuck::cast_slice(words) {
                [] => run.set_null(position).map_err(rejected)?,
                bytes => run
                    .allocate(position, bytes.len(), Memory::Cacheable)
                    .and_then(|buffer| buffer.write(0, bytes))
                    .map_err(starved)?,
            }
        }
        for (buffer, position) in positions.data.clone().enumerate() {
            let bytes = buffer_bytes.get(buffer).copied().unwrap_or(0);
            run.allocate(position, bytes.max(SPARE_BYTES), Memory::HostOnly)
                .map_err(starved)?;
        }
        Ok(XrtNpu {
            run,
            positions,
            generation_warning,
            is_untried_elf: design.decoded().full_elf().is_some(),
            device: self,
            idle_since: Instant::now(),
        })
    }
}

impl XrtNpu {
    #[cold]
    fn unfinished(&self, ending: Ending, elapsed: Duration, timeout: Duration) -> Unfinished {
        let (state, cause) = match ending {
            Ending::Final(State(state)) => (state, None),
            Ending::Deadline => (
                State::TIMEOUT.0,
                Some(format!(
                    "the NPU had not answered when the time-out of {} s ran out; suspect a deadlock or \
                     wrong sizes, or for a long launch raise it, up to {DRIVER_LIMIT}",
                    timeout.as_secs_f64()
                )),
            ),
            Ending::Dropped(State(state)) => (
                state,
                Some(format!(
                    "the driver gave the launch up without saying why, as it does with a hang and \
                     with a valid launch longer than {DRIVER_LIMIT}"
                )),
            ),
        };
        let mut unfinished = Unfinished {
            state,
            elapsed,
            cause,
            needs_more_time: ending == Ending::Deadline,
        };
        if self.device.has_vanished() {
            unfinished.cause = Some(format!("{}; {}", remedy::VANISHED, remedy::REVIVE));
        } else if let Some(warning) = &self.generation_warning {
            unfinished.cause = Some(format!("{}; also, {warning}", unfinished.likely_cause()));
        }
        unfinished
    }
}

impl Npu for XrtNpu {
    fn info(&self) -> DeviceInfo<NpuDetails> {
        self.device.info()
    }

    fn write(&mut self, buffer: usize, offset: usize, bytes: &[u8]) -> Result<()> {
        let position = self.positions.data.start + buffer;
        self.run
            .substitute(position, None)
            .and_then(|()| self.run.buffer(position)?.write(offset, bytes))
            .map_err(|error| self.device.failure("write a buffer", &error))
    }

    fn keep(&mut self, buffer: usize, bytes: &[u8]) -> Result<Kept> {
        let constant = self.run.constant(self.positions.data.start + buffer, bytes);
        constant
            .map(Kept::Xrt)
            .map_err(|error| remedy::for_buffers(&error, &[bytes.len()]))
    }

    fn recall(&mut self, buffer: usize, kept: &Kept) -> Result<()> {
        let Kept::Xrt(constant) = kept else {
            unreachable!("an NPU makes no other kind")
        };
        self.run
            .substitute(self.positions.data.start + buffer, Some(constant))
            .map_err(|error| self.device.failure("switch a buffer", &error))
    }

    fn launch(&mut self, timeout: Duration, observer: &dyn Observer) -> Result<Launch> {
        let is_untried_elf = std::mem::take(&mut self.is_untried_elf);
        let run = &mut self.run;
        let started = Instant::now();
        let ending = match run.start() {
            Ok(()) => wait::until_ended(|slice| run.wait(slice), started, timeout, observer)?,
            Err(error) => return Err(self.device.failure("start the launch", &error)),
        };
        self.idle_since = Instant::now();
        let elapsed = self.idle_since - started;
        if let Ending::Dropped(_) = ending {
            self.run.write_off();
            // The driver checks a command's kind only when its turn comes.
            if is_untried_elf && elapsed < TOO_SOON_FOR_A_HANG && !self.device.has_vanished() {
                return Err(old_firmware());
            }
        }
        Ok(match ending {
            Ending::Final(State::COMPLETED) => Launch::Completed(elapsed),
            ending => Launch::Unfinished(self.unfinished(ending, elapsed, timeout)),
        })
    }

    fn may_be_asleep(&self) -> bool {
        self.idle_since.elapsed() > SURELY_AWAKE
    }

    fn read(&mut self, buffer: usize, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.run
            .buffer(self.positions.data.start + buffer)
            .and_then(|buffer| buffer.read(offset, bytes))
            .map_err(|error| self.device.failure("read a buffer", &error))
    }
}
