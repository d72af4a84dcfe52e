//! An NPU reached through XRT.

mod arguments;
mod checkup;
mod device;
mod kernel;
mod loaded;
mod machine;
mod remedy;
mod wait;

use xrt_sys::{LoadError, Xrt};

pub use self::checkup::{Check, Checkup};
pub use self::device::XrtDevice;
use self::machine::Card;
pub use self::remedy::NoNpu;
pub(crate) use self::wait::outwait_abandoned;

/// Whether this machine is meant to have an NPU: it has one, or an XRT, even a broken one.
pub(crate) fn shows_signs() -> bool {
    !Card::all().is_empty() || !matches!(Xrt::load(), Err(LoadError::Absent { .. }))
}
