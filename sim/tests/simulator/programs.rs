//! Assembled programs in the array: how cores reach each other, and how their launches end.

use std::cell::Cell;

use designs::registers::{CORE_DONE, Port, Register};
use designs::{Operation, Tile};
use npu_matmul_sim::{Failure, Limits, Progress, TrapKind};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::mutation;
use crate::wiring::{SHIM, Wiring, core, launch, receiver, ring, sender};

/// Runs `body` for ever, with -1 in r8 and 1 in r9. Each of its lines has landed before the next.
fn endless(body: &str) -> String {
    let body: String = body
        .lines()
        .map(|line| format!("{line}\nnop 7\n"))
        .collect();
    format!("movx r8, #-1\nmovx r9, #1\nagain:\n{body}j #again\nnop 5")
}

/// Passes each word of its stream through `work`, in r0.
fn filter(work: &str) -> String {
    endless(&format!("mov r0, ss\n{work}\nmov ms, r0"))
}

/// The lowest core's stream ports are joined to the shim.
fn streamed() -> Wiring {
    let mut wiring = Wiring::default();
    wiring
        .circuit(sender(SHIM, 0), (core(0), Port::Core), 0)
        .circuit((core(0), Port::Core), receiver(SHIM, 0), 0);
    wiring
}

#[test]
fn words_pass_from_core_to_core_by_their_streams() {
    let mut wiring = Wiring::default();
    wiring
        .circuit(sender(SHIM, 0), (core(0), Port::Core), 0)
        .circuit((core(0), Port::Core), (core(2), Port::Core), 0)
        .circuit((core(2), Port::Core), receiver(SHIM, 0), 0)
        .program(core(0), &filter("add r0, r0, #3"))
        .program(core(2), &filter("add r0, r0, r0"));
    let input: Vec<_> = (0..100).collect();
    let expected = input.iter().map(|word| 2 * (word + 3)).collect();
    assert_eq!(
        wiring.send(100).receive(100).output(&input, 100),
        Ok(expected)
    );
    assert_eq!(wiring.design().dataflow.traces, []);
}

#[test]
fn a_core_addresses_its_own_packets() {
    let mut wiring = Wiring::default();
    wiring
        .packets((core(0), Port::Core), receiver(SHIM, 0), 6)
        .program(
            core(0),
            &endless("movx r1, #6\nmov.ph ms, r1, #0\nadd r0, r0, #1\nmov.tlast ms, r0"),
        );
    assert_eq!(wiring.receive(5).output(&[], 5), Ok(vec![1, 2, 3, 4, 5]));
}

#[test]
fn a_core_reaches_the_memory_and_locks_of_three_neighbours() {
    // Its place, then where it sees the tile that the shim feeds and drains.
    for (tile, address, lock) in [
        (core(2), 0x4_0000, 0),
        (Tile::new(1, 3), 0x5_0000, 16),
        (core(0), 0x6_0000, 32),
    ] {
        let body = format!(
            "movxm p0, #{address}\nacq #{}, r8\nlda r0, [p0, #0]\nadd r0, r0, #10\nst r0, [p0, #0]\nrel #{}, r9",
            lock + 1,
            lock + 2
        );
        let mut wiring = Wiring::default();
        wiring
            .circuit(sender(SHIM, 0), receiver(core(1), 0), 0)
            .circuit(sender(core(1), 0), receiver(SHIM, 0), 0)
            .relay(core(1), 2, |_| ring(1, 0, 2, [2, 0]))
            .program(tile, &endless(&body));
        assert_eq!(
            wiring.send(4).receive(4).output(&[1, 2, 3, 4], 4),
            Ok(vec![11, 2, 13, 4]),
            "{tile}"
        );
    }
}

#[test]
fn a_neighbour_that_is_not_there_is_a_trap() {
    for (body, what) in [
        ("movxm p0, #0x40000\nlda r0, [p0, #0]", "0x40000"),
        ("acq #16, r8", "lock 16"),
        ("rel #0, r9\nacq #48, r8", "lock 0"),
    ] {
        let failure = streamed()
            .program(core(0), &endless(body))
            .output(&[], 0)
            .unwrap_err();
        assert!(
            matches!(&failure, Failure::Trap { trap, .. } if trap.kind == TrapKind::Fault),
            "{failure}"
        );
        let text = failure.to_string();
        assert!(
            text.starts_with("core (0,2) at 0x") && text.contains(what),
            "{text}"
        );
    }
}

/// `first` counts in every lane of its cascade, and the lowest core of column 1 streams it out.
fn cascade(first: Tile, controls: [u32; 2]) -> Result<Vec<u32>, Failure> {
    let last = Tile::new(1, 2);
    let mut wiring = Wiring::default();
    wiring
        .circuit((last, Port::Core), (last, Port::West(0)), 0)
        .circuit((core(0), Port::East(0)), receiver(SHIM, 0), 0)
        .set(first, Register::CascadeControl, controls[0])
        .set(last, Register::CascadeControl, controls[1])
        .program(first, &endless("add r0, r0, #1\nvbcst.32 x0, r0\nvmov mcd, x0"))
        .program(last, &endless("movxm p0, #0x70000\nvmov x1, scd\nvst wh1, [p0, #0]\nlda r0, [p0, #28]\nmov ms, r0"));
    wiring.receive(20).output(&[], 20)
}

