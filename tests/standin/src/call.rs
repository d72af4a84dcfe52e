//! What a command packet asks for, with its addresses resolved to buffers.

use std::sync::Arc;

use designs::{Configuration, Operation, Stream};

use crate::memory::Memory;
use crate::uapi;

/// The packet opcodes that start a compute unit, an instruction ELF and a full ELF.
const START_UNIT: u32 = 0;
const START_ELF: u32 = 20;
pub(crate) const START_FULL_ELF: u32 = 22;
/// The kernel opcode that runs a stream.
const RUN_TRANSACTIONS: u64 = 3;
/// The stream's opcode that loads a PDI.
const LOAD_PDI: u8 = 8;
/// How much higher the array sees a host buffer than the host does.
const ARRAY_OFFSET: u64 = 0x8000_0000;

pub(crate) struct Call {
    pub(crate) packet_opcode: u32,
    /// The compute unit whose PDI is loaded; a full ELF has none.
    pub(crate) unit: Option<usize>,
    pub(crate) opcode: Option<u64>,
    pub(crate) stream: Stream,
    pub(crate) buffers: Vec<Option<u32>>,
}

/// A packet's fields, which have no padding between them.
struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn take(&mut self, bytes: usize) -> Result<u64, String> {
        let field = self.0.split_off(..bytes).ok_or("a short packet")?;
        Ok((field.iter()).rfold(0, |value, &byte| value << 8 | u64::from(byte)))
    }
}

impl Call {
    /// Every payload starts with a mask of compute units.
    pub(crate) fn read(memory: &mut Memory, command: u32) -> Result<Self, String> {
        let (packet_opcode, payload) = memory.get(command).map_err(|_| "no command")?.command();
        let mut fields = Fields(&payload);
        let unit = Some(fields.take(4)?.trailing_zeros() as usize);
        let (unit, opcode, address, words) = match (packet_opcode, fields.take(8)?) {
            (START_UNIT, RUN_TRANSACTIONS) => (
                unit,
                Some(RUN_TRANSACTIONS),
                fields.take(8)?,
                fields.take(4)?,
            ),
            (START_UNIT, address) => (unit, None, address, fields.take(8)?),
            (START_ELF, address) => {
                let (bytes, _properties) = (fields.take(4)?, fields.take(4)?);
                match fields.take(8)? {
                    RUN_TRANSACTIONS => (unit, Some(RUN_TRANSACTIONS), address, bytes / 4),
                    other => return Err(format!("kernel opcode {other}")),
                }
            }
            (START_FULL_ELF, address) => {
                let _save_and_restore = (fields.take(8)?, fields.take(8)?);
                (None, None, address, fields.take(4)? / 4)
            }
            _ => return Err(format!("packet opcode {packet_opcode}")),
        };
        let (held, _) = in_heap(memory, address)?.as_chunks();
        let words = held.get(..words as usize);
        let words = words.ok_or("more words than their buffer holds")?;
        let words = words.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let stream = Stream::from_words(words).map_err(|error| error.to_string())?;

        let (stream, buffers) = match packet_opcode {
            START_UNIT => (stream, arguments(memory, fields)?),
            _ => follow_addresses(memory, stream)?,
        };
        Ok(Self {
            packet_opcode,
            unit,
            opcode,
            stream,
            buffers,
        })
    }
}

fn in_heap(memory: &mut Memory, address: u64) -> Result<&[u8], String> {
    let handle = memory.find(uapi::BO_IN_HEAP, address);
    let buffer = handle.and_then(|handle| memory.get(handle).ok());
    Ok(&buffer
        .ok_or(format!("nothing in the heap at {address:#x}"))?
        .device_copy)
}

fn arguments(memory: &Memory, mut fields: Fields) -> Result<Vec<Option<u32>>, String> {
    let buffers = std::iter::from_fn(|| fields.take(8).ok()).map(|address| match address {
        0 => Ok(None),
        _ => (memory.find(uapi::BO_DATA, address).map(Some))
            .ok_or(format!("no buffer at {address:#x}")),
    });
    buffers.collect()
}

/// With an ELF, XRT has written each address into the stream, and the packet has none. The patch
/// operations that are left over only give the simulator a number for each buffer.
fn follow_addresses(
    memory: &mut Memory,
    stream: Stream,
) -> Result<(Stream, Vec<Option<u32>>), String> {
    let (mut operations, mut buffers) = (Vec::new(), Vec::new());
    for mut operation in stream.operations().iter().cloned() {
        match &mut operation {
            Operation::Patch {
                address,
                argument,
                offset,
            } => {
                let descriptor = operations.iter_mut().rev().find_map(|it| match it {
                    Operation::BlockWrite {
                        address: start,
                        data,
                    } => {
                        let low = address.0.checked_sub(start.0)? as usize / 4;
                        data.get_mut(low..)?.first_chunk_mut()
                    }
                    _ => None,
                });
                let [low, high] = descriptor.ok_or("a patch of no descriptor")?;
                let seen = u64::from(*low) | u64::from(*high & 0xFFFF) << 32;
                (*low, *high) = (0, *high & !0xFFFF);
                let found = memory.holding(seen.wrapping_sub(ARRAY_OFFSET));
                let (handle, inside) = found.ok_or(format!("no buffer at {seen:#x}"))?;
                *offset = inside;
                let argument = *argument as usize;
                buffers.resize(buffers.len().max(argument + 1), None);
                if *buffers[argument].get_or_insert(handle) != handle {
                    return Err(format!("argument {argument} lies in two buffers"));
                }
            }
            Operation::Other { words, .. } if words[0] as u8 == LOAD_PDI => {
                let pdi = in_heap(memory, u64::from(words[2]) | u64::from(words[3]) << 32)?;
                let configuration = Configuration::from_pdi(pdi).map_err(|it| it.to_string())?;
                operation = Operation::LoadPdi {
                    id: (words[0] >> 16) as u16,
                    configuration: Arc::new(configuration),
                };
            }
            _ => {}
        }
        operations.push(operation);
    }
    Ok((stream.meaning(operations), buffers))
}
