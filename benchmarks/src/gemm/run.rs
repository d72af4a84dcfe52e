//! One rank's course through the benchmark: lay out, time, verify, save and compare.

use std::cell::RefCell;

use files::npy::Storable;
use kernels::Scalar;
use kernels::gemm::Extent;
use measure::record::{Measurement, Record};
use measure::{Call, Result};

use super::benchmark::{Benchmark, Progress};
use super::candidates::{Product, Schedule, product};
use super::engine::{Clock, Engine, Residence, profile};
use super::fault::Fault;
use super::inputs::{Init, Operand};
use super::layout::Layout;
use super::record::{Arrangement, Checks, Gemm, Rating};
use super::summa::Summa;
use super::verify::{LISTED_MISMATCHES, Verifier};
use super::world::World;
use super::{placement, save};
use crate::harness::{Backend, Harness, Tally};

/// The k of a step on the CPU: about one cache block of the `gemm` crate.
const CPU_PANEL_DEPTH: usize = 512;
/// On GPUs there are about this many steps, as nothing hides the first one's broadcast...
const GPU_STEPS: usize = 16;
/// ...within these depths. Shallower calls are slower, and deeper ones only take more memory.
const GPU_PANEL_DEPTHS: (usize, usize) = (512, 8192);

pub(super) struct Run<'a> {
    benchmark: &'a Benchmark,
    world: &'a World<'a>,
    harness: Harness<'a>,
    layout: Layout,
    /// Set on the rank that is to have it.
    fault: Option<Fault>,
    progress: &'a dyn Fn(Progress),
}

impl<'a> Run<'a> {
    pub(super) fn new(
        benchmark: &'a Benchmark,
        world: &'a World<'a>,
        harness: Harness<'a>,
        progress: &'a dyn Fn(Progress),
    ) -> Self {
        let Benchmark { size, tile, .. } = *benchmark;
        let panel_depth = match harness.backend {
            Backend::Cpu => CPU_PANEL_DEPTH,
            Backend::Cuda(_) => (size.k / GPU_STEPS).clamp(GPU_PANEL_DEPTHS.0, GPU_PANEL_DEPTHS.1),
        };
        let layout = Layout::new(size, tile, panel_depth, world.rank(), world.size());
        let fault = benchmark.fault.filter(|_| Fault::strikes(&layout));
        Self {
            benchmark,
            world,
            harness,
            layout,
            fault,
            progress,
        }
    }

    pub(super) fn execute<T: Scalar + Storable>(&self, record: &mut Record<Gemm>) -> Result<()> {
        let Benchmark { size, init, .. } = *self.benchmark;
        let Harness {
            options,
            backend,
            observer,
        } = self.harness;
        let (layout, seed) = (self.layout, options.seed);
        let verifier = Verifier { layout, init, seed };
        verifier.check_is_meaningful::<T>(observer)?;
        placement::require_host_memory::<T>(&layout, verifier.bytes_needed(), self.world)?;
        let limit = self.benchmark.device_memory;
        if let (Some(_), Backend::Cpu) = (limit, backend) {
            observer.warn("--device-memory has no effect on the CPU");
        }
        let residence = self.residence_within::<T>(limit.unwrap_or(usize::MAX))?;
        self.announce(&residence, record);

        let operands = Operand::pair::<T>(init, seed, size.k);
        let summa = RefCell::new(Summa::<T>::new(self.world, layout, operands, &residence)?);
        let new_engine = |residence: &Residence| {
            Engine::new(residence, &layout, summa.borrow().shares()).map(RefCell::new)
        };
        let engine = new_engine(&residence)?;
        let schedules = self.schedules_to_compare();
        // A card's clock wanders by several percent within a second. So the monolithic call takes
        // turns with ours wherever one engine can run both.
        let (in_turn, alone) = schedules.split_at(match residence {
            Residence::Streamed(..) => 0,
            _ => schedules.len().min(1),
        });
        let tiled = |engine: &mut _| summa.borrow_mut().multiply(engine, self.fault);
        let mut products = vec![product("tiled", size, &engine, tiled)];
        products.extend(
            in_turn
                .iter()
                .map(|schedule| peer(schedule, &engine, &summa)),
        );
        record.results = self.time(&mut products, in_turn)?;

        let mut c = products[0].candidate.output()?;
        if let Some(fault) = self.fault {
            fault.spoil(&mut c, &layout)?;
        }
        self.judge(&verifier, &c, record)?;
        if let Some(folder) = &options.save {
            save::save(folder, self.world, &layout, operands, &c)?;
        }
        drop((c, products));
        drop(engine);
        for schedule in alone {
            // It needs the whole product on the device, so `--device-memory` is lifted.
            let residence = self.residence_within::<T>(usize::MAX)?;
            if matches!(residence, Residence::Streamed(..)) {
                self.harness.skip_compare("the matrices do not fit the GPU");
                break;
            }
            let engine = new_engine(&residence)?;
            let mut products = [peer(schedule, &engine, &summa)];
            (record.results).extend(self.time(&mut products, std::slice::from_ref(schedule))?);
        }
        Ok(())
    }

