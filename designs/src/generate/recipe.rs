//! The choices that define a generated design.

use crate::named::named;
use crate::{Dtype, FIRST_CORE_ROW, Layout, Problem, ROWS, Shape, StreamFormat, Target};

/// Everything that defines a generated design.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recipe {
    /// The sizes, types and layouts.
    pub problem: Problem,
    /// What a core multiplies at a time.
    pub tile: Shape,
    /// How the work is spread.
    pub family: Family,
    /// The NPU generation.
    pub target: Target,
    /// The columns of a whole-array design: 1, 2, 4 or, on npu2, 8. A single core ignores it.
    pub columns: u8,
    /// Whether bf16 is multiplied as block floats, which only npu2 can do.
    pub bfp16: bool,
    /// The layout of the instruction stream.
    pub format: StreamFormat,
    /// The kernel's arguments.
    pub signature: Signature,
    /// Hardware trace, if any.
    pub trace: Option<TraceRequest>,
}

impl Recipe {
    /// `problem` with mlir-aie's defaults: four columns of npu1, and a tile of 64x64x32.
    pub const fn new(problem: Problem) -> Self {
        Self {
            problem,
            tile: Shape::new(64, 64, 32),
            family: Family::WholeArray,
            target: Target::Npu1,
            columns: 4,
            bfp16: false,
            format: StreamFormat::V0_1,
            signature: Signature::FiveBuffers,
            trace: None,
        }
    }

    /// The rows and the columns of cores.
    pub const fn grid(&self) -> (u8, u8) {
        match self.family {
            Family::SingleCore => (1, 1),
            Family::WholeArray => (ROWS - FIRST_CORE_ROW, self.columns),
        }
    }

    /// How many data buffers the kernel declares.
    pub(super) fn data_buffers(&self) -> u32 {
        match (self.signature, self.trace) {
            (Signature::FiveBuffers, _) => 5,
            (Signature::Exact, Some(trace)) => trace.place.argument() + 1,
            (Signature::Exact | Signature::NoOpcode, _) => 3,
        }
    }
}

/// 512 cubed, i16 to i32, row-major.
impl Default for Recipe {
    fn default() -> Self {
        Self::new(Problem {
            shape: Shape::new(512, 512, 512),
            dtype_in: Dtype::I16,
            dtype_out: Dtype::I32,
            b_layout: Layout::RowMajor,
            c_layout: Layout::RowMajor,
        })
    }
}

/// How a design spreads the product over the array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// One core computes every tile of C.
    SingleCore,
    /// Four rows of cores: those of a row share tiles of A, those of a column tiles of B.
    WholeArray,
}

named!(
    Family,
    "a family of designs",
    SingleCore = "single-core",
    WholeArray = "whole-array"
);

/// The argument lists that mlir-aie has given its kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signature {
    /// Instructions, length, A, B, C; until June 2024.
    NoOpcode,
    /// Opcode, instructions, length and five buffers, used or not.
    FiveBuffers,
    /// Opcode, instructions, length and as many buffers as the stream needs. mlir-aie does so
    /// only above five, but XRT takes any number.
    Exact,
}

/// Asks for a trace of the stock matmul events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceRequest {
    /// The room for the trace. It is rounded up to whole words.
    pub bytes: u32,
    /// Where the trace goes.
    pub place: TracePlace,
    /// Whether every core is traced, or only the one at column 0, row 2.
    pub all_cores: bool,
}

impl TraceRequest {
    /// A trace of the first core into the fifth buffer, as in mlir-aie's traced matmul.
    pub const fn new(bytes: u32) -> Self {
        Self {
            bytes,
            place: TracePlace::Index4,
            all_cores: false,
        }
    }
}

/// The places where mlir-aie has put the trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TracePlace {
    /// In C's buffer, straight after C; until April 2025.
    AfterC,
    /// In data buffer 3, the one after C; since mid 2026.
    Index3,
    /// In data buffer 4; between those dates.
    Index4,
}

impl TracePlace {
    /// The data buffer, counted from 0.
    pub(super) const fn argument(self) -> u32 {
        match self {
            Self::AfterC => 2,
            Self::Index3 => 3,
            Self::Index4 => 4,
        }
    }
}
