//! A baseline record, and its comparison with a run that it could match.

#![no_main]

use std::path::Path;

use measure::record::{DeviceInfo, DeviceKind, Empty, Measurement, Record, Work, Workload};
use npu_matmul::baseline::Baseline;
use serde::Serialize;

#[derive(Default, Serialize)]
struct Run {}

#[derive(Default, Serialize)]
struct Problem {
    m: usize,
}

impl Workload for Run {
    type Problem = Problem;
    type Device = Empty;
    type Checks = Empty;
    type Rating = Empty;
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(baseline) = Baseline::parse(Path::new("fuzz.json"), bytes, "matmul") else {
        return;
    };
    let mut record = Record::<Run>::new("matmul");
    record.device = Some(DeviceInfo::new(DeviceKind::Sim, "simulator"));
    record.problem.m = 512;
    let samples_us = (100..112).map(f64::from).collect();
    record.results.extend(Measurement::new(
        "sim",
        samples_us,
        Work {
            flops: 1.0,
            bytes: 1.0,
        },
    ));
    let _ = baseline.compare(&record, 0.05, &());
});
