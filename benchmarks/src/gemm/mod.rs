//! The tiled GEMM benchmark, on one rank or many. `docs/gemm.md` describes the method.

mod compare;
mod engine;
mod fault;
mod inputs;
mod layout;
mod placement;
mod run;
mod save;
mod summa;
#[cfg(test)]
mod tests;
mod verify;
mod world;

use std::path::PathBuf;
use std::time::Duration;

pub use kernels::cuda::gemm::Extent;
use kernels::cuda::gemm::MAX_DIMENSION;
use kernels::{Precision, with_scalar};

pub use self::fault::Fault;
pub use self::inputs::Init;
use self::run::Run;
pub use self::world::{World, is_secondary_rank};
use files::output;
use measure::device::Request;
use measure::observer::Observer;
use measure::record::{Record, Work};
use measure::{Error, Iterations, Result};

/// One run of the benchmark.
#[derive(Clone, Debug)]
pub struct Benchmark {
    pub size: Extent,
    /// Tiles at the far edges are smaller.
    pub tile: Extent,
    pub precision: Precision,
    pub init: Init,
    pub seed: u64,
    pub plan: Iterations,
    pub device: Request,
    /// The most bytes of matrices that each rank may keep on its card.
    pub device_memory: Option<usize>,
    pub compare: bool,
    pub save: Option<PathBuf>,
    pub fault: Option<Fault>,
}

/// What a caller may want to show while the benchmark runs.
pub enum Progress<'a> {
    /// The device is open and the work is laid out.
    Planned {
        device: &'a str,
        grid: (usize, usize),
        schedule: &'a str,
    },
    /// A timed product, counted from 0, took the slowest rank this long.
    Timed(u64, Duration),
}

impl Benchmark {
    /// Every rank of `world` calls this, and all get the same verdict or the same error.
    pub fn run(
        &self,
        world: &World,
        observer: &dyn Observer,
        progress: &dyn Fn(Progress),
        record: &mut Record,
    ) -> Result<()> {
        let (size, tile) = (self.size, self.tile);
        record
            .problem
            .set("m", size.m)
            .set("k", size.k)
            .set("n", size.n)
            .set("tile", [tile.m, tile.k, tile.n])
            .set("precision", self.precision.name())
            .set("init", self.init)
            .set("ranks", world.size())
            .set("device_memory", self.device_memory);
        record.details.set("seed", self.seed);
        world.together(|| {
            self.check(world)?;
            placement::limit_threads(world)?;
            let backend = placement::open_backend(self.device, world, observer)?;
            record.device = Some(backend.info());
            let run = Run::new(self, world, backend, observer, progress);
            with_scalar!(self.precision, T => run.execute::<T>(record))
        })
    }

    /// The flops of one product.
    pub fn flops(&self) -> f64 {
        work(self.size, self.precision).flops
    }

    fn check(&self, world: &World) -> Result<()> {
        let (size, tile) = (self.size, self.tile);
        let lengths = [
            ("Nm", size.m),
            ("Bm", tile.m),
            ("Nn", size.n),
            ("Bn", tile.n),
            ("Nk", size.k),
            ("Bk", tile.k),
        ];
        if let Some((name, len)) = lengths
            .iter()
            .find(|(_, len)| !(1..=MAX_DIMENSION).contains(len))
        {
            return Err(Error::input(format!(
                "{name} is {len}, but must be from 1 to {MAX_DIMENSION}"
            )));
        }
        self.plan.check()?;
        // Each rank may be given its own card.
        let shared = Self {
            device: Request::Auto,
            device_memory: None,
            ..self.clone()
        };
        if world.ranks_alike(format!("{shared:?}"))?.len() < world.size() {
            return Err(Error::input("the ranks were given different arguments"));
        }
        match &self.save {
            Some(folder) if world.rank() == 0 => output::prepare_folder(folder),
            _ => Ok(()),
        }
    }
}

fn work(size: Extent, precision: Precision) -> Work {
    let [m, n, k] = [size.m, size.n, size.k].map(|len| len as f64);
    Work {
        flops: if precision.is_complex() { 8.0 } else { 2.0 } * m * n * k,
        bytes: (m * k + k * n + m * n) * precision.bytes() as f64,
    }
}
