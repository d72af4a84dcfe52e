//! A matrix whose element type is known only at run time.

use bytemuck::Pod;
use designs::Dtype;
use half::bf16;

/// The elements of a [`Matrix`], row by row.
#[derive(Clone, Debug, PartialEq)]
pub enum Elements {
    /// 8-bit integers.
    I8(Vec<i8>),
    /// 16-bit integers.
    I16(Vec<i16>),
    /// 32-bit integers.
    I32(Vec<i32>),
    /// The upper halves of single-precision floats.
    Bf16(Vec<bf16>),
    /// Single-precision floats.
    F32(Vec<f32>),
}

/// Evaluates `$body` with `$values` bound to the vector inside an [`Elements`].
macro_rules! with_elements {
    ($elements:expr, $values:ident => $body:expr) => {
        match $elements {
            $crate::matrix::Elements::I8($values) => $body,
            $crate::matrix::Elements::I16($values) => $body,
            $crate::matrix::Elements::I32($values) => $body,
            $crate::matrix::Elements::Bf16($values) => $body,
            $crate::matrix::Elements::F32($values) => $body,
        }
    };
}
pub(crate) use with_elements;

/// An element type of a design: `i8`, `i16`, `i32`, [`bf16`] or `f32`.
pub trait Element: Pod + Send + Sync + Into<f64> + sealed::Sealed {
    /// This type's run-time tag.
    #[doc(hidden)]
    const DTYPE: Dtype;

    /// The nearest float, or for an integer type the value cut toward zero and clamped.
    #[doc(hidden)]
    fn from_f64(value: f64) -> Self;
    #[doc(hidden)]
    fn wrap(values: Vec<Self>) -> Elements;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! element {
    ($type:ty, $tag:ident, $from_f64:expr) => {
        impl sealed::Sealed for $type {}

        impl Element for $type {
            const DTYPE: Dtype = Dtype::$tag;

            #[inline]
            fn from_f64(value: f64) -> Self {
                $from_f64(value)
            }

            fn wrap(values: Vec<Self>) -> Elements {
                Elements::$tag(values)
            }
        }
    };
}

element!(i8, I8, |value| value as i8);
element!(i16, I16, |value| value as i16);
element!(i32, I32, |value| value as i32);
element!(bf16, Bf16, nearest_bf16);
element!(f32, F32, |value| value as f32);

/// `bf16::from_f64` ignores the lower half of an f64, and so takes values just past a tie for ties.
#[inline]
fn nearest_bf16(value: f64) -> bf16 {
    // An inexact f32 is made odd, toward the value. It is then no tie, and on the right side of any.
    let single = value as f32;
    let (given, held) = (value.abs(), f64::from(single).abs());
    let bits = single.to_bits() - u32::from(held > given);
    bf16::from_f32(f32::from_bits(bits | u32::from(held != given)))
}

/// A matrix in its logical shape, stored row by row whatever its layout on the device.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    rows: usize,
    cols: usize,
    elements: Elements,
}

impl Matrix {
    /// Takes `values` row by row.
    ///
    /// # Panics
    /// If there are not `rows` x `cols` values.
    pub fn new<T: Element>(rows: usize, cols: usize, values: Vec<T>) -> Self {
        assert_eq!(values.len(), rows * cols);
        Self {
            rows,
            cols,
            elements: T::wrap(values),
        }
    }

    /// A matrix of zeros, whose pages are not touched until they are used.
    pub fn zeros(dtype: Dtype, rows: usize, cols: usize) -> Self {
        let count = rows * cols;
        let elements = match dtype {
            Dtype::I8 => Elements::I8(bytemuck::zeroed_vec(count)),
            Dtype::I16 => Elements::I16(bytemuck::zeroed_vec(count)),
            Dtype::I32 => Elements::I32(bytemuck::zeroed_vec(count)),
            Dtype::Bf16 => Elements::Bf16(bytemuck::zeroed_vec(count)),
            Dtype::F32 => Elements::F32(bytemuck::zeroed_vec(count)),
        };
        Self {
            rows,
            cols,
            elements,
        }
    }

    /// Each element is `value(row, column)`, converted as [`Element::from_f64`] does.
    pub fn from_fn(
        dtype: Dtype,
        rows: usize,
        cols: usize,
        mut value: impl FnMut(usize, usize) -> f64,
    ) -> Self {
        let mut matrix = Self::zeros(dtype, rows, cols);
        with_elements!(&mut matrix.elements, values => {
            for (row, line) in values.chunks_mut(cols.max(1)).enumerate() {
                for (col, slot) in line.iter_mut().enumerate() {
                    *slot = Element::from_f64(value(row, col));
                }
            }
        });
        matrix
    }

    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// How many columns it has.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The type of its elements.
    pub fn dtype(&self) -> Dtype {
        fn of<T: Element>(_: &[T]) -> Dtype {
            T::DTYPE
        }
        with_elements!(&self.elements, values => of(values))
    }

    pub(crate) fn elements(&self) -> &Elements {
        &self.elements
    }

    /// The elements row by row, in this machine's byte order.
    pub fn bytes(&self) -> &[u8] {
        with_elements!(&self.elements, values => bytemuck::cast_slice(values))
    }

    /// The same bytes, to be changed in place.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        with_elements!(&mut self.elements, values => bytemuck::cast_slice_mut(values))
    }

    /// One element; an f64 holds every value of every type.
    pub fn get(&self, row: usize, col: usize) -> f64 {
        with_elements!(&self.elements, values => values[row * self.cols + col].into())
    }

    /// Stores `value`, converted as [`Element::from_f64`] does.
    pub fn set(&mut self, row: usize, col: usize, value: f64) {
        let index = row * self.cols + col;
        with_elements!(&mut self.elements, values => values[index] = Element::from_f64(value));
    }

    /// A copy with rows and columns exchanged.
    pub fn transposed(&self) -> Self {
        let (rows, cols) = (self.rows, self.cols);
        with_elements!(&self.elements, values => Self::new(cols, rows, transpose(values, rows, cols)))
    }
}

pub(crate) fn transpose<T: Pod>(values: &[T], rows: usize, cols: usize) -> Vec<T> {
    let mut result = bytemuck::zeroed_vec(values.len());
    transpose_into(&mut result, values, rows, cols);
    result
}

/// Transposes the `rows` x `cols` `values` in blocks, so that both sides stay in the cache.
pub fn transpose_into<T: Copy>(result: &mut [T], values: &[T], rows: usize, cols: usize) {
    const BLOCK: usize = 32;
    for top in (0..rows).step_by(BLOCK) {
        for left in (0..cols).step_by(BLOCK) {
            for col in left..cols.min(left + BLOCK) {
                for row in top..rows.min(top + BLOCK) {
                    result[col * rows + row] = values[row * cols + col];
                }
            }
        }
    }
}
