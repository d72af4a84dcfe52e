//! Each latency, read stage and bypass, from both sides. Wrong ones often give right products.

use isa::Generation::{self, Aie2, Aie2p};

use super::rig::{BOTH, Rig};
use crate::seam::{Bus, Core, Step, signal};

/// Runs two instructions `distance` bundles apart, on a core whose registers all differ.
fn run(generation: Generation, first: &str, distance: usize, second: &str) -> Rig {
    let text = match distance {
        0 => format!("{first}; {second}"),
        1 => format!("{first} | {second}"),
        _ => format!("{first} | nop {} | {second}", distance - 1),
    };
    let mut rig = Rig::new(generation, &text);
    let pattern = |seed: u32| -> [u16; 32] {
        std::array::from_fn(|lane| {
            0x3F00 + (((seed * 32 + lane as u32) * 2_654_435u32) >> 7) as u16 % 0x180
        })
    };
    for n in 0..12 {
        rig.set(&format!("x{n}"), pattern(n))
            .set(&format!("r{n}"), 100 + n);
    }
    for n in 0..4 {
        rig.set(&format!("p{n}"), Bus::OWN_ADDRESS + 64 * n)
            .write(64 * n as usize, &pattern(30 + n));
        match generation {
            Aie2 => rig.set(&format!("cm{n}"), [pattern(20 + n); 2]),
            Aie2p => rig
                .set(&format!("dm{n}"), [pattern(20 + n); 4])
                .set(&format!("el{n}"), [127u8; 4]),
        };
    }
    let float = if generation == Aie2 { 28 } else { 60 };
    rig.set("r20", 776)
        .set("r21", float)
        .set("r22", 28)
        .set("r23", 780)
        .run();
    rig
}

/// The least distance from which on `second` sees what `first` wrote, going by the register or the
/// memory `result`. It must see the same old value at every smaller distance.
#[track_caller]
fn distance(generation: Generation, first: &str, second: &str, result: &str) -> usize {
    let outcome = |rig: Rig| match result {
        "memory" => rig.read::<u8>(0, 256),
        _ => rig.bytes(result),
    };
    let old = outcome(run(generation, "nop", 1, second));
    let new = outcome(run(generation, first, 14, second));
    assert_ne!(old, new, "{second} does not depend on {first}");
    let seen: Vec<_> = (1..14)
        .map(|it| outcome(run(generation, first, it, second)))
        .collect();
    let stale = seen.iter().take_while(|&it| *it == old).count();
    assert!(
        seen[stale..].iter().all(|it| *it == new),
        "{first}, then {second}"
    );
    stale + 1
}

#[track_caller]
fn check(generation: Generation, cases: &[(&str, &str, &str, usize)]) {
    for &(first, second, result, expected) in cases {
        let found = distance(generation, first, second, result);
        assert_eq!(found, expected, "{generation:?}: {first}, then {second}");
    }
}

#[test]
fn scalar_results_land_at_their_latency() {
    let copy = "mov r9, r0";
    for generation in BOTH {
        check(
            generation,
            &[
                ("add r0, r1, r2", copy, "r9", 1),
                ("movxm r0, #7", copy, "r9", 1),
                ("mul r0, r1, r2", copy, "r9", 2),
                ("mov.d3 r0, r1", copy, "r9", 4),
                ("lda r0, [p0]", copy, "r9", 7),
                ("lda.s8 r0, [p0]", copy, "r9", 7),
                ("lda r5, [p0], #4", "mov r9, p0", "r9", 1),
                ("vst wl0, [p0], #32", "mov r9, p0", "r9", 1),
                ("vge.bf16 r16, x0, x0", "mov r9, r16", "r9", 2),
            ],
        );
    }
    check(Aie2, &[("vextract.s16 r0, x0, r16", copy, "r9", 2)]);
    check(
        Aie2p,
        &[
            ("vextract.16 r0, x0, #1, vaddSign1", copy, "r9", 2),
            ("inv r0, r1", copy, "r9", 4),
            ("mac r0, r0, r1, r2", copy, "r9", 2),
            // It reads its sum a cycle late, and its factors at once.
            ("mul r0, r1, r2", "mac r9, r9, r0, r1", "r9", 2),
        ],
    );
    let chain = run(Aie2p, "mac r0, r0, r1, r2", 1, "mac r0, r0, r3, r4");
    assert_eq!(chain.get::<u32>("r0"), 100 + 101 * 102 + 103 * 104);
}

