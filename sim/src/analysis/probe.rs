//! Finds where the words of a core's buffers come from and go to, by sending labelled words
//! through the real routes and descriptors.
//!
//! The shims run endless transfers whose words say where in which stream they stand, and the cores
//! only drain and fill buffers. It stops after two buffers a ring, whatever the product's size.

use designs::dataflow::Endpoint;
use designs::dataflow::grid::COLUMNS;
use designs::registers::{Channel, Descriptor, Direction, Register, Task};
use designs::{Operation, Target, Tile, TileKind};

use crate::Failure;
use crate::array::{Array, CORE_WORDS, Host, Transfer};
use crate::copy::Word;
use crate::processor::CorePorts;

/// The buffers of each ring that are followed. Two show how a stream moves on.
pub(super) const TURNS: usize = 2;

/// The buffers after which a ring stops. The later ones only push the first two along.
const MAX_TURNS: usize = 64;

/// The work after which the probe gives up on buffers that never come: the whole array's memory
/// several times over.
const WORK_LIMIT: u64 = 1 << 23;

const SHIM_CHANNELS: u8 = TileKind::Shim.channels();

/// A position in the stream of a shim channel, packed into a word. 0 is no place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Place(u32);

impl Place {
    const POSITION_BITS: u32 = 24;

    fn new(shim: Endpoint, position: usize) -> Self {
        let outgoing = u8::from(shim.channel.direction == Direction::Mm2s);
        let label = 1 + 2 * (shim.tile.column * SHIM_CHANNELS + shim.channel.index) + outgoing;
        Self(u32::from(label) << Self::POSITION_BITS | position as u32)
    }

    /// The channel and the position, unless the word never passed through a shim.
    pub(super) fn get(self) -> Option<(Endpoint, u64)> {
        let label = ((self.0 >> Self::POSITION_BITS) as u8).checked_sub(1)?;
        let (column, index) = (label / 2 / SHIM_CHANNELS, label / 2 % SHIM_CHANNELS);
        let channel = if label % 2 == 1 {
            Channel::mm2s(index)
        } else {
            Channel::s2mm(index)
        };
        let position = self.0 & ((1 << Self::POSITION_BITS) - 1);
        (column < COLUMNS).then(|| {
            (
                Endpoint {
                    tile: Tile::new(column, 0),
                    channel,
                },
                position.into(),
            )
        })
    }
}

const _: () = assert!(2 * WORK_LIMIT <= 1 << Place::POSITION_BITS);

/// A core, with the place of each word of the first buffers of its three rings.
pub(super) struct Sampled {
    pub(super) ports: CorePorts,
    pub(super) places: [[Vec<Place>; TURNS]; 3],
}

impl Sampled {
    pub(super) fn tile(&self) -> Tile {
        self.ports.tile()
    }

    pub(super) fn swap_inputs(&mut self) {
        self.ports.0.swap(0, 1);
        self.places.swap(0, 1);
    }

    /// Where the buffer of `operand` starts that comes after `turns` others, if the stream keeps
    /// the pace of the first two.
    pub(super) fn start(&self, operand: usize, turns: u64) -> Option<(Endpoint, u64)> {
        let (channel, first, period) = self.rhythm(operand)?;
        Some((channel, turns.checked_mul(period)?.checked_add(first)?))
    }

    /// The shim channel of `operand`, where the first buffer starts, and the distance to the next.
    pub(super) fn rhythm(&self, operand: usize) -> Option<(Endpoint, u64, u64)> {
        let [first, second] = self.places[operand]
            .each_ref()
            .map(|places| places[0].get());
        let ((channel, first), (_, second)) = first.zip(second)?;
        (second > first).then(|| (channel, first, second - first))
    }
}

/// Sets the array up with `operations`, less what they ask of the shims' DMAs, and samples `cores`.
pub(super) fn probe<'a>(
    operations: impl Iterator<Item = &'a Operation>,
    cores: Vec<CorePorts>,
) -> Vec<Sampled> {
    let mut array = Array::new(Target::Npu1, |_| None);
    for (address, value, mask) in operations.flat_map(Operation::writes) {
        let is_task = matches!(Register::at(address), Some(Register::TaskQueue(_)));
        if !(is_task && address.tile().kind() == TileKind::Shim) {
            array.write(address, value, mask);
        }
    }
    start_shims(&mut array);
    let mut cores: Vec<_> = cores
        .into_iter()
        .enumerate()
        .map(|(number, ports)| Sampler::new(number, ports))
        .collect();
    let outputs: Vec<_> = cores
        .iter()
        .map(|core| core.sampled.places[2].clone())
        .collect();
    let mut host = Labels {
        missing: outputs.iter().flatten().map(Vec::len).sum(),
        outputs,
    };
    let inputs_missing = |cores: &[Sampler]| {
        cores
            .iter()
            .any(|core| core.turns[0].min(core.turns[1]) < TURNS)
    };
    while (host.missing > 0 || inputs_missing(&cores)) && array.meter.work < WORK_LIMIT {
        let turned = cores
            .iter_mut()
            .fold(false, |turned, core| core.run(&mut array) | turned);
        if array.tick(&mut host, u64::MAX) != Ok(true) && !turned {
            break;
        }
    }
    let finish = |(mut core, output): (Sampler, _)| {
        core.sampled.places[2] = output;
        core.sampled
    };
    cores.into_iter().zip(host.outputs).map(finish).collect()
}

