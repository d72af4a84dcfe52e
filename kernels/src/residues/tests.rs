//! The arithmetic of splitting and joining, against wide integers and wide sums.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;
use crate::cpu::gemm::Update;
use crate::cpu::residues::multiply;
use crate::dense::{MatMut, MatRef};
use crate::gemm::{Choice, Method, Reason};
use crate::{Complex64, Precision, Scalar, with_scalar};

/// A product whose operands are both stored k by k.
pub(crate) struct Case<T> {
    pub size: [usize; 3],
    pub operands: [Vec<T>; 2],
}

impl<T: Scalar> Case<T> {
    /// Each part is `value` of a generator and of the element's k.
    pub(crate) fn new(
        size @ [m, n, k]: [usize; 3],
        value: impl Fn(&mut Xoshiro256PlusPlus, usize) -> f64,
    ) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(3);
        let operands = [m, n].map(|width| {
            let mut part = |at| value(&mut rng, at / width);
            Vec::from_iter((0..k * width).map(|at| T::narrow(Complex64::new(part(at), part(at)))))
        });
        Self { size, operands }
    }

    /// Uniform values, each times a power of two of up to `octaves`.
    pub(crate) fn spread(size: [usize; 3], octaves: f64) -> Self {
        Self::new(size, |rng, _| {
            (rng.random::<f64>() - 0.5) * (octaves * rng.random::<f64>()).exp2()
        })
    }

    pub(crate) fn on_cpu(&self, method: Method) -> (Choice, Vec<T>) {
        let ([m, n, k], [a, b]) = (self.size, &self.operands);
        let mut c = vec![T::narrow(f64::NAN.into()); m * n];
        let (a, b) = (MatRef::col_major(a, m, k), MatRef::row_major(b, k, n));
        let to = MatMut::row_major(&mut c, m, n);
        (multiply(method, to, Update::Overwrite, a, b), c)
    }

    fn terms(&self, at: usize) -> impl Iterator<Item = (T, T)> {
        let ([m, n, k], [a, b]) = (self.size, &self.operands);
        (0..k).map(move |k| (a[k * m + at / n], b[k * n + at % n]))
    }

    /// Each sum in order, in `T`.
    pub(crate) fn plain(&self) -> Vec<T> {
        let sum = |at| self.terms(at).fold(T::default(), |sum, (a, b)| sum + a * b);
        (0..self.size[0] * self.size[1]).map(sum).collect()
    }

    /// The 2-norm of the errors in the real parts of `c`, each over its Σ|a||b|.
    fn error(&self, c: &[T]) -> f64 {
        let squares = c.iter().enumerate().map(|(at, got)| {
            let (mut high, mut low, mut size) = (-got.widen().re, 0.0, 0.0);
            for (a, b) in self.terms(at).map(|(a, b)| (a.widen(), b.widen())) {
                for (a, b) in [(a.re, b.re), (-a.im, b.im)] {
                    let (term, sum) = (a * b, high + a * b);
                    let taken = sum - high;
                    low += a.mul_add(b, -term) + (high - (sum - taken)) + (term - taken);
                    (high, size) = (sum, size + term.abs());
                }
            }
            ((high + low) / size).powi(2)
        });
        squares.sum::<f64>().sqrt()
    }

    fn spreads(&self) -> [Spread; 2] {
        [0, 1].map(|which| {
            let (values, width) = (&self.operands[which], self.size[which]);
            let line = |at| Spread::survey(values[at..].iter().copied().step_by(width)).1;
            (0..width).map(line).fold(Spread::EVEN, Spread::worst)
        })
    }

    fn judged(&self) -> Choice {
        choose::<T>(Method::Auto, &Basis::all(T::PRECISION), self.spreads())
    }
}

fn bases() -> impl Iterator<Item = (bool, Basis)> {
    let from_six = |precision: Precision| {
        let bases = Basis::all(precision).into_iter().skip(5);
        bases.map(move |basis| (precision.is_complex(), basis))
    };
    from_six(Precision::D).chain(from_six(Precision::Z))
}

