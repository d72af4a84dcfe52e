//! Compiles CUDA C++ with NVRTC. Needs no driver and no card.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char};
use std::fmt::Display;

use cudarc::nvrtc::result::{self, NvrtcError};
use cudarc::nvrtc::sys;

use super::{Error, Library, Result};
use crate::Precision;

const PRELUDE: &str = include_str!("prelude.cuh");

const NVRTC_SYMBOLS: &[&str] = &[
    "nvrtcCompileProgram",
    "nvrtcCreateProgram",
    "nvrtcDestroyProgram",
    "nvrtcGetCUBIN",
    "nvrtcGetCUBINSize",
    "nvrtcGetNumSupportedArchs",
    "nvrtcGetPTX",
    "nvrtcGetPTXSize",
    "nvrtcGetProgramLog",
    "nvrtcGetProgramLogSize",
    "nvrtcGetSupportedArchs",
    "nvrtcVersion",
];

/// The version of NVRTC, as (major, minor).
pub fn nvrtc_version() -> Result<(u32, u32)> {
    Library::Nvrtc.require(NVRTC_SYMBOLS)?;
    let (mut major, mut minor) = (0, 0);
    // SAFETY: the call writes two integers, and fails only on a null pointer.
    unsafe { sys::nvrtcVersion(&mut major, &mut minor) };
    Ok((major as u32, minor as u32))
}

/// A `.cu` file in one precision. `prelude.cuh` goes before it, and defines `scalar` and `real`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Program {
    name: &'static str,
    source: &'static str,
    options: Vec<String>,
    /// What follows the number in the name of the target.
    suffix: &'static str,
}

impl Program {
    /// The program `source`, called `name` in the compiler's messages.
    pub(crate) fn new(name: &'static str, source: &'static str, precision: Precision) -> Self {
        let real = match precision {
            Precision::S | Precision::C => "float",
            Precision::D | Precision::Z => "double",
        };
        let options = vec!["--std=c++17".into()];
        Self {
            name,
            source,
            options,
            suffix: "",
        }
        .define("REAL", real)
        .define("IS_COMPLEX", u8::from(precision.is_complex()))
    }

    /// Adds a preprocessor definition.
    pub(crate) fn define(mut self, name: &str, value: impl Display) -> Self {
        self.options.push(format!("-D{name}={value}"));
        self
    }

    /// Allows the instructions that later cards need not have, as `sm_90a` does.
    pub(crate) fn for_this_architecture_alone(mut self) -> Self {
        self.suffix = "a";
        self
    }

    /// Machine code for a compute capability such as `90`. For a card newer than NVRTC it is PTX
    /// instead, which the driver finishes.
    pub(crate) fn compile(&self, architecture: u32) -> Result<Vec<u8>> {
        Library::Nvrtc.require(NVRTC_SYMBOLS)?;
        let refused = |log| Error::Compile {
            program: self.name,
            architecture,
            log,
        };
        let failed = |error: NvrtcError| refused(error.to_string());
        let known = supported_architectures().map_err(failed)?;
        let Some(target) = known.into_iter().filter(|&a| a <= architecture).max() else {
            return Err(refused("the card is too old for this NVRTC".into()));
        };
        let native = target == architecture;
        let mut options = self.options.clone();
        let kind = if native { "sm" } else { "compute" };
        options.push(format!("--gpu-architecture={kind}_{target}{}", self.suffix));

        let text = format!("{PRELUDE}\n#line 1 \"{}\"\n{}", self.name, self.source);
        let text = CString::new(text).map_err(|error| refused(error.to_string()))?;
        let unit = Unit(result::create_program(&text, Some(c"prelude.cuh")).map_err(failed)?);
        // SAFETY: the program is live, and the options are text with no NUL.
        if let Err(error) = unsafe { result::compile_program(unit.0, &options) } {
            let log = unit.output(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog);
            let log = String::from_utf8_lossy(&log.unwrap_or_default()).replace('\0', "");
            return Err(refused(format!("{:?}\n{}", error.0, log.trim_end())));
        }
        let image = if native {
            unit.output(sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN)
        } else {
            unit.output(sys::nvrtcGetPTXSize, sys::nvrtcGetPTX)
        };
        image.map_err(failed)
    }
}

fn supported_architectures() -> std::result::Result<Vec<u32>, NvrtcError> {
    let mut count = 0;
    // SAFETY: the call writes one integer.
    unsafe { sys::nvrtcGetNumSupportedArchs(&mut count) }.result()?;
    let mut architectures = vec![0_u32; count as usize];
    // SAFETY: the call writes `count` integers, none negative.
    unsafe { sys::nvrtcGetSupportedArchs(architectures.as_mut_ptr().cast()) }.result()?;
    Ok(architectures)
}

/// Owns an NVRTC program.
struct Unit(sys::nvrtcProgram);

impl Unit {
    /// One of the program's outputs, given the pair of calls that size it and copy it.
    fn output(
        &self,
        size: unsafe fn(sys::nvrtcProgram, *mut usize) -> sys::nvrtcResult,
        copy: unsafe fn(sys::nvrtcProgram, *mut c_char) -> sys::nvrtcResult,
    ) -> std::result::Result<Vec<u8>, NvrtcError> {
        let mut len = 0;
        // SAFETY: the program is live, and the call writes one integer.
        unsafe { size(self.0, &mut len) }.result()?;
        let mut bytes = vec![0_u8; len];
        // SAFETY: the call writes the `len` bytes that its partner announced.
        unsafe { copy(self.0, bytes.as_mut_ptr().cast()) }.result()?;
        Ok(bytes)
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        // SAFETY: the program is live and is not used again. The call fails only on a null one.
        unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}
