//! Small designs that are no matmul, put together register by register.

use designs::dataflow::Endpoint;
use designs::registers::{
    Channel, Descriptor, LockAction, Master, PacketRule, Port, Register, Slave, Task,
};
use designs::{
    Configuration, DecodedDesign, Operation, Stream, StreamFormat, StreamHeader, Target, Tile,
    TileKind,
};
use npu_matmul_sim::{Failure, Limits, Report, Simulator};

pub(crate) const SHIM: Tile = Tile::new(0, 0);
pub(crate) const MEMORY_TILE: Tile = Tile::new(0, 1);

/// The core of the first column that is `above` rows above the lowest.
pub(crate) const fn core(above: u8) -> Tile {
    Tile::new(0, 2 + above)
}

/// A switch port at which a route starts or ends.
pub(crate) type End = (Tile, Port);

pub(crate) fn sender(tile: Tile, index: u8) -> End {
    (tile, Channel::mm2s(index).port(tile.kind()))
}

pub(crate) fn receiver(tile: Tile, index: u8) -> End {
    (tile, Channel::s2mm(index).port(tile.kind()))
}

/// A descriptor of `length` words from `base` on.
pub(crate) fn words(base: u64, length: u32) -> Descriptor {
    Descriptor {
        valid: true,
        base,
        length,
        ..Descriptor::default()
    }
}

