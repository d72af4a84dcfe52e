//! The transaction formats, 0.1 and 1.0, as `xaiegbl.h` of Xilinx/aie-rt lays them out.

use std::ops::Range;

use super::{StreamFormat, StreamHeader, operation_words};
use crate::error::{FormatError, malformed};
use crate::operation::check_count;
use crate::registers::{Channel, Direction};
use crate::{Address, Operation, Tile};

const HEADER_WORDS: usize = 4;

const WRITE: u8 = 0x00;
const BLOCK_WRITE: u8 = 0x01;
const MASKED_WRITE: u8 = 0x03;
const MASK_POLL: u8 = 0x04;
/// The same, but the firmware does nothing else meanwhile.
const BUSY_MASK_POLL: u8 = 0x07;
pub(crate) const LOAD_PDI: u8 = 0x08;
const WAIT: u8 = 0x80;
const PATCH: u8 = 0x81;

/// How the length of an operation is known.
#[derive(Clone, Copy)]
enum Length {
    Words(usize),
    /// This word of the operation holds its size in bytes.
    SizeAt(usize),
}

/// An opcode's name, whether it is inert, and its length in formats 0.1 and 1.0.
fn describe(opcode: u8) -> Option<(&'static str, bool, [Length; 2])> {
    use Length::{SizeAt, Words};
    Some(match opcode {
        WRITE => ("write", false, [SizeAt(5), Words(3)]),
        BLOCK_WRITE => ("block write", false, [SizeAt(3), SizeAt(2)]),
        MASKED_WRITE => ("masked write", false, [SizeAt(6), Words(4)]),
        MASK_POLL | BUSY_MASK_POLL => ("mask poll", false, [SizeAt(6), Words(4)]),
        0x05 => ("no-op", true, [Words(1); 2]),
        0x06 => ("preempt", true, [Words(1); 2]),
        LOAD_PDI => ("load PDI", false, [Words(4); 2]),
        0x09 => ("load program memory", false, [Words(2); 2]),
        0x0A => ("create scratchpad", false, [Words(4); 2]),
        0x0B => ("update state table", false, [Words(2); 2]),
        0x0C => ("update register from scratchpad", false, [Words(3); 2]),
        0x0D => ("update scratchpad", false, [Words(1); 2]),
        WAIT => ("wait", false, [SizeAt(1); 2]),
        PATCH => ("address patch", false, [SizeAt(1); 2]),
        0x82 => ("read registers", true, [SizeAt(1); 2]),
        0x83 => ("record timer", true, [SizeAt(1); 2]),
        0x84 => ("merged wait", false, [SizeAt(1); 2]),
        0x85.. => ("custom operation", false, [SizeAt(1); 2]),
        _ => return None,
    })
}

pub(super) fn decode(
    format: StreamFormat,
    words: &[u32],
) -> Result<(StreamHeader, Vec<Operation>), FormatError> {
    let Some(&[device, array, count, size]) = words.first_chunk() else {
        return Err(malformed!(
            "the stream is cut short: its header has {HEADER_WORDS} words, but there are only {}",
            words.len()
        ));
    };
    let found = 4 * words.len();
    let Some((words, excess)) = words.split_at_checked(size.div_ceil(4) as usize) else {
        return Err(malformed!(
            "the stream is cut short: its header declares {size} bytes, but there are only {found}"
        ));
    };
    // Zeros after the end are padding.
    if words.len() < HEADER_WORDS || size % 4 != 0 || excess.iter().any(|&word| word != 0) {
        return Err(malformed!(
            "the stream's header declares {size} bytes, but there are {found}"
        ));
    }
    let mut operations = Vec::new();
    let mut position = HEADER_WORDS;
    while position < words.len() {
        let (operation, length) = decode_operation(format, &words[position..], position)?;
        operations.push(operation);
        check_count(operations.len())?;
        position += length;
    }
    if operations.len() != count as usize {
        return Err(malformed!(
            "the stream's header declares {count} operations, but there are {}",
            operations.len()
        ));
    }
    let ([_, _, generation, rows], [columns, memory_rows, ..]) =
        (device.to_le_bytes(), array.to_le_bytes());
    let header = StreamHeader {
        generation,
        columns,
        rows,
        memory_rows,
    };
    Ok((header, operations))
}

/// Where each operation lies in `words`, which [`decode`] has accepted.
pub(super) fn spans(format: StreamFormat, words: &[u32]) -> impl Iterator<Item = Range<usize>> {
    let mut position = HEADER_WORDS;
    (0..words[2]).map_while(move |_| {
        let start = position;
        position += decode_operation(format, &words[start..], start).ok()?.1;
        Some(start..position)
    })
}

