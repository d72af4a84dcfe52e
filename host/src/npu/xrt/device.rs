//! An open NPU: what it is, and whether a design was built for it.

use designs::dataflow::Generation;
use measure::record::{DeviceInfo, DeviceKind};
use measure::{Error, Result};
use serde_json::Value;
use xrt_sys::{Device, Info, Xrt};

use super::machine::{self, Card};
use super::remedy;
use crate::design::Design;
use crate::npu::{HardwareDetails, NpuDetails};

/// An open NPU with nothing loaded.
pub struct XrtDevice {
    pub(super) xrt: &'static Xrt,
    pub(super) handle: Device,
    /// `None` if sysfs does not show the device, as in some virtual machines.
    card: Option<Card>,
    pub(super) name: String,
    pub(super) details: HardwareDetails,
}

impl XrtDevice {
    /// Loads XRT and opens the device that it gives this index.
    pub fn open(index: u32) -> Result<Self> {
        let xrt = Xrt::load().map_err(|error| remedy::for_library(&error))?;
        let handle = Device::open(xrt, index).map_err(|error| remedy::for_device(index, &error))?;

        // A driver that cannot answer one of these can still run designs.
        let address = handle.info(Info::Address).ok();
        let name = handle.info(Info::Name).unwrap_or_else(|_| "NPU".into());
        let platform = handle.info(Info::Platform).ok();
        let platform = platform.and_then(|report| serde_json::from_str(&report).ok());
        let reported = |key| find_text(platform.as_ref()?, key);
        let card = address.as_deref().and_then(Card::at);

        let details = HardwareDetails {
            index,
            pci_address: address,
            pci_id: card.as_ref().map(Card::id),
            generation: card.as_ref().and_then(Card::target),
            columns: reported("total_columns").and_then(|text| text.parse().ok()),
            power_mode: reported("power_mode").map(str::to_lowercase),
            xrt_version: xrt.version.clone(),
            xrt_library: xrt.path.to_string_lossy().into_owned(),
            driver_version: machine::driver_version(),
            firmware_version: card.as_ref().and_then(Card::firmware),
            kernel_version: machine::kernel_version(),
        };
        Ok(Self {
            xrt,
            handle,
            card,
            name,
            details,
        })
    }

    /// What it tells of itself.
    pub fn info(&self) -> DeviceInfo<NpuDetails> {
        let mut info = DeviceInfo::<NpuDetails>::new(DeviceKind::Npu, &self.name);
        info.details.hardware = Some(self.details.clone());
        info
    }

    /// Refuses a design that is certainly for the other generation, whose core programs would be
    /// nonsense here. Returns a warning about one that only may be.
    pub(super) fn check_generation(&self, design: &Design) -> Result<Option<String>> {
        let Some(ours) = self.details.generation else {
            return Ok(None);
        };
        let Generation {
            target: theirs,
            certain,
            ref evidence,
            ..
        } = design.decoded().dataflow.generation;
        if theirs == ours {
            return Ok(None);
        }
        let facts = format!(
            "built for {theirs} ({evidence}), but {} is an {ours}",
            self.name
        );
        // Only an old toolchain's header can mislead, and a generated design is from none.
        if !certain && !design.decoded().is_generated() {
            return Ok(Some(format!("the design may have been {facts}")));
        }
        let remedy = format!("rebuild it with devicename={}", ours.toolchain_name());
        Err(Error::input(format!("the design was {facts}")).with_remedy(remedy))
    }

    pub(super) fn has_vanished(&self) -> bool {
        self.card.as_ref().is_some_and(|card| !card.is_driven())
    }

    /// An error of a device that was working.
    pub(super) fn failure(&self, step: &str, error: &xrt_sys::Error) -> Error {
        if self.has_vanished() {
            return Error::device(format!("cannot {step}: {}", remedy::VANISHED))
                .with_remedy(remedy::REVIVE);
        }
        Error::device(format!("cannot {step}: {error}")).with_remedy(remedy::KERNEL_LOG)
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
