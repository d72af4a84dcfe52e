//! Every kind of generated design is recognised for what it is, and gives the exact product.

use std::sync::Arc;

use designs::dataflow::Endpoint;
use designs::generate::{Family, Recipe, TracePlace, TraceRequest};
use designs::registers::{Channel, Register};
use designs::{
    DecodedDesign, Dtype, Layout, Operation, Problem, Shape, StreamFormat, Target, Tile,
};
use npu_matmul_sim::{Analysis, Declared, Failure, Limits, Options, Simulator, StockKernel};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::rig::{Operands, Rig, small};

/// Small sizes, so that square tiles, square matrices and single tiles all come up often.
fn random_recipe(rng: &mut Xoshiro256PlusPlus) -> Recipe {
    let target = *Target::ALL.choose(rng).unwrap();
    let (dtype_in, dtype_out) = *Dtype::PAIRS.choose(rng).unwrap();
    let family = *Family::ALL.choose(rng).unwrap();
    let columns = 1 << rng.random_range(0..=target.columns().ilog2());
    let tile = Shape::new(
        16 << rng.random_range(0..2),
        8 << rng.random_range(0..3),
        16 << rng.random_range(0..2),
    );
    let (down, across) = if family == Family::WholeArray {
        (4, usize::from(columns))
    } else {
        (1, 1)
    };
    let mut count = || *[1, 1, 2, 2, 3, 4].choose(rng).unwrap();
    let shape = Shape::new(
        tile.m * down * count(),
        tile.k * count(),
        tile.n * across * count(),
    );
    let [b_layout, c_layout] = [(); 2].map(|()| *Layout::ALL.choose(rng).unwrap());
    let formats = [StreamFormat::V0_1, StreamFormat::V1_0, StreamFormat::Legacy];
    Recipe {
        tile,
        family,
        target,
        columns,
        bfp16: (target, dtype_in) == (Target::Npu2, Dtype::Bf16) && rng.random(),
        format: *formats[..if target == Target::Npu1 { 3 } else { 2 }]
            .choose(rng)
            .unwrap(),
        ..Recipe::new(Problem {
            shape,
            dtype_in,
            dtype_out,
            b_layout,
            c_layout,
        })
    }
}

fn kernel_of(recipe: &Recipe) -> StockKernel {
    let Problem {
        dtype_in,
        dtype_out,
        b_layout,
        c_layout,
        ..
    } = recipe.problem;
    let micro_tile = recipe.target.micro_tile(dtype_in, recipe.bfp16).unwrap();
    StockKernel {
        tile: recipe.tile,
        micro_tile,
        dtype_in,
        dtype_out,
        b_layout,
        c_layout,
        bfp16: recipe.bfp16,
    }
}

#[test]
fn random_designs_are_inferred_and_give_the_product_twice() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for seed in 0..150 {
        let recipe = random_recipe(&mut rng);
        let design = recipe
            .generate()
            .unwrap_or_else(|error| panic!("{recipe:?}: {error}"));
        let kernel = kernel_of(&recipe);
        let design = Arc::new(DecodedDesign::generated(design));

        let (nothing, problem) = (Declared::default(), recipe.problem);
        let mut analysis = Analysis::of(&design, &nothing);
        let mut declared = nothing;
        if !analysis.alternatives.is_empty() {
            // Only a matrix that is one square tile moves the same way in both layouts.
            let (Shape { m, k, n }, tile) = (problem.shape, recipe.tile);
            assert!(
                (k, n) == (tile.k, tile.n) && k == n || (m, n) == (tile.m, tile.n) && m == n,
                "{recipe:?} {:?}",
                analysis.alternatives
            );
            (declared.b_layout, declared.c_layout) =
                (Some(problem.b_layout), Some(problem.c_layout));
            analysis = Analysis::of(&design, &declared);
        }
        assert_eq!(analysis.problem(), Some(problem), "{recipe:?}");
        assert_eq!(analysis.kernel, Some(kernel));
        assert_eq!(analysis.dataflow().generation.target, recipe.target);
        assert_eq!(analysis.warnings, [""; 0], "{recipe:?}");

        let alone = DecodedDesign::bare(design.configuration.clone(), None);
        let alone = Analysis::of(&alone.into(), &nothing);
        // Of two devices' kernels that both fit, that of the likelier device is taken.
        let is_misplaced = alone.dataflow().generation.target != recipe.target;
        assert!(
            alone
                .kernel
                .iter()
                .chain(&alone.alternatives)
                .any(|&found| found == kernel
                    || is_misplaced && found.micro_tile != kernel.micro_tile),
            "{recipe:?} {:?}",
            alone.kernel
        );

        let mut simulator = Simulator::load(&analysis, Options::default()).unwrap();
        for operands in [seed, !seed].map(|seed| Operands::new(&problem, seed)) {
            assert!(
                operands.launch(&mut simulator).unwrap() == operands.product,
                "{recipe:?}"
            );
        }
    }
}

