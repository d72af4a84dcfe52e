//! Plants wrong counts in a whole run.

use kernels::nnz::Direction;
use kernels::{Complex32, Precision, nnz};
use measure::record::Verdict;

use super::candidates::{Counts, OnCpu};
use super::*;
use crate::harness::faults::{Faulty, on_cpu};
use crate::harness::{Entry, PointerMode};

fn problem(direction: Direction) -> Problem {
    Problem {
        precision: Precision::C,
        shape: nnz::Problem::new(direction, 40, 30, 41).unwrap(),
        density: 0.2,
        pointer_mode: PointerMode::Device,
    }
}

/// The number of errors and what is said of them.
fn run_with(
    direction: Direction,
    writes: bool,
    spoil: fn(PointerMode, &mut Counts),
) -> (u64, String) {
    let (problem, mut record) = (problem(direction), Record::<Nnz>::new("nnz"));
    let bench = Bench::new(on_cpu(), 0.0, &mut record.details.conditions).unwrap();
    let a = problem.generate::<Complex32>(1);
    let faulty = Faulty {
        honest: OnCpu::new(problem.shape, &a),
        writes,
        spoil,
        case: problem.pointer_mode,
    };
    let entry = Entry::new("nnz", problem.work(), faulty);
    let reference = || Some(ExactCounts::new(problem.shape, &a));
    (bench.try_all(
        problem.pointer_mode,
        reference,
        |try_out| try_out(entry),
        &mut record,
    ))
    .unwrap();
    assert_eq!(record.verdict == Verdict::Fail, record.verify.errors > 0);
    (record.verify.errors, record.failure.unwrap_or_default())
}

#[test]
fn one_wrong_count_or_a_wrong_total_fails() {
    assert_eq!(run_with(Direction::Row, true, |_, _| ()).0, 0);
    let (errors, text) = run_with(Direction::Column, true, |_, counts| counts.each[29] += 1);
    assert!(
        errors == 1 && text.contains("the count of column 29 is"),
        "{text}"
    );
    let (errors, text) = run_with(Direction::Row, true, |mode, counts| {
        counts.total += u64::from(mode == PointerMode::Host) << 32;
    });
    assert!(
        errors == 1 && text.contains("on the host: the total is"),
        "{text}"
    );
}

#[test]
fn counts_that_were_never_written_fail() {
    assert_eq!(run_with(Direction::Row, false, |_, _| ()).0, 41);
}

#[test]
fn the_matrix_holds_every_awkward_value() {
    let a = problem(Direction::Row).generate::<Complex32>(1);
    assert!(a.iter().any(|x| x.re.is_nan()));
    assert!(a.iter().any(|x| x.re.is_subnormal() && x.im == 0.0));
    assert!(a.iter().any(|x| x.re == 0.0 && x.im != 0.0));
    assert!(
        a.iter()
            .any(|x| x.re == 0.0 && x.re.is_sign_negative() && x.im == 0.0)
    );
    assert!(a.iter().skip(40).step_by(41).all(|x| x.re == -1.0));
}
