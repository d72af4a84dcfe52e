//! Names what is wrong with a machine, and what mends it.
//!
//! XRT says "No such device" for a missing NPU, driver or plugin alike, so the machine is examined
//! to tell them apart. A run and `doctor` both take their words from here.

use std::fs::File;
use std::io::ErrorKind;

use measure::memory::human_size;
use measure::{Error, Result};
use rustix::io::Errno;
use xrt_sys::{LoadError, Xrt};

use super::machine;
use super::machine::Card;

/// The heap that XRT maps, locked, when it opens a device.
pub(super) const HEAP_BYTES: u64 = 64 << 20;

pub(super) const VANISHED: &str = "the NPU has vanished from the system";
pub(super) const REVIVE: &str =
    "reload the driver (sudo modprobe -r amdxdna && sudo modprobe amdxdna) or reboot";
pub(super) const KERNEL_LOG: &str = "see what the driver logged: sudo dmesg | grep -i amdxdna";

const PACKAGES: &str = "libxrt2 and libxrt-npu2 on Debian and Ubuntu, xrt and xrt-plugin-amdxdna \
                        on Arch, xrt on Fedora, or a build of amd/xdna-driver";

pub(super) fn for_library(error: &LoadError) -> Error {
    let elsewhere = "set XILINX_XRT to its prefix";
    Error::machine(error).with_remedy(match error {
        LoadError::Absent { .. } => {
            format!("install XRT with its NPU plugin ({PACKAGES}), or {elsewhere}")
        }
        LoadError::TooOld { .. } => format!(
            "install XRT 2.17 or later with its NPU plugin ({PACKAGES}); if you have one, {elsewhere}"
        ),
        LoadError::Unloadable { .. } => format!(
            "install what the message names, or reinstall XRT; check {} and XILINX_XRT if set",
            Xrt::VARIABLE
        ),
    })
}

/// The source of an error that only other hardware or the simulator can mend.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("no AMD NPU is on the PCI bus")]
pub struct NoNpu;

/// Fails if the PCI bus has no NPU.
pub(super) fn check_present(cards: &[Card]) -> Result<()> {
    if !cards.is_empty() {
        return Ok(());
    }
    let remedy = "on a Ryzen AI processor, enable the NPU (or IPU) in the BIOS; elsewhere, use the simulator";
    Err(Error::machine(NoNpu).with_remedy(remedy).caused_by(NoNpu))
}

pub(super) fn check_driver(card: &Card) -> Result<()> {
    let address = &card.address;
    if card.is_driven() {
        Ok(())
    } else if machine::driver_is_loaded() {
        Err(Error::machine(format!(
            "the amdxdna driver is loaded but has not taken the NPU at {address}"
        ))
        .with_remedy(format!(
            "its firmware (/usr/lib/firmware/amdnpu) may be missing, or the IOMMU off; {KERNEL_LOG}"
        )))
    } else {
        Err(Error::machine(format!(
            "the NPU at {address} has no driver: amdxdna is not loaded"
        ))
        .with_remedy(
            "run sudo modprobe amdxdna; it comes with Linux 6.14 and later, and from amd/xdna-driver",
        ))
    }
}

/// Fails if this user cannot open the card's device file. Returns its path.
pub(super) fn check_access(card: &Card) -> Result<String> {
    let node = card.node().ok_or_else(|| {
        Error::machine(format!("the NPU at {} has no device file", card.address))
            .with_remedy(KERNEL_LOG)
    })?;
    let path = node.display().to_string();
    let Err(error) = File::options().read(true).write(true).open(&node) else {
        return Ok(path);
    };
    let container = format!("in a container, pass --device {path}");
    let remedy = match error.kind() {
        ErrorKind::PermissionDenied => format!(
            "join the group that owns it, usually with sudo usermod -aG render $USER, and log in \
             again; {container}"
        ),
        ErrorKind::NotFound => container,
        _ => KERNEL_LOG.into(),
    };
    Err(Error::machine(format!("cannot open {path}: {error}")).with_remedy(remedy))
}

