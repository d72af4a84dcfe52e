//! The cuBLAS call, and the few driver calls that only this benchmark makes.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use cudarc::cublas::sys::{self as blas, cublasOperation_t};
use cudarc::driver::sys;
use num_complex::Complex64;

use crate::cpu::gemm::Update;
use crate::cuda::runtime::{Blas, Buffer, Error, Gpu, Library, Result};
use crate::gemm::MAX_DIMENSION;
use crate::{Precision, Scalar};

/// A rectangle of a buffer: `lines` runs of `width` elements, `pitch` elements apart.
#[derive(Clone, Copy)]
pub(super) struct Window<'a, T> {
    pub address: u64,
    pub lines: usize,
    pub width: usize,
    pub pitch: usize,
    buffer: PhantomData<&'a Buffer<T>>,
}

impl<'a, T: Scalar> Window<'a, T> {
    /// The `lines` and `columns` of `buffer`, neither empty. Panics if they leave it.
    pub(super) fn new(
        buffer: &'a Buffer<T>,
        pitch: usize,
        lines: Range<usize>,
        columns: Range<usize>,
    ) -> Self {
        assert!(columns.end <= pitch && lines.end * pitch <= buffer.len());
        Self {
            address: buffer.address(lines.start * pitch + columns.start),
            lines: lines.len(),
            width: columns.len(),
            pitch,
            buffer: PhantomData,
        }
    }

    /// Some of its `lines` and `columns`. Panics if they leave it.
    pub(super) fn part(self, lines: Range<usize>, columns: Range<usize>) -> Self {
        assert!(lines.end <= self.lines && columns.end <= self.width);
        let start = lines.start * self.pitch + columns.start;
        Self {
            address: self.address + (start * size_of::<T>()) as u64,
            lines: lines.len(),
            width: columns.len(),
            ..self
        }
    }

    /// As a kernel's parameter.
    pub(super) fn raw(self) -> [u64; 4] {
        let [lines, width, pitch] = [self.lines, self.width, self.pitch].map(|len| len as u64);
        [self.address, lines, width, pitch]
    }
}

/// A cuBLAS handle for products of one precision, on the card's own stream.
pub(super) struct Cublas<T>(Blas, PhantomData<T>);

// SAFETY: cuBLAS lets any one thread at a time use a handle, and `Blas::raw` binds the context.
unsafe impl<T> Send for Cublas<T> {}

impl<T: Scalar> Cublas<T> {
    pub(super) fn new(gpu: &Gpu) -> Result<Self> {
        let symbol = format!("cublas{}gemm_v2", T::PRECISION.letter().to_uppercase());
        Ok(Self(Blas::new(gpu, &[&symbol])?, PhantomData))
    }

    /// Queues one call. The lines of `a` and `b` are k, and those of `c` are rows.
    pub(super) fn queue(
        &self,
        c: Window<T>,
        update: Update,
        a: Window<T>,
        b: Window<T>,
    ) -> Result<()> {
        assert_eq!((c.lines, c.width, a.lines), (a.width, b.width, b.lines));
        let (m, n, k) = (c.lines, c.width, a.lines);
        if [m, k, a.pitch, b.pitch, c.pitch]
            .into_iter()
            .any(|size| size > MAX_DIMENSION)
        {
            return Err(Error::Unsupported(format!(
                "cuBLAS takes no dimension above {MAX_DIMENSION}"
            )));
        }
        // The complex types of cuBLAS are aligned to their size, which ours are not.
        #[repr(align(16))]
        struct Aligned<T>(T);
        let alpha = Aligned(T::narrow(Complex64::ONE));
        let beta = Aligned(if update == Update::Accumulate {
            alpha.0
        } else {
            T::default()
        });
        // cuBLAS is column-major, so it is asked for Cᵀ = BᵀAᵀ.
        macro_rules! call {
            ($function:ident) => {
                // SAFETY: each window lies in a live buffer of this function's element type, and
                // the two scalars are read before the call returns.
                unsafe {
                    blas::$function(
                        self.0.raw()?,
                        cublasOperation_t::CUBLAS_OP_N,
                        cublasOperation_t::CUBLAS_OP_T,
                        n as i32,
                        m as i32,
                        k as i32,
                        (&raw const alpha).cast(),
                        b.address as _,
                        b.pitch as i32,
                        a.address as _,
                        a.pitch as i32,
                        (&raw const beta).cast(),
                        c.address as _,
                        c.pitch as i32,
                    )
                }
            };
        }
        let status = match T::PRECISION {
            Precision::S => call!(cublasSgemm_v2),
            Precision::D => call!(cublasDgemm_v2),
            Precision::C => call!(cublasCgemm_v2),
            Precision::Z => call!(cublasZgemm_v2),
        };
        Ok(status.result()?)
    }
}

/// Tells cards apart across processes, where an index depends on `CUDA_VISIBLE_DEVICES`.
pub fn card_id(gpu: &Gpu) -> Result<u64> {
    Library::Driver.require(&["cuDeviceGetUuid_v2"])?;
    let mut uuid = sys::CUuuid { bytes: [0; 16] };
    // SAFETY: the call writes one UUID.
    unsafe { sys::cuDeviceGetUuid_v2(&mut uuid, gpu.stream().context().cu_device()) }.result()?;
    let [low, high]: [u64; 2] = bytemuck::cast(uuid.bytes);
    Ok(low ^ high)
}

/// While this lives, a profiler that was told to wait for the start call records.
pub struct ProfilerRange(Gpu);

impl ProfilerRange {
    /// Makes the start call.
    pub fn start(gpu: &Gpu) -> Result<Self> {
        Library::Driver.require(&["cuProfilerStart", "cuProfilerStop"])?;
        gpu.bind()?;
        // SAFETY: the call needs only a current context.
        unsafe { sys::cuProfilerStart() }.result()?;
        Ok(Self(gpu.clone()))
    }
}

impl Drop for ProfilerRange {
    fn drop(&mut self) {
        if self.0.bind().is_ok() {
            // SAFETY: the call needs only a current context. A failure leaves nothing to mend.
            unsafe { sys::cuProfilerStop() };
        }
    }
}
