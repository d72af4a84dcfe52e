//! Each `launch` row of `designs.tsv` gives the output that its source describes.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::collection::{Row, table};
use crate::on_npu::quoted;
use crate::support::{Ran, Scratch, folder_from};

/// A buffer's elements, and their type.
struct Buffer(&'static str, Vec<f64>);

impl Buffer {
    fn bytes(&self) -> Vec<u8> {
        let element = |&value: &f64| match self.0 {
            "i8" => (value as i64 as i8).to_le_bytes().to_vec(),
            "i16" => (value as i64 as i16).to_le_bytes().to_vec(),
            "i32" => (value as i64 as i32).to_le_bytes().to_vec(),
            "bf16" => host::bf16::from_f64(value).to_le_bytes().to_vec(),
            _ => (value as f32).to_le_bytes().to_vec(),
        };
        self.1.iter().flat_map(element).collect()
    }
}

/// Inputs and expected outputs by their numbers, and the relative tolerance.
#[derive(Default)]
struct Case {
    inputs: Vec<(usize, Buffer)>,
    outputs: Vec<(usize, Buffer)>,
    tolerance: Option<f64>,
}

/// `a` times `b`, of which most elements may be zero.
fn product(a: &[f64], b: &[f64], k: usize) -> Vec<f64> {
    let (m, n) = (a.len() / k, b.len() / k);
    let mut c = vec![0.0; m * n];
    for (index, factor) in b.iter().enumerate().filter(|(_, it)| **it != 0.0) {
        (0..m).for_each(|row| c[row * n + index % n] += a[row * k + index / n] * factor);
    }
    c
}

/// A 1024-square B of -1, 0 and 1 as block floats, in the order of the asymmetric design.
fn packed(b: &[f64]) -> Vec<f64> {
    let block = |index: usize| {
        // From the fastest: column, block of the pair, K in eights, pair, tile down, tile across.
        let (column, eighth, pair) = (index % 16, index / 16 % 8, index / 128 % 8);
        let (down, across) = (index / 1024 % 16, index / 16384);
        let (k, n) = (64 * down + 8 * eighth, 128 * across + 16 * pair + column);
        std::iter::once(127.0).chain((k..k + 8).map(move |k| 64.0 * b[k * 1024 + n]))
    };
    (0..b.len() / 8).flat_map(block).collect()
}

fn case(name: &str) -> Case {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(13);
    let mut random = |count: usize, limit: i32| -> Vec<f64> {
        (0..count)
            .map(|_| generator.random_range(-limit..=limit).into())
            .collect()
    };
    let map = |x: &[f64], f: &dyn Fn(usize, f64) -> f64| -> Vec<f64> {
        x.iter()
            .enumerate()
            .map(|(index, &x)| f(index, x))
            .collect()
    };
    let unary = |dtype, output, x: Vec<f64>, f: &dyn Fn(usize, f64) -> f64| Case {
        outputs: vec![(output, Buffer(dtype, map(&x, f)))],
        inputs: vec![(0, Buffer(dtype, x))],
        tolerance: None,
    };
    let with = |mut case: Case, index, buffer| {
        case.inputs.push((index, buffer));
        case
    };
    let two_products = |dtype, k, [a1, a2, b]: [Vec<f64>; 3]| Case {
        outputs: vec![
            (3, Buffer(dtype, product(&a1, &b, k))),
            (4, Buffer(dtype, product(&a2, &b, k))),
        ],
        inputs: [a1, a2, b]
            .map(|it| Buffer("i16", it))
            .into_iter()
            .enumerate()
            .collect(),
        tolerance: None,
    };
    match name {
        "other-five-args" => two_products("i32", 32, [4096, 4096, 512].map(|it| random(it, 1000))),
        "npu1-two-a-1280x1280x16-32x64x8-i16-i16" => {
            two_products("i16", 1280, [1280, 1280, 16].map(|it| random(1280 * it, 3)))
        }
        "npu2-atb-1024x1024x1024-bf16-bfp16" => {
            let (a, draws) = (random(1 << 20, 1), random(1 << 20, 50));
            let b = map(&draws, &|_, draw| (draw / 50.0).trunc());
            Case {
                outputs: vec![(2, Buffer("bf16", product(&a, &b, 1024)))],
                inputs: vec![(0, Buffer("bf16", a)), (1, Buffer("i8", packed(&b)))],
                tolerance: None,
            }
        }
        "npu1-add-one-tile" => {
            let inside = |index: usize| index / 128 < 8 && index % 128 < 16;
            let case = unary("i32", 2, random(2048, 1000), &|i, x| {
                if inside(i) { x + 1.0 } else { 7.0 }
            });
            with(case, 2, Buffer("i32", vec![7.0; 2048]))
        }
        "npu1-add-one-2026" => unary("i32", 1, random(16, 1000), &|_, x| x + 1.0),
        "npu1-dma-reorder" => {
            let x = random(160, 1000);
            let source = |i: usize| 20 * (4 * (i / 80) + i % 20 / 5) + 5 * (i % 80 / 20) + i % 5;
            unary("i32", 2, x.clone(), &|i, _| x[source(i)])
        }
        "npu1-scale-i32" => {
            let case = unary("i32", 2, random(4096, 1 << 30), &|_, x| x * -12345.0);
            with(case, 1, Buffer("i32", vec![-12345.0]))
        }
        "npu1-scale-i16-vector" => with(
            unary("i16", 2, random(4096, 4000), &|_, x| x * -7.0),
            1,
            Buffer("i32", vec![-7.0]),
        ),
        "npu1-exp-bf16" => Case {
            // Its host allows 2^-7 of the sum of the two magnitudes.
            tolerance: Some(1.0 / 64.0),
            ..unary(
                "bf16",
                1,
                map(&random(65536, 255), &|_, x| x.abs() / 16.0),
                &|_, x| x.exp(),
            )
        },
        "npu1-add-bf16" => {
            let y = random(4096, 100);
            with(
                unary("bf16", 2, random(4096, 100), &|i, x| x + y[i]),
                1,
                Buffer("bf16", y),
            )
        }
        "npu1-add-add-bf16-neighbours" => {
            let (y, z) = (random(4096, 80), random(4096, 80));
            let case = unary("bf16", 3, random(4096, 80), &|i, x| x + y[i] + z[i]);
            with(with(case, 1, Buffer("bf16", y)), 2, Buffer("bf16", z))
        }
        "npu2-add-parameters" => {
            let addends = [1.0, 2.0, 3.0, 4.0, 42.0, 6.0, 7.0, 8.0];
            unary("i32", 2, random(64, 1000), &|i, x| x + addends[i % 8])
        }
        "npu2-reciprocal-f32" => Case {
            tolerance: Some(1e-5),
            ..unary(
                "f32",
                1,
                map(&random(65536, 9216), &|_, x| 1.0 + x.abs() / 1024.0),
                &|_, x| 1.0 / x,
            )
        },
        "npu2-elf-control-packets" => unary("i8", 1, random(4096, 100), &|_, x| x + 12.0),
        "npu2-full-elf-add-two" => unary("i32", 0, random(512, 1000), &|_, x| x + 2.0),
        "npu2-full-elf-reconfigure" => unary("i32", 0, random(16, 1000), &|i, x| {
            x + [2.0, 3.0, 0.0, 5.0][i / 4]
        }),
        // The ELF is older than the i16 source beside it: it squares f32 values, cut to bf16.
        "npu2-full-elf-triton-square" => unary("f32", 1, random(32768, 256), &|_, x| x * x),
        _ => panic!("no output is known for the `launch` row {name}"),
    }
}

/// Writes a row's buffers to `scratch`, and returns the arguments that launch and check it.
pub(crate) fn arguments(name: &str, scratch: &Scratch) -> String {
    let folder = folder_from("NPU_MATMUL_DESIGNS").join(name);
    let (xclbin, instructions) = (folder.join("final.xclbin"), folder.join("insts.txt"));
    // A full ELF may be given as both files.
    let first = if xclbin.exists() {
        &xclbin
    } else {
        &instructions
    };
    let mut arguments = format!("launch {}", quoted(first, &instructions));
    let case = case(name);
    for (flag, buffers) in [("in", &case.inputs), ("expect", &case.outputs)] {
        for (index, buffer) in buffers {
            scratch.write(&format!("{flag}{index}"), buffer.bytes());
            arguments += &format!(" --{flag} {index}={flag}{index}");
        }
    }
    arguments += &format!(" --dtype-out {}", case.outputs[0].1.0);
    arguments
        + &case
            .tolerance
            .map_or(String::new(), |it| format!(" --rel-tol {it}"))
}

/// Calls `launch` with each `launch` row, and fails for all that do not pass.
pub(crate) fn each_row_passes(launch: impl Fn(&Row) -> Ran) {
    let rows: Vec<Row> = table()
        .into_iter()
        .filter(|it| it["expect"] == "launch")
        .collect();
    assert!(!rows.is_empty(), "designs.tsv has no `launch` row");
    let failure = |row: &Row| {
        let ran = launch(row);
        let passed = ran.code == Some(0) && ran.stdout.contains("\nPASS");
        (!passed).then(|| format!("{}: {ran}", row["name"]))
    };
    let failures: Vec<_> = rows.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs NPU_MATMUL_DESIGNS and NPU_MATMUL_TEST_DATA"]
fn each_launch_row_gives_its_output() {
    each_row_passes(|row| {
        let scratch = Scratch::new();
        scratch.run(&(arguments(&row["name"], &scratch) + " --device sim"))
    });
}
