//! The arguments of a count of non-zero elements, and their checks, which follow hipSPARSE.

#[cfg(test)]
mod tests;

use serde::Serialize;
use strum::{Display, EnumString};

/// What each count covers, named as hipSPARSE prints it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// One count for each row.
    Row,
    /// One count for each column.
    Column,
}

/// From hipSPARSE's numbers.
impl TryFrom<i64> for Direction {
    type Error = ArgumentError;

    fn try_from(number: i64) -> Result<Self, ArgumentError> {
        match number {
            0 => Ok(Self::Row),
            1 => Ok(Self::Column),
            _ => Err(ArgumentError::UnknownDirection(number)),
        }
    }
}

/// What hipSPARSE calls `INVALID_VALUE`. Memory that is too short stands for its null pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum ArgumentError {
    #[error("the direction is {0}, and must be 0 (by row) or 1 (by column)")]
    UnknownDirection(i64),
    #[error("the matrix is {m} x {n}, and neither size may be negative")]
    NegativeSize { m: i64, n: i64 },
    #[error("lda is {lda}, and must be at least m, which is {m}")]
    ShortLeadingDimension { lda: i64, m: i64 },
    #[error("a count could reach {0}, and counts are 32-bit")]
    CountTooLarge(usize),
    #[error("the matrix needs {needed} elements, and has {found}")]
    ShortMatrix { needed: u128, found: usize },
    #[error("there are {needed} counts, and the result has room for {found}")]
    ShortCounts { needed: usize, found: usize },
}

/// A column-major matrix's sizes and the direction to count in, known to be valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// The number of rows.
    pub m: usize,
    /// The number of columns.
    pub n: usize,
    /// The distance between the starts of columns, in elements.
    pub lda: usize,
    /// What each count covers.
    pub direction: Direction,
}

impl Problem {
    /// Checks the sizes. Either may be zero; the counts and the total are then zero.
    pub fn new(direction: Direction, m: i64, n: i64, lda: i64) -> Result<Self, ArgumentError> {
        if m < 0 || n < 0 {
            return Err(ArgumentError::NegativeSize { m, n });
        }
        if lda < m {
            return Err(ArgumentError::ShortLeadingDimension { lda, m });
        }
        let [m, n, lda] = [m, n, lda].map(|size| size as usize);
        let problem = Self {
            direction,
            m,
            n,
            lda,
        };
        let largest = match direction {
            Direction::Row => n,
            Direction::Column => m,
        };
        if !problem.is_empty() && u32::try_from(largest).is_err() {
            return Err(ArgumentError::CountTooLarge(largest));
        }
        Ok(problem)
    }

    /// The number of counts that a call writes.
    pub fn counts(self) -> usize {
        match self.direction {
            Direction::Row => self.m,
            Direction::Column => self.n,
        }
    }

    /// Whether a call reads nothing.
    pub fn is_empty(self) -> bool {
        self.m == 0 || self.n == 0
    }

    /// The elements from the matrix's first to its last. The last column needs no padding.
    pub fn span(self) -> u128 {
        match self.is_empty() {
            true => 0,
            false => (self.n - 1) as u128 * self.lda as u128 + self.m as u128,
        }
    }

    pub(crate) fn check_matrix(self, found: usize) -> Result<(), ArgumentError> {
        let needed = self.span();
        if (found as u128) < needed {
            return Err(ArgumentError::ShortMatrix { needed, found });
        }
        Ok(())
    }

    /// The part of `counts` that a call writes. An empty matrix fills what it is given.
    pub(crate) fn result(self, counts: &mut [u32]) -> Result<&mut [u32], ArgumentError> {
        let (needed, found) = (self.counts(), counts.len());
        if found < needed && !self.is_empty() {
            return Err(ArgumentError::ShortCounts { needed, found });
        }
        Ok(&mut counts[..needed.min(found)])
    }
}
