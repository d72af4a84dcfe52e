//! What became of a kernel between two runs.

use measure::gate::Comparison;

use super::run::{Measure, Run};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outcome {
    Broken,
    StillBroken,
    Slower,
    Faster,
    Mended,
    Same,
    WithinNoise,
    TooFewSamples,
    OtherProblem,
    NoCommonMeasure,
    New,
    Gone,
}

impl Outcome {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Broken => "BROKEN",
            Self::StillBroken => "still broken",
            Self::Slower => "SLOWER",
            Self::Faster => "faster",
            Self::Mended => "mended",
            Self::Same => "unchanged",
            Self::WithinNoise => "no clear change",
            Self::TooFewSamples => "too few samples",
            Self::OtherProblem => "another problem",
            Self::NoCommonMeasure => "no common measure",
            Self::New => "new",
            Self::Gone => "gone",
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Change {
    pub(super) outcome: Outcome,
    /// The new cost over the old, where the two can be compared.
    pub(super) ratio: Option<f64>,
}

impl Change {
    /// Cycles have no noise, so any difference counts. Times must differ as the gate requires, by
    /// `threshold` (0.05 is 5%) and beyond their noise.
    pub(super) fn between(old: Option<&Run>, new: Option<&Run>, threshold: f64) -> Self {
        let unrated = |outcome| Self {
            outcome,
            ratio: None,
        };
        let (old, new) = match (old, new) {
            (Some(old), Some(new)) => (old, new),
            (None, _) => return unrated(Outcome::New),
            (_, None) => return unrated(Outcome::Gone),
        };
        match (old.is_sound(), new.is_sound()) {
            (true, false) => return unrated(Outcome::Broken),
            (false, false) => return unrated(Outcome::StillBroken),
            // Leaving the check out mends nothing.
            (false, true) if new.verdict() == "pass" => return unrated(Outcome::Mended),
            _ if !old.has_problem_of(new) => return unrated(Outcome::OtherProblem),
            _ => {}
        }
        let costs = old.cost_us().zip(new.cost_us());
        let Some((before, after)) = costs.filter(|_| old.measure() == new.measure()) else {
            return unrated(Outcome::NoCommonMeasure);
        };
        let gate = |a: &Run, b: &Run| Comparison::new("", a.samples(), b.samples(), threshold);
        let outcome = match new.measure() {
            Some(Measure::ExecutedCycles | Measure::ModelledCycles) => match after - before {
                0.0 => Outcome::Same,
                ..0.0 => Outcome::Faster,
                _ => Outcome::Slower,
            },
            _ => match gate(old, new) {
                Some(it) if it.regressed => Outcome::Slower,
                _ if gate(new, old).is_some_and(|it| it.regressed) => Outcome::Faster,
                Some(it) if it.noise_measured => Outcome::WithinNoise,
                _ => Outcome::TooFewSamples,
            },
        };
        Self {
            outcome,
            ratio: Some(after / before),
        }
    }

    /// As in `-12.5%`.
    pub(super) fn percent(self) -> String {
        self.ratio.map_or(String::new(), percent)
    }
}

/// A ratio as a change, with enough digits that a small one is not shown as none.
pub(super) fn percent(ratio: f64) -> String {
    match (ratio - 1.0) * 100.0 {
        0.0 => "0%".into(),
        change if !change.is_finite() => String::new(),
        change if change.abs() < 0.1 => format!("{change:+.3}%"),
        change => format!("{change:+.1}%"),
    }
}
