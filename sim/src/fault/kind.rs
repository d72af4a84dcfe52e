//! The faults by name, and the designs that each can apply to.

use std::fmt;
use std::str::FromStr;

use designs::Dtype;

use crate::analysis::Model;
use crate::{Failure, StockKernel};

/// XRT's state for a command that completed, which is no fault.
const COMPLETED: u32 = 4;

/// XRT keeps a command's state in four bits.
const MAX_STATE: u32 = 15;

/// Defines each fault once, with its name and its line of help.
macro_rules! faults {
    ($($variant:ident = $name:literal, $help:literal;)+) => {
        /// A fault to plant in every launch. Where it strikes follows from the simulator's seed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Fault {
            $(#[doc = $help] $variant,)+
            /// The launch ends in this command state, with a quarter of C written.
            State(u32),
        }

        impl Fault {
            /// Every fault that takes no number.
            pub const PLAIN: &[Self] = &[$(Self::$variant),+];

            /// Every fault's name, with a line of help.
            pub const CATALOGUE: &[(&str, &str)] = &[
                $(($name, $help),)+
                ("state=N", "the launch ends in command state N, with a quarter of C written"),
            ];
        }

        impl fmt::Display for Fault {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant => f.pad($name),)+
                    Self::State(state) => write!(f, "state={state}"),
                }
            }
        }
    };
}

faults! {
    NeverWritten = "never-written", "C is left as it was";
    Zeros = "zeros", "C is all zeros";
    UnwrittenTile = "unwritten-tile", "one tile of C is left as it was";
    ZeroTile = "zero-tile", "one tile of C is zeros";
    Transposed = "transposed", "C is stored in the other layout";
    BLayout = "b-layout", "B is read in the other layout";
    TilesSwapped = "tiles-swapped", "two tiles of C change places";
    TilesShifted = "tiles-shifted", "every tile of C lands one place further on";
    WrongRows = "wrong-rows", "a few rows of C are computed from other rows of A";
    KDropped = "k-dropped", "one tile of C lacks one k-tile";
    KDoubled = "k-doubled", "one tile of C has one k-tile twice";
    PreviousResult = "previous-result", "C is the result of the launch before";
    Unsigned = "unsigned", "A and B are taken as unsigned";
    Saturate = "saturate", "partial sums saturate instead of wrapping";
    I16AsBf16 = "i16-as-bf16", "the cores take i16 for bf16, or bf16 for i16";
    StaleRead = "stale-read", "one cache line of C is stale on the first read, and right on the second";
    BitFlip = "bit-flip", "one bit of C is flipped";
    Nan = "nan", "one element of C is NaN";
    Constant = "constant", "every element of C has one value";
    Scaled = "scaled", "C is 1.08 times too large";
    Overrun = "overrun", "64 bytes are written past the end of C";
    Hang = "hang", "the launch times out, with a quarter of C written";
}

impl FromStr for Fault {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_ascii_lowercase().replace('_', "-");
        if let Some(number) = name.strip_prefix("state=") {
            let state = number
                .parse()
                .ok()
                .filter(|&state| state <= MAX_STATE && state != COMPLETED);
            return state.map(Self::State).ok_or_else(|| {
                format!("expected a command state up to {MAX_STATE} other than {COMPLETED} (completed), such as state=6, found {text:?}")
            });
        }
        let known = Self::PLAIN.iter().find(|fault| fault.to_string() == name);
        known.copied().ok_or_else(|| {
            let names: Vec<_> = Self::CATALOGUE.iter().map(|&(name, _)| name).collect();
            format!(
                "{text:?} is not a fault; expected one of {}",
                names.join(", ")
            )
        })
    }
}

impl Fault {
    /// How many launches with different inputs it takes for the fault to show.
    pub fn launches_needed(self) -> usize {
        if self == Self::PreviousResult { 2 } else { 1 }
    }

    /// Whether it lies in the kernel's arithmetic, which only modelled cores can be made to get wrong.
    pub fn needs_model(self) -> bool {
        matches!(
            self,
            Self::Unsigned | Self::Saturate | Self::I16AsBf16 | Self::KDropped | Self::KDoubled
        )
    }

    /// Refuses a fault that could not change the result of `model`, whose cores run `kernel`.
    pub(crate) fn check(self, model: &Model, kernel: &StockKernel) -> Result<(), Failure> {
        let StockKernel {
            dtype_in,
            dtype_out,
            ..
        } = *kernel;
        let (in_bits, out_bits) = (8 * dtype_in.bytes(), 8 * dtype_out.bytes());
        let largest_sum = (model.problem.shape.k as u128) << (2 * in_bits - 2);
        let reason = match self {
            Self::Unsigned | Self::Saturate if dtype_in.is_float() => "it needs integers",
            Self::Unsigned if in_bits == out_bits => "the bits of C do not depend on signedness",
            Self::Saturate if largest_sum < 1 << (out_bits - 1) => {
                "no sum of this length can overflow"
            }
            Self::I16AsBf16 if dtype_in == Dtype::I8 => "it needs 16-bit inputs",
            Self::Nan if !dtype_out.is_float() => "integers have no NaN",
            Self::TilesSwapped | Self::TilesShifted if model.grid() == [1, 1] => {
                "C is a single tile"
            }
            _ => return Ok(()),
        };
        Err(Failure::InapplicableFault(format!(
            "the fault {self} cannot apply to a {} product of {dtype_in} to {dtype_out}: {reason}",
            model.problem.shape
        )))
    }
}
