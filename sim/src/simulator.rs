//! A loaded design: launched again and again over the caller's buffers.

use designs::trace::TraceConfig;
use designs::{Configuration, Rounding, Stream, Target};

use crate::analysis::Model;
use crate::array::{Array, DESCRIPTOR_WORK};
use crate::buffers::Buffers;
use crate::fault::Saboteur;
use crate::kernel::{Arithmetic, Numerics};
use crate::processor::MatmulCore;
use crate::sequencer::Sequencer;
use crate::{Analysis, Declared, Failure, Fault, Generation, Kernel, Limits};

/// How many times its product's own needs a launch may move before it counts as endless, and
/// the words that it may move on top.
const WORK_FACTOR: f64 = 32.0;
const WORK_ALLOWANCE: f64 = (1 << 24) as f64;

/// How a design is simulated.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// What the user says about types and numerics.
    pub declared: Declared,
    /// The device, if the caller knows more than the configuration and the stream show.
    pub target: Option<Target>,
    /// A fault to plant in every launch.
    pub fault: Option<Fault>,
    /// Chooses where the fault strikes.
    pub seed: u64,
}

/// A simulated NPU with one design loaded.
///
/// Locks, queues, tokens and the cores' progress carry over from one launch to the next, as on
/// the chip. After a launch that fails the design is loaded afresh, as a driver would.
pub struct Simulator {
    configuration: Configuration,
    options: Options,
    saboteur: Option<Saboteur>,
    plan: Option<Plan>,
    /// `None` before the first launch and after one that failed.
    chip: Option<Chip>,
}

struct Chip {
    array: Array,
    cores: Vec<MatmulCore>,
}

/// What is worked out once for each stream.
struct Plan {
    words: Vec<u32>,
    analysis: Analysis,
    model: Model,
    /// The model's kernel, with the user's overrides.
    kernel: Kernel,
    /// The modelled trace, which is the same in every launch.
    trace: Vec<u8>,
}

impl Simulator {
    /// Loads a design. Whether it can be modelled shows only with its stream.
    pub fn load(configuration: &Configuration, options: Options) -> Self {
        let saboteur = options
            .fault
            .map(|fault| Saboteur::new(fault, options.seed));
        Self {
            configuration: configuration.clone(),
            options,
            saboteur,
            plan: None,
            chip: None,
        }
    }

    /// Does the work that only the first launch of `stream` needs, and refuses what it would:
    /// a design that cannot be modelled, or a fault that cannot apply.
    pub fn prepare(&mut self, stream: &Stream) -> Result<(), Failure> {
        if self
            .plan
            .as_ref()
            .is_none_or(|plan| plan.words != stream.words())
        {
            let plan = Plan::new(&self.configuration, stream, &self.options)?;
            let same_cores =
                |old: &Plan| old.kernel == plan.kernel && old.model.cores == plan.model.cores;
            if !self.plan.as_ref().is_some_and(same_cores) {
                self.chip = None;
            }
            self.plan = Some(plan);
        }
        if let (None, Some(plan)) = (&self.chip, &self.plan) {
            self.chip = Some(self.power_on(plan));
        }
        Ok(())
    }

    /// Runs `stream` over `buffers`, the first of which is buffer argument 0.
    pub fn launch(
        &mut self,
        stream: &Stream,
        buffers: &mut [&mut [u8]],
        limits: Limits,
    ) -> Result<(), Failure> {
        self.prepare(stream)?;
        let (Some(plan), Some(mut chip)) = (&self.plan, self.chip.take()) else {
            unreachable!("a prepared simulator has a plan and a chip");
        };
        let Some(saboteur) = &mut self.saboteur else {
            plan.run(&mut chip, stream, buffers, limits)?;
            self.chip = Some(chip);
            return Ok(());
        };
        let sizes = plan.model.problem.operand_bytes();
        if (0..3).any(|operand| {
            buffers
                .get(operand)
                .is_none_or(|buffer| buffer.len() < sizes[operand])
        }) {
            let shape = plan.model.problem.shape;
            return Err(Failure::InapplicableFault(format!(
                "a fault needs buffers that hold the design's whole {shape} product"
            )));
        }
        saboteur.before(&plan.model, &mut chip.cores, buffers);
        let outcome = plan.run(&mut chip, stream, buffers, limits);
        saboteur.restore(buffers);
        outcome?;
        let after_c = plan
            .analysis
            .traces
            .iter()
            .filter(|trace| trace.argument == 2);
        let used = after_c
            .map(|trace| (trace.offset + trace.bytes) as usize)
            .fold(sizes[2], usize::max);
        saboteur.after(plan.model.problem.shape, &plan.kernel, buffers[2], used)?;
        self.chip = Some(chip);
        Ok(())
    }

