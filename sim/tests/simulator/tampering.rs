//! The product comes from the data that flowed: no changed stride or route goes unnoticed.

use designs::generate::{Family, Recipe};
use designs::registers::{Descriptor, Dimension, Master, Port, Register};
use designs::{Operation, Shape, Tile, TileKind};
use npu_matmul_sim::{Cores, Declared, Failure, Options};

use crate::rig::{Operands, Rig, descriptor_in, register_of, small};

/// A copy of `rig` for each operation that `changes` gives for each of its own.
fn variants(rig: &Rig, changes: impl Fn(&Operation) -> Vec<Operation>) -> Vec<Rig> {
    let originals = rig.configuration.operations.iter().chain(&rig.operations);
    let changed = originals
        .enumerate()
        .flat_map(|(at, operation)| changes(operation).into_iter().map(move |new| (at, new)));
    let variant = |(at, new)| {
        let mut variant = rig.clone();
        *variant.all_operations().nth(at).unwrap() = new;
        variant
    };
    changed.map(variant).collect()
}

/// The descriptor with each stride that matters made one word longer, and one shorter.
fn changed_strides(operation: &Operation) -> Vec<Operation> {
    let Some((tile, id, original)) = descriptor_in(operation) else {
        return Vec::new();
    };
    let moves = |changed: &Descriptor| {
        (0..original.length).any(|word| changed.offset_of(word) != original.offset_of(word))
    };
    let mut changes = Vec::new();
    for by in [1, -1] {
        for level in 0..4 {
            let mut changed = original;
            changed.dimensions[level].step =
                original.dimensions[level].step.wrapping_add_signed(by);
            changes.extend(Some(changed).filter(moves));
        }
        let mut changed = original;
        changed.iteration.step = original.iteration.step.wrapping_add_signed(by);
        changes.extend((original.iteration.wrap > 1).then_some(changed));
    }
    changes.retain(|changed| changed.encode(tile.kind()).is_some());
    changes
        .iter()
        .map(|changed| changed.write(tile, id).unwrap())
        .collect()
}

#[test]
fn one_changed_stride_never_passes() {
    for &family in Family::ALL {
        let rig = Rig::new(small(family));
        let operands = Operands::new(&rig.problem, 1);
        assert_eq!(rig.passes(&operands), Ok(true));
        let variants = variants(&rig, changed_strides);
        assert!(variants.len() > 50);
        for variant in variants.iter().step_by(1 + variants.len() / 80) {
            // The rest of the design still says what it is, so this is a verdict and no refusal.
            assert_eq!(
                variant.analyse(Declared::default()).problem(),
                Some(rig.problem)
            );
            let executed = Options {
                cores: Cores::Executed,
                ..Options::default()
            };
            let c = operands.launch(&mut variant.load(executed).unwrap());
            match c.map(|c| c == operands.product) {
                Ok(false) | Err(Failure::OutOfBounds { .. }) => {}
                other => panic!("{other:?}"),
            }
            match variant.passes(&operands) {
                Ok(false) | Err(Failure::OutOfBounds { .. }) => {}
                // The model learns the kernel from the cores, and a lone core has no sound twin.
                Err(Failure::Unmodelled(_)) if family == Family::SingleCore => {}
                other => panic!("{other:?}"),
            }
        }
    }
}

#[test]
fn one_changed_route_never_passes() {
    let rerouted = |operation: &Operation| {
        let Some((tile, Register::Master(_))) = register_of(operation) else {
            return Vec::new();
        };
        let (address, word, _) = operation.writes().next().unwrap();
        let old @ Master::Circuit(_) = Master::decode(tile.kind(), word) else {
            return Vec::new();
        };
        let masters = Port::slaves(tile.kind())
            .iter()
            .map(|&slave| Master::Circuit(slave))
            .chain([Master::Off]);
        masters
            .filter(|&master| master != old)
            .map(|master| Operation::Write {
                address,
                value: master.encode(tile.kind()),
            })
            .collect()
    };
    for &family in Family::ALL {
        let rig = Rig::new(small(family));
        let operands = Operands::new(&rig.problem, 1);
        let variants = variants(&rig, rerouted);
        for variant in variants.iter().step_by(1 + variants.len() / 80) {
            assert_ne!(variant.passes(&operands), Ok(true));
        }
    }
}

#[test]
fn a_route_moved_onto_other_data_gives_a_wrong_product() {
    // With square tiles, a core can be sent B in place of A without anything getting stuck.
    let mut rig = Rig::new(Recipe {
        tile: Shape::new(16, 16, 16),
        ..small(Family::WholeArray)
    });
    let [a, b] =
        [0, 1].map(|channel| Register::Master(Port::Dma(channel)).address(Tile::new(1, 3)));
    let writes = rig
        .configuration
        .operations
        .iter()
        .flat_map(Operation::writes);
    let (_, value, _) = { writes }.find(|&(address, ..)| address == b).unwrap();
    rig.configuration
        .operations
        .push(Operation::Write { address: a, value });
    assert_eq!(rig.passes(&Operands::new(&rig.problem, 1)), Ok(false));
}

#[test]
fn plain_tiles_are_recognised_but_not_modelled() {
    let mut rig = Rig::new(small(Family::WholeArray));
    for operation in &mut rig.configuration.operations {
        if let Some((tile, id, descriptor)) =
            descriptor_in(operation).filter(|(tile, ..)| tile.kind() == TileKind::Memory)
        {
            *operation = Descriptor {
                dimensions: [Dimension::LINEAR; 4],
                ..descriptor
            }
            .write(tile, id)
            .unwrap();
        }
    }
    let analysis = rig.analyse(Declared::default());
    assert_eq!(analysis.problem(), Some(rig.problem));
    assert!(analysis.unmodelled().unwrap().contains("micro-tiles"));
}
