//! The ways to compute y = A x that can be asked for.

/// A way to multiply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// The layout that suits the matrix.
    Auto,
    /// CSR, a thread for each row.
    Row,
    /// CSR, a few threads for each row.
    Vector,
    /// CSR, with rows handed out to warps as they become free.
    Dynamic,
    /// CSR, in equal shares of rows and entries.
    MergePath,
    /// Slices of neighbouring rows, with short indices or none.
    Slices,
    /// Panels of rows in column order. The order of additions varies from run to run.
    Panels,
    /// The vendor's library.
    Cusparse(Algorithm),
}

/// cuSPARSE's algorithms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// `CUSPARSE_SPMV_CSR_ALG1`, the default.
    One = 1,
    /// `CUSPARSE_SPMV_CSR_ALG2`, which gives the same bits on every run.
    Two,
    /// `CUSPARSE_SPMV_SELL_ALG1`, on a copy of the matrix in sliced ELL.
    SlicedEll,
}
