//! The programs of generated designs, executed.

use designs::generate::{Family, Recipe};
use designs::{Dtype, Layout, Problem, Shape, Target};
use npu_matmul_sim::{Cores, Limits, Options, Report};

use crate::rig::{Operands, Rig};

/// Launches one core twice on 2 x 3 x 2 tiles, so that every buffer is used, and checks C.
fn execute(target: Target, types: (Dtype, Dtype), tile: Shape, b_layout: Layout) -> Report {
    let problem = Problem {
        shape: Shape::new(2 * tile.m, 3 * tile.k, 2 * tile.n),
        dtype_in: types.0,
        dtype_out: types.1,
        b_layout,
        c_layout: Layout::RowMajor,
    };
    let recipe = Recipe {
        target,
        tile,
        family: Family::SingleCore,
        ..Recipe::new(problem)
    };
    let options = Options {
        cores: Cores::Executed,
        ..Options::default()
    };
    let mut simulator = Rig::new(recipe).load(options).unwrap();
    let [_, report] = [1, 2].map(|seed| {
        let operands = Operands::new(&problem, seed);
        let mut c = operands.poisoned_c();
        let report = operands.launch_into(&mut c, &mut simulator, Limits::default());
        let report = report.unwrap_or_else(|failure| panic!("{recipe:?}: {failure}"));
        assert!(c == operands.product, "{recipe:?}");
        report
    });
    report
}

#[test]
fn every_kernel_gives_the_product() {
    for &target in Target::ALL {
        for &types in Dtype::PAIRS {
            let step = target.micro_tile(types.0, false).unwrap().k;
            // On both sides of the length at which a loop takes over from straight code.
            for (m, steps, n) in [
                (16, 1, 16),
                (32, 2, 16),
                (16, 3, 32),
                (16, 4, 16),
                (16, 5, 16),
                (48, 9, 48),
            ] {
                for &b_layout in Layout::ALL {
                    execute(target, types, Shape::new(m, steps * step, n), b_layout);
                }
            }
        }
    }
}

#[test]
fn the_smallest_and_the_longest_tiles_give_the_product() {
    for (target, types, tile) in [
        (Target::Npu1, (Dtype::I16, Dtype::I16), Shape::new(8, 4, 8)),
        (
            Target::Npu1,
            (Dtype::I16, Dtype::I32),
            Shape::new(8, 960, 8),
        ),
        (
            Target::Npu1,
            (Dtype::I8, Dtype::I8),
            Shape::new(16, 8, 1024),
        ),
        (Target::Npu2, (Dtype::I16, Dtype::I16), Shape::new(8, 4, 16)),
        (
            Target::Npu2,
            (Dtype::I16, Dtype::I16),
            Shape::new(768, 4, 16),
        ),
        (
            Target::Npu2,
            (Dtype::Bf16, Dtype::F32),
            Shape::new(8, 512, 16),
        ),
    ] {
        execute(target, types, tile, Layout::RowMajor);
    }
}

#[test]
fn a_product_takes_about_the_bundles_of_the_stock_kernel() {
    // Counted in designs that Peano built.
    for (target, tile, stock) in [
        (Target::Npu1, Shape::new(64, 64, 32), 3025),
        (Target::Npu1, Shape::new(32, 32, 32), 969),
        (Target::Npu2, Shape::new(32, 32, 32), 553),
    ] {
        let core = execute(target, (Dtype::I16, Dtype::I32), tile, Layout::RowMajor).per_core[0];
        println!("{target} {tile}: {core:?}");
        assert!(2 * core.longest_call_bundles <= 3 * stock, "{core:?}");
        // Four tiles of C are each zeroed and then added to three times.
        assert!(core.calls >= 4 * (1 + 3), "{core:?}");
    }
}
