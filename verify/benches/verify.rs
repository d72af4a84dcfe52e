//! The cost of a whole bf16 verdict and of its diagnosis, against one f32 product. Every figure is
//! the better of two runs on all threads.

use std::hint::black_box;
use std::time::Instant;

use designs::{Dtype, Layout, Problem, Shape};
use kernels::cpu::gemm::{Threads, Update, multiply};
use kernels::dense::{MatMut, MatRef};
use npu_matmul_verify::matrix::Matrix;
use npu_matmul_verify::{Context, Init, Inputs, Mode, Operands, Settings, diagnose, judge};

const TILE: Shape = Shape::new(64, 64, 32);

/// What `work` returns, its time in seconds, and the most bytes that it allocated.
fn once<T>(work: impl FnOnce() -> T) -> (T, f64, usize) {
    let start = Instant::now();
    let (result, bytes) = instruments::with_peak_heap(work);
    (result, start.elapsed().as_secs_f64(), bytes)
}

/// The least of two times, in seconds, and the most bytes that `work` allocated.
fn measure<T>(mut work: impl FnMut() -> T) -> (f64, usize) {
    let [(_, first, bytes), (_, second, _)] = [(); 2].map(|()| once(|| drop(black_box(work()))));
    (first.min(second), bytes)
}

fn setup(size: usize, dtype_in: Dtype, dtype_out: Dtype) -> (Inputs, Settings) {
    let (shape, b_layout, c_layout) = (
        Shape::new(size, size, size),
        Layout::RowMajor,
        Layout::RowMajor,
    );
    let settings = Settings {
        mode: Mode::Full,
        tile: Some(TILE),
        ..Settings::default()
    };
    (
        Inputs::new(
            &Problem {
                shape,
                dtype_in,
                dtype_out,
                b_layout,
                c_layout,
            },
            Init::Exact,
            &settings,
        ),
        settings,
    )
}

fn floats(matrix: &Matrix) -> Vec<f32> {
    (0..matrix.rows())
        .flat_map(|row| (0..matrix.cols()).map(move |col| matrix.get(row, col) as f32))
        .collect()
}

/// What a stock design writes for square operands: a bf16 sum is floored after every k-tile.
fn device(operands: &Operands, dtype_out: Dtype) -> Matrix {
    let size = operands.a.rows();
    let (a, b, mut c) = (
        floats(&operands.a),
        floats(&operands.b),
        vec![0.0f32; size * size],
    );
    for ks in (0..size).step_by(TILE.k).map(|start| start..start + TILE.k) {
        let a = MatRef::row_major(&a, size, size).block(0..size, ks.clone());
        let b = MatRef::row_major(&b, size, size).block(ks, 0..size);
        multiply(
            MatMut::row_major(&mut c, size, size),
            Update::Accumulate,
            a,
            b,
            Threads::All,
        );
        if dtype_out == Dtype::Bf16 {
            let floor = |bits: u32| (bits + (bits >> 31) * 0xFFFF) & 0xFFFF_0000;
            c.iter_mut()
                .for_each(|sum| *sum = f32::from_bits(floor(sum.to_bits())));
        }
    }
    Matrix::from_fn(dtype_out, size, size, |row, col| c[row * size + col].into())
}

/// Wrong results that cost the diagnosis little, a whole product, and every hypothesis.
fn failures(operands: &Operands, right: &Matrix) -> [(&'static str, Matrix); 4] {
    let (dtype, size) = (right.dtype(), right.rows());
    let each = |value: &dyn Fn(usize, usize) -> f64| Matrix::from_fn(dtype, size, size, value);
    let swapped = |row, col| {
        if row < TILE.m && col < 2 * TILE.n {
            col ^ TILE.n
        } else {
            col
        }
    };
    [
        (
            "two tiles swapped",
            each(&|row, col| right.get(row, swapped(row, col))),
        ),
        ("C transposed", right.transposed()),
        (
            "B in the other layout",
            device(
                &Operands {
                    a: operands.a.clone(),
                    b: operands.b.transposed(),
                },
                dtype,
            ),
        ),
        (
            "no known cause",
            each(&|row, col| right.get((row + col * col) % size, (col + row * row) % size)),
        ),
    ]
}

fn float_verdict(dtype_out: Dtype) {
    const SIZE: usize = 2048;
    let (inputs, settings) = setup(SIZE, Dtype::Bf16, dtype_out);
    let mut launches = vec![("exact".to_string(), inputs.operands(0))];
    launches.extend(
        inputs
            .extras()
            .into_iter()
            .map(|extra| (extra.to_string(), inputs.extra(extra))),
    );

    let (a, b, mut c) = (
        floats(&launches[0].1.a),
        floats(&launches[0].1.b),
        vec![0.0f32; SIZE * SIZE],
    );
    let [a, b] = [&a, &b].map(|values| MatRef::row_major(values, SIZE, SIZE));
    let product = measure(|| {
        multiply(
            MatMut::row_major(&mut c, SIZE, SIZE),
            Update::Overwrite,
            a,
            b,
            Threads::All,
        )
    })
    .0;
    println!(
        "2048 cubed, bf16 to {dtype_out}, in f32 products of {:.0} ms:",
        product * 1e3
    );

    let (mut verdict, mut most_bytes) = (0.0, 0);
    for (index, (name, operands)) in launches.iter().enumerate() {
        let right = device(operands, dtype_out);
        let (seconds, bytes) = measure(|| assert!(judge(operands, &right, &settings).passed()));
        println!("  {name} launch: {:.2}x", seconds / product);
        (verdict, most_bytes) = (verdict + seconds, most_bytes.max(bytes));
        if dtype_out != Dtype::Bf16 || (1..launches.len() - 1).contains(&index) {
            continue;
        }
        for (fault, c) in failures(operands, &right) {
            let context = Context {
                tile: Some(TILE),
                ..Context::default()
            };
            let before = instruments::heap_held();
            let (judgement, judging, bytes) = once(|| judge(operands, &c, &settings));
            let kept = instruments::heap_held() - before;
            most_bytes = most_bytes.max(bytes);
            let is_named = fault != "no known cause";
            let (seconds, bytes) = measure(|| {
                assert_eq!(
                    diagnose(operands, &c, &judgement, &context).unexplained == 0,
                    is_named
                )
            });
            println!(
                "    {fault}: failing {:.2}x, diagnosis {:.2}x",
                judging / product,
                seconds / product
            );
            most_bytes = most_bytes.max(kept + bytes);
        }
    }
    let operand_bytes = SIZE * SIZE * (2 * Dtype::Bf16.bytes() + dtype_out.bytes());
    println!("  whole verdict: {:.2}x", verdict / product);
    println!(
        "  peak memory, with the operands: {:.1}x the operands",
        1.0 + most_bytes as f64 / operand_bytes as f64
    );
}

fn main() {
    float_verdict(Dtype::Bf16);
    float_verdict(Dtype::F32);
}
