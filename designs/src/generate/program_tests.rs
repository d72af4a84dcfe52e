//! The programs as text and bytes. The simulator's tests execute them.

use super::*;
use crate::program::Arithmetic;
use crate::{DecodedDesign, Dtype, Layout, Problem, Rounding, Shape, Target};

fn single_core(target: Target, (dtype_in, dtype_out): (Dtype, Dtype), tile: Shape) -> Recipe {
    let problem = Problem {
        shape: tile,
        dtype_in,
        dtype_out,
        ..Recipe::default().problem
    };
    Recipe {
        target,
        tile,
        family: Family::SingleCore,
        ..Recipe::new(problem)
    }
}

#[test]
fn every_kernel_shows_the_types_of_its_recipe() {
    for &target in Target::ALL {
        for (&pair, k) in Dtype::PAIRS.iter().zip([8, 16, 256].into_iter().cycle()) {
            for &b_layout in Layout::ALL {
                let mut recipe = single_core(target, pair, Shape::new(16, k, 32));
                recipe.problem.b_layout = b_layout;
                let design = DecodedDesign::generated(recipe.generate().unwrap());
                let is_lanewise = (target, pair.0) == (Target::Npu2, Dtype::Bf16);
                let expected = Arithmetic {
                    dtype_in: Some(pair.0),
                    dtype_out: Some(pair.1),
                    micro_tile: target.micro_tile(pair.0, false).filter(|_| !is_lanewise),
                    bfp16: false,
                    rounding: (pair.1 == Dtype::Bf16).then_some(Rounding::Floor),
                };
                assert_eq!(design.arithmetic(), expected, "{recipe:?}");
                assert!(design.is_generated() && design.has_core_programs());
                let generation = &design.dataflow.generation;
                assert_eq!((generation.target, generation.certain), (target, true));
            }
        }
    }
}

#[test]
fn a_recipe_without_a_kernel_loads_no_programs() {
    let pair = (Dtype::Bf16, Dtype::Bf16);
    let mut recipes = [single_core(Target::Npu2, pair, Shape::new(32, 32, 32)); 2];
    recipes[0].bfp16 = true;
    recipes[1].problem.c_layout = Layout::ColumnMajor;
    for recipe in recipes {
        let design = DecodedDesign::generated(recipe.generate().unwrap());
        assert!(design.is_generated() && !design.has_core_programs());
    }
}

#[test]
fn a_given_program_must_assemble_and_fit() {
    let error = |text| {
        Recipe::default()
            .generate_with(text)
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        error("nop\nvmac dm0, dm0, x0, x1, r0"),
        "in the cores' program, line 2: there is no register `dm0`"
    );
    assert_eq!(
        error("nop 1025"),
        "the cores' program takes 16400 bytes of 16384"
    );
}
