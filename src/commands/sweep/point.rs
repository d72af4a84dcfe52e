//! The points of a sweep, and the design that each one runs.

use std::path::{Path, PathBuf};

use designs::generate::{Generated, IllegalDesign};
use designs::{Problem, Shape};
use host::Design;
use host::run::RunPlan;
use measure::observer::Observer;
use measure::{Error, Result};

use super::args::{Args, MAX_POINTS, Sizes};
use super::build::Built;
use super::{build, folder};

pub(super) enum Point {
    /// A pair of files, or a full ELF as both, run at the shape that they show.
    Pair {
        xclbin: PathBuf,
        instructions: PathBuf,
    },
    /// A shape, whose design is built, found by pattern, or generated.
    Sized(Shape),
}

pub(super) enum Prepared {
    Ready(Box<Design>),
    /// With the reason why no design has this shape.
    Illegal(String),
}

/// The points that `args` ask for, in order.
pub(super) fn list(args: &Args, observer: &dyn Observer) -> Result<Vec<Point>> {
    if let Some(path) = &args.folder {
        let pairs = folder::pairs(path, observer)?.into_iter();
        return Ok(pairs
            .map(|(xclbin, instructions)| Point::Pair {
                xclbin,
                instructions,
            })
            .collect());
    }
    if let Some(Sizes(sizes)) = &args.size {
        return Ok(sizes
            .iter()
            .map(|&size| Point::Sized(Shape::new(size, size, size)))
            .collect());
    }
    let [ms, ks, ns] = [&args.m, &args.k, &args.n]
        .map(|sizes| sizes.as_ref().map_or(&[512][..], |sizes| &sizes.0));
    let count = ms.len() * ks.len() * ns.len();
    if count > MAX_POINTS {
        return Err(Error::input(format!(
            "{count} points are more than the limit of {MAX_POINTS}"
        )));
    }
    let row = |m, k| ns.iter().map(move |&n| Point::Sized(Shape::new(m, k, n)));
    Ok(ms
        .iter()
        .flat_map(|&m| ks.iter().flat_map(move |&k| row(m, k)))
        .collect())
}

impl Point {
    /// Unique within a sweep.
    pub(super) fn name(&self) -> String {
        match self {
            // Bytes that are not UTF-8 are escaped, so that no two names become one.
            Self::Pair { xclbin, .. } => (xclbin
                .file_name()
                .unwrap_or_default()
                .as_encoded_bytes()
                .utf8_chunks())
            .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
            .collect(),
            Self::Sized(shape) => shape.to_string(),
        }
    }

    pub(super) fn shape(&self) -> Option<Shape> {
        match self {
            Self::Pair { .. } => None,
            Self::Sized(shape) => Some(*shape),
        }
    }

    /// The files that it reads.
    pub(super) fn files(&self, args: &Args) -> Vec<PathBuf> {
        match self {
            Self::Pair {
                xclbin,
                instructions,
            } if xclbin == instructions => vec![xclbin.clone()],
            Self::Pair {
                xclbin,
                instructions,
            } => vec![xclbin.clone(), instructions.clone()],
            Self::Sized(shape) => (args.xclbin.iter().chain(&args.instr))
                .map(|pattern| build::fill_in(pattern, *shape).into())
                .collect(),
        }
    }

    pub(super) fn prepare(&self, args: &Args, observer: &dyn Observer) -> Result<Prepared> {
        let ready = |design| Prepared::Ready(Box::new(design));
        let kernel = args.kernel.as_deref();
        let shape = match self {
            Self::Pair {
                xclbin,
                instructions,
            } => return Design::open_kernel(xclbin, &**instructions, kernel).map(ready),
            Self::Sized(shape) => *shape,
        };
        let Some(xclbin) = &args.xclbin else {
            return Ok(generate(args, shape)?
                .map_or_else(Prepared::Illegal, |design| ready(Design::generated(design))));
        };
        // With a tile, the user's design is taken to have the stock design's legal shapes.
        if args.stock.tile.is_some()
            && let Err(reason) = generate(args, shape)?
        {
            return Ok(Prepared::Illegal(reason));
        }
        let xclbin = build::fill_in(xclbin, shape);
        let instructions = args.instr.as_ref().map(|it| build::fill_in(it, shape));
        let instructions = instructions.as_deref().map(Path::new);
        let open = || Design::open_kernel(Path::new(&xclbin), instructions, kernel);
        if let Some(command) = &args.build {
            if let Some(design) = open()
                .ok()
                .filter(|design| !args.rebuild && is_built_for(design, shape, args))
            {
                observer.notice(&format!("reusing {xclbin}; --rebuild builds it again"));
                return Ok(ready(design));
            }
            if build::build(
                command,
                shape,
                args.build_timeout,
                &args.out.join(super::BUILD_LOG),
                observer,
            )? == Built::IllegalShape
            {
                return Ok(Prepared::Illegal(
                    "the build command declined this shape".into(),
                ));
            }
        }
        open().map(ready)
    }
}

/// The stock design at `shape`, or why there is none. Flags that suit no shape are an error.
pub(super) fn generate(args: &Args, shape: Shape) -> Result<Result<Generated, String>> {
    let recipe = args
        .stock
        .recipe(shape, &args.types, args.launch.judging.bfp16 == Some(true));
    match recipe.and_then(|recipe| recipe.generate()) {
        Ok(design) => Ok(Ok(design)),
        Err(illegal @ IllegalDesign::Shape(_)) => Ok(Err(illegal.to_string())),
        Err(illegal) => Err(Error::input(illegal)),
    }
}

/// Files that an earlier point or sweep left under the same names may not be this point's.
fn is_built_for(design: &Design, shape: Shape, args: &Args) -> bool {
    let plan = RunPlan::new(design, &args.launch.given(&args.types));
    plan.analysis.problem()
        == Some(Problem {
            shape,
            ..plan.problem
        })
}
