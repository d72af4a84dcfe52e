use super::*;

mod with_nvrtc {
    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn the_kernels_compile_in_every_precision() {
        for precision in Precision::ALL {
            for architecture in [75, 90] {
                program(precision).compile(architecture).unwrap();
            }
        }
    }
}

mod on_gpu {
    use super::*;
    use crate::csr::samples::{Sample, samples};
    use crate::spmv::Algorithm;
    use crate::with_scalar;

    const KINDS: [Strategy; 9] = [
        Strategy::Auto,
        Strategy::Row,
        Strategy::Vector,
        Strategy::Dynamic,
        Strategy::MergePath,
        Strategy::Slices,
        Strategy::Panels,
        Strategy::Cusparse(Algorithm::One),
        Strategy::Cusparse(Algorithm::Two),
    ];

    /// The second product shows that the first left its counters as it found them.
    fn wrong_products<T: Scalar>(gpu: &Gpu) -> Vec<String> {
        let mut wrong = Vec::new();
        for Sample { name, matrix, x, y } in samples::<T>() {
            let operands = Operands::new(gpu, &matrix).unwrap();
            operands.set_x(&x).unwrap();
            let mut products = Vec::from(KINDS.map(|kind| operands.prepare(kind).expect(name)));
            // What a large matrix gets: long lanes, and runs.
            let on = operands.on.clone();
            let method = Box::new(
                slices::Slices::new(&on, Entries::of(&matrix), slices::Limits::LONGEST).unwrap(),
            );
            products.push(Product { method, on });
            for mut product in products {
                let case = format!("{name}, {}, {}", T::PRECISION, product.describe());
                for round in 0..2 {
                    operands.poison_y().unwrap();
                    product.queue().expect(&case);
                    if operands.y().expect(&case) != y {
                        wrong.push(format!("{case}, product {round}"));
                    }
                }
            }
        }
        wrong
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn every_kind_gives_the_exact_product() {
        let gpu = Gpu::open(0).unwrap();
        let wrong = Precision::ALL.map(|p| with_scalar!(p, T => wrong_products::<T>(&gpu)));
        assert_eq!(wrong.concat(), [""; 0]);
    }
}
