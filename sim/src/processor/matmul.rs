//! The model of the stock program: zero a tile of C, add K/k tile products, give it back, for ever.

use designs::Tile;
use designs::registers::LockAction;

use super::ring::{CorePorts, Ring};
use crate::StockKernel;
use crate::array::{Bus, Processor};
use crate::kernel::{Accumulator, Numerics};

/// An injected miscount: one k-tile of one tile of C is added another number of times than once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slip {
    /// Tiles of C that the core still completes before the faulty one.
    pub(crate) after_tiles: usize,
    pub(crate) step: usize,
    pub(crate) times: usize,
}

/// The buffer that the program acquires next.
#[derive(Clone, Copy)]
enum Need {
    A,
    B,
    C,
}

pub(crate) struct MatmulCore {
    ports: CorePorts,
    accumulator: Accumulator,
    /// K/k, which each launch sets.
    pub(crate) steps: usize,
    pub(crate) slip: Option<Slip>,
    need: Need,
    /// Products added to the present tile, products added ever, and tiles completed ever.
    step: usize,
    products: usize,
    tiles: usize,
}

impl MatmulCore {
    pub(crate) fn new(ports: CorePorts, kernel: StockKernel, numerics: Numerics) -> Self {
        let accumulator = Accumulator::new(kernel, numerics);
        Self {
            ports,
            accumulator,
            steps: 0,
            slip: None,
            need: Need::C,
            step: 0,
            products: 0,
            tiles: 0,
        }
    }

    fn needed_ring(&self) -> &Ring {
        &self.ports.0[self.need as usize]
    }

    /// Adds the product of the two buffers that it holds, and says what it needs then.
    fn multiply(&mut self, bus: &mut Bus) -> Need {
        let [a, b, c] = &self.ports.0;
        let slip = self
            .slip
            .filter(|slip| slip.after_tiles == 0 && slip.step == self.step);
        for _ in 0..slip.map_or(1, |slip| slip.times) {
            let [a, b] = [a, b].map(|ring| &bus.memory[ring.buffer(self.products)]);
            self.accumulator.add_product(a, b);
        }
        bus.release(a.release);
        bus.release(b.release);
        self.products += 1;
        self.step += 1;
        if self.step < self.steps {
            return Need::A;
        }
        self.accumulator
            .store(&mut bus.memory[c.buffer(self.tiles)]);
        bus.release(c.release);
        self.tiles += 1;
        self.slip = self.slip.and_then(|slip| {
            Some(Slip {
                after_tiles: slip.after_tiles.checked_sub(1)?,
                ..slip
            })
        });
        Need::C
    }
}

impl Processor for MatmulCore {
    fn tile(&self) -> Tile {
        self.ports.tile()
    }

    fn run(&mut self, bus: &mut Bus) -> bool {
        let mut moved = false;
        while bus.try_acquire(self.needed_ring().acquire) {
            moved = true;
            self.need = match self.need {
                Need::C => {
                    self.accumulator.zero();
                    self.step = 0;
                    Need::A
                }
                Need::A => Need::B,
                Need::B => {
                    // One product a turn, so that a core which feeds itself cannot keep it.
                    self.need = self.multiply(bus);
                    break;
                }
            };
        }
        moved
    }

    fn restart(&mut self) {
        (self.need, self.products, self.tiles) = (Need::C, 0, 0);
    }

    fn awaited(&self) -> Option<(LockAction, &'static str)> {
        let purpose = match self.need {
            Need::A => "a tile of A",
            Need::B => "a tile of B",
            Need::C => "room for a tile of C",
        };
        Some((self.needed_ring().acquire, purpose))
    }
}
