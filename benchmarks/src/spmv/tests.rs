//! Plants the faults that SpMV kernels really have, and expects each to fail.

use kernels::cpu::spmv::{Split, multiply};
use kernels::csr::Csr;
use kernels::csr::generate::Generator;
use measure::record::Verdict;

use super::*;
use crate::harness::faults::on_cpu;

type Routine = fn(&mut [f32], &Csr<f32>, &[f32]);

fn judge(matrix: &Csr<f32>, kernel: Routine) -> Record<Spmv> {
    let mut record = Record::<Spmv>::new("spmv");
    let bench = Bench::new(on_cpu(), 0.0, &mut record.details.conditions).unwrap();
    let (kinds, probes) = (
        kind::schedule(&[], false, false),
        probe::probes(matrix.pattern(), 1),
    );
    let prepare = |kind| Ok(candidates::on_cpu(kind, "planted".into(), matrix, kernel));
    trial::try_all(matrix, &probes, &kinds, prepare, bench, &(), &mut record).unwrap();
    trial::weigh_setup(&kinds, Some(1e9), &mut record);
    record
}

#[track_caller]
fn fails(matrix: &Csr<f32>, expected: &str, kernel: Routine) {
    let record = judge(matrix, kernel);
    assert_eq!(record.verdict, Verdict::Fail);
    assert_eq!(record.results[0].details.own.verdict, Verdict::Fail);
    let failure = record.failure.unwrap();
    assert!(failure.contains(expected), "{failure}");
}

fn right(y: &mut [f32], matrix: &Csr<f32>, x: &[f32]) {
    multiply(y, matrix, x, Split::Serial);
}

fn band() -> Csr<f32> {
    "band:600".parse::<Generator>().unwrap().build(1).unwrap()
}

#[test]
fn a_right_kernel_passes_and_repays_its_set_up() {
    let record = judge(&band(), right);
    assert_eq!((record.verdict, record.failure), (Verdict::Pass, None));
    assert_eq!(record.results[0].details.own.repaid_after, Some(1));
}

#[test]
fn a_skipped_row_fails() {
    fails(
        &band(),
        "1 of 600 rows wrong; y[599] was not written",
        |y, a, x| {
            let kept = y[599];
            right(y, a, x);
            y[599] = kept;
        },
    );
}

#[test]
fn one_lost_entry_fails() {
    fails(&band(), "y[7] is", |y, a, x| {
        right(y, a, x);
        let (columns, values) = a.row(7);
        y[7] -= values[0] * x[columns[0] as usize];
    });
}

#[test]
fn wrong_columns_fail_though_ones_hide_them() {
    fails(&band(), "with a random x", |y, a, x| {
        right(y, a, &[&x[1..], &x[..1]].concat());
    });
}

#[test]
fn half_precision_fails() {
    fails(&band(), "with a random x", |y, a, x| {
        let round = |&value| half::f16::from_f32(value).to_f32();
        right(y, a, &x.iter().map(round).collect::<Vec<_>>());
    });
}

#[test]
fn a_piece_lost_from_a_very_long_row_fails() {
    const LEN: u32 = 400_000;
    let values = (0..LEN)
        .map(|i| if i % 2 == 0 { 0.1 } else { -0.1 })
        .collect();
    let matrix = Csr::new(LEN as usize, vec![0, LEN], (0..LEN).collect(), values);
    assert_eq!(judge(&matrix, right).verdict, Verdict::Pass);
    fails(&matrix, "with a sparse x", |y, a, x| {
        right(y, a, &[&[0.0; 2048], &x[2048..]].concat());
    });
}
