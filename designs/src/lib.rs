//! Reads and writes AIE artefacts: xclbins, instruction streams, ELFs and trace packets.
//!
//! An internal part of `npu-matmul`, with no stable API. Programs use `npu-matmul-host`.
//!
//! A design is an [`Xclbin`], whose [`Configuration`] is loaded once, and a [`Stream`], which
//! runs at each launch. Both come down to a list of [`Operation`]s on [`registers`].
//! [`DecodedDesign`] opens them for every command, and follows their [`dataflow`].

mod bytes;
mod cdo;
pub mod dataflow;
pub mod elf;
mod error;
mod field;
pub mod generate;
pub mod hazards;
pub mod hex;
mod loader;
#[cfg(test)]
mod mutation;
mod named;
mod operation;
mod pdi;
mod problem;
pub mod program;
pub mod registers;
mod stream;
mod target;
mod tile;
pub mod trace;
pub mod transfers;
mod xclbin;

pub use elf::CONTROL_BUFFER;
pub use error::{FileError, FormatError};
pub use loader::{Container, DecodedDesign};
pub use operation::Operation;
pub use pdi::Configuration;
pub use problem::{Dtype, Layout, Problem, Rounding, Shape};
pub use stream::{Encoding, MAX_STREAM_BYTES, Stream, StreamFormat, StreamHeader};
pub use target::{Peak, Target};
pub use tile::{Address, FIRST_CORE_ROW, ROWS, Tile, TileKind};
pub use xclbin::{Argument, KernelSignature, Partition, Pdi, Section, Xclbin};
