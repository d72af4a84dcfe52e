//! Launches that fail, hang, take long, or are many.

use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use designs::generate::Recipe;
use designs::{Operation, Shape};

use super::rig::{RUN, Rig, small_i16};
use crate::support::{Ran, binary};

const REPORTS: &str = "--json run.json --junit run.xml";

/// Checks what every unfinished launch has in common. The process ended by itself, not by abort.
#[track_caller]
fn unfinished(rig: &Rig, more: &str, state: u32) -> Ran {
    let ran = rig.multiply(&format!("{REPORTS} {more}")).exits(4);
    let line = format!("Kernel did not complete. Returned status: {state}\n");
    let ran = ran.prints(&line).omits("matmul time").omits("PASS");
    let record = rig.json("run.json");
    assert_eq!(record["verdict"], "error");
    assert_eq!(record["results"].as_array().unwrap().len(), 0);
    assert!(rig.text("run.xml").contains("<error"));
    ran
}

fn of_size(size: usize) -> Recipe {
    let mut recipe = small_i16();
    recipe.problem.shape = Shape::new(size, size, size);
    recipe
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn each_failed_state_is_named_even_without_verification() {
    for (state, name, cause) in [
        (5, "error", "firmware failed"),
        (6, "abort", "no valid reply"),
        (8, "timeout", "tdr_timeout_ms"),
        (9, "no response", "reset failed"),
        (12, "unknown", "no such state"),
    ] {
        let rig = Rig::new().fault(&format!("state={state}"));
        unfinished(&rig, "--verify=false", state)
            .prints(&format!("State: {name}"))
            .prints(cause)
            .prints("25% of C arrived");
        assert_eq!(rig.journal("close"), ["buffers=0 contexts=0"]);
    }
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_state_of_flight_is_never_taken_for_an_end() {
    for state in [1, 2, 3, 7] {
        let rig = Rig::new().fault(&format!("state={state}"));
        unfinished(&rig, "--timeout 60", state).prints("timeout_in_sec");
    }
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_hang_ends_at_the_deadline_and_says_what_arrived() {
    let rig = Rig::new().fault("hang");
    unfinished(&rig, "--timeout 0.5", 8)
        .prints("time-out of 0.5 s")
        .tells("raise --timeout")
        .prints("3 of 4 missing");
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_deadlocked_stream_ends_as_the_driver_would_end_it() {
    let rig = Rig::new().edit_instructions(|operations| {
        let is_wait = |it: &&Operation| matches!(it, Operation::Wait { .. });
        operations.push(operations.iter().rfind(is_wait).unwrap().clone());
    });
    unfinished(&rig, "", 8).prints("deadlock");
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_launch_that_the_driver_drops_is_explained() {
    let rig = Rig::new().fault("drop");
    unfinished(&rig, "--timeout 60", 1)
        .prints("gave the launch up")
        .prints("timeout_in_sec")
        .prints(", after ");
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_launch_longer_than_one_wait_completes_and_is_timed_whole() {
    let record = Rig::new()
        .fault("slow=250")
        .multiply("--json -")
        .exits(0)
        .record();
    assert!(record["results"][0]["median_us"].as_f64().unwrap() >= 250e3);
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_refused_launch_is_a_device_failure() {
    Rig::new()
        .fault("no-submit")
        .multiply("")
        .exits(4)
        .tells("cannot start the launch")
        .tells("dmesg");
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn ctrl_c_during_a_hang_writes_the_reports() {
    for signal in ["INT", "TERM"] {
        let rig = Rig::new().fault("hang");
        let mut command = rig.start(binary(), &format!("{RUN} {REPORTS} --timeout 120"));
        let child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let patience = Instant::now() + Duration::from_secs(60);
        while rig.journal("failed").is_empty() && Instant::now() < patience {
            thread::sleep(Duration::from_millis(20));
        }
        let kill = format!("kill -{signal} {}", child.id());
        Ran::of(rig.program("sh").args(["-c", &kill])).exits(0);
        Ran::from(child.wait_with_output().unwrap())
            .exits(130)
            .omits("PASS");
        assert_eq!(rig.json("run.json")["error"]["kind"], "interrupted");
        assert!(rig.text("run.xml").contains("interrupted"));
    }
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_write_past_a_buffer_is_reported() {
    let ran = Rig::new()
        .fault("overrun")
        .multiply("--verify=false")
        .exits(4);
    ran.tells("64 bytes past the end of C").omits("matmul time");
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_vanished_npu_is_named() {
    let rig = Rig::new().fault("vanish=0");
    unfinished(&rig, "", 6)
        .prints("vanished")
        .prints("modprobe");
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn what_xrt_prints_stays_off_stdout() {
    let ran = Rig::new().fault("no-free").multiply("--json -").exits(0);
    let ran = ran.tells("Failed to destroy");
    assert_eq!(ran.record()["verdict"], "pass");
}

/// A folder of three designs, and the command that launches each of them once.
fn sweep() -> (Rig, &'static str) {
    let rig = Rig::with(of_size(32));
    rig.generate("_b", of_size(64));
    rig.generate("_c", of_size(96));
    (
        rig.unmarked(),
        "sweep . --iters 1 --warmup 0 --timeout 1.5 --out results",
    )
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_sweep_stops_when_the_npu_vanishes_and_resumes_later() {
    let (rig, sweep) = sweep();
    let rig = rig.fault("vanish=1");
    rig.run(sweep).exits(4);
    assert_eq!(rig.journal("call").len(), 1);
    let rig = rig.fault("");
    rig.run(sweep).exits(0);
    assert_eq!(rig.journal("call").len(), 3, "only the first point is kept");
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_sweep_goes_on_past_launches_that_never_end() {
    let (rig, sweep) = sweep();
    let rig = rig.fault("hang");
    rig.run(sweep).exits(4);
    assert_eq!(rig.journal("call").len(), 3);
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_launch_that_was_given_up_does_not_fail_the_next_design() {
    let (rig, sweep) = sweep();
    rig.fault("stall=4000")
        .run(sweep)
        .exits(4)
        .tells("waiting up to 70 s")
        .prints("2 passed, 1 ended in an error");
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn waking_a_suspended_npu_is_not_timed() {
    let ran = Rig::new().fault("doze").multiply("--iters 2 --json -");
    let samples = &ran.exits(0).record()["results"][0]["samples_us"];
    assert!(samples[1].as_f64().unwrap() < 1e6, "{samples}");
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn ten_thousand_launches_leak_nothing() {
    let rig = Rig::with(of_size(32));
    rig.multiply("--iters 10001").exits(0).prints("PASS!");
    let usage = rig.journal("usage");
    let read = |line: &str| {
        let (counts, heap) = line
            .split_once(' ')
            .unwrap()
            .1
            .split_once(" heap=")
            .unwrap();
        (counts.to_owned(), heap.parse::<i64>().unwrap())
    };
    // By launch 1,000 every cache is full.
    let ((counts_before, heap_before), (counts_after, heap_after)) =
        (read(&usage[1]), read(&usage[10]));
    assert_eq!(counts_before, counts_after);
    // The samples take up to 128 KiB. The least that malloc hands out, once a launch, would add
    // 288,000 bytes.
    assert!(heap_after - heap_before < 200_000, "{usage:#?}");
    assert_eq!(rig.journal("close"), ["buffers=0 contexts=0"]);
}
