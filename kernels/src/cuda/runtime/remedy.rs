//! Gives each CUDA error its exit code and its remedy.

use measure::Error;
use measure::memory::human_size;

use crate::cuda::runtime::{self, Cause, Library};

impl From<runtime::Error> for Error {
    fn from(error: runtime::Error) -> Self {
        match error.cause() {
            Cause::Machine => Self::machine(&error).with_remedy(remedy(&error)),
            Cause::Device => Self::device(&error),
            Cause::Unsupported => Self::input(&error),
            Cause::OutOfMemory => match error {
                runtime::Error::OutOfMemory { needed, free } => {
                    too_large("the next buffer", needed as f64, free)
                }
                _ => Self::input(&error).with_remedy(MAKE_ROOM),
            },
        }
    }
}

const MAKE_ROOM: &str = "choose a smaller problem, or end other programs that use the GPU";

/// The error for `what`, which needs `bytes` of a card that has only `free`.
pub fn too_large(what: &str, bytes: f64, free: usize) -> Error {
    let (needed, free) = (human_size(bytes), human_size(free as f64));
    Error::input(format!(
        "{what} needs {needed} of GPU memory, but only {free} is free"
    ))
    .with_remedy(MAKE_ROOM)
}

fn remedy(error: &runtime::Error) -> String {
    use runtime::Error::{Compile, MissingLibrary, MissingSymbol, NoSuchDevice};
    let install = |wheel: &str| {
        format!(
            "install the CUDA toolkit 12 or later (or the PyPI package {wheel}) and add its \
             library folder to LD_LIBRARY_PATH"
        )
    };
    let mend = match error {
        MissingLibrary { library, .. } | MissingSymbol { library, .. } => match library {
            Library::Driver => "install an NVIDIA driver for CUDA 12 or later (a container \
                                also needs --gpus)"
                .into(),
            Library::Nvrtc => install("nvidia-cuda-nvrtc-cu12"),
            Library::Cublas => install("nvidia-cublas-cu12"),
            Library::Cusparse => install("nvidia-cusparse-cu12"),
        },
        NoSuchDevice { .. } => "check `nvidia-smi -L` and CUDA_VISIBLE_DEVICES".into(),
        Compile { .. } => "use an NVRTC, 12 or later, that supports this card".into(),
        _ => "check that `nvidia-smi` works, and that the CUDA libraries are no newer than the \
              CUDA version that it shows"
            .into(),
    };
    format!("{mend}; or run without the GPU: --device cpu")
}

#[cfg(test)]
mod tests {
    use measure::ErrorKind;

    use super::*;

    #[test]
    fn each_fault_gets_its_kind_and_remedy() {
        let missing = Error::from(runtime::Error::MissingLibrary {
            library: Library::Nvrtc,
            reason: "absent".into(),
        });
        assert_eq!(missing.kind(), ErrorKind::Machine);
        assert!(missing.remedy().unwrap().contains("nvidia-cuda-nvrtc"));

        let full = Error::from(runtime::Error::OutOfMemory {
            needed: 3 << 30,
            free: 1 << 30,
        });
        assert_eq!(full.kind(), ErrorKind::Input);
        assert!(full.to_string().contains("3.0 GiB"), "{full}");

        let failed = Error::from(runtime::Error::Status {
            library: Library::Driver,
            status: "CUDA_ERROR_ILLEGAL_ADDRESS".into(),
            cause: Cause::Device,
        });
        assert_eq!(failed.kind(), ErrorKind::Device);
    }
}