    fn schedules_to_compare(&self) -> Vec<Schedule> {
        if self.world.size() > 1 {
            self.harness
                .skip_compare("no rank holds the whole matrices");
        } else if self.harness.options.compare {
            return Schedule::both(&self.layout, self.harness.backend).into();
        }
        Vec::new()
    }

    fn residence_within<T>(&self, limit_bytes: usize) -> Result<Residence> {
        Residence::choose::<T>(self.harness.backend, self.world, &self.layout, limit_bytes)
    }

    fn announce(&self, residence: &Residence, record: &mut Record<Gemm>) {
        let (grid, steps) = (self.layout.grid, self.layout.stages().count());
        let plural = if steps == 1 { "" } else { "s" };
        let arrangement = record.details.arrangement.insert(Arrangement {
            grid,
            steps,
            streamed: matches!(residence, Residence::Streamed(..)),
            schedule: format!("{steps} step{plural}, {}", residence.describe()),
        });
        (self.progress)(Progress::Planned(
            &self.harness.backend.info().name,
            arrangement,
        ));
    }

    /// Times `products`, whose peers follow `schedules`. Each sample of ours runs from a barrier
    /// until the slowest rank's device has finished.
    fn time<T>(
        &self,
        products: &mut [Product<T>],
        schedules: &[Schedule],
    ) -> Result<Vec<Measurement<Rating>>> {
        let Harness {
            options, backend, ..
        } = self.harness;
        let (clock, mut profiled) = (Clock::new(backend)?, None);
        let has_ours = products.iter().any(|product| !product.peer);
        let samples = self.harness.take_turns(products, |product, call| {
            if has_ours && call == Call::Timed(0) && profiled.is_none() {
                profiled = profile(backend)?;
            }
            if product.peer {
                return clock.time(|| product.candidate.call());
            }
            if matches!(call, Call::Timed(index) if index + 1 == options.calls.timed) {
                product.candidate.reset(())?;
            }
            self.world.barrier()?;
            let slowest = self
                .world
                .slowest(clock.time(|| product.candidate.call())?)?;
            if let Call::Timed(index) = call {
                (self.progress)(Progress::Timed(index, slowest));
            }
            Ok(slowest)
        })?;
        drop(profiled);
        let results = products
            .iter()
            .zip(samples)
            .filter_map(|(product, samples)| {
                let schedule = schedules
                    .iter()
                    .find(|schedule| schedule.name == product.name);
                let timed_mnk = schedule.map(
                    |&Schedule {
                         size: Extent { m, n, k },
                         ..
                     }| [m, n, k],
                );
                product.result(
                    samples.hot_us,
                    Rating {
                        timed_mnk,
                        peer: product.peer,
                    },
                )
            });
        Ok(results.collect())
    }

    /// Every rank gets the verdict, and rank 0 the mismatches too.
    fn judge<T: Scalar>(
        &self,
        verifier: &Verifier,
        c: &[T],
        record: &mut Record<Gemm>,
    ) -> Result<()> {
        let mut tally = Tally::new(0);
        let own = tally.timed(|_| verifier.check(c));
        tally.spent = self.world.slowest(tally.spent)?;
        let errors = self.world.all_gather(own.errors)?.iter().sum();
        let checked = self.world.all_gather(c.len() as u64)?.iter().sum();
        let lines: String = own.listed.iter().flat_map(|line| [line, "\n"]).collect();
        let lines = self.world.gather(lines.as_bytes())?.concat();
        let lines = String::from_utf8_lossy(&lines);
        tally.errors = errors;
        tally.listed = lines
            .lines()
            .take(LISTED_MISMATCHES)
            .map(Into::into)
            .collect();
        tally
            .listed
            .push(format!("Wrong elements: at least {errors} of {checked}"));
        let mode = match verifier.init {
            Init::Exact => "stochastic",
            Init::Constant => "full",
        };
        let checked = Some(checked);
        tally.conclude(mode, Checks { checked }, record);
        Ok(())
    }
}

fn peer<'a, T: Scalar>(
    schedule: &'a Schedule,
    engine: &'a RefCell<Engine<T>>,
    summa: &'a RefCell<Summa<T>>,
) -> Product<'a, T> {
    let multiply = |engine: &mut _| schedule.multiply(engine, summa.borrow().shares());
    product(&schedule.name, schedule.size, engine, multiply).into_peer()
}
