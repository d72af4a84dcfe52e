//! Rids a block of the copies into and out of the pipeline.
//!
//! As first laid out, an instruction copies each operand at its read stage, computes, and copies
//! each result when it lands. A copy can be joined to the computation if the steps in between can
//! be sorted into those before and those after the pair. That undoes a compiler's software
//! pipelining, and leaves about one step for each instruction. No step changes its cycle.

use super::registers::Place;
use super::step::{Action, Phase, Step};

pub(super) fn coalesce(steps: Vec<Step>) -> Vec<Step> {
    [join_landing, join_reads, join_pointer_step]
        .into_iter()
        .fold(steps, |steps, join| {
            let mut done = Vec::with_capacity(steps.len());
            steps.into_iter().for_each(|step| join(&mut done, step));
            done
        })
}

/// Lets the step that computes a result write the register.
fn join_landing(steps: &mut Vec<Step>, landing: Step) {
    let producer = matches!(landing.phase, Phase::Land(_))
        .then(|| sole_writer(steps, landing.inputs[0]))
        .flatten();
    let Some(producer) = producer else {
        return steps.push(landing);
    };
    let (value, register) = (landing.inputs[0], landing.outputs[0]);
    let writes_twice = any_overlap(&steps[producer].outputs, &[register]);
    let Some(at) = (!writes_twice)
        .then(|| bring_last(steps, producer, &landing))
        .flatten()
    else {
        // A plain move stays as it is: its value may have a second user, through a bypass.
        if let phase @ Phase::Read(_) = &mut steps[producer].phase {
            *phase = Phase::Compute;
        }
        return steps.push(landing);
    };
    // Those that follow it and use the value are reads through a bypass.
    let (producer, followers) = steps[at..].split_at_mut(1);
    let bypassed = followers.iter_mut().flat_map(|step| &mut step.inputs);
    for place in producer[0].outputs.iter_mut().chain(bypassed) {
        if place.overlaps(value) {
            *place = register.part(place.at - value.at, place.size);
        }
    }
}

/// Lets a step read registers in place of their copies.
fn join_reads(steps: &mut Vec<Step>, step: Step) {
    let mut at = steps.len();
    steps.push(step);
    // The latest copies come first, as they leave the most freedom.
    let mut values = steps[at].inputs.clone();
    values.sort_by_cached_key(|&value| std::cmp::Reverse(sole_writer(&steps[..at], value)));
    for value in values {
        let is_read = |&copy: &usize| matches!(steps[copy].phase, Phase::Read(_));
        let Some(copy) = sole_writer(&steps[..at], value).filter(is_read) else {
            continue;
        };
        let (before, rest) = steps.split_at_mut(at);
        let Some(copy) = bring_last(before, copy, &rest[0]) else {
            continue;
        };
        let mut step = steps.remove(at);
        for input in step.inputs.iter_mut().filter(|input| **input == value) {
            *input = steps[copy].inputs[0];
        }
        (steps[copy], at) = (step, copy);
    }
}

/// Lets a load or a store step its own pointer.
fn join_pointer_step(steps: &mut Vec<Step>, sum: Step) {
    let Action::Add(immediate) = sum.action else {
        return steps.push(sum);
    };
    let is_plain = |step: &Step| match step.action {
        Action::Load(access) | Action::Store(access) => {
            !access.stepping
                && access.immediate == 0
                && step.inputs[..2] == [sum.inputs[0], Place::ZERO]
                && !any_overlap(&step.outputs, &sum.inputs)
                && !any_overlap(&step.outputs, &sum.outputs)
        }
        _ => false,
    };
    let access = steps.iter().rposition(is_plain);
    match access.and_then(|access| bring_last(steps, access, &sum)) {
        Some(at) => {
            let step = &mut steps[at];
            if let Action::Load(access) | Action::Store(access) = &mut step.action {
                (access.stepping, access.immediate) = (true, immediate);
            }
            step.inputs[1] = sum.inputs[1];
            step.outputs.push(sum.outputs[0]);
        }
        None => steps.push(sum),
    }
}

/// The step that made all of a value in flight, if it is among these.
fn sole_writer(steps: &[Step], value: Place) -> Option<usize> {
    let writes = |step: &Step| any_overlap(&step.outputs, &[value]);
    let last = value
        .is_temporary()
        .then(|| steps.iter().rposition(writes))??;
    steps[last].outputs.contains(&value).then_some(last)
}

/// Moves `steps[first]` behind all later steps but those that depend on it, and says where it is
/// then. Does nothing if `next`, which comes after them all, depends on one of those.
fn bring_last(steps: &mut [Step], first: usize, next: &Step) -> Option<usize> {
    let mut chain = vec![first];
    for later in first + 1..steps.len() {
        if chain
            .iter()
            .any(|&link| must_follow(&steps[later], &steps[link]))
        {
            if must_follow(next, &steps[later]) {
                return None;
            }
            chain.push(later);
        }
    }
    let mut end = steps.len();
    for link in chain.into_iter().rev() {
        steps[link..end].rotate_left(1);
        end -= 1;
    }
    Some(end)
}

fn must_follow(later: &Step, earlier: &Step) -> bool {
    let in_order = match (earlier.phase, later.phase) {
        (Phase::Load, Phase::Load) => false,
        (a, b) => [a, b]
            .iter()
            .all(|phase| matches!(phase, Phase::Load | Phase::Store | Phase::Request)),
    };
    in_order
        || any_overlap(&earlier.outputs, &later.inputs)
        || any_overlap(&earlier.outputs, &later.outputs)
        || any_overlap(&earlier.inputs, &later.outputs)
}

fn any_overlap(these: &[Place], those: &[Place]) -> bool {
    these
        .iter()
        .any(|this| those.iter().any(|&that| this.overlaps(that)))
}
