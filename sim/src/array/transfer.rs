//! One run of a descriptor: which words it moves, and under which locks.

use designs::TileKind;
use designs::dataflow::{Endpoint, Padding, ReadyLink, Walk};
use designs::registers::Direction;

use super::locks::LockUse;
use super::memory::Memory;
use crate::Failure;
use crate::copy::{Copying, Word};

/// Host memory, as the shims reach it.
pub(crate) trait Host {
    /// Fills `words` with the next words of `transfer`.
    fn read(&mut self, transfer: &Transfer, words: &mut [Word]) -> Result<(), Failure>;
    /// Stores the next words of `transfer`.
    fn write(&mut self, transfer: &Transfer, words: &[Word]) -> Result<(), Failure>;
}

pub(crate) struct Transfer {
    pub(crate) endpoint: Endpoint,
    /// In a shim, the host buffer.
    pub(crate) argument: usize,
    /// The words that it touches lie in `base..reach` of that buffer, or of the array's memory.
    pub(crate) base: usize,
    pub(crate) reach: usize,
    pub(crate) walk: Walk,
    /// Words moved so far, of `length`.
    pub(crate) done: usize,
    pub(super) length: usize,
    pub(super) id: u8,
    /// `None` once it is held.
    pub(super) acquire: Option<LockUse>,
    pub(super) release: Option<LockUse>,
    pub(super) next: Option<u8>,
    /// The packet header, until it has been sent.
    pub(super) header: Option<u32>,
    pub(super) ends_packet: bool,
    padding: Option<Box<Padding>>,
}

impl Transfer {
    /// Fails with what is wrong with the descriptor.
    #[inline]
    pub(super) fn new(endpoint: Endpoint, ready: &ReadyLink) -> Result<Self, &'static str> {
        let &ReadyLink {
            ref link,
            walk,
            span,
        } = ready;
        let (tile, descriptor) = (endpoint.tile, &link.descriptor);
        if !descriptor.valid {
            return Err("is not valid");
        }
        let sends = endpoint.channel.direction == Direction::Mm2s;
        let padding = Padding::of(descriptor).map(Box::new);
        if padding.is_some() && !sends {
            return Err("asks for padding, which only a sending channel can add");
        }
        let base = link.base(0) as usize;
        let (argument, base) = match tile.kind() {
            TileKind::Shim => (link.argument.ok_or("points into no buffer")?, base),
            _ => (
                0,
                Memory::locate(tile, base, span).ok_or("reaches outside the tile's memory")?,
            ),
        };
        let lock = |action| LockUse::of_dma(tile, action).ok_or("names a lock that does not exist");
        Ok(Self {
            endpoint,
            argument,
            base,
            reach: base + span,
            walk,
            done: 0,
            length: descriptor.length as usize,
            id: link.id,
            acquire: descriptor.acquire.map(lock).transpose()?,
            release: descriptor.release.map(lock).transpose()?,
            next: descriptor.next,
            header: descriptor
                .packet
                .filter(|_| sends)
                .map(|packet| packet.header(tile)),
            ends_packet: !descriptor.continues_packet,
            padding,
        })
    }

    /// The words that it can move at once.
    #[inline]
    pub(super) fn ready_words(&self) -> usize {
        match (self.acquire, self.header) {
            (Some(_), _) => 0,
            (None, Some(_)) => 1,
            (None, None) => self.length - self.done,
        }
    }

    pub(super) fn is_over(&self) -> bool {
        self.acquire.is_none() && self.ready_words() == 0
    }

    /// Fills `words` with what it sends next.
    pub(super) fn send(
        &mut self,
        memory: &mut Memory,
        host: &mut dyn Host,
        words: &mut [Word],
    ) -> Result<(), Failure> {
        if let Some(header) = self.header.take() {
            words.fill(header.to_le_bytes());
            return Ok(());
        }
        if self.endpoint.is_shim() {
            host.read(self, words)?;
        } else {
            self.gather(&memory.words()[self.base..self.reach], words);
        }
        self.done += words.len();
        Ok(())
    }

    fn gather(&self, memory: &[Word], mut words: &mut [Word]) {
        let Some(padding) = &self.padding else {
            return self.walk.gather(memory, self.done, words);
        };
        let mut position = self.done;
        while !words.is_empty() {
            let stretch = padding.stretch(position);
            let (part, rest) = words.split_at_mut(stretch.words.min(words.len()));
            if stretch.is_data {
                self.walk.gather(memory, stretch.data_before, part);
            } else {
                part.fill(Word::default());
            }
            (position, words) = (position + part.len(), rest);
        }
    }

    /// Stores the next words that arrive.
    pub(super) fn receive(
        &mut self,
        memory: &mut Memory,
        host: &mut dyn Host,
        words: &[Word],
    ) -> Result<(), Failure> {
        if self.endpoint.is_shim() {
            host.write(self, words)?;
        } else {
            self.walk
                .scatter(&mut memory.words()[self.base..self.reach], self.done, words);
        }
        self.done += words.len();
        Ok(())
    }
}
