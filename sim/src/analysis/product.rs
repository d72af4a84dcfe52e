//! What an analysis finds: a product, or why there is none.

use std::fmt;

use designs::{Problem, Shape};

/// The product that a design computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Product {
    /// Its sizes, types and layouts.
    pub problem: Problem,
    /// The buffers that hold A, B and C, counted from 0.
    pub arguments: [usize; 3],
    /// What a core multiplies at a time, where its buffers show it.
    pub tile: Option<Shape>,
    /// Whether other types would fit as well, so that these are only the defaults.
    pub types_assumed: bool,
}

/// Why a design's product is not known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unknown {
    /// Nothing in it looks like one, for this reason.
    NoProduct(String),
    /// Its buffers would suit one, but its cores do something else with them, as this shows.
    OtherWork(String),
    /// It is one of these, which differ in their types.
    Types(Vec<Problem>),
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |it: &Problem| format!("{} {} to {}", it.shape, it.dtype_in, it.dtype_out);
        match self {
            Self::NoProduct(reason) | Self::OtherWork(reason) => f.write_str(reason),
            Self::Types(problems) => {
                let choices: Vec<_> = problems.iter().map(describe).collect();
                let choices = choices.join(", or ");
                write!(f, "its files do not show its types: it could be {choices}")
            }
        }
    }
}
