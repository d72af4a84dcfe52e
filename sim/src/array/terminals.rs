//! The three kinds of sender and receiver that streams join: channels, cores and control ports.

use std::collections::VecDeque;

use designs::dataflow::grid::{TILES, tile_index};
use designs::dataflow::{Endpoint, Terminal};
use designs::registers::Direction;

use super::dma::State;
use super::memory::core_index;
use super::{Array, Host, clock};
use crate::Failure;
use crate::seam::StreamWord;

/// One more than the highest [`number_of`].
pub(super) const TERMINALS: usize = Endpoint::COUNT + 2 * TILES;
const _: () = assert!(TERMINALS <= clock::NUMBERS);

/// The words that wait on each side of a core's stream port: what one switch holds.
pub(super) const CORE_PORT_WORDS: usize = 8;

#[inline]
pub(super) fn number_of(terminal: Terminal) -> usize {
    match terminal {
        Terminal::Channel(endpoint) => endpoint.index(),
        Terminal::Core(tile) => Endpoint::COUNT + tile_index(tile),
        Terminal::Control(tile) => Endpoint::COUNT + TILES + tile_index(tile),
    }
}

/// The words at a terminal that is no channel.
#[derive(Clone, Default)]
pub(super) struct Port {
    pub(super) incoming: VecDeque<StreamWord>,
    pub(super) outgoing: VecDeque<StreamWord>,
}

pub(super) struct Ports(Vec<Port>);

impl Ports {
    pub(super) fn new() -> Self {
        Self(vec![Port::default(); TERMINALS - Endpoint::COUNT])
    }

    fn get(&self, terminal: Terminal) -> &Port {
        &self.0[number_of(terminal) - Endpoint::COUNT]
    }

    pub(super) fn of(&mut self, terminal: Terminal) -> &mut Port {
        &mut self.0[number_of(terminal) - Endpoint::COUNT]
    }
}

impl Array {
    /// The words that `source` has ready, up to the end of a packet.
    #[inline]
    pub(super) fn offered(&self, source: Terminal) -> usize {
        match source {
            Terminal::Channel(endpoint) if endpoint.channel.direction == Direction::S2mm => 0,
            Terminal::Channel(endpoint) => self.dmas[endpoint.index()].ready_words(),
            _ => {
                let words = &self.switches.ports.get(source).outgoing;
                words
                    .iter()
                    .position(|word| word.last)
                    .map_or(words.len(), |last| last + 1)
            }
        }
    }

    /// The words that `sink` can take.
    #[inline]
    pub(super) fn room(&self, sink: Terminal) -> usize {
        match sink {
            Terminal::Channel(endpoint) => self.dmas[endpoint.index()].ready_words(),
            Terminal::Core(_) => CORE_PORT_WORDS - self.switches.ports.get(sink).incoming.len(),
            // It takes no further command while an answer waits.
            Terminal::Control(_) if self.switches.ports.get(sink).outgoing.is_empty() => usize::MAX,
            Terminal::Control(_) => 0,
        }
    }

    /// Takes `count` words of `source` into the chunk, and says whether they end a packet.
    pub(super) fn pull(
        &mut self,
        source: Terminal,
        count: usize,
        host: &mut dyn Host,
    ) -> Result<bool, Failure> {
        let chunk = &mut self.chunk[..count];
        let Terminal::Channel(endpoint) = source else {
            let words = self.switches.ports.of(source).outgoing.drain(..count);
            return Ok(words.zip(chunk).fold(false, |_, (word, place)| {
                *place = word.value.to_le_bytes();
                word.last
            }));
        };
        let State::Busy(transfer) = &mut self.dmas[endpoint.index()].state else {
            unreachable!("a channel with words to move is busy");
        };
        let before = transfer.done;
        transfer.send(&mut self.memory, host, chunk)?;
        if endpoint.is_shim() {
            self.meter.host_words += (transfer.done - before) as u64;
        }
        Ok(transfer.ends_packet && transfer.is_over())
    }

    /// Gives `sink` the first `count` words of the chunk.
    pub(super) fn push(
        &mut self,
        sink: Terminal,
        count: usize,
        last: bool,
        host: &mut dyn Host,
    ) -> Result<(), Failure> {
        let chunk = &self.chunk[..count];
        let Terminal::Channel(endpoint) = sink else {
            let words = chunk.iter().zip(1..).map(|(&word, nth)| StreamWord {
                value: u32::from_le_bytes(word),
                last: last && nth == count,
            });
            self.switches.ports.of(sink).incoming.extend(words);
            return Ok(());
        };
        let State::Busy(transfer) = &mut self.dmas[endpoint.index()].state else {
            unreachable!("a channel with room is busy");
        };
        if endpoint.is_shim() {
            self.meter.host_words += count as u64;
        }
        transfer.receive(&mut self.memory, host, chunk)
    }

    pub(super) fn after_receiving(&mut self, sink: Terminal) -> Result<(), Failure> {
        match sink {
            Terminal::Channel(endpoint) => {
                self.end_transfer(endpoint);
                self.show_channel(endpoint);
            }
            Terminal::Core(tile) => self.serve(core_index(tile)),
            Terminal::Control(tile) => self.obey_control_packets(tile)?,
        }
        Ok(())
    }

    pub(super) fn after_sending(&mut self, source: Terminal) {
        match source {
            Terminal::Channel(endpoint) if self.dmas[endpoint.index()].is_over() => {
                self.end_transfer(endpoint)
            }
            Terminal::Channel(_) => {}
            Terminal::Core(tile) => self.serve(core_index(tile)),
            Terminal::Control(_) => self.invite(source),
        }
        self.offer(source);
        if let Terminal::Channel(endpoint) = source {
            self.show_channel(endpoint);
        }
    }
}
