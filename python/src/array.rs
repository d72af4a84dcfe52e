//! Borrows the memory of Python's arrays.
//!
//! The memory is used without the GIL, as NumPy itself does. The buffer protocol keeps it in place
//! meanwhile. A thread that writes to an operand during a product gets an unspecified product: no
//! index or length here depends on an element.

#![allow(unsafe_code)]

use std::slice;

use designs::Dtype;
use host::{Element, View};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Evaluates `$body` with `$T` as the Rust type of `$dtype`.
macro_rules! with_type {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_type!(@each $dtype, $T, $body, I8 i8, I16 i16, I32 i32, Bf16 host::bf16, F32 f32)
    };
    (@each $dtype:expr, $T:ident, $body:expr, $($tag:ident $type:ty),+) => {
        match $dtype {
            $(designs::Dtype::$tag => {
                type $T = $type;
                $body
            })+
        }
    };
}
pub(crate) use with_type;

/// It arrives as a buffer and the name of its elements' type, since bf16 has no format code.
pub(crate) struct Array {
    buffer: PyUntypedBuffer,
    pub(crate) dtype: Dtype,
}

impl FromPyObject<'_, '_> for Array {
    type Error = PyErr;

    fn extract(pair: Borrowed<PyAny>) -> PyResult<Self> {
        let (object, name): (Bound<PyAny>, String) = pair.extract()?;
        let dtype: Dtype = name.parse().map_err(PyValueError::new_err)?;
        let (buffer, size) = (PyUntypedBuffer::get(&object)?, dtype.bytes());
        let mut axes = buffer.shape().iter().zip(buffer.strides());
        let is_aligned = buffer.buf_ptr().addr().is_multiple_of(size)
            && axes.all(|(&length, stride)| length < 2 || stride % size as isize == 0);
        let is_plain = buffer.item_size() == size && buffer.suboffsets().is_none();
        if !is_plain || !(is_aligned || buffer.len_bytes() == 0) {
            return Err(PyValueError::new_err(format!(
                "expected an aligned array of {dtype}"
            )));
        }
        Ok(Self { buffer, dtype })
    }
}

impl Array {
    pub(crate) fn view(&self) -> host::Result<View<'_>> {
        with_type!(self.dtype, T => self.view_as::<T>())
    }

    fn view_as<T: Element>(&self) -> host::Result<View<'_>> {
        let shape = self.buffer.shape();
        if shape.contains(&0) {
            return View::new::<T>(&[], shape);
        }
        let strides = self.buffer.strides().iter();
        let strides = Vec::from_iter(strides.map(|stride| stride / size_of::<T>() as isize));
        let reaches =
            || (shape.iter().zip(&strides)).map(|(&size, step)| (size as isize - 1) * step);
        let lowest: isize = reaches().map(|reach| reach.min(0)).sum();
        let span = 1 + reaches().map(isize::unsigned_abs).sum::<usize>();
        // SAFETY: these are the lowest and the highest element of one aligned allocation, which the
        // buffer holds for as long as the view lives, and every bit pattern is a `T`.
        let values = unsafe {
            slice::from_raw_parts(self.buffer.buf_ptr().cast::<T>().offset(lowest), span)
        };
        View::strided(values, shape, &strides)
    }

    /// The elements of a result, which the package has just made and not yet shown to anyone.
    pub(crate) fn result<T: Element>(&mut self) -> host::Result<&mut [T]> {
        let buffer = &self.buffer;
        if buffer.readonly() || !buffer.is_c_contiguous() || T::DTYPE != self.dtype {
            return Err(host::Error::input("expected a writable, contiguous array"));
        }
        Ok(match buffer.item_count() {
            0 => &mut [],
            // SAFETY: the buffer is aligned, writable and this long, and nothing else refers to it.
            count => unsafe { slice::from_raw_parts_mut(buffer.buf_ptr().cast(), count) },
        })
    }
}
