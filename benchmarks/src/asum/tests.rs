//! Plants wrong sums in a whole run.

use kernels::Precision;
use measure::record::Verdict;

use super::candidates::OnCpu;
use super::*;
use crate::harness::faults::{Faulty, on_cpu};
use crate::harness::{Entry, PointerMode, Reference, Tally};

fn problem(initialization: Initialization) -> Problem {
    Problem {
        precision: Precision::S,
        n: 100,
        incx: 2,
        batch_count: 8,
        initialization,
        stride_x: None,
        pointer_mode: PointerMode::Device,
    }
}

fn run_with(problem: Problem, writes: bool, spoil: fn(PointerMode, &mut Vec<f32>)) -> Record<Asum> {
    let mut record = Record::<Asum>::new("asum");
    let bench = Bench::new(on_cpu(), 0.0, &mut record.details.0).unwrap();
    let x = problem.generate::<f32>(1);
    let faulty = Faulty {
        honest: OnCpu::new(&problem, &x),
        writes,
        spoil,
        case: problem.pointer_mode,
    };
    let entry = Entry::new("asum", problem.work(), faulty);
    let reference = || Some(ExactSums::new(&problem, &x));
    (bench.try_all(
        problem.pointer_mode,
        reference,
        |try_out| try_out(entry),
        &mut record,
    ))
    .unwrap();
    record
}

#[track_caller]
fn assert_fails(record: Record<Asum>, errors: u64, text: &str) {
    assert_eq!(
        (record.verdict, record.verify.errors),
        (Verdict::Fail, errors)
    );
    let failure = record.failure.unwrap();
    assert!(failure.contains(text), "{failure}");
}

#[test]
fn one_wrong_sum_fails() {
    let hpl = problem(Initialization::Hpl);
    assert_eq!(run_with(hpl, true, |_, _| ()).verdict, Verdict::Pass);
    assert_fails(
        run_with(hpl, true, |_, sums| sums[5] *= 1.00001),
        1,
        "sum 5 is",
    );
    assert_fails(
        run_with(hpl, true, |_, sums| sums[0] = f32::INFINITY),
        1,
        "sum 0 is inf",
    );
    assert_fails(
        run_with(hpl, true, |_, sums| sums.swap(2, 3)),
        2,
        "sum 2 is",
    );
}

#[test]
fn sums_that_were_never_written_fail() {
    let mut problem = problem(Initialization::TrigFloat);
    assert_fails(run_with(problem, false, |_, _| ()), 8, "and 3 more");
    problem.n = 0;
    assert_fails(run_with(problem, false, |_, _| ()), 8, "is NaN, expected 0");
}

#[test]
fn integers_must_sum_exactly() {
    let spoil = |_, sums: &mut Vec<f32>| sums[7] = sums[7].next_up();
    assert_eq!(
        run_with(problem(Initialization::Hpl), true, spoil).verdict,
        Verdict::Pass
    );
    assert_fails(
        run_with(problem(Initialization::RandInt), true, spoil),
        1,
        "sum 7 is",
    );
}

#[test]
fn bits_that_change_between_calls_fail() {
    let record = run_with(problem(Initialization::Hpl), true, |mode, sums| {
        if mode == PointerMode::Host {
            sums[1] = sums[1].next_up();
        }
    });
    assert_fails(record, 1, "sum 1 was");
}

#[test]
fn the_reference_is_wider_than_f64() {
    let mut problem = problem(Initialization::Hpl);
    (problem.n, problem.incx, problem.batch_count) = (100_001, 1, 1);
    // A plain f64 loop would lose every term after the first.
    let mut x = vec![-f64::EPSILON / 4.0; 100_001];
    x[0] = 1.0;
    let exact = vec![1.0 + 25_000.0 * f64::EPSILON];
    let outputs = [(PointerMode::Host, exact), (PointerMode::Device, vec![1.0])];
    let reference = ExactSums::new(&problem, &x);
    let errors = reference.check("", false, &outputs, &mut Tally::new(0));
    let (right, lossy) = (errors.norm_error_host_ptr, errors.norm_error_device_ptr);
    assert!(
        right == 0.0 && lossy > 24_999.0 * f64::EPSILON,
        "{right} {lossy}"
    );
}
