//! The model of the stock program: zero a tile of C, add K/k tile products, give it back, for ever.
//!
//! Its calls take the cycles that `timing` expects of a toolchain's kernel.

use designs::Target;
use designs::registers::LockAction;

use super::ring::{CorePorts, Ring};
use crate::kernel::{Accumulator, Numerics};
use crate::seam::{Bus, Core, Counters, Step, signal};
use crate::timing::KernelCycles;
use crate::{BundleProfile, Position, StockKernel, Trap};

/// One acquire or release, with the code around it. An npu1 capture shows 68 cycles for the four
/// between two tile products. Compilers inline a small kernel, whose locks then take less.
const MAX_LOCK_CYCLES: u64 = 16;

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
    /// K/k.
    steps: usize,
    cycles: KernelCycles,
    lock_cycles: u64,
    pub(crate) slip: Option<Slip>,
    need: Need,
    /// Products added to the present tile, products added ever, and tiles completed ever.
    step: usize,
    products: usize,
    tiles: usize,
}

impl MatmulCore {
    pub(crate) fn new(
        ports: CorePorts,
        kernel: StockKernel,
        numerics: Numerics,
        steps: usize,
        target: Target,
    ) -> Self {
        let dtypes = [kernel.dtype_in, kernel.dtype_out];
        let cycles = KernelCycles::of(target, dtypes, kernel.bfp16, kernel.tile);
        Self {
            ports,
            accumulator: Accumulator::new(kernel, numerics),
            steps,
            cycles,
            lock_cycles: ((cycles.product - cycles.multiplies) / 8).clamp(1, MAX_LOCK_CYCLES),
            slip: None,
            need: Need::C,
            step: 0,
            products: 0,
            tiles: 0,
        }
    }

    /// Adds the product of the two buffers that it holds, and says what it needs then.
    fn multiply(&mut self, bus: &mut Bus, at: &mut u64) -> Need {
        let [a, b, c] = &self.ports.0;
        let slip = self
            .slip
            .filter(|slip| slip.after_tiles == 0 && slip.step == self.step);
        for _ in 0..slip.map_or(1, |slip| slip.times) {
            let [a, b] = [a, b].map(|ring| &bus.own.as_chunks().0[ring.buffer(self.products)]);
            self.accumulator.add_product(a, b);
        }
        let KernelCycles {
            product,
            multiplies,
            ..
        } = self.cycles;
        // Four locks and the cycle of event 1 lie between two calls.
        let beside = product.saturating_sub(multiplies + 4 * self.lock_cycles + 1);
        bus.hold(*at + beside / 2, multiplies, signal::VECTOR);
        call(bus, at, multiplies + beside);
        self.release(bus, at, a);
        self.release(bus, at, b);
        self.products += 1;
        self.step += 1;
        if self.step < self.steps {
            return Need::A;
        }
        self.accumulator
            .store(&mut bus.own.as_chunks_mut().0[c.buffer(self.tiles)]);
        self.release(bus, at, c);
        self.tiles += 1;
        self.slip = self.slip.and_then(|slip| {
            Some(Slip {
                after_tiles: slip.after_tiles.checked_sub(1)?,
                ..slip
            })
        });
        Need::C
    }

    fn release(&self, bus: &mut Bus, at: &mut u64, ring: &Ring) {
        bus.release(*at, own(ring.release));
        *at += self.lock_cycles;
    }
}

/// A lock of the core's tile, by its number in a program.
fn own(lock: LockAction) -> LockAction {
    LockAction {
        id: Bus::OWN_LOCKS + lock.id,
        ..lock
    }
}

fn call(bus: &mut Bus, at: &mut u64, cycles: u64) {
    bus.raise(*at, signal::EVENT_0);
    bus.raise(*at + cycles, signal::EVENT_1);
    *at += cycles + 1;
}

impl Core for MatmulCore {
    fn is_modelled(&self) -> bool {
        true
    }

    fn load(&mut self, _: &[u8]) {}

    fn reset(&mut self) {
        (self.need, self.products, self.tiles) = (Need::C, 0, 0);
    }

    fn step(&mut self, bus: &mut Bus) -> Result<Step, Trap> {
        let mut at = 0;
        while at < bus.budget() {
            if bus
                .acquire(at, own(self.ports.0[self.need as usize].acquire))
                .is_err()
            {
                return Ok(Step::Blocked(at));
            }
            at += self.lock_cycles;
            self.need = match self.need {
                Need::C => {
                    self.accumulator.zero();
                    self.step = 0;
                    call(bus, &mut at, self.cycles.zeroing);
                    Need::A
                }
                Need::A => Need::B,
                Need::B => self.multiply(bus, &mut at),
            };
        }
        Ok(Step::Ran(at))
    }

    fn position(&self) -> Option<Position> {
        None
    }

    fn purpose(&self) -> Option<&'static str> {
        Some(match self.need {
            Need::A => "a tile of A",
            Need::B => "a tile of B",
            Need::C => "room for a tile of C",
        })
    }

    fn take_counters(&mut self) -> Counters {
        Counters::default()
    }

    fn take_profile(&mut self) -> Vec<BundleProfile> {
        Vec::new()
    }
}
