//! Sets the stream switches so that they join DMA channels across the array.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use crate::dataflow::Endpoint;
use crate::registers::{Master, PacketRule, Port, Register, Slave};
use crate::{Operation, Tile, TileKind};

/// A side of a switch: the port of each number on it.
type Side = fn(u8) -> Port;

/// Takes the first free port at each hop. The stock designs never run out of them.
#[derive(Default)]
pub(super) struct Router {
    taken: BTreeSet<(Tile, Port)>,
    /// The tiles that already pass trace packets on.
    tracing: BTreeSet<Tile>,
    pub(super) operations: Vec<Operation>,
}

impl Router {
    /// Joins an MM2S channel to S2MM channels by a circuit: along its column, then along the row.
    pub(super) fn circuit(&mut self, source: Endpoint, sinks: impl IntoIterator<Item = Endpoint>) {
        // The slave by which the stream enters each tile that it has reached.
        let mut reached = BTreeMap::from([(source.tile, self.attach(source))]);
        for sink in sinks {
            let mut tile = source.tile;
            while let Some((next, direction)) = step(tile, sink.tile) {
                if !reached.contains_key(&next) {
                    let (master, slave) = self.claim(tile, direction);
                    self.connect(tile, reached[&tile], master);
                    reached.insert(next, slave);
                }
                tile = next;
            }
            let master = self.attach(sink);
            self.connect(tile, reached[&tile], master);
        }
    }

    /// Sends the trace packets of `core` through `waypoints` to `sink`, merging with those of
    /// other cores on the way. Call it before [`Self::circuit`]: a memory tile passes a stream
    /// through only between ports of equal number, and the first route gets number 0 everywhere.
    pub(super) fn trace(&mut self, core: Tile, waypoints: [Tile; 2], sink: Endpoint) {
        const RULE: PacketRule = PacketRule {
            id: 0,
            mask: 0,
            arbiter: 0,
            select: 0,
        };
        let (mut tile, mut slave) = (core, Port::Trace(0));
        let mut goals = waypoints.into_iter().chain([sink.tile]).peekable();
        loop {
            self.accept_packets(tile, slave, RULE);
            if !self.tracing.insert(tile) {
                return;
            }
            while goals.next_if_eq(&tile).is_some() {}
            let Some((next, direction)) = goals.peek().and_then(|&goal| step(tile, goal)) else {
                let master = self.attach(sink);
                return self.emit_packets(tile, master, RULE);
            };
            let (master, next_slave) = self.claim(tile, direction);
            self.emit_packets(tile, master, RULE);
            (tile, slave) = (next, next_slave);
        }
    }

    /// Sends a shim's task-completion tokens south, to the NPU's controller.
    pub(super) fn tokens(&mut self, shim: Tile) {
        const RULE: PacketRule = PacketRule {
            id: super::sequence::CONTROLLER_ID,
            mask: 0x1F,
            arbiter: 5,
            select: 3,
        };
        self.accept_packets(shim, Port::Control, RULE);
        self.emit_packets(shim, Port::South(0), RULE);
    }

    /// The switch port of a channel, which a shim must first select.
    fn attach(&mut self, Endpoint { tile, channel }: Endpoint) -> Port {
        if tile.kind() == TileKind::Shim {
            let (register, value, mask) = channel.shim_selector();
            let address = register.address(tile);
            self.operations.push(Operation::MaskedWrite {
                address,
                value,
                mask,
            });
        }
        channel.port(tile.kind())
    }

    /// Takes a free master of `tile` in `direction`, and gives it with the slave that it feeds.
    fn claim(&mut self, tile: Tile, direction: Side) -> (Port, Port) {
        let mut masters = (0..=u8::MAX).map(direction);
        let master = masters.find(|&master| self.taken.insert((tile, master)));
        let ends = master.and_then(|master| Some((master, master.across(tile)?.1)));
        ends.expect("a step towards a tile leads to a tile")
    }

    fn connect(&mut self, tile: Tile, slave: Port, master: Port) {
        self.operations.extend([
            Register::Master(master).write(tile, Master::Circuit(slave).encode(tile.kind())),
            Register::Slave(slave).write(tile, Slave::Circuit.encode()),
        ]);
    }

    fn accept_packets(&mut self, tile: Tile, slave: Port, rule: PacketRule) {
        self.operations.extend([
            Register::Slave(slave).write(tile, Slave::Packet.encode()),
            Register::PacketSlot(slave, 0).write(tile, rule.encode()),
        ]);
    }

    fn emit_packets(&mut self, tile: Tile, port: Port, rule: PacketRule) {
        let master = Master::Packet {
            arbiter: rule.arbiter,
            selects: 1 << rule.select,
            drop_header: false,
        };
        self.operations
            .push(Register::Master(port).write(tile, master.encode(tile.kind())));
    }
}

/// The next tile on the way from `from` to `to` and the side that it is on; rows come first.
fn step(from: Tile, to: Tile) -> Option<(Tile, Side)> {
    let direction = match (to.row.cmp(&from.row), to.column.cmp(&from.column)) {
        (Ordering::Greater, _) => Port::North,
        (Ordering::Less, _) => Port::South,
        (_, Ordering::Greater) => Port::East,
        (_, Ordering::Less) => Port::West,
        _ => return None,
    };
    Some((direction(0).across(from)?.0, direction))
}
