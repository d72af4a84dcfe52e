//! The same checks for both back ends.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::Direction::{Column, Row};
use super::*;
use crate::cuda::nnz::Nnz;
use crate::cuda::runtime::Gpu;
use crate::{Complex32, Complex64, Precision, Scalar, cpu, with_scalar};

enum Backend {
    Cpu,
    Cuda(Gpu),
    Cusparse(Gpu),
}

impl Backend {
    /// The counts and the total of the matrix that begins at `a[offset]`.
    fn count<T: Scalar>(&self, problem: Problem, a: &[T], offset: usize) -> (Vec<u32>, u64) {
        let mut counts = vec![u32::MAX; problem.counts()];
        let (Self::Cuda(gpu) | Self::Cusparse(gpu)) = self else {
            let total = cpu::nnz::nnz(problem, &a[offset..], &mut counts).unwrap();
            for isa in cpu::Isa::available() {
                let mut others = vec![u32::MAX; counts.len()];
                let found = cpu::nnz::nnz_with(isa, problem, &a[offset..], &mut others);
                assert!(found == Ok(total) && others == counts, "{isa} {problem:?}");
            }
            return (counts, total);
        };
        let prepare = match self {
            Self::Cusparse(_) => Nnz::cusparse,
            _ => Nnz::new,
        };
        let a = gpu.upload(a).unwrap();
        let mut nnz = prepare(gpu, problem, a.view(offset)).unwrap();
        nnz.poison().unwrap();
        let total = nnz.to_host(Some(&mut counts)).unwrap();
        nnz.poison().unwrap();
        nnz.queue().unwrap();
        assert!(nnz.counts().download().unwrap() == counts, "{problem:?}");
        assert_eq!(nnz.total().download().unwrap(), [total], "{problem:?}");
        (counts, total)
    }
}

fn problem(direction: Direction, m: i64, n: i64, lda: i64) -> Problem {
    Problem::new(direction, m, n, lda).unwrap()
}

/// The array ends with the last column's last row, and everything outside the matrix is non-zero.
fn check_random<T: Scalar>(backend: &Backend, [m, n, lda, offset]: [usize; 4]) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(m as u64);
    let mut a = vec![T::narrow(Complex64::from(-1.0)); offset + (n - 1) * lda + m];
    let (mut rows, mut columns) = (vec![0; m], vec![0; n]);
    for (column, row) in (0..n).flat_map(|column| (0..m).map(move |row| (column, row))) {
        let mut part = || [0.0, -0.0, 0.0, 2.5][rng.random_range(0..4)];
        let value = T::narrow(Complex64::new(part(), part()));
        a[offset + column * lda + row] = value;
        rows[row] += u32::from(value != T::default());
        columns[column] += u32::from(value != T::default());
    }
    let total = rows.iter().copied().map(u64::from).sum();
    for (direction, counts) in [(Row, rows), (Column, columns)] {
        let problem = problem(direction, m as i64, n as i64, lda as i64);
        let found = backend.count(problem, &a, offset);
        assert!(found == (counts, total), "{} {problem:?}", T::PRECISION);
    }
}

fn check_every_shape(open: fn() -> Backend) {
    let shapes = [
        [1, 1, 1, 0],
        [1, 5000, 1, 0],
        [3, 70_001, 3, 0],
        [5, 700, 9, 0],
        [5, 700, 11, 0],
        [30, 41, 32, 0],
        [64, 9001, 64, 3],
        [127, 600, 127, 0],
        [128, 128, 128, 0],
        [128, 300, 128, 1],
        [129, 1000, 200, 0],
        [1028, 1100, 1032, 0],
        [1031, 67, 1033, 0],
        [2051, 130, 2052, 0],
        [70_001, 3, 70_001, 0],
        [70_004, 1, 70_004, 0],
        [270_001, 9, 270_001, 0],
        [530_001, 2, 530_003, 0],
    ];
    Precision::ALL.into_par_iter().for_each(|precision| {
        let backend = open();
        for shape in shapes {
            with_scalar!(precision, T => check_random::<T>(&backend, shape));
        }
    });
}