#[test]
fn a_bundle_reads_before_it_writes() {
    for generation in BOTH {
        let rig = run(generation, "mov r0, r1", 0, "add r1, r0, #0");
        assert_eq!([rig.get::<u32>("r0"), rig.get("r1")], [101, 100]);
    }
}

#[test]
fn stores_reach_memory_at_their_stage() {
    let (word, vector) = ("lda r9, [p0]", "vlda wl9, [p0]");
    for generation in BOTH {
        check(
            generation,
            &[
                ("st r0, [p0]", word, "r9", 1),
                ("vst wl0, [p0]", vector, "wl9", 1),
                ("st.s8 r0, [p0]", word, "r9", 7),
                ("st.s16 r0, [p0]", word, "r9", 7),
                ("mul r0, r1, r2", "st r0, [p0]", "memory", 2),
                ("vmov x0, x1", "vst wl0, [p0]", "memory", 2),
            ],
        );
        // A store of part of a word reads its data six bundles after it issues.
        for (distance, byte) in [(5, 9), (6, 100)] {
            assert_eq!(
                run(generation, "st.s8 r0, [p0]", distance, "movx r0, #9").memory[0],
                byte
            );
        }
        let same_bundle = run(generation, "st r0, [p0]", 0, word);
        assert_ne!(same_bundle.get::<u32>("r9"), 100);
    }
    check(
        Aie2,
        &[
            ("vst.srs.s16.s32 bml0, s0, [p0]", vector, "wl9", 3),
            ("vst.conv.bf16.fp32 bmh0, [p0]", vector, "wl9", 3),
            ("vst.pack.s8.s16 x0, [p0]", vector, "wl9", 1),
        ],
    );
    check(
        Aie2p,
        &[
            ("vst.srs.2x bmll0, s0, srsSign1, [p0]", vector, "wl9", 3),
            ("vst.conv.bf16.fp32 bmll0, [p0]", vector, "wl9", 1),
            (
                "vst.push.512 x0, [p2, sf, r26]",
                "vlda x9, [p3, #-64]",
                "x9",
                2,
            ),
            (
                "vst.push.576.conv.bfp16ebs8.fp32 dm0, [p2, sf, r26]",
                "vlda x9, [p3, #-64]",
                "x9",
                4,
            ),
        ],
    );
}

#[test]
fn vectors_land_at_their_latency() {
    let copy = "vmov x9, x0";
    for generation in BOTH {
        check(
            generation,
            &[
                ("vlda wl0, [p0]", copy, "x9", 7),
                ("vldb wh0, [p0]", copy, "x9", 7),
            ],
        );
    }
    let sums = "vmov x9, bml0";
    check(
        Aie2,
        &[
            ("vlda.conv.fp32.bf16 bml0, [p0]", sums, "x9", 7),
            ("vlda.ups.s32.s16 bml0, s0, [p0]", sums, "x9", 9),
            ("vups.s32.s16 bml0, wl0, s0", sums, "x9", 3),
            ("vconv.fp32.bf16 bml0, wl0", sums, "x9", 2),
            ("vconv.bf16.fp32 wl0, bml0", copy, "x9", 2),
            ("vsrs.s16.s32 wl0, bml0, s0", copy, "x9", 4),
            ("vpack.s8.s16 wl0, x1", copy, "x9", 2),
            ("vunpack.s16.s8 x0, wl1", copy, "x9", 7),
            ("vmac cm0, cm1, x0, x1, r20", sums, "x9", 5),
            ("vmul cm0, x0, x1, r20", sums, "x9", 5),
            ("vmac.f bml0, bml1, x0, x1, r21", sums, "x9", 6),
        ],
    );
    let sums = "vmov x9, bmll0";
    check(
        Aie2p,
        &[
            ("vlda.conv.fp32.bf16 cml0, [p0]", sums, "x9", 7),
            ("vlda.ups.2x cml0, s0, upsSign1, [p0]", sums, "x9", 9),
            ("vups.4x dm0, x0, s0, upsSign1", sums, "x9", 3),
            ("vsrs.2x x0, cml0, s0, srsSign1", copy, "x9", 4),
            ("vconv.bfp16ebs8.fp32 ex0, dm0", copy, "x9", 4),
            ("vldb.pop.512 x0, [p0, lf0, r24]", copy, "x9", 8),
            ("vmac dm0, dm1, x0, x1, r20", sums, "x9", 6),
            ("vmac.f dm0, dm1, x0, x1, r21", sums, "x9", 6),
            ("vmac.f dm0, dm1, ex0, ex1, r23", sums, "x9", 6),
        ],
    );
}

