//! One rank's course through the benchmark: lay out, time, verify, save and compare.

use std::cell::RefCell;

use files::npy::Storable;
use kernels::Scalar;
use kernels::gemm::{Extent, Method};
use measure::record::{Measurement, Record};
use measure::{Call, Result};

use super::benchmark::{Benchmark, Progress};
use super::candidates::{Product, Schedule, product};
use super::engine::{Clock, Engine, profile};
use super::fault::Fault;
use super::inputs::Operand;
use super::layout::Layout;
use super::record::{Arrangement, Gemm, Rating};
use super::residence::Residence;
use super::summa::Summa;
use super::verify::Verifier;
use super::world::World;
use super::{placement, save, verdict};
use crate::harness::{Backend, Harness};

/// The k of a step on the CPU: about one cache block of the `gemm` crate.
const CPU_PANEL_DEPTH: usize = 512;
/// On GPUs there are about this many steps, as nothing hides the first one's broadcast...
const GPU_STEPS: usize = 16;
/// ...within these depths. Shallower calls are slower, and deeper ones only take more memory.
const GPU_PANEL_DEPTHS: (usize, usize) = (512, 8192);
/// Residues are joined after every step, which takes as long as multiplying some 700 k.
const LEAST_DEPTH_FOR_RESIDUES: usize = 4096;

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
            Backend::Cuda(_) => {
                let least = match benchmark.method {
                    Method::Residues => LEAST_DEPTH_FOR_RESIDUES,
                    Method::Native | Method::Auto => GPU_PANEL_DEPTHS.0,
                };
                (size.k / GPU_STEPS).clamp(least, GPU_PANEL_DEPTHS.1)
            }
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
        let Benchmark {
            size, init, method, ..
        } = *self.benchmark;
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
        let residence = self.residence_within::<T>(method, limit.unwrap_or(usize::MAX))?;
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
        let arithmetic = verdict::arithmetic(self.world, method, engine.borrow().choices())?;
        record.details.method = Some(arithmetic);

        let mut c = products[0].candidate.output()?;
        if let Some(fault) = self.fault {
            fault.spoil(&mut c, &layout, init)?;
        }
        let sample = verdict::judge(self.world, &verifier, &c, record)?;
        if let Some(folder) = &options.save {
            save::save(folder, self.world, &layout, operands, &c)?;
        }
        drop((c, products));
        drop(engine);
        let checks = &mut record.verify.details;
        checks.native_rms_error = checks.rms_error;
        if init.is_real() && (method != Method::Native || self.benchmark.fault.is_some()) {
            let mut engine = new_engine(&residence.native())?.into_inner();
            summa.borrow_mut().multiply(&mut engine, None)?;
            engine.download()?;
            checks.native_rms_error = verdict::rms_error(self.world, &sample, &engine.c)?;
        }
        for schedule in alone {
            // It needs the whole product on the device, so `--device-memory` is lifted.
            let residence = self.residence_within::<T>(Method::Native, usize::MAX)?;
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

    fn residence_within<T: Scalar>(&self, method: Method, limit_bytes: usize) -> Result<Residence> {
        Residence::choose::<T>(
            self.harness.backend,
            self.world,
            &self.layout,
            method,
            limit_bytes,
        )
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
}

fn peer<'a, T: Scalar>(
    schedule: &'a Schedule,
    engine: &'a RefCell<Engine<T>>,
    summa: &'a RefCell<Summa<T>>,
) -> Product<'a, T> {
    let multiply = |engine: &mut _| schedule.multiply(engine, summa.borrow().shares());
    product(&schedule.name, schedule.size, engine, multiply).into_peer()
}
