//! Probes for NVIDIA's shared libraries. cudarc panics on a missing library or function, so each
//! is looked for here before its first call.
#![allow(unsafe_code)]

use std::error::Error as _;
use std::fmt;
use std::sync::OnceLock;

use super::{Error, Result};

/// One of the shared libraries that the CUDA back end loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    /// `libcuda`, which comes with the display driver.
    Driver,
    /// The run-time compiler.
    Nvrtc,
    /// Dense linear algebra.
    Cublas,
    /// Sparse linear algebra.
    Cusparse,
}

impl Library {
    /// Loads the library, once, and checks that it has every one of `symbols`.
    pub fn require(self, symbols: &[&str]) -> Result<()> {
        symbols
            .iter()
            .try_for_each(|symbol| self.address(symbol).map(drop))?;
        self.load().map(drop)
    }

    /// The address of a function, which stays valid for the life of the process.
    pub(super) fn address(self, symbol: &str) -> Result<*const ()> {
        let library = self.load()?;
        // SAFETY: the symbol is taken as a plain address, and is not followed here.
        let found = unsafe { library.get::<*const ()>(symbol.as_bytes()) };
        found.map(|at| *at).map_err(|_| Error::MissingSymbol {
            library: self,
            symbol: symbol.into(),
        })
    }

    fn load(self) -> Result<&'static libloading::Library> {
        static LOADED: [OnceLock<Result<libloading::Library>>; 4] = [const { OnceLock::new() }; 4];
        let loaded = LOADED[self as usize].get_or_init(|| self.search());
        loaded.as_ref().map_err(Error::clone)
    }

    /// Tries cudarc's names in cudarc's order, so that both arrive at the same file.
    fn search(self) -> Result<libloading::Library> {
        let stem = ["cuda", "nvrtc", "cublas", "cusparse"][self as usize];
        let mut reason = format!("no lib{stem}.so is on the library path");
        for name in cudarc::get_lib_name_candidates(stem) {
            // SAFETY: loading runs the initialisers of NVIDIA's library, which ask nothing of us.
            match unsafe { libloading::Library::new(&name) } {
                Ok(library) => return Ok(library),
                Err(error) => {
                    let text = error
                        .source()
                        .map_or(error.to_string(), ToString::to_string);
                    // A file that is there and does not load says more than the absent names.
                    if !text.starts_with(&format!("{name}: cannot open")) {
                        reason = text;
                    }
                }
            }
        }
        Err(Error::MissingLibrary {
            library: self,
            reason,
        })
    }
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["the CUDA driver", "NVRTC", "cuBLAS", "cuSPARSE"][*self as usize])
    }
}
