//! Settles what will be run: the user's arguments, checked against the design and completed by it.

use std::fmt::Display;

use designs::{Dtype, Layout, Problem, Rounding, Shape};
use measure::observer::Observer;
use measure::{Error, Result};
use sim::{Analysis, Declared, STOCK_ARGUMENTS, Unknown};

use super::record::{DesignSummary, Form, ProblemKeys};
use super::refusal::Refusal;
use crate::Design;
use crate::loaded::{Buffers, warn_of_doubts};

/// The largest M, K or N. A shim descriptor cannot step over a row much longer than this.
pub const MAX_DIMENSION: usize = 1 << 24;
/// The C++ host's size, used where neither the user nor the design gives one.
const DEFAULT_DIMENSION: usize = 512;

/// What the user said. Whatever is left out comes from the design.
#[derive(Clone, Debug, Default)]
pub struct Given {
    /// Rows of A and C.
    pub m: Option<usize>,
    /// Columns of A, rows of B.
    pub k: Option<usize>,
    /// Columns of B and C.
    pub n: Option<usize>,
    /// The sides m, k and n of a core's tile.
    pub tile: [Option<usize>; 3],
    /// Types, layouts and rounding.
    pub declared: Declared,
    /// Bytes of trace to capture; 0 for none.
    pub trace_bytes: usize,
    /// Go on, with a warning, where the arguments contradict the design.
    pub force: bool,
}

/// A design with the problem that it is to be run on.
#[derive(Debug)]
pub struct RunPlan {
    /// What is computed.
    pub problem: Problem,
    /// What the design shows of itself.
    pub analysis: Analysis,
    /// What was taken from the design, as in `K=512`.
    pub inferred: Vec<String>,
    /// What neither the user nor the design said.
    pub assumed: Vec<String>,
    tile: Option<Shape>,
    pub(super) declared: Declared,
    pub(super) buffers: Buffers,
    /// Where the arguments and the design disagree.
    contradictions: Vec<String>,
    force: bool,
}

impl RunPlan {
    /// Analyses `design` and fills in what `given` leaves out. Refuses nothing: see `check`.
    pub fn new(design: &Design, given: &Given) -> Self {
        let declared = &Declared {
            sizes: [given.m, given.k, given.n],
            ..given.declared
        };
        let analysis = Analysis::of(design.decoded(), declared);
        let product = analysis.product.as_ref().ok();
        let known = product.map(|product| &product.problem);
        let kernel = analysis.kernel.as_ref();
        let mut notes = Notes::default();

        let mut size = |name, given, size: fn(&Problem) -> usize| {
            notes.settle(name, given, known.map(size), DEFAULT_DIMENSION)
        };
        let shape = Shape {
            m: size("M", given.m, |problem| problem.shape.m),
            k: size("K", given.k, |problem| problem.shape.k),
            n: size("N", given.n, |problem| problem.shape.n),
        };
        let (default_in, default_out) = Dtype::complete_pair(declared.dtype_in, declared.dtype_out);
        macro_rules! settle {
            ($name:literal, $field:ident, $default:expr) => {{
                let found = known
                    .map(|problem| problem.$field)
                    .or(kernel.map(|kernel| kernel.$field));
                notes.settle($name, declared.$field, found, $default)
            }};
        }
        let problem = Problem {
            shape,
            dtype_in: settle!("dtype-in", dtype_in, default_in),
            dtype_out: settle!("dtype-out", dtype_out, default_out),
            b_layout: settle!("B", b_layout, Layout::RowMajor),
            c_layout: settle!("C", c_layout, Layout::RowMajor),
        };

        if product.is_some_and(|product| product.types_assumed) {
            let types = notes.inferred.extract_if(.., |it| it.starts_with("dtype"));
            notes.assumed.extend(types);
        }
        let arguments = product.map_or(STOCK_ARGUMENTS, |product| product.arguments);
        if arguments != STOCK_ARGUMENTS {
            let [a, b, c] = arguments;
            notes.inferred.push(format!("buffers=A:{a},B:{b},C:{c}"));
        }
        let tile = notes.settle_tile(given.tile, kernel.map(|kernel| kernel.tile));

        let buffers = Buffers::new(&problem, arguments, analysis.dataflow(), given.trace_bytes);
        let Notes {
            inferred,
            assumed,
            mut contradictions,
        } = notes;
        // A wrong size puts descriptors outside their buffers too, which would only repeat it.
        if contradictions.is_empty() {
            contradictions = buffers.overreaches();
        }
        Self {
            problem,
            analysis,
            inferred,
            assumed,
            tile,
            declared: *declared,
            buffers,
            contradictions,
            force: given.force,
        }
    }

