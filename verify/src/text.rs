//! A judgement in words.

use std::fmt;

use crate::{Accuracy, Comparison, Judgement, Mismatch, Mode};

/// Says what was compared and how, and how accurate a rounded C is. Warnings are left out.
impl fmt::Display for Judgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mode, found) = (self.mode, &self.findings);
        let checked = found.checked;
        let extent = match (mode, found.comparison) {
            (Mode::Stochastic, Comparison::Exact) => {
                format!("all {checked} elements by Freivalds' check")
            }
            _ if found.coverage < 1.0 => {
                let share = percent(found.coverage);
                format!("{checked} samples from every tile, {share} of C")
            }
            _ => format!("all {checked} elements"),
        };
        let against = match found.comparison {
            Comparison::Exact => "compared exactly",
            Comparison::Bounded => "held to a bound derived from the design's arithmetic",
            Comparison::Tolerance => "held to the given tolerances",
        };
        write!(f, "Verification ({mode}): {extent}, {against}.")?;
        (found.accuracy.iter()).try_for_each(|accuracy| write!(f, "\n{accuracy}"))
    }
}

impl fmt::Display for Accuracy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let signed = |text: String| match text.starts_with('-') {
            true => text,
            false => format!("+{text}"),
        };
        write!(
            f,
            "Relative error {}; bias {} ({} of the mean magnitude); scale {}.",
            percent(self.relative_error),
            signed(three_digits(self.bias)),
            signed(percent(self.relative_bias)),
            signed(percent(self.scale_error)),
        )?;
        match (&self.arithmetic, self.rounding) {
            (Some(arithmetic), _) => write!(f, "\nThe errors fit {arithmetic}."),
            (None, Some(rounding)) => write!(
                f,
                "\nNo model reproduces C; its errors are most like {rounding} rounding."
            ),
            (None, None) => Ok(()),
        }
    }
}

/// The C++ host's line, with its two decimals unless it takes more to tell the values apart.
impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (actual, expected) = (self.actual, self.expected);
        let differ = |&places: &usize| {
            let shown = |value: f64| format!("{value:.places$}").parse::<f64>();
            shown(actual) != shown(expected)
        };
        write!(f, "[{:5}, {:5}] ", self.row, self.col)?;
        match (2..=9).find(differ) {
            Some(places) => write!(f, "{actual:.places$} =!= {expected:.places$}"),
            None => write!(f, "{actual:e} =!= {expected:e}"),
        }
    }
}

fn percent(share: f64) -> String {
    format!("{}%", three_digits(100.0 * share))
}

fn three_digits(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size if (1e-3..1e6).contains(&size) => {
            let places = (2.0 - size.log10().floor()).max(0.0) as usize;
            format!("{value:.places$}")
        }
        _ => format!("{value:.2e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mismatch_never_prints_equal_values() {
        let line = |actual, expected| {
            Mismatch {
                row: 3,
                col: 120,
                actual,
                expected,
            }
            .to_string()
        };
        assert_eq!(line(2040.0, 1872.0), "[    3,   120] 2040.00 =!= 1872.00");
        assert_eq!(line(1.0001, 1.0), "[    3,   120] 1.0001 =!= 1.0000");
        assert_eq!(line(-1e-40, 0.0), "[    3,   120] -1e-40 =!= 0e0");
        assert_eq!(line(f64::NAN, 1.0), "[    3,   120] NaN =!= 1.00");
    }
}
