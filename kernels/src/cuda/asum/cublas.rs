//! cuBLAS's asum, called once for each vector with the results left on the card.
#![allow(unsafe_code)]

use bytemuck::Pod;
use cudarc::cublas::sys;

use crate::Precision;
use crate::cuda::runtime::{Blas, Buffer, Gpu, Result};
use crate::cuda::sums::Segments;

pub(super) struct Loop {
    blas: Blas,
    precision: Precision,
    segments: Segments,
}

impl Loop {
    pub(super) fn new(gpu: &Gpu, precision: Precision, segments: Segments) -> Result<Self> {
        let letters = ["S", "D", "Sc", "Dz"][precision as usize];
        let symbol = format!("cublas{letters}asum_v2_64");
        let blas = Blas::new(gpu, &[&symbol, "cublasSetPointerMode_v2"])?;
        let on_device = sys::cublasPointerMode_t::CUBLAS_POINTER_MODE_DEVICE;
        // SAFETY: the handle is live.
        unsafe { sys::cublasSetPointerMode_v2(blas.raw()?, on_device) }.result()?;
        Ok(Self {
            blas,
            precision,
            segments,
        })
    }

    /// # Safety
    /// The vectors must be allocated, and `result` must have a real of the precision for each.
    pub(super) unsafe fn queue<R: Pod>(&self, result: &Buffer<R>) -> Result<()> {
        let handle = self.blas.raw()?;
        let (n, incx) = (self.segments.n as i64, self.segments.incx as i64);
        for index in 0..self.segments.count {
            let (x, sum) = (self.segments.start(index), result.address(index));
            // SAFETY: the caller vouches for both addresses.
            unsafe {
                match self.precision {
                    Precision::S => sys::cublasSasum_v2_64(handle, n, x as _, incx, sum as _),
                    Precision::D => sys::cublasDasum_v2_64(handle, n, x as _, incx, sum as _),
                    Precision::C => sys::cublasScasum_v2_64(handle, n, x as _, incx, sum as _),
                    Precision::Z => sys::cublasDzasum_v2_64(handle, n, x as _, incx, sum as _),
                }
            }
            .result()?;
        }
        Ok(())
    }
}
