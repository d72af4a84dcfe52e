use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use designs::generate::{Family, Recipe};
use designs::{Dtype, Layout, Problem, Shape};
use measure::observer::Observer;
use measure::record::DeviceInfo;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::npu::{Kept, Launch, Npu, NpuDetails};
use crate::{Design, Element, ElementType, ErrorKind, Matmul, Options, Result, View, bf16};

const DESIGN: Shape = Shape::new(32, 64, 32);

fn load<In: Element, Out: Element>(layout: Layout) -> Matmul {
    let recipe = Recipe {
        family: Family::SingleCore,
        tile: Shape::new(16, 32, 32),
        ..Recipe::new(Problem {
            shape: DESIGN,
            dtype_in: In::DTYPE,
            dtype_out: Out::DTYPE,
            b_layout: layout,
            c_layout: layout,
        })
    };
    let design = Design::generated(recipe.generate().unwrap());
    Matmul::load(&design, &Options::default()).unwrap()
}

/// A batch of matrices that lies in memory in one of several ways.
struct Stored<T> {
    values: Vec<T>,
    shape: [usize; 3],
    strides: [isize; 3],
}

impl<T: Element> Stored<T> {
    fn new(shape: [usize; 3], way: u8, mut value: impl FnMut() -> f64) -> Self {
        let [batch, rows, cols] = shape.map(|size| size as isize);
        let strides = match way {
            0 => [rows * cols, cols, 1],
            1 => [rows * cols, 1, rows],
            2 => [cols + 3, batch * (cols + 3), 1],
            3 => [2 * rows * cols, -2 * cols, -2],
            _ => [0, cols, 1],
        };
        let span: usize = (0..3)
            .map(|axis| shape[axis] * strides[axis].unsigned_abs())
            .sum();
        Self {
            values: (0..span).map(|_| T::from_f64(value())).collect(),
            shape,
            strides,
        }
    }

    fn view(&self) -> View<'_> {
        View::strided(&self.values, &self.shape, &self.strides).unwrap()
    }

    fn get(&self, at: [usize; 3]) -> f64 {
        let step = |axis: usize| match self.strides[axis] {
            stride @ 0.. => at[axis] * stride as usize,
            stride => (self.shape[axis] - 1 - at[axis]) * stride.unsigned_abs(),
        };
        self.values[(0..3).map(step).sum::<usize>()].into()
    }
}

/// `value` as the whole product must hold it: floats exactly, integers wrapped.
fn held(dtype: Dtype, value: f64) -> f64 {
    match dtype {
        Dtype::I8 => f64::from(value as i64 as i8),
        Dtype::I16 => f64::from(value as i64 as i16),
        Dtype::I32 => f64::from(value as i64 as i32),
        Dtype::Bf16 => bf16::from_f32(value as f32).into(),
        Dtype::F32 => value,
    }
}

fn ragged_products_are_exact<In: Element, Out: Element>() {
    let size = |step: usize| prop_oneof![1..3 * step, Just(1), Just(step), Just(2 * step)];
    let sizes = (1..3usize, size(DESIGN.m), size(DESIGN.k), size(DESIGN.n));
    let ways = (0..5u8, 0..5u8, 0..3u8, any::<bool>(), any::<u64>());
    let mut runner = TestRunner::new(ProptestConfig {
        rng_seed: RngSeed::Fixed(In::DTYPE as u64 * 8 + Out::DTYPE as u64),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..ProptestConfig::with_cases(16)
    });
    let loaded = std::cell::RefCell::new(Vec::from_iter(
        Layout::ALL.iter().map(|&layout| load::<In, Out>(layout)),
    ));
    let test = |((batch, m, k, n), (a_way, b_way, kind, layout, seed))| {
        let matmul = &mut loaded.borrow_mut()[usize::from(layout)];
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        // A block's bf16 sums stay whole up to 256; the sum of the blocks may pass that and round.
        let (low, high) = match In::DTYPE {
            dtype if dtype.is_float() => (-1, 2),
            Dtype::I8 => (-128, 127),
            _ => (-32768, 32767),
        };
        let mut value = || f64::from(random.random_range(low..=high));
        let (is_bound, b_batch) = (kind == 1, if kind == 2 { batch } else { 1 });
        let a = Stored::<In>::new([batch, m, k], a_way, &mut value);
        let b = Stored::<In>::new([b_batch, k, n], b_way, &mut value);
        let mut c = vec![Out::from_f64(99.0); batch * m * n];
        let usage = if is_bound {
            let bound = matmul.bind(&b.view()).unwrap();
            matmul.product_bound(&a.view(), &bound, &mut c)
        } else {
            matmul.product(&a.view(), &b.view(), &mut c)
        };
        for (index, &found) in c.iter().enumerate() {
            let (matrix, row, col) = (index / (m * n), index / n % m, index % n);
            let term = |k| a.get([matrix, row, k]) * b.get([matrix % b_batch, k, col]);
            prop_assert_eq!(found.into(), held(Out::DTYPE, (0..k).map(term).sum()));
        }
        let down = b_batch * (batch / b_batch * m).div_ceil(DESIGN.m);
        let launches = down * k.div_ceil(DESIGN.k) * n.div_ceil(DESIGN.n);
        let useful = (batch * m * k * n) as f64 / (launches as f64 * DESIGN.macs());
        let usage = usage.unwrap();
        prop_assert_eq!(usage.launches, launches as u64);
        prop_assert!((usage.padding + useful - 1.0).abs() < 1e-12);
        let c = View::new(&c, &[batch, m, n]).unwrap();
        let verdict = matmul.verify(&a.view(), &b.view(), &c).unwrap();
        prop_assert!(verdict.passed(), "{}", verdict);
        Ok(())
    };
    runner.run(&(sizes, ways), test).unwrap();
}

