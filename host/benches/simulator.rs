//! A simulated launch against the reference product on one thread, and how it scales.
//!
//! Both run on this thread, so each figure is its CPU time, the best of interleaved runs.

use std::hint::black_box;

use designs::generate::Recipe;
use designs::{DecodedDesign, Dtype, Layout, Problem, Shape, Target};
use kernels::cpu::gemm::{Isa, Threads, Update, multiply_i16};
use kernels::dense::{MatMut, MatRef};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use sim::{Analysis, Declared, Limits, Options, Simulator};

/// The most that a launch of the 512-cubed design may take, in reference products.
const TARGET_RATIO: f64 = 20.0;

fn milliseconds(work: impl FnOnce()) -> f64 {
    1e3 * instruments::cpu_seconds(work)
}

fn random_operand(bytes: usize, dtype: Dtype) -> Vec<u8> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(bytes as u64);
    let halfword = |_| match dtype {
        Dtype::Bf16 => half::bf16::from_f32(rng.random_range(-1.0..1.0)).to_le_bytes(),
        _ => rng.random(),
    };
    (0..bytes / 2).flat_map(halfword).collect()
}

fn cube(side: usize, dtype_in: Dtype, dtype_out: Dtype) -> Recipe {
    let shape = Shape::new(side, side, side);
    Recipe::new(Problem {
        shape,
        dtype_in,
        dtype_out,
        ..Recipe::default().problem
    })
}

/// Prints one row, and returns the launch's ratio to the reference.
fn compare(label: &str, recipe: Recipe, rounds: usize) -> f64 {
    let design = recipe.generate().unwrap();
    let analyse = |design| {
        Analysis::of(
            &DecodedDesign::generated(design).into(),
            &Declared::default(),
        )
    };
    let mut simulator = Simulator::load(&analyse(design.clone()), Options::default()).unwrap();
    let Problem {
        shape, dtype_in, ..
    } = recipe.problem;
    let [mut a, mut b, mut c] = recipe
        .problem
        .operand_bytes()
        .map(|bytes| random_operand(bytes, dtype_in));

    let side = shape.m;
    let input: Vec<i16> =
        bytemuck::pod_collect_to_vec(&random_operand(2 * side * side, Dtype::I16));
    let mut product = vec![0; side * side];
    let [mut launch, mut reference, mut analysis] = [f64::INFINITY; 3];
    for _ in 0..rounds {
        let buffers = &mut [&mut a[..], &mut b, &mut c];
        launch = launch.min(milliseconds(|| {
            simulator.launch(buffers, Limits::default()).unwrap();
        }));
        let (input, product) = (
            MatRef::row_major(&input, side, side),
            MatMut::row_major(&mut product, side, side),
        );
        reference = reference.min(milliseconds(|| {
            multiply_i16(product, Update::Overwrite, input, input, Threads::One)
        }));
        let design = design.clone();
        analysis = analysis.min(milliseconds(|| drop(black_box(analyse(design)))));
    }
    let (ratio, per_mac) = (launch / reference, 1e9 * launch / shape.macs());
    println!(
        "{label:<26} {side:>5} {launch:>10.2} {reference:>13.2} {ratio:>6.1} {per_mac:>9.1} {analysis:>12.2}"
    );
    ratio
}

fn main() {
    println!(
        "Whole-array designs; the reference is i16 on one thread with {}.",
        Isa::best()
    );
    println!(
        "design                      side  launch ms  reference ms  ratio  ps a MAC  analysis ms"
    );
    let stock = Recipe::default();
    let ratio = compare("i16 to i32", stock, 25);
    let bf16 = cube(512, Dtype::Bf16, Dtype::Bf16);
    let problem = Problem {
        b_layout: Layout::ColumnMajor,
        c_layout: Layout::ColumnMajor,
        ..stock.problem
    };
    for (label, recipe) in [
        ("i8 to i32", cube(512, Dtype::I8, Dtype::I32)),
        ("bf16 to f32", cube(512, Dtype::Bf16, Dtype::F32)),
        ("bf16 to bf16", bf16),
        (
            "bf16 to bf16, bfp16",
            Recipe {
                target: Target::Npu2,
                bfp16: true,
                ..bf16
            },
        ),
        ("i16, B and C by column", Recipe { problem, ..stock }),
        (
            "i16, tile 32x32x32",
            Recipe {
                tile: Shape::new(32, 32, 32),
                ..stock
            },
        ),
    ] {
        compare(label, recipe, 15);
    }
    compare("i16 to i32", cube(1024, Dtype::I16, Dtype::I32), 5);
    let largest = cube(2048, Dtype::I16, Dtype::I32);
    compare("i16 to i32", largest, 3);

    println!("launch / reference at 512 cubed: {ratio:.1} (target: at most {TARGET_RATIO})");
    let peak = instruments::peak_resident_bytes() / f64::from(1 << 20);
    let operands =
        largest.problem.operand_bytes().iter().sum::<usize>() as f64 / f64::from(1 << 20);
    let target = 3.0 * operands + 100.0;
    println!("peak memory, the reference's included: {peak:.0} MiB (target: at most {target:.0})");
}