#[test]
fn each_tile_of_c_is_traced_to_its_core() {
    for c_layout in [Layout::RowMajor, Layout::ColumnMajor] {
        let mut recipe = small(Family::WholeArray);
        recipe.problem.c_layout = c_layout;
        let analysis = Rig::new(recipe).analyse(Declared::default());
        for (row, column) in (0..256).flat_map(|row| (0..64).map(move |column| (row, column))) {
            let core = Tile::new((column / 8 % 4) as u8, (2 + row / 16 % 4) as u8);
            assert_eq!(analysis.producer(row, column), Some(core));
        }
        assert_eq!(analysis.producer(256, 0), None);
        assert!(
            analysis
                .workload()
                .unwrap()
                .cores
                .iter()
                .all(|core| core.c_tiles == 8)
        );
    }
}

#[test]
fn traffic_counts_the_words_of_each_channel() {
    let analysis = Rig::new(small(Family::WholeArray)).analyse(Declared::default());
    let words = |channel| {
        analysis.dataflow().traffic[&Endpoint {
            tile: Tile::new(3, 5),
            channel,
        }]
    };
    // 8 tiles of C, each from 3 products of a 16x16 and a 16x8 tile of 2-byte elements.
    let channels = [Channel::s2mm(0), Channel::s2mm(1), Channel::mm2s(0)];
    assert_eq!(channels.map(words), [8 * 3 * 128, 8 * 3 * 64, 8 * 128]);
}

#[test]
fn a_huge_design_is_analysed_without_being_run() {
    let shape = Shape::new(16384, 16384, 8192);
    let recipe = Recipe::new(Problem {
        shape,
        ..Recipe::default().problem
    });
    let analysis = Rig::new(recipe).analyse(Declared::default());
    assert_eq!(analysis.problem(), Some(recipe.problem));
    assert_eq!(analysis.producer(16383, 8191), Some(Tile::new(3, 5)));
}

#[test]
fn the_trace_is_found_wherever_it_is_put_and_filled_at_every_launch() {
    for (place, argument) in [
        (TracePlace::AfterC, 2),
        (TracePlace::Index3, 3),
        (TracePlace::Index4, 4),
    ] {
        let trace = Some(TraceRequest {
            place,
            ..TraceRequest::new(4096)
        });
        let rig = Rig::new(Recipe {
            trace,
            ..small(Family::SingleCore)
        });
        let operands = Operands::new(&rig.problem, 1);
        let c_bytes = operands.product.len();
        let offset = if argument == 2 { c_bytes } else { 0 };

        let analysis = rig.analyse(Declared::default());
        let regions: Vec<_> = analysis
            .dataflow()
            .traces
            .iter()
            .map(|trace| (trace.argument, trace.offset as usize, trace.bytes))
            .collect();
        assert_eq!(regions, [(argument, offset, 4096)]);
        assert_eq!(analysis.dataflow().buffers[2].bytes, c_bytes as u64);

        let mut simulator = rig.load(Options::default()).unwrap();
        // More launches than a queue holds: the trace's task never ends.
        for _ in 0..7 {
            let mut buffers = [
                operands.a.clone(),
                operands.b.clone(),
                vec![0; c_bytes + 4096],
                vec![0; 4096],
                vec![0; 4096],
            ];
            let mut slices = buffers.each_mut().map(Vec::as_mut_slice);
            simulator.launch(&mut slices, Limits::default()).unwrap();
            assert!(buffers[2].starts_with(&operands.product));
            assert_ne!(buffers[argument][offset..][..32], [0; 32]);
        }
    }
}

#[test]
fn declared_types_replace_inferred_ones_of_the_same_width() {
    let rig = Rig::new(small(Family::SingleCore));
    let floats = Problem {
        dtype_in: Dtype::Bf16,
        dtype_out: Dtype::F32,
        ..rig.problem
    };
    let operands = Operands::new(&floats, 1);
    let declared = Declared {
        dtype_in: Some(Dtype::Bf16),
        ..Declared::default()
    };
    let mut simulator = Simulator::load(&rig.analyse(declared), Options::default()).unwrap();
    assert!(operands.launch(&mut simulator).unwrap() == operands.product);
    assert_eq!(rig.passes(&operands), Ok(false));
}

#[test]
fn run_time_loop_counts_must_agree_with_the_transfers() {
    let with_counts = |steps| {
        let mut rig = Rig::new(small(Family::SingleCore));
        let address = Register::Memory(0x3F00).address(Tile::new(0, 2));
        rig.operations.insert(
            0,
            Operation::BlockWrite {
                address,
                data: vec![steps, 15],
            },
        );
        rig.passes(&Operands::new(&rig.problem, 1))
    };
    assert_eq!(with_counts(3), Ok(true));
    assert!(matches!(with_counts(4), Err(Failure::Unmodelled(why)) if why.contains("[4, 15]")));
}