#[test]
fn a_residue_is_that_of_the_nearest_integer_and_is_nearest_to_zero() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for (_, basis) in bases() {
        for shift in 0..300 {
            // Of 53 bits and 6, so that a double cannot hold their product.
            let significand = rng.random_range(-(1_i64 << 53)..1 << 53);
            let factor = rng.random_range(32..64_i64);
            let exponent = basis.radius.log2() as i32 - 59 - shift % 60;
            let product = i128::from(significand * factor);
            let nearest = match exponent {
                0.. => product << exponent,
                _ => ((product >> (-exponent - 1)) + 1) >> 1,
            };
            let scale = factor as f64 * f64::from(exponent).exp2();
            let parts = [significand as f64, 0.0].map(|part| basis.digits(part, scale));
            let is_tie = product.trailing_zeros() as i32 == -exponent - 1;
            for plane in basis.planes[..basis.plane_count].iter().filter(|_| !is_tie) {
                let (residue, p) = (i128::from(plane.split(&parts)), i128::from(plane.modulus));
                assert_eq!((nearest - residue) % p, 0, "{nearest} modulo {p}");
                assert!(residue.abs() <= p / 2);
            }
        }
    }
}

#[test]
fn any_int32_sum_is_reduced() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    for (_, basis) in bases() {
        for plane in &basis.planes[..basis.plane_count] {
            for sum in [i32::MIN, -1, 0, 1, i32::MAX, rng.random(), rng.random()] {
                let difference = i64::from(sum) - i64::from(plane.reduce_sum(sum));
                assert_eq!(difference % i64::from(plane.modulus), 0);
            }
        }
    }
}

#[test]
fn joining_gives_the_product_exactly_from_zero_to_the_edge_of_the_range() {
    for (complex, basis) in bases() {
        // The largest integer of 20 bits times a power of two that the radius allows.
        let unit = (basis.radius.log2().ceil() - 20.0).exp2();
        let edge = (basis.radius / unit).floor() * unit;
        let sizes = [0.0, 1.0, -3.0, 1021.0, edge, -edge].map(Complex64::from);
        let turns = [Complex64::ONE, Complex64::I, Complex64::new(0.5, -0.75)];
        let values = turns[..if complex { 3 } else { 1 }]
            .iter()
            .flat_map(|turn| sizes.map(|size| size * turn))
            .filter(|value| value.re.fract() == 0.0 && value.im.fract() == 0.0);
        for (a, b) in values
            .clone()
            .flat_map(|a| values.clone().map(move |b| (a, b)))
        {
            let digits = [a, b].map(|x| [x.re, x.im].map(|part| basis.digits(part, 1.0)));
            let residues = basis.planes[..basis.plane_count].iter().map(|plane| {
                plane.reduce_sum(digits.iter().map(|x| i32::from(plane.split(x))).product())
            });
            let [re, im] = [0, 1].map(|part| basis.join(residues.clone(), part, [1.0; 2]));
            assert_eq!(Complex64::new(re, im), a * b, "{} moduli", basis.moduli);
        }
    }
}

#[test]
fn integers_multiply_exactly_and_buy_no_fewer_moduli() {
    for (precision, fewest) in Precision::ALL.into_iter().zip([7, 14, 7, 15]) {
        for (size, limit) in [([258, 3, 70], 99), ([2, 259, 5], 900), ([2, 3, 9000], 1)] {
            with_scalar!(precision, T => {
                let case = Case::<T>::new(size, |rng, _| rng.random_range(-limit..=limit).into());
                let (choice, c) = case.on_cpu(Method::Residues);
                assert!(choice.moduli >= Some(fewest), "{choice}");
                assert_eq!(c, case.plain());
            });
        }
        let ones = with_scalar!(precision, T => Case::<T>::new([2, 2, 64], |_, _| 1.0).judged());
        assert_eq!(ones.moduli, Some(fewest));
    }
}

