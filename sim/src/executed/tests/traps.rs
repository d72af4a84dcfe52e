//! How a program that cannot go on ends.

use isa::Generation::{self, Aie2, Aie2p};

use super::rig::{BOTH, Rig};
use crate::seam::TrapKind::{self, Fault, NoBundleFormat, UnknownOperation};
use crate::seam::{Core, Step};

#[track_caller]
fn check(generation: Generation, text: &str, kind: TrapKind, what: &str, position: &str) {
    let mut rig = Rig::new(generation, text);
    let trap = rig.step().unwrap_err();
    let found = rig.core.position().unwrap().to_string();
    assert!(
        trap.kind == kind && trap.what.contains(what) && found.starts_with(position),
        "{trap:?} at {found}"
    );
    assert_eq!(rig.step(), Err(trap));
}

#[test]
fn a_fault_names_its_instruction() {
    for generation in BOTH {
        let cases = [
            (
                "movxm p0, #0x12340 | lda r0, [p0] | nop 9",
                "loads from 0x12340",
                "0x0010 (lda r0, [p0])",
            ),
            (
                "movxm p0, #0x7FFE0 | vst wl0, [p0, #32]",
                "stores to 0x80000",
                "0x0010 (vst wl0, [p0, #32])",
            ),
            (
                "nop | j #0x3000 | nop 5",
                "jumps to 0x3000, which is outside",
                "0x0010 (j #12288)",
            ),
            (
                "movxm lr, #0x41 | ret lr | nop 5",
                "jumps to 0x0041",
                "0x0010 (ret lr)",
            ),
            (
                "movxm ls, #0x9000 | movxm le, #last | movxm lc, #2 | nop 7 | last: nop",
                "jumps to 0x9000",
                "0x00a0",
            ),
            (
                "j #0 | nop | j #0 | nop 5",
                "delay slot of the branch at 0x0000",
                "0x0020 (j #0)",
            ),
            ("event #3", "reports an error", "0x0000 (event #3)"),
        ];
        for (text, what, position) in cases {
            check(generation, text, Fault, what, position);
        }
    }
    let mut rig = Rig::with_bytes(Aie2p, &isa::assemble(Aie2p, "nop").unwrap(), true);
    assert_eq!(
        rig.step().unwrap_err().what,
        "runs past the end of its program"
    );
}

#[test]
fn what_is_unknown_is_an_error_only_if_it_executes() {
    let cases = [
        (
            Aie2,
            ".bytes 43 0c 00 00 00 00 00 00",
            NoBundleFormat,
            "no bundle format",
            "(bytes 43 0c 00",
        ),
        (
            Aie2,
            ".bytes 19 24 00 10",
            UnknownOperation,
            "not in our tables (bytes 19 24 00 10)",
            "",
        ),
        (
            Aie2,
            "vldb.compr.fill [p0]",
            UnknownOperation,
            "`vldb.compr.fill [p0]`, which the simulator does not implement (bytes ",
            "",
        ),
        (
            Aie2p,
            "vtanh wl0, bmll0",
            UnknownOperation,
            "does not implement",
            "(vtanh",
        ),
        (
            Aie2,
            "vmul cm0, x0, x0, r0; vshuffle x1, x1, x1, r1",
            UnknownOperation,
            "the multiply word 0xe",
            "",
        ),
        (
            Aie2,
            "vshuffle x1, x1, x1, r2",
            UnknownOperation,
            "the shuffle mode 52",
            "(vshuffle",
        ),
        (
            Aie2p,
            "vconv.bf16.fp32 wl0, bmll0",
            UnknownOperation,
            "the rounding mode 5",
            "(vconv",
        ),
    ];
    for (generation, text, kind, what, position) in cases {
        let set_up = "movx r0, #14; mov r2, #52 | mov crRnd, #5";
        check(
            generation,
            &format!("{set_up} | {text}"),
            kind,
            what,
            &format!("0x0020 {position}"),
        );
        Rig::new(
            generation,
            &format!("{set_up} | j #on | nop 5 | {text} | on: nop"),
        )
        .run();
    }
}

#[test]
fn a_program_that_spins_returns_at_its_budget() {
    for generation in BOTH {
        let mut rig = Rig::new(generation, "on: j #on | nop 5");
        rig.link.budget = 1000;
        assert_eq!(rig.step(), Ok(Step::Ran(1002)));
    }
}
