//! Tells a generated design from one that a toolchain built.
//!
//! The mark is text in a core's data memory, where a compiler would put its stack. As a part of
//! the configuration it stays with the program in any container.

use crate::bytes::to_words;
use crate::pdi::may_load_program;
use crate::registers::Register;
use crate::{Configuration, DecodedDesign, Operation, Pdi, Stream, Tile, Xclbin};

/// Stored designs hold this, so it never changes.
const MARK: &[u8; 32] = b"npu-matmul: for the simulator\0\0\0";

/// Writes `bytes` from a word of a core's memories on, with zeros to fill the last word.
pub(super) fn load(first: Register, core: Tile, bytes: &[u8]) -> Operation {
    let mut bytes = bytes.to_vec();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    Operation::BlockWrite {
        address: first.address(core),
        data: to_words(&bytes),
    }
}

pub(super) fn on(core: Tile) -> Operation {
    load(Register::Memory(0), core, MARK)
}

fn is_mark(operation: &Operation) -> bool {
    matches!(operation, Operation::BlockWrite { address, .. }
        if address.offset() == 0 && *operation == on(address.tile()))
}

impl DecodedDesign {
    /// Whether no toolchain built the design's programs: they are our generator's, or missing.
    /// Such a design is for the simulator, and may hang an NPU.
    pub fn is_generated(&self) -> bool {
        !self.has_core_programs() || self.setup().any(is_mark)
    }
}

impl Xclbin {
    /// [`DecodedDesign::is_generated`] for every kernel, if it is launched with `stream`.
    pub fn is_generated(&self, stream: &Stream) -> bool {
        let is_ours = |pdi: &Pdi| {
            Configuration::from_pdi(&pdi.image).is_ok_and(|Configuration { operations }| {
                !may_load_program(&operations) || operations.iter().any(is_mark)
            })
        };
        let pdis = &self.partition.pdis;
        !pdis.is_empty() && pdis.iter().all(is_ours) && !may_load_program(stream.operations())
    }
}
