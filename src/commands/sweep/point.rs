//! The points of a sweep, and the design that each one runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use designs::{Problem, Shape};
use host::Design;
use host::run::RunPlan;
use measure::observer::Observer;
use measure::{Error, Result};
use sim::{Analysis, Unknown};

use super::args::Args;
use super::build::{Build, Built, fill_in};
use super::candidates::Candidate;
use super::grid::Place;
use super::record::Unpaired;
use super::{grid, tree};

/// What a sweep's arguments come to.
#[derive(Default)]
pub(super) struct Listing {
    pub(super) points: Vec<Point>,
    /// The ranking that chose the points, if one did.
    pub(super) candidates: Vec<Candidate>,
    pub(super) unpaired: Vec<Unpaired>,
}

impl Listing {
    pub(super) fn of(args: &Args, observer: &dyn Observer) -> Result<Self> {
        args.check()?;
        match &args.paths()[..] {
            [] => grid::list(args, observer),
            paths => tree::list(paths, args.recursive, observer),
        }
    }
}

pub(super) struct Point {
    /// Unique within a sweep.
    pub(super) name: String,
    pub(super) source: Source,
}

pub(super) enum Source {
    /// A pair of files, or a full ELF as both, run at the shape that they show.
    Pair {
        xclbin: PathBuf,
        instructions: PathBuf,
    },
    /// A design that is built, found by pattern, or generated.
    Sized(Place),
}

pub(super) enum Prepared {
    Ready(Box<Design>),
    /// With the reason why no design has this shape.
    Illegal(String),
}

impl Point {
    pub(super) fn place(&self) -> Option<Place> {
        match self.source {
            Source::Pair { .. } => None,
            Source::Sized(place) => Some(place),
        }
    }

    /// The files that it reads.
    pub(super) fn files(&self, args: &Args) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> = match &self.source {
            Source::Pair {
                xclbin,
                instructions,
            } => vec![xclbin.clone(), instructions.clone()],
            Source::Sized(place) => (args.xclbin.iter().chain(&args.instr))
                .map(|pattern| fill_in(pattern, &place.variables(args)).into())
                .collect(),
        };
        files.dedup();
        files
    }

    pub(super) fn prepare(&self, args: &Args, observer: &dyn Observer) -> Result<Prepared> {
        let ready = |design| Prepared::Ready(Box::new(design));
        let files = self.files(args);
        let open = || {
            let instructions = files.get(1).map(Path::new);
            Design::open_kernel(&files[0], instructions, args.kernel.as_deref())
        };
        let Some(place) = self.place() else {
            return open().map(ready);
        };
        let recipe = place.recipe(args);
        if files.is_empty() {
            return Ok(match recipe.and_then(|recipe| recipe.generate()) {
                Ok(design) => ready(Design::generated(design)),
                Err(illegal) => Prepared::Illegal(illegal.to_string()),
            });
        }
        if let Some(reason) = self.illegality(args) {
            return Ok(Prepared::Illegal(reason));
        }
        if let Some(command) = &args.build {
            if let Some(design) = open()
                .ok()
                .filter(|design| !args.rebuild && is_built_for(design, place, args))
            {
                let xclbin = files[0].display();
                observer.notice(&format!("reusing {xclbin}; --rebuild builds it again"));
                return Ok(ready(design));
            }
            let build = Build {
                name: &self.name,
                command,
                variables: &place.variables(args),
                timeout: args.build_timeout,
            };
            if build.run(&args.out.join(super::BUILD_LOG), observer)? == Built::IllegalShape {
                return Ok(Prepared::Illegal(
                    "the build command declined this shape".into(),
                ));
            }
        }
        open().map(ready)
    }

    /// Why the stock design has no such point, if that is the design.
    pub(super) fn illegality(&self, args: &Args) -> Option<String> {
        let recipe = self.place().filter(|_| args.is_stock())?.recipe(args);
        let illegal = recipe.and_then(|recipe| recipe.check()).err();
        illegal.map(|illegal| illegal.to_string())
    }
}

/// Files that an earlier point or sweep left under the same names may not be this point's.
fn is_built_for(design: &Design, place: Place, args: &Args) -> bool {
    let plan = RunPlan::new(design, &args.launch.given(&args.types));
    let problem = Problem {
        shape: place.shape,
        ..plan.problem
    };
    plan.analysis.problem() == Some(problem) && misfit(&plan, place.tile, place.columns).is_none()
}

/// Refuses a design that would be ranked under another's tile or columns.
pub(super) fn check_axes(plan: &RunPlan, place: Place, args: &Args) -> Result<()> {
    let tile = place.tile.filter(|_| args.has_tile_axis());
    let columns = place.columns.filter(|_| args.columns().len() > 1);
    misfit(plan, tile, columns).map_or(Ok(()), |misfit| {
        Err(Error::input(misfit)
            .with_remedy("the build command or the patterns must use {m}, {k}, {n} and {columns}"))
    })
}

/// How a design differs from the tile and the columns that are asked for, as far as it shows them.
fn misfit(plan: &RunPlan, tile: Option<Shape>, columns: Option<u8>) -> Option<String> {
    let tiles = tile.zip(plan.tile()).filter(|(asked, has)| asked != has);
    let tiles = tiles.map(|(asked, has)| format!("the design's tile is {has}, not {asked}"));
    tiles.or_else(|| {
        let (asked, has) = (usize::from(columns?), columns_of(&plan.analysis));
        (asked != has).then(|| format!("the design's columns are {has}, not {asked}"))
    })
}

/// The columns in which a design has cores.
pub(super) fn columns_of(analysis: &Analysis) -> usize {
    let cores = analysis.dataflow().cores.iter();
    BTreeSet::from_iter(cores.map(|core| core.column)).len()
}

/// Why a design is no matmul. One with a matmul's cores and three buffers is a broken matmul
/// instead, which must not leave a tree's results in silence.
pub(super) fn other_work(analysis: &Analysis) -> Option<String> {
    let is_broken = analysis.kernel.is_some() && analysis.dataflow().buffers.len() == 3;
    match &analysis.product {
        Err(Unknown::OtherWork(reason)) => Some(reason),
        Err(Unknown::NoProduct(reason)) if !is_broken => Some(reason),
        _ => None,
    }
    .filter(|_| analysis.design.unreadable.is_none())
    .map(|reason| format!("no matmul: {reason}"))
}
