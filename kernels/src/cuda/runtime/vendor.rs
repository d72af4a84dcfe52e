//! Handles of cuBLAS and cuSPARSE, each loaded only when a handle is asked for.
#![allow(unsafe_code)]

use cudarc::{cublas, cusparse};

use super::{Gpu, Library, Result};

/// A cuBLAS handle on a card's stream, in host pointer mode to begin with.
pub(crate) struct Blas {
    raw: cublas::sys::cublasHandle_t,
    gpu: Gpu,
}

impl Blas {
    /// Loads cuBLAS, and checks that it has the `symbols` that the caller will use.
    pub(crate) fn new(gpu: &Gpu, symbols: &[&str]) -> Result<Self> {
        Library::Cublas.require(&["cublasCreate_v2", "cublasDestroy_v2", "cublasSetStream_v2"])?;
        Library::Cublas.require(symbols)?;
        gpu.bind()?;
        let blas = Self {
            raw: cublas::result::create_handle()?,
            gpu: gpu.clone(),
        };
        // SAFETY: the handle is live, and keeps the stream so.
        unsafe { cublas::result::set_stream(blas.raw, gpu.stream().cu_stream().cast()) }?;
        Ok(blas)
    }

    /// The handle for `cudarc::cublas::sys`, with the card made current on this thread.
    pub(crate) fn raw(&self) -> Result<cublas::sys::cublasHandle_t> {
        self.gpu.bind().map(|()| self.raw)
    }
}

impl Drop for Blas {
    fn drop(&mut self) {
        let stream = self.gpu.stream();
        stream.context().record_err(stream.synchronize());
        // SAFETY: the handle is live and is not used again. A failure leaves nothing to mend.
        unsafe { cublas::sys::cublasDestroy_v2(self.raw) };
    }
}

/// A cuSPARSE handle on a card's stream, in host pointer mode to begin with.
pub(crate) struct Sparse {
    raw: cusparse::sys::cusparseHandle_t,
    gpu: Gpu,
}

impl Sparse {
    /// Loads cuSPARSE, and checks that it has the `symbols` that the caller will use.
    pub(crate) fn new(gpu: &Gpu, symbols: &[&str]) -> Result<Self> {
        Library::Cusparse.require(&["cusparseCreate", "cusparseDestroy", "cusparseSetStream"])?;
        Library::Cusparse.require(symbols)?;
        gpu.bind()?;
        let sparse = Self {
            raw: cusparse::result::create()?,
            gpu: gpu.clone(),
        };
        // SAFETY: the handle is live, and keeps the stream so.
        unsafe { cusparse::sys::cusparseSetStream(sparse.raw, gpu.stream().cu_stream().cast()) }
            .result()?;
        Ok(sparse)
    }

    /// The handle for `cudarc::cusparse::sys`, with the card made current on this thread.
    pub(crate) fn raw(&self) -> Result<cusparse::sys::cusparseHandle_t> {
        self.gpu.bind().map(|()| self.raw)
    }
}

impl Drop for Sparse {
    fn drop(&mut self) {
        let stream = self.gpu.stream();
        stream.context().record_err(stream.synchronize());
        // SAFETY: the handle is live and is not used again. A failure leaves nothing to mend.
        unsafe { cusparse::sys::cusparseDestroy(self.raw) };
    }
}
