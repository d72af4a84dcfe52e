//! One rank's course through the benchmark: lay out, time, verify, save and compare.

use std::time::{Duration, Instant};

use files::npy::Storable;
use kernels::Scalar;
use kernels::cuda::gemm::ProfilerRange;
use measure::observer::Observer;
use measure::record::{Measurement, Record, Verification};
use measure::{Call, Result, measure};

use super::compare::Schedule;
use super::engine::{Clock, Engine, Residence};
use super::inputs::{Init, Operand};
use super::layout::Layout;
use super::summa::Summa;
use super::verify::{LISTED_MISMATCHES, Verifier};
use super::{Benchmark, Fault, Progress, World, placement, save, work};
use crate::gpu::Backend;

/// The k of a step on the CPU: about one cache block of the `gemm` crate.
const CPU_PANEL_DEPTH: usize = 512;
/// On GPUs there are about this many steps, as nothing hides the first one's broadcast...
const GPU_STEPS: usize = 16;
/// ...within these depths. Shallower calls are slower, and deeper ones only take more memory.
const GPU_PANEL_DEPTHS: (usize, usize) = (512, 8192);

pub(super) struct Run<'a> {
    benchmark: &'a Benchmark,
    world: &'a World,
    backend: Backend,
    layout: Layout,
    /// Set on the rank that is to have it.
    fault: Option<Fault>,
    observer: &'a dyn Observer,
    progress: &'a dyn Fn(Progress),
}

impl<'a> Run<'a> {
    pub(super) fn new(
        benchmark: &'a Benchmark,
        world: &'a World,
        backend: Backend,
        observer: &'a dyn Observer,
        progress: &'a dyn Fn(Progress),
    ) -> Self {
        let Benchmark { size, tile, .. } = *benchmark;
        let panel_depth = match backend {
            Backend::Cpu => CPU_PANEL_DEPTH,
            Backend::Cuda(_) => (size.k / GPU_STEPS).clamp(GPU_PANEL_DEPTHS.0, GPU_PANEL_DEPTHS.1),
        };
        let layout = Layout::new(size, tile, panel_depth, world.rank(), world.size());
        let fault = benchmark.fault.filter(|_| Fault::strikes(&layout));
        Self {
            benchmark,
            world,
            backend,
            layout,
            fault,
            observer,
            progress,
        }
    }

    pub(super) fn execute<T: Scalar + Storable>(&self, record: &mut Record) -> Result<()> {
        let (
            &Benchmark {
                size, init, seed, ..
            },
            layout,
        ) = (self.benchmark, self.layout);
        let verifier = Verifier { layout, init, seed };
        verifier.check_is_meaningful::<T>(self.observer)?;
        self.require_host_memory::<T>(&verifier)?;
        let limit = self.benchmark.device_memory;
        if let (Some(_), Backend::Cpu) = (limit, &self.backend) {
            self.observer
                .warn("--device-memory has no effect on the CPU");
        }
        let residence = self.residence_within::<T>(limit.unwrap_or(usize::MAX))?;
        self.announce(&residence, record);

        let operands = Operand::pair::<T>(init, seed, size.k);
        let mut summa = Summa::<T>::new(self.world, layout, operands, &residence)?;
        let mut engine = Engine::new(&residence, &layout, summa.shares())?;
        let mut others = self.schedules_to_compare();
        // A card's clock wanders by several percent within a second. So the monolithic call takes
        // turns with ours wherever one engine can run both.
        let in_turn = match residence {
            Residence::Streamed(..) => None,
            _ => others.next(),
        };
        record.results = self.time(&mut summa, &mut engine, in_turn)?;

        let c = engine.result()?;
        if let Some(fault) = self.fault {
            fault.spoil(c, &layout)?;
        }
        self.judge(&verifier, c, record)?;
        if let Some(folder) = &self.benchmark.save {
            save::save(folder, self.world, &layout, operands, c)?;
        }
        drop(engine);
        for schedule in others {
            let Some(result) = self.time_alone(&schedule, summa.shares())? else {
                self.observer
                    .warn("--compare is skipped: the matrices do not fit the GPU");
                break;
            };
            record.results.push(result);
        }
        Ok(())
    }

    fn schedules_to_compare(&self) -> impl Iterator<Item = Schedule> {
        let (asked, alone) = (self.benchmark.compare, self.world.size() == 1);
        if asked && !alone {
            self.observer
                .warn("--compare is skipped: no rank holds the whole matrices");
        }
        Schedule::both(&self.layout, &self.backend)
            .into_iter()
            .filter(move |_| asked && alone)
    }

    fn require_host_memory<T: Scalar>(&self, verifier: &Verifier) -> Result<()> {
        let (layout, size) = (&self.layout, self.layout.size);
        let lens = layout
            .share_lens()
            .into_iter()
            .chain([layout.visitor_len()]);
        let matrices = lens.map(|len| len as f64).sum::<f64>() * size_of::<T>() as f64;
        let indices = (size.k * size_of::<u32>()) as f64;
        let what = format!(
            "a {}x{}x{} product in {}",
            size.m,
            size.n,
            size.k,
            T::PRECISION
        );
        placement::require_host_memory(
            matrices + indices + verifier.bytes_needed(),
            &what,
            self.world,
        )
    }

