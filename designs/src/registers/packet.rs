//! Packets: the header by which switches route them, and the commands of control packets.

use crate::Tile;
use crate::field::{Field, bit, bits};

/// The routing fields of a packet header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet {
    /// What the switches route by.
    pub id: u8,
    /// The packet type.
    pub kind: u8,
}

impl Packet {
    /// How many ids there are.
    pub const IDS: u8 = 32;

    const ID: Field = bits(4, 0);
    const KIND: Field = bits(14, 12);

    /// Reads a header.
    pub fn decode(header: u32) -> Self {
        Self {
            id: Self::ID.byte(header),
            kind: Self::KIND.byte(header),
        }
    }

    /// The header that `source` gives it.
    pub fn header(self, source: Tile) -> u32 {
        let place = bits(27, 21).put(source.column) | bits(20, 16).put(source.row);
        with_odd_parity(place | Self::KIND.put(self.kind) | Self::ID.put(self.id))
    }
}

/// The word after the header of a control packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ControlWord {
    /// The first register, in the tile that the packet reaches.
    pub offset: u32,
    /// How many words are written or read, from 1 to 4.
    pub words: u8,
    /// [`Self::WRITE`], [`Self::READ`] or another.
    pub operation: u8,
    /// The id of the packet that answers a read.
    pub reply_id: u8,
}

impl ControlWord {
    /// The words to write follow.
    pub const WRITE: u8 = 0;
    /// The tile sends the words in a packet of its own.
    pub const READ: u8 = 1;

    const OFFSET: Field = bits(19, 0);
    const WORDS: Field = bits(21, 20);
    const OPERATION: Field = bits(23, 22);
    const REPLY_ID: Field = bits(28, 24);

    /// Reads the word; `None` if its parity is wrong.
    pub fn decode(word: u32) -> Option<Self> {
        (word.count_ones() % 2 == 1).then(|| Self {
            offset: Self::OFFSET.get(word),
            words: Self::WORDS.byte(word) + 1,
            operation: Self::OPERATION.byte(word),
            reply_id: Self::REPLY_ID.byte(word),
        })
    }

    /// The word.
    pub fn encode(self) -> u32 {
        with_odd_parity(
            Self::OFFSET.put(self.offset)
                | Self::WORDS.put(self.words.wrapping_sub(1))
                | Self::OPERATION.put(self.operation)
                | Self::REPLY_ID.put(self.reply_id),
        )
    }
}

fn with_odd_parity(word: u32) -> u32 {
    word | bit(31).put(word.count_ones().is_multiple_of(2))
}
