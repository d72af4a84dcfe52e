//! The seam between the host and whatever runs a design. It carries bytes only.

mod cores;
mod details;
mod launch;
mod profile;
mod simulation;
pub(crate) mod simulator;
pub(crate) mod xrt;

use std::time::Duration;

use measure::Result;
use measure::observer::Observer;
use measure::record::DeviceInfo;

pub use self::cores::Cores;
pub(crate) use self::details::HardwareDetails;
pub use self::details::NpuDetails;
pub use self::launch::{Launch, Unfinished};
pub use self::profile::{Loop, Profile};
pub use self::simulation::{CoreKind, Simulation};
pub use self::simulator::Simulated;

/// A device with a design loaded and its buffers allocated, all zeros at first.
///
/// Buffers are numbered as the instruction stream numbers them, from 0 for A. Cache syncs happen
/// inside `write` and `read`.
pub trait Npu: Send {
    /// What the device tells of itself.
    fn info(&self) -> DeviceInfo<NpuDetails>;

    /// Puts `bytes` at `offset` in a buffer, where the device will see them.
    fn write(&mut self, buffer: usize, offset: usize, bytes: &[u8]) -> Result<()>;

    /// Keeps `bytes` where launches can take them for the start of `buffer`, with no further copy.
    fn keep(&mut self, _buffer: usize, bytes: &[u8]) -> Result<Kept> {
        Ok(Kept::Simulated(bytes.into()))
    }

    /// Has launches find `kept`, which this device made, in `buffer` until that is next written.
    fn recall(&mut self, buffer: usize, kept: &Kept) -> Result<()> {
        match kept {
            Kept::Simulated(bytes) => self.write(buffer, 0, bytes),
            Kept::Xrt(_) => unreachable!("only an NPU makes these"),
        }
    }

    /// Runs the instruction stream once, waiting no longer than `timeout`. Fails if `observer`
    /// cancels the wait.
    fn launch(&mut self, timeout: Duration, observer: &dyn Observer) -> Result<Launch>;

    /// Whether the device has been idle for so long that the next launch's time may include its
    /// waking up.
    fn may_be_asleep(&self) -> bool {
        false
    }

    /// What the last launch that completed took, if the device is the simulator.
    fn simulation(&self) -> Option<Simulation> {
        None
    }

    /// Fills `bytes` with what the device left at `offset` in a buffer. This works after an
    /// unfinished launch too.
    fn read(&mut self, buffer: usize, offset: usize, bytes: &mut [u8]) -> Result<()>;
}

/// Contents of a buffer that stay on the device until this is dropped.
pub enum Kept {
    /// In the simulator, whose memory is the host's.
    Simulated(Box<[u8]>),
    /// In a buffer of their own.
    Xrt(xrt_sys::Constant),
}
