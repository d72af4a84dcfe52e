//! Saves arrays as `.npy`.

use std::io;
use std::io::Write;
use std::path::Path;

use bytemuck::Pod;
use measure::Result;
use num_complex::{Complex32, Complex64};

use super::header::Header;
use crate::output;

/// How the elements of an array follow each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The last index moves fastest.
    RowMajor,
    /// The first index moves fastest.
    ColumnMajor,
}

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
    u16 = "<u2",
    u32 = "<u4",
    u64 = "<u8"
);
storable!(
    f32 = "<f4",
    f64 = "<f8",
    Complex32 = "<c8",
    Complex64 = "<c16"
);

/// Writes `values`, which lie in `order`, as an array of `shape`.
pub fn write<T: Storable>(path: &Path, shape: &[usize], order: Order, values: &[T]) -> Result<()> {
    assert_eq!(shape.iter().product::<usize>(), values.len());
    write_with::<T>(path, shape, order, |out| {
        out.write_all(bytemuck::cast_slice(values))
    })
}

/// Writes an array whose bytes `fill` supplies piece by piece.
pub fn write_with<T: Storable>(
    path: &Path,
    shape: &[usize],
    order: Order,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let header = Header {
        descr: T::DESCR.into(),
        fortran_order: order == Order::ColumnMajor,
        shape: shape.into(),
    };
    output::write(path, |out| {
        out.write_all(&header.to_bytes())?;
        fill(out)
    })
}