/// The operation that opens `rest`, and its length in words.
fn decode_operation(
    format: StreamFormat,
    rest: &[u32],
    position: usize,
) -> Result<(Operation, usize), FormatError> {
    let compact = format == StreamFormat::V1_0;
    let opcode = rest[0] as u8;
    let (name, inert, lengths) = describe(opcode).ok_or_else(|| {
        malformed!("word {position}: expected an opcode of {format}, found {opcode:#04x}")
    })?;
    let bad_size =
        |bytes: usize| malformed!("word {position}: {bytes} bytes is not the size of any {name}");
    let length = match lengths[usize::from(compact)] {
        Length::Words(length) => length,
        Length::SizeAt(index) => {
            match operation_words(rest, position, index + 1)?[index] as usize {
                bytes if bytes % 4 == 0 && bytes / 4 > index => bytes / 4,
                bytes => return Err(bad_size(bytes)),
            }
        }
    };
    let words = operation_words(rest, position, length)?;
    let operation = match (opcode, compact, words) {
        (WRITE, true, &[_, address, value]) | (WRITE, false, &[_, _, address, _, value, _]) => {
            let address = Address(address);
            Operation::Write { address, value }
        }
        // aie-rt pads this one to eight words; mlir-aie does not.
        (MASKED_WRITE, true, &[_, address, value, mask])
        | (
            MASKED_WRITE,
            false,
            &[_, _, address, _, value, mask, _] | &[_, _, address, _, value, mask, _, _],
        ) => Operation::MaskedWrite {
            address: Address(address),
            value,
            mask,
        },
        (MASK_POLL | BUSY_MASK_POLL, true, &[_, address, value, mask])
        | (
            MASK_POLL | BUSY_MASK_POLL,
            false,
            &[_, _, address, _, value, mask, _] | &[_, _, address, _, value, mask, _, _],
        ) => Operation::MaskPoll {
            address: Address(address),
            value,
            mask,
        },
        (BLOCK_WRITE, true, [_, address, _, data @ ..])
        | (BLOCK_WRITE, false, [_, _, address, _, data @ ..]) => Operation::BlockWrite {
            address: Address(*address),
            data: data.to_vec(),
        },
        (WAIT, _, &[_, _, place, extent]) => decode_wait(place, extent),
        (PATCH, true, &[_, _, address, argument, low, high])
        | (PATCH, false, &[_, _, _, _, _, _, address, _, argument, _, low, high]) => {
            Operation::Patch {
                address: Address(address),
                argument: if compact { argument & 0xFF } else { argument },
                offset: u64::from(low) | u64::from(high) << 32,
            }
        }
        (WRITE | MASKED_WRITE, ..) => return Err(bad_size(4 * length)),
        // A wait or a patch of another size is a later revision, which an NPU may know.
        _ => Operation::Other {
            name,
            inert,
            words: words.to_vec(),
        },
    };
    Ok((operation, length))
}

/// Reads the two words of a wait. The top byte of `place` is free for the legacy opcode.
pub(super) fn decode_wait(place: u32, extent: u32) -> Operation {
    let ([direction, row, column, _], [_, rows, columns, index]) =
        (place.to_le_bytes(), extent.to_le_bytes());
    Operation::Wait {
        tile: Tile::new(column, row),
        channel: match direction & 1 {
            0 => Channel::s2mm(index),
            _ => Channel::mm2s(index),
        },
        columns,
        rows,
    }
}

pub(super) fn encode_wait(tile: Tile, channel: Channel, columns: u8, rows: u8) -> [u32; 2] {
    let direction = u8::from(channel.direction == Direction::Mm2s);
    [
        [direction, tile.row, tile.column, 0],
        [0, rows, columns, channel.index],
    ]
    .map(u32::from_le_bytes)
}

pub(super) fn encode(
    format: StreamFormat,
    header: StreamHeader,
    operations: &[Operation],
) -> Vec<u32> {
    let compact = format == StreamFormat::V1_0;
    let [major, minor] = if compact { [1, 0] } else { [0, 1] };
    let mut words = vec![
        u32::from_le_bytes([major, minor, header.generation, header.rows]),
        u32::from_le_bytes([header.columns, header.memory_rows, 0, 0]),
        operations.len() as u32,
        0,
    ];
    for operation in operations {
        encode_operation(compact, operation, &mut words);
    }
    words[3] = 4 * words.len() as u32;
    words
}

fn encode_operation(compact: bool, operation: &Operation, words: &mut Vec<u32>) {
    let mut put = |opcode: u8, in_0_1: &[u32], in_1_0: &[u32]| {
        words.push(opcode.into());
        words.extend(if compact { in_1_0 } else { in_0_1 });
    };
    match *operation {
        Operation::Write { address, value } => {
            put(WRITE, &[0, address.0, 0, value, 24], &[address.0, value]);
        }
        Operation::MaskedWrite {
            address,
            value,
            mask,
        } => put(
            MASKED_WRITE,
            &[0, address.0, 0, value, mask, 28],
            &[address.0, value, mask],
        ),
        Operation::MaskPoll {
            address,
            value,
            mask,
        } => put(
            MASK_POLL,
            &[0, address.0, 0, value, mask, 28],
            &[address.0, value, mask],
        ),
        Operation::BlockWrite { address, ref data } => {
            let bytes = 4 * data.len() as u32;
            put(
                BLOCK_WRITE,
                &[0, address.0, 16 + bytes],
                &[address.0, 12 + bytes],
            );
            words.extend(data);
        }
        Operation::Patch {
            address,
            argument,
            offset,
        } => {
            let (low, high) = (offset as u32, (offset >> 32) as u32);
            put(
                PATCH,
                &[48, 0, 0, 0, 0, address.0, 0, argument, 0, low, high],
                &[24, address.0, argument, low, high],
            );
        }
        Operation::Wait {
            tile,
            channel,
            columns,
            rows,
        } => {
            let [place, extent] = encode_wait(tile, channel, columns, rows);
            put(WAIT, &[16, place, extent], &[16, place, extent]);
        }
        Operation::LoadPdi { id, .. } => {
            words.extend([u32::from(LOAD_PDI) | u32::from(id) << 16, 0, 0, 0])
        }
        Operation::Other { words: ref raw, .. } => words.extend(raw),
    }
}
