//! The cost of an exact verdict on integers: a full one beside OpenBLAS's f32 product, and a
//! stochastic one beside a full one.
//!
//! Each figure is the best of interleaved runs, on `RAYON_NUM_THREADS` threads. On one thread it
//! is CPU time, which a busy machine hardly disturbs.

use std::time::{Duration, Instant};

use designs::{Dtype, Layout, Problem, Shape};
use instruments::OpenBlas;
use kernels::cpu::Isa;
use npu_matmul_verify::matrix::Matrix;
use npu_matmul_verify::{Init, Inputs, Mode, Operands, Settings, judge};

const PAIRS: [(Dtype, Dtype); 5] = [
    (Dtype::I16, Dtype::I32),
    (Dtype::I16, Dtype::I16),
    (Dtype::I8, Dtype::I32),
    (Dtype::I8, Dtype::I16),
    (Dtype::I8, Dtype::I8),
];

fn seconds(work: impl FnOnce()) -> f64 {
    if rayon::current_num_threads() == 1 {
        return instruments::cpu_seconds(work);
    }
    // OpenBLAS's threads spin for a while after a call.
    std::thread::sleep(Duration::from_millis(200));
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// The least times of two pieces of work.
fn best(rounds: usize, mut first: impl FnMut(), mut second: impl FnMut()) -> (f64, f64) {
    (0..rounds).fold((f64::MAX, f64::MAX), |best, _| {
        (
            seconds(&mut first).min(best.0),
            seconds(&mut second).min(best.1),
        )
    })
}

fn in_mode(mode: Mode) -> Settings {
    Settings {
        mode,
        ..Settings::default()
    }
}

/// Random operands of the type's whole range, and their product.
fn launch(size: usize, (dtype_in, dtype_out): (Dtype, Dtype)) -> (Operands, Matrix) {
    let problem = Problem {
        shape: Shape::new(size, size, size),
        dtype_in,
        dtype_out,
        b_layout: Layout::RowMajor,
        c_layout: Layout::RowMajor,
    };
    let full = in_mode(Mode::Full);
    let operands = Inputs::new(&problem, Init::Exact, &full).operands(0);
    let failed = judge(&operands, &Matrix::zeros(dtype_out, size, size), &full);
    (operands, failed.reference().unwrap().clone())
}

fn passes((operands, c): &(Operands, Matrix), mode: Mode) {
    assert!(judge(operands, c, &in_mode(mode)).passed());
}

fn main() {
    let openblas = OpenBlas::load(rayon::current_num_threads());
    println!(
        "ours: {}, threads: {}",
        Isa::best(),
        rayon::current_num_threads()
    );
    let floats: Vec<f32> = (0..2048 * 2048).map(|at| (at % 1009) as f32).collect();
    let mut product = floats.clone();
    for pair @ (from, to) in PAIRS {
        let launch = launch(2048, pair);
        let (full, sgemm) = best(
            5,
            || passes(&launch, Mode::Full),
            || openblas.sgemm(&mut product, &floats, &floats),
        );
        let (ms, ratio) = (full * 1e3, sgemm / full);
        println!("2048 cubed, {from} to {to}: full {ms:.1} ms, {ratio:.2}x OpenBLAS's f32 rate");
    }
    for pair @ (from, to) in PAIRS {
        let launch = launch(4096, pair);
        let (full, stochastic) = best(
            3,
            || passes(&launch, Mode::Full),
            || passes(&launch, Mode::Stochastic),
        );
        let (ms, ratio) = (stochastic * 1e3, full / stochastic);
        println!("4096 cubed, {from} to {to}: stochastic {ms:.1} ms, {ratio:.1}x as fast as full");
    }
}