#[test]
fn a_widening_load_reads_its_shift_late() {
    let loads = [
        (Aie2, "vlda.ups.s32.s16 bml0, s0, [p0]", "bml0"),
        (Aie2p, "vlda.ups.2x bmll0, s0, upsSign1, [p0]", "bmll0"),
    ];
    for (generation, load, result) in loads {
        let [shifted, plain] =
            [5, 6].map(|it| run(generation, load, it, "mov s0, #1").get::<i32>(result));
        assert_eq!(shifted, 2 * plain);
    }
}

#[test]
fn the_move_slot_bypasses_its_own_results() {
    for generation in BOTH {
        check(
            generation,
            &[
                ("vmov x0, x1", "vmov x9, x0", "x9", 1),
                ("vbcst.8 x0, r1", "vadd.16 x9, x2, x0", "x9", 1),
                (
                    "vshuffle x0, x1, x2, r22",
                    "vshuffle x9, x0, x0, r22",
                    "x9",
                    1,
                ),
                ("vmov wh0, wl1", "vmov x9, x0", "x9", 2),
                ("vmov x0, x1", "vmov wl9, wh0", "x9", 2),
            ],
        );
    }
    check(
        Aie2,
        &[
            ("vmov wl0, wl1", "vmov x9, x0", "x9", 1),
            ("vmov x0, x1", "vmov wh9, wl0", "x9", 1),
            ("vmov x0, x1", "vmul cm3, x0, x2, r20", "cm3", 2),
            ("vmov bml0, x1", "vmov x9, bml0", "x9", 2),
        ],
    );
    check(
        Aie2p,
        &[
            ("vmov wl0, wl1", "vmov x9, x0", "x9", 2),
            ("vmov x0, x1", "vmul dm3, x0, x2, r20", "dm3", 2),
        ],
    );
}

#[test]
fn accumulators_are_read_late_and_integers_are_bypassed() {
    check(
        Aie2,
        &[
            (
                "vmul cm0, x0, x1, r20",
                "vmac cm3, cm0, x2, x3, r20",
                "cm3",
                2,
            ),
            ("vmul cm0, x0, x1, r20", "vadd cm3, cm1, cm0, r20", "cm3", 2),
            ("vmul cm0, x0, x1, r20", "vmov.d cm3, cm0", "cm3", 3),
            ("vclr cm0", "vmac cm3, cm0, x2, x3, r20", "cm3", 2),
            (
                "vmul.f bml0, x0, x1, r21",
                "vmac.f bml3, bml0, x2, x3, r21",
                "bml3",
                4,
            ),
            (
                "vlda.ups.s32.s8 cm0, s0, [p0]",
                "vmac cm3, cm0, x2, x3, r20",
                "cm3",
                7,
            ),
            ("vlda wl2, [p0]", "vmac cm3, cm0, x2, x3, r20", "cm3", 7),
        ],
    );
    check(
        Aie2p,
        &[
            (
                "vmul dm0, x0, x1, r20",
                "vmac dm3, dm0, x2, x3, r20",
                "dm3",
                2,
            ),
            (
                "vmul.f dm0, x0, x1, r21",
                "vmac.f dm3, dm0, x2, x3, r21",
                "dm3",
                3,
            ),
            ("vmul dm0, x0, x1, r20", "vmov.d dm3, dm0", "dm3", 2),
            ("vlda bmll0, [p0]", "vmac dm3, dm0, x2, x3, r20", "dm3", 4),
        ],
    );
}

