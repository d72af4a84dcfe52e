//! Finds the runs that belong together: pairs of two builds, and series of one problem.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;

use super::run::Run;
use crate::baseline::shown;
use crate::counterparts;

/// Two builds.
pub(super) struct Sides<'a> {
    pub(super) names: [&'a str; 2],
    /// The old run and the new, of which one may be missing.
    pub(super) pairs: Vec<[Option<&'a Run<'a>>; 2]>,
}

impl<'a> Sides<'a> {
    /// `None` unless `runs` are of two records, or of two labels that each hold a problem once.
    pub(super) fn of(runs: &'a [Run<'a>]) -> Option<Self> {
        let (first, last) = (runs.first()?, runs.last()?);
        let is_new = |run: &Run| match last.place {
            1 => run.place == 1,
            _ => run.source.label() != first.source.label(),
        };
        let (new, old): (Vec<_>, Vec<_>) = runs.iter().partition(|run| is_new(run));
        let sources = [first.source, new.first()?.source];
        let labels: BTreeSet<_> = runs.iter().map(|run| run.source.label()).collect();
        if last.place > 1 && (labels.len() > 2 || labels.contains(&None)) {
            return None;
        }
        let names = match sources[0].name() == sources[1].name() {
            true => sources.map(|it| it.path.as_str()),
            false => sources.map(|it| it.name()),
        };
        if let ([old], [new]) = (&old[..], &new[..])
            && old.record.workload == new.record.workload
        {
            let pairs = vec![[Some(*old), Some(*new)]];
            return Some(Self { names, pairs });
        }
        let (mut pairs, mut places) = (Vec::new(), HashMap::new());
        let earlier_names = renamed_points(&old, &new);
        for run in runs {
            // A point keeps its name when its problem changes or is not known.
            let problem = (last.place > 1 && run.point().is_none()).then(|| product(run));
            let point = run.point().map(|it| *earlier_names.get(it).unwrap_or(&it));
            let key = (&run.record.workload, point, problem, run.kernel());
            let place = *places.entry(key).or_insert(pairs.len());
            pairs.resize(pairs.len().max(place + 1), [None; 2]);
            if pairs[place][usize::from(is_new(run))]
                .replace(run)
                .is_some()
            {
                return None;
            }
        }
        Some(Self { names, pairs })
    }

    /// For each pair, the run that knows more of its problem.
    pub(super) fn subjects(&self) -> Vec<&'a Run<'a>> {
        let runs = self.pairs.iter().map(|pair| pair.iter().flatten().copied());
        runs.filter_map(fullest).collect()
    }
}

/// The old name of each point whose name changed with its tile, as the gate finds it.
fn renamed_points<'a>(old: &[&Run<'a>], new: &[&Run<'a>]) -> HashMap<&'a str, &'a str> {
    let [(old_results, old_points), (new_results, new_points)] = [old, new].map(|runs| {
        let records = runs.chunk_by(|a, b| a.place == b.place);
        let results = records.flat_map(|runs| &runs[0].source.record.results);
        let points = BTreeSet::from_iter(runs.iter().filter_map(|run| run.point()));
        (Vec::from_iter(results.map(|it| it.name.as_str())), points)
    });
    let places = counterparts::find(&old_results, &new_results).into_iter();
    let pairs = (new_results.iter().zip(places))
        .filter_map(|(new, place)| Some((shown(new), shown(old_results[place?]))));
    (pairs.filter(|(new, old)| !old_points.contains(new) && !new_points.contains(old))).collect()
}

/// The runs of each kernel on one problem and device, in the order of `runs`.
pub(super) fn series<'a>(runs: &'a [Run<'a>]) -> Vec<Vec<&'a Run<'a>>> {
    let (mut series, mut places) = (Vec::<Vec<usize>>::new(), HashMap::new());
    let (timed, untimed): (Vec<_>, Vec<_>) =
        (0..runs.len()).partition(|&index| runs[index].result.is_some());
    for index in timed.into_iter().chain(untimed) {
        let run = &runs[index];
        // A run that ended early may not have learnt its whole problem, its device or its kernels.
        let could_be_of = |series: &&mut Vec<usize>| {
            let other = &runs[series[0]];
            run.point() == other.point()
                && ["", other.device()].contains(&run.device())
                && run.has_problem_of(other)
        };
        if run.result.is_none() && !run.is_sound() {
            let fitting: Vec<_> = series.iter_mut().filter(could_be_of).collect();
            let subjects = fitting.iter().map(|it| &runs[it[0]]);
            let subjects: BTreeSet<_> = subjects.map(|it| (product(it), it.device())).collect();
            if subjects.len() == 1 {
                fitting.into_iter().for_each(|it| it.push(index));
                continue;
            }
        }
        let subject = (&run.record.workload, run.point(), product(run));
        let key = (subject, run.kernel(), run.device());
        let place = *places.entry(key).or_insert(series.len());
        series.resize(series.len().max(place + 1), Vec::new());
        series[place].push(index);
    }
    series.iter_mut().for_each(|it| it.sort_unstable());
    let runs_of = |indices: Vec<usize>| indices.into_iter().map(|index| &runs[index]).collect();
    series.into_iter().map(runs_of).collect()
}

/// The last of the runs that got furthest.
pub(super) fn fullest<'a>(runs: impl IntoIterator<Item = &'a Run<'a>>) -> Option<&'a Run<'a>> {
    (runs.into_iter()).max_by_key(|run| (run.result.is_some(), run.record.problem.len()))
}

/// `items` in groups of equal `key`, each group where its first item was.
pub(super) fn grouped<T, K: Clone + Eq + Hash>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let (mut groups, mut places) = (Vec::new(), HashMap::new());
    for item in items {
        let place = *places.entry(key(&item)).or_insert_with_key(|key| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(item);
    }
    groups
}

fn product<'a>(run: &Run<'a>) -> BTreeMap<&'a String, String> {
    let keys = run.product();
    keys.map(|(key, value)| (key, value.to_string())).collect()
}
