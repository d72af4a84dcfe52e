//! Explains a standstill by following who waits for whom.

use designs::dataflow::{Endpoint, Terminal};
use designs::registers::Direction;
use designs::{Tile, TileKind};

use super::Array;
use super::core_tile::{Activity, neighbours};
use super::dma::State;
use super::locks::LockUse;
use super::memory::{CORES, core_index};
use super::switches::Blocker;
use super::transfer::Transfer;
use crate::seam::Wait;

/// What somebody waits for, and who could provide it. A core stands for its whole processor.
type Need = (String, Option<Terminal>);

impl Array {
    /// `first`, whoever it waits for, and so on to the cause or until the waits form a circle.
    fn chain_from(&mut self, first: Terminal) -> Vec<(Terminal, Need)> {
        let (mut chain, mut next) = (Vec::new(), Some(first));
        while let Some(actor) = next.filter(|next| chain.iter().all(|(seen, _)| seen != next)) {
            let need = match actor {
                Terminal::Channel(endpoint) => self.channel_need(endpoint),
                Terminal::Core(tile) => self.core_need(tile),
                Terminal::Control(_) => self.sender_need(actor),
            };
            next = need.1;
            chain.push((actor, need));
        }
        chain
    }

    /// A line for each of those.
    pub(crate) fn who_waits(&mut self, first: Terminal) -> Vec<String> {
        let name = |actor: Terminal| match actor {
            Terminal::Core(tile) => tile.to_string(),
            _ => actor.to_string(),
        };
        let chain = self.chain_from(first);
        let again = chain.last().and_then(|(_, (_, provider))| *provider);
        let circle =
            again.map(|actor| format!("that needs {}, which closes the circle", name(actor)));
        let lines = chain
            .into_iter()
            .map(|(actor, (wait, _))| format!("{} {wait}", name(actor)));
        lines.chain(circle).collect()
    }

    /// The core that `first` waits for in the end, if that is still running.
    pub(crate) fn awaited_runner(&mut self, first: Terminal) -> Option<Tile> {
        match self.chain_from(first).pop()? {
            (Terminal::Core(tile), _)
                if self.cores[core_index(tile)].activity == Activity::Ready =>
            {
                Some(tile)
            }
            _ => None,
        }
    }

    /// Where each core with a program stands. Those that stand alike share a line.
    pub(crate) fn where_cores_stand(&mut self) -> Vec<String> {
        let mut groups: Vec<(String, Vec<String>)> = Vec::new();
        for index in 0..CORES {
            let core = &self.cores[index];
            let (Some(position), Tile { column, row }) = (core.position(), core.tile) else {
                continue;
            };
            let doing = match core.link.wait {
                Some(Wait::Lock(lock)) => format!("waits for the lock that it calls {}", lock.id),
                Some(Wait::StreamGet { .. } | Wait::StreamPut { .. }) => {
                    "waits for its stream".to_owned()
                }
                Some(_) => "waits for the cascade".to_owned(),
                None if core.is_done() => "has ended".to_owned(),
                None => self.core_need(core.tile).0,
            };
            let (stand, place) = (
                format!("at {position}, and {doing}"),
                format!("({column},{row})"),
            );
            match groups.iter_mut().find(|(known, _)| *known == stand) {
                Some((_, places)) => places.push(place),
                None => groups.push((stand, vec![place])),
            }
        }
        let line = |(stand, places): (_, Vec<_>)| {
            let subject = if places.len() == 1 {
                "core"
            } else {
                "each of the cores"
            };
            format!("{subject} {} stands {stand}", places.join(" "))
        };
        groups.into_iter().map(line).collect()
    }

    fn channel_need(&mut self, endpoint: Endpoint) -> Need {
        match self.dmas[endpoint.index()].state {
            State::Idle => ("has no task left".to_owned(), None),
            State::Halted(id, why) => (format!("stopped at descriptor {id}, which {why}"), None),
            State::Busy(Transfer {
                acquire: Some(lock),
                id,
                ..
            }) => {
                let wait = format!(
                    "waits for {} to start descriptor {id}",
                    self.describe(lock, endpoint.tile)
                );
                (wait, self.releaser(lock, None))
            }
            State::Busy(Transfer {
                done, length, id, ..
            }) => {
                let (wait, provider) = match endpoint.channel.direction {
                    Direction::S2mm => self.receiver_need(Terminal::Channel(endpoint)),
                    Direction::Mm2s => self.sender_need(Terminal::Channel(endpoint)),
                };
                (
                    format!("{wait}, after {done} of {length} words of descriptor {id}"),
                    provider,
                )
            }
        }
    }

