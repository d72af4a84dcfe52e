//! What the design and the user add to a capture.

use std::collections::BTreeMap;

use designs::trace::TraceConfig;
use designs::{Dtype, Shape, Target, Tile};
use serde::Serialize;

use super::slot_names::SlotNames;

/// What is known about a capture besides its words. All of it is optional.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// From the design's instruction stream.
    pub config: TraceConfig,
    /// From the user; they win over `config`.
    pub names: Vec<SlotNames>,
    /// The device, which decides the names of events and the peak rate.
    pub target: Option<Target>,
    /// What a kernel call computes, if the design is a matrix product.
    pub kernel: Option<KernelCall>,
    /// For each core of such a design, the numbers of the DMA channels of A, B and C.
    pub operand_channels: BTreeMap<Tile, [u8; 3]>,
    /// The capture is known to be of one launch, so no gap in it is a wait for the next.
    pub one_launch: bool,
    /// Starts every unit at cycle 0, as mlir-aie's script does, instead of on one clock.
    pub unaligned: bool,
}

/// What one call of a matrix kernel computes.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct KernelCall {
    /// The m, k and n of one call.
    pub tile: Shape,
    /// The type of A and B, which the peak rate needs.
    pub dtype_in: Option<Dtype>,
    /// Whether bf16 is multiplied as block floats.
    pub bfp16: bool,
}