/// Gives every shim channel one linear task that outlasts the probe.
fn start_shims(array: &mut Array) {
    let endless = Descriptor {
        valid: true,
        length: u32::MAX,
        ..Descriptor::default()
    };
    let words = endless
        .encode(TileKind::Shim)
        .expect("a shim's length has 32 bits");
    let task = Task {
        descriptor: 0,
        repeat: 0,
        token: false,
    };
    for tile in (0..COLUMNS).map(|column| Tile::new(column, 0)) {
        let address = Register::Descriptor {
            id: task.descriptor,
            word: 0,
        }
        .address(tile);
        array.apply(&Operation::BlockWrite {
            address,
            data: words.to_vec(),
        });
        array.apply(&Operation::Patch {
            address: address.plus_words(1),
            argument: 0,
            offset: 0,
        });
        for channel in
            (0..SHIM_CHANNELS).flat_map(|index| [Channel::s2mm(index), Channel::mm2s(index)])
        {
            array.write(
                Register::TaskQueue(channel).address(tile),
                task.encode(),
                u32::MAX,
            );
        }
    }
}

/// Marks a word made by a core. The bits below count (core, turn, word of the buffer).
const FROM_CORE: usize = 1 << 31;

/// A host that labels what it sends and notes where the cores' words arrive.
struct Labels {
    outputs: Vec<[Vec<Place>; TURNS]>,
    missing: usize,
}

impl Host for Labels {
    fn read(&mut self, transfer: &Transfer, words: &mut [Word]) -> Result<(), Failure> {
        for (position, word) in (transfer.done..).zip(words) {
            *word = Place::new(transfer.endpoint, position).0.to_le_bytes();
        }
        Ok(())
    }

    fn write(&mut self, transfer: &Transfer, words: &[Word]) -> Result<(), Failure> {
        for (position, &word) in (transfer.done..).zip(words) {
            if let Some(label) = (u32::from_le_bytes(word) as usize).checked_sub(FROM_CORE)
                && let Some(core) = self.outputs.get_mut(label / CORE_WORDS / TURNS)
                && let Some(place) = core[label / CORE_WORDS % TURNS].get_mut(label % CORE_WORDS)
                && *place == Place::default()
            {
                *place = Place::new(transfer.endpoint, position);
                self.missing -= 1;
            }
        }
        Ok(())
    }
}

/// A core that takes and gives buffers as fast as they come.
struct Sampler {
    number: usize,
    sampled: Sampled,
    turns: [usize; 3],
}

impl Sampler {
    fn new(number: usize, ports: CorePorts) -> Self {
        let places = ports
            .0
            .each_ref()
            .map(|ring| std::array::from_fn(|_| vec![Place::default(); ring.words]));
        Self {
            number,
            sampled: Sampled { ports, places },
            turns: [0; 3],
        }
    }

    /// Takes a turn at each ring that has a buffer for it. False if none has.
    fn run(&mut self, array: &mut Array) -> bool {
        let before = self.turns;
        let Sampled { ports, places } = &mut self.sampled;
        let rings = ports.0.iter().zip(places).zip(&mut self.turns);
        for ((ring, places), turns) in rings.filter(|(_, turns)| **turns < MAX_TURNS) {
            array.with_lock(ring.endpoint.tile, [ring.acquire, ring.release], |memory| {
                let buffer = &mut memory[ring.buffer(*turns)];
                match (ring.endpoint.channel.direction, places.get_mut(*turns)) {
                    (Direction::S2mm, Some(places)) => {
                        *places = buffer
                            .iter()
                            .map(|&word| Place(u32::from_le_bytes(word)))
                            .collect();
                    }
                    (Direction::S2mm, None) => {}
                    (Direction::Mm2s, Some(_)) => {
                        let first = FROM_CORE + (self.number * TURNS + *turns) * CORE_WORDS;
                        for (label, word) in (first..).zip(buffer) {
                            *word = (label as u32).to_le_bytes();
                        }
                    }
                    (Direction::Mm2s, None) => buffer.fill(Word::default()),
                }
                *turns += 1;
            });
        }
        self.turns != before
    }
}
