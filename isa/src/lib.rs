//! Decodes, prints and assembles the programs of AIE2 and AIE2P cores.
//!
//! An internal part of `npu-matmul`, with no stable API. Programs use `npu-matmul-host`.
//!
//! All three follow from one table a generation, in `tables/`. The text is that of the
//! toolchains' listings. This crate knows what an instruction is called and what it names, but
//! neither what it does nor how long it takes.
//!
//! ```
//! use npu_matmul_isa::{Generation, assemble, decode};
//!
//! let text = "vldb wl6, [p0], #32; vmac cm8, cm8, x11, x5, r24";
//! let bytes = assemble(Generation::Aie2, text)?;
//! assert_eq!(decode(Generation::Aie2, &bytes)?.to_string(), text);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assembler;
mod bundle;
mod instruction;
mod register;
mod syntax;
mod table;

pub use assembler::{AssemblyError, assemble};
pub use bundle::{Bundle, DecodeError, LONGEST_BUNDLE, Unknown, decode};
pub use instruction::{Address, Instruction, Mode, Operand, Slot};
pub use register::{File, Register};

/// How many bundles still issue after a branch.
pub const DELAY_SLOTS: usize = 5;

/// A generation of cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Generation {
    /// The cores of npu1.
    Aie2,
    /// The cores of npu2.
    Aie2p,
}
