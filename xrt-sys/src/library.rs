//! Finds and loads the user's XRT.

#![allow(unsafe_code)]

use std::ffi::{CString, OsString};
use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::call::read_text;
use crate::ffi;

const FILE_NAME: &str = "libxrt_coreutil.so.2";

/// Where AMD's own packages install XRT, and where Fedora's COPR build does.
const PREFIXES: [&str; 2] = ["opt/xilinx/xrt", "usr/xrt"];

/// The loaded library. Holding a reference proves that every symbol was found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Xrt {
    /// The file, with links resolved.
    pub path: PathBuf,
    /// For example `2.25.0`, if the library or its file name tells.
    pub version: Option<String>,
}

/// Why XRT could not be loaded.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LoadError {
    /// No place that was searched has the library.
    #[error("XRT is not installed: {FILE_NAME} is not in {}", searched.join(", "))]
    Absent {
        /// The places, in order.
        searched: Vec<String>,
    },
    /// The library is there, or was asked for by name, and the dynamic loader refused it.
    #[error("XRT cannot be loaded: {reason}")]
    Unloadable {
        /// The dynamic loader's words.
        reason: String,
    },
    /// The library lacks a function that the NPU needs.
    #[error(
        "XRT {} at {} is too old for an NPU: it lacks {symbol}",
        version.as_deref().unwrap_or("of unknown version"),
        path.display()
    )]
    TooOld {
        /// The file.
        path: PathBuf,
        /// Its version, if known.
        version: Option<String>,
        /// The first symbol missed.
        symbol: String,
    },
}

impl Xrt {
    /// The variable that names the library, its folder or its prefix. If set, it alone counts.
    pub const VARIABLE: &str = "NPU_MATMUL_XRT";

    /// Loads XRT, once for the process and for good. After an error, a later call searches again.
    ///
    /// Without [`Self::VARIABLE`] the search goes through `$XILINX_XRT`, the system's library path,
    /// `/opt/xilinx/xrt` and `/usr/xrt`. From then on C++'s `std::cout` writes to stderr, because
    /// XRT prints some of its complaints there.
    pub fn load() -> Result<&'static Self, LoadError> {
        static LOADED: OnceLock<Xrt> = OnceLock::new();
        static LOADING: Mutex<()> = Mutex::new(());

        let _alone = LOADING.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(xrt) = LOADED.get() {
            return Ok(xrt);
        }
        // SAFETY: the lock is held and no load has succeeded, so nothing else is in the shim.
        let open = |path: &Path| unsafe { open(path) };
        let xrt = search(Path::new("/"), |name| std::env::var_os(name), open)?;
        Ok(LOADED.get_or_init(|| xrt))
    }
}

