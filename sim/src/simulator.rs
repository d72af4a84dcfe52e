//! A loaded design: launched again and again over the caller's buffers.

use std::sync::Arc;

use designs::DecodedDesign;
use designs::trace::TraceConfig;

use crate::analysis::obstacle;
use crate::array::Array;
use crate::buffers::Buffers;
use crate::executed::ExecutedCore;
use crate::fault::FaultInjector;
use crate::processor::ModelledCores;
use crate::sequencer::Sequencer;
use crate::tracing::Tracer;
use crate::watchdog::Watchdog;
use crate::{Analysis, Failure, Fault, Limits, Report};

/// What plays the cores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cores {
    /// A model of the stock kernel, in a design that is recognised as its matmul.
    #[default]
    Modelled,
    /// The design's own programs.
    Executed,
}

/// How a design is simulated.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// A fault to plant in every launch.
    pub fault: Option<Fault>,
    /// Chooses where the fault strikes.
    pub seed: u64,
    /// What plays the cores.
    pub cores: Cores,
    /// Whether each launch's report has a profile.
    pub profile: bool,
}

/// A simulated NPU with one design loaded.
///
/// Memories, locks, queues, tokens and the cores' progress carry over from one launch to the next,
/// as on the chip. After a launch that fails the design is loaded afresh, as a driver would.
pub struct Simulator {
    design: Arc<DecodedDesign>,
    /// `None` where the programs are executed.
    modelled: Option<ModelledCores>,
    injector: Option<FaultInjector>,
    /// `None` if the design records no trace.
    trace: Option<TraceConfig>,
    profile: bool,
    /// Whether a launch lasts until its output is written, even if the stream does not wait for
    /// that. A product is judged as an NPU may leave it, and so gets no such grace.
    drains: bool,
    /// `None` before the first launch, and after one that failed.
    array: Option<Array>,
}

impl Simulator {
    /// Loads the analysed design. Refuses one that such cores cannot run, or a fault that cannot
    /// apply to it.
    pub fn load(analysis: &Analysis, options: Options) -> Result<Self, Failure> {
        let mut modelled = match options.cores {
            Cores::Modelled => Some(ModelledCores::of(analysis)?),
            Cores::Executed => None,
        };
        let simulator = Self::executing(&analysis.design, options.profile)?;
        let injector = |fault| FaultInjector::new(fault, options.seed, analysis, modelled.as_mut());
        Ok(Self {
            injector: options.fault.map(injector).transpose()?,
            modelled,
            drains: analysis.product.is_err(),
            ..simulator
        })
    }

    /// Loads any design, to execute its programs. Refuses one that needs what the array lacks.
    pub fn executing(design: &Arc<DecodedDesign>, profile: bool) -> Result<Self, Failure> {
        if let Some(reason) = obstacle::in_array(design) {
            return Err(Failure::Unmodelled(reason));
        }
        let traced = design
            .stream
            .as_ref()
            .filter(|_| !design.dataflow.traces.is_empty());
        Ok(Self {
            design: Arc::clone(design),
            modelled: None,
            injector: None,
            trace: traced.map(TraceConfig::from_stream),
            profile,
            drains: true,
            array: None,
        })
    }

    /// Makes the next launch the first after loading.
    pub fn reload(&mut self) {
        self.array = None;
    }

    /// Runs the stream over `buffers`, the first of which is buffer argument 0.
    pub fn launch(&mut self, buffers: &mut [&mut [u8]], limits: Limits) -> Result<Report, Failure> {
        let mut array = match self.array.take() {
            Some(array) => array,
            None => self.power_on(buffers, limits)?,
        };
        if let Some(injector) = &mut self.injector {
            injector.before(&mut array, buffers)?;
        }
        let mut outcome = self.run(&mut array, buffers, limits);
        if let Some(injector) = &mut self.injector {
            injector.restore(buffers);
            outcome = outcome.and_then(|report| {
                injector
                    .after(&self.design.dataflow, buffers)
                    .map(|()| report)
            });
        }
        self.array = outcome.is_ok().then_some(array);
        outcome
    }

    /// To be called on each copy read back from a buffer, starting at byte `offset`, so that a
    /// fault of reading can act on it.
    pub fn after_read(&mut self, argument: usize, offset: usize, bytes: &mut [u8]) {
        if let Some(injector) = &mut self.injector {
            injector.after_read(argument, offset, bytes);
        }
    }

    /// A configured array, whose cores have run up to where they need the first launch.
    fn power_on(&self, buffers: &mut [&mut [u8]], limits: Limits) -> Result<Array, Failure> {
        let target = self.design.dataflow.generation.target;
        let mut array = match &self.modelled {
            Some(modelled) => Array::new(target, |tile| modelled.core(tile, target)),
            None => Array::new(target, |tile| {
                Some(Box::new(ExecutedCore::new(target, tile)))
            }),
        };
        for operation in &self.design.configuration.operations {
            array.apply(operation);
        }
        self.sequencer(&mut array, buffers, limits).idle()?;
        array.take_reports(self.profile);
        Ok(array)
    }

    fn sequencer<'a, 'b>(
        &'a self,
        array: &'a mut Array,
        buffers: &'a mut [&'b mut [u8]],
        limits: Limits<'a>,
    ) -> Sequencer<'a, 'b> {
        let dataflow = &self.design.dataflow;
        Sequencer {
            watchdog: Watchdog::new(limits, dataflow.host_words(), array),
            array,
            buffers: Buffers(buffers),
            trace_channels: &dataflow.trace_channels,
            position: 0,
        }
    }

    fn run(
        &self,
        array: &mut Array,
        buffers: &mut [&mut [u8]],
        limits: Limits,
    ) -> Result<Report, Failure> {
        let dataflow = &self.design.dataflow;
        let target = dataflow.generation.target;
        let tracer = self.trace.as_ref().map(|config| {
            Tracer::new(
                config,
                &dataflow.traces,
                array.registers(),
                target,
                array.now(),
            )
        });
        array.begin_launch(tracer);
        let mut sequencer = self.sequencer(array, buffers, limits);
        sequencer.run(self.design.operations())?;
        if self.drains {
            sequencer.drain()?;
        }
        let (end, (cycles, tracer)) = (sequencer.array.now(), sequencer.array.end_launch());
        sequencer.idle()?;
        for (region, bytes) in tracer.into_iter().flat_map(|tracer| tracer.finish(end)) {
            sequencer.buffers.store_trace(region, &bytes)?;
        }
        let (per_core, profile) = array.take_reports(self.profile);
        Ok(Report {
            cycles,
            per_core,
            profile,
        })
    }
}
