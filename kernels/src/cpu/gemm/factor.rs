//! An operand of the integer product, whose width is known only at run time.

use std::ops::Range;

use crate::dense::MatRef;

/// A matrix of integers to multiply.
#[derive(Clone, Copy, Debug)]
pub enum Factor<'a> {
    /// With VNNI, two of these multiply twice as fast as two of 16 bits.
    I8(MatRef<'a, i8>),
    /// 16-bit integers.
    I16(MatRef<'a, i16>),
    /// One of these costs two products of 16 bits, and two of them three.
    I32(MatRef<'a, i32>),
}

/// Evaluates `$body` with `$view` bound to the matrix inside a [`Factor`].
macro_rules! with_view {
    ($factor:expr, $view:ident => $body:expr) => {
        match $factor {
            Factor::I8($view) => $body,
            Factor::I16($view) => $body,
            Factor::I32($view) => $body,
        }
    };
}
pub(super) use with_view;

macro_rules! from_views {
    ($($tag:ident($type:ty)),*) => {$(
        impl<'a> From<MatRef<'a, $type>> for Factor<'a> {
            fn from(view: MatRef<'a, $type>) -> Self {
                Self::$tag(view)
            }
        }
    )*};
}
from_views!(I8(i8), I16(i16), I32(i32));

impl Factor<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        with_view!(self, view => view.rows())
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        with_view!(self, view => view.cols())
    }

    /// A rectangle of this matrix.
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        with_view!(self, view => view.block(rows, cols).into())
    }

    pub(super) fn transposed(self) -> Self {
        with_view!(self, view => view.transposed().into())
    }

    pub(super) fn element_bytes(self) -> usize {
        match self {
            Self::I8(_) => 1,
            Self::I16(_) => 2,
            Self::I32(_) => 4,
        }
    }

    /// The parts of 16 bits or less that an element is cut into.
    pub(super) fn halves(self) -> usize {
        self.element_bytes().div_ceil(2)
    }
}
