//! The wrapping integer product against the `gemm` crate's f32 rate and a naive triple loop.
//!
//! All use the same threads; `RAYON_NUM_THREADS` sets how many. Each figure is the best of
//! interleaved runs, so that a busy machine slows every contender alike.

use std::hint::black_box;
use std::time::Instant;

use npu_matmul_kernels::cpu::Isa;
use npu_matmul_kernels::cpu::gemm::{Threads, Update, multiply, multiply_integers_with};
use npu_matmul_kernels::dense::{MatMut, MatRef};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

const SIDE: usize = 2048;
const ROUNDS: usize = 7;

/// The naive loop would take a minute, and every row costs it the same, so it is timed on a slab.
const NAIVE_ROWS_PER_THREAD: usize = 8;

/// (M, K, N) of the products in Freivalds' check, and of matrix-vector products.
const SKINNY: [(usize, usize, usize); 4] = [
    (4096, 4096, 48),
    (48, 4096, 4096),
    (4096, 4096, 1),
    (1, 4096, 4096),
];

fn random(len: usize, seed: u64) -> Vec<i16> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..len).map(|_| rng.random()).collect()
}

/// Billions of operations a second.
fn rate((m, k, n): (usize, usize, usize), product: impl FnOnce()) -> f64 {
    let start = Instant::now();
    product();
    2e-9 * (m * k * n) as f64 / start.elapsed().as_secs_f64()
}

fn integer_rate(
    isa: Isa,
    (m, k, n): (usize, usize, usize),
    c: &mut [i32],
    a: &[i16],
    b: &[i16],
) -> f64 {
    let (a, b) = (MatRef::row_major(a, m, k), MatRef::row_major(b, k, n));
    let c = MatMut::row_major(c, m, n);
    rate((m, k, n), || {
        multiply_integers_with(isa, c, Update::Overwrite, a.into(), b.into(), Threads::All)
    })
}

fn naive(c: &mut [i32], a: &[i16], b: &[i16], side: usize) {
    c.par_chunks_mut(side).enumerate().for_each(|(row, c)| {
        for (col, c) in c.iter_mut().enumerate() {
            *c = (0..side).fold(0, |sum: i32, k| {
                sum.wrapping_add(i32::from(a[row * side + k]) * i32::from(b[k * side + col]))
            });
        }
    });
}

fn square() {
    let shape = (SIDE, SIDE, SIDE);
    let [a, b] = [1, 2].map(|seed| random(SIDE * SIDE, seed));
    let [a_f32, b_f32] = [&a, &b].map(|x| x.iter().map(|&x| f32::from(x)).collect::<Vec<_>>());
    let (mut c, mut c_f32) = (vec![0; SIDE * SIDE], vec![0.0; SIDE * SIDE]);
    let slab_rows = SIDE.min(NAIVE_ROWS_PER_THREAD * rayon::current_num_threads());
    let mut slab = vec![0; slab_rows * SIDE];

    let (mut naive_rate, mut float_rate) = (0.0, 0.0);
    let mut ours: Vec<(Isa, f64)> = Isa::available().map(|isa| (isa, 0.0)).collect();
    for _ in 0..ROUNDS {
        let slab_shape = (slab_rows, SIDE, SIDE);
        naive_rate = rate(slab_shape, || naive(&mut slab, &a, &b, black_box(SIDE))).max(naive_rate);
        let [a_f32, b_f32] = [&a_f32, &b_f32].map(|x| MatRef::row_major(x, SIDE, SIDE));
        let c_f32 = MatMut::row_major(&mut c_f32, SIDE, SIDE);
        let float = || multiply(c_f32, Update::Overwrite, a_f32, b_f32, Threads::All);
        float_rate = rate(shape, float).max(float_rate);
        for (isa, best) in &mut ours {
            *best = integer_rate(*isa, shape, &mut c, &a, &b).max(*best);
            assert!(c.starts_with(&slab), "{isa} disagrees with the naive loop");
        }
    }

    println!("{SIDE} cubed");
    println!("  naive i16         {naive_rate:8.2} GOP/s (timed on {slab_rows} rows)");
    println!("  gemm f32          {float_rate:8.2} GFLOP/s");
    for (isa, rate) in ours {
        let (to_float, to_naive) = (rate / float_rate, rate / naive_rate);
        println!("  i16 {isa:13} {rate:8.2} GOP/s  {to_float:.2}x gemm f32  {to_naive:.0}x naive");
    }
}

fn skinny() {
    let isa = Isa::best();
    println!("skinny, {isa}");
    for (m, k, n) in SKINNY {
        let (a, b, mut c) = (random(m * k, 1), random(k * n, 2), vec![0; m * n]);
        let rates = (0..ROUNDS).map(|_| integer_rate(isa, (m, k, n), &mut c, &a, &b));
        println!(
            "  {:17} {:8.2} GOP/s",
            format!("{m}x{k}x{n}"),
            rates.fold(0.0, f64::max)
        );
    }
}

fn main() {
    println!("threads: {}", rayon::current_num_threads());
    square();
    skinny();
}
