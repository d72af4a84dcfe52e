//! A core's side of a DMA channel, which mirrors the channel's descriptors.

use std::ops::Range;

use designs::Tile;
use designs::dataflow::{Endpoint, Link};
use designs::registers::LockAction;

use crate::array::CORE_WORDS;

/// The buffers that a core and one of its channels use in turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Ring {
    pub(crate) endpoint: Endpoint,
    /// The first word of each buffer.
    pub(crate) bases: Vec<usize>,
    /// The size of each buffer.
    pub(crate) words: usize,
    /// The core acquires the lock that the channel releases, and the reverse.
    pub(crate) acquire: LockAction,
    pub(crate) release: LockAction,
}

impl Ring {
    /// The ring of a channel that runs `links`, or why a core could not follow them.
    pub(crate) fn new(endpoint: Endpoint, links: &[Link]) -> Result<Self, String> {
        let first = links[0].descriptor;
        let opposite = |LockAction { id, value }| LockAction { id, value: -value };
        let (Some(acquire), Some(release)) = (
            first.release.filter(|lock| lock.value > 0),
            first.acquire.filter(|lock| lock.value < 0),
        ) else {
            return Err(format!(
                "{endpoint} does not hand its buffers over with a pair of counting locks"
            ));
        };
        let words = first.length as usize;
        for Link { id, descriptor, .. } in links {
            let fault = if (descriptor.length, descriptor.acquire, descriptor.release)
                != (first.length, first.acquire, first.release)
            {
                "differs from the channel's first in its length or its locks"
            } else if descriptor.iteration.wrap > 1 {
                "moves from one run to the next"
            } else if words == 0 || descriptor.base as usize + words > CORE_WORDS {
                "is empty, or reaches outside the core's memory"
            } else {
                continue;
            };
            return Err(format!("descriptor {id} of {endpoint} {fault}"));
        }
        let bases = links
            .iter()
            .map(|link| link.descriptor.base as usize)
            .collect();
        Ok(Self {
            endpoint,
            bases,
            words,
            acquire: opposite(acquire),
            release: opposite(release),
        })
    }

    /// The buffer that is used after `turns` others.
    pub(crate) fn buffer(&self, turns: usize) -> Range<usize> {
        let base = self.bases[turns % self.bases.len()];
        base..base + self.words
    }
}

/// The two rings that a core reads and the one that it writes: A, B and C, once that is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CorePorts(pub(crate) [Ring; 3]);

impl CorePorts {
    /// The size of a buffer of each ring.
    pub(crate) fn bytes(&self) -> [usize; 3] {
        self.0.each_ref().map(|ring| 4 * ring.words)
    }

    pub(crate) fn tile(&self) -> Tile {
        self.0[0].endpoint.tile
    }
}
