//! An NPU reached through XRT.

mod arguments;
mod machine;
mod remedy;
mod survey;
mod wait;

use std::time::{Duration, Instant};

use designs::Target;
use serde_json::Value;
use sim::Generation;
use xrt_sys::{Context, Device, Info, Kernel, LoadError, Memory, Run, State, Xclbin, Xrt};

use self::arguments::Positions;
use self::machine::Card;
pub use self::survey::{Check, Survey};
use measure::observer::Observer;
use measure::record::{DeviceInfo, DeviceKind};
use measure::{Error, Result};

use self::wait::Ending;
use super::{Launch, Npu, STATE_TIMEOUT, Unfinished};
use crate::design::Design;

/// The kernel opcode that has the firmware run a transaction stream.
const RUN_TRANSACTIONS: u64 = 3;

/// The size given to a buffer that the kernel declares and the stream never touches. The C++ host
/// binds those too, so no firmware has had to cope with a null address there.
const SPARE_BYTES: usize = 4;

/// Whether this machine is meant to have an NPU: it has one, or an XRT, even a broken one.
pub(crate) fn shows_signs() -> bool {
    !Card::all().is_empty() || !matches!(Xrt::load(), Err(LoadError::Absent { .. }))
}

/// An open NPU.
pub struct XrtNpu {
    loaded: Option<Loaded>,
    xrt: &'static Xrt,
    device: Device,
    /// `None` if sysfs does not show the device, as in some virtual machines.
    card: Option<Card>,
    columns: Option<u16>,
    info: DeviceInfo,
}

struct Loaded {
    run: Run,
    positions: Positions,
    /// Why the design may be for the other generation, where its files leave that open.
    doubt: Option<String>,
}

impl XrtNpu {
    /// Loads XRT and opens the device that it gives this index.
    pub fn open(index: u32) -> Result<Self> {
        let xrt = Xrt::load().map_err(|error| remedy::for_library(&error))?;
        let device = Device::open(xrt, index).map_err(|error| remedy::for_device(index, &error))?;

        // A driver that cannot answer one of these can still run designs.
        let address = device.info(Info::Address).ok();
        let name = device.info(Info::Name).unwrap_or_else(|_| "NPU".into());
        let platform = device.info(Info::Platform).ok();
        let platform = platform.and_then(|report| serde_json::from_str(&report).ok());
        let reported = |key| find_text(platform.as_ref()?, key);
        let columns = reported("total_columns").and_then(|text| text.parse().ok());
        let card = address.as_deref().and_then(Card::at);

        let mut info = <DeviceInfo>::new(DeviceKind::Npu, name);
        info.details
            .set("index", index)
            .set("pci_address", address)
            .set("pci_id", card.as_ref().map(Card::id))
            .set("generation", card.as_ref().and_then(Card::target))
            .set("columns", columns)
            .set("power_mode", reported("power_mode").map(str::to_lowercase))
            .set("xrt_version", &xrt.version)
            .set("xrt_library", xrt.path.to_string_lossy())
            .set("driver_version", machine::driver_version())
            .set("firmware_version", card.as_ref().and_then(Card::firmware))
            .set("kernel_version", machine::kernel_version());
        Ok(Self {
            loaded: None,
            xrt,
            device,
            card,
            columns: columns.filter(|&columns| columns > 0),
            info,
        })
    }

    /// Refuses a design that is certainly for the other generation, whose core programs would be
    /// nonsense here. Returns the doubt about one that only may be.
    fn check_generation(&self, design: &Design) -> Result<Option<String>> {
        let Some(ours) = self.card.as_ref().and_then(Card::target) else {
            return Ok(None);
        };
        let configuration = design.xclbin.configuration(&design.kernel).ok();
        let Generation {
            target: theirs,
            certain,
            evidence,
            ..
        } = Generation::of(
            Some(&design.xclbin),
            configuration.as_ref(),
            Some(&design.stream),
        );
        if theirs == ours {
            return Ok(None);
        }
        let facts = format!(
            "built for {theirs} ({evidence}), but {} is an {ours}",
            self.info.name
        );
        // Only an old toolchain's header can mislead, and a generated design is from none.
        if !certain && design.xclbin.has_core_programs(&design.stream) {
            return Ok(Some(format!("the design may have been {facts}")));
        }
        let remedy = format!(
            "rebuild it with devicename={}",
            match ours {
                Target::Npu1 => "npu",
                Target::Npu2 => "npu2",
            }
        );
        Err(Error::input(format!("the design was {facts}")).with_remedy(remedy))
    }

    fn loaded(&mut self) -> Result<&mut Loaded> {
        let loaded = self.loaded.as_mut();
        loaded.ok_or_else(|| Error::input("no design is loaded"))
    }

    fn has_vanished(&self) -> bool {
        self.card.as_ref().is_some_and(|card| !card.is_driven())
    }

