//! cuSPARSE's dense nnz, with the total left on the card.
#![allow(unsafe_code)]

use cudarc::cusparse::sys;

use crate::Precision;
use crate::cuda::runtime::{Buffer, Error, Gpu, Result, Sparse};
use crate::nnz::{Direction, Problem};

pub(super) struct Call {
    sparse: Sparse,
    descriptor: sys::cusparseMatDescr_t,
    precision: Precision,
    problem: Problem,
    a: u64,
}

impl Call {
    pub(super) fn new(gpu: &Gpu, precision: Precision, problem: Problem, a: u64) -> Result<Self> {
        if i32::try_from(problem.span().max(problem.lda as u128)).is_err() {
            let text = "cuSPARSE's nnz is 32-bit, and the matrix spans 2^31 elements or more";
            return Err(Error::Unsupported(text.into()));
        }
        let symbols = [
            &format!("cusparse{}nnz", precision.letter().to_uppercase()),
            "cusparseCreateMatDescr",
            "cusparseDestroyMatDescr",
            "cusparseSetPointerMode",
        ];
        let sparse = Sparse::new(gpu, &symbols)?;
        let on_device = sys::cusparsePointerMode_t::CUSPARSE_POINTER_MODE_DEVICE;
        // SAFETY: the handle is live.
        unsafe { sys::cusparseSetPointerMode(sparse.raw()?, on_device) }.result()?;
        let mut descriptor = std::ptr::null_mut();
        // SAFETY: the call writes one pointer, to a descriptor of a general matrix.
        unsafe { sys::cusparseCreateMatDescr(&mut descriptor) }.result()?;
        Ok(Self {
            sparse,
            descriptor,
            precision,
            problem,
            a,
        })
    }

    /// Writes the low half of `total` only.
    ///
    /// # Safety
    /// The matrix must be allocated, and the outputs must be the problem's.
    pub(super) unsafe fn queue(&self, counts: &Buffer<u32>, total: &Buffer<u64>) -> Result<()> {
        let handle = self.sparse.raw()?;
        let Problem { m, n, lda, .. } = self.problem;
        let [m, n, lda] = [m, n, lda].map(|size| size as i32);
        let by = match self.problem.direction {
            Direction::Row => sys::cusparseDirection_t::CUSPARSE_DIRECTION_ROW,
            Direction::Column => sys::cusparseDirection_t::CUSPARSE_DIRECTION_COLUMN,
        };
        let (kind, a) = (self.descriptor, self.a);
        let (counts, total) = (counts.address(0) as *mut i32, total.address(0) as *mut i32);
        // SAFETY: the caller vouches for the addresses, and `new` checked that the sizes fit.
        let status = unsafe {
            match self.precision {
                Precision::S => {
                    sys::cusparseSnnz(handle, by, m, n, kind, a as _, lda, counts, total)
                }
                Precision::D => {
                    sys::cusparseDnnz(handle, by, m, n, kind, a as _, lda, counts, total)
                }
                Precision::C => {
                    sys::cusparseCnnz(handle, by, m, n, kind, a as _, lda, counts, total)
                }
                Precision::Z => {
                    sys::cusparseZnnz(handle, by, m, n, kind, a as _, lda, counts, total)
                }
            }
        };
        Ok(status.result()?)
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        // SAFETY: the descriptor is live host memory, and is not used again.
        unsafe { sys::cusparseDestroyMatDescr(self.descriptor) };
    }
}