#[test]
fn the_cascade_runs_south_or_east_as_both_ends_are_set() {
    let (north, west) = (Tile::new(1, 3), core(0));
    assert_eq!(cascade(north, [0, 0]), Ok((1..=20).collect()));
    assert_eq!(cascade(west, [2, 1]), Ok((1..=20).collect()));
    for (first, controls) in [(north, [2, 0]), (west, [0, 1]), (west, [2, 0])] {
        let text = cascade(first, controls).unwrap_err().to_string();
        assert!(
            text.starts_with("deadlock") && text.contains("waits for the cascade"),
            "{text}"
        );
    }
}

#[test]
fn a_core_takes_its_parameters_from_each_launch_and_keeps_its_state() {
    let mut wiring = streamed();
    let body = "movxm p0, #0x70400\nacq #48, r9\nlda r1, [p0, #0]\nadd r0, r0, r1\nrel #48, r8\nmov ms, r0";
    wiring.program(core(0), &endless(body));
    wiring.stream = vec![
        Register::Memory(0x100).write(core(0), 21),
        Register::Lock(0).write(core(0), 1),
    ];
    let mut simulator = wiring.receive(1).load().unwrap();
    let mut launch = || launch(&mut simulator, &[], 1, Limits::default()).unwrap();
    let [(first, report), (second, again)] = [launch(), launch()];
    assert_eq!([first, second], [[21], [42]]);
    assert_eq!(report, again);
    assert_eq!(report.per_core[0].bundles, 6 * 8 + 6);
    let profile = report.profile.unwrap();
    assert_eq!(
        profile
            .bundles
            .iter()
            .map(|bundle| bundle.runs)
            .sum::<u64>(),
        6 * 8 + 6
    );
}

#[test]
fn a_stream_can_set_up_the_whole_array_and_see_a_core_end() {
    let mut wiring = streamed();
    wiring.program(
        core(0),
        "mov r0, ss\nnop 7\nadd r0, r0, #1\nmov ms, r0\nnop 7\ndone\nnop 7",
    );
    let mut once = wiring.clone().send(1).receive(1).load().unwrap();
    launch(&mut once, &[1], 1, Limits::default()).unwrap();
    let text = launch(&mut once, &[1], 1, Limits::default())
        .unwrap_err()
        .to_string();
    assert!(
        text.contains("core (0,2) has come to the end of its program"),
        "{text}"
    );

    wiring.stream = std::mem::take(&mut wiring.configuration);
    wiring.send(1).receive(1);
    let address = Register::CoreStatus.address(core(0));
    wiring.stream.push(Operation::MaskPoll {
        address,
        value: CORE_DONE,
        mask: CORE_DONE,
    });
    let mut simulator = wiring.load().unwrap();
    for word in [1, 5] {
        assert_eq!(
            launch(&mut simulator, &[word], 1, Limits::default())
                .unwrap()
                .0,
            [word + 1]
        );
    }
}

#[test]
fn a_deadlock_says_where_each_core_stands() {
    let mut wiring = streamed();
    for above in 0..3 {
        wiring.program(
            core(above),
            &endless(if above < 2 {
                "acq #51, r8"
            } else {
                "mov r0, ss"
            }),
        );
    }
    let Err(Failure::Deadlock(lines)) = wiring.receive(1).output(&[], 1) else {
        panic!("no deadlock")
    };
    assert_eq!(
        lines[2..],
        [
            "core (0,2) waits for lock 3 (it holds 0, 1 needed)",
            "each of the cores (0,2) (0,3) stands at 0x0020 (acq #51, r8), and waits for the lock that it calls 51",
            "core (0,4) stands at 0x0020 (mov r0, ss), and waits for its stream",
        ]
    );
}

/// Spends about `16 * turns` cycles on each word.
fn slow_filter(turns: u32) -> String {
    filter(&format!(
        "movxm r1, #{turns}\nturn: add r1, r1, #-1\njnz r1, #turn"
    ))
}