/// The same as descriptor `id` of a ring of its own, which takes lock `from` and gives lock `to`.
pub(crate) fn ring(id: u8, base: u64, length: u32, [from, to]: [u8; 2]) -> Descriptor {
    Descriptor {
        acquire: Some(LockAction {
            id: from,
            value: -1,
        }),
        release: Some(LockAction { id: to, value: 1 }),
        next: Some(id),
        ..words(base, length)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Wiring {
    /// npu1 unless it is set.
    pub(crate) target: Option<Target>,
    pub(crate) configuration: Vec<Operation>,
    pub(crate) stream: Vec<Operation>,
    /// The masters that pass packets, each with an arbiter of its own, and the rules of the slaves.
    masters: Vec<End>,
    rules: Vec<End>,
}

impl Wiring {
    pub(crate) fn set(&mut self, tile: Tile, register: Register, value: u32) -> &mut Self {
        self.configuration.push(register.write(tile, value));
        self
    }

    /// Each switch on the way through one column, with its slave and its master.
    fn hops(&mut self, (mut tile, mut slave): End, to: End, lane: u8) -> Vec<(Tile, Port, Port)> {
        for channel in (0..2).flat_map(|index| [Channel::s2mm(index), Channel::mm2s(index)]) {
            let (register, value, mask) = channel.shim_selector();
            let address = register.address(Tile::new(tile.column, 0));
            self.configuration.push(Operation::MaskedWrite {
                address,
                value,
                mask,
            });
        }
        let mut hops = Vec::new();
        while tile != to.0 {
            let master = if tile.row < to.0.row {
                Port::North(lane)
            } else {
                Port::South(lane)
            };
            hops.push((tile, slave, master));
            (tile, slave) = master.across(tile).unwrap();
        }
        hops.push((tile, slave, to.1));
        hops
    }

    pub(crate) fn circuit(&mut self, from: End, to: End, lane: u8) -> &mut Self {
        for (tile, slave, master) in self.hops(from, to, lane) {
            self.set(tile, Register::Slave(slave), Slave::Circuit.encode());
            self.set(
                tile,
                Register::Master(master),
                Master::Circuit(slave).encode(tile.kind()),
            );
        }
        self
    }

    /// Routes the packets with `id`, which arrive without their headers.
    pub(crate) fn packets(&mut self, from: End, to: End, id: u8) -> &mut Self {
        for (tile, slave, master) in self.hops(from, to, 3) {
            if !self.masters.contains(&(tile, master)) {
                self.masters.push((tile, master));
            }
            let mut own = self.masters.iter().filter(|end| end.0 == tile);
            let arbiter = own.position(|end| end.1 == master).unwrap() as u8;
            let slot = self
                .rules
                .iter()
                .filter(|&&end| end == (tile, slave))
                .count() as u8;
            self.rules.push((tile, slave));
            let rule = PacketRule {
                id,
                mask: 0x1F,
                arbiter,
                select: 2,
            };
            let setting = Master::Packet {
                arbiter,
                selects: 1 << 2,
                drop_header: (tile, master) == to,
            };
            self.set(tile, Register::Slave(slave), Slave::Packet.encode());
            self.set(tile, Register::PacketSlot(slave, slot), rule.encode());
            self.set(tile, Register::Master(master), setting.encode(tile.kind()));
        }
        self
    }

    /// Starts a channel, when the design is loaded, at a descriptor that becomes number `id`.
    pub(crate) fn start(
        &mut self,
        tile: Tile,
        channel: Channel,
        id: u8,
        mut descriptor: Descriptor,
    ) -> &mut Self {
        if tile.kind() == TileKind::Memory {
            descriptor.base += Descriptor::MEMORY_TILE_BASE;
            for lock in descriptor.acquire.iter_mut().chain(&mut descriptor.release) {
                lock.id += Descriptor::MEMORY_TILE_LOCKS;
            }
        }
        self.configuration.push(descriptor.write(tile, id).unwrap());
        self.set(
            tile,
            Register::TaskQueue(channel),
            Task {
                descriptor: id,
                repeat: 0,
                token: false,
            }
            .encode(),
        )
    }

    /// Lets `tile` pass on, through channels 0, each `length` words that it gets.
    pub(crate) fn relay(
        &mut self,
        tile: Tile,
        length: u32,
        out: impl Fn(Descriptor) -> Descriptor,
    ) -> &mut Self {
        self.set(tile, Register::Lock(0), 1)
            .start(tile, Channel::s2mm(0), 0, ring(0, 0, length, [0, 1]))
            .start(tile, Channel::mm2s(0), 1, out(ring(1, 0, length, [1, 0])))
    }

    /// Loads and enables a core.
    pub(crate) fn program(&mut self, tile: Tile, text: &str) -> &mut Self {
        let generation = match self.target {
            Some(Target::Npu2) => isa::Generation::Aie2p,
            _ => isa::Generation::Aie2,
        };
        let mut bytes = isa::assemble(generation, text).unwrap();
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        let data = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word))
            .collect();
        let address = Register::Program(0).address(tile);
        self.set(tile, Register::CoreControl, 2);
        self.configuration
            .push(Operation::BlockWrite { address, data });
        self.set(tile, Register::CoreControl, 1)
    }

    /// Has the stream queue a transfer of the shim, as descriptor `id`.
    pub(crate) fn transfer(
        &mut self,
        channel: Channel,
        id: u8,
        argument: u32,
        descriptor: Descriptor,
    ) -> &mut Self {
        let task = Task {
            descriptor: id,
            repeat: 0,
            token: true,
        };
        self.stream.extend([
            descriptor.write(SHIM, id).unwrap(),
            Operation::Patch {
                address: Register::Descriptor { id, word: 1 }.address(SHIM),
                argument,
                offset: 4 * descriptor.base,
            },
            Register::TaskQueue(channel).write(SHIM, task.encode()),
        ]);
        self
    }

    pub(crate) fn wait(&mut self, Endpoint { tile, channel }: Endpoint) -> &mut Self {
        self.stream.push(Operation::Wait {
            tile,
            channel,
            columns: 1,
            rows: 1,
        });
        self
    }

    /// Has the stream send `length` words of buffer 0.
    pub(crate) fn send(&mut self, length: u32) -> &mut Self {
        self.transfer(Channel::mm2s(0), 14, 0, words(0, length))
    }

    /// Has the stream wait for `length` words in buffer 1.
    pub(crate) fn receive(&mut self, length: u32) -> &mut Self {
        let channel = Channel::s2mm(0);
        self.transfer(channel, 15, 1, words(0, length))
            .wait(Endpoint::new(SHIM, channel))
    }

    pub(crate) fn design(&self) -> DecodedDesign {
        let header = StreamHeader::new(self.target.unwrap_or(Target::Npu1), 4);
        let stream = Stream::encode(StreamFormat::V0_1, header, &self.stream)
            .unwrap()
            .meaning(self.stream.clone());
        let operations = self.configuration.clone();
        DecodedDesign::bare(Configuration { operations }, Some(stream))
    }

    pub(crate) fn load(&self) -> Result<Simulator, Failure> {
        Simulator::executing(&self.design().into(), true)
    }

    /// The first `length` words of buffer 1 after a first launch, with `input` in buffer 0.
    pub(crate) fn output(&self, input: &[u32], length: usize) -> Result<Vec<u32>, Failure> {
        Ok(launch(&mut self.load()?, input, length, Limits::default())?.0)
    }
}

pub(crate) fn launch(
    simulator: &mut Simulator,
    input: &[u32],
    length: usize,
    limits: Limits,
) -> Result<(Vec<u32>, Report), Failure> {
    let (mut input, mut output) = (input.to_vec(), vec![u32::MAX; length]);
    let buffers = &mut [&mut input, &mut output].map(|words| bytemuck::cast_slice_mut(words));
    let report = simulator.launch(buffers, limits)?;
    Ok((output, report))
}
