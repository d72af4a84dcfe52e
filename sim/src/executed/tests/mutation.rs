//! Random programs. None may panic or hang, and the fast way must end where the plain one does.

use std::collections::{BTreeMap, BTreeSet};

use isa::{File, Generation, Instruction, Operand, Slot};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use super::rig::{BOTH, Rig};
use crate::executed::meaning;
use crate::executed::plan::Plan;
use crate::executed::registers::Place;
use crate::seam::{Bus, Core, Grant, Step};

/// Instructions from random bundles of four bytes, by slot and mnemonic.
type Pool = BTreeMap<(Slot, &'static str), Vec<Instruction>>;

fn sample(generation: Generation, random: &mut Random) -> Pool {
    let mut pool = Pool::new();
    for _ in 0..150_000 {
        let word =
            random.random::<u32>() & 0x3FFF_FFF0 | 8 | u32::from(generation == Generation::Aie2);
        let bundle = isa::decode(generation, &word.to_le_bytes());
        for instruction in bundle.into_iter().flat_map(|bundle| bundle.instructions) {
            pool.entry((instruction.slot, instruction.mnemonic))
                .or_default()
                .push(instruction);
        }
    }
    pool
}

fn has_meaning(generation: Generation, instruction: &Instruction) -> bool {
    meaning::add(&mut Plan::new(0, 16), generation, instruction, &|| 0).is_some()
}

#[test]
fn the_tables_have_a_meaning_but_for_the_documented_gaps() {
    let gaps = [
        "tm",
        "compr",
        "sparse",
        "544",
        "640",
        "704",
        "popx",
        "fillx",
        "bfp16ebs16",
        "vexp2",
        "vtanh",
    ];
    let is_sparse = |it: &Operand| matches!(it, Operand::Register(it) if matches!(it.file, File::Qx | File::Qy | File::Qex | File::Qey));
    for generation in BOTH {
        let pool = sample(generation, &mut Random::seed_from_u64(1));
        assert!(pool.len() > 150);
        let lacking: BTreeSet<_> = (pool.values().flatten())
            .filter(|it| !it.mnemonic.split('.').any(|word| gaps.contains(&word)))
            .filter(|it| !it.operands.iter().any(is_sparse) && !has_meaning(generation, it))
            .map(|it| it.mnemonic)
            .collect();
        assert!(lacking.is_empty(), "{generation:?}: {lacking:?}");
    }
}

/// Makes an instruction take its modes from r20 to r22, or refuses one that would end a run early.
fn tame(generation: Generation, mut instruction: Instruction) -> Option<Instruction> {
    let is_kept = |operand: &Operand| match operand {
        Operand::Register(it) => match it.file {
            File::R | File::Pair => ["r20", "r21", "r22", "r29"]
                .iter()
                .any(|kept| it.name.contains(kept)),
            File::P | File::M | File::Dj | File::Special => {
                !it.name.contains("Sign") && it.name != "lc"
            }
            _ => false,
        },
        Operand::Address(address) => address.pointer.name == "sp",
        Operand::Immediate(_) => false,
    };
    let mode = match instruction.family() {
        "j" | "jl" | "jnzd" | "ret" | "done" | "event" | "acq" => return None,
        _ if instruction.mnemonic.contains("vldb.4x")
            || instruction.mnemonic.contains("flt2fx") =>
        {
            return None;
        }
        _ if instruction.operands.iter().take(2).any(is_kept) => return None,
        "vclr" | "vmov" => None,
        "vshuffle" => Some("r22"),
        _ if instruction.mnemonic.ends_with(".f") => Some("r21"),
        _ => (instruction.slot == Slot::Vector).then_some("r20"),
    };
    if let Some(name) = mode {
        *instruction.operands.last_mut()? = Operand::Register(generation.register(name)?);
    }
    let is_block = instruction.slot == Slot::Vector && instruction.to_string().contains("ex");
    (!is_block && has_meaning(generation, &instruction)).then_some(instruction)
}

/// Full bundles, round a hardware loop and a branch.
fn program(generation: Generation, pool: &Pool, random: &mut Random) -> Vec<u8> {
    let slots = [
        Slot::LoadA,
        Slot::LoadB,
        Slot::Store,
        Slot::Scalar,
        Slot::Move,
        Slot::Vector,
    ];
    let (turns, length) = (random.random_range(1..12), random.random_range(0..14));
    let mut bundles = |count| -> String {
        let mut instruction = |slot| {
            let kinds: Vec<_> = pool.iter().filter(|(kind, _)| kind.0 == slot).collect();
            let instruction = kinds.choose(random)?.1.choose(random)?.clone();
            tame(generation, instruction).map(|it| it.to_string())
        };
        let bundle = |_| {
            slots
                .into_iter()
                .filter_map(&mut instruction)
                .collect::<Vec<_>>()
                .join("; ")
                + "\n"
        };
        (0..count)
            .map(bundle)
            .map(|it| if it == "\n" { "nop\n".to_owned() } else { it })
            .collect()
    };
    let text = format!(
        "movxm ls, #first\nmovxm le, #last\nmovxm lc, #{turns}\n{}first: nop\n{}last: {}jz r0, #on\n{}on: {}done",
        bundles(8),
        bundles(length),
        bundles(1),
        bundles(8),
        bundles(6),
    );
    isa::assemble(generation, &text).unwrap_or_else(|error| panic!("{error} in\n{text}"))
}

/// All that a program leaves, if it halts.
fn outcome(
    generation: Generation,
    bytes: &[u8],
    seed: u64,
    optimise: bool,
) -> Option<impl PartialEq + use<>> {
    let (mut rig, mut random) = (
        Rig::with_bytes(generation, bytes, optimise),
        Random::seed_from_u64(seed),
    );
    let data: [u8; 4096] = std::array::from_fn(|_| random.random());
    rig.memory
        .chunks_mut(4096)
        .for_each(|chunk| chunk.copy_from_slice(&data));
    let state = 0..Place::temporary(0, 0).at.into();
    let [first, last] =
        [(File::X, 0), (File::Fifo, 6)].map(|(file, n)| Place::numbered(file, n).unwrap().range());
    rig.core.registers.0[first.start..last.end].copy_from_slice(&data[..last.end - first.start]);
    for n in 0..8 {
        rig.set(&format!("p{n}"), Bus::OWN_ADDRESS + 0x6000 + 0x800 * n)
            .set(&format!("m{n}"), 32 * n);
        rig.set(&format!("dj{n}"), 4 * n)
            .set(&format!("r{n}"), random.random::<u32>() >> (4 * n));
    }
    rig.set("r20", 776).set("r21", 60).set("r22", 20);
    rig.link.budget = 500;
    for _ in 0..200 {
        match rig.step().ok()? {
            Step::Halted(_) => {
                rig.core.registers.set(Place::SINK.at, 0u32);
                let registers = rig.core.registers.0[state].to_vec();
                return Some((
                    registers,
                    rig.core.take_counters(),
                    rig.link.cycle,
                    rig.link.releases,
                    rig.memory,
                ));
            }
            _ if rig.link.cycle > 2000 => break,
            _ => rig.link.grant = rig.link.wait.take().map(|_| Grant::Done),
        }
    }
    rig.core.take_profile();
    None
}

#[test]
fn joining_steps_changes_nothing() {
    for generation in BOTH {
        let mut random = Random::seed_from_u64(2);
        let (pool, mut halted) = (sample(generation, &mut random), 0);
        for seed in 0..60 {
            let mut bytes = program(generation, &pool, &mut random);
            for flips in [0, 1, 4, 30] {
                for _ in 0..flips {
                    let bit = random.random_range(0..8 * bytes.len());
                    bytes[bit / 8] ^= 1 << (bit % 8);
                }
                let [fast, plain] =
                    [true, false].map(|optimise| outcome(generation, &bytes, seed, optimise));
                assert!(fast == plain, "{generation:?}, seed {seed}, {flips} flips");
                halted += usize::from(fast.is_some());
            }
        }
        assert!(halted > 40, "only {halted} programs ran to their end");
    }
}
