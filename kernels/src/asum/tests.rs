//! The same checks for both back ends.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::*;
use crate::cuda::asum::Asum;
use crate::cuda::runtime::Gpu;
use crate::{Complex32, Complex64, Precision, Real, Scalar, cpu, with_scalar};

enum Backend {
    Cpu,
    Cuda(Gpu),
    Cublas(Gpu),
}

impl Backend {
    /// The sums of vectors `stride` apart, once as a strided batch and once as separate vectors.
    fn sums<T: Scalar>(&self, batch: Batch, data: &[T], stride: usize) -> Vec<f64> {
        let starts = (0..batch.sums()).map(|index| index * stride);
        let stride = stride as i64;
        let nan = Scalar::narrow(Complex64::from(f64::NAN));
        let (mut strided, mut separate) = (vec![nan; batch.sums()], vec![nan; batch.sums()]);
        if let Self::Cuda(gpu) | Self::Cublas(gpu) = self {
            let prepare = match self {
                Self::Cublas(_) => Asum::cublas,
                _ => Asum::new,
            };
            let buffer = gpu.upload(data).unwrap();
            let views: Vec<_> = starts.map(|start| buffer.view(start)).collect();
            let data = buffer.view(0);
            let mut asum = prepare(gpu, batch, Vectors::Strided { data, stride }).unwrap();
            // The second run shows that the first left its counters ready.
            asum.queue().unwrap();
            asum.poison().unwrap();
            asum.to_host(&mut strided).unwrap();
            let mut asum = prepare(gpu, batch, Vectors::Separate(&views)).unwrap();
            asum.poison().unwrap();
            asum.queue().unwrap();
            separate = asum.result().download().unwrap();
        } else {
            let slices: Vec<_> = starts.map(|start| &data[start..]).collect();
            cpu::asum::asum(batch, Vectors::Strided { data, stride }, &mut strided).unwrap();
            cpu::asum::asum(batch, Vectors::Separate(&slices), &mut separate).unwrap();
        }
        assert_eq!(format!("{strided:?}"), format!("{separate:?}"), "{batch:?}");
        strided.into_iter().map(Into::into).collect()
    }
}

fn batch(n: i64, incx: i64, count: i64) -> Batch {
    Batch { n, incx, count }
}

/// Places the vectors `gap` elements apart, with NaN wherever a sum must not read.
fn lay_out<T: Scalar>(
    batch: Batch,
    gap: usize,
    mut element: impl FnMut(usize, usize) -> T,
) -> (Vec<T>, usize) {
    let stride = batch.span() as usize + gap;
    let len = batch.strided_len(stride as i64).unwrap() as usize;
    let mut data = vec![T::narrow(Complex64::from(f64::NAN)); len];
    for vector in 0..batch.sums() {
        for index in 0..batch.n as usize {
            data[vector * stride + index * batch.incx as usize] = element(vector, index);
        }
    }
    (data, stride)
}

/// Small integers sum exactly in any order, so one element lost or read twice shows.
fn check_exact<T: Scalar>(backend: &Backend, batch: Batch) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(batch.n as u64);
    let mut expected = vec![0.0; batch.sums()];
    let (data, stride) = lay_out(batch, 1 + batch.n as usize % 2, |vector, _| {
        let mut part = || [-2.0, -1.0, 1.0, 2.0][rng.random_range(0..4)];
        let value = T::narrow(Complex64::new(part(), part()));
        expected[vector] += value.widen().l1_norm();
        value
    });
    let sums = backend.sums(batch, &data, stride);
    assert!(sums == expected, "{} {batch:?}", T::PRECISION);
}

fn check_every_shape(open: fn() -> Backend) {
    let lengths = [1, 3, 7, 9, 33, 67, 255, 1025, 4096, 4103, 8193, 70_001];
    let contiguous = lengths.map(|n| batch(n, 1, (9000 / n).max(5)));
    let others = [(2, 3, 700), (130, 2, 37), (5000, 5, 3), (3_000_017, 1, 1)];
    let others = others.map(|(n, incx, count)| batch(n, incx, count));
    Precision::ALL.into_par_iter().for_each(|precision| {
        let backend = open();
        for &batch in contiguous.iter().chain(&others) {
            with_scalar!(precision, T => check_exact::<T>(&backend, batch));
        }
    });
}

