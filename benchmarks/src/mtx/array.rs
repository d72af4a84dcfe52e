//! The array format: every value, column by column, or with a symmetry the lower triangle.

use std::marker::PhantomData;

use kernels::Scalar;
use kernels::csr::Csr;
use measure::Result;
use rayon::prelude::*;

use super::body::{Body, Parser};
use super::header::Symmetry;
use super::lines::{LineError, Lines};

struct Values<'a, T>(&'a Body<'a>, PhantomData<T>);

impl<T: Scalar> Parser for Values<'_, T> {
    type Item = T;
    type Part = Vec<T>;

    #[inline]
    fn parse_line(&self, line: &mut Lines, values: &mut Vec<T>) -> Result<(), LineError> {
        let Self(body, _) = self;
        values.push(T::narrow(line.value(body.header.field, body.precision)?));
        Ok(())
    }

    fn pack(&self, values: &[T]) -> Vec<T> {
        values.to_vec()
    }
}

/// Every cell becomes an entry, zero or not.
pub(super) fn read<T: Scalar>(body: &Body) -> Result<Csr<T>> {
    let (rows, cols, symmetry) = (body.header.rows, body.header.cols, body.header.symmetry);
    // Some writers list the zero diagonal of a skew-symmetric matrix.
    let spare = if symmetry == Symmetry::Skew { rows } else { 0 };
    let listed = body.parse(&Values::<T>(body, PhantomData), spare)?.concat();
    let has_diagonal = listed.len() == body.header.entries + spare;
    // How far below the diagonal the triangle starts.
    let gap = usize::from(!has_diagonal);
    let below = |row: usize, col: usize| {
        let earlier_columns = col * (rows - gap) - col * col.saturating_sub(1) / 2;
        listed[earlier_columns + row - col - gap]
    };
    if has_diagonal && let Some(row) = (0..spare).find(|&i| below(i, i) != T::default()) {
        return Err(body.error(format!(
            "line {} promises {} entries, but the file has {rows} more, and they are not a \
             skew-symmetric matrix's diagonal: that of row {} is not zero",
            body.header.lines,
            body.header.entries,
            row + 1
        )));
    }
    let cell = |index: usize| match (index / cols, index % cols) {
        (row, col) if symmetry == Symmetry::General => listed[col * rows + row],
        (row, col) if row >= col + gap => below(row, col),
        (row, col) if row == col => T::default(),
        (row, col) => T::narrow(symmetry.mirror(below(col, row).widen()).unwrap_or_default()),
    };
    let values = (0..rows * cols).into_par_iter().map(cell).collect();
    let offsets = (0..=rows).map(|row| (row * cols) as u32).collect();
    let columns = (0..cols as u32).cycle().take(rows * cols).collect();
    Ok(Csr::new(cols, offsets, columns, values))
}
