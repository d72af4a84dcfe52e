//! A loaded design: launched again and again over the caller's buffers.

use std::sync::Arc;

use designs::trace::TraceConfig;
use designs::{DecodedDesign, Rounding};

use crate::analysis::Model;
use crate::array::{Array, DESCRIPTOR_WORK};
use crate::buffers::Buffers;
use crate::fault::FaultInjector;
use crate::kernel::{Arithmetic, Numerics};
use crate::processor::MatmulCore;
use crate::sequencer::Sequencer;
use crate::{Analysis, Failure, Fault, Limits, StockKernel};

/// How many times its product's own needs a launch may move before it counts as endless, and
/// the words that it may move on top.
const WORK_FACTOR: f64 = 32.0;
const WORK_ALLOWANCE: f64 = (1 << 24) as f64;

/// How a design is simulated.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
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
    design: ModelledDesign,
    injector: Option<FaultInjector>,
    /// `None` after a launch that failed.
    chip: Option<Chip>,
}

struct Chip {
    array: Array,
    cores: Vec<MatmulCore>,
}

/// A design, and what stands in for its programs.
struct ModelledDesign {
    decoded: Arc<DecodedDesign>,
    model: Model,
    /// The model's kernel, with the user's overrides.
    kernel: StockKernel,
    rounding: Rounding,
    /// The modelled trace, which is the same in every launch.
    trace: Vec<u8>,
}

impl Simulator {
    /// Loads the analysed design. Refuses one that cannot be modelled, or a fault that cannot
    /// apply to it.
    pub fn load(analysis: &Analysis, options: Options) -> Result<Self, Failure> {
        let design = ModelledDesign::new(analysis)?;
        if let Some(fault) = options.fault {
            fault.check(&design.model, &design.kernel)?;
        }
        let injector = options
            .fault
            .map(|fault| FaultInjector::new(fault, options.seed));
        let chip = Some(design.power_on(injector.as_ref()));
        Ok(Self {
            design,
            injector,
            chip,
        })
    }

    /// Runs the stream over `buffers`, the first of which is buffer argument 0.
    pub fn launch(&mut self, buffers: &mut [&mut [u8]], limits: Limits) -> Result<(), Failure> {
        let design = &self.design;
        let afresh = || design.power_on(self.injector.as_ref());
        let mut chip = self.chip.take().unwrap_or_else(afresh);
        let Some(injector) = &mut self.injector else {
            design.run(&mut chip, buffers, limits)?;
            self.chip = Some(chip);
            return Ok(());
        };
        let sizes = design.model.problem.operand_bytes();
        if (0..3).any(|operand| {
            buffers
                .get(operand)
                .is_none_or(|buffer| buffer.len() < sizes[operand])
        }) {
            let shape = design.model.problem.shape;
            return Err(Failure::InapplicableFault(format!(
                "a fault needs buffers that hold the design's whole {shape} product"
            )));
        }
        injector.before(&design.model, &mut chip.cores, buffers);
        let outcome = design.run(&mut chip, buffers, limits);
        injector.restore(buffers);
        outcome?;
        let after_c = design
            .decoded
            .dataflow
            .traces
            .iter()
            .filter(|trace| trace.argument == 2);
        let used = after_c
            .map(|trace| (trace.offset + trace.bytes) as usize)
            .fold(sizes[2], usize::max);
        injector.after(design.model.problem.shape, &design.kernel, buffers[2], used)?;
        self.chip = Some(chip);
        Ok(())
    }

    /// To be called on each copy read back from a buffer, starting at byte `offset`, so that a
    /// fault of reading can act on it.
    pub fn after_read(&mut self, argument: usize, offset: usize, bytes: &mut [u8]) {
        if let Some(injector) = &mut self.injector {
            injector.after_read(argument, offset, bytes);
        }
    }
}

impl ModelledDesign {
    fn new(analysis: &Analysis) -> Result<Self, Failure> {
        let model = analysis
            .model()
            .map_err(|reason| Failure::Unmodelled(reason.to_owned()))?
            .clone();
        let kernel = analysis.declared.overriding(model.kernel);
        if kernel.bfp16 && !kernel.tile.k.is_multiple_of(8) {
            return Err(Failure::Unmodelled(format!(
                "bfp16 needs blocks of 8 along k, but its tile is {}",
                kernel.tile
            )));
        }
        let (dataflow, stream) = (analysis.dataflow(), analysis.design.stream.as_ref());
        let traced = dataflow.traces.first().zip(stream);
        let trace = traced.map_or_else(Vec::new, |(region, stream)| {
            let workload = model.workload(dataflow.generation.target, &kernel);
            workload.capture(&TraceConfig::from_stream(stream), region.bytes as usize)
        });
        Ok(Self {
            decoded: Arc::clone(&analysis.design),
            model,
            kernel,
            rounding: analysis.declared.rounding.unwrap_or(Rounding::Floor),
            trace,
        })
    }

    fn power_on(&self, injector: Option<&FaultInjector>) -> Chip {
        let mut array = Array::new();
        for operation in &self.decoded.configuration.operations {
            array.apply(operation);
        }
        let (kernel, arithmetic) = match injector {
            Some(injector) => injector.core_kernel(self.kernel),
            None => (self.kernel, Arithmetic::Wrapping),
        };
        let numerics = Numerics {
            rounding: self.rounding,
            arithmetic,
        };
        let cores = self
            .model
            .cores
            .iter()
            .map(|ports| MatmulCore::new(ports.clone(), kernel, numerics));
        Chip {
            array,
            cores: cores.collect(),
        }
    }

    fn run(
        &self,
        chip: &mut Chip,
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
            trace_channels: &self.decoded.dataflow.trace_channels,
        };
        sequencer.run(self.decoded.operations())?;
        if let Some(region) = self
            .decoded
            .dataflow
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
