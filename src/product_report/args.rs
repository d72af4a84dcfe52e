//! The options that say how a product is judged.

use std::num::NonZeroUsize;

use clap::builder::BoolishValueParser;
use designs::Rounding;
use verify::{Mode, Settings, Tolerance};

use crate::values::tolerance;

#[derive(Clone, clap::Args)]
#[group(skip)]
pub(crate) struct VerifyArgs {
    /// full compares every element with a reference product; stochastic is Freivalds' check, or
    /// samples of every tile if floats are rounded; auto picks by cost [default: auto]
    #[arg(long, value_name = "auto|full|stochastic", help_heading = HEADING)]
    verify_mode: Option<Mode>,

    /// The fewest elements that stochastic mode compares if floats are rounded [default: enough
    /// to reach every row and column of every tile]
    #[arg(long, value_name = "N", help_heading = HEADING)]
    samples: Option<NonZeroUsize>,

    /// How the design rounds [default: either is accepted]
    #[arg(long, value_name = "floor|nearest", help_heading = HEADING)]
    pub(crate) rounding: Option<Rounding>,

    /// Whether the design converts bf16 inputs to block floats [default: as the design shows]
    #[arg(long, value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    #[arg(num_args = 0..=1, default_missing_value = "true", help_heading = HEADING)]
    pub(crate) bfp16: Option<bool>,

    /// In place of the derived bound, accept a rounded element within ABS + REL * |reference|
    #[arg(long, visible_alias = "atol", value_name = "ABS", value_parser = tolerance, help_heading = HEADING)]
    abs_tol: Option<f64>,

    /// See --abs-tol; either may be given alone
    #[arg(long, visible_alias = "rtol", value_name = "REL", value_parser = tolerance, help_heading = HEADING)]
    rel_tol: Option<f64>,
}

const HEADING: &str = "Verification";

impl VerifyArgs {
    /// `defaults`, with whatever the user has given in their place.
    pub(crate) fn over(&self, defaults: Settings) -> Settings {
        let tolerance = self.abs_tol.or(self.rel_tol).map(|_| Tolerance {
            absolute: self.abs_tol.unwrap_or(0.0),
            relative: self.rel_tol.unwrap_or(0.0),
        });
        Settings {
            mode: self.verify_mode.unwrap_or(defaults.mode),
            samples: self.samples.map(NonZeroUsize::get).or(defaults.samples),
            rounding: self.rounding.or(defaults.rounding),
            bfp16: self.bfp16.unwrap_or(defaults.bfp16),
            tolerance: tolerance.or(defaults.tolerance),
            ..defaults
        }
    }
}
