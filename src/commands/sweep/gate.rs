//! Holds a sweep against a baseline, whatever came of its other points.

use std::collections::HashSet;
use std::fmt;

use measure::Result;
use measure::record::Record;
use serde::Serialize;

use super::record::Sweep;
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