macro_rules! every_pair {
    ($($name:ident: $input:ty, $output:ty;)+) => {
        $(#[test]
        fn $name() {
            ragged_products_are_exact::<$input, $output>();
        })+

        #[test]
        fn no_pair_of_types_is_left_out() {
            assert_eq!([$((<$input>::DTYPE, <$output>::DTYPE)),+], Dtype::PAIRS);
        }
    };
}

every_pair! {
    ragged_i8_to_i8: i8, i8;
    ragged_i8_to_i16: i8, i16;
    ragged_i8_to_i32: i8, i32;
    ragged_i16_to_i16: i16, i16;
    ragged_i16_to_i32: i16, i32;
    ragged_bf16_to_bf16: bf16, bf16;
    ragged_bf16_to_f32: bf16, f32;
}

#[test]
fn blocks_along_k_are_narrowed_once() {
    // The blocks give 256, 1, 1 and 1. Added in bf16, each 1 would be lost; 259 rounds to 260.
    let mut a = vec![bf16::ZERO; 4 * DESIGN.k];
    for (block, value) in [256.0, 1.0, 1.0, 1.0].into_iter().enumerate() {
        a[block * DESIGN.k] = bf16::from_f32(value);
    }
    let (b, mut c) = (vec![bf16::ONE; a.len()], [bf16::ZERO]);
    let (a, b) = (View::new(&a, &[1, a.len()]), View::new(&b, &[b.len(), 1]));
    let mut matmul = load::<bf16, bf16>(Layout::RowMajor);
    matmul.product(&a.unwrap(), &b.unwrap(), &mut c).unwrap();
    assert_eq!(c[0].to_f32(), 260.0);
}

#[test]
fn bound_operands_outlast_other_products() {
    let mut matmul = load::<i16, i32>(Layout::RowMajor);
    assert_eq!(
        matmul.types(),
        (ElementType::of::<i16>(), ElementType::of::<i32>())
    );
    let view = |values, shape: &[usize]| View::new::<i16>(values, shape).unwrap();
    let bound = [&[2; 70], &[3; 70]].map(|b| matmul.bind(&view(b, &[70, 1])).unwrap());
    let (a, mut c) = (view(&[1; 70], &[1, 70]), [0i32]);
    for (b, expected) in [(0, 140), (1, 210), (0, 140)] {
        matmul.product_bound(&a, &bound[b], &mut c).unwrap();
        assert_eq!(c, [expected]);
        matmul.product(&a, &a.clone().transposed(), &mut c).unwrap();
        assert_eq!(c, [70]);
    }
    let error = load::<i16, i32>(Layout::RowMajor).product_bound(&a, &bound[0], &mut c);
    assert!(error.unwrap_err().to_string().contains("another"));
}

#[test]
fn a_raw_launch_takes_its_own_b_and_leaves_a_bound_one() {
    let mut matmul = load::<i16, i32>(Layout::RowMajor);
    let ones = View::strided(&[1i16], &[5, 5], &[0, 0]).unwrap();
    let (bound, mut c) = (matmul.bind(&ones).unwrap(), [0i32; 25]);
    let twos = 2i16.to_le_bytes().repeat(DESIGN.m * DESIGN.k);
    for _ in 0..2 {
        matmul.product_bound(&ones, &bound, &mut c).unwrap();
        assert_eq!(c, [5; 25]);
        let launched = matmul.launch(&[(0, &twos), (1, &twos)]).unwrap();
        let expected = 256i32.to_le_bytes().repeat(DESIGN.m * DESIGN.n);
        assert_eq!(launched.buffers, [(2, expected)].into());
    }
    let error = matmul.launch(&[(0, &twos)]).unwrap_err();
    assert!(error.to_string().contains("buffer 1"), "{error}");
}

#[test]
fn an_empty_product_takes_no_launch() {
    let mut matmul = load::<i16, i32>(Layout::RowMajor);
    for (m, k, n) in [(0, 3, 2), (2, 0, 3), (2, 3, 0)] {
        let (a, b, mut c) = (vec![1i16; m * k], vec![1i16; k * n], vec![7i32; m * n]);
        let (a, b) = (
            View::new(&a, &[m, k]).unwrap(),
            View::new(&b, &[k, n]).unwrap(),
        );
        assert_eq!(matmul.product(&a, &b, &mut c).unwrap().launches, 0);
        assert_eq!(c, vec![0; m * n]);
        let bound = matmul.bind(&b).unwrap();
        assert_eq!(
            matmul.product_bound(&a, &bound, &mut c).unwrap().padding,
            0.0
        );
    }
}

