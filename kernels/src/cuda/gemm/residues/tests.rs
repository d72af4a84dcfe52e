//! The kernels, against the same arithmetic on the CPU.

use super::*;

mod with_nvrtc {
    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn the_kernels_compile() {
        for precision in Precision::ALL {
            let image = program(precision).compile(workspace::ARCHITECTURE);
            assert!(image.unwrap().starts_with(b"\x7fELF"));
        }
    }
}

mod on_gpu {
    use rand::RngExt;

    use super::*;
    use crate::cuda::gemm::Resident;
    use crate::gemm::{Panel, Step};
    use crate::residues::tests::Case;
    use crate::with_scalar;

    fn on_card<T: Scalar>(
        gpu: &Gpu,
        case: &Case<T>,
        method: Method,
        spare: usize,
    ) -> (Choice, Vec<T>) {
        let ([m, n, k], [a, b]) = (case.size, &case.operands);
        // Room for the most moduli in one block, since a cut in k would round C once more.
        let roomy = Extent { m, n, k: k * 16 };
        let size = match method {
            Method::Residues => roomy,
            Method::Native | Method::Auto => Extent { m, n, k },
        };
        let workspace = Workspace::new::<T>(gpu, method, size, spare).unwrap();
        let mut card = Resident::new(gpu, (m, n), a, b, [0; 2], workspace).unwrap();
        let [a, b] = [a, b].map(|values| Panel {
            values,
            offset_in_share: Some(0),
        });
        let (depth, update) = (k, Update::Overwrite);
        let mut c = vec![T::default(); m * n];
        card.poison().unwrap();
        card.multiply(Step {
            a,
            b,
            depth,
            update,
        })
        .unwrap();
        card.read(&mut c).unwrap();
        (*card.choices().first().unwrap(), c)
    }

    #[test]
    #[ignore = "needs a CUDA GPU of compute capability 9.0"]
    fn the_card_gives_the_bits_of_the_cpu() {
        let gpu = Gpu::open(0).unwrap();
        for precision in Precision::ALL {
            for size in [[1, 1, 1], [257, 130, 129], [31, 600, 700]] {
                for octaves in [0.0, 9.0, 50.0] {
                    with_scalar!(precision, T => {
                        let case = Case::<T>::spread(size, octaves);
                        let ours = on_card(&gpu, &case, Method::Residues, usize::MAX);
                        assert!(ours == case.on_cpu(Method::Residues), "{precision} {size:?} {}", ours.0);
                    });
                }
            }
        }
    }

    #[test]
    #[ignore = "needs a CUDA GPU of compute capability 9.0"]
    fn any_depth_and_workspace_keep_integers_exact() {
        let gpu = Gpu::open(0).unwrap();
        for precision in Precision::ALL {
            for (size, spare) in [
                ([3, 5, 140_001], usize::MAX),
                ([2400, 700, 600], usize::MAX),
                ([777, 801, 515], 0),
            ] {
                with_scalar!(precision, T => {
                    let case = Case::<T>::new(size, |rng, _| rng.random_range(-2..=5).into());
                    let (choice, c) = on_card(&gpu, &case, Method::Residues, spare);
                    assert!(choice.moduli.is_some());
                    assert!(c == case.on_cpu(Method::Native).1, "{precision} {size:?}");
                });
            }
        }
    }

    #[test]
    #[ignore = "needs a CUDA GPU of compute capability 9.0"]
    fn auto_gives_its_reason_and_otherwise_the_bits_of_cublas() {
        let gpu = Gpu::open(0).unwrap();
        let mut case = Case::<crate::Complex32>::spread([2900, 2800, 2700], 0.0);
        let auto = |case: &Case<_>, spare| on_card(&gpu, case, Method::Auto, spare);
        assert_eq!(auto(&case, usize::MAX).0.reason, Reason::Better);
        assert_eq!(auto(&case, 1 << 20).0, Choice::native(Reason::NoMemory));
        let small = Case::spread([300; 3], 0.0);
        assert_eq!(auto(&small, usize::MAX).0, Choice::native(Reason::TooSmall));
        for (which, odd, reason) in [
            (1, 1e9, Reason::WideSpread),
            (0, f32::INFINITY, Reason::OutOfRange),
            (1, f32::NAN, Reason::OutOfRange),
        ] {
            let last = case.operands[which].len() - 1;
            let before = std::mem::replace(&mut case.operands[which][last].im, odd);
            let (choice, c) = auto(&case, usize::MAX);
            assert_eq!(choice, Choice::native(reason));
            let native = on_card(&gpu, &case, Method::Native, 0).1;
            assert!(bytemuck::cast_slice::<_, u32>(&c) == bytemuck::cast_slice::<_, u32>(&native));
            case.operands[which][last].im = before;
        }
    }
}
