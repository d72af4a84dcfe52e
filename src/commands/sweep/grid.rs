//! The points that sizes, tiles and columns make, and the choice of the best among them.

use designs::Shape;
use designs::generate::{IllegalDesign, Recipe};
use measure::observer::Observer;
use measure::{Error, Result};

use super::args::{Args, MAX_POINTS, Sizes};
use super::candidates::Candidate;
use super::point::{Listing, Point, Source};

/// What a pattern or a build command can hold in braces, and the flag that gives it a value.
const PLACEHOLDERS: [(&str, &str); 5] = [
    ("m", "--tile"),
    ("k", "--tile"),
    ("n", "--tile"),
    ("columns", "--array-columns"),
    ("n_aie_cols", "--array-columns"),
];

/// One place on every axis. What no flag chooses is `None`.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) shape: Shape,
    pub(super) tile: Option<Shape>,
    pub(super) columns: Option<u8>,
}

impl Place {
    /// The stock design here.
    pub(super) fn recipe(self, args: &Args) -> Result<Recipe, IllegalDesign> {
        let bfp16 = args.launch.judging.bfp16 == Some(true);
        (args.array).recipe(self.shape, self.tile, self.columns, &args.types, bfp16)
    }

    /// The values of the placeholders. They have the names of the variables in mlir-aie's
    /// Makefiles, so one that no flag chooses is left for those to settle.
    pub(super) fn variables(self, args: &Args) -> Vec<(&'static str, usize)> {
        let Shape { m, k, n } = self.shape;
        let mut variables = vec![("M", m), ("K", k), ("N", n)];
        if let Some(Shape { m, k, n }) = self.tile {
            variables.extend([("m", m), ("k", k), ("n", n)]);
        }
        let stock = self.tile.and(self.recipe(args).ok());
        let columns = self.columns.or(stock.map(|recipe| recipe.grid().1));
        variables.extend(columns.map(|columns| ("columns", columns.into())));
        variables.extend(self.columns.map(|columns| ("n_aie_cols", columns.into())));
        variables
    }

    /// Named as mlir-aie names its builds, but only by the axes that have several values.
    fn point(self, args: &Args) -> Point {
        let mut name = self.shape.to_string();
        if let Some(tile) = self.tile.filter(|_| args.has_tile_axis()) {
            name += &format!("_{tile}");
        }
        if let Some(columns) = self.columns.filter(|_| args.columns().len() > 1) {
            name += &format!("_{columns}c");
        }
        let source = Source::Sized(self);
        Point { name, source }
    }
}

/// Every shape with every tile and number of columns, or with those that rank best.
pub(super) fn list(args: &Args, observer: &dyn Observer) -> Result<Listing> {
    let shapes = shapes(args)?;
    let mut listing = Listing::default();
    for (index, &shape) in shapes.iter().enumerate() {
        observer.checkpoint()?;
        let mut places = places(args, shape)?;
        if index == 0 {
            check(args, &places)?;
        }
        if args.all_tiles() || args.best.is_some() {
            places = choose(args, places, &mut listing);
        }
        (listing.points).extend(places.into_iter().map(|place| place.point(args)));
        within_limit(listing.points.len())?;
    }
    Ok(listing)
}

fn shapes(args: &Args) -> Result<Vec<Shape>> {
    if let Some(Sizes(sizes)) = &args.size {
        return Ok(sizes.iter().map(|&it| Shape::new(it, it, it)).collect());
    }
    let [ms, ks, ns] = [&args.m, &args.k, &args.n]
        .map(|sizes| sizes.as_ref().map_or(&[512][..], |sizes| &sizes.0));
    within_limit(ms.len() * ks.len() * ns.len())?;
    let row = |m, k| ns.iter().map(move |&n| Shape::new(m, k, n));
    Ok(ms
        .iter()
        .flat_map(|&m| ks.iter().flat_map(move |&k| row(m, k)))
        .collect())
}

fn within_limit(count: usize) -> Result<()> {
    match count > MAX_POINTS {
        true => Err(Error::input(format!(
            "{count} points are more than the limit of {MAX_POINTS}"
        ))),
        false => Ok(()),
    }
}

fn places(args: &Args, shape: Shape) -> Result<Vec<Place>> {
    fn or_none<T>(values: Vec<T>) -> Vec<Option<T>> {
        match values.is_empty() {
            true => vec![None],
            false => values.into_iter().map(Some).collect(),
        }
    }
    let mut places = Vec::new();
    for columns in or_none(args.columns()) {
        let place = |tile| Place {
            shape,
            tile,
            columns,
        };
        let mut tiles = args.tiles();
        if args.all_tiles() {
            let recipe = place(None).recipe(args).map_err(Error::input)?;
            tiles = recipe.dividing_tiles().map_err(Error::input)?;
        }
        places.extend(or_none(tiles).into_iter().map(place));
    }
    Ok(places)
}

/// Refuses flags that suit no shape, and a pattern that they leave unfilled.
fn check(args: &Args, places: &[Place]) -> Result<()> {
    let known = places[0].variables(args);
    for pattern in args.xclbin.iter().chain(&args.instr) {
        for (name, flag) in PLACEHOLDERS {
            if pattern.contains(&format!("{{{name}}}")) && known.iter().all(|it| it.0 != name) {
                let message = format!("{pattern}: nothing gives {{{name}}} a value");
                return Err(Error::input(message).with_remedy(format!("add {flag}")));
            }
        }
    }
    let fault = |place: &Place| match place.recipe(args).and_then(|recipe| recipe.check()) {
        Err(IllegalDesign::Options(reason)) if args.is_stock() => Some(reason),
        _ => None,
    };
    match places.iter().map(fault).collect::<Option<Vec<_>>>() {
        Some(faults) => Err(Error::input(&faults[0])),
        None => Ok(()),
    }
}

/// Ranks the places of one shape, and gives those that are to run. An illegal one stays, to be
/// skipped with its reason, if it was asked for by name or the shape has no other.
fn choose(args: &Args, places: Vec<Place>, listing: &mut Listing) -> Vec<Place> {
    let (mut legal, mut illegal) = (Vec::new(), Vec::new());
    for place in places {
        let recipe = place.recipe(args).ok();
        match recipe.filter(|recipe| recipe.check().is_ok()) {
            Some(recipe) => legal.push((Candidate::of(&recipe), place)),
            None => illegal.push(place),
        }
    }
    if args.all_tiles() {
        illegal.truncate(usize::from(legal.is_empty()));
    }
    legal.sort_by_key(|(candidate, _)| candidate.estimated_cycles);
    for (rank, (candidate, _)) in (1..).zip(&mut legal) {
        candidate.rank = rank;
    }
    let can_be_built = |(candidate, _): &(Candidate, _)| candidate.mlir_aie_refuses.is_none();
    if args.all_tiles() && args.build.is_some() && legal.iter().any(can_be_built) {
        legal.retain(can_be_built);
    }
    legal.truncate(args.best.unwrap_or(usize::MAX));
    let (candidates, places): (Vec<_>, Vec<_>) = legal.into_iter().unzip();
    listing.candidates.extend(candidates);
    [places, illegal].concat()
}
