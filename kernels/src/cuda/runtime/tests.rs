#![allow(unsafe_code)]

use super::*;
use crate::Precision;

const SQUARE: &str = r#"
extern "C" __global__ void sum_of_squares(const scalar* x, scalar* sum) {
    *sum = warp_sum(x[threadIdx.x] * x[threadIdx.x]);
}"#;

#[test]
fn a_missing_library_or_function_is_a_fault_of_the_machine() {
    let error = Library::Cusparse
        .require(&["cusparseNoSuchCall"])
        .unwrap_err();
    assert_eq!(error.cause(), Cause::Machine);
    assert!(error.to_string().contains("cuSPARSE"), "{error}");
}

#[test]
fn a_card_that_is_not_there_is_a_fault_of_the_machine() {
    let error = Gpu::open(usize::MAX).err().unwrap();
    assert_eq!(error.cause(), Cause::Machine);
}

mod with_nvrtc {
    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn the_instruments_and_the_prelude_compile() {
        for architecture in [75, 90] {
            let image = timer::instruments().compile(architecture).unwrap();
            assert!(image.starts_with(b"\x7fELF"));
        }
        for precision in Precision::ALL {
            Program::new("square.cu", SQUARE, precision)
                .compile(90)
                .unwrap();
        }
    }

    #[test]
    #[ignore = "needs NVRTC"]
    fn a_card_newer_than_the_compiler_gets_ptx() {
        let image = timer::instruments().compile(990).unwrap();
        assert!(String::from_utf8(image).unwrap().contains(".entry delay"));
    }

    #[test]
    #[ignore = "needs NVRTC"]
    fn a_compile_error_names_the_file_and_line() {
        let program = Program::new("bad.cu", "\nnonsense x;", Precision::S);
        let error = program.compile(90).unwrap_err();
        assert!(error.to_string().contains("bad.cu(2)"), "{error}");
    }
}

mod on_gpu {
    use super::*;
    use crate::Complex64;

    #[test]
    #[ignore = "needs a CUDA GPU"]
    fn a_kernel_runs_on_uploaded_data() {
        let gpu = Gpu::open(0).unwrap();
        let module = gpu.load(&Program::new("square.cu", SQUARE, Precision::Z));
        let kernel = module.unwrap().kernel("sum_of_squares").unwrap();
        let x = gpu.upload(&[Complex64::new(2.0, 1.0); 32]).unwrap();
        let mut sum = gpu.zeros::<Complex64>(1).unwrap();
        sum.poison().unwrap();
        assert!(sum.download().unwrap()[0].is_nan());
        // SAFETY: 32 threads read 32 elements and write one.
        unsafe { kernel.launch(Grid::new(1, 32), &[&x, &sum]) }.unwrap();
        assert_eq!(sum.download().unwrap(), [Complex64::new(96.0, 128.0)]);
    }

    #[test]
    #[ignore = "needs a CUDA GPU"]
    fn too_large_a_buffer_is_refused_and_the_card_goes_on() {
        let gpu = Gpu::open(0).unwrap();
        for len in [gpu.properties().memory_bytes, usize::MAX] {
            let error = gpu.zeros::<u64>(len).err().unwrap();
            assert_eq!(error.cause(), Cause::OutOfMemory);
        }
        assert_eq!(gpu.zeros::<u8>(0).unwrap().download().unwrap(), [0u8; 0]);
    }
}