#[test]
fn a_spinning_core_is_named_and_a_slow_one_is_left_alone() {
    let limits = Limits {
        patience: Some(1 << 20),
        bundles: Some(1 << 40),
        ..Limits::default()
    };
    let run = |program: &str, limits| {
        let mut wiring = streamed();
        // One that loops after its work is over holds up nobody.
        wiring
            .program(core(0), program)
            .program(core(3), &endless(""));
        launch(
            &mut wiring.send(30).receive(30).load()?,
            &[7; 30],
            30,
            limits,
        )
        .map(|(output, _)| output)
    };
    assert_eq!(run(&slow_filter(10_000), limits), Ok(vec![7; 30]));
    let stuck = filter("stuck: j #stuck");
    let few_bundles = Limits {
        bundles: Some(1 << 19),
        ..limits
    };
    assert!(matches!(
        run(&slow_filter(10_000), few_bundles),
        Err(Failure::TooLong { .. })
    ));
    for limits in [limits, few_bundles] {
        let failure = run(&stuck, limits).unwrap_err();
        let Failure::Spin {
            core: tile,
            position: Some(position),
            ..
        } = &failure
        else {
            panic!("{failure}")
        };
        assert!(
            *tile == core(0) && (0xA0..0x100).contains(&position.address),
            "{failure}"
        );
    }
}

#[test]
fn a_long_launch_reports_its_progress_and_can_be_cancelled() {
    let mut simulator = streamed()
        .program(core(0), &slow_filter(10_000))
        .send(30)
        .receive(30)
        .load()
        .unwrap();
    let last = Cell::new(Progress {
        cycles: 0,
        bundles: 0,
        fraction: 0.0,
    });
    let note = |progress: Progress| assert!(progress.fraction >= last.replace(progress).fraction);
    let limits = Limits {
        progress: Some(&note),
        ..Limits::default()
    };
    let (_, report) = launch(&mut simulator, &[7; 30], 30, limits).unwrap();
    assert!(last.get().fraction > 0.9 && last.get().bundles > report.per_core[0].bundles / 10 * 9);

    let asked = std::sync::atomic::AtomicU32::new(0);
    let cancel = || asked.fetch_add(1, std::sync::atomic::Ordering::Relaxed) == 10;
    let limits = Limits {
        cancel: Some(&cancel),
        ..Limits::default()
    };
    assert_eq!(
        launch(&mut simulator, &[7; 30], 30, limits),
        Err(Failure::Cancelled)
    );
}

#[test]
fn the_threads_change_no_cycle_and_no_order() {
    // Four cores of different speeds race for one wire.
    let mut wiring = Wiring::default();
    for above in 0..4 {
        let turns = 300 + 170 * u32::from(above);
        let body = format!(
            "movx r0, #{above}\nmovxm r1, #{turns}\nturn: add r1, r1, #-1\njnz r1, #turn\nmov.ph ms, r0, #0\nmov.tlast ms, r0"
        );
        wiring
            .packets((core(above), Port::Core), receiver(SHIM, 0), above)
            .program(core(above), &endless(&body));
    }
    wiring.receive(200);
    let [one, two, five] = [1, 2, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| launch(&mut wiring.load().unwrap(), &[], 200, Limits::default()).unwrap())
    });
    assert!((0..4).all(|above| one.0.contains(&above)));
    assert!(one == two && one == five);
}

#[test]
fn damaged_wiring_and_programs_end_in_a_result_or_a_named_failure() {
    let mut wiring = Wiring::default();
    let first = "mov r0, ss\nmovxm p0, #0x60000\nacq #32, r8\nst r0, [p0, #0]\nrel #33, r9\nvbcst.32 x0, r0\nvmov mcd, x0";
    let second = "movxm p0, #0x70000\nacq #49, r8\nlda r0, [p0, #0]\nrel #48, r9\nmovx r1, #6\nmov.ph ms, r1, #0\nmov.tlast ms, r0";
    wiring
        .circuit(sender(SHIM, 0), (core(1), Port::Core), 0)
        .packets((core(2), Port::Core), receiver(SHIM, 0), 6)
        .set(core(2), Register::Lock(0), 1)
        .program(core(1), &endless(first))
        .program(core(2), &endless(second))
        .program(core(0), &endless("vmov x0, scd"))
        .send(8)
        .receive(8);
    let input = [3, 1, 4, 1, 5, 9, 2, 6];
    assert_eq!(wiring.output(&input, 8).unwrap(), input);
    let [mut wrong, mut trapped, mut stuck] = [0; 3];
    for seed in 0..mutation::rounds() {
        let (rng, mut wiring) = (&mut Xoshiro256PlusPlus::seed_from_u64(seed), wiring.clone());
        for _ in 0..rng.random_range(1..=3) {
            match rng.random_range(0..4) {
                0 => mutation::damage(&mut wiring.configuration, rng),
                _ => mutation::damage_program(&mut wiring.configuration, rng),
            }
        }
        let Ok(mut simulator) = wiring.load() else {
            continue;
        };
        for _ in 0..2 {
            match launch(&mut simulator, &input, 8, mutation::impatient()) {
                Ok((output, _)) => wrong += usize::from(output != input),
                Err(Failure::Trap { position, .. }) => trapped += usize::from(position.is_some()),
                Err(_) => stuck += 1,
            }
        }
    }
    assert!(
        wrong.min(trapped).min(stuck) > 0,
        "{wrong} {trapped} {stuck}"
    );
}
