use proptest::prelude::*;

use super::*;
use crate::generate::{Family, Recipe};
use crate::registers::{Channel, Descriptor, Dimension, Iteration};
use crate::{DecodedDesign, Dtype, Layout, Problem, Shape, Tile};

fn stock(family: Family, b_layout: Layout) -> (Dataflow, Problem) {
    let problem = Problem {
        shape: Shape::new(768, 96, 256),
        dtype_in: Dtype::I16,
        dtype_out: Dtype::I32,
        b_layout,
        c_layout: Layout::RowMajor,
    };
    let columns = if family == Family::SingleCore { 1 } else { 4 };
    let recipe = Recipe {
        family,
        columns,
        tile: Shape::new(32, 32, 32),
        ..Recipe::new(problem)
    };
    (
        DecodedDesign::generated(recipe.generate().unwrap()).dataflow,
        problem,
    )
}

fn links(dataflow: &mut Dataflow, buffer: usize) -> impl Iterator<Item = &mut Descriptor> {
    let tasks = dataflow
        .scripts
        .values_mut()
        .flat_map(|script| &mut script.tasks);
    let links = tasks.flat_map(|task| &mut task.links);
    links
        .filter(move |link| link.argument == Some(buffer))
        .map(|link| &mut link.descriptor)
}

/// The field of a descriptor that holds `strides[level]`.
fn step(descriptor: &mut Descriptor, level: usize) -> &mut u32 {
    match level {
        0 => &mut descriptor.iteration.step,
        _ => &mut descriptor.dimensions[3 - level].step,
    }
}

#[test]
fn a_transfer_reads_as_the_designs_source_states_it() {
    let (dataflow, _) = stock(Family::SingleCore, Layout::RowMajor);
    let b = of(&dataflow).into_iter().find(|it| it.buffer == 1).unwrap();
    let stated = "offset 0, sizes [8, 3, 32, 32], strides [32, 8192, 256, 1]";
    assert_eq!(b.in_elements(2).to_string(), stated);
}

#[test]
fn every_slip_in_a_stride_is_named_with_the_right_value() {
    for family in [Family::SingleCore, Family::WholeArray] {
        for &layout in Layout::ALL {
            let (sound, problem) = stock(family, layout);
            assert_eq!(flaw(&sound, &problem, [0, 1, 2]), None);
            for (buffer, level) in
                (0..3).flat_map(|buffer| (0..3).map(move |level| (buffer, level)))
            {
                let first = of(&sound)
                    .into_iter()
                    .find(|it| it.buffer == buffer)
                    .unwrap();
                let (right, in_word) = (first.strides[level], [2, 2, 1][buffer]);
                for (wrong, slipped) in [
                    (right / 2, 1),
                    (right * 2, usize::MAX),
                    (right + 1, usize::MAX),
                ] {
                    if right == 0 {
                        continue;
                    }
                    let mut dataflow = sound.clone();
                    for descriptor in links(&mut dataflow, buffer).take(slipped) {
                        *step(descriptor, level) = wrong as u32;
                    }
                    let said = flaw(&dataflow, &problem, [0, 1, 2]).unwrap();
                    let (wrong, right) = (wrong * in_word, right * in_word);
                    let start = format!("the transfers of {} do not", ["A", "B", "C"][buffer]);
                    let end = format!("strides[{level}] is {wrong} where {right} is expected");
                    assert!(
                        said.starts_with(&start) && said.contains(&end),
                        "{end}: {said}"
                    );
                }
            }
        }
    }
}

#[test]
fn of_two_tasks_with_one_offset_the_one_out_of_step_is_blamed() {
    for family in [Family::SingleCore, Family::WholeArray] {
        let (sound, problem) = stock(family, Layout::RowMajor);
        let a: Vec<_> = of(&sound).into_iter().filter(|it| it.buffer == 0).collect();
        for (slipped, copied) in [(2, 1), (1, 2), (a.len() - 1, 0)] {
            let mut dataflow = sound.clone();
            links(&mut dataflow, 0).nth(slipped).unwrap().base = a[copied].offset;
            let said = flaw(&dataflow, &problem, [0, 1, 2]).unwrap();
            let Transfer {
                channel,
                task,
                offset,
                ..
            } = a[slipped];
            assert!(said.contains(&format!("{channel} (task {task}:")), "{said}");
            assert!(
                said.ends_with(&format!("where {} is expected", 2 * offset)),
                "{said}"
            );
        }
    }
}

#[test]
fn offsets_in_the_wrong_unit_are_one_slip_and_two_slips_leave_a_gap() {
    let (mut dataflow, problem) = stock(Family::SingleCore, Layout::RowMajor);
    links(&mut dataflow, 0).for_each(|descriptor| descriptor.base /= 2);
    let said = flaw(&dataflow, &problem, [0, 1, 2]).unwrap();
    assert!(
        said.contains("the offset is 1536 where 3072 is expected, and likewise in 22"),
        "{said}"
    );
    links(&mut dataflow, 0).for_each(|descriptor| descriptor.base += 48);
    assert!(
        flaw(&dataflow, &problem, [0, 1, 2])
            .unwrap()
            .contains("element [0, 0] is never read")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_boxes_of_any_descriptor_hold_the_words_that_it_moves(
        length in 0..60u32,
        dimensions in [(0..5u32, 1..9u32), (0..5u32, 1..40u32), (0..1u32, 1..99u32)],
        (wrap, current, runs) in (1..5u32, 0..5u32, 1..12u64),
    ) {
        let [inner, middle, outer] = dimensions.map(|(wrap, step)| Dimension { wrap, step });
        let descriptor = Descriptor {
            length,
            base: 7,
            dimensions: [inner, middle, outer, Dimension::LINEAR],
            iteration: Iteration { wrap, step: 1000, current },
            ..Descriptor::default()
        };
        let link = Link { id: 0, descriptor, argument: Some(0) };
        let run = |run| (0..length).map(move |at| link.base(run) + descriptor.offset_of(at));
        let mut expected: Vec<u64> = (0..runs).flat_map(run).collect();
        let channel = Endpoint::new(Tile::new(0, 0), Channel::mm2s(0));
        let mut found = Vec::new();
        for it in of_link(channel, 0, &link, runs) {
            found.extend((0..it.count()).map(|mut at| {
                (0..4).fold(it.offset, |address, level| {
                    let index = at % it.sizes[level];
                    at /= it.sizes[level];
                    address + index * it.strides[level]
                })
            }));
        }
        expected.sort_unstable();
        found.sort_unstable();
        prop_assert_eq!(found, expected);
    }
}
