//! Saves arrays as `.npy`.

use std::io::{self, Write};
use std::path::Path;

use bytemuck::Pod;
use designs::Layout;
use num_complex::{Complex32, Complex64};

use super::header::Header;
use crate::matrix::{Elements, Matrix};
use crate::{Result, output};

/// An element type that NumPy has. Every `kernels::Scalar` is one.
pub trait Storable: Pod {
    /// NumPy's name for it.
    const DESCR: &str;
}

macro_rules! storable {
    ($($type:ty = $descr:literal),+) => {
        $(impl Storable for $type {
            const DESCR: &str = $descr;
        })+
    };
}

storable!(
    i8 = "|i1",
    i16 = "<i2",
    i32 = "<i4",
    i64 = "<i8",
    u32 = "<u4",
    u64 = "<u8"
);
storable!(
    f32 = "<f4",
    f64 = "<f8",
    Complex32 = "<c8",
    Complex64 = "<c16"
);

/// Writes `values`, which lie in `layout`, as an array of `shape`.
pub fn write<T: Storable>(
    path: &Path,
    shape: &[usize],
    layout: Layout,
    values: &[T],
) -> Result<()> {
    assert_eq!(shape.iter().product::<usize>(), values.len());
    write_with::<T>(path, shape, layout, |out| {
        out.write_all(bytemuck::cast_slice(values))
    })
}

/// Writes an array whose bytes `fill` supplies piece by piece.
pub fn write_with<T: Storable>(
    path: &Path,
    shape: &[usize],
    layout: Layout,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let header = Header {
        descr: T::DESCR.into(),
        fortran_order: layout == Layout::ColumnMajor,
        shape: shape.into(),
    };
    output::write(path, |out| {
        out.write_all(&header.to_bytes())?;
        fill(out)
    })
}

/// Writes a matrix in its logical shape. NumPy has no bf16, so that is widened to f32.
pub fn write_matrix(path: &Path, matrix: &Matrix) -> Result<()> {
    let (shape, layout) = (&[matrix.rows(), matrix.cols()], Layout::RowMajor);
    match matrix.elements() {
        Elements::I8(values) => write(path, shape, layout, values),
        Elements::I16(values) => write(path, shape, layout, values),
        Elements::I32(values) => write(path, shape, layout, values),
        Elements::F32(values) => write(path, shape, layout, values),
        Elements::Bf16(values) => {
            let wide: Vec<f32> = values.iter().map(|value| value.to_f32()).collect();
            write(path, shape, layout, &wide)
        }
    }
}
