//! Explains a standstill by following who waits for whom.

use designs::dataflow::grid::tile_index;
use designs::dataflow::{Endpoint, Route};
use designs::registers::Direction;
use designs::{Tile, TileKind};

use super::Array;
use super::bus::Processor;
use super::dma::{State, Transfer};
use super::locks::LockUse;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Actor {
    Channel(Endpoint),
    Core(Tile),
}

/// What an actor waits for, and who could provide it.
type Wait = (String, Option<Actor>);

impl Array {
    /// A line for `first`, then one for whoever it waits for, and so on to the cause or until
    /// the waits form a circle.
    pub(crate) fn who_waits(&self, first: Endpoint, cores: &[impl Processor]) -> Vec<String> {
        let routes = self.registers.routes();
        let (mut lines, mut seen) = (Vec::new(), Vec::new());
        let mut next = Some(Actor::Channel(first));
        while let Some(actor) = next {
            let name = match actor {
                Actor::Channel(endpoint) => endpoint.to_string(),
                Actor::Core(tile) => tile.to_string(),
            };
            if seen.contains(&actor) {
                lines.push(format!("that needs {name}, which closes the circle"));
                break;
            }
            seen.push(actor);
            let (wait, provider) = match actor {
                Actor::Channel(endpoint) => self.channel_wait(endpoint, &routes),
                Actor::Core(tile) => self.core_wait(tile, cores),
            };
            lines.push(format!("{name} {wait}"));
            next = provider;
        }
        lines
    }

    fn channel_wait(&self, endpoint: Endpoint, routes: &[Route]) -> Wait {
        match &self.dmas[endpoint.index()].state {
            State::Idle | State::Next(_) => ("has no task left".to_owned(), None),
            State::Halted(id, why) => (format!("stopped at descriptor {id}, which {why}"), None),
            State::Busy(Transfer {
                acquire: Some(lock),
                id,
                ..
            }) => {
                let core = (lock.tile.kind() == TileKind::Core).then_some(Actor::Core(lock.tile));
                let wait = format!(
                    "waits for {} to start descriptor {id}",
                    self.describe(*lock)
                );
                (wait, self.releaser(*lock).or(core))
            }
            State::Busy(Transfer {
                done, length, id, ..
            }) => {
                let (wait, provider) = self.stream_wait(endpoint, routes);
                (
                    format!("{wait}, after {done} of {length} words of descriptor {id}"),
                    provider,
                )
            }
        }
    }

    fn stream_wait(&self, endpoint: Endpoint, routes: &[Route]) -> Wait {
        let route = routes
            .iter()
            .find(|route| route.source == endpoint || route.sinks.contains(&endpoint));
        match (endpoint.channel.direction, route) {
            (Direction::S2mm, None) => {
                ("waits for data, but no route leads to it".to_owned(), None)
            }
            (Direction::Mm2s, None) => ("cannot send: it has no route".to_owned(), None),
            (Direction::S2mm, Some(Route { source, .. })) => (
                format!("waits for data from {source}"),
                Some(Actor::Channel(*source)),
            ),
            (
                Direction::Mm2s,
                Some(Route {
                    dead_end: Some(end),
                    ..
                }),
            ) => (format!("cannot send: its route {end}"), None),
            (Direction::Mm2s, Some(Route { sinks, .. })) => {
                match sinks
                    .iter()
                    .find(|sink| self.dmas[sink.index()].ready_words() == 0)
                {
                    Some(&sink) => (
                        format!("waits for {sink} to take its data"),
                        Some(Actor::Channel(sink)),
                    ),
                    None => ("is ready to send".to_owned(), None),
                }
            }
        }
    }

    fn core_wait(&self, tile: Tile, cores: &[impl Processor]) -> Wait {
        let awaited = cores
            .iter()
            .find(|core| core.tile() == tile)
            .and_then(Processor::awaited);
        match awaited.filter(|_| self.enabled[tile_index(tile)]) {
            Some((action, purpose)) => {
                let lock = LockUse {
                    tile,
                    id: action.id,
                    value: action.value,
                };
                (
                    format!("waits for {} to get {purpose}", self.describe(lock)),
                    self.releaser(lock),
                )
            }
            None => ("is not running".to_owned(), None),
        }
    }

    /// A channel whose tasks would release `lock`.
    fn releaser(&self, lock: LockUse) -> Option<Actor> {
        let releases = |&endpoint: &Endpoint| {
            let actions = self
                .pending_links(endpoint)
                .filter_map(|link| link.descriptor.release);
            let mut released = actions.filter_map(|action| LockUse::resolve(endpoint.tile, action));
            released.any(|released| (released.tile, released.id) == (lock.tile, lock.id))
        };
        self.started
            .iter()
            .copied()
            .find(releases)
            .map(Actor::Channel)
    }

    fn describe(&self, lock: LockUse) -> String {
        let (held, needed) = (self.locks.value(lock), lock.value.unsigned_abs());
        format!("lock {} (it holds {held}, {needed} needed)", lock.id)
    }
}
