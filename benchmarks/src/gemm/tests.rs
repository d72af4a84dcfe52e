//! The engines and the verifier, against each other and against a plain loop.

use kernels::cpu::gemm::Update;
use kernels::gemm::{Extent, Method, Panel, Step};
use kernels::{Complex64, Precision, Real, Scalar};

use super::candidates::Schedule;
use super::engine::Engine;
use super::inputs::Operand;
use super::layout::Layout;
use super::residence::Residence;
use super::verify::Verifier;
use super::*;
use crate::harness::{Backend, Tally};

const SEED: u64 = 7;

/// A lone rank's problem.
struct Case<T> {
    verifier: Verifier,
    shares: [Vec<T>; 2],
}

impl<T: Scalar> Case<T> {
    fn new([m, n, k]: [usize; 3], tile: usize, init: Init) -> Self {
        let layout = Layout::new(
            Extent { m, n, k },
            Extent {
                m: tile,
                n: tile,
                k: tile,
            },
            k,
            0,
            1,
        );
        let all = |len: usize| (0..len as u32).collect::<Vec<_>>();
        let [a, b] = Operand::pair::<T>(init, SEED, k);
        let shares = [(a, m), (b, n)].map(|(operand, width)| {
            let mut share = vec![T::default(); width * k];
            operand.fill(&mut share, &all(k), &all(width));
            share
        });
        Self {
            verifier: Verifier {
                layout,
                init,
                seed: SEED,
            },
            shares,
        }
    }

    fn shares(&self) -> [&[T]; 2] {
        self.shares.each_ref().map(Vec::as_slice)
    }

    fn check(&self, c: &[T]) -> Tally {
        self.verifier.check(c, &self.verifier.sample::<T>())
    }

    fn plain_product(&self) -> Vec<T> {
        let (Extent { m, n, k }, [a, b]) = (self.verifier.layout.size, self.shares());
        let element = |at: usize| {
            (0..k).fold(T::default(), |sum, k| {
                sum + a[k * m + at / n] * b[k * n + at % n]
            })
        };
        (0..m * n).map(element).collect()
    }

    /// Multiplies in steps of `depth`.
    fn in_steps(&self, engine: &mut Engine<T>, depth: usize) {
        let Extent { m, n, k } = self.verifier.layout.size;
        for ks in kernels::dense::runs(0..k, depth) {
            let [a, b] = [(0, m), (1, n)].map(|(which, width)| Panel {
                values: &self.shares[which][ks.start * width..ks.end * width],
                offset_in_share: Some(ks.start * width),
            });
            let update = if ks.start == 0 {
                Update::Overwrite
            } else {
                Update::Accumulate
            };
            engine
                .multiply(Step {
                    a,
                    b,
                    depth: ks.len(),
                    update,
                })
                .unwrap();
        }
    }

    #[track_caller]
    fn assert_right(&self, residence: &Residence, product: impl Fn(&mut Engine<T>)) {
        let mut engine = Engine::new(residence, &self.verifier.layout, self.shares()).unwrap();
        engine.poison().unwrap();
        product(&mut engine);
        engine.download().unwrap();
        let findings = self.check(&engine.c);
        assert_eq!(
            (findings.errors, findings.listed),
            (0, vec![]),
            "{}",
            residence.describe()
        );
    }

    /// The schedules that `--compare` times must be whole products too.
    fn assert_every_schedule_right(&self, residence: &Residence) {
        let layout = &self.verifier.layout;
        self.assert_right(residence, |engine| self.in_steps(engine, 2 * layout.tile.k));
        for schedule in Schedule::both(layout, &Backend::Cpu) {
            self.assert_right(residence, |engine| {
                schedule.multiply(engine, self.shares()).unwrap()
            });
        }
    }
}

fn check_one_wrong_element<T: Scalar>() {
    let case = Case::<T>::new([2, 2, 70_001], 1, Init::Exact);
    let right = case.plain_product();
    assert_eq!(case.check(&right).errors, 0);
    let value = right[2].widen();
    let mut wrong = vec![
        value + 1.0,
        value * (1.0 + T::Real::EPSILON),
        -value,
        f64::NAN.into(),
        1e30.into(),
    ];
    if T::PRECISION.is_complex() {
        wrong.push(value + Complex64::I);
    }
    for wrong in wrong {
        let mut c = right.clone();
        c[2] = T::narrow(wrong);
        let findings = case.check(&c);
        assert_eq!(
            findings.errors,
            1,
            "{wrong} for {value} in {}",
            T::PRECISION
        );
        assert!(findings.listed[0].contains("(row 1, column 0, rank 0)"));
    }
}

#[test]
fn the_least_error_in_one_element_is_caught_at_large_k() {
    for precision in Precision::ALL {
        with_scalar!(precision, T => check_one_wrong_element::<T>());
    }
}

#[test]
fn errors_that_cancel_in_a_row_sum_are_caught_and_placed_in_their_tiles() {
    let case = Case::<f64>::new([7, 6, 5], 4, Init::Exact);
    let mut c = case.plain_product();
    c[5 * 6 + 1] += 1.0;
    c[5 * 6 + 5] -= 1.0;
    let findings = case.check(&c);
    assert_eq!(findings.errors, 2);
    assert!(findings.listed[0].starts_with("MISMATCH at tile 2 element 5: got "));
    assert!(findings.listed[1].starts_with("MISMATCH at tile 3 element 3: got "));
}

