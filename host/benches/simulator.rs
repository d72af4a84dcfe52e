//! Simulated launches: modelled cores against the reference product, then executed cores against
//! modelled ones and against an earlier release. Each figure is the best of interleaved runs.
//!
//! Arguments are folders with a `final.xclbin` and an `insts.txt`, which replace the generated
//! designs. `NPU_MATMUL_RELEASE` names the binary of the release to compare them with.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use designs::generate::Recipe;
use designs::{DecodedDesign, Dtype, Layout, Problem, Shape, Target};
use kernels::cpu::Isa;
use kernels::cpu::gemm::{Threads, Update, multiply_integers};
use kernels::dense::{MatMut, MatRef};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::{ThreadPool, ThreadPoolBuilder};
use sim::{Analysis, Cores, Declared, Limits, Options, Simulator};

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

fn pool(threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
}

/// Prints a row of CPU times.
fn compare(label: &str, recipe: Recipe, rounds: usize) {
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
            multiply_integers(
                product,
                Update::Overwrite,
                input.into(),
                input.into(),
                Threads::One,
            )
        }));
        let design = design.clone();
        analysis = analysis.min(milliseconds(|| drop(black_box(analyse(design)))));
    }
    let (ratio, per_mac) = (launch / reference, 1e9 * launch / shape.macs());
    println!(
        "{label:<26} {side:>5} {launch:>10.2} {reference:>13.2} {ratio:>6.1} {per_mac:>9.1} {analysis:>12.2}"
    );
}

/// The shortest of a few launches of the pair in `folder` by the binary `release`.
fn released_milliseconds(release: &Path, folder: &Path) -> f64 {
    let arguments = "-x final.xclbin -i insts.txt --device sim --iters 5 --json -";
    let output = Command::new(release)
        .current_dir(folder)
        .args(arguments.split(' '))
        .output()
        .unwrap();
    let record: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    record["results"][0]["min_us"]
        .as_f64()
        .map_or(f64::NAN, |microseconds| microseconds / 1e3)
}

/// Prints a row of elapsed times.
fn compare_cores(label: &str, design: DecodedDesign, folder: Option<&Path>, rounds: usize) {
    let analysis = Analysis::of(&Arc::new(design), &Declared::default());
    let dtype = analysis.problem().expect("a matmul").dtype_in;
    let dataflow = analysis.dataflow();
    let mut buffers = vec![Vec::new(); 5];
    let data = dataflow.buffers.iter().map(|it| (it.index, it.bytes));
    for (index, bytes) in data.chain(
        dataflow
            .traces
            .iter()
            .map(|it| (it.argument, it.offset + it.bytes)),
    ) {
        buffers[index] = random_operand(bytes as usize, dtype);
    }
    let mut buffers: Vec<_> = buffers.iter_mut().map(Vec::as_mut_slice).collect();
    let mut ways = [
        (Cores::Modelled, 1),
        (Cores::Modelled, 2),
        (Cores::Executed, 1),
        (Cores::Executed, 2),
    ]
    .map(|(cores, threads)| {
        let simulator = Simulator::load(
            &analysis,
            Options {
                cores,
                ..Options::default()
            },
        );
        (simulator.ok(), pool(threads), f64::NAN)
    });
    let release =
        std::env::var_os("NPU_MATMUL_RELEASE").map(|path| std::path::absolute(path).unwrap());
    // As many as the release makes, so that both find their caches warm.
    let in_a_row = if release.is_some() { 5 } else { 1 };
    let (mut released, mut bundles) = (f64::NAN, 0);
    for _ in 0..rounds {
        for (simulator, pool, best) in &mut ways {
            let Some(simulator) = simulator else { continue };
            for _ in 0..in_a_row {
                let start = Instant::now();
                let report = pool
                    .install(|| simulator.launch(&mut buffers, Limits::default()))
                    .unwrap();
                *best = best.min(1e3 * start.elapsed().as_secs_f64());
                bundles = report.per_core.iter().map(|core| core.bundles).sum();
            }
        }
        if let Some((release, folder)) = release.as_ref().zip(folder) {
            released = released.min(released_milliseconds(release, folder));
        }
    }
    let [model_1, model_2, executed_1, executed_2] = ways.map(|(.., best)| best);
    println!(
        "{label:<44} {:>9.2} {model_1:>7.2} {model_2:>7.2} {executed_1:>8.2} {executed_2:>8.2} {:>6.1} {released:>7.2} {:>6.2} {:>6.1}",
        bundles as f64 / 1e6,
        1e6 * executed_1 / bundles as f64,
        model_2 / released,
        executed_2 / released
    );
}

fn main() {
    let folders: Vec<_> = std::env::args_os()
        .skip(1)
        .filter(|it| it != "--bench")
        .map(PathBuf::from)
        .collect();
    if folders.is_empty() {
        pool(1).install(against_the_reference);
    }
    println!(
        "{:<44} {:>9} {:>15} {:>17} {:>6} {:>7} {:>13}",
        "", "million", "modelled ms", "executed ms", "ns a", "release", "over release"
    );
    println!(
        "{:<44}   bundles   1 thr   2 thr    1 thr    2 thr bundle      ms  model  exec.",
        "design"
    );
    for folder in &folders {
        let [xclbin, stream] = ["final.xclbin", "insts.txt"].map(|name| folder.join(name));
        let design = DecodedDesign::open(Some(&xclbin), Some(&stream), None).unwrap();
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        compare_cores(&name, design, Some(folder), 7);
    }
    if folders.is_empty() {
        let mut operands = 0;
        for (side, rounds) in [(256, 15), (512, 7), (1024, 3), (2048, 1)] {
            let recipe = cube(side, Dtype::I16, Dtype::I32);
            let design = DecodedDesign::generated(recipe.generate().unwrap());
            compare_cores(&format!("i16 to i32, {side} cubed"), design, None, rounds);
            operands = recipe.problem.operand_bytes().iter().sum::<usize>() >> 20;
        }
        let peak = instruments::peak_resident_bytes() / f64::from(1 << 20);
        println!("peak memory, the reference's included: {peak:.0} MiB for operands of {operands}");
    }
}

fn against_the_reference() {
    println!(
        "Whole-array designs; the reference is i16 on one thread with {}.",
        Isa::best()
    );
    println!(
        "design                      side  launch ms  reference ms  ratio  ps a MAC  analysis ms"
    );
    let stock = Recipe::default();
    compare("i16 to i32", stock, 25);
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
    compare("i16 to i32", cube(2048, Dtype::I16, Dtype::I32), 3);
}
