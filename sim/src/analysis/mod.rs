//! Finds the matrix product in a design.
//!
//! The design's dataflow lists the shims' tasks. A short run with labelled words shows what reaches
//! each core (`probe`). Together they say which stock kernel the cores' buffers are laid out for
//! (`stock`) and which product the tasks cut into such tiles (`shape`). Failing that, they may
//! show a product of another kind (`any_product`), which only the cores' own programs can compute.

mod any_product;
mod block;
mod cores;
mod element_wise;
mod geometry;
mod model;
pub(crate) mod obstacle;
mod packed;
mod probe;
mod producers;
mod product;
mod recognition;
mod shape;
mod stock;
mod warnings;

use std::sync::Arc;

use designs::dataflow::Dataflow;
use designs::program::Arithmetic;
use designs::{DecodedDesign, Dtype, Problem, Rounding, Tile};

pub(crate) use model::Model;
pub use product::{Product, Unknown};

use self::geometry::Geometry;
use self::probe::Sampled;
use self::producers::Producers;
use self::recognition::{NO_STREAM, Preference, Recognition};
use crate::timing::Workload;
use crate::{Declared, StockKernel};

/// The buffers of A, B and C in a stock design.
pub const STOCK_ARGUMENTS: [usize; 3] = [0, 1, 2];

/// The product that a design computes. Its cost does not grow with M * K * N.
#[derive(Clone, Debug)]
pub struct Analysis {
    /// The design.
    pub design: Arc<DecodedDesign>,
    /// What the user said of it.
    pub(crate) declared: Declared,
    /// What its programs say.
    pub shown: Arithmetic,
    /// The kernel that the cores' buffers are laid out for. The xclbin alone often shows it.
    pub kernel: Option<StockKernel>,
    /// The other kernels that fit just as well, such as a square B in the other layout.
    pub alternatives: Vec<StockKernel>,
    /// The product, or why it cannot be inferred.
    pub product: Result<Product, Unknown>,
    /// Signs that the design will not do what its author meant.
    pub warnings: Vec<String>,
    /// Something that the simulator lacks, even if the product is known.
    obstacle: Option<String>,
    model: Result<Model, String>,
    producers: Option<Producers>,
}

impl Analysis {
    /// Looks for the kernel in `design`, and with a stream for the product too.
    pub fn of(design: &Arc<DecodedDesign>, declared: &Declared) -> Self {
        let (dataflow, shown) = (&design.dataflow, design.arithmetic());
        let (ports, odd_core) = cores::working_cores(dataflow);
        let mut cores = probe::probe(design.setup(), ports);
        let preference = Preference {
            target: dataflow.generation.target,
            declared,
            shown: &shown.into(),
        };
        let stock = Recognition::of(design, &mut cores, odd_core, &preference);
        let mut analysis = Self {
            design: Arc::clone(design),
            declared: Declared {
                rounding: declared.rounding.or(shown.rounding),
                ..*declared
            },
            shown,
            kernel: stock.kernels.first().copied(),
            alternatives: stock.kernels.into_iter().skip(1).collect(),
            product: (stock.model.as_ref())
                .map(Model::product)
                .map_err(|reason| Unknown::NoProduct(reason.clone())),
            warnings: dataflow.warnings.clone(),
            obstacle: None,
            model: stock.model,
            producers: None,
        };
        if let Some(error) = &design.unreadable {
            let reason = format!("its configuration cannot be read: {error}");
            (analysis.model, analysis.obstacle) = (Err(reason.clone()), Some(reason));
        }
        if !stock.is_coherent {
            analysis.look_for_another_product(&cores);
        }
        let recognised = analysis.model.as_ref().ok();
        let warnings = recognised.map(|model| warnings::of(dataflow, model));
        analysis.warnings.extend(warnings.into_iter().flatten());
        analysis.obstacle = analysis.obstacle.or(obstacle::first(design, recognised));
        analysis.producers = analysis.product.as_ref().ok().and_then(|product| {
            let geometry = Geometry {
                dataflow,
                cores: &cores,
                arguments: product.arguments,
            };
            Producers::new(geometry, &product.problem, product.tile?)
        });
        analysis
    }