fn check_alignment<T: Scalar>(backend: &Backend, n: usize) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut part = || rng.random_range(-1.0..1.0) * f64::from(1 << rng.random_range(0..12));
    let x: Vec<T> = (0..n)
        .map(|_| T::narrow(Complex64::new(part(), part())))
        .collect();
    let eight = batch(n as i64, 1, 8);
    let (data, stride) = lay_out(eight, 1 + n % 2, |_, index| x[index]);
    let alone = backend.sums(batch(n as i64, 1, 1), &x, 0)[0];
    assert_eq!(backend.sums(eight, &data, stride), [alone; 8], "{n}");
    let plain: f64 = x.iter().map(|value| value.widen().l1_norm()).sum();
    assert!(
        (alone - plain).abs() <= plain * (4.0 * T::Real::EPSILON + 1e-13),
        "{n}"
    );
}

fn check_same_bits_anywhere(backend: &Backend) {
    for n in [33, 430, 4103, 70_001] {
        check_alignment::<f32>(backend, n);
        check_alignment::<f64>(backend, n);
        check_alignment::<Complex32>(backend, n);
    }
}

fn check_known_sums(backend: &Backend) {
    for n in [7, 33, 67] {
        let x: Vec<_> = (1..=n)
            .map(|k| Complex32::new(k as f32, -k as f32))
            .collect();
        assert_eq!(backend.sums(batch(n, 1, 1), &x, 0), [(n * (n + 1)) as f64]);
    }
    let modulus_5 = [Complex32::new(3.0, -4.0)];
    assert_eq!(backend.sums(batch(1, 1, 1), &modulus_5, 0), [7.0]);
    let wide = [1.0, 2.0, -11.0, 17.0, 5.0, 6.0, 81.0].map(Complex64::from);
    assert_eq!(backend.sums(batch(7, 1, 1), &wide, 0), [123.0]);
    assert_eq!(
        backend.sums(batch(7, 1, 1), &wide.map(Complex32::narrow), 0),
        [123.0]
    );

    let x = [1.0, -2.0, 3.0, f32::NEG_INFINITY, f32::NAN];
    let overlapping = backend.sums(batch(3, 1, 3), &x, 1);
    assert_eq!(format!("{overlapping:?}"), "[6.0, inf, NaN]");
    for (n, incx) in [(3, 0), (3, -1), (0, 1), (-1, 1)] {
        assert_eq!(backend.sums(batch(n, incx, 2), &x, 0), [0.0; 2]);
        assert_eq!(backend.sums::<f32>(batch(n, incx, 2), &[], 0), [0.0; 2]);
    }
    assert!(backend.sums(batch(3, 1, -1), &x, 0).is_empty());
}

#[test]
fn every_shape_sums_exactly() {
    check_every_shape(|| Backend::Cpu);
}

#[test]
fn the_bits_do_not_depend_on_the_address_or_the_batch() {
    check_same_bits_anywhere(&Backend::Cpu);
}

/// Lengths lie on both sides of the end of a row, of a block and of a part that is not halved.
fn check_same_bits_on_every_path<T: Scalar>() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    let mut part = || rng.random_range(-1.0..1.0) * f64::from(1 << rng.random_range(0..12));
    let per_line = 64 / size_of::<T>();
    let x: Vec<T> = (0..(5 << 20) / size_of::<T>())
        .map(|_| T::narrow(Complex64::new(part(), part())))
        .collect();
    let sum = |isa, x: &[T]| {
        let (batch, mut sum) = (batch(x.len() as i64, 1, 1), [T::Real::default()]);
        cpu::asum::asum_with(isa, batch, Vectors::Separate(&[x]), &mut sum).unwrap();
        sum[0]
    };
    let ends = [4, 16, 128, 132, 256, 260, 384, 4096, 4228].map(|lines| lines * per_line);
    let near = ends
        .into_iter()
        .flat_map(|end| [0, 1, 5, per_line - 1, per_line + 3].map(|by| [end - by, end + by]));
    let portable = cpu::Isa::available().last().unwrap();
    for n in (1..5 * per_line).chain(near.flatten()) {
        let expected = sum(portable, &x[..n]);
        for offset in 0..per_line {
            let mut moved = vec![T::narrow(Complex64::from(f64::NAN)); n + 2 * per_line];
            moved[offset..][..n].copy_from_slice(&x[..n]);
            for isa in cpu::Isa::available() {
                assert_eq!(
                    sum(isa, &moved[offset..][..n]),
                    expected,
                    "{isa}, {n} at {offset}"
                );
            }
        }
    }
    let [one, five] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.unwrap().install(|| sum(cpu::Isa::best(), &x))
    });
    assert_eq!(one, five);
}

