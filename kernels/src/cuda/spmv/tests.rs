use super::*;
use crate::csr::generate::Generator;
use crate::csr::samples::{Sample, samples};

#[test]
fn bundles_are_sized_for_the_usual_row() {
    for (text, steps) in [
        ("stencil5:200", 5),
        ("band", 5),
        ("mesh:30", 8),
        ("web:20000", 6),
    ] {
        let matrix = text.parse::<Generator>().unwrap().build::<f32>(1).unwrap();
        assert_eq!(bundles::steps_for(matrix.pattern()), steps, "{text}");
    }
    let arrow = samples::<f32>().into_iter().find(|it| it.name == "arrow");
    assert_eq!(bundles::steps_for(arrow.unwrap().matrix.pattern()), 3);
}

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
            if operands.obstacle_to_ell().unwrap().is_none() {
                products.push(
                    operands
                        .prepare(Strategy::Cusparse(Algorithm::SlicedEll))
                        .expect(name),
                );
            }
            // What a large matrix gets.
            let on = operands.on.clone();
            let method = Box::new(
                slices::Slices::new(&on, matrix.pattern(), slices::Limits::LONGEST).unwrap(),
            );
            products.push(Product { method, on });
            for steps in bundles::STEPS {
                if matrix.pattern().cols() > 0 {
                    let on = operands.on.clone();
                    let method = bundles::Bundles::new(&on, matrix.pattern(), steps).expect(name);
                    let method = Box::new(method);
                    products.push(Product { method, on });
                }
            }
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

    #[test]
    #[ignore = "needs a GPU"]
    fn auto_takes_bundles_only_within_the_cache() {
        let gpu = Gpu::open(0).unwrap();
        let beyond = gpu.properties().l2_bytes / 100;
        for (rows, layout) in [(1000, "bundles"), (beyond, "slices")] {
            let band: Generator = format!("band:{rows}:20").parse().unwrap();
            let matrix = band.build::<f32>(1).unwrap();
            let on = Operands::new(&gpu, &matrix).unwrap().on;
            let found = auto::by_rows(&on, matrix.pattern()).unwrap().describe();
            assert!(found.starts_with(layout), "{band}: {found}");
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn structure_saves_bytes() {
        let gpu = Gpu::open(0).unwrap();
        for (text, coding, most_bytes_each) in [
            ("stencil27:30", "100% on diagonals", 4.2),
            ("mesh:30", "100% 16-bit indices", 6.4),
            ("mesh:20:2", "100% in blocks", 5.1),
            ("mesh:20:3", "100% in blocks", 5.0),
            ("mesh-random:40:3", "100% in blocks", 5.3),
            ("web:200000", "16-bit indices", 6.8),
            ("uniform:200000", "100% 32-bit indices", 8.3),
        ] {
            let matrix = text.parse::<Generator>().unwrap().build::<f32>(1).unwrap();
            let (on, pattern) = (Operands::new(&gpu, &matrix).unwrap().on, matrix.pattern());
            let slices = slices::Slices::new(&on, pattern, slices::Limits::LONGEST).unwrap();
            let bytes_each = slices.layout_bytes().unwrap() as f64 / pattern.nnz() as f64;
            let found = format!("{text}: {}, {bytes_each}", slices.describe());
            assert!(
                found.contains(coding) && bytes_each < most_bytes_each,
                "{found}"
            );
        }
    }
}
