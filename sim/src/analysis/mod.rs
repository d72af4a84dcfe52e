//! What a design is, read from its descriptors and routes without running its programs.
//!
//! A dry run of the stream lists the shims' tasks (`survey`). A short run with labelled words
//! shows what reaches each core (`probe`). Together they say which stock kernel the cores' buffers
//! are laid out for (`stock`) and which product the tasks cut into such tiles (`shape`).

mod cores;
mod generation;
mod geometry;
mod model;
mod probe;
mod script;
mod shape;
mod stock;
mod survey;
mod traffic;

use std::collections::BTreeMap;

use designs::registers::Direction;
use designs::{Configuration, Operation, Problem, Stream, Tile, Xclbin};

pub use generation::Generation;
pub(crate) use model::Model;

use self::geometry::Geometry;
use self::probe::Sampled;
use self::survey::Survey;
use crate::timing::Workload;
use crate::{Declared, Endpoint, Kernel, Route};

/// How a launch uses one host buffer, trace aside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Argument {
    /// The buffer, counted from 0 (A).
    pub index: usize,
    /// Whether a descriptor reads it.
    pub read: bool,
    /// Whether a descriptor writes it.
    pub written: bool,
    /// One past the highest byte that a descriptor touches.
    pub bytes: u64,
    /// The bytes read and written, counting each time.
    pub bytes_moved: u64,
}

/// Where a launch can write trace packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceRegion {
    /// The shim channel that receives them.
    pub channel: Endpoint,
    /// The buffer, counted from 0 (A).
    pub argument: usize,
    /// Bytes from the buffer's start.
    pub offset: u64,
    /// What the descriptor can write, which may be more than the design's author asked for.
    pub bytes: u64,
}

/// All that can be told about a design. Its cost does not grow with M * K * N.
#[derive(Clone, Debug)]
pub struct Analysis {
    /// The device that it was built for.
    pub generation: Generation,
    /// The cores that are enabled.
    pub cores: Vec<Tile>,
    /// The circuit routes between DMA channels.
    pub routes: Vec<Route>,
    /// The buffers that the stream reads or writes, in order.
    pub arguments: Vec<Argument>,
    /// Where trace goes; empty if the stream records none.
    pub traces: Vec<TraceRegion>,
    /// The words that each DMA channel moves in a launch.
    pub traffic: BTreeMap<Endpoint, u64>,
    /// The stock kernel that the cores' buffers are laid out for. The xclbin alone often shows it.
    pub kernel: Option<Kernel>,
    /// The other kernels that fit just as well, such as a square B in the other layout.
    pub alternatives: Vec<Kernel>,
    /// The product, or why it cannot be inferred.
    pub problem: Result<Problem, String>,
    /// Signs that the design will not do what its author meant.
    pub warnings: Vec<String>,
    /// Something that the simulator lacks, even if the product is known.
    obstacle: Option<String>,
    model: Option<Model>,
    pub(crate) trace_channels: Vec<Endpoint>,
}

impl Analysis {
    /// Analyses the configuration that `xclbin` loads for `kernel`, with a stream if there is one.
    pub fn of(
        xclbin: &Xclbin,
        kernel: &designs::Kernel,
        stream: Option<&Stream>,
        declared: &Declared,
    ) -> Self {
        let configuration = xclbin.configuration(kernel);
        let generation = Generation::of(Some(xclbin), configuration.as_ref().ok(), stream);
        let nothing = Configuration {
            operations: Vec::new(),
        };
        let mut analysis = Self::of_configuration(
            configuration.as_ref().unwrap_or(&nothing),
            stream,
            generation,
            declared,
        );
        if let Err(error) = configuration {
            analysis.problem = Err(format!("its configuration cannot be read: {error}"));
            (analysis.obstacle, analysis.model) = (None, None);
        }
        analysis
    }

    /// Analyses a bare configuration, as a driver sees it.
    pub fn of_configuration(
        configuration: &Configuration,
        stream: Option<&Stream>,
        generation: Generation,
        declared: &Declared,
    ) -> Self {
        let operations = stream.map_or(&[][..], Stream::operations);
        let survey = Survey::of(&configuration.operations, operations);
        let mut analysis = Self {
            generation,
            cores: survey.cores.clone(),
            routes: survey.routes.clone(),
            arguments: survey.arguments(),
            traces: survey.traces(),
            traffic: traffic::words_by_channel(&survey),
            kernel: None,
            alternatives: Vec::new(),
            problem: Err(String::new()),
            warnings: Vec::new(),
            obstacle: survey.obstacle.clone(),
            model: None,
            trace_channels: survey.trace_channels(),
        };
        let setup = configuration
            .operations
            .iter()
            .chain(survey::split_at_first_wait(operations).0);
        let model = analysis.recognise(&survey, setup, stream.is_some(), declared);
        analysis.problem = model
            .as_ref()
            .map(|model| model.problem)
            .map_err(String::clone);
        analysis.model = model.ok();
        analysis.check_parameters(&survey);
        analysis.warn(&survey);
        analysis
    }

    /// Why the simulator cannot run this design, if it cannot.
    pub fn unmodelled(&self) -> Option<&str> {
        self.model().err()
    }

    /// The core that computes the element of C at `row` and `column`.
    pub fn producer(&self, row: usize, column: usize) -> Option<Tile> {
        self.model.as_ref()?.producer(row, column)
    }