fn check_known_counts(backend: &Backend) {
    let a = [1., 3., 5., 0., 4., 0., 0., 0., 6., 2., 0., 7_f32];
    assert_eq!(
        backend.count(problem(Row, 3, 4, 3), &a, 0),
        (vec![2, 2, 3], 7)
    );
    assert_eq!(
        backend.count(problem(Column, 3, 4, 3), &a, 0),
        (vec![3, 1, 1, 2], 7)
    );

    let odd = [0.0, -0.0, f32::NAN, f32::from_bits(1)];
    let wide = [0.0, -0.0, f64::NAN, f64::from_bits(1)];
    let imaginary = odd.map(|im| Complex32::new(-0.0, im));
    for (direction, counts) in [(Row, vec![2]), (Column, vec![0, 0, 1, 1])] {
        let (problem, expected) = (problem(direction, 1, 4, 1), (counts, 2));
        assert_eq!(backend.count(problem, &odd, 0), expected);
        assert_eq!(backend.count(problem, &wide, 0), expected);
        assert_eq!(backend.count(problem, &imaginary, 0), expected);
    }

    assert_eq!(
        backend.count::<f32>(problem(Column, 0, 3, 0), &[], 0),
        (vec![0; 3], 0)
    );
    assert_eq!(
        backend.count::<f32>(problem(Row, 2, 0, 2), &[], 0),
        (vec![0; 2], 0)
    );
    assert_eq!(
        backend.count::<f32>(problem(Row, 0, 3, 0), &[], 0),
        (vec![], 0)
    );
}

#[test]
fn every_shape_is_counted() {
    check_every_shape(|| Backend::Cpu);
}

#[test]
fn known_counts_odd_values_and_empty_matrices() {
    check_known_counts(&Backend::Cpu);
}

#[test]
fn arguments_are_checked_in_the_order_of_hipsparse() {
    use ArgumentError::*;
    assert_eq!(Direction::try_from(2), Err(UnknownDirection(2)));
    assert_eq!(
        Problem::new(Row, 0, -1, 0),
        Err(NegativeSize { m: 0, n: -1 })
    );
    assert_eq!(
        Problem::new(Row, 3, 0, 2),
        Err(ShortLeadingDimension { lda: 2, m: 3 })
    );
    assert_eq!(
        Problem::new(Row, 1, 1 << 32, 1),
        Err(CountTooLarge(1 << 32))
    );

    let call = |problem, len, room| cpu::nnz::nnz(problem, &[1_f32; 7][..len], &mut [0; 3][..room]);
    assert_eq!(call(problem(Row, 3, 0, 3), 0, 0), Ok(0));
    assert_eq!(
        call(problem(Row, 3, 2, 4), 6, 0),
        Err(ShortMatrix {
            needed: 7,
            found: 6
        })
    );
    assert_eq!(
        call(problem(Row, 3, 2, 4), 7, 2),
        Err(ShortCounts {
            needed: 3,
            found: 2
        })
    );
    assert_eq!(call(problem(Row, 3, 2, 4), 7, 3), Ok(6));
}

mod on_gpu {
    use super::*;

    fn card() -> Backend {
        Backend::Cuda(Gpu::open(0).unwrap())
    }

    #[test]
    #[ignore = "needs a CUDA GPU"]
    fn every_shape_is_counted() {
        check_every_shape(card);
    }

    #[test]
    #[ignore = "needs a CUDA GPU"]
    fn known_counts_odd_values_and_empty_matrices() {
        check_known_counts(&card());
    }

    #[test]
    #[ignore = "needs a CUDA GPU and cuSPARSE"]
    fn cusparse_gives_the_same_counts() {
        let backend = Backend::Cusparse(Gpu::open(0).unwrap());
        check_known_counts(&backend);
        for precision in Precision::ALL {
            with_scalar!(precision, T => check_random::<T>(&backend, [129, 1000, 200, 0]));
        }
    }

    #[test]
    #[ignore = "needs a CUDA GPU with 17 GiB free"]
    fn totals_are_64_bit() {
        let gpu = Gpu::open(0).unwrap();
        let mut a = gpu.zeros::<f32>(65536 * 65537).unwrap();
        a.poison().unwrap();
        for (direction, n) in [(Row, 32768), (Row, 65537), (Column, 32768), (Column, 65537)] {
            let nnz = Nnz::new(&gpu, problem(direction, 65536, n, 65536), a.view(0));
            assert_eq!(nnz.unwrap().to_host(None).unwrap(), 65536 * n as u64);
        }
    }
}
