//! What a core asks of the array, and what it counts.

use designs::registers::LockAction;

use super::rig::{BOTH, Rig};
use crate::seam::{Bus, Core, Grant, Step, StreamWord, Wait};

#[test]
fn a_core_waits_in_an_acquire_with_older_stores_done() {
    for generation in BOTH {
        let mut rig = Rig::new(
            generation,
            "st r1, [p0] | nop 2 | acq #49, r0 | nop 3 | rel #50, r1 | nop 3 | rel.cond #51, r1, r26",
        );
        rig.set("p0", Bus::OWN_ADDRESS)
            .set("r0", -2)
            .set("r1", 1)
            .set("r26", 2);
        assert_eq!(rig.step(), Ok(Step::Blocked(5)));
        assert_eq!(
            rig.link.wait,
            Some(Wait::Lock(LockAction { id: 49, value: -2 }))
        );
        assert_eq!(
            rig.core.position().unwrap().to_string(),
            "0x0030 (acq #49, r0)"
        );
        assert_eq!(rig.memory[0], 1);
        rig.link.grant = Some(Grant::Done);
        assert_eq!(
            rig.run().link.releases,
            [(9, LockAction { id: 50, value: 1 })]
        );
    }
}

#[test]
fn streams_carry_words_and_headers() {
    for generation in BOTH {
        let text = "mov r0, ss | nop 7 | mov r1, srSS0 | mov.tlast ms, r0 | mov.ph ms, r1, #2";
        let (mut rig, mut sent) = (Rig::new(generation, text), Vec::new());
        while let Step::Blocked(_) = rig.step().unwrap() {
            rig.link.grant = Some(match rig.link.wait.take().unwrap() {
                Wait::StreamPut { word, .. } => {
                    sent.push((word.value, word.last));
                    Grant::Done
                }
                _ => Grant::Word(StreamWord {
                    value: 77,
                    last: true,
                }),
            });
        }
        // The header has the id 3, the type 2, the core's row 3 and column 1, and odd parity.
        assert_eq!(sent, [(77, true), (0x8023_2003, false)]);
    }
}

#[test]
fn the_cascade_carries_half_an_accumulator() {
    for (generation, get) in BOTH
        .into_iter()
        .zip(["vmov.hi cm0, scd", "vmov.1 cml0, scd"])
    {
        let mut rig = Rig::new(generation, &format!("vmov mcd, x0 | nop 3 | {get}"));
        let accumulator = get.split([' ', ',']).nth(1).unwrap();
        rig.set("x0", [5u8; 64])
            .set(accumulator, [9u8; 128])
            .step()
            .unwrap();
        assert_eq!(rig.link.wait, Some(Wait::CascadePut([5; 64])));
        rig.link.grant = Some(Grant::Done);
        rig.step().unwrap();
        rig.link.grant = Some(Grant::Cascade([6; 64]));
        assert_eq!(
            rig.run().get::<[[u8; 64]; 2]>(accumulator),
            [[0; 64], [6; 64]]
        );
    }
}

#[test]
fn a_neighbour_is_reached_once_it_is_lent_at_no_cost() {
    for generation in BOTH {
        let mut rig = Rig::new(generation, "lda r0, [p0], #4 | nop 6 | st r0, [p0], #4");
        assert_eq!(rig.set("p0", 0x5_0000).step(), Ok(Step::Blocked(0)));
        let mut west = Box::new([0; 1 << 16]);
        west[0] = 42;
        let step = rig.core.step(&mut Bus {
            own: &mut rig.memory,
            neighbours: Some([None, Some(&mut west), None]),
            link: &mut rig.link,
        });
        assert_eq!(
            (step, west[4], rig.get::<u32>("p0")),
            (Ok(Step::Halted(12)), 42, 0x5_0008)
        );
    }
}

#[test]
fn calls_and_bundles_are_counted() {
    for (generation, multiply) in BOTH
        .into_iter()
        .zip(["vmul cm0, x0, x0, r2", "vmul dm0, x0, x0, r2"])
    {
        let text = format!(
            "event #1 | on: event #0 | {multiply} | vlda wl1, [p1]; vldb wl2, [p1] | event #1 | jnzd r1, r1, p0 | nop 5"
        );
        let mut rig = Rig::new(generation, &text);
        rig.set("r1", 2)
            .set("r2", 776)
            .set("p0", 16)
            .set("p1", Bus::OWN_ADDRESS)
            .run();
        let counters = rig.core.take_counters();
        assert_eq!(
            [
                counters.bundles,
                counters.memory_stalls,
                counters.calls,
                counters.longest_call_bundles
            ],
            [32, 3, 3, 3]
        );
        let profile = rig.core.take_profile();
        let rows: Vec<_> = profile
            .iter()
            .map(|it| (it.runs, it.memory_stalls, it.multiplies))
            .collect();
        assert_eq!(
            rows[..4],
            [(1, 0, false), (3, 0, false), (3, 0, true), (3, 0, false)]
        );
        assert_eq!(rows[7], (3, 3, false));
        assert!(rig.core.take_profile().is_empty());
    }
}
