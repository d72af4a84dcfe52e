//! The engines and the verifier, against each other and against a plain loop.

use kernels::cpu::gemm::Update;
use kernels::gemm::{Extent, Panel, Step};
use kernels::{Complex64, Precision, Real, Scalar};

use super::candidates::Schedule;
use super::engine::{Engine, Residence};
use super::inputs::Operand;
use super::layout::Layout;
use super::verify::Verifier;
use super::*;
use crate::harness::Backend;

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
        let findings = self.verifier.check(&engine.c);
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
    assert_eq!(case.verifier.check(&right).errors, 0);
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
        let findings = case.verifier.check(&c);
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
    let findings = case.verifier.check(&c);
    assert_eq!(findings.errors, 2);
    assert!(findings.listed[0].starts_with("MISMATCH at tile 2 element 5: got "));
    assert!(findings.listed[1].starts_with("MISMATCH at tile 3 element 3: got "));
}

#[test]
fn constants_allow_rounding_and_no_more() {
    let case = Case::<f32>::new([2, 2, 2000], 2, Init::Constant);
    let mut c = case.plain_product();
    assert_eq!(case.verifier.check(&c).errors, 0);
    c[0] -= 0.03 * 0.02;
    c[3] = f32::NAN;
    assert_eq!(case.verifier.check(&c).errors, 2);
}

#[test]
fn every_schedule_gives_the_product_on_the_cpu() {
    Case::<Complex64>::new([21, 19, 37], 8, Init::Exact)
        .assert_every_schedule_right(&Residence::Host);
}

mod on_gpu {
    use kernels::cuda::runtime::Gpu;

    use super::*;

    fn check_every_residence<T: Scalar>(gpu: &Gpu, size: [usize; 3], tile: usize) {
        let case = Case::<T>::new(size, tile, Init::Exact);
        case.assert_every_schedule_right(&Residence::Card(gpu.clone()));
        let layout = &case.verifier.layout;
        for part in [2, 3, 17] {
            let budget = layout.share_lens().iter().sum::<usize>() * size_of::<T>() / part;
            let streamed = Residence::on_card::<T>(gpu, layout, budget).unwrap();
            assert!(matches!(streamed, Residence::Streamed(..)));
            for depth in [size[2], size[2] / 2 + 1] {
                case.assert_right(&streamed, |engine| case.in_steps(engine, depth));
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
