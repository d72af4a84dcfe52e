//! What the test has asked the stand-in to play.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `STANDIN_FOLDER` | a scratch folder for the made-up sysfs and the journal (required) |
//! | `STANDIN_NPUS` | `npu1` (the default), `npu2`, several with commas, or `none` |
//! | `STANDIN_FAULT` | one of [`Fault`], or any fault of the simulator |
//! | `STANDIN_PRODUCT` | `MxKxN`: compute this i16 product in place of simulating the design |

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use designs::{Shape, Target};

pub(crate) struct Script {
    pub(crate) folder: PathBuf,
    pub(crate) npus: Vec<Target>,
    pub(crate) fault: Option<Fault>,
    pub(crate) product: Option<Shape>,
}

/// A departure from a healthy machine. Launches count from 0.
#[derive(Clone, Debug)]
pub(crate) enum Fault {
    /// `no-driver`: the NPU is on the bus and amdxdna is not loaded.
    NoDriver,
    /// `unbound`: amdxdna is loaded and has not taken the NPU.
    Unbound,
    /// `no-node`: the device file is missing, as in a container.
    NoNode,
    /// `no-permission`: the device file cannot be opened.
    NoPermission,
    /// `memlock`: mappings are really locked. Otherwise they are not, so that anyone can test.
    Memlock,
    /// `memlock-buffers`: the heap fits under the limit, and the data buffers do not.
    MemlockBuffers,
    /// `no-context`: the driver refuses a hardware context.
    NoContext,
    /// `no-submit`: the driver refuses every launch.
    NoSubmit,
    /// `vanish=N`: the NPU leaves the bus during launch N, which is aborted.
    Vanish(u64),
    /// `fail=N`: launch N runs, and then ends in the state of a time-out.
    Fail(u64),
    /// `drop`: the driver gives each launch up and leaves its state as it was.
    Drop,
    /// `old-firmware`: the driver does so at once, but only with a full ELF.
    OldFirmware,
    /// `slow=MILLISECONDS`: each launch takes this much longer.
    Slow(Duration),
    /// `stall=MILLISECONDS`: the first launch holds the device for this long, and others wait.
    Stall(Duration),
    /// `doze`: the first launch is followed by a pause of over 5 s, after which the NPU is suspended
    /// and takes a second to wake.
    Doze,
    /// `lose-writes=N`: syncs of data to the device do nothing once N launches were submitted.
    LoseWrites(u64),
    /// `lose-instructions`: the sync of the instructions does nothing.
    LoseInstructions,
    /// `lose-reads`: syncs from the device do nothing.
    LoseReads,
    /// `no-free`: freeing a buffer fails, of which XRT complains on `std::cout`.
    NoFree,
    /// `instant`: a launch completes as it is submitted and computes nothing.
    Instant,
    Simulated(sim::Fault),
}

impl Fault {
    fn parse(text: &str) -> Self {
        let (name, number) = text.split_once('=').unwrap_or((text, "0"));
        let number = || number.parse().expect("a number after = in STANDIN_FAULT");
        match name {
            "no-driver" => Self::NoDriver,
            "unbound" => Self::Unbound,
            "no-node" => Self::NoNode,
            "no-permission" => Self::NoPermission,
            "memlock" => Self::Memlock,
            "memlock-buffers" => Self::MemlockBuffers,
            "no-context" => Self::NoContext,
            "no-submit" => Self::NoSubmit,
            "vanish" => Self::Vanish(number()),
            "fail" => Self::Fail(number()),
            "drop" => Self::Drop,
            "old-firmware" => Self::OldFirmware,
            "slow" => Self::Slow(Duration::from_millis(number())),
            "stall" => Self::Stall(Duration::from_millis(number())),
            "doze" => Self::Doze,
            "lose-writes" => Self::LoseWrites(number()),
            "lose-instructions" => Self::LoseInstructions,
            "lose-reads" => Self::LoseReads,
            "no-free" => Self::NoFree,
            "instant" => Self::Instant,
            _ => Self::Simulated(text.parse().expect("a known STANDIN_FAULT")),
        }
    }
}

pub(crate) static SCRIPT: LazyLock<Script> = LazyLock::new(|| {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let npus = variable("STANDIN_NPUS").unwrap_or_else(|| "npu1".into());
    let npus = npus.split(',').filter(|&name| name != "none");
    Script {
        folder: variable("STANDIN_FOLDER")
            .expect("STANDIN_FOLDER is set")
            .into(),
        npus: npus
            .map(|name| name.parse().expect("STANDIN_NPUS"))
            .collect(),
        fault: variable("STANDIN_FAULT").map(|text| Fault::parse(&text)),
        product: variable("STANDIN_PRODUCT").map(|text| text.parse().expect("STANDIN_PRODUCT")),
    }
});

/// Whether the script's fault matches the pattern.
macro_rules! playing {
    ($pattern:pat $(if $guard:expr)?) => {
        matches!($crate::script::SCRIPT.fault, Some($pattern) $(if $guard)?)
    };
}
pub(crate) use playing;
