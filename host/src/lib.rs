//! Matrix multiplication on AMD AIE NPUs, or on a simulator of them.
//!
//! Load a design that mlir-aie built, then hand it slices as often as you like:
//!
//! ```
//! use npu_matmul_host::{Design, Matmul, Options};
//!
//! # std::env::set_current_dir("../designs/examples")?;
//! let design = Design::open("final.xclbin", "insts.txt")?;
//! let mut matmul = Matmul::load(&design, &Options::default())?;
//! for warning in matmul.warnings() {
//!     eprintln!("warning: {warning}");
//! }
//! let (m, k, n) = matmul.sizes();
//! let (a, b) = (vec![2i16; m * k], vec![3i16; k * n]);
//! let mut c = vec![0i32; m * n];
//! matmul.multiply(&a, &b, &mut c)?;
//! assert_eq!(c[0], 6 * 512);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Matmul::product`] takes operands of any size, [`Matmul::bind`] keeps a B on the device, and
//! [`Matmul::verify`] judges a result. A [`Launcher`] runs any other design, on bytes.
//!
//! The library never prints or exits. What these pages show is its whole API, and stays compatible.

#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct Manual;

mod design;
mod loaded;
mod matmul;
mod npu;
mod raw;

pub use design::Design;
pub use half::bf16;
pub use matmul::{BoundB, Device, ElementType, Matmul, Options, Usage, Verdict, View};
pub use measure::{Error, ErrorKind, Result};
pub use npu::Cores;
pub use raw::{BufferInfo, Launched, Launcher};
#[doc(inline)]
pub use verify::matrix::Element;

// What follows serves the `npu-matmul` binary and changes with it. It is not part of the API.
#[doc(hidden)]
pub mod run;
