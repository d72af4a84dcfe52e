//! What a program says about how a design is to be loaded.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use measure::Result;
use measure::device::{self, Choice, Request};
use measure::observer::Observer;
use measure::record::DeviceKind;
use verify::matrix::Element;

use super::plan::Given;
use crate::loaded::Placement;
use crate::npu::{Cores, Simulated};

/// Where a design runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The first NPU if the machine shows any sign of one, and otherwise the simulator, but not
    /// while the variable `CI` is set. A generated design always goes to the simulator.
    #[default]
    Auto,
    /// The NPU of this index, through XRT.
    Npu(u32),
    /// The built-in simulator.
    Simulator,
}

/// How to load a design. By default, sizes and types come from the design itself.
#[derive(Clone, Debug, Default)]
pub struct Options {
    device: Device,
    timeout: Option<Duration>,
    simulated: Simulated,
    pub(crate) given: Given,
    pub(crate) cancel: Cancel,
}

impl Options {
    /// Sets where the design runs.
    #[must_use]
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Sets what runs in the simulator's cores. An NPU ignores it.
    #[must_use]
    pub fn cores(mut self, cores: Cores) -> Self {
        self.simulated.cores = cores;
        self
    }

    /// Bounds each launch. The default is 10 s on an NPU and an hour in the simulator.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self {
            timeout: Some(timeout),
            ..self
        }
    }

    /// States M, K and N, for a design that does not show them.
    #[must_use]
    pub fn sizes(mut self, m: usize, k: usize, n: usize) -> Self {
        (self.given.m, self.given.k, self.given.n) = (Some(m), Some(k), Some(n));
        self
    }

    /// States the element types, for a design that does not show them.
    #[must_use]
    pub fn types<In: Element, Out: Element>(mut self) -> Self {
        self.given.declared.dtype_in = Some(In::DTYPE);
        self.given.declared.dtype_out = Some(Out::DTYPE);
        self
    }

    /// Loads the design even if the stated sizes or types contradict it, or if it is a generated
    /// one and the device is an NPU.
    #[must_use]
    pub fn force(mut self, force: bool) -> Self {
        self.given.force = force;
        self
    }

    /// Lets another thread or a signal handler stop a product: while `flag` is set, each one
    /// fails with [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted). An NPU may go on with
    /// a launch that was left in this way, so load the design again before the next.
    #[must_use]
    pub fn cancel_flag(mut self, flag: Arc<AtomicBool>) -> Self {
        self.cancel.flag = flag;
        self
    }

    /// As [`Self::cancel_flag`], for a caller that has to be asked.
    #[doc(hidden)]
    #[must_use]
    pub fn cancel_when(mut self, ask: fn() -> bool) -> Self {
        self.cancel.ask = Some(ask);
        self
    }

    /// All that the command line can say of a design and its device.
    #[doc(hidden)]
    pub fn of(given: Given, placement: &Placement) -> Result<Self> {
        let device = match placement.device {
            Request::Auto => Device::Auto,
            request => device::NPU.choose(request, || false, &())?.into(),
        };
        Ok(Self {
            device,
            timeout: placement.timeout,
            simulated: placement.simulated,
            given,
            ..Self::default()
        })
    }

    pub(crate) fn placement(&self) -> Placement {
        Placement {
            device: match self.device {
                Device::Auto => Request::Auto,
                Device::Npu(index) => Request::Index(index),
                Device::Simulator => Request::Kind(DeviceKind::Sim),
            },
            timeout: self.timeout,
            simulated: self.simulated,
        }
    }
}

#[doc(hidden)]
impl From<Choice> for Device {
    fn from(choice: Choice) -> Self {
        match choice {
            Choice::Hardware(index) => Self::Npu(index),
            Choice::Software => Self::Simulator,
        }
    }
}

/// How the caller stops a launch.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cancel {
    flag: Arc<AtomicBool>,
    ask: Option<fn() -> bool>,
}

impl Cancel {
    /// What may stop the loading of a design. A flag that is set stops only its launches.
    pub(crate) fn while_loading(&self) -> Self {
        Self {
            ask: self.ask,
            ..Self::default()
        }
    }
}

/// The library's observer: it obeys the caller's [`Cancel`], and keeps each warning once.
pub(crate) struct Caller<'a> {
    cancel: &'a Cancel,
    warnings: Mutex<&'a mut Vec<String>>,
}

impl<'a> Caller<'a> {
    pub(crate) fn new(cancel: &'a Cancel, warnings: &'a mut Vec<String>) -> Self {
        let warnings = Mutex::new(warnings);
        Self { cancel, warnings }
    }
}

impl Observer for Caller<'_> {
    fn warn(&self, text: &str) {
        let mut warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        if warnings.iter().all(|known| known != text) {
            warnings.push(text.into());
        }
    }

    fn is_cancelled(&self) -> bool {
        let Cancel { flag, ask } = self.cancel;
        flag.load(Ordering::Relaxed) || ask.is_some_and(|ask| ask())
    }
}
