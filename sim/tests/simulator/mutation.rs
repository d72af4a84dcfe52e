//! Seeded damage to designs: the analysis and the simulator always come to an end, without a panic.

use designs::generate::{Family, Recipe, TraceRequest};
use designs::registers::Register;
use designs::{Address, Operation};
use npu_matmul_sim::{Cores, Declared, Failure, Fault, Limits, Options, Simulator};
use rand::seq::{IndexedMutRandom, IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

use crate::rig::{Operands, Rig, small};

fn damage_word(word: &mut u32, rng: &mut Rng) {
    *word = match rng.random_range(0..8) {
        0 => *[0, 1, u32::MAX, 1 << 31].choose(rng).unwrap(),
        1 => rng.random(),
        2 => word.wrapping_add_signed(rng.random_range(-4..=4)),
        _ => *word ^ 1 << rng.random_range(0..32),
    };
}

pub(crate) fn damage(operations: &mut Vec<Operation>, rng: &mut Rng) {
    let [at, other] = [(); 2].map(|()| rng.random_range(0..operations.len()));
    match rng.random_range(0..10) {
        0 => return drop(operations.remove(at)),
        1 => return operations.insert(other, operations[at].clone()),
        2 => return operations.swap(at, other),
        _ => {}
    }
    let moves = rng.random_ratio(1, 4);
    match &mut operations[at] {
        Operation::Write {
            address: Address(word),
            ..
        }
        | Operation::BlockWrite {
            address: Address(word),
            ..
        }
        | Operation::Patch {
            address: Address(word),
            ..
        } if moves => damage_word(word, rng),
        Operation::Write { value, .. }
        | Operation::MaskedWrite { value, .. }
        | Operation::MaskPoll { value, .. } => damage_word(value, rng),
        Operation::BlockWrite { data, .. } => {
            let word = rng.random_range(0..data.len());
            damage_word(&mut data[word], rng);
        }
        Operation::Patch { argument, .. } if rng.random() => {
            *argument ^= 1 << rng.random_range(0..10)
        }
        Operation::Patch { offset, .. } => *offset ^= 1 << rng.random_range(0..64),
        Operation::Wait {
            tile,
            channel,
            columns,
            rows,
        } => {
            let fields = [
                &mut tile.column,
                &mut tile.row,
                &mut channel.index,
                columns,
                rows,
            ];
            *fields.into_iter().nth(other % 5).unwrap() ^= 1 << rng.random_range(0..8);
        }
        Operation::Other { .. } | Operation::LoadPdi { .. } => {}
    }
}

/// Damages a word of some core's program, if there is one.
pub(crate) fn damage_program(operations: &mut [Operation], rng: &mut Rng) {
    let programs = operations
        .iter_mut()
        .filter_map(|operation| match operation {
            Operation::BlockWrite { address, data }
                if matches!(Register::at(*address), Some(Register::Program(_))) =>
            {
                Some(data)
            }
            _ => None,
        });
    if let Some(word) = programs.choose(rng).and_then(|data| data.choose_mut(rng)) {
        damage_word(word, rng);
    }
}

/// Set `NPU_MATMUL_MUTATIONS` for a longer run.
pub(crate) fn rounds() -> u64 {
    std::env::var("NPU_MATMUL_MUTATIONS").map_or(300, |rounds| rounds.parse().unwrap())
}

/// No deadline, so only the simulator's own limits end a design that loops.
pub(crate) fn impatient() -> Limits<'static> {
    Limits {
        patience: Some(1 << 18),
        ..Limits::default()
    }
}

#[test]
fn damaged_designs_end_in_a_result_or_a_named_failure() {
    let trace = Some(TraceRequest::new(1024));
    let recipes = [
        small(Family::SingleCore),
        Recipe {
            trace,
            ..small(Family::SingleCore)
        },
        Recipe {
            columns: 2,
            ..small(Family::WholeArray)
        },
    ];
    let designs = recipes.map(|recipe| (Rig::new(recipe), Operands::new(&recipe.problem, 1)));
    let [mut wrong, mut deadlocked, mut refused] = [0; 3];
    for seed in 0..rounds() {
        let rng = &mut Rng::seed_from_u64(seed);
        let (rig, operands) = designs.choose(rng).unwrap();
        let mut rig = rig.clone();
        for _ in 0..rng.random_range(1..=4) {
            damage(
                if rng.random() {
                    &mut rig.operations
                } else {
                    &mut rig.configuration.operations
                },
                rng,
            );
        }
        let cores = *[Cores::Modelled, Cores::Executed].choose(rng).unwrap();
        if cores == Cores::Executed && rng.random() {
            damage_program(&mut rig.configuration.operations, rng);
        }
        let analysis = rig.analyse(Declared::default());
        let fault = Fault::PLAIN
            .choose(rng)
            .copied()
            .filter(|_| rng.random_ratio(1, 4));
        let mut loaded = Simulator::load(
            &analysis,
            Options {
                fault,
                seed,
                cores,
                ..Options::default()
            },
        );
        for _ in 0..2 {
            let mut buffers = [
                operands.a.clone(),
                operands.b.clone(),
                operands.poisoned_c(),
                Vec::new(),
                vec![0; 1024],
            ];
            let mut slices = buffers.each_mut().map(Vec::as_mut_slice);
            let outcome = match &mut loaded {
                Ok(simulator) => simulator.launch(&mut slices, impatient()),
                Err(refusal) => Err(refusal.clone()),
            };
            let declined = matches!(outcome, Err(Failure::Unmodelled(_)));
            if cores == Cores::Modelled {
                assert_eq!(declined, analysis.unmodelled().is_some(), "seed {seed}");
            }
            wrong += usize::from(outcome.is_ok() && buffers[2] != operands.product);
            deadlocked += usize::from(matches!(outcome, Err(Failure::Deadlock(_))));
            refused += usize::from(declined);
        }
    }
    assert!(
        wrong.min(deadlocked).min(refused) > 10,
        "{wrong} {deadlocked} {refused}"
    );
}
