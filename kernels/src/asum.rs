//! The arguments of a batched sum of absolute values, and their checks, which follow hipBLAS.

#[cfg(test)]
mod tests;

/// The sizes of a batch. If any is zero or negative there is nothing to read, and every sum is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Batch {
    /// The elements of each vector.
    pub n: i64,
    /// The distance between elements.
    pub incx: i64,
    /// The number of vectors.
    pub count: i64,
}

/// Where a batch's vectors are. `V` is a slice of host or device memory.
#[derive(Clone, Copy, Debug)]
pub enum Vectors<'a, V> {
    /// Each in a place of its own.
    Separate(&'a [V]),
    /// Evenly spaced in one array. They may overlap.
    Strided {
        /// The array.
        data: V,
        /// The distance between the starts of vectors, in elements.
        stride: i64,
    },
}

/// What hipBLAS calls `INVALID_VALUE`. Memory that is too short stands for its null pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum ArgumentError {
    #[error("the batch has {needed} sums, and the result has room for {found}")]
    ShortResult { needed: usize, found: usize },
    #[error("the batch has {needed} vectors, and {found} were given")]
    MissingVectors { needed: usize, found: usize },
    #[error("array {index} of x needs {needed} elements, and has {found}")]
    ShortArray {
        index: usize,
        needed: u128,
        found: usize,
    },
    #[error("the stride between vectors is {0}, and must not be negative")]
    NegativeStride(i64),
}

impl Batch {
    /// The number of sums that a call writes.
    #[inline]
    pub fn sums(self) -> usize {
        self.count.max(0) as usize
    }

    /// Whether a call reads nothing.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.n <= 0 || self.incx <= 0 || self.count <= 0
    }

    /// The elements from a vector's first to its last.
    #[inline]
    pub fn span(self) -> u128 {
        match self.is_empty() {
            true => 0,
            false => (self.n - 1) as u128 * self.incx as u128 + 1,
        }
    }

    /// The elements that a strided batch needs.
    #[inline]
    pub fn strided_len(self, stride: i64) -> Result<u128, ArgumentError> {
        match (self.is_empty(), u128::try_from(stride)) {
            (true, _) => Ok(0),
            (false, Ok(stride)) => Ok((self.count - 1) as u128 * stride + self.span()),
            (false, Err(_)) => Err(ArgumentError::NegativeStride(stride)),
        }
    }

    /// The part of `result` that a call writes. This check holds for an empty batch too.
    pub(crate) fn result<R>(self, result: &mut [R]) -> Result<&mut [R], ArgumentError> {
        let (needed, found) = (self.sums(), result.len());
        let part = result.get_mut(..needed);
        part.ok_or(ArgumentError::ShortResult { needed, found })
    }

    /// Checks that `x` holds the batch. An empty batch asks nothing of it.
    #[inline]
    pub(crate) fn check<V>(
        self,
        x: &Vectors<V>,
        len: fn(&V) -> usize,
    ) -> Result<(), ArgumentError> {
        if self.is_empty() {
            return Ok(());
        }
        let (arrays, needed) = match x {
            Vectors::Strided { data, stride } => {
                (std::slice::from_ref(data), self.strided_len(*stride)?)
            }
            Vectors::Separate(arrays) => {
                let (needed, found) = (self.sums(), arrays.len());
                let missing = ArgumentError::MissingVectors { needed, found };
                (arrays.get(..needed).ok_or(missing)?, self.span())
            }
        };
        let mut lens = arrays.iter().map(len).enumerate();
        match lens.find(|&(_, found)| (found as u128) < needed) {
            Some((index, found)) => Err(ArgumentError::ShortArray {
                index,
                needed,
                found,
            }),
            None => Ok(()),
        }
    }
}