#[test]
fn constants_allow_rounding_and_no_more() {
    let case = Case::<f32>::new([2, 2, 2000], 2, Init::Constant);
    let mut c = case.plain_product();
    assert_eq!(case.check(&c).errors, 0);
    c[0] -= 0.03 * 0.02;
    c[3] = f32::NAN;
    assert_eq!(case.check(&c).errors, 2);
}

fn check_reals<T: Scalar>() {
    let case = Case::<T>::new([70, 70, 400], 8, Init::Uniform);
    let right = case.plain_product();
    assert_eq!(case.check(&right).errors, 0);
    // An element outside the sample, and a corner of it, which is held to a closer tolerance.
    // A complex sum has twice the terms, and they are twice as large.
    let close = if T::PRECISION.is_complex() {
        1500.0
    } else {
        500.0
    };
    for (index, epsilons) in [(11 * 70 + 11, 1e4), (0, close)] {
        for error in [epsilons * T::Real::EPSILON, f64::NAN] {
            let mut c = right.clone();
            c[index] += T::narrow(error.into());
            let findings = case.check(&c);
            assert_eq!(findings.errors, 1, "{error} in {}", T::PRECISION);
            assert!(findings.listed[0].contains(&format!("(row {0}, column {0},", index % 70)));
        }
    }
    let mut swapped = right;
    swapped.swap(11 * 70 + 1, 11 * 70 + 2);
    assert_eq!(case.check(&swapped).errors, 2);
}

#[test]
fn reals_allow_rounding_and_little_more() {
    for precision in Precision::ALL {
        with_scalar!(precision, T => check_reals::<T>());
    }
}

#[test]
fn the_error_of_a_plain_sum_is_what_theory_predicts() {
    fn error<T: Scalar>() -> f64 {
        let case = Case::<T>::new([40, 40, 500], 8, Init::Uniform);
        let sample = case.verifier.sample::<T>();
        (sample.squared_error(&case.plain_product()) / sample.len() as f64).sqrt()
    }
    // 0.3 ‖a‖‖b‖, where |A||B| is three quarters of that product.
    for error in [error::<f32>(), error::<f64>()] {
        assert!((0.36..0.44).contains(&error), "{error}");
    }
}

#[test]
fn every_schedule_gives_the_product_on_the_cpu() {
    for method in [Method::Native, Method::Residues] {
        for init in [Init::Exact, Init::Wide] {
            Case::<Complex64>::new([21, 19, 37], 8, init)
                .assert_every_schedule_right(&Residence::Host(method));
        }
    }
}

mod on_gpu {
    use kernels::cuda::gemm::Workspace;
    use kernels::cuda::runtime::Gpu;

    use super::*;

    fn check_every_residence<T: Scalar>(gpu: &Gpu, size: [usize; 3], tile: usize) {
        let case = Case::<T>::new(size, tile, Init::Exact);
        let layout = &case.verifier.layout;
        let within = |budget| Residence::on_card::<T>(gpu, layout, Method::Native, budget).unwrap();
        case.assert_every_schedule_right(&within(usize::MAX));
        for part in [2, 3, 17] {
            let budget = layout.share_lens().iter().sum::<usize>() * size_of::<T>() / part;
            let streamed = within(budget);
            assert!(matches!(streamed, Residence::Streamed(..)));
            for depth in [size[2], size[2] / 2 + 1] {
                case.assert_right(&streamed, |engine| case.in_steps(engine, depth));
            }
        }
    }

    fn check_residues<T: Scalar>(gpu: &Gpu, init: Init) {
        let case = Case::<T>::new([1101, 533, 419], 100, init);
        let layout = &case.verifier.layout;
        let matrices = layout.share_lens().iter().sum::<usize>() * size_of::<T>();
        for room in [matrices * 9, matrices, matrices * 3 / 4, matrices / 9] {
            let budget = Workspace::MIN_BYTES + room;
            let residence = Residence::on_card::<T>(gpu, layout, Method::Residues, budget).unwrap();
            assert_eq!(matches!(residence, Residence::Card(..)), room >= matrices);
            case.assert_right(&residence, |engine| {
                case.in_steps(engine, 300);
                assert!(
                    engine
                        .choices()
                        .iter()
                        .all(|choice| choice.moduli.is_some())
                );
            });
        }
    }

    #[test]
    #[ignore = "needs a CUDA GPU of compute capability 9.0"]
    fn residues_give_the_product_resident_and_streamed() {
        let gpu = Gpu::open(0).unwrap();
        for precision in Precision::ALL {
            for init in [Init::Exact, Init::Wide] {
                with_scalar!(precision, T => check_residues::<T>(&gpu, init));
            }
        }
    }

    #[test]
    #[ignore = "needs a CUDA GPU"]
    fn every_schedule_gives_the_product_resident_and_streamed() {
        let gpu = Gpu::open(0).unwrap();
        for precision in Precision::ALL {
            for (size, tile) in [
                ([701, 533, 419], 100),
                ([1, 200, 50], 7),
                ([300, 1, 1], 999),
            ] {
                with_scalar!(precision, T => check_every_residence::<T>(&gpu, size, tile));
            }
        }
    }
}
