use std::error::Error as _;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use designs::generate::{Family, Recipe};
use designs::{Dtype, FileError, Layout, Problem, Shape};
use measure::ErrorKind;

use super::Refusal;
use crate::{Design, Device, Matmul, Options, View, bf16};

fn design(dtype_in: Dtype, dtype_out: Dtype, layout: Layout) -> Design {
    let problem = Problem {
        shape: Shape::new(32, 64, 96),
        dtype_in,
        dtype_out,
        b_layout: layout,
        c_layout: layout,
    };
    let recipe = Recipe {
        family: Family::SingleCore,
        tile: Shape::new(16, 32, 32),
        ..Recipe::new(problem)
    };
    Design::generated(recipe.generate().unwrap())
}

#[test]
fn slices_are_row_major_whatever_the_designs_layout() {
    for &layout in Layout::ALL {
        let mut matmul = Matmul::load(
            &design(Dtype::Bf16, Dtype::F32, layout),
            &Options::default(),
        )
        .unwrap();
        assert_eq!(
            (matmul.sizes(), matmul.device()),
            ((32, 64, 96), Device::Simulator)
        );
        for period in [7, 11] {
            let values = |count| {
                (0..count)
                    .map(|index| bf16::from_f32((index % period) as f32))
                    .collect::<Vec<_>>()
            };
            let (a, b, mut c) = (values(32 * 64), values(64 * 96), vec![0f32; 32 * 96]);
            matmul.multiply(&a, &b, &mut c).unwrap();
            let element = |index: usize| {
                (0..64)
                    .map(|k| a[index / 96 * 64 + k].to_f32() * b[k * 96 + index % 96].to_f32())
                    .sum()
            };
            assert_eq!(c, (0..32 * 96).map(element).collect::<Vec<f32>>());
        }
    }
}

#[test]
fn what_does_not_fit_the_design_is_an_input_error() {
    let design = design(Dtype::I16, Dtype::I32, Layout::RowMajor);
    for options in [
        Options::default().sizes(32, 64, 64),
        Options::default().types::<i8, i32>(),
    ] {
        assert_eq!(
            Matmul::load(&design, &options).unwrap_err().kind(),
            ErrorKind::Input
        );
    }
    let mut matmul = Matmul::load(&design, &Options::default()).unwrap();
    let (a, b) = ([0i16; 32 * 64], [0i16; 64 * 96]);
    let short = matmul
        .multiply(&a[1..], &b, &mut [0i32; 32 * 96])
        .unwrap_err();
    assert_eq!(
        short.to_string(),
        "A has 2047 elements of i16, but the design takes 32 x 64 of i16"
    );
    assert!(matmul.multiply(&a, &b, &mut [0f32; 32 * 96]).is_err());
}

#[test]
fn a_launch_past_its_deadline_is_a_device_error() {
    let design = Design::generated(Recipe::default().generate().unwrap());
    let mut matmul = Matmul::load(&design, &Options::default().timeout(Duration::ZERO)).unwrap();
    let operand = vec![0i16; 512 * 512];
    let error = matmul
        .multiply(&operand, &operand, &mut vec![0i32; 512 * 512])
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Device);
}

#[test]
fn a_refusal_has_a_typed_source_and_names_no_flag() {
    let design = design(Dtype::I16, Dtype::I32, Layout::RowMajor);
    for (options, cause) in [
        (Options::default().sizes(32, 64, 64), Refusal::Contradicted),
        (
            Options::default().device(Device::Npu(0)),
            Refusal::NoPrograms,
        ),
    ] {
        let error = Matmul::load(&design, &options).unwrap_err();
        assert_eq!(error.source().unwrap().downcast_ref(), Some(&cause));
        let text = format!("{error} {}", error.remedy().unwrap());
        assert!(!text.contains("--"), "{text}");
    }
}

#[test]
fn warnings_reach_the_caller() {
    let design = design(Dtype::I16, Dtype::I32, Layout::RowMajor);
    let load = |options| Matmul::load(&design, &options).unwrap();
    assert!(load(Options::default()).warnings().is_empty());
    assert_eq!(
        load(Options::default().sizes(64, 64, 96).force(true)).warnings(),
        ["forced past a contradiction: M is given as 64, but the design's is 32"]
    );
}

#[test]
fn a_warning_of_a_launch_is_kept_once() {
    let damaged = Recipe::default().generate_with(".bytes 19 24 00 10");
    let design = Design::generated(damaged.unwrap());
    let mut matmul = Matmul::load(&design, &Options::default()).unwrap();
    let (before, one) = (
        matmul.warnings().len(),
        View::new(&[3i16], &[1, 1]).unwrap(),
    );
    for _ in 0..2 {
        matmul.product(&one, &one, &mut [0i32]).unwrap();
        let [warning] = &matmul.warnings()[before..] else {
            panic!("{:?}", matmul.warnings());
        };
        assert!(warning.contains("the kernel is not checked"), "{warning}");
    }
}

#[test]
fn a_flag_cancels_its_own_products_while_it_is_set() {
    let design = design(Dtype::I16, Dtype::I32, Layout::RowMajor);
    let flag = Arc::new(AtomicBool::new(true));
    let mut flagged = Matmul::load(&design, &Options::default().cancel_flag(flag.clone())).unwrap();
    let mut other = Matmul::load(&design, &Options::default()).unwrap();
    let multiply = |matmul: &mut Matmul| {
        let mut c = [0i32; 32 * 96];
        let outcome = matmul.multiply(&[1i16; 32 * 64], &[1i16; 64 * 96], &mut c);
        outcome.map(|_| c[0]).map_err(|error| error.kind())
    };
    assert_eq!(multiply(&mut flagged), Err(ErrorKind::Interrupted));
    assert_eq!(multiply(&mut other), Ok(64));
    flag.store(false, Ordering::Relaxed);
    assert_eq!(multiply(&mut flagged), Ok(64));
}

#[test]
fn swapped_files_are_refused_with_a_typed_source_and_no_flag() {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../designs/examples");
    let [xclbin, stream] = ["final.xclbin", "insts.txt"].map(|name| format!("{examples}/{name}"));
    for (first, second) in [(&stream, &xclbin), (&xclbin, &xclbin)] {
        let error = Design::open(first, second).unwrap_err();
        assert!(!error.to_string().contains("-x and"), "{error}");
        let source = error.source().unwrap().downcast_ref();
        assert!(matches!(
            source,
            Some(FileError::Malformed { swapped: true, .. })
        ));
    }
}

/// The simulator knows no XRT, so it has its own copy of this number.
#[test]
fn the_state_of_completion_cannot_be_injected() {
    let fault = |state: u32| format!("state={state}").parse::<sim::Fault>();
    assert!(fault(xrt_sys::State::COMPLETED.0).is_err());
    assert!(fault(xrt_sys::State::TIMEOUT.0).is_ok());
}
