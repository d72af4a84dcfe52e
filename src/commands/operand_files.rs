//! Opens `--a` and `--b` as people keep them, for a run and for `check`.

use std::path::Path;

use files::npy::Array;
use measure::{Error, Result};

/// B as K x N. Leading dimensions are allowed where they are all 1.
pub(super) fn open_b(path: &Path, is_transposed: bool) -> Result<Array> {
    let b = Array::open(path)?;
    if b.shape().iter().rev().skip(2).any(|&size| size > 1) {
        let message = format!("B must be one matrix, found shape {:?}", b.shape());
        return Err(Error::in_file(path, message));
    }
    Ok(if is_transposed { b.transposed() } else { b })
}

/// A, with its matrices one below the other, and B.
pub(super) fn open(a: &Path, b: &Path, b_transposed: bool) -> Result<(Array, Array)> {
    let (a, b) = (Array::open(a)?, open_b(b, b_transposed)?);
    Ok((as_row_if(a, b.rows() > 1), b))
}

/// A vector is one column, unless the other matrices call for a row.
pub(super) fn as_row_if(array: Array, wanted: bool) -> Array {
    match wanted && array.shape().len() == 1 {
        true => array.transposed(),
        false => array,
    }
}

/// Says so, if `a` and `b` cannot be multiplied but could with `b` the other way round.
pub(super) fn advise_transposing(error: Error, a: &Array, b: &Array, is_transposed: bool) -> Error {
    match a.cols() != b.rows() && a.cols() == b.cols() {
        true => error.with_remedy(other_way(is_transposed)),
        false => error,
    }
}

pub(super) fn other_way(is_transposed: bool) -> &'static str {
    match is_transposed {
        true => "leave out --b-transposed if the file is K x N",
        false => "pass --b-transposed if the file is N x K, as PyTorch's weights are",
    }
}