    /// The k-tile and its sides, where the design shows them or they were given.
    pub fn tile(&self) -> Option<Shape> {
        self.tile
    }

    /// The rounding that the programs set, if it is stricter than a core's default.
    pub fn rounding(&self) -> Option<Rounding> {
        (self.analysis.shown.rounding).filter(|&mode| mode == Rounding::Nearest)
    }

    /// Whether products go through block floats: as declared, or as the design shows.
    pub fn bfp16(&self) -> bool {
        let Analysis { kernel, shown, .. } = &self.analysis;
        let inferred = kernel.map_or(shown.bfp16, |kernel| kernel.bfp16);
        self.problem.dtype_in == Dtype::Bf16 && self.declared.bfp16.unwrap_or(inferred)
    }

    /// The core that computes an element of a product, which may be several launches large.
    pub(super) fn producer(&self, row: usize, col: usize) -> Option<designs::Tile> {
        let Shape { m, n, .. } = self.problem.shape;
        self.analysis.producer(row % m, col % n)
    }

    pub(super) fn problem_keys(&self) -> ProblemKeys {
        let problem = self.problem;
        ProblemKeys {
            sizes: Some(problem.shape.into()),
            form: Some(Form {
                dtype_in: problem.dtype_in,
                dtype_out: problem.dtype_out,
                tile: self.tile(),
                b_layout: problem.b_layout,
                c_layout: problem.c_layout,
                bfp16: self.bfp16(),
            }),
        }
    }

    pub(super) fn summary(&self, design: &Design) -> DesignSummary {
        DesignSummary {
            target: self.analysis.dataflow().generation.target,
            cores: self.analysis.dataflow().cores.len(),
            peak_gops: self.peak_gops(),
            kernel: design.kernel_name().into(),
            inferred: self.inferred.clone(),
            assumed: self.assumed.clone(),
        }
    }

    fn peak_gops(&self) -> f64 {
        let target = self.analysis.dataflow().generation.target;
        let peak = target.peak(self.problem.dtype_in, self.bfp16());
        2.0 * f64::from(peak.macs)
            * self.analysis.dataflow().cores.len() as f64
            * target.clock_ghz()
    }

    /// How the transfers fail to tile A, B or C, if they do.
    pub(super) fn flaw(&self) -> Option<String> {
        let Buffers { a, b, c, .. } = self.buffers;
        designs::transfers::flaw(self.analysis.dataflow(), &self.problem, [a, b, c])
    }

    pub(super) fn is_forced(&self) -> bool {
        self.force
    }

    /// Refuses a design whose product is unknown, unless it was given or the defaults fit.
    pub fn refuse_to_guess(&self) -> Result<()> {
        let Err(unknown) = &self.analysis.product else {
            return Ok(());
        };
        let defaults_fit = self.analysis.dataflow().buffers.is_empty()
            || self.contradictions.is_empty() && self.buffers.shortfalls().is_empty();
        let (cause, remedy) = match unknown {
            Unknown::Types(choices)
                if choices.iter().all(|it| it.dtype_in == choices[0].dtype_in) =>
            {
                (Refusal::OutputType, "give the type of its output")
            }
            Unknown::Types(_) => (Refusal::InputType, "give the type of its inputs"),
            _ if !self.declared.sizes.contains(&None) => return Ok(()),
            Unknown::NoProduct(_) if defaults_fit => return Ok(()),
            _ => (
                Refusal::NoProduct,
                "launch it on raw buffers, or give its sizes and types",
            ),
        };
        let doubts = self
            .analysis
            .warnings
            .iter()
            .map(|text| format!("; {text}"));
        let opening = match cause {
            Refusal::NoProduct => "this design is not a matmul that can be inferred",
            _ => "this design's product cannot be inferred",
        };
        let message = format!("{opening}: {unknown}{}", doubts.collect::<String>());
        Err(Error::input(message).with_remedy(remedy).caused_by(cause))
    }