    fn residence_within<T>(&self, limit_bytes: usize) -> Result<Residence> {
        let Backend::Cuda(gpu) = &self.backend else {
            return Ok(Residence::Host);
        };
        let budget = placement::device_budget(gpu, self.world)?;
        Residence::on_card::<T>(gpu, &self.layout, budget.min(limit_bytes))
    }

    fn announce(&self, residence: &Residence, record: &mut Record) {
        let (grid, steps) = (self.layout.grid, self.layout.stages().count());
        let plural = if steps == 1 { "" } else { "s" };
        let schedule = &format!("{steps} step{plural}, {}", residence.describe());
        record
            .details
            .set("grid", grid)
            .set("steps", steps)
            .set("streamed", matches!(residence, Residence::Streamed(..)))
            .set("schedule", schedule);
        let device = &self.backend.info().name;
        (self.progress)(Progress::Planned {
            device,
            grid,
            schedule,
        });
    }

    /// Each sample runs from a barrier until the slowest rank's device has finished.
    fn time<T: Scalar>(
        &self,
        summa: &mut Summa<T>,
        engine: &mut Engine<T>,
        in_turn: Option<Schedule>,
    ) -> Result<Vec<Measurement>> {
        let (plan, clock) = (self.benchmark.plan, Clock::new(&self.backend)?);
        let (mut profiled, mut in_turn_us) = (None, Vec::new());
        let samples = measure(plan, "tiled", self.observer, |call| {
            if let (Call::Timed(0), Backend::Cuda(gpu)) = (call, &self.backend) {
                profiled = Some(ProfilerRange::start(gpu)?);
            }
            if let Some(schedule) = &in_turn {
                let time = clock.time(|| schedule.multiply(engine, summa.shares()))?;
                if let Call::Timed(_) = call {
                    in_turn_us.push(time.as_nanos() as f64 / 1e3);
                }
            }
            if matches!(call, Call::Timed(index) if index + 1 == plan.iterations) {
                engine.poison()?;
            }
            self.world.barrier()?;
            let own = clock.time(|| summa.multiply(engine, self.fault))?;
            let slowest = self.slowest(own)?;
            if let Call::Timed(index) = call {
                (self.progress)(Progress::Timed(index, slowest));
            }
            Ok(slowest)
        })?;
        drop(profiled);
        let ours = <Measurement>::new(
            "tiled",
            samples.hot_us,
            work(self.layout.size, T::PRECISION),
        );
        let other = in_turn.and_then(|schedule| schedule.result(in_turn_us, T::PRECISION));
        Ok(ours.into_iter().chain(other).collect())
    }

    fn slowest(&self, own: Duration) -> Result<Duration> {
        let nanoseconds = self.world.all_gather(own.as_nanos() as u64)?;
        Ok(Duration::from_nanos(
            nanoseconds.into_iter().max().unwrap_or(0),
        ))
    }

    /// Every rank gets the verdict, and rank 0 the mismatches too.
    fn judge<T: Scalar>(&self, verifier: &Verifier, c: &[T], record: &mut Record) -> Result<()> {
        let began = Instant::now();
        let findings = verifier.check(c);
        let seconds = self.slowest(began.elapsed())?.as_secs_f64();
        let errors: u64 = self.world.all_gather(findings.errors)?.iter().sum();
        let checked: u64 = self.world.all_gather(c.len() as u64)?.iter().sum();
        let lines: String = findings
            .mismatches
            .iter()
            .flat_map(|line| [line, "\n"])
            .collect();
        let lines = self.world.gather(lines.as_bytes())?.concat();

        let mode = match verifier.init {
            Init::Exact => "stochastic",
            Init::Constant => "full",
        };
        let mut verification = <Verification>::new(mode, errors, seconds);
        verification.details.set("checked", checked);
        record.judge(verification);
        if errors > 0 {
            let lines = String::from_utf8_lossy(&lines);
            let listed: Vec<&str> = lines.lines().take(LISTED_MISMATCHES).collect();
            record.failure = Some(format!(
                "{}\nWrong elements: at least {errors} of {checked}",
                listed.join("\n")
            ));
        }
        Ok(())
    }

    /// Needs the whole product on the device, so `--device-memory` is lifted. `None` if it is too large.
    fn time_alone<T: Scalar>(
        &self,
        schedule: &Schedule,
        shares: [&[T]; 2],
    ) -> Result<Option<Measurement>> {
        let residence = self.residence_within::<T>(usize::MAX)?;
        if matches!(residence, Residence::Streamed(..)) {
            return Ok(None);
        }
        let mut engine = Engine::new(&residence, &self.layout, shares)?;
        let clock = Clock::new(&self.backend)?;
        let samples = measure(self.benchmark.plan, &schedule.name, self.observer, |_| {
            clock.time(|| schedule.multiply(&mut engine, shares))
        })?;
        Ok(schedule.result(samples.hot_us, T::PRECISION))
    }
}
