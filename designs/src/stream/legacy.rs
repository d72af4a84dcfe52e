//! The format that mlir-aie wrote until June 2024 (its `AIETargetIPU.cpp`).

use super::operation_words;
use super::transaction::{decode_wait, encode_wait};
use crate::error::{FormatError, malformed};
use crate::operation::check_count;
use crate::registers::Register;
use crate::{Operation, Tile, TileKind};

/// What every stream opens with. The first word is its length.
pub(super) const PREAMBLE: [u32; 17] = [
    0x00000011, 0x01000405, 0x01000100, 0x0B590100, 0x000055FF, 0x00000001, 0x00000010, 0x314E5A5F,
    0x635F5F31, 0x676E696C, 0x39354E5F, 0x6E693131, 0x5F727473, 0x64726F77, 0x00004573, 0x07BD9630,
    0x000055FF,
];

const WRITE: u8 = 2;
const WAIT: u8 = 3;
/// Writes a shim descriptor and points it into a host buffer.
const SHIM_DESCRIPTOR: u8 = 6;

pub(super) fn decode(words: &[u32]) -> Result<Vec<Operation>, FormatError> {
    let mut position = operation_words(words, 0, PREAMBLE.len())?.len();
    let mut operations = Vec::new();
    while let Some(first) = words.get(position) {
        check_count(operations.len())?;
        let [low, row, column, opcode] = first.to_le_bytes();
        let take = |length| operation_words(&words[position..], position, length);
        position += match opcode {
            WRITE => {
                let words = take(3)?;
                operations.push(Operation::Write {
                    address: Tile::new(column, row).address(words[1]),
                    value: words[2],
                });
                words.len()
            }
            WAIT => {
                let words = take(2)?;
                operations.push(decode_wait(words[0], words[1]));
                words.len()
            }
            SHIM_DESCRIPTOR => {
                let words = take(10)?;
                let (id, word) = (low & 0xF, 0);
                let address = Register::Descriptor { id, word }.address(Tile::new(column, 0));
                let data = words[2..].to_vec();
                let patch = Operation::Patch {
                    address: address.plus_words(1),
                    argument: u32::from(low >> 4),
                    offset: data[1].into(),
                };
                operations.extend([Operation::BlockWrite { address, data }, patch]);
                words.len()
            }
            _ => {
                return Err(malformed!(
                    "word {position}: expected a legacy opcode (2, 3 or 6), found {opcode}"
                ));
            }
        };
    }
    Ok(operations)
}

pub(super) fn encode(mut operations: &[Operation]) -> Result<Vec<u32>, FormatError> {
    let mut words = PREAMBLE.to_vec();
    loop {
        operations = match operations {
            [] => return Ok(words),
            [Operation::Write { address, value }, rest @ ..] => {
                let Tile { column, row } = address.tile();
                let first = u32::from_le_bytes([0, row, column, WRITE]);
                words.extend([first, address.offset(), *value]);
                rest
            }
            [
                Operation::Wait {
                    tile,
                    channel,
                    columns,
                    rows,
                },
                rest @ ..,
            ] => {
                let [place, extent] = encode_wait(*tile, *channel, *columns, *rows);
                words.extend([place | u32::from(WAIT) << 24, extent]);
                rest
            }
            [
                Operation::BlockWrite { address, data },
                Operation::Patch {
                    address: patched,
                    argument: argument @ ..16,
                    offset,
                },
                rest @ ..,
            ] if let Some(Register::Descriptor { id, word: 0 }) = Register::at(*address)
                && address.tile().kind() == TileKind::Shim
                && *patched == address.plus_words(1)
                && data.len() == 8
                && u64::from(data[1]) == *offset =>
            {
                // The second byte counts the columns written.
                let first = [
                    (*argument as u8) << 4 | id,
                    1,
                    address.tile().column,
                    SHIM_DESCRIPTOR,
                ];
                words.extend([u32::from_le_bytes(first), 0]);
                words.extend(data);
                rest
            }
            [other, ..] => return Err(malformed!("the legacy format cannot hold {other:?}")),
        };
    }
}
