//! Examines everything that a run on an NPU needs, going on past each fault.

use measure::memory::human_size;
use measure::record::DeviceInfo;
use measure::{Error, Result};
use serde::Serialize;
use xrt_sys::Xrt;

use super::machine::Card;
use super::remedy::HEAP_BYTES;
use super::{Npu, XrtNpu, machine, remedy};

/// One thing that was examined.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub ok: bool,
    /// What was found, or what is wrong.
    pub finding: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

impl Check {
    fn new(name: &'static str, outcome: Result<String>) -> Self {
        Self {
            name,
            ok: outcome.is_ok(),
            remedy: outcome
                .as_ref()
                .err()
                .and_then(Error::remedy)
                .map(String::from),
            finding: outcome.unwrap_or_else(|error| error.to_string()),
        }
    }
}

/// What this machine has, from the bus up.
#[derive(Clone, Debug, Serialize)]
pub struct Survey {
    pub checks: Vec<Check>,
    /// The NPUs that XRT opened.
    pub npus: Vec<DeviceInfo>,
}

impl Survey {
    /// Opens each NPU, but runs nothing on it.
    pub fn take() -> Self {
        let cards = Card::all();
        let mut checks = Vec::new();
        let mut check = |name, outcome| checks.push(Check::new(name, outcome));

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
        let open = |index| (index, XrtNpu::open(index).map(|npu| npu.info()));
        let reachable = reachable.into_iter().filter(|_| xrt.is_ok());
        let mut opened: Vec<_> = reachable.map(open).collect();
        let memlock = check_memlock(opened.iter().any(|(_, npu)| npu.is_ok()));
        if memlock.is_err() {
            // Their failures would only repeat it.
            opened.clear();
        }
        check("memlock", memlock);
        check("xrt", xrt.map(describe_library));

        let mut npus = Vec::new();
        for (index, npu) in opened {
            npus.extend(npu.clone());
            check("device", npu.map(|info| describe_device(index, &info)));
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

fn describe_device(index: u32, info: &DeviceInfo) -> String {
    let mut text = format!("{index}: {}", info.name);
    for key in ["generation", "columns", "power_mode", "firmware_version"] {
        if let Some(value) = info.details.get(key).filter(|value| !value.is_null()) {
            let value = value
                .as_str()
                .map_or_else(|| value.to_string(), String::from);
            text += &format!(", {} {value}", key.replace('_', " "));
        }
    }
    text
}
