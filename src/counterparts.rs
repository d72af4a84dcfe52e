//! Which result of a baseline stands for which of this run, when designs come, go or are retiled.

use std::collections::HashMap;

/// A result's name. A sweep's is that of its point, and in brackets the nine words of its problem.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Name<'a> {
    pub(crate) point: &'a str,
    /// As in `64x64x32`.
    pub(crate) tile: Option<String>,
    /// The problem's other words.
    problem: Vec<&'a str>,
}

impl<'a> Name<'a> {
    pub(crate) fn of(name: &'a str) -> Self {
        let parts = name
            .strip_suffix(')')
            .and_then(|rest| rest.rsplit_once(" ("));
        let parts = parts.map(|(point, problem)| (point, problem.split(' ').collect::<Vec<_>>()));
        let (point, mut problem) =
            (parts.filter(|(_, words)| words.len() == 9)).unwrap_or((name, Vec::new()));
        let tile = problem.extract_if(.., |word| word.starts_with('[') || *word == "null");
        let tile = tile.last().filter(|&word| word != "null");
        Self {
            point,
            tile: tile.map(|word| word.trim_matches(['[', ']']).replace(',', "x")),
            problem,
        }
    }

    /// The point's name without the tile, which mlir-aie and IRON write into their files' names.
    fn untiled(&self) -> String {
        let Some(tile) = &self.tile else {
            return self.point.into();
        };
        let irons = format!("tm{}", tile.replacen('x', "_tk", 1).replace('x', "_tn"));
        let parts = [tile, &irons]
            .into_iter()
            .find_map(|it| self.point.rsplit_once(it));
        parts.map_or(self.point.into(), |(before, after)| {
            format!("{before}{after}")
        })
    }
}

/// For each of the `new` names, its place among the `old`: that of the same name, or else of the
/// same point with another tile, or else of one whose name differs by the tile. A likeness that
/// several share decides nothing.
pub(crate) fn find(old: &[&str], new: &[&str]) -> Vec<Option<usize>> {
    let likenesses: [fn(&Name) -> String; 3] = [
        |name| format!("{} {:?}", name.point, name.tile),
        |name| name.point.into(),
        |name| name.untiled(),
    ];
    let mut places = vec![None; new.len()];
    let mut is_taken = vec![false; old.len()];
    for likeness in likenesses {
        let mut alike = HashMap::<_, [Vec<usize>; 2]>::new();
        let olds = (0..old.len()).filter(|&it| !is_taken[it]).map(|it| (0, it));
        let news = (0..new.len())
            .filter(|&it| places[it].is_none())
            .map(|it| (1, it));
        for (side, index) in olds.chain(news) {
            let name = Name::of([old, new][side][index]);
            alike.entry((likeness(&name), name.problem)).or_default()[side].push(index);
        }
        for [olds, news] in alike.into_values() {
            if let ([old], [new]) = (&olds[..], &news[..]) {
                (places[*new], is_taken[*old]) = (Some(*old), true);
            }
        }
    }
    places
}

/// The `old` names that are no new one's counterpart.
pub(crate) fn left<'a>(old: &[&'a str], places: &[Option<usize>]) -> Vec<&'a str> {
    let mut left: Vec<_> = old.iter().copied().map(Some).collect();
    places
        .iter()
        .flatten()
        .for_each(|&place| left[place] = None);
    left.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::find;

    #[test]
    fn a_retiled_design_is_found_where_that_is_unambiguous() {
        let names = |points: &[(&str, u8)]| -> Vec<String> {
            let name = |(point, side): &(&str, u8)| {
                format!("{point} (64 64 64 i16 i32 [{side},8,8] row-major row-major false)")
            };
            points.iter().map(name).collect()
        };
        let old = [
            ("a_8x8x8", 8),
            ("a_16x8x8", 16),
            ("b_tm8_tk8_tn8", 8),
            ("c_8x8x8", 8),
        ];
        let new = [
            ("a_32x8x8", 32),
            ("a_8x8x8", 8),
            ("b_tm16_tk8_tn8", 16),
            ("c_16x8x8", 16),
            ("c_32x8x8", 32),
        ];
        let (old, new) = (names(&old), names(&new));
        let [old, new] = [&old, &new].map(|it| Vec::from_iter(it.iter().map(String::as_str)));
        assert_eq!(find(&old, &new), [Some(1), Some(0), Some(2), None, None]);
    }
}