#[test]
fn more_spread_takes_more_moduli_and_the_error_stays_below_native() {
    for precision in Precision::ALL {
        let moduli = [0.0, 8.0, 30.0].map(|octaves| {
            with_scalar!(precision, T => {
                let case = Case::<T>::spread([12, 12, 3000], octaves);
                let (choice, c) = case.on_cpu(Method::Residues);
                let [ours, native] = [c, case.plain()].map(|c| case.error(&c));
                assert!(ours < 0.6 * native, "{precision}, {choice}: {ours} and {native}");
                choice.moduli
            })
        });
        assert!(moduli.is_sorted() && moduli[0] < moduli[2], "{moduli:?}");
    }
}

#[test]
fn the_bound_on_the_overlap_holds_for_the_worst_order() {
    for octaves in [0.0, 1.0, 4.0, 20.0] {
        let mut case = Case::<f64>::spread([1, 1, 500], octaves);
        let [a, b] = &mut case.operands;
        a.sort_by(|x, y| x.abs().total_cmp(&y.abs()));
        b.sort_by(|x, y| y.abs().total_cmp(&x.abs()));
        let [(norm_a, a), (norm_b, b)] =
            (case.operands.each_ref()).map(|line| Spread::survey(line.iter().copied()));
        let overlap = case.terms(0).map(|(a, b)| (a * b).abs()).sum::<f64>() / norm_a / norm_b;
        let share = a.overlap(b) / overlap;
        assert!((0.3..=1.0).contains(&share), "{share} at {octaves}");
    }
}

#[test]
fn auto_declines_a_wide_spread_wherever_it_hides() {
    let uniform = || Case::<f64>::spread([8, 8, 4000], 0.0);
    assert_eq!(uniform().judged().moduli, Some(14));
    let mut one_spike = uniform();
    one_spike.operands[1][77] = 1e9;
    // Large only where the other operand is small.
    let mut opposed = uniform();
    let [a, b] = &mut opposed.operands;
    (a[..16_000].iter_mut().chain(&mut b[16_000..])).for_each(|value| *value *= 1e-9);
    let identity = Case::new([1, 1, 99], |_, k| f64::from(k == 0));
    for case in [one_spike, opposed, identity, Case::spread([8; 3], 60.0)] {
        assert_eq!(case.judged(), Choice::native(Reason::WideSpread));
    }
}

#[test]
fn each_line_has_its_own_scale_and_may_be_zero() {
    let mut case = Case::<f64>::spread([3, 3, 2000], 0.0);
    let (_, before) = case.on_cpu(Method::Residues);
    let factors = [2_f64.powi(390), 0.0, 2_f64.powi(-390)];
    for values in &mut case.operands {
        (values.iter_mut().zip(factors.iter().cycle())).for_each(|(value, by)| *value *= by);
    }
    assert_eq!(case.judged().reason, Reason::Better);
    let scaled = (0..9).map(|at| before[at] * factors[at / 3] * factors[at % 3]);
    assert_eq!(case.on_cpu(Method::Residues).1, Vec::from_iter(scaled));
}

#[test]
fn values_without_residues_get_native_arithmetic_even_when_residues_are_forced() {
    for odd in [f64::NAN, f64::NEG_INFINITY, 1e200, 1e-200, 5e-324] {
        let mut case = Case::<f64>::spread([3, 2, 1], 0.0);
        case.operands[0][1] = odd;
        let (choice, c) = case.on_cpu(Method::Residues);
        assert_eq!(choice, Choice::native(Reason::OutOfRange));
        let same = |(a, b): (&f64, f64)| *a == b || a.is_nan() && b.is_nan();
        assert!(c.iter().zip(case.plain()).all(same), "{odd}");
    }
}