    /// An error of a device that was working.
    fn failure(&self, step: &str, error: &xrt_sys::Error) -> Error {
        if self.has_vanished() {
            return Error::device(format!("cannot {step}: {}", remedy::VANISHED))
                .with_remedy(remedy::REVIVE);
        }
        Error::device(format!("cannot {step}: {error}")).with_remedy(remedy::KERNEL_LOG)
    }

    #[cold]
    fn unfinished(&self, ending: Ending, elapsed: Duration, timeout: Duration) -> Unfinished {
        const DRIVER_LIMIT: &str = "the driver's tdr_timeout_ms or timeout_in_sec (2 s by default)";
        let (state, cause) = match ending {
            Ending::Final(State(state)) => (state, None),
            Ending::Deadline => (
                STATE_TIMEOUT,
                Some(format!(
                    "the NPU had not answered when the time-out of {} s ran out; suspect a deadlock or \
                     wrong sizes, or for a long launch raise --timeout and {DRIVER_LIMIT}",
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
        };
        if self.has_vanished() {
            unfinished.cause = Some(format!("{}; {}", remedy::VANISHED, remedy::REVIVE));
        } else if let Some(doubt) = self.loaded.as_ref().and_then(|it| it.doubt.as_ref()) {
            unfinished.cause = Some(format!("{}; also, {doubt}", unfinished.likely_cause()));
        }
        unfinished
    }
}

impl Npu for XrtNpu {
    fn info(&self) -> DeviceInfo {
        self.info.clone()
    }

    fn load(&mut self, design: &Design, buffer_bytes: &[usize]) -> Result<()> {
        // The old context goes first: the new design may need its columns.
        self.loaded = None;
        let doubt = self.check_generation(design)?;
        let positions = Positions::of(design, buffer_bytes.len())?;

        let path = &design.files.xclbin.path;
        let rejected = |error| Error::input(format!("{path}: XRT rejects it: {error}"));
        let xclbin = Xclbin::parse(self.xrt, design.xclbin.bytes()).map_err(rejected)?;
        let context = Context::new(&self.device, &xclbin).map_err(|error| {
            remedy::for_context(&error, design.xclbin.partition.columns, self.columns)
                .unwrap_or_else(|| rejected(error))
        })?;
        let kernel = Kernel::open(&context, &design.kernel.name).map_err(rejected)?;

        let words = design.stream.words();
        let instructions: &[u8] = bytemuck::cast_slice(words);
        let starved = |error| remedy::for_buffers(&error, buffer_bytes);
        let mut run = Run::new(&kernel).map_err(starved)?;
        if let Some(opcode) = positions.opcode {
            run.set_scalar(opcode, RUN_TRANSACTIONS).map_err(rejected)?;
        }
        run.set_scalar(positions.word_count, words.len() as u64)
            .map_err(rejected)?;
        run.allocate(
            positions.instructions,
            instructions.len(),
            Memory::Cacheable,
        )
        .and_then(|buffer| buffer.write(0, instructions))
        .map_err(starved)?;
        for (buffer, position) in positions.data.clone().enumerate() {
            let bytes = buffer_bytes.get(buffer).copied().unwrap_or(0);
            run.allocate(position, bytes.max(SPARE_BYTES), Memory::HostOnly)
                .map_err(starved)?;
        }
        self.loaded = Some(Loaded {
            run,
            positions,
            doubt,
        });
        Ok(())
    }

    fn write(&mut self, buffer: usize, offset: usize, bytes: &[u8]) -> Result<()> {
        let Loaded { run, positions, .. } = self.loaded()?;
        run.buffer(positions.data.start + buffer)
            .and_then(|buffer| buffer.write(offset, bytes))
            .map_err(|error| self.failure("write a buffer", &error))
    }

    fn launch(&mut self, timeout: Duration, observer: &dyn Observer) -> Result<Launch> {
        let run = &mut self.loaded()?.run;
        let started = Instant::now();
        let ending = match run.start() {
            Ok(()) => wait::until_ended(|slice| run.wait(slice), started, timeout, observer)?,
            Err(error) => return Err(self.failure("start the launch", &error)),
        };
        let elapsed = started.elapsed();
        Ok(match ending {
            Ending::Final(State::COMPLETED) => Launch::Completed(elapsed),
            ending => Launch::Unfinished(self.unfinished(ending, elapsed, timeout)),
        })
    }

    fn read(&mut self, buffer: usize, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let Loaded { run, positions, .. } = self.loaded()?;
        run.buffer(positions.data.start + buffer)
            .and_then(|buffer| buffer.read(offset, bytes))
            .map_err(|error| self.failure("read a buffer", &error))
    }
}

/// The string under `key` at any depth: XRT's releases nest their reports differently.
fn find_text<'a>(report: &'a Value, key: &str) -> Option<&'a str> {
    match report {
        Value::Object(fields) => (fields.get(key).and_then(Value::as_str))
            .or_else(|| fields.values().find_map(|inner| find_text(inner, key))),
        Value::Array(items) => items.iter().find_map(|inner| find_text(inner, key)),
        _ => None,
    }
}
