//! Ranks the points that computed the same product.

use designs::Problem;
use measure::record::DeviceKind;

use super::record::{PointResult, Speed};
use crate::layout::{Table, cell};

/// The most points of a product that are shown.
const PLACES: usize = 10;

/// A table for each product that several points have a speed for, the fastest first. Times from
/// an NPU and predictions are never ranked together.
pub(super) fn tables(points: &[PointResult]) -> Vec<Table> {
    let mut groups = Vec::<(String, Vec<_>)>::new();
    let mut places = std::collections::HashMap::new();
    for point in points {
        if let Some((problem, speed)) = point.problem.whole().zip(point.speed()) {
            let title = title(problem, point.ran_on(DeviceKind::Sim));
            let place = *places.entry(title.clone()).or_insert_with(|| {
                groups.push((title, Vec::new()));
                groups.len() - 1
            });
            groups[place].1.push((point, speed));
        }
    }
    groups.retain(|(_, group)| group.len() > 1);
    let tables = groups.into_iter().map(|(title, group)| table(title, group));
    tables.collect()
}

fn title(problem: Problem, is_predicted: bool) -> String {
    let basis = match is_predicted {
        true => "predicted cycles at the nominal clock",
        false => "median time",
    };
    format!(
        "Fastest for {} {} to {}, by {basis}",
        problem.shape, problem.dtype_in, problem.dtype_out
    )
}

fn table(title: String, mut group: Vec<(&PointResult, Speed)>) -> Table {
    group.sort_by(|one, other| one.1.microseconds.total_cmp(&other.1.microseconds));
    let fastest = group[0].1.microseconds;
    let row = |(rank, (point, speed)): (usize, &(&PointResult, Speed))| {
        vec![
            rank.to_string(),
            point.name.clone(),
            cell(point.tile()),
            cell(point.cores()),
            cell(point.predicted()),
            format!("{:.1}", speed.microseconds),
            format!("{:.1}", speed.gops),
            format!("{:.2}x", speed.microseconds / fastest),
        ]
    };
    Table {
        title,
        header: vec![
            "rank", "point", "tile", "cores", "cycles", "us", "GOP/s", "time",
        ],
        rows: (1..=PLACES).zip(&group).map(row).collect(),
    }
}