    fn receiver_need(&self, sink: Terminal) -> Need {
        let trying = self.senders_to(sink).map(|(source, _)| source);
        match { trying }
            .find(|&source| self.offered(source) > 0)
            .or_else(|| self.registers.feeder(sink))
        {
            Some(source) => (format!("waits for data from {source}"), Some(source)),
            None => ("waits for data, but no route leads to it".to_owned(), None),
        }
    }

    fn sender_need(&mut self, source: Terminal) -> Need {
        match self.next_move(source) {
            Ok(_) => ("is ready to send".to_owned(), None),
            Err(Blocker::NothingToSend) => ("has nothing to send".to_owned(), None),
            Err(Blocker::NoRoute) => ("cannot send: it has no route".to_owned(), None),
            Err(Blocker::Unconnected(tile, port)) => {
                let route = self.packet_of(source).map_or("its route".to_owned(), |id| {
                    format!("the route of packet id {id}")
                });
                (
                    format!("cannot send: {route} ends at port {port} of {tile}"),
                    None,
                )
            }
            Err(Blocker::Packet(holder)) => (
                format!("waits for a packet from {holder} to end"),
                Some(holder),
            ),
            Err(Blocker::Receiver(sink)) => {
                (format!("waits for {sink} to take its data"), Some(sink))
            }
        }
    }

    fn core_need(&mut self, tile: Tile) -> Need {
        let core = &self.cores[core_index(tile)];
        let stands = |what: &str| (what.to_owned(), None);
        let cascade = |what: &str, peer: Option<Tile>| match peer {
            Some(peer) => (
                format!("waits for {peer} to {what} its cascade"),
                Some(Terminal::Core(peer)),
            ),
            None => (
                format!("waits on its cascade, which no core is set to {what}"),
                None,
            ),
        };
        match (core.activity, core.link.wait) {
            (Activity::Off, _)
                if self.registers.core_is_enabled(tile) && core.processor.is_some() =>
            {
                stands("has no program")
            }
            (Activity::Off, _) => stands("is not running"),
            (Activity::Done, _) => stands("has come to the end of its program"),
            (_, None) => stands("is running"),
            (_, Some(Wait::Lock(action))) => {
                let Some(lock) = LockUse::of_program(tile, action) else {
                    return stands("waits for a lock that does not exist");
                };
                let purpose = core.processor.as_ref().and_then(|core| core.purpose());
                let purpose = purpose
                    .map(|purpose| format!(" to get {purpose}"))
                    .unwrap_or_default();
                (
                    format!("waits for {}{purpose}", self.describe(lock, tile)),
                    self.releaser(lock, Some(tile)),
                )
            }
            (_, Some(Wait::StreamGet { .. })) => self.receiver_need(Terminal::Core(tile)),
            (_, Some(Wait::StreamPut { .. })) => self.sender_need(Terminal::Core(tile)),
            (_, Some(Wait::CascadeGet)) => cascade("feed", self.cascade_sender(tile)),
            (_, Some(Wait::CascadePut(_))) => cascade("read", self.cascade_receiver(tile)),
        }
    }

    /// A channel whose tasks would release `lock`, or else the likeliest core but `waiter`: that
    /// of the lock's tile, or the only other one that reaches it and has used a neighbour.
    fn releaser(&self, lock: LockUse, waiter: Option<Tile>) -> Option<Terminal> {
        let releases = |&endpoint: &Endpoint| {
            let actions = self
                .pending_links(endpoint)
                .filter_map(|link| link.descriptor.release);
            let mut released = actions.filter_map(|action| LockUse::of_dma(endpoint.tile, action));
            released.any(|released| (released.tile, released.id) == (lock.tile, lock.id))
        };
        let channel = self
            .started
            .iter()
            .copied()
            .find(releases)
            .map(Terminal::Channel);
        let owner =
            Some(lock.tile).filter(|&tile| tile.kind() == TileKind::Core && Some(tile) != waiter);
        let borrowers = self
            .cores
            .iter()
            .filter(|core| core.link.borrows && neighbours(core.tile).contains(&Some(lock.tile)));
        let borrower = match borrowers.collect::<Vec<_>>()[..] {
            [only] => Some(only.tile),
            _ => None,
        };
        channel.or(owner.or(borrower).map(Terminal::Core))
    }

    /// The lock, as `tile` would speak of it.
    fn describe(&self, lock: LockUse, tile: Tile) -> String {
        let (held, needed) = (
            self.lock_value(lock.tile, lock.id),
            lock.value.unsigned_abs(),
        );
        let whose = if lock.tile == tile {
            String::new()
        } else {
            format!(" of {}", lock.tile)
        };
        let exactly = if lock.value < 0 { "" } else { "exactly " };
        format!(
            "lock {}{whose} (it holds {held}, {exactly}{needed} needed)",
            lock.id
        )
    }
}
