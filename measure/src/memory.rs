//! Refuses a problem that cannot fit in memory, before anything is allocated for it.

use std::fs;
use std::path::Path;

use rustix::process::{Resource, getrlimit};

use crate::{Error, Result};

/// Needs below this are granted without asking the system.
const ALWAYS_FITS: f64 = (16 << 20) as f64;

/// Fails if `bytes` more do not fit. `what` names the need, as in "a 4096x4096x4096 product".
/// A float, so that callers can multiply sizes without overflow.
pub fn require(bytes: f64, what: &str) -> Result<()> {
    if bytes <= ALWAYS_FITS {
        return Ok(());
    }
    let available = available().unwrap_or(isize::MAX as u64) as f64;
    if bytes > available {
        return Err(Error::input(format!(
            "{what} needs {} of memory, but only {} is available",
            human_size(bytes),
            human_size(available)
        )));
    }
    Ok(())
}

/// A size as people read it, such as `1.5 GiB`.
pub fn human_size(bytes: f64) -> String {
    const UNITS: [&str; 6] = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    if bytes < 1024.0 {
        return format!("{bytes} bytes");
    }
    let power = (bytes.log2() as usize / 10).min(UNITS.len());
    format!(
        "{:.1} {}",
        bytes / 1024f64.powi(power as i32),
        UNITS[power - 1]
    )
}

/// The least of what the system, the control group and the address-space limit leave.
fn available() -> Option<u64> {
    let system = number_after("/proc/meminfo", "MemAvailable:").map(|kib| kib << 10);
    let address_space = || {
        let used = number_after("/proc/self/status", "VmSize:")? << 10;
        Some(getrlimit(Resource::As).current?.saturating_sub(used))
    };
    [system, control_group(), address_space()]
        .into_iter()
        .flatten()
        .min()
}

fn control_group() -> Option<u64> {
    let membership = fs::read_to_string("/proc/self/cgroup").ok()?;
    let group = membership
        .lines()
        .find_map(|line| line.strip_prefix("0::/"))?;
    let left = |group: &Path| {
        let folder = Path::new("/sys/fs/cgroup").join(group);
        // The page cache is given back on demand, so only anonymous memory counts as used.
        let used = number_after(folder.join("memory.stat"), "anon ")?;
        Some(number_after(folder.join("memory.max"), "")?.saturating_sub(used))
    };
    Path::new(group).ancestors().filter_map(left).min()
}

fn number_after(path: impl AsRef<Path>, label: &str) -> Option<u64> {
    let text = fs::read_to_string(path).ok()?;
    let rest = text.lines().find_map(|line| line.strip_prefix(label))?;
    rest.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_the_need() {
        assert!(require(32e6, "little").is_ok());
        let message = require(2f64.powi(63) * 1.5, "a vast product")
            .unwrap_err()
            .to_string();
        assert!(
            message.starts_with("a vast product needs 12.0 EiB of memory"),
            "{message}"
        );
    }
}