/// Opens the first XRT that exists. It never goes on to a second: both would have one soname, and
/// the second one's plugins would bind to the first.
fn search(
    root: &Path,
    variable: impl Fn(&str) -> Option<OsString>,
    open: impl Fn(&Path) -> Result<Xrt, LoadError>,
) -> Result<Xrt, LoadError> {
    let variable = |name| {
        variable(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    if let Some(chosen) = variable(Xrt::VARIABLE) {
        return open(&library_under(&chosen).unwrap_or(chosen));
    }
    let mut searched = Vec::new();
    if let Some(prefix) = variable("XILINX_XRT") {
        if let Some(path) = library_under(&prefix) {
            return open(&path);
        }
        searched.push(format!("$XILINX_XRT ({})", prefix.display()));
    }
    match open(Path::new(FILE_NAME)) {
        // The loader starts with the bare name only if it found no file. Once it has one, it
        // names the path, or the dependency that is missing.
        Err(LoadError::Unloadable { reason }) if reason.starts_with(FILE_NAME) => {}
        found => return found,
    }
    let prefixes = PREFIXES.map(|prefix| root.join(prefix));
    if let Some(path) = prefixes.iter().find_map(|prefix| library_under(prefix)) {
        return open(&path);
    }
    searched.push("the system's library path".into());
    searched.extend(prefixes.map(|prefix| prefix.display().to_string()));
    Err(LoadError::Absent { searched })
}

fn library_under(prefix: &Path) -> Option<PathBuf> {
    let multiarch = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
    ["", "lib", "lib64", &multiarch]
        .iter()
        .map(|folder| prefix.join(folder).join(FILE_NAME))
        .find(|path| path.exists())
}

/// # Safety
///
/// No other thread may be in the shim, and no earlier call may have succeeded.
unsafe fn open(path: &Path) -> Result<Xrt, LoadError> {
    let name = CString::new(path.as_os_str().as_encoded_bytes());
    let name = name.map_err(|error| LoadError::Unloadable {
        reason: error.to_string(),
    })?;
    let mut library = MaybeUninit::<ffi::npu_xrt_library>::zeroed();
    let mut error = MaybeUninit::<ffi::npu_xrt_error>::zeroed();
    // SAFETY: the caller has the shim to itself. Both structures are valid as zeros, which is
    // also an empty text.
    let (status, path, version, message) = unsafe {
        let status = ffi::npu_xrt_load(name.as_ptr(), library.as_mut_ptr(), error.as_mut_ptr());
        let (library, error) = (library.assume_init_ref(), error.assume_init_ref());
        let (path, message) = (read_text(&library.path), read_text(&error.message));
        (status, PathBuf::from(path), library.version, message)
    };
    let path = path.canonicalize().unwrap_or(path);
    let version = match version {
        [0, 0, 0] => version_in_name(&path),
        [major, minor, patch] => Some(format!("{major}.{minor}.{patch}")),
    };
    match status {
        ffi::NPU_XRT_LOADED => Ok(Xrt { path, version }),
        ffi::NPU_XRT_SYMBOL_MISSING => Err(LoadError::TooOld {
            path,
            version,
            symbol: message,
        }),
        _ => Err(LoadError::Unloadable { reason: message }),
    }
}

/// Reads the version of a release that exports none from `libxrt_coreutil.so.2.17.0`.
fn version_in_name(path: &Path) -> Option<String> {
    let (_, version) = path.file_name()?.to_str()?.split_once(".so.")?;
    version.contains('.').then(|| version.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusing(reason: &str) -> impl Fn(&Path) -> Result<Xrt, LoadError> {
        move |path| {
            let reason = reason.replace("{}", &path.display().to_string());
            Err(LoadError::Unloadable { reason })
        }
    }

    #[test]
    fn a_library_asked_for_by_name_is_the_only_one_tried() {
        let variable = |name: &str| (name == Xrt::VARIABLE).then(|| "/nowhere/xrt.so".into());
        let error = search(Path::new("/"), variable, refusing("{}: no such file")).unwrap_err();
        assert_eq!(
            error.to_string(),
            "XRT cannot be loaded: /nowhere/xrt.so: no such file"
        );
    }

    #[test]
    fn a_missing_dependency_is_not_mistaken_for_a_missing_xrt() {
        let error = search(
            Path::new("/"),
            |_| None,
            refusing("libuuid.so.1: no such file"),
        )
        .unwrap_err();
        assert!(matches!(error, LoadError::Unloadable { reason } if reason.contains("libuuid")));
    }

    #[test]
    fn fedoras_folder_is_searched_last() {
        let root = tempfile::tempdir().unwrap();
        let tried = || {
            let error = search(root.path(), |_| None, refusing("{}: refused"));
            error.unwrap_err().to_string()
        };
        assert!(tried().contains("not installed") && tried().ends_with("/usr/xrt"));
        for folder in ["usr/xrt/lib64", "opt/xilinx/xrt/lib"] {
            let library = root.path().join(folder).join(FILE_NAME);
            std::fs::create_dir_all(root.path().join(folder)).unwrap();
            std::fs::write(&library, "").unwrap();
            assert!(tried().ends_with(&format!("{}: refused", library.display())));
        }
    }

    #[test]
    fn the_version_is_read_from_a_full_file_name_only() {
        let version = |name| version_in_name(Path::new(name));
        assert_eq!(version("/l/libxrt_coreutil.so.2.17.0").unwrap(), "2.17.0");
        assert_eq!(version("/l/libxrt_coreutil.so.2"), None);
    }
}
