//! The arithmetic that a product is asked to use, and that which it used.

use std::fmt;

use serde::Serialize;
use strum::{Display, EnumString, FromRepr};

/// The arithmetic to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, Serialize)]
#[strum(serialize_all = "lowercase", parse_err_ty = String, parse_err_fn = unknown_method)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// The floating-point arithmetic of cuBLAS, or of the `gemm` crate.
    Native,
    /// Products of int8 residues, for any operands that have them.
    Residues,
    /// Residues where they are faster and no less accurate.
    Auto,
}

fn unknown_method(_: &str) -> String {
    "expected native, residues or auto".into()
}

/// How a pair of panels was multiplied, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Choice {
    /// `None` for native arithmetic.
    pub moduli: Option<usize>,
    /// Why.
    pub reason: Reason,
}

impl Choice {
    /// Native arithmetic.
    pub fn native(reason: Reason) -> Self {
        Self {
            moduli: None,
            reason,
        }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.moduli {
            Some(moduli) => write!(out, "residues, {moduli} moduli ({})", self.reason),
            None => write!(out, "native ({})", self.reason),
        }
    }
}

/// The ground for a [`Choice`]. Each variant's text says what it means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, FromRepr)]
#[expect(missing_docs, reason = "the texts are the documentation")]
pub enum Reason {
    #[strum(to_string = "as asked")]
    Asked,
    #[strum(to_string = "as asked, though so wide a spread may cost accuracy")]
    AskedDespiteSpread,
    #[strum(to_string = "faster here, and no less accurate")]
    Better,
    #[strum(to_string = "the product is too small or too thin for residues to pay")]
    TooSmall,
    #[strum(to_string = "the moduli that these operands need would be slower")]
    TooManyModuli,
    #[strum(to_string = "the spread of magnitudes within a row or column is too wide")]
    WideSpread,
    #[strum(to_string = "an operand holds an infinity, a NaN or magnitudes too extreme to scale")]
    OutOfRange,
    #[strum(to_string = "residues are faster only on a GPU of compute capability 9.0")]
    NoInstructions,
    #[strum(to_string = "too little device memory is left for residues to pay")]
    NoMemory,
}