#[test]
fn five_bundles_follow_a_branch_and_results_land_across_it() {
    let count = "add r0, r0, #1 | ".repeat(7);
    for generation in BOTH {
        let branches = [
            ("j #on", 5),
            ("jz r1, #on", 5),
            ("jnz r1, #on", 7),
            ("jz r2, #on", 7),
            ("jnz r2, #on", 5),
        ];
        for (branch, expected) in branches {
            let mut rig = Rig::new(generation, &format!("{branch} | {count} on: nop"));
            assert_eq!(
                rig.set("r2", 1 << 31).run().get::<u32>("r0"),
                expected,
                "{branch}"
            );
        }
        let mut rig = Rig::new(
            generation,
            "j #on | nop 4 | lda r0, [p0] | nop 9 | on: nop 5 | mov r1, r0 | mov r2, r0",
        );
        rig.set("p0", Bus::OWN_ADDRESS).write(0, &[7u32]).run();
        assert_eq!([rig.get::<u32>("r1"), rig.get("r2")], [0, 7]);
    }
}

#[test]
fn a_call_links_to_the_bundle_after_its_delay_slots() {
    for generation in BOTH {
        let text = "jl #f | nop 2 | mov r1, lr | mov r2, lr | nop | movx r3, #1 | done | f: ret lr | nop 5";
        let mut rig = Rig::new(generation, text);
        rig.run();
        assert_eq!(
            ["r1", "r2", "r3"].map(|name| rig.get::<u32>(name)),
            [0, 6 * 16, 1]
        );
    }
}

#[test]
fn loops_run_as_often_as_they_are_told() {
    for generation in BOTH {
        for count in [0, 1, 2, 3, 7, 40, 1000] {
            let set_up = format!("movxm ls, #first | movxm le, #last | movxm lc, #{count} | nop 7");
            let mut rig = Rig::new(
                generation,
                &format!("{set_up} | first: add r0, r0, #1 | last: add r1, r1, r0"),
            );
            let turns = count.max(1);
            assert_eq!(rig.step(), Ok(Step::Halted(11 + 2 * u64::from(turns))));
            assert_eq!(
                ["r1", "lc"].map(|name| rig.get::<u32>(name)),
                [turns * (turns + 1) / 2, 0]
            );

            let mut rig = Rig::new(generation, "on: jnzd r1, r1, p0 | add r0, r0, #1 | nop 4");
            assert_eq!(rig.set("r1", count).run().get::<u32>("r0"), count + 1);
        }
    }
}

#[test]
fn accesses_that_meet_in_a_bank_stall() {
    let stalls = |generation, text, pointers: [u32; 3]| {
        let mut rig = Rig::new(generation, text);
        for (name, offset) in ["p0", "p1", "p2"].into_iter().zip(pointers) {
            rig.set(name, Bus::OWN_ADDRESS + offset);
        }
        rig.link.watched = signal::MEMORY_STALL;
        let stalls = rig.run().core.take_counters().memory_stalls;
        assert_eq!(rig.link.raised.len() as u64, stalls);
        stalls
    };
    for generation in BOTH {
        let all = "vlda wl0, [p0]; vldb wl1, [p1]; vst wl2, [p2]";
        assert_eq!(stalls(generation, all, [0, 0x4000, 0x8000]), 0);
        assert_eq!(stalls(generation, all, [0, 0x3FE0, 0x8000]), 1);
        assert_eq!(stalls(generation, all, [0xC000, 0xD000, 0xE000]), 2);
        assert_eq!(
            stalls(generation, "vlda wl0, [p0] | vldb wl1, [p1]", [0; 3]),
            0
        );
    }
    // It is the memory stages that must meet, and this store's is two later.
    assert_eq!(
        stalls(
            Aie2,
            "vst.srs.s16.s32 bml0, s0, [p0]; vldb wl1, [p1]",
            [0; 3]
        ),
        0
    );
    assert_eq!(
        stalls(
            Aie2,
            "vst.srs.s16.s32 bml0, s0, [p0] | nop | vldb wl1, [p1]",
            [0; 3]
        ),
        1
    );
}
