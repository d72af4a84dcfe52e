//! The element types and the rounding that a program's instructions show.

use std::collections::HashSet;
use std::hash::Hash;

use crate::{Dtype, Rounding, Shape, Target};

/// What a program computes with. Whatever it does not show, or shows in two ways, is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Arithmetic {
    /// The type of what it multiplies.
    pub dtype_in: Option<Dtype>,
    /// The type in which it stores sums of products.
    pub dtype_out: Option<Dtype>,
    /// The matrices that one instruction multiplies. A kernel that works lane by lane has none.
    pub micro_tile: Option<Shape>,
    /// Whether it multiplies block floats.
    pub bfp16: bool,
    /// The mode in force where it narrows floats.
    pub rounding: Option<Rounding>,
}

/// Everything of each kind that was met. `None` stands for what was met and not understood.
#[derive(Default)]
pub(super) struct Sightings {
    /// The factors of vector multiplies.
    pub(super) vectors: HashSet<Option<Dtype>>,
    /// Those of scalar multiplies, which beside vector ones only work out addresses and counts.
    pub(super) scalars: HashSet<Option<Dtype>>,
    /// The types in which sums of products go to memory.
    pub(super) stored: HashSet<Option<Dtype>>,
    /// Those in which wider values from memory go back there.
    pub(super) narrowed: HashSet<Option<Dtype>>,
    pub(super) micro_tiles: HashSet<Option<Shape>>,
    pub(super) bfp16: bool,
    /// The values of `crRnd`.
    pub(super) roundings: HashSet<Option<i32>>,
}

impl Sightings {
    pub(super) fn conclude(&self) -> Arithmetic {
        fn only<T: Copy + Eq + Hash>(seen: &HashSet<Option<T>>) -> Option<T> {
            *seen.iter().next().filter(|_| seen.len() == 1)?
        }
        let dtype_in = match self.vectors.is_empty() {
            true => only(&self.scalars),
            false => only(&self.vectors),
        };
        // A kernel may keep wide sums in a buffer of its own, and narrow them after the last step.
        let stored = only(&self.stored).filter(|_| dtype_in.is_some());
        let keeps_wide = matches!(stored, Some(Dtype::I32 | Dtype::F32)) && stored != dtype_in;
        Arithmetic {
            dtype_in,
            dtype_out: match keeps_wide && !self.narrowed.is_empty() {
                true => only(&self.narrowed),
                false => stored,
            },
            micro_tile: only(&self.micro_tiles),
            bfp16: self.bfp16,
            rounding: match only(&self.roundings) {
                Some(0) => Some(Rounding::Floor),
                Some(12) => Some(Rounding::Nearest),
                _ => None,
            },
        }
    }
}

impl FromIterator<Self> for Sightings {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        parts.into_iter().fold(Self::default(), |mut all, part| {
            all.vectors.extend(part.vectors);
            all.scalars.extend(part.scalars);
            all.stored.extend(part.stored);
            all.narrowed.extend(part.narrowed);
            all.micro_tiles.extend(part.micro_tiles);
            all.bfp16 |= part.bfp16;
            all.roundings.extend(part.roundings);
            all
        })
    }
}

/// The word in the last operand of a vector multiply.
#[derive(Clone, Copy)]
pub(crate) struct MultiplyWord(pub(crate) i32);

impl MultiplyWord {
    /// Both factors are signed.
    const SIGNED: i32 = 0x300;
    /// The bits that choose the types and the shape; the others zero, shift and negate.
    const MODE: i32 = 0xfe;

    /// The word of the stock kernel's matrix product. npu2 has none for bf16.
    pub(crate) const fn of_matrices(target: Target, dtype: Dtype) -> Option<Self> {
        Some(Self(match (target, dtype) {
            (_, Dtype::I8) => 0x08 | Self::SIGNED,
            (Target::Npu1, Dtype::I16) => 0x3a | Self::SIGNED,
            (Target::Npu2, Dtype::I16) => 0x1a | Self::SIGNED,
            (Target::Npu1, Dtype::Bf16) => 0x1c,
            _ => return None,
        }))
    }

    /// The type of both factors, if they are signed integers of one size.
    pub(super) const fn integers(self) -> Option<Dtype> {
        match (self.0 & Self::SIGNED, self.0 >> 3 & 3) {
            (Self::SIGNED, 1) if !self.has_wide_sums() => Some(Dtype::I8),
            (Self::SIGNED, 3) => Some(Dtype::I16),
            _ => None,
        }
    }

    /// Whether the sums are integers of 64 bits.
    pub(super) const fn has_wide_sums(self) -> bool {
        self.0 >> 1 & 3 == 1
    }

    pub(super) fn micro_tile(self, target: Target, dtype: Dtype) -> Option<Shape> {
        let is_same = (Self::of_matrices(target, dtype)?.0 ^ self.0) & Self::MODE == 0;
        target.micro_tile(dtype, false).filter(|_| is_same)
    }
}
