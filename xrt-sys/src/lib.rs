//! Owning handles for XRT, AMD's run-time library for its NPUs.
//!
//! XRT is loaded when the program runs, so building needs only a C++ compiler. There are three
//! layers: a C++ shim behind a C header (`shim/`), which catches every exception; bindgen's output
//! for that header; and the handles here, which refuse the calls on which XRT would crash or abort.
//!
//! ```no_run
//! # use npu_matmul_xrt_sys::{Context, Device, Kernel, Memory, Run, State, Xclbin, Xrt};
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let xrt = Xrt::load()?;
//! let xclbin = Xclbin::parse(xrt, &std::fs::read("final.xclbin")?)?;
//! let context = Context::new(&Device::open(xrt, 0)?, &xclbin)?;
//! let mut run = Run::new(&Kernel::open(&context, "MLIR_AIE")?)?;
//! let instructions = std::fs::read("insts.bin")?;
//! run.set_scalar(0, 3)?;
//! run.allocate(1, instructions.len(), Memory::Cacheable)?.write(0, &instructions)?;
//! run.set_scalar(2, instructions.len() as u64 / 4)?;
//! for position in 3..6 {
//!     run.allocate(position, 1 << 20, Memory::HostOnly)?;
//! }
//! run.start()?;
//! assert_eq!(run.wait(std::time::Duration::from_secs(5))?, State::COMPLETED);
//! # Ok(())
//! # }
//! ```
//!
//! What the NPU itself does is outside these guarantees: it shares the process's address space, and
//! goes wherever its instructions send it. Size the buffers from the instructions. So is an
//! [`Elf`] whose tables nobody has checked: XRT trusts them.

mod bounds;
mod buffer;
mod call;
mod context;
mod device;
mod elf;
mod library;
mod run;
mod state;
mod xclbin;

#[allow(dead_code, non_camel_case_types, unreachable_pub, unsafe_code)]
mod ffi {
    include!("bindings.rs");

    #[cfg(feature = "bindgen")]
    #[test]
    fn bindings_are_current() {
        let fresh = concat!(env!("OUT_DIR"), "/bindings.rs");
        assert!(
            std::fs::read_to_string(fresh).unwrap() == include_str!("bindings.rs"),
            "the header has changed: copy {fresh} to xrt-sys/src/bindings.rs"
        );
    }
}

pub use buffer::{Buffer, Constant, Memory};
pub use call::{Error, Result};
pub use context::{Context, Kernel};
pub use device::{Device, Info};
pub use elf::Elf;
pub use library::{LoadError, Xrt};
pub use run::Run;
pub use state::State;
pub use xclbin::{Argument, Signature, Xclbin};
