//! The tiled GEMM benchmark, on one rank or many. `docs/gemm.md` describes the method.

mod benchmark;
mod candidates;
mod engine;
mod fault;
mod inputs;
mod layout;
mod placement;
mod record;
mod residence;
mod rounded;
mod run;
mod save;
mod summa;
#[cfg(test)]
mod tests;
mod verdict;
mod verify;
mod world;

use files::output;
use kernels::gemm::MAX_DIMENSION;
use kernels::with_scalar;
use measure::device::Request;
use measure::observer::Observer;
use measure::record::{DeviceKind, Record};
use measure::{Error, Result};

pub use self::benchmark::{Benchmark, Progress};
pub use self::fault::Fault;
pub use self::inputs::Init;
pub use self::record::{Arithmetic, Arrangement, Checks, Gemm, Problem, Rating};
use self::run::Run;
use self::world::World;
pub use self::world::{Job, is_secondary_rank};
use crate::harness::Harness;

impl Benchmark {
    /// Every rank of `job` calls this, and all get the same verdict or the same error. `admit`
    /// may refuse the run before anything is allocated.
    pub fn run(
        &self,
        job: &Job,
        observer: &dyn Observer,
        admit: &dyn Fn(&Problem, DeviceKind) -> Result<()>,
        progress: &dyn Fn(Progress),
        record: &mut Record<Gemm>,
    ) -> Result<()> {
        let (size, tile) = (self.size, self.tile);
        let problem = Problem {
            m: size.m,
            k: size.k,
            n: size.n,
            tile: [tile.m, tile.k, tile.n],
            precision: self.precision,
            init: self.init,
            ranks: job.size(),
            device_memory: self.device_memory,
        };
        record.problem.known = Some(problem);
        record.details.seed = Some(self.options.seed);
        job.together(observer, |world| {
            self.check(world)?;
            placement::limit_threads(world)?;
            let backend = placement::open_backend(self.device, world)?;
            admit(&problem, record.device.insert(backend.info()).kind)?;
            let harness = Harness {
                options: &self.options,
                backend: &backend,
                observer,
            };
            let run = Run::new(self, world, harness, progress);
            with_scalar!(self.precision, T => run.execute::<T>(record))
        })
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
        self.options.calls.check()?;
        // Each rank may be given its own card.
        let shared = Self {
            device: Request::Auto,
            device_memory: None,
            ..self.clone()
        };
        if world.ranks_alike(format!("{shared:?}"))?.len() < world.size() {
            return Err(Error::input("the ranks were given different arguments"));
        }
        match &self.options.save {
            Some(folder) if world.rank() == 0 => output::prepare_folder(folder),
            _ => Ok(()),
        }
    }
}
