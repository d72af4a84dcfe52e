//! The ways to make the product: ours, and the two schedules that `--compare` times beside it.

use std::cell::{RefCell, RefMut};

use kernels::Scalar;
use kernels::cpu::gemm::Update;
use kernels::dense::runs;
use kernels::gemm::Extent;
use measure::Result;

use super::benchmark::work;
use super::engine::Engine;
use super::layout::Layout;
use crate::harness::{Backend, Candidate, Entry};

/// A call a tile can take hours, and its rate does not depend on how many there are. So it is
/// timed on at most this many tiles along each axis.
const MAX_TILES_A_SIDE: usize = 32;

/// A product, whose output is the rank's share of C.
pub(super) type Product<'a, T> = Entry<'a, (), RefMut<'a, [T]>>;

/// A product of `size` that `multiply` makes. Those that take turns share one `engine`, since a card
/// may have room for only one set of matrices.
pub(super) fn product<'a, T: Scalar>(
    name: &str,
    size: Extent,
    engine: &'a RefCell<Engine<T>>,
    multiply: impl FnMut(&mut Engine<T>) -> Result<()> + 'a,
) -> Product<'a, T> {
    Entry::new(
        name,
        work(size, T::PRECISION),
        OnEngine { engine, multiply },
    )
}

struct OnEngine<'a, T, F> {
    engine: &'a RefCell<Engine<T>>,
    multiply: F,
}

impl<'a, T: Scalar, F: FnMut(&mut Engine<T>) -> Result<()>> Candidate for OnEngine<'a, T, F> {
    type Case = ();
    type Output = RefMut<'a, [T]>;

    fn reset(&mut self, (): ()) -> Result<()> {
        self.engine.borrow_mut().poison()
    }

    fn call(&mut self) -> Result<()> {
        (self.multiply)(&mut self.engine.borrow_mut())
    }

    fn output(&mut self) -> Result<Self::Output> {
        let mut engine = self.engine.borrow_mut();
        engine.download()?;
        Ok(RefMut::map(engine, |engine| &mut *engine.c))
    }
}

/// The leading `size` of a lone rank's product, with a library call for each `block`.
pub(super) struct Schedule {
    pub name: String,
    pub size: Extent,
    block: Extent,
}

impl Schedule {
    /// The monolithic call, and the call a tile.
    pub(super) fn both(&Layout { size, tile, .. }: &Layout, backend: &Backend) -> [Self; 2] {
        let library = match backend {
            Backend::Cpu => "gemm",
            Backend::Cuda(_) => "cublas",
        };
        let side = |len: usize, tile: usize| len.min(tile * MAX_TILES_A_SIDE);
        let corner = Extent {
            m: side(size.m, tile.m),
            n: side(size.n, tile.n),
            k: side(size.k, tile.k),
        };
        [("monolithic", size, size), ("per-tile", corner, tile)].map(|(name, size, block)| Self {
            name: format!("{library}-{name}"),
            size,
            block,
        })
    }

    /// Multiplies `shares`, which `engine` holds whole.
    pub(super) fn multiply<T: Scalar>(
        &self,
        engine: &mut Engine<T>,
        shares: [&[T]; 2],
    ) -> Result<()> {
        for rows in runs(0..self.size.m, self.block.m) {
            for cols in runs(0..self.size.n, self.block.n) {
                for ks in runs(0..self.size.k, self.block.k) {
                    let update = match ks.start {
                        0 => Update::Overwrite,
                        _ => Update::Accumulate,
                    };
                    engine.call(shares, [rows.clone(), cols.clone(), ks], update)?;
                }
            }
        }
        Ok(())
    }
}
