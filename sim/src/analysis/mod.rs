//! Recognises a design as a stock matrix product, without running its programs.
//!
//! The design's dataflow lists the shims' tasks. A short run with labelled words shows what reaches
//! each core (`probe`). Together they say which stock kernel the cores' buffers are laid out for
//! (`stock`) and which product the tasks cut into such tiles (`shape`).

mod cores;
mod geometry;
mod model;
pub(crate) mod obstacle;
mod probe;
mod recognition;
mod shape;
mod stock;
mod warnings;

use std::sync::Arc;

use designs::dataflow::Dataflow;
use designs::{DecodedDesign, Problem, Tile};

pub(crate) use model::Model;

use self::recognition::Recognition;
use crate::timing::Workload;
use crate::{Declared, StockKernel};

/// The product that a design computes. Its cost does not grow with M * K * N.
#[derive(Clone, Debug)]
pub struct Analysis {
    /// The design.
    pub design: Arc<DecodedDesign>,
    /// What the user said of it.
    pub(crate) declared: Declared,
    /// The stock kernel that the cores' buffers are laid out for. The xclbin alone often shows it.
    pub kernel: Option<StockKernel>,
    /// The other kernels that fit just as well, such as a square B in the other layout.
    pub alternatives: Vec<StockKernel>,
    /// The product, or why it cannot be inferred.
    pub problem: Result<Problem, String>,
    /// Signs that the design will not do what its author meant.
    pub warnings: Vec<String>,
    /// Something that the simulator lacks, even if the product is known.
    obstacle: Option<String>,
    model: Result<Model, String>,
}

impl Analysis {
    /// Looks for the stock kernel in `design`, and with a stream for the product too.
    pub fn of(design: &Arc<DecodedDesign>, declared: &Declared) -> Self {
        let Recognition { kernels, mut model } = Recognition::of(design, declared);
        let (dataflow, recognised) = (&design.dataflow, model.as_ref().ok());
        let mut warnings = dataflow.warnings.clone();
        warnings.extend(
            recognised
                .into_iter()
                .flat_map(|model| warnings::of(dataflow, model)),
        );
        let mut obstacle = obstacle::first(design, recognised);
        if let Some(error) = &design.unreadable {
            let reason = format!("its configuration cannot be read: {error}");
            (model, obstacle) = (Err(reason.clone()), Some(reason));
        }
        Self {
            design: Arc::clone(design),
            declared: *declared,
            kernel: kernels.first().copied(),
            alternatives: kernels.into_iter().skip(1).collect(),
            problem: model
                .as_ref()
                .map(|model| model.problem)
                .map_err(String::clone),
            warnings,
            obstacle,
            model,
        }
    }

    /// How the design moves its data.
    pub fn dataflow(&self) -> &Dataflow {
        &self.design.dataflow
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
        Some(model.workload(self.dataflow().generation.target, &model.kernel))
    }

    pub(crate) fn model(&self) -> Result<&Model, &str> {
        match &self.obstacle {
            Some(reason) => Err(reason),
            None => self.model.as_ref().map_err(String::as_str),
        }
    }
}