    /// For a design that is not the stock one, or is so only with its inputs exchanged.
    fn look_for_another_product(&mut self, cores: &[Sampled]) {
        if self.design.stream.is_none() {
            self.product = Err(Unknown::NoProduct(NO_STREAM.into()));
            return;
        }
        let found = any_product::find(&self.design, cores, &self.declared, self.shown);
        let certain = found.as_ref().ok().filter(|reading| reading.is_certain);
        let has_stock_arguments = shape::operand_arguments(&self.dataflow().buffers).is_ok();
        match (&self.model, self.kernel) {
            (Ok(_), _) if certain.is_none_or(|it| it.product.arguments == STOCK_ARGUMENTS) => {
                return;
            }
            (Ok(_), _) => self.model = Err("B comes before A in its arguments".into()),
            (Err(reason), Some(kernel)) if certain.is_none() && has_stock_arguments => {
                let reason =
                    format!("{reason}: the two files may not be a pair, but from different builds");
                let warning = format!("the xclbin has cores for the stock kernel, but {reason}");
                self.warnings.push(warning);
                self.model = Err(reason);
                // The xclbin's kernel stands, and settles the types.
                let types = Arithmetic {
                    dtype_in: Some(kernel.dtype_in),
                    dtype_out: Some(kernel.dtype_out),
                    micro_tile: Some(kernel.micro_tile),
                    ..self.shown
                };
                let found = any_product::find(&self.design, &[], &self.declared, types);
                self.product = found.map(|it| it.product).or(self.product.clone());
                return;
            }
            (Err(_), _) => {}
        }
        self.warnings
            .extend(warnings::of_another(&found, self.shown));
        self.product = found.map(|reading| reading.product);
        if let Ok(product) = &self.product {
            self.alternatives.clear();
            self.kernel = product.tile.map(|tile| StockKernel {
                tile,
                micro_tile: self.shown.micro_tile.unwrap_or(stock::SCALAR),
                dtype_in: product.problem.dtype_in,
                dtype_out: product.problem.dtype_out,
                b_layout: product.problem.b_layout,
                c_layout: product.problem.c_layout,
                bfp16: self.shown.bfp16,
            });
        }
    }

    /// How the design moves its data.
    pub fn dataflow(&self) -> &Dataflow {
        &self.design.dataflow
    }

    /// The product's sizes, types and layouts, if it is known.
    pub fn problem(&self) -> Option<Problem> {
        self.product.as_ref().ok().map(|product| product.problem)
    }

    /// Whether the user has declared a type, bfp16 or a rounding that the programs do not have.
    pub fn is_declared_otherwise(&self) -> bool {
        fn differ<T: PartialEq>(declared: Option<T>, shown: Option<T>) -> bool {
            declared.zip(shown).is_some_and(|(one, other)| one != other)
        }
        let (declared, shown) = (self.declared, Declared::from(self.shown));
        let is_float = shown.dtype_in.is_some_and(Dtype::is_float);
        differ(declared.dtype_in, shown.dtype_in)
            || differ(declared.dtype_out, shown.dtype_out)
            || is_float && differ(declared.bfp16, shown.bfp16)
            || is_float && differ(declared.rounding, shown.rounding.or(Some(Rounding::Floor)))
    }

    /// Why the stock kernel cannot stand in for this design's programs, if it cannot.
    pub fn unmodelled(&self) -> Option<&str> {
        self.model().err()
    }

    /// The core that computes the element of C at `row` and `column`.
    pub fn producer(&self, row: usize, column: usize) -> Option<Tile> {
        self.producers.as_ref()?.of(row, column)
    }

    /// What the cycle model needs, for a stock design.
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
