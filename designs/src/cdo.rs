//! The configuration data object: a list of register and memory writes.

use crate::error::{FormatError, malformed};
use crate::field::{Field, bits};
use crate::operation::check_count;
use crate::{Address, Operation};

/// The number of header words that follow, then `CDO\0`.
const MAGIC: [u32; 2] = [4, 0x004F_4443];
const VERSION: u32 = 0x200;
const HEADER_WORDS: usize = 5;

const ID: Field = bits(15, 0);
/// At its largest value, the next word holds the length.
const PAYLOAD_WORDS: Field = bits(23, 16);

// Command ids of the Versal platform loader (`xplmi_generic.c` in Xilinx/embeddedsw).
const END_MARK: u32 = 0x100;
const MASKED_WRITE: u32 = 0x102;
const WRITE: u32 = 0x103;
const DELAY: u32 = 0x104;
const BLOCK_WRITE: u32 = 0x105;
const MASKED_WRITE_64: u32 = 0x107;
const WRITE_64: u32 = 0x108;
const PADDING: u32 = 0x111;
const MARKER: u32 = 0x119;

pub(crate) fn decode(words: &[u32]) -> Result<Vec<Operation>, FormatError> {
    let header = words.split_first_chunk::<HEADER_WORDS>();
    let Some((&[.., length, _], body)) = header.filter(|_| words.starts_with(&MAGIC)) else {
        return Err(malformed!(
            "expected a CDO header, which starts with the words {MAGIC:x?}, found {:x?}",
            &words[..words.len().min(HEADER_WORDS)]
        ));
    };
    let mut rest = body.get(..length as usize).ok_or_else(|| {
        malformed!(
            "the CDO is cut short: its header declares {length} words, but there are only {}",
            body.len()
        )
    })?;
    let mut operations = Vec::new();
    while let [first, ..] = *rest {
        let (start, payload_words) = match (PAYLOAD_WORDS.get(first), rest) {
            (short, &[_, long, ..]) if short == PAYLOAD_WORDS.max => (2, long as usize),
            (short, _) => (1, short as usize),
        };
        let Some((command, after)) = rest.split_at_checked(payload_words.saturating_add(start))
        else {
            return Err(malformed!(
                "the CDO is cut short: the command at word {} has {payload_words} words of \
                 payload, but only {} remain",
                HEADER_WORDS + length as usize - rest.len(),
                rest.len() - start
            ));
        };
        operations.extend(decode_command(command, &command[start..]));
        check_count(operations.len())?;
        rest = after;
    }
    Ok(operations)
}

/// `None` for a command that does nothing. The high word of an address selects the array as a
/// whole and is dropped.
fn decode_command(command: &[u32], payload: &[u32]) -> Option<Operation> {
    Some(match (ID.get(command[0]), payload) {
        (WRITE, &[address, value]) | (WRITE_64, &[_, address, value]) => Operation::Write {
            address: Address(address),
            value,
        },
        (MASKED_WRITE, &[address, mask, value]) | (MASKED_WRITE_64, &[_, address, mask, value]) => {
            Operation::MaskedWrite {
                address: Address(address),
                value,
                mask,
            }
        }
        (BLOCK_WRITE, [_, address, data @ ..]) => Operation::BlockWrite {
            address: Address(*address),
            data: data.to_vec(),
        },
        (END_MARK | DELAY | PADDING | MARKER, _) => return None,
        _ => Operation::Other {
            name: "unknown CDO command",
            inert: false,
            words: command.to_vec(),
        },
    })
}

/// Writes a CDO. Patches, polls, waits and loads have no form in one, and are left out.
pub(crate) fn encode(operations: &[Operation]) -> Vec<u32> {
    let mut body = Vec::new();
    for operation in operations {
        let (id, payload) = match *operation {
            Operation::Write { address, value } => (WRITE, vec![address.0, value]),
            Operation::MaskedWrite {
                address,
                value,
                mask,
            } => (MASKED_WRITE, vec![address.0, mask, value]),
            Operation::BlockWrite { address, ref data } => {
                // The loader copies the data by DMA, which needs it on a 16-byte boundary.
                let long = data.len() + 2 >= PAYLOAD_WORDS.max as usize;
                let start = HEADER_WORDS + body.len() + 3 + usize::from(long);
                if let Some(filler) = (start.next_multiple_of(4) - start).checked_sub(1) {
                    push_command(&mut body, PADDING, &[0; 2][..filler]);
                }
                (BLOCK_WRITE, [&[0, address.0], &data[..]].concat())
            }
            Operation::Other { ref words, .. } => {
                body.extend(words);
                continue;
            }
            Operation::Patch { .. }
            | Operation::MaskPoll { .. }
            | Operation::Wait { .. }
            | Operation::LoadPdi { .. } => {
                continue;
            }
        };
        push_command(&mut body, id, &payload);
    }
    let header = [MAGIC[0], MAGIC[1], VERSION, body.len() as u32];
    [&header[..], &[checksum(&header)], &body].concat()
}

fn push_command(body: &mut Vec<u32>, id: u32, payload: &[u32]) {
    let length = payload.len() as u32;
    body.push(id | PAYLOAD_WORDS.put(length.min(PAYLOAD_WORDS.max)));
    body.extend((length >= PAYLOAD_WORDS.max).then_some(length));
    body.extend(payload);
}

/// The last word of a CDO or PDI header: the complement of the sum of the others.
pub(crate) fn checksum(words: &[u32]) -> u32 {
    !words
        .iter()
        .fold(0_u32, |sum, &word| sum.wrapping_add(word))
}
