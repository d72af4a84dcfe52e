//! Host memory that is kept between launches, for bytes that no caller's slice holds as the device
//! needs them: a column-major matrix, and zeros.

use bytemuck::{cast_slice, cast_slice_mut};
use designs::Layout;
use measure::Result;
use verify::matrix::transpose_into;

#[derive(Default)]
pub(super) struct Staging {
    /// Words, so that it is aligned for every element type.
    columns: Vec<u32>,
    /// Never written, so the system need not back it with memory.
    zeros: Vec<u8>,
}

impl Staging {
    pub(super) fn zeros(&mut self, bytes: usize) -> &[u8] {
        if self.zeros.len() < bytes {
            self.zeros = vec![0; bytes];
        }
        &self.zeros[..bytes]
    }

    /// The row-major `matrix` in `layout`: itself, if that is row-major too.
    pub(super) fn in_layout<'a>(
        &'a mut self,
        matrix: &'a [u8],
        (rows, cols): (usize, usize),
        layout: Layout,
    ) -> &'a [u8] {
        if layout == Layout::RowMajor {
            return matrix;
        }
        let columns = self.columns(matrix.len());
        transpose(columns, matrix, rows, cols);
        columns
    }

    /// Fills the row-major `matrix` from the column-major bytes that `read` gives.
    pub(super) fn read_columns(
        &mut self,
        matrix: &mut [u8],
        (rows, cols): (usize, usize),
        read: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let columns = self.columns(matrix.len());
        read(columns)?;
        transpose(matrix, columns, cols, rows);
        Ok(())
    }

    fn columns(&mut self, bytes: usize) -> &mut [u8] {
        if 4 * self.columns.len() < bytes {
            self.columns = vec![0; bytes.div_ceil(4)];
        }
        &mut cast_slice_mut(&mut self.columns)[..bytes]
    }
}

fn transpose(to: &mut [u8], from: &[u8], rows: usize, cols: usize) {
    match from.len() / (rows * cols) {
        1 => transpose_into(to, from, rows, cols),
        2 => transpose_into::<u16>(cast_slice_mut(to), cast_slice(from), rows, cols),
        _ => transpose_into::<u32>(cast_slice_mut(to), cast_slice(from), rows, cols),
    }
}

#[cfg(test)]
mod tests {
    use designs::Dtype;
    use verify::matrix::Matrix;

    use super::*;

    #[test]
    fn column_major_bytes_go_down_the_columns_and_read_back() {
        let mut staging = Staging::default();
        for &dtype in Dtype::ALL {
            let value = |row, col| row as f64 - 2.0 * col as f64;
            let matrix = Matrix::from_fn(dtype, 37, 45, value);
            let stored = Matrix::from_fn(dtype, 45, 37, |col, row| value(row, col));
            let written = staging.in_layout(matrix.bytes(), (37, 45), Layout::ColumnMajor);
            assert_eq!(written, stored.bytes());

            let mut back = Matrix::zeros(dtype, 37, 45);
            let read = |bytes: &mut [u8]| {
                bytes.copy_from_slice(stored.bytes());
                Ok(())
            };
            staging
                .read_columns(back.bytes_mut(), (37, 45), read)
                .unwrap();
            assert_eq!(back, matrix);
        }
    }
}
