//! Holds a sweep against a baseline, whatever came of its other points.

use std::collections::HashSet;
use std::fmt;

use measure::Result;
use measure::device::Request;
use measure::observer::Observer;
use measure::record::{DeviceKind, Empty, Record};
use serde::Serialize;

use super::args::Args;
use super::point::Point;
use super::record::Sweep;
use super::{running, summary};
use crate::baseline::Baseline;
use crate::console::Console;
use crate::counterparts::{self, Name};
use crate::report::print_comparisons;

/// A design that is not what it was in the baseline.
#[derive(Serialize)]
pub(super) struct Change {
    pub(super) name: String,
    #[serde(flatten)]
    pub(super) kind: Kind,
}

#[derive(Serialize)]
#[serde(tag = "change", rename_all = "lowercase")]
pub(super) enum Kind {
    /// The baseline has no time for it.
    New,
    Gone,
    Retiled {
        baseline_tile: Option<String>,
    },
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::New => f.write_str("new"),
            Self::Gone => f.write_str("gone"),
            Self::Retiled { baseline_tile } => {
                let tile = baseline_tile.as_deref().unwrap_or("an unknown tile");
                write!(f, "retiled from {tile}")
            }
        }
    }
}

/// Refuses, before anything is timed, a baseline of another kind of device or with none of `points`.
pub(super) fn admit(
    baseline: &Baseline,
    points: &[Point],
    args: &Args,
    console: &Console,
) -> Result<()> {
    let old = baseline.names();
    let check_device = |kind| baseline.check_alike(&Empty {}, Some(kind), console);
    if args.build.is_some() {
        // Until a design is built only its shape is known, with which its name begins.
        let shapes = old
            .iter()
            .filter_map(|name| Name::of(name).point.split('_').next());
        let shapes: HashSet<_> = shapes.collect();
        let mut places = points.iter().filter_map(Point::place);
        if !places.any(|place| shapes.contains(&*place.shape.to_string())) {
            return Err(baseline.nothing_in_common());
        }
        let kind = match args.launch.placement.device {
            Request::Kind(kind) => Some(kind),
            Request::Index(_) => Some(DeviceKind::Npu),
            Request::Auto => (points.iter().find(|it| it.illegality(args).is_none()))
                .and_then(|first| Some(running::foresee(first, args, console)?.1)),
        };
        return kind.map_or(Ok(()), check_device);
    }
    let mut any_runs = false;
    for point in points {
        console.checkpoint()?;
        let Some((problem, kind)) = running::foresee(point, args, console) else {
            continue;
        };
        if !std::mem::replace(&mut any_runs, true) {
            check_device(kind)?;
        }
        let name = summary::result_name(&point.name, problem).unwrap_or_default();
        if counterparts::find(&old, &[&name])[0].is_some() {
            return Ok(());
        }
    }
    match any_runs {
        true => Err(baseline.nothing_in_common()),
        // Why no point can run says more.
        false => Ok(()),
    }
}

/// `threshold` 0.05 allows 5%.
pub(super) fn apply(
    baseline: &Baseline,
    threshold: f64,
    console: &Console,
    record: &mut Record<Sweep>,
) -> Result<()> {
    record.details.changes = changes(&baseline.names(), record);
    record.baseline = baseline.compare(record, threshold, console)?;
    print_comparisons(&record.baseline, console);
    Ok(())
}

fn changes(old: &[&str], record: &Record<Sweep>) -> Vec<Change> {
    let new: Vec<_> = record.results.iter().map(|it| &*it.name).collect();
    let places = counterparts::find(old, &new);
    let present = new.iter().zip(&places).filter_map(|(&name, place)| {
        let kind = match *place {
            None => Kind::New,
            Some(place) if old[place] == name => return None,
            Some(place) => Kind::Retiled {
                baseline_tile: Name::of(old[place]).tile,
            },
        };
        Some((Name::of(name).point, kind))
    });
    let failed: HashSet<_> = (record.details.points.iter())
        .filter(|point| point.results.is_empty() && point.skipped.is_none())
        .map(|point| &*point.name)
        .collect();
    let left = counterparts::left(old, &places).into_iter();
    let gone = (left.map(|name| Name::of(name).point))
        .filter(|point| !failed.contains(point))
        .map(|point| (point, Kind::Gone));
    let change = |(name, kind): (&str, Kind)| Change {
        name: name.into(),
        kind,
    };
    present.chain(gone).map(change).collect()
}