    /// To be called on each copy read back from a buffer, starting at byte `offset`, so that a
    /// fault of reading can act on it.
    pub fn after_read(&mut self, argument: usize, offset: usize, bytes: &mut [u8]) {
        if let Some(saboteur) = &mut self.saboteur {
            saboteur.after_read(argument, offset, bytes);
        }
    }

    fn power_on(&self, plan: &Plan) -> Chip {
        let mut array = Array::new();
        for operation in &self.configuration.operations {
            array.apply(operation);
        }
        let (kernel, arithmetic) = match &self.saboteur {
            Some(saboteur) => saboteur.core_kernel(plan.kernel),
            None => (plan.kernel, Arithmetic::Wrapping),
        };
        let rounding = self.options.declared.rounding.unwrap_or(Rounding::Floor);
        let numerics = Numerics {
            rounding,
            arithmetic,
        };
        let cores = plan
            .model
            .cores
            .iter()
            .map(|ports| MatmulCore::new(ports.clone(), kernel, numerics));
        Chip {
            array,
            cores: cores.collect(),
        }
    }
}

impl Plan {
    fn new(
        configuration: &Configuration,
        stream: &Stream,
        options: &Options,
    ) -> Result<Self, Failure> {
        let mut generation = Generation::of(None, Some(configuration), Some(stream));
        generation.target = options.target.unwrap_or(generation.target);
        let analysis =
            Analysis::of_configuration(configuration, Some(stream), generation, &options.declared);
        let model = analysis
            .model()
            .map_err(|reason| Failure::Unmodelled(reason.to_owned()))?
            .clone();
        let kernel = options.declared.overriding(model.kernel);
        if kernel.bfp16 && !kernel.tile.k.is_multiple_of(8) {
            return Err(Failure::Unmodelled(format!(
                "bfp16 needs blocks of 8 along k, but its tile is {}",
                kernel.tile
            )));
        }
        if let Some(fault) = options.fault {
            fault.check(&model, &kernel)?;
        }
        let trace = analysis.traces.first().map_or_else(Vec::new, |region| {
            let workload = model.workload(analysis.generation.target, &kernel);
            workload.capture(&TraceConfig::from_stream(stream), region.bytes as usize)
        });
        Ok(Self {
            words: stream.words().to_vec(),
            analysis,
            model,
            kernel,
            trace,
        })
    }

    fn run(
        &self,
        chip: &mut Chip,
        stream: &Stream,
        buffers: &mut [&mut [u8]],
        limits: Limits,
    ) -> Result<(), Failure> {
        for core in &mut chip.cores {
            core.steps = self.model.steps();
        }
        let mut sequencer = Sequencer {
            array: &mut chip.array,
            cores: &mut chip.cores,
            buffers: Buffers(buffers),
            limits,
            work_limit: self.work_limit(),
            trace_channels: &self.analysis.trace_channels,
        };
        sequencer.run(stream.operations())?;
        if let Some(region) = self
            .analysis
            .traces
            .first()
            .filter(|_| !self.trace.is_empty())
        {
            let start = region.offset as usize;
            sequencer
                .buffers
                .span(
                    region.channel,
                    region.argument,
                    start,
                    start + self.trace.len(),
                )?
                .copy_from_slice(&self.trace);
        }
        Ok(())
    }

    fn work_limit(&self) -> u64 {
        let products = self.model.problem.shape.macs() / self.kernel.tile.macs();
        let tiles = self
            .kernel
            .tilings()
            .map(|tiling| tiling.words() as u64 + DESCRIPTOR_WORK);
        (WORK_FACTOR * products * tiles.iter().sum::<u64>() as f64 + WORK_ALLOWANCE) as u64
    }
}
