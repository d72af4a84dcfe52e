//! What an NPU or the simulator tells of itself, as a record holds it.

use designs::Target;
use serde::{Deserialize, Serialize};

/// The keys that follow a device's kind and name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NpuDetails {
    /// `None` for the simulator.
    #[serde(flatten)]
    pub hardware: Option<HardwareDetails>,
    /// The fault that the simulator plants in every launch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub injected_fault: Option<String>,
}

/// An NPU and the software beneath it. What the machine does not tell is `None`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HardwareDetails {
    /// XRT's number for the device.
    pub index: u32,
    /// Its place on the bus.
    pub pci_address: Option<String>,
    /// Vendor and device, as `lspci -n` prints them.
    pub pci_id: Option<String>,
    /// `None` also for a generation later than those known here.
    pub generation: Option<Target>,
    /// The columns of its array.
    pub columns: Option<u16>,
    /// As `xrt-smi` sets it, in lower case.
    pub power_mode: Option<String>,
    /// XRT's release.
    pub xrt_version: Option<String>,
    /// The file that XRT was loaded from.
    pub xrt_library: String,
    /// The release of amdxdna, or of the Linux that it came with.
    pub driver_version: Option<String>,
    /// The release of the NPU's firmware.
    pub firmware_version: Option<String>,
    /// The release of Linux.
    pub kernel_version: Option<String>,
}