    /// Refuses what must not be launched, and warns of what is doubtful.
    pub(super) fn check(&self, design: &Design, observer: &dyn Observer) -> Result<()> {
        let Problem {
            shape,
            dtype_in,
            dtype_out,
            ..
        } = self.problem;
        if !self.force {
            self.refuse_to_guess()?;
        }
        if !self.contradictions.is_empty() {
            let list = self.contradictions.join("; ");
            if !self.force
                && self.analysis.problem() == Some(self.problem)
                && list == self.buffers.overreaches().join("; ")
            {
                let flaw = self
                    .flaw()
                    .map_or(String::new(), |flaw| format!("; {flaw}"));
                let error = Error::input(format!(
                    "the instructions do not fit their own {shape} product: {list}{flaw}"
                ));
                return Err(error
                    .with_remedy("mend the design")
                    .caused_by(Refusal::Misfit));
            }
            if !self.force {
                let (cause, remedy) = match self.analysis.product {
                    Ok(_) => (
                        Refusal::Contradicted,
                        "use the design's values, which are the default",
                    ),
                    Err(_) => (
                        Refusal::Misfit,
                        "give the sizes and types that the design was built for",
                    ),
                };
                let error = Error::input(format!("the arguments do not fit the design: {list}"));
                return Err(error.with_remedy(remedy).caused_by(cause));
            }
            observer.warn(&format!("forced past a contradiction: {list}"));
        }
        if [shape.m, shape.k, shape.n]
            .iter()
            .any(|size| !(1..=MAX_DIMENSION).contains(size))
        {
            return Err(Error::input(format!(
                "each of M, K and N must be from 1 to {MAX_DIMENSION}, found {shape}"
            )));
        }
        verify::check_types(dtype_in, dtype_out).map_err(|error| {
            error
                .with_remedy("give both types")
                .caused_by(Refusal::MixedTypes)
        })?;
        if let Err(reason) = &self.analysis.product {
            observer.notice(&format!(
                "the design's shape cannot be inferred ({reason}); running it as {shape}"
            ));
            self.buffers
                .shortfalls()
                .iter()
                .for_each(|text| observer.warn(text));
        }
        warn_of_doubts(design, &self.analysis, observer)
    }
}

/// Where each value came from.
#[derive(Default)]
struct Notes {
    inferred: Vec<String>,
    assumed: Vec<String>,
    contradictions: Vec<String>,
}

impl Notes {
    /// The design's tile, or else the given one if all of it is.
    fn settle_tile(&mut self, given: [Option<usize>; 3], found: Option<Shape>) -> Option<Shape> {
        let Some(tile) = found else {
            return Some(Shape::new(given[0]?, given[1]?, given[2]?));
        };
        let sides = [
            ("the tile's m", tile.m),
            ("the tile's k", tile.k),
            ("the tile's n", tile.n),
        ];
        for ((name, side), given) in sides.into_iter().zip(given).filter(|it| it.1.is_some()) {
            self.settle(name, given, Some(side), side);
        }
        found
    }

    fn settle<T: Copy + Display + PartialEq>(
        &mut self,
        name: &str,
        given: Option<T>,
        found: Option<T>,
        default: T,
    ) -> T {
        match (given, found) {
            (Some(given), Some(found)) if given != found => {
                self.contradictions.push(format!(
                    "{name} is given as {given}, but the design's is {found}"
                ));
            }
            (Some(_), _) => {}
            (None, Some(found)) => self.inferred.push(format!("{name}={found}")),
            (None, None) => self.assumed.push(format!("{name}={default}")),
        }
        given.or(found).unwrap_or(default)
    }
}
