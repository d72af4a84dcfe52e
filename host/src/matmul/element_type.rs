//! The element types, as the API names them.

use std::fmt;

use designs::Dtype;
use verify::matrix::Element;

/// An element type of a design. It prints as `i8`, `i16`, `i32`, `bf16` or `f32`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ElementType(Dtype);

impl ElementType {
    /// That of `T`, to compare with [`Matmul::types`](crate::Matmul::types).
    pub const fn of<T: Element>() -> Self {
        Self(T::DTYPE)
    }

    pub(super) fn from_dtype(dtype: Dtype) -> Self {
        Self(dtype)
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
