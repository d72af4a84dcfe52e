//! Every path that this CPU has, against a plain loop.

use std::fmt::Debug;

use bytemuck::Pod;
use num_complex::Complex64;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;
use crate::cpu::Isa;
use crate::dense::MatRef;
use crate::{Precision, Scalar, with_scalar};

/// A matrix with its own storage, gaps included.
#[derive(Clone)]
struct Owned<T> {
    data: Vec<T>,
    shape: (usize, usize),
    strides: (usize, usize),
}

impl<T: Copy> Owned<T> {
    /// Row-major or column-major; dense, padded, or with gaps between all elements.
    fn random(
        rng: &mut Xoshiro256PlusPlus,
        (rows, cols): (usize, usize),
        value: impl Fn(&mut Xoshiro256PlusPlus) -> T,
    ) -> Self {
        let (step, pad) = [(1, 0), (1, 0), (1, 3), (2, 1)][rng.random_range(0..4)];
        let strides = if rng.random() {
            (cols * step + pad, step)
        } else {
            (step, rows * step + pad)
        };
        let len = (rows * step + pad) * (cols * step + pad) / step;
        Self {
            data: (0..len).map(|_| value(rng)).collect(),
            shape: (rows, cols),
            strides,
        }
    }

    fn view(&self) -> MatRef<'_, T> {
        MatRef::strided(&self.data, self.shape, self.strides)
    }

    fn view_mut(&mut self) -> MatMut<'_, T> {
        MatMut::strided(&mut self.data, self.shape, self.strides)
    }
}

fn plain_loop<A: Copy, B: Copy, C: Copy + Default>(
    mut c: Owned<C>,
    update: Update,
    (a, b): (MatRef<A>, MatRef<B>),
    multiply_add: impl Fn(C, A, B) -> C,
) -> Vec<C> {
    let mut out = c.view_mut();
    for row in 0..a.rows() {
        for col in 0..b.cols() {
            let element = out.at(row, col);
            if update == Update::Overwrite {
                *element = C::default();
            }
            for k in 0..a.cols() {
                *element = multiply_add(*element, a.at(row, k), b.at(k, col));
            }
        }
    }
    c.data
}

/// Gaps are compared too: a product must leave them alone.
fn assert_same<C: PartialEq + Debug>(found: &[C], expected: &[C], what: impl Debug) {
    let wrong = found.iter().zip(expected).position(|(x, y)| x != y);
    assert_eq!(wrong, None, "{what:?}");
}

/// A random integer, and often an extreme one: two products of `i16::MIN` are the one case in which
/// a pair's sum wraps.
fn integer<T: Pod>(rng: &mut Xoshiro256PlusPlus) -> T {
    let value: i32 = match rng.random_range(0..8) {
        0 | 1 => i32::MIN,
        2 => i32::MAX,
        _ => rng.random(),
    };
    let top = value >> (32 - 8 * size_of::<T>());
    bytemuck::pod_read_unaligned(&top.to_le_bytes()[..size_of::<T>()])
}

type Check = fn((usize, usize, usize), Update, u64);

const PAIRS: [Check; 9] = [
    check_integers::<i8, i8>,
    check_integers::<i16, i16>,
    check_integers::<i32, i32>,
    check_integers::<i8, i16>,
    check_integers::<i8, i32>,
    check_integers::<i16, i8>,
    check_integers::<i16, i32>,
    check_integers::<i32, i8>,
    check_integers::<i32, i16>,
];

fn check_integers<A, B>((m, k, n): (usize, usize, usize), update: Update, seed: u64)
where
    A: Pod + Into<i32>,
    B: Pod + Into<i32>,
    for<'a> Factor<'a>: From<MatRef<'a, A>> + From<MatRef<'a, B>>,
{
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let a = Owned::random(rng, (m, k), integer::<A>);
    let b = Owned::random(rng, (k, n), integer::<B>);
    let before = Owned::random(rng, (m, n), |rng| rng.random::<i32>());
    let expected = plain_loop(before.clone(), update, (a.view(), b.view()), |c, a, b| {
        c.wrapping_add(i32::wrapping_mul(a.into(), b.into()))
    });
    for isa in Isa::available() {
        for threads in [Threads::One, Threads::All] {
            let mut c = before.clone();
            multiply_integers_with(
                isa,
                c.view_mut(),
                update,
                a.view().into(),
                b.view().into(),
                threads,
            );
            assert_same(&c.data, &expected, (isa, threads, m, k, n, seed));
        }
    }
}

/// Small integers keep every sum exact, so the order of summation cannot matter.
fn check_float<T: Scalar>((m, k, n): (usize, usize, usize), update: Update, seed: u64) {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let value = |rng: &mut Xoshiro256PlusPlus| {
        let mut part = || f64::from(rng.random_range(-8..=8));
        T::narrow(Complex64::new(part(), part()))
    };
    let [a, b, before] = [(m, k), (k, n), (m, n)].map(|shape| Owned::random(rng, shape, value));
    let expected = plain_loop(before.clone(), update, (a.view(), b.view()), |c, a, b| {
        c + a * b
    });
    for threads in [Threads::One, Threads::All] {
        let mut c = before.clone();
        multiply(c.view_mut(), update, a.view(), b.view(), threads);
        assert_same(&c.data, &expected, (T::PRECISION, threads));
    }
}

fn shapes() -> impl Strategy<Value = (usize, usize, usize)> {
    let side = || prop_oneof![1 => 0..4usize, 3 => 1..110usize];
    (side(), side(), side())
}

fn updates() -> impl Strategy<Value = Update> {
    prop_oneof![Just(Update::Overwrite), Just(Update::Accumulate)]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn integer_products_equal_a_plain_loop(shape in shapes(), update in updates(), seed: u64) {
        PAIRS[seed as usize % PAIRS.len()](shape, update, seed);
    }

    #[test]
    fn float_products_equal_a_plain_loop(shape in shapes(), update in updates(), seed: u64) {
        with_scalar!(Precision::ALL[seed as usize % 4], T => check_float::<T>(shape, update, seed));
    }
}

#[test]
fn integer_products_cross_every_cache_block_and_thread_cut() {
    let shapes = [
        (601, 7, 301),
        (101, 6, 1501),
        (19, 4103, 295),
        (200, 1025, 48),
        (17, 2048, 600),
        (1500, 1501, 1),
        (2, 1100, 1000),
    ];
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(5)
        .build()
        .unwrap();
    for (index, shape) in shapes.into_iter().enumerate() {
        for (turn, update) in [Update::Overwrite, Update::Accumulate]
            .into_iter()
            .enumerate()
        {
            let case = 2 * index + turn;
            // Equal types always, and the mixed ones in turn.
            for pair in [0, 1, 2, 3 + case % 6] {
                pool.install(|| PAIRS[pair](shape, update, (4 * case + pair) as u64));
            }
        }
    }
}