/// `need` continues "the NPU needs".
pub(super) fn low_memlock(need: &str) -> Error {
    let limit = machine::memlock_limit().map_or("unlimited".into(), |it| human_size(it as f64));
    Error::machine(format!(
        "cannot lock enough memory: the memlock limit (ulimit -l) is {limit}, and the NPU needs {need}"
    ))
    .with_remedy(
        "put \"* - memlock unlimited\" in /etc/security/limits.d/99-amdxdna.conf and log in again; \
         for a systemd service (on Fedora also user@.service) set LimitMEMLOCK=infinity; \
         in a container, pass --ulimit memlock=-1",
    )
}

pub(super) fn low_memlock_for_heap() -> Error {
    let heap = human_size(HEAP_BYTES as f64);
    low_memlock(&format!("{heap} and the size of the matrices"))
}

/// A locked mapping fails with EAGAIN past the limit, and with EPERM when the limit is 0.
fn is_memlock(error: &xrt_sys::Error) -> bool {
    let errno = error.errno.map(Errno::from_raw_os_error);
    error.message.contains("mmap(") && matches!(errno, Some(Errno::AGAIN | Errno::PERM))
}

/// Why XRT could not open the device of this index.
pub(super) fn for_device(index: u32, error: &xrt_sys::Error) -> Error {
    if is_memlock(error) {
        return low_memlock_for_heap();
    }
    if let Err(cause) = examine(index) {
        return cause;
    }
    if error.message.contains("No such library") {
        return Error::machine(format!("XRT cannot find its other libraries: {error}"))
            .with_remedy(format!(
                "set XILINX_XRT to XRT's prefix: releases before July 2026 look for them there, \
                 whatever {} says",
                Xrt::VARIABLE
            ));
    }
    if error.message.contains("No such device") && error.errno.is_none() {
        return Error::machine("XRT does not see the NPU, though the driver has it").with_remedy(
            format!(
                "install XRT's NPU plugin, libxrt_driver_xdna, in XRT's own version ({PACKAGES})"
            ),
        );
    }
    Error::machine(format!("XRT cannot open NPU {index}: {error}")).with_remedy(KERNEL_LOG)
}

/// Finds the first thing beneath XRT that stands between this process and that device.
fn examine(index: u32) -> Result<()> {
    let cards = Card::all();
    check_present(&cards)?;
    let driven: Vec<&Card> = cards.iter().filter(|card| card.is_driven()).collect();
    if let Some(card) = driven.get(index as usize) {
        return check_access(card).map(drop);
    }
    cards.iter().try_for_each(check_driver)?;
    Err(Error::machine(format!(
        "there is no NPU of index {index}: this machine has {}, counted from 0",
        driven.len()
    ))
    .with_remedy("npu-matmul doctor lists them"))
}

/// Why no context was made, or `None` if XRT objected to the xclbin before it asked the driver.
pub(super) fn for_context(
    error: &xrt_sys::Error,
    design_columns: u16,
    device_columns: Option<u16>,
) -> Option<Error> {
    if !error.message.contains("IOCTL") {
        return None;
    }
    Some(match device_columns {
        Some(columns) if columns < design_columns => Error::input(format!(
            "the design needs {design_columns} columns, but this NPU has {columns}"
        )),
        _ => Error::machine(format!("the driver refused a hardware context: {error}")).with_remedy(
            format!(
                "other programs may hold them all (xrt-smi examine -r aie-partitions lists them); \
                 otherwise {KERNEL_LOG}"
            ),
        ),
    })
}

/// Why the buffers of these sizes, or the instructions or command beside them, were refused.
pub(super) fn for_buffers(error: &xrt_sys::Error, buffer_bytes: &[usize]) -> Error {
    let buffers: f64 = buffer_bytes.iter().map(|&bytes| bytes as f64).sum();
    if is_memlock(error) {
        let need = human_size(HEAP_BYTES as f64 + buffers);
        return low_memlock(&format!("over {need} for this design"));
    }
    Error::machine(format!(
        "cannot allocate the instructions and {} of buffers on the NPU: {error}",
        human_size(buffers)
    ))
    .with_remedy(KERNEL_LOG)
}
