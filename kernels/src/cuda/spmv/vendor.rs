//! `cusparseSpMV` at its best: descriptors, buffer and preprocessing are all done beforehand.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::cusparse::sys::{self, cudaDataType, cusparseSpMVAlg_t};

use super::ell::{self, Ell};
use super::method::{CardMatrix, Method};
use crate::csr::Pattern;
use crate::cuda::runtime::{Buffer, Gpu, Library, Result, Sparse};
use crate::spmv::Algorithm;
use crate::{Complex64, Scalar, with_scalar};

const SYMBOLS: &[&str] = &[
    "cusparseCreateCsr",
    "cusparseCreateDnVec",
    "cusparseDestroyDnVec",
    "cusparseDestroySpMat",
    "cusparseSpMV",
    "cusparseSpMV_bufferSize",
];

/// Loads cuSPARSE, which takes far longer than any set-up that follows.
pub(super) fn open(gpu: &Gpu) -> Result<Sparse> {
    Sparse::new(gpu, SYMBOLS)
}

pub(super) struct Vendor {
    sparse: Sparse,
    algorithm: Algorithm,
    data_type: cudaDataType,
    /// Alpha and beta, each aligned for any precision.
    one: u128,
    zero: u128,
    matrix: sys::cusparseSpMatDescr_t,
    x: sys::cusparseDnVecDescr_t,
    y: sys::cusparseDnVecDescr_t,
    workspace: Buffer<u8>,
    ell: Option<Ell>,
}

/// Calls one of the three functions that share their first nine parameters.
macro_rules! call {
    ($vendor:ident, $function:ident, $last:expr) => {
        sys::$function(
            $vendor.sparse.raw()?,
            sys::cusparseOperation_t::CUSPARSE_OPERATION_NON_TRANSPOSE,
            (&raw const $vendor.one).cast(),
            $vendor.matrix,
            $vendor.x,
            (&raw const $vendor.zero).cast(),
            $vendor.y,
            $vendor.data_type,
            match $vendor.algorithm {
                Algorithm::One => cusparseSpMVAlg_t::CUSPARSE_SPMV_CSR_ALG1,
                Algorithm::Two => cusparseSpMVAlg_t::CUSPARSE_SPMV_CSR_ALG2,
                Algorithm::SlicedEll => cusparseSpMVAlg_t::CUSPARSE_SPMV_SELL_ALG1,
            },
            $last,
        )
        .result()
    };
}

impl Vendor {
    pub(super) fn new(on: &CardMatrix, pattern: &Pattern, algorithm: Algorithm) -> Result<Self> {
        use cudaDataType::{CUDA_C_32F, CUDA_C_64F, CUDA_R_32F, CUDA_R_64F};
        let data_type = [CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F][on.precision as usize];
        let mut one = 0;
        with_scalar!(on.precision, T => {
            let parts = bytemuck::cast_slice_mut::<u128, T>(std::slice::from_mut(&mut one));
            parts[0] = T::narrow(Complex64::ONE);
        });
        let mut vendor = Self {
            sparse: open(&on.gpu)?,
            algorithm,
            data_type,
            one,
            zero: 0,
            matrix: null_mut(),
            x: null_mut(),
            y: null_mut(),
            workspace: on.gpu.zeros(0)?,
            ell: (algorithm == Algorithm::SlicedEll)
                .then(|| Ell::new(on, pattern))
                .transpose()?,
        };
        let (rows, cols) = (pattern.rows() as i64, pattern.cols() as i64);
        let index = sys::cusparseIndexType_t::CUSPARSE_INDEX_32I;
        let (nnz, base) = (
            pattern.nnz() as i64,
            sys::cusparseIndexBase_t::CUSPARSE_INDEX_BASE_ZERO,
        );
        let (x, y) = (pointer(&on.x.borrow()), pointer(&on.y.borrow()));
        let mut bytes = 0;
        // SAFETY: the arrays have the sizes given, and a product keeps them allocated.
        unsafe {
            match &vendor.ell {
                None => sys::cusparseCreateCsr(
                    &mut vendor.matrix,
                    rows,
                    cols,
                    nnz,
                    pointer(&on.offsets),
                    pointer(&on.columns),
                    pointer(&on.values),
                    index,
                    index,
                    base,
                    data_type,
                ),
                Some(ell) => sys::cusparseCreateSlicedEll(
                    &mut vendor.matrix,
                    rows,
                    cols,
                    nnz,
                    ell.columns.len() as i64,
                    ell::SLICE_ROWS as i64,
                    pointer(&ell.starts),
                    pointer(&ell.columns),
                    pointer(&ell.values),
                    index,
                    index,
                    base,
                    data_type,
                ),
            }
            .result()?;
            sys::cusparseCreateDnVec(&mut vendor.x, cols, x, data_type).result()?;
            sys::cusparseCreateDnVec(&mut vendor.y, rows, y, data_type).result()?;
            call!(vendor, cusparseSpMV_bufferSize, &mut bytes)?;
            vendor.workspace = on.gpu.zeros(bytes)?;
            if vendor.ell.is_none() && can_preprocess() {
                call!(vendor, cusparseSpMV_preprocess, pointer(&vendor.workspace))?;
            }
        }
        Ok(vendor)
    }
}

/// cuSPARSE has preprocessed since CUDA 12.4.
fn can_preprocess() -> bool {
    Library::Cusparse
        .require(&["cusparseSpMV_preprocess"])
        .is_ok()
}

fn pointer<T: bytemuck::Pod>(buffer: &Buffer<T>) -> *mut c_void {
    buffer.address(0) as *mut c_void
}

impl Method for Vendor {
    fn describe(&self) -> String {
        if self.ell.is_some() {
            return format!("cusparseSpMV, sliced ELL, {} rows a slice", ell::SLICE_ROWS);
        }
        let prepared = if can_preprocess() {
            ", preprocessed"
        } else {
            ""
        };
        format!("cusparseSpMV, CSR ALG{}{prepared}", self.algorithm as u8)
    }

    fn layout_bytes(&self) -> Option<usize> {
        self.ell.as_ref().map(Ell::bytes)
    }

    /// The descriptors hold the vectors' addresses already.
    fn queue(&mut self, _: u64, _: u64) -> Result<()> {
        // SAFETY: the descriptors are live, and the workspace was prepared for them.
        Ok(unsafe { call!(self, cusparseSpMV, pointer(&self.workspace)) }?)
    }
}

impl Drop for Vendor {
    fn drop(&mut self) {
        // SAFETY: each descriptor that exists is destroyed once. A failure leaves nothing to mend.
        unsafe {
            if !self.matrix.is_null() {
                sys::cusparseDestroySpMat(self.matrix);
            }
            for vector in [self.x, self.y].into_iter().filter(|v| !v.is_null()) {
                sys::cusparseDestroyDnVec(vector);
            }
        }
    }
}
