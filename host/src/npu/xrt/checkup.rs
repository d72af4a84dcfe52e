//! Examines everything that a run on an NPU needs, going on past each fault.

use measure::Result;
use measure::memory::human_size;
use measure::record::DeviceInfo;
use xrt_sys::Xrt;

use super::device::XrtDevice;
use super::machine::Card;
use super::remedy::HEAP_BYTES;
use super::{machine, remedy};
use crate::npu::NpuDetails;

/// One thing that was examined.
#[derive(Clone, Debug)]
pub struct Check {
    /// One word for it.
    pub name: &'static str,
    /// What was found, or what is wrong.
    pub outcome: Result<String>,
}

/// What this machine has, from the bus up.
#[derive(Clone, Debug)]
pub struct Checkup {
    /// In the order in which a run needs them.
    pub checks: Vec<Check>,
    /// The NPUs that XRT opened.
    pub npus: Vec<DeviceInfo<NpuDetails>>,
}

impl Checkup {
    /// Opens each NPU, but runs nothing on it.
    pub fn take() -> Self {
        let cards = Card::all();
        let mut checks = Vec::new();
        let mut check = |name, outcome| checks.push(Check { name, outcome });

        let listed = cards
            .iter()
            .map(|it| format!("{} at {}", it.id(), it.address));
        let listed = listed.collect::<Vec<_>>().join(", ");
        check("hardware", remedy::check_present(&cards).map(|()| listed));

        let mut reachable = Vec::new();
        for card in &cards {
            let version = machine::driver_version().unwrap_or_default();
            let driver = remedy::check_driver(card);
            check("driver", driver.map(|()| format!("amdxdna, {version}")));
        }
        for (index, card) in (0..).zip(cards.iter().filter(|card| card.is_driven())) {
            let access = remedy::check_access(card);
            reachable.extend(access.is_ok().then_some(index));
            check("access", access.map(|node| format!("{node} can be opened")));
        }

        let xrt = Xrt::load().map_err(|error| remedy::for_library(&error));
        let reachable = reachable.into_iter().filter(|_| xrt.is_ok());
        let mut opened: Vec<_> = reachable.map(XrtDevice::open).collect();
        let memlock = check_memlock(opened.iter().any(Result::is_ok));
        if memlock.is_err() {
            // Their failures would only repeat it.
            opened.clear();
        }
        check("memlock", memlock);
        check("xrt", xrt.map(describe_library));

        let mut npus = Vec::new();
        for npu in opened {
            npus.extend(npu.as_ref().map(XrtDevice::info));
            check("device", npu.map(describe_device));
        }
        Self { checks, npus }
    }
}

fn check_memlock(an_npu_opened: bool) -> Result<String> {
    let Some(limit) = machine::memlock_limit() else {
        return Ok("unlimited".into());
    };
    let size = |bytes: u64| human_size(bytes as f64);
    if machine::may_exceed_memlock_limit() {
        Ok(format!("{}, which this process may exceed", size(limit)))
    } else if limit > HEAP_BYTES {
        let left = size(limit - HEAP_BYTES);
        Ok(format!("{}, which leaves {left} for matrices", size(limit)))
    } else if an_npu_opened {
        Ok(format!("{}, and the NPU opens all the same", size(limit)))
    } else {
        Err(remedy::low_memlock_for_heap())
    }
}

fn describe_library(xrt: &Xrt) -> String {
    let version = xrt.version.as_deref().unwrap_or("unknown version");
    format!("{version} at {}", xrt.path.display())
}

fn describe_device(XrtDevice { name, details, .. }: XrtDevice) -> String {
    let facts = [
        details.generation.map(|it| format!(", generation {it}")),
        details.columns.map(|it| format!(", columns {it}")),
        details.power_mode.map(|it| format!(", power mode {it}")),
        (details.firmware_version).map(|it| format!(", firmware version {it}")),
    ];
    let facts: String = facts.into_iter().flatten().collect();
    format!("{}: {name}{facts}", details.index)
}
