//! The one error of the CUDA back end, sorted by who can mend it.

use cudarc::cublas::{result::CublasError, sys::cublasStatus_t};
use cudarc::cusparse::{result::CusparseError, sys::cusparseStatus_t};
use cudarc::driver::{DriverError, sys::CUresult};

use super::Library;

/// The result of a CUDA operation.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a CUDA operation failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The dynamic loader cannot load a library.
    #[error("cannot load {library}: {reason}")]
    MissingLibrary {
        /// The library.
        library: Library,
        /// What the loader said.
        reason: String,
    },
    /// A library loads, but is too old or too new to have a function that we call.
    #[error("the installed {library} has no function {symbol}")]
    MissingSymbol {
        /// The library.
        library: Library,
        /// The function.
        symbol: String,
    },
    /// There is no card of that index.
    #[error("there is no CUDA device {index}: the driver shows {count}")]
    NoSuchDevice {
        /// The index asked for.
        index: usize,
        /// How many cards there are.
        count: usize,
    },
    /// NVRTC refused a program.
    #[error("NVRTC cannot compile {program} for sm_{architecture}: {log}")]
    Compile {
        /// The source file's name.
        program: &'static str,
        /// The compute capability, as in `90`.
        architecture: u32,
        /// The compiler's messages.
        log: String,
    },
    /// An allocation does not fit the card.
    #[error("the GPU has {free} bytes of memory free, and the next buffer needs {needed}")]
    OutOfMemory {
        /// The bytes asked for.
        needed: u128,
        /// The bytes that were free.
        free: usize,
    },
    /// A problem that a kernel or a vendor call cannot take. The text says why.
    #[error("{0}")]
    Unsupported(String),
    /// The arguments of an asum are not valid.
    #[error(transparent)]
    Asum(#[from] crate::asum::ArgumentError),
    /// The arguments of an nnz are not valid.
    #[error(transparent)]
    Nnz(#[from] crate::nnz::ArgumentError),
    /// A call returned a failing status.
    #[error("{library} returned {status}")]
    Status {
        /// The library called.
        library: Library,
        /// The status, by name.
        status: String,
        /// What kind of failure that status stands for.
        cause: Cause,
    },
}

/// Where the cause of an [`Error`] lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The installation: no driver, library or card, or versions that do not match.
    Machine,
    /// The problem does not fit the card's memory.
    OutOfMemory,
    /// The problem is outside what the kernel or library takes.
    Unsupported,
    /// The card failed while working.
    Device,
}

impl Error {
    /// Where the cause lies.
    pub fn cause(&self) -> Cause {
        match self {
            Self::MissingLibrary { .. }
            | Self::MissingSymbol { .. }
            | Self::NoSuchDevice { .. }
            | Self::Compile { .. } => Cause::Machine,
            Self::OutOfMemory { .. } => Cause::OutOfMemory,
            Self::Unsupported(_) | Self::Asum(_) | Self::Nnz(_) => Cause::Unsupported,
            Self::Status { cause, .. } => *cause,
        }
    }
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        let cause = match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Cause::OutOfMemory,
            CUresult::CUDA_ERROR_NO_DEVICE
            | CUresult::CUDA_ERROR_STUB_LIBRARY
            | CUresult::CUDA_ERROR_DEVICE_UNAVAILABLE
            | CUresult::CUDA_ERROR_SYSTEM_NOT_READY
            | CUresult::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
            | CUresult::CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE
            | CUresult::CUDA_ERROR_INVALID_IMAGE
            | CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU
            | CUresult::CUDA_ERROR_JIT_COMPILER_NOT_FOUND
            | CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION => Cause::Machine,
            _ => Cause::Device,
        };
        Self::driver(error, cause)
    }
}

impl Error {
    /// A driver status whose cause the caller knows better than the status tells.
    pub(super) fn driver(error: DriverError, cause: Cause) -> Self {
        let status = match error.error_string() {
            Ok(text) => format!("{:?} ({})", error.0, text.to_string_lossy()),
            Err(_) => format!("{:?}", error.0),
        };
        Self::Status {
            library: Library::Driver,
            status,
            cause,
        }
    }
}

impl From<CublasError> for Error {
    fn from(CublasError(status): CublasError) -> Self {
        let cause = match status {
            cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED => Cause::OutOfMemory,
            cublasStatus_t::CUBLAS_STATUS_NOT_INITIALIZED
            | cublasStatus_t::CUBLAS_STATUS_ARCH_MISMATCH => Cause::Machine,
            cublasStatus_t::CUBLAS_STATUS_NOT_SUPPORTED => Cause::Unsupported,
            _ => Cause::Device,
        };
        Self::Status {
            library: Library::Cublas,
            status: format!("{status:?}"),
            cause,
        }
    }
}

impl From<CusparseError> for Error {
    fn from(CusparseError(status): CusparseError) -> Self {
        let cause = match status {
            cusparseStatus_t::CUSPARSE_STATUS_ALLOC_FAILED => Cause::OutOfMemory,
            cusparseStatus_t::CUSPARSE_STATUS_NOT_INITIALIZED
            | cusparseStatus_t::CUSPARSE_STATUS_ARCH_MISMATCH => Cause::Machine,
            cusparseStatus_t::CUSPARSE_STATUS_NOT_SUPPORTED => Cause::Unsupported,
            _ => Cause::Device,
        };
        Self::Status {
            library: Library::Cusparse,
            status: format!("{status:?}"),
            cause,
        }
    }
}
