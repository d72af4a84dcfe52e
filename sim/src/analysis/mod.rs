//! What a design is, read from its descriptors and routes without running its programs.
//!
//! A dry run of the stream lists the shims' tasks (`survey`). A short run with labelled words
//! shows what reaches each core (`probe`). Together they say which stock kernel the cores' buffers
//! are laid out for (`stock`) and which product the tasks cut into such tiles (`shape`).

mod cores;
mod doubts;
mod generation;
mod geometry;
mod model;
mod probe;
mod recognition;
mod script;
mod shape;
mod stock;
mod survey;
mod traffic;

use std::collections::BTreeMap;

use designs::{Configuration, Problem, Stream, Tile, Xclbin};

pub use generation::Generation;
pub(crate) use model::Model;

use self::recognition::Recognition;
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
    model: Result<Model, String>,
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
            let reason = format!("its configuration cannot be read: {error}");
            (analysis.problem, analysis.obstacle) = (Err(reason.clone()), Some(reason));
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
        let setup = survey::split_at_first_wait(operations).0;
        let setup = configuration.operations.iter().chain(setup);
        let arguments = survey.arguments();
        let Recognition { kernels, model } = Recognition::of(
            &survey,
            setup,
            stream.map(|_| &arguments[..]),
            generation.target,
            declared,
        );
        let recognised = model.as_ref().ok();
        Self {
            traces: survey.traces(),
            traffic: traffic::words_by_channel(&survey),
            kernel: kernels.first().copied(),
            alternatives: kernels.into_iter().skip(1).collect(),
            problem: model
                .as_ref()
                .map(|model| model.problem)
                .map_err(String::clone),
            warnings: doubts::warnings(&survey, &generation, &arguments, recognised),
            obstacle: doubts::obstacle(&survey, recognised),
            model,
            trace_channels: survey.trace_channels(),
            generation,
            arguments,
            cores: survey.cores,
            routes: survey.routes,
        }
    }

    /// Why the simulator cannot run this design, if it cannot.
    pub fn unmodelled(&self) -> Option<&str> {
        self.model().err()
    }

    /// The core that computes the element of C at `row` and `column`.
    pub fn producer(&self, row: usize, column: usize) -> Option<Tile> {
        self.model.as_ref().ok()?.producer(row, column)
    }

    /// What the cycle model needs, if the simulator can run the design.
    pub fn workload(&self) -> Option<Workload> {
        let model = self.model().ok()?;
        Some(model.workload(self.generation.target, &model.kernel))
    }

    pub(crate) fn model(&self) -> Result<&Model, &str> {
        match &self.obstacle {
            Some(reason) => Err(reason),
            None => self.model.as_ref().map_err(String::as_str),
        }
    }
}
