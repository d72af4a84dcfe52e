//! asum and nnz beside OpenBLAS's asum, on one thread.
//!
//! Samples of CPU time alternate between the two, and each figure is from the pair with the median
//! ratio. Arguments choose `asum` or `nnz`, and precisions by their letters.

use std::hint::black_box;

use instruments::{OpenBlas, cpu_seconds};
use npu_matmul_kernels::asum::{Batch, Vectors};
use npu_matmul_kernels::nnz::{Direction, Problem};
use npu_matmul_kernels::{Complex64, Precision, Scalar, cpu, with_scalar};

/// The least that one sample reads.
const SAMPLE_BYTES: usize = 4 << 20;
/// Far more than a cache holds.
const MEMORY_BYTES: usize = 256 << 20;

/// The bytes of a vector, its increment, and the vectors in the batch.
const ASUMS: [(usize, usize, usize); 9] = [
    (512, 1, 1),
    (16 << 10, 1, 1),
    (256 << 10, 1, 1),
    (4 << 20, 1, 1),
    (MEMORY_BYTES, 1, 1),
    (400, 1, 500),
    (400, 1, MEMORY_BYTES / 400),
    (64 << 10, 3, 1),
    (MEMORY_BYTES / 4, 3, 1),
];

/// The rows of matrices that fill [`MEMORY_BYTES`].
const NNZ_ROWS: [usize; 7] = [3, 30, 100, 256, 1001, 8192, 1 << 20];

/// The GB/s of two ways to read `bytes`.
fn rates(bytes: usize, mut ours: impl FnMut(), mut peer: impl FnMut()) -> (f64, f64) {
    let calls = SAMPLE_BYTES.div_ceil(bytes);
    let rate = |seconds: f64| (calls * bytes) as f64 / seconds / 1e9;
    let mut pair = || {
        let ours = rate(cpu_seconds(|| (0..calls).for_each(|_| ours())));
        (ours, rate(cpu_seconds(|| (0..calls).for_each(|_| peer()))))
    };
    let rounds = (MEMORY_BYTES / (calls * bytes)).max(7);
    let mut pairs: Vec<_> = (0..rounds).map(|_| pair()).collect();
    pairs.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
    pairs[rounds / 2]
}

/// One element in five is not zero.
fn data<T: Scalar>() -> Vec<T> {
    let value = |index: usize| match index * index % 1009 % 5 {
        0 => T::narrow(Complex64::new(index as f64 - 500.5, 0.25)),
        _ => T::default(),
    };
    let pattern: Vec<T> = (0..1009).map(value).collect();
    pattern.repeat(MEMORY_BYTES / size_of_val(&pattern[..]) + 1)
}

fn asum<T: Scalar>(openblas: &OpenBlas, data: &[T]) {
    let peer = openblas.asum::<T, T::Real>();
    for (bytes, incx, count) in ASUMS {
        let n = bytes / size_of::<T>();
        let (data, stride) = (&data[..n * incx * count], n * incx);
        let [n, step, vectors, gap] = [n, incx, count, stride].map(|size| size as i64);
        let batch = Batch {
            n,
            incx: step,
            count: vectors,
        };
        let (mut sums, mut others) = (vec![T::Real::default(); count], vec![0.0; count]);
        let (ours, theirs) = rates(
            bytes * count,
            || {
                let x = black_box(Vectors::Strided { data, stride: gap });
                cpu::asum::asum(black_box(batch), x, black_box(&mut sums)).unwrap();
            },
            || {
                (others.iter_mut().zip(data.chunks(stride)))
                    .for_each(|(sum, x)| *sum = peer(x, incx))
            },
        );
        let difference = sums[0].into() / others[0] - 1.0;
        println!(
            "asum {} n {n:8} incx {incx} batch {count:6}: {ours:6.1} GB/s, {:.2}x OpenBLAS; sums differ by {difference:.0e}",
            T::PRECISION,
            ours / theirs
        );
    }
}

/// The peer is OpenBLAS's `dasum` of the same bytes, which only memory limits.
fn nnz<T: Scalar>(openblas: &OpenBlas, data: &[T]) {
    let data = &data[..MEMORY_BYTES / size_of::<T>()];
    let dasum = openblas.asum::<f64, f64>();
    for m in NNZ_ROWS {
        let n = data.len() / m;
        let [row, column] = [Direction::Row, Direction::Column].map(|direction| {
            let problem = Problem::new(direction, m as i64, n as i64, m as i64).unwrap();
            let mut counts = vec![0; problem.counts()];
            let (ours, read) = rates(
                MEMORY_BYTES,
                || assert!(cpu::nnz::nnz(problem, data, &mut counts).unwrap() > 0),
                || _ = black_box(dasum(bytemuck::cast_slice(data), 1)),
            );
            format!("by {direction} {ours:4.1} GB/s, {:.2}x dasum", ours / read)
        });
        println!("nnz {} {m:7} x {n:8}: {row}; {column}", T::PRECISION);
    }
}

fn main() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1);
    pool.build_global().unwrap();
    let openblas = OpenBlas::load(1);
    println!("ours: {}", cpu::Isa::best());
    let skips = |other: &str| std::env::args().any(|argument| argument == other);
    let chosen: Vec<Precision> = std::env::args().flat_map(|letter| letter.parse()).collect();
    for precision in Precision::ALL {
        if !chosen.is_empty() && !chosen.contains(&precision) {
            continue;
        }
        with_scalar!(precision, T => {
            let data = data::<T>();
            if !skips("nnz") {
                asum(&openblas, &data);
            }
            if !skips("asum") {
                nnz(&openblas, &data);
            }
        });
    }
}
