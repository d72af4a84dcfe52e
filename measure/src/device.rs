//! The `--device` rule: when work goes to hardware, and when to software.

use std::fmt;
use std::str::FromStr;

use crate::observer::Observer;
use crate::record::DeviceKind;
use crate::{Error, Result};

/// What the user asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// The hardware if there is a sign of it, and else the software.
    Auto,
    /// The first device of this kind.
    Kind(DeviceKind),
    /// The hardware of this index.
    Index(u32),
}

impl FromStr for Request {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "auto" | "" => Ok(Self::Auto),
            other => (other.parse().map(Self::Kind))
                .or_else(|_| other.parse().map(Self::Index))
                .map_err(|_| "expected auto, npu, sim, cuda, cpu or a device index"),
        }
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Kind(kind) => f.write_str(kind.name()),
            Self::Index(index) => write!(f, "{index}"),
        }
    }
}

/// The hardware that a workload is for, and the software that can take its place.
#[derive(Clone, Copy, Debug)]
pub struct Family {
    /// What the workload is for.
    pub hardware: DeviceKind,
    /// What can take its place.
    pub software: DeviceKind,
    missing: &'static str,
    fallback: &'static str,
}

/// An NPU, or the simulator.
pub const NPU: Family = Family {
    hardware: DeviceKind::Npu,
    software: DeviceKind::Sim,
    missing: "this machine has no NPU and no XRT",
    fallback: "the simulator",
};

/// An NVIDIA GPU, or the CPU.
pub const GPU: Family = Family {
    hardware: DeviceKind::Cuda,
    software: DeviceKind::Cpu,
    missing: "this machine has no NVIDIA GPU and no CUDA driver",
    fallback: "the CPU",
};

/// Where the work goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// To the hardware of this index.
    Hardware(u32),
    /// To the software in its place.
    Software,
}

/// Why the rule chose no device: the source of its errors.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum NoDevice {
    /// The request is for a kind of device outside this family.
    #[error("the device is for another kind of work")]
    OtherFamily(Family),
    /// There is no hardware, and under CI software must be asked for.
    #[error("under CI, no device is replaced by software unasked")]
    AbsentInCi(Family),
}

impl Family {
    /// Applies the rule. Under `Auto`, any sign of the hardware (the device or its run-time
    /// library) commits to it, so that a broken installation is an error and not a fallback.
    pub fn choose(
        self,
        request: Request,
        shows_signs: impl FnOnce() -> bool,
        observer: &dyn Observer,
    ) -> Result<Choice> {
        match request {
            Request::Index(index) => Ok(Choice::Hardware(index)),
            Request::Kind(kind) if kind == self.hardware => Ok(Choice::Hardware(0)),
            Request::Kind(kind) if kind == self.software => Ok(Choice::Software),
            Request::Kind(kind) => {
                let message = format!("this command cannot run on device `{}`", kind.name());
                Err(Error::input(message).caused_by(NoDevice::OtherFamily(self)))
            }
            Request::Auto if shows_signs() => Ok(Choice::Hardware(0)),
            // A job on the wrong runner must not turn green.
            Request::Auto if std::env::var_os("CI").is_some_and(|value| !value.is_empty()) => {
                let remedy = format!(
                    "use a runner that has the hardware, or ask for {}",
                    self.fallback
                );
                Err(Error::machine(format!("{}, and CI is set", self.missing))
                    .with_remedy(remedy)
                    .caused_by(NoDevice::AbsentInCi(self)))
            }
            Request::Auto => {
                observer.notice(&format!("{}; using {}", self.missing, self.fallback));
                Ok(Choice::Software)
            }
        }
    }
}
