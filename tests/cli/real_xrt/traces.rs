//! The trace comes back from wherever the instructions send it, and never spoils C.

use designs::generate::{Recipe, Signature, TracePlace, TraceRequest};

use super::rig::{Rig, small_i16};

const TRACE_BYTES: u32 = 65536;
const C_BYTES: usize = 64 * 64 * 4;

/// Each layout, with the buffer that holds its trace and the trace's offset there.
fn layouts() -> impl Iterator<Item = (Rig, usize, usize)> {
    [
        (Signature::FiveBuffers, TracePlace::AfterC, 2, C_BYTES),
        (Signature::Exact, TracePlace::Index3, 3, 0),
        (Signature::FiveBuffers, TracePlace::Index4, 4, 0),
    ]
    .into_iter()
    .map(|(signature, place, buffer, offset)| {
        let trace = Some(TraceRequest {
            place,
            ..TraceRequest::new(TRACE_BYTES)
        });
        (
            Rig::with(Recipe {
                signature,
                trace,
                ..small_i16()
            }),
            buffer,
            offset,
        )
    })
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_capture_in_each_layout_is_what_the_device_wrote() {
    for (rig, ..) in layouts() {
        rig.multiply("-t 65536 --warmup 1 --iters 2 --trace-file npu.txt")
            .exits(0)
            .prints("PASS!");
        rig.multiply("-t 65536 --device sim --trace-file sim.txt")
            .exits(0);
        let capture = rig.text("npu.txt");
        assert!(capture.lines().filter(|word| *word != "00000000").count() >= 8);
        assert_eq!(capture, rig.text("sim.txt"));
    }
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_traced_design_gets_room_for_its_descriptor_whatever_was_asked() {
    for (rig, buffer, offset) in layouts() {
        for option in ["", "-t 64"] {
            rig.multiply(option).exits(0).prints("PASS!");
            assert!(rig.buffer_sizes()[buffer] >= offset + TRACE_BYTES as usize);
            assert_eq!(rig.path("trace.txt").exists(), !option.is_empty());
        }
    }
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_later_launch_writes_on_where_the_last_stopped() {
    let (rig, ..) = layouts().next().unwrap();
    let rig = rig.fault("fail=1");
    rig.multiply("-t 65536 --warmup 1")
        .exits(4)
        .tells("was not the first");
    let capture = rig.text("trace.txt");
    assert!(capture.starts_with("00000000"));
    assert!(capture.lines().any(|word| word != "00000000"));
}
