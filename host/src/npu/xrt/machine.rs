//! What Linux shows of the NPUs, their driver and this process's limits, without asking XRT.

use std::fs;
use std::path::{Path, PathBuf};

use designs::Target;
use rustix::process::{Resource, getrlimit};
use rustix::thread::{CapabilitySet, capabilities};

const PCI_DEVICES: &str = "/sys/bus/pci/devices";
const DRIVER: &str = "/sys/bus/pci/drivers/amdxdna";

/// PCI ids, from `amdxdna_pci_drv.c` in amd/xdna-driver.
const AMD: u16 = 0x1022;
const LATER_NPUS: [u16; 6] = [0x17f1, 0x17f2, 0x17f3, 0x1b0a, 0x1b0b, 0x1b0c];

/// An NPU on the PCI bus.
#[derive(Clone, Debug)]
pub(super) struct Card {
    pub(super) address: String,
    device_id: u16,
}

impl Card {
    /// Every NPU, in order of address, which is the order of XRT's indices.
    pub(super) fn all() -> Vec<Self> {
        let addresses = names_in(Path::new(PCI_DEVICES));
        addresses.iter().filter_map(|it| Self::at(it)).collect()
    }

    pub(super) fn at(address: &str) -> Option<Self> {
        let id = |name| {
            let text = line(Path::new(PCI_DEVICES).join(address).join(name))?;
            u16::from_str_radix(text.strip_prefix("0x")?, 16).ok()
        };
        id("vendor").filter(|&vendor| vendor == AMD)?;
        let card = Self {
            address: address.into(),
            device_id: id("device")?,
        };
        let known = card.target().is_some() || LATER_NPUS.contains(&card.device_id);
        (known || card.is_driven()).then_some(card)
    }

    /// As `lspci -n` prints it.
    pub(super) fn id(&self) -> String {
        format!("{AMD:04x}:{:04x}", self.device_id)
    }

    /// `None` for a later generation.
    pub(super) fn target(&self) -> Option<Target> {
        let mut targets = Target::ALL.iter().copied();
        targets.find(|target| target.pci_device() == self.device_id)
    }

    /// Whether amdxdna is bound to it at this moment.
    pub(super) fn is_driven(&self) -> bool {
        Path::new(DRIVER).join(&self.address).exists()
    }

    /// The device file that the driver gave it, which a container may lack.
    pub(super) fn node(&self) -> Option<PathBuf> {
        let names = names_in(&self.attribute("accel"));
        Some(Path::new("/dev/accel").join(names.first()?))
    }

    pub(super) fn firmware(&self) -> Option<String> {
        line(self.attribute("fw_version"))
    }

    fn attribute(&self, name: &str) -> PathBuf {
        Path::new(PCI_DEVICES).join(&self.address).join(name)
    }
}

pub(super) fn driver_is_loaded() -> bool {
    Path::new(DRIVER).exists()
}

/// The driver that comes with Linux has no version but the kernel's.
pub(super) fn driver_version() -> Option<String> {
    line("/sys/module/amdxdna/version").or_else(|| Some(format!("Linux {}", kernel_version()?)))
}

pub(super) fn kernel_version() -> Option<String> {
    Some(rustix::system::uname().release().to_str().ok()?.into())
}

/// The bytes that this process may lock, or `None` for no limit.
pub(super) fn memlock_limit() -> Option<u64> {
    getrlimit(Resource::Memlock).current
}

/// Whether this process may lock memory past its limit, as root usually may.
pub(super) fn may_exceed_memlock_limit() -> bool {
    capabilities(None).is_ok_and(|sets| sets.effective.contains(CapabilitySet::IPC_LOCK))
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .filter_map(|it| it.file_name().into_string().ok())
        .collect();
    names.sort();
    names
}

fn line(path: impl AsRef<Path>) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim().to_owned())
}
