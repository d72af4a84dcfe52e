//! The files by which a machine shows its NPUs, made up in the scratch folder.

use std::ffi::{CStr, CString};
use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use designs::Target;

use crate::script::{Fault, SCRIPT, playing};

/// Whatever lies under these is hidden, so the tests never reach a real NPU.
const REPLACED: [&str; 3] = ["/sys/bus/pci/", "/sys/module/amdxdna", "/dev/accel"];

static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
    let root = SCRIPT.folder.join("machine");
    // An earlier process of the same test may have left one.
    let _ = fs::remove_dir_all(&root);
    build(&root).expect("STANDIN_FOLDER is writable");
    root
});

/// The made-up file that takes the place of `path`, if there is one.
pub(crate) fn redirect(path: &CStr) -> Option<CString> {
    let path = path.to_str().ok()?;
    REPLACED.iter().find(|prefix| path.starts_with(**prefix))?;
    CString::new(format!("{}{path}", ROOT.display())).ok()
}

/// The NPU whose device file `path` is.
pub(crate) fn npu_at(path: &CStr) -> Option<Target> {
    let index = path.to_str().ok()?.strip_prefix("/dev/accel/accel")?;
    let exists = ROOT.join(format!("dev/accel/accel{index}")).exists();
    SCRIPT
        .npus
        .get(index.parse::<usize>().ok()?)
        .copied()
        .filter(|_| exists)
}

/// Where the driver's link to a device leads. XRT insists on a place under `/sys/devices`.
pub(crate) fn link_target(path: &CStr) -> Option<CString> {
    let address = path
        .to_str()
        .ok()?
        .strip_prefix("/sys/bus/pci/drivers/amdxdna/")?;
    CString::new(format!("/sys/devices/pci0000:00/{address}")).ok()
}

/// Takes every NPU off the bus.
pub(crate) fn unplug() {
    for folder in ["sys/bus/pci/devices", "dev/accel"] {
        let _ = fs::remove_dir_all(ROOT.join(folder));
    }
}

fn build(root: &Path) -> io::Result<()> {
    let write = |path: PathBuf, line: &str| {
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        fs::write(path, format!("{line}\n"))
    };
    let (devices, driver) = (
        root.join("sys/bus/pci/devices"),
        root.join("sys/bus/pci/drivers/amdxdna"),
    );
    // AMD's host bridge, which must not be taken for an NPU.
    write(devices.join("0000:00:00.0/vendor"), "0x1022")?;
    write(devices.join("0000:00:00.0/device"), "0x14e8")?;

    for (index, target) in SCRIPT.npus.iter().enumerate() {
        let address = format!("0000:{:02x}:00.1", 0xc5 + index);
        let device = devices.join(&address);
        let (id, revision, name) = match target {
            Target::Npu1 => ("0x1502", "0x00", "RyzenAI-npu1"),
            Target::Npu2 => ("0x17f0", "0x10", "RyzenAI-npu4"),
        };
        write(device.join("vendor"), "0x1022")?;
        write(device.join("device"), id)?;
        write(device.join("revision"), revision)?;
        if playing!(Fault::NoDriver) {
            continue;
        }
        write(root.join("sys/module/amdxdna/version"), "stand-in")?;
        fs::create_dir_all(&driver)?;
        if playing!(Fault::Unbound) {
            continue;
        }
        symlink(&device, driver.join(&address))?;
        write(device.join("device_type"), "0")?;
        write(device.join("vbnv"), name)?;
        write(device.join("fw_version"), "0.0.0.0")?;
        fs::create_dir_all(device.join(format!("accel/accel{index}")))?;
        if !playing!(Fault::NoNode) {
            write(root.join(format!("dev/accel/accel{index}")), "")?;
        }
    }
    Ok(())
}
