//! The simulator's cycles against those that an NPU recorded, and the cycle model's against them.

use serde_json::Value;

use super::collection::pairs;
use crate::support::{Ran, Scratch, folder_from};

#[test]
#[ignore = "needs NPU_MATMUL_DESIGNS and NPU_MATMUL_TEST_DATA"]
fn an_executed_trace_has_the_calls_and_the_period_of_the_capture() {
    let design = folder_from("NPU_MATMUL_DESIGNS").join("npu1-sc-512x480x480-64x120x96-i8-i16");
    let scratch = Scratch::new();
    let capture = folder_from("NPU_MATMUL_TEST_DATA").join("traces/matmul.txt");
    scratch.write("capture.txt", std::fs::read(capture).unwrap());
    let record = |arguments: &str| {
        let mut command = scratch.command(arguments);
        command.arg("-x").arg(design.join("final.xclbin"));
        Ran::of(command.arg("-i").arg(design.join("insts.txt")))
            .exits(0)
            .record()
    };
    let simulated = record("--device sim --cores execute -t 65536 --trace-summary --json -");
    assert_eq!(
        simulated["simulation"]["per_core"][0]["longest_call_bundles"],
        3646
    );
    let captured = record("trace capture.txt --json -");
    for (figure, tolerance) in [("/kernel/mean", 0.02), ("/period", 0.03)] {
        let of = |record: &Value| {
            let calls = &record["trace_summary"]["units"][0]["calls"];
            calls.pointer(figure).unwrap().as_f64().unwrap()
        };
        let error = of(&simulated) / of(&captured) - 1.0;
        assert!(error.abs() < tolerance, "{figure}: {error}");
    }
}

#[test]
#[ignore = "needs NPU_MATMUL_DESIGNS"]
fn the_cycle_model_follows_the_executed_cycles_of_stock_designs() {
    let mut errors = Vec::new();
    for (xclbin, _) in pairs(&folder_from("NPU_MATMUL_DESIGNS")) {
        let scratch = Scratch::new();
        let mut command = scratch.command("sweep --device sim --iters 1 --warmup 0 --json -");
        let record = Ran::of(command.arg(xclbin)).record();
        let estimated = record["points"][0]["estimated_cycles"].as_f64();
        let both = estimated.zip(record["results"][0]["cycles"].as_f64());
        errors.extend(both.map(|(estimated, executed)| (estimated / executed - 1.0).abs()));
    }
    errors.sort_by(f64::total_cmp);
    assert!(errors[errors.len() / 2] < 0.15, "{errors:?}");
}
