//! The library's door for any design: load it once, then launch it on bytes.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use measure::Result;
use measure::observer::Observer;

use super::plan::{BufferInfo, RawPlan};
use crate::loaded::Loaded;
use crate::matmul::options::{Caller, Cancel};
use crate::npu::Launch;
use crate::{Design, Device, Options};

/// Any design, loaded on a device and launched on the caller's bytes.
///
/// ```
/// use npu_matmul_host::{Design, Launcher, Options};
///
/// # std::env::set_current_dir("../designs/examples")?;
/// let design = Design::open("final.xclbin", "insts.txt")?;
/// let mut launcher = Launcher::load(&design, &Options::default())?;
/// let ones = 1i16.to_le_bytes().repeat(launcher.buffers()[0].bytes / 2);
/// let launched = launcher.launch(&[(0, &ones), (1, &ones)])?;
/// assert_eq!(launched.buffers[&2][..4], 512i32.to_le_bytes());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Launcher {
    loaded: Loaded,
    plan: RawPlan,
    device: Device,
    warnings: Vec<String>,
    cancel: Cancel,
}

/// What a launch left behind.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launched {
    /// Each buffer that the design writes, by its number. It is as long as the design's use of it,
    /// or as its input if that is longer.
    pub buffers: BTreeMap<usize, Vec<u8>>,
    /// The time of the launch alone.
    pub elapsed: Duration,
}

impl Launcher {
    /// Opens the device, loads `design` and allocates its buffers. Sizes and types in `options`
    /// play no part.
    pub fn load(design: &Design, options: &Options) -> Result<Self> {
        let plan = RawPlan::new(design, options.given.force)?;
        let (cancel, mut warnings) = (options.cancel.while_loading(), Vec::new());
        let caller = Caller::new(&cancel, &mut warnings);
        let (loaded, choice) = plan.load(design, &options.placement(), 0, &caller)?;
        Ok(Self {
            loaded,
            plan,
            device: choice.into(),
            warnings,
            cancel: options.cancel.clone(),
        })
    }

    /// The data buffers that the design uses, in order.
    pub fn buffers(&self) -> &[BufferInfo] {
        &self.plan.buffers
    }

    /// The device in use, which is never [`Device::Auto`].
    pub fn device(&self) -> Device {
        self.device
    }

    /// What puts the results in doubt so far. Show them to the user: the library prints nothing.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Launches once. `inputs` are buffers by their numbers; the others start as zeros.
    ///
    /// Each buffer that the design reads must be given, at the size that it reads. It may be
    /// longer only if the design leaves gaps in it, as when it works on a part of a larger array.
    pub fn launch(&mut self, inputs: &[(usize, &[u8])]) -> Result<Launched> {
        let caller = Caller::new(&self.cancel, &mut self.warnings);
        self.plan.launch_once(&mut self.loaded, inputs, &caller)
    }
}

impl RawPlan {
    pub(crate) fn launch_once(
        &self,
        loaded: &mut Loaded,
        inputs: &[(usize, &[u8])],
        observer: &dyn Observer,
    ) -> Result<Launched> {
        self.check_inputs(inputs, observer)?;
        observer.checkpoint()?;
        let contents = self.contents(inputs, &[]);
        contents.write(loaded, true)?;
        match loaded.launch(observer)? {
            Launch::Completed(elapsed) => Ok(Launched {
                buffers: contents.read(loaded)?,
                elapsed,
            }),
            Launch::Unfinished(launch) => Err(launch.to_error()),
        }
    }
}

impl fmt::Debug for Launcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launcher")
            .field("buffers", &self.buffers())
            .field("device", &self.device)
            .finish_non_exhaustive()
    }
}