    /// What the cycle model needs, if the simulator can run the design.
    pub fn workload(&self) -> Option<Workload> {
        let model = self.model().ok()?;
        Some(model.workload(self.generation.target, &model.kernel))
    }

    pub(crate) fn model(&self) -> Result<&Model, &str> {
        match (&self.obstacle, &self.model) {
            (Some(reason), _) => Err(reason),
            (None, Some(model)) => Ok(model),
            (None, None) => Err(self.problem.as_ref().err().map_or("", String::as_str)),
        }
    }

    /// Finds the kernel, which it keeps in any case, and then the product.
    fn recognise<'a>(
        &mut self,
        survey: &Survey,
        setup: impl Iterator<Item = &'a Operation>,
        has_stream: bool,
        declared: &Declared,
    ) -> Result<Model, String> {
        let target = self.generation.target;
        let fit = sample_cores(survey, setup);
        if let Ok((_, kernels)) = &fit {
            let readings: Vec<_> = kernels.iter().map(|&kernel| (kernel, ())).collect();
            if let Some(((kernel, ()), tied)) =
                shape::choose(&readings, |_, ()| 0, target, declared)
            {
                self.settle_on(kernel, tied);
            }
        }
        if !has_stream {
            return Err(fit.err().unwrap_or_else(|| {
                "M, K and N are in the instruction stream, and none was given".to_owned()
            }));
        }
        let arguments = shape::operand_arguments(&self.arguments)?;
        let (cores, kernels) = fit?;
        let geometry = Geometry {
            survey,
            cores: &cores,
        };
        let (mut readings, mut reason) = (Vec::new(), String::new());
        for kernel in kernels {
            match shape::products(geometry, &kernel, &arguments) {
                Ok(problems) => {
                    readings.extend(problems.into_iter().map(|problem| (kernel, problem)))
                }
                Err(why) if self.kernel == Some(kernel) => reason = why,
                Err(_) => {}
            }
        }
        let score = |kernel: &Kernel, problem| shape::score(geometry, kernel, &problem, &arguments);
        let ((kernel, problem), tied) =
            shape::choose(&readings, score, target, declared).ok_or(reason)?;
        self.settle_on(kernel, tied);
        Ok(Model::new(geometry, kernel, problem))
    }

    fn settle_on(&mut self, kernel: Kernel, mut tied: Vec<Kernel>) {
        tied.dedup();
        tied.retain(|other| *other != kernel);
        (self.kernel, self.alternatives) = (Some(kernel), tied);
    }

    /// A stream that hands the cores run-time parameters must give them K/k, as IRON's does.
    /// Otherwise they would loop another number of times than the modelled kernel, or do more.
    fn check_parameters(&mut self, survey: &Survey) {
        let Some(model) = &self.model else { return };
        let steps = model.steps();
        let misled = survey
            .parameters
            .iter()
            .find(|(_, words)| !words.iter().any(|&word| word as usize == steps));
        if let Some((tile, words)) = misled {
            self.obstacle.get_or_insert(format!(
                "the stream gives {tile} the run-time parameters {words:?}, and none is the {steps} k-tiles that its transfers hold"
            ));
        }
    }

    fn warn(&mut self, survey: &Survey) {
        if self.generation.mixed {
            self.warnings.push(
                "the instruction stream is for npu2, but the core programs look like npu1's"
                    .to_owned(),
            );
        }
        let Some(Model {
            kernel, problem, ..
        }) = &self.model
        else {
            return;
        };
        let target = self.generation.target;
        if self.generation.certain && stock::target_of(kernel) != Some(target) {
            self.warnings.push(format!(
                "the design is for {target}, but its {} micro-tile is the other generation's for {}",
                kernel.micro_tile, kernel.dtype_in
            ));
        }
        for ((argument, bytes), name) in self
            .arguments
            .iter()
            .zip(problem.operand_bytes())
            .zip(stock::OPERANDS)
        {
            if argument.bytes != bytes as u64 {
                self.warnings.push(format!(
                    "the descriptors of {name} reach byte {}, but the rest of the design is a {} product, whose {name} has {bytes} bytes",
                    argument.bytes, problem.shape
                ));
            }
        }
        let unawaited = survey.scripts.iter().find(|(endpoint, script)| {
            endpoint.channel.direction == Direction::S2mm
                && script.words > 0
                && !script.is_awaited_to_the_end()
        });
        if let Some((endpoint, _)) = unawaited {
            self.warnings.push(format!("the stream does not wait for the last task of {endpoint}, so a launch can end before C is complete"));
        }
    }
}

/// The working cores with their samples, inputs in the order A, B, and the kernels that fit them.
fn sample_cores<'a>(
    survey: &Survey,
    setup: impl Iterator<Item = &'a Operation>,
) -> Result<(Vec<Sampled>, Vec<Kernel>), String> {
    let mut cores = probe::probe(setup, cores::working_cores(survey)?);
    let order_is_known = cores::order_inputs(survey, &mut cores)?;
    let mut kernels = stock::fitting_kernels(Geometry {
        survey,
        cores: &cores,
    });
    if kernels.is_err() && !order_is_known {
        cores.iter_mut().for_each(Sampled::swap_inputs);
        kernels = stock::fitting_kernels(Geometry {
            survey,
            cores: &cores,
        })
        .or(kernels);
    }
    Ok((cores, kernels?))
}
