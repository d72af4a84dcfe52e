//! Control packets: reads and writes of a tile's registers that arrive by stream.

use designs::Tile;
use designs::dataflow::Terminal;
use designs::registers::{ControlWord, Packet};

use super::Array;
use crate::Failure;
use crate::seam::StreamWord;

/// The header and the control word.
const OPENING_WORDS: usize = 2;

impl Array {
    /// Performs each command that has arrived whole at the control port of `tile`.
    pub(super) fn obey_control_packets(&mut self, tile: Tile) -> Result<(), Failure> {
        let port = Terminal::Control(tile);
        let damaged = |what: String| Failure::ControlPacket { tile, what };
        while let Some(word) = self
            .switches
            .ports
            .of(port)
            .incoming
            .get(1)
            .map(|word| word.value)
        {
            let command = ControlWord::decode(word).ok_or_else(|| {
                damaged(format!(
                    "has the control word {word:#010x}, whose parity is wrong"
                ))
            })?;
            let (first, count) = (tile.address(command.offset), usize::from(command.words));
            let length = match command.operation {
                ControlWord::WRITE => OPENING_WORDS + count,
                ControlWord::READ => OPENING_WORDS,
                other => {
                    return Err(Failure::Unmodelled(format!(
                        "a control packet for {tile} has operation {other}, which is no plain write or read"
                    )));
                }
            };
            let incoming = &mut self.switches.ports.of(port).incoming;
            if incoming.iter().take(length - 1).any(|word| word.last) {
                return Err(damaged(format!(
                    "ends before the {length} words that it announces"
                )));
            }
            if incoming.len() < length {
                break;
            }
            let data: Vec<_> = incoming.drain(..length).skip(OPENING_WORDS).collect();
            for (index, word) in data.iter().enumerate() {
                self.write(first.plus_words(index), word.value, u32::MAX);
            }
            if command.operation == ControlWord::READ {
                let header = Packet {
                    id: command.reply_id,
                    kind: 0,
                }
                .header(tile);
                let mut answer = vec![header];
                for index in 0..count {
                    answer.push(self.read(first.plus_words(index))?);
                }
                let words = answer.into_iter().enumerate();
                let words = words.map(|(index, value)| StreamWord {
                    value,
                    last: index == count,
                });
                self.switches.ports.of(port).outgoing.extend(words);
                self.offer(port);
            }
        }
        Ok(())
    }
}