#[test]
fn the_bits_do_not_depend_on_the_instructions_or_the_threads() {
    for precision in Precision::ALL {
        with_scalar!(precision, T => check_same_bits_on_every_path::<T>());
    }
}

/// Equal terms round the same way every time, so one long chain of additions would drift.
#[test]
fn equal_terms_keep_their_accuracy() {
    let x = vec![0.1f32; 9 << 20];
    for (n, incx) in [(2048, 1), (65_536, 1), (9 << 20, 1), (1 << 20, 3)] {
        let found = Backend::Cpu.sums(batch(n, incx, 1), &x, 0)[0];
        let error = found / (f64::from(x[0]) * n as f64) - 1.0;
        assert!(error.abs() < 8.0 * f64::from(f32::EPSILON), "{n}: {error}");
    }
}

#[test]
fn known_sums_and_quick_returns() {
    check_known_sums(&Backend::Cpu);
}

#[test]
fn arguments_are_checked_in_the_order_of_hipblas() {
    use ArgumentError::*;
    let call = |batch, x: Vectors<&[f32]>, room| cpu::asum::asum(batch, x, &mut [0.0; 2][..room]);
    let (none, data) = (Vectors::Separate(&[]), &[1.0; 5][..]);
    let short_result = Err(ShortResult {
        needed: 2,
        found: 1,
    });
    assert_eq!(call(batch(3, 1, 2), none, 1), short_result);
    assert_eq!(call(batch(0, 1, 2), none, 1), short_result);
    assert_eq!(call(batch(0, 1, 2), none, 2), Ok(()));
    assert_eq!(
        call(batch(3, 1, 2), none, 2),
        Err(MissingVectors {
            needed: 2,
            found: 0
        })
    );
    assert_eq!(
        call(batch(3, 2, 2), Vectors::Separate(&[data, &data[1..]]), 2),
        Err(ShortArray {
            index: 1,
            needed: 5,
            found: 4
        })
    );
    let strided = |stride| Vectors::Strided { data, stride };
    assert_eq!(
        call(batch(3, 1, 2), strided(-1), 2),
        Err(NegativeStride(-1))
    );
    assert!(matches!(
        call(batch(i64::MAX, i64::MAX, 2), strided(i64::MAX), 2),
        Err(ShortArray { .. })
    ));
}

mod on_gpu {
    use super::*;

    fn card() -> Backend {
        Backend::Cuda(Gpu::open(0).unwrap())
    }

    #[test]
    #[ignore = "needs a CUDA GPU"]
    fn every_shape_sums_exactly() {
        check_every_shape(card);
    }

    #[test]
    #[ignore = "needs a CUDA GPU"]
    fn the_bits_do_not_depend_on_the_address_or_the_batch() {
        check_same_bits_anywhere(&card());
    }

    #[test]
    #[ignore = "needs a CUDA GPU"]
    fn known_sums_and_quick_returns() {
        check_known_sums(&card());
    }

    #[test]
    #[ignore = "needs a CUDA GPU and cuBLAS"]
    fn the_cublas_loop_sums_exactly() {
        let backend = Backend::Cublas(Gpu::open(0).unwrap());
        for precision in Precision::ALL {
            with_scalar!(precision, T => check_exact::<T>(&backend, batch(1025, 2, 3)));
        }
    }

    #[test]
    #[ignore = "needs a CUDA GPU with 17 GiB free"]
    fn indices_are_64_bit() {
        let (gpu, n) = (Gpu::open(0).unwrap(), (1 << 32) + 5);
        let mut x = gpu.zeros::<f32>(n).unwrap();
        for (index, value) in [(0, 1.0), (1 << 31, -2.0), (1 << 32, 4.0), (n - 1, -8.0)] {
            x.write(index, &[value]).unwrap();
        }
        let sums = |batch: Batch, stride| {
            let (data, mut sums) = (x.view(0), vec![f32::NAN; batch.sums()]);
            let asum = Asum::new(&gpu, batch, Vectors::Strided { data, stride });
            asum.unwrap().to_host(&mut sums).unwrap();
            sums
        };
        assert_eq!(sums(batch(n as i64, 1, 1), 0), [15.0]);
        assert_eq!(sums(batch(3, 1 << 31, 1), 0), [7.0]);
        assert_eq!(sums(batch(5, 1, 3), 1 << 31), [1.0, 2.0, 12.0]);
    }
}
