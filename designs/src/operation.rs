//! What a CDO or an instruction stream asks of the array, whatever its encoding.

use std::sync::Arc;

use crate::error::{FormatError, malformed};
use crate::registers::Channel;
use crate::{Address, Configuration, Tile};

/// The most operations of a stream or a CDO. A 4096-cubed design has a few thousand.
const MAX_OPERATIONS: usize = 1 << 22;

/// Refuses `count` operations if that is more than are ever read.
pub(crate) fn check_count(count: usize) -> Result<(), FormatError> {
    if count > MAX_OPERATIONS {
        return Err(malformed!(
            "it has more operations than the limit of {MAX_OPERATIONS}"
        ));
    }
    Ok(())
}

/// More data buffers than any kernel takes. mlir-aie declares up to 16.
const MAX_BUFFERS: u32 = 1 << 10;

/// Refuses a patch whose buffer cannot exist, before anything is sized by its number.
pub(crate) fn check_patches(operations: &[Operation]) -> Result<(), FormatError> {
    for (index, operation) in operations.iter().enumerate() {
        if let Operation::Patch { argument, .. } = *operation
            && argument >= MAX_BUFFERS
        {
            return Err(malformed!(
                "operation {index} patches in buffer {argument}, but no kernel has so many"
            ));
        }
    }
    Ok(())
}

/// One step of a configuration or of an instruction stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Sets a register or a word of memory.
    Write {
        /// Where.
        address: Address,
        /// The new value.
        value: u32,
    },
    /// Sets some bits of a register.
    MaskedWrite {
        /// Where.
        address: Address,
        /// The new value of those bits.
        value: u32,
        /// The bits that change.
        mask: u32,
    },
    /// Waits until some bits of a register have a value.
    MaskPoll {
        /// Where.
        address: Address,
        /// The value of those bits.
        value: u32,
        /// The bits that count.
        mask: u32,
    },
    /// Sets consecutive words.
    BlockWrite {
        /// Where the first word goes.
        address: Address,
        /// The new values.
        data: Vec<u32>,
    },
    /// Points a shim descriptor into a host buffer. It replaces the descriptor's address, which
    /// may hold the same offset already.
    Patch {
        /// Word 1 of the descriptor.
        address: Address,
        /// The data buffer, counted from 0 (A).
        argument: u32,
        /// Bytes from the buffer's start.
        offset: u64,
    },
    /// Waits for one task-completion token from a channel of each tile of a rectangle.
    Wait {
        /// The rectangle's south-west corner.
        tile: Tile,
        /// The channel that issues the token.
        channel: Channel,
        /// The rectangle's width.
        columns: u8,
        /// The rectangle's height.
        rows: u8,
    },
    /// Resets the partition and configures it anew. The firmware skips a load of the PDI that it
    /// loaded last. Only a full ELF's stream has these.
    LoadPdi {
        /// The number by which the stream knows the PDI.
        id: u16,
        /// What the PDI does.
        configuration: Arc<Configuration>,
    },
    /// An operation whose length is known but whose effect is not decoded. An NPU runs it.
    Other {
        /// What to call it in a message, such as `load PDI`.
        name: &'static str,
        /// Whether it leaves data, descriptors and locks alone (a no-op, a preemption point, a
        /// timer), so that a model can pass over it.
        inert: bool,
        /// Its encoding, opcode included.
        words: Vec<u32>,
    },
}

impl Operation {
    /// The operations of the PDI that this one loads, or else itself.
    pub fn expanded(&self) -> &[Self] {
        match self {
            Self::LoadPdi { configuration, .. } => &configuration.operations,
            other => std::slice::from_ref(other),
        }
    }

    /// Each word that this operation writes, as (address, value, mask of the bits that change).
    pub fn writes(&self) -> impl Iterator<Item = (Address, u32, u32)> + '_ {
        let (address, values, mask) = match self {
            Self::Write { address, value } => (*address, std::slice::from_ref(value), u32::MAX),
            Self::MaskedWrite {
                address,
                value,
                mask,
            } => (*address, std::slice::from_ref(value), *mask),
            Self::BlockWrite { address, data } => (*address, &data[..], u32::MAX),
            _ => (Address(0), &[][..], 0),
        };
        let numbered = values.iter().enumerate();
        numbered.map(move |(index, &value)| (address.plus_words(index), value, mask))
    }
}