#[test]
fn what_cannot_be_multiplied_is_named() {
    let mut matmul = load::<i16, i32>(Layout::RowMajor);
    let view = |shape: &[usize]| View::strided(&[1i16], shape, &vec![0; shape.len()]).unwrap();
    let (square, bytes) = (view(&[2, 2]), View::new(&[1i8; 4], &[2, 2]).unwrap());
    let c = &mut [0i32; 4];
    for (error, expected) in [
        (View::new(&[1i8; 5], &[2, 2]).err(), "has 4 elements, but 5"),
        (View::new(&[1i8; 4], &[4]).err(), "two or more dimensions"),
        (View::new(&[1i8], &[1 << 40, 1 << 40, 0]).err(), "too large"),
        (View::strided(&[1i8; 4], &[2, 2], &[-3, 1]).err(), "spans 5"),
        (
            View::strided(&[1i8], &[3, 1], &[isize::MIN, 1]).err(),
            "spans",
        ),
        (
            matmul.product(&square, &view(&[3, 2]), c).err(),
            "as many rows",
        ),
        (
            matmul.product(&square, &view(&[2, 2, 2]), c).err(),
            "leading",
        ),
        (matmul.product(&square, &bytes, c).err(), "B holds i8"),
        (
            matmul.product(&square, &square, &mut [0f32; 4]).err(),
            "C holds f32",
        ),
        (
            matmul.product(&square, &square, &mut c[1..]).err(),
            "C has 3",
        ),
        (matmul.bind(&view(&[2, 2, 2])).err(), "one matrix"),
        (matmul.bind(&view(&[1 << 30, 1 << 30])).err(), "of memory"),
        (
            matmul.verify(&square, &square, &view(&[2, 3])).err(),
            "C has shape [2, 3]",
        ),
        (matmul.verify(&square, &bytes, &square).err(), "of one type"),
    ] {
        let error = error.expect(expected);
        assert_eq!(error.kind(), ErrorKind::Input);
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_wrong_product_is_diagnosed() {
    let mut matmul = load::<i16, i32>(Layout::RowMajor);
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut value = || f64::from(random.random_range(-100..100));
    let a = Stored::<i16>::new([2, 40, 100], 0, &mut value);
    let b = Stored::<i16>::new([2, 100, 50], 1, &mut value);
    let mut c = vec![0i32; 2 * 40 * 50];
    matmul.product(&a.view(), &b.view(), &mut c).unwrap();
    c[(40 + 35) * 50 + 44] ^= 1 << 20;
    let c = View::new(&c, &[2, 40, 50]).unwrap();
    let verdict = matmul.verify(&a.view(), &b.view(), &c).unwrap();
    assert_eq!((verdict.passed(), verdict.errors()), (false, 1));
    assert_eq!(verdict.causes(), ["bit-flip"]);
    let report = verdict.to_string();
    for part in ["FAIL: product 1", "[   35,    44]", "Cause: "] {
        assert!(report.contains(part), "{report}");
    }
}

/// Counts the writes of each buffer on their way to a device.
struct Counted(Box<dyn Npu>, Arc<[AtomicUsize; 3]>);

impl Npu for Counted {
    fn info(&self) -> DeviceInfo<NpuDetails> {
        self.0.info()
    }

    fn write(&mut self, buffer: usize, offset: usize, bytes: &[u8]) -> Result<()> {
        self.1[buffer].fetch_add(1, Ordering::Relaxed);
        self.0.write(buffer, offset, bytes)
    }

    fn recall(&mut self, buffer: usize, kept: &Kept) -> Result<()> {
        self.0.recall(buffer, kept)
    }

    fn launch(&mut self, timeout: Duration, observer: &dyn Observer) -> Result<Launch> {
        self.0.launch(timeout, observer)
    }

    fn read(&mut self, buffer: usize, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.0.read(buffer, offset, bytes)
    }
}

#[test]
fn no_block_is_written_while_the_device_has_it() {
    let (mut matmul, writes) = (load::<i16, i32>(Layout::RowMajor), Arc::default());
    matmul.session.loaded.npu = Box::new(Counted(matmul.session.loaded.npu, Arc::clone(&writes)));
    let taken = || {
        writes
            .each_ref()
            .map(|count| count.swap(0, Ordering::Relaxed))
    };
    let (m, k, n) = (2 * DESIGN.m, DESIGN.k, 3 * DESIGN.n);
    let [a, b] = [[m, k], [k, n]].map(|shape| View::strided(&[1i16], &shape, &[0, 0]).unwrap());
    let mut c = vec![0i32; m * n];
    matmul.product(&a, &b, &mut c).unwrap();
    assert_eq!(taken(), [6, 3, 6]);
    let bound = matmul.bind(&b).unwrap();
    matmul.product_bound(&a, &bound, &mut c).unwrap();
    assert_eq!(taken(), [2, 0, 6]);
}
