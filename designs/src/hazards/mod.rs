//! Ways in which a stream can lose work on an NPU, found by reading it.
//!
//! The firmware runs ahead of the array, so a task is unfinished until the stream has learnt
//! otherwise: from its token or a later one of its channel, from a poll of the channel's status, or
//! from the results. Most streams wait only for those. A design is taken to use its inputs evenly,
//! so that when a third of an output channel's words have arrived, a third of every input's are used.

mod queue;
mod steps;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use self::queue::Queue;
use self::steps::Step;
use crate::DecodedDesign;
use crate::dataflow::Endpoint;
use crate::registers::{Direction, TASK_QUEUE_DEPTH};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    FullQueue,
    Rewrite,
    NoLastWait,
}

/// The first hazard of each kind, and how many there are.
#[derive(Default)]
struct Found(BTreeMap<Kind, (String, usize)>);

impl Found {
    fn note(&mut self, kind: Kind, describe: impl FnOnce() -> String) {
        self.0.entry(kind).or_insert_with(|| (describe(), 0)).1 += 1;
    }

    fn sentences(self) -> Vec<String> {
        let sentence = |(first, count): (String, usize)| match count - 1 {
            0 => first,
            more => format!("{first} (and {more} more like it)"),
        };
        self.0.into_values().map(sentence).collect()
    }
}

/// A sentence for each kind of hazard that `design` has. Operations count from 0.
pub fn of(design: &DecodedDesign) -> Vec<String> {
    let steps = steps::of(&design.configuration.operations, design.operations());
    let mut queues = BTreeMap::<Endpoint, Queue>::new();
    for (_, step) in &steps {
        // A trace's task is meant to outlive the launch.
        if let Step::Push(channel, push) = step
            && !design.dataflow.trace_channels.contains(channel)
        {
            let total = &mut queues.entry(*channel).or_default().total_words;
            *total = total.saturating_add(push.words);
        }
    }
    let mut found = Found::default();
    for (number, step) in steps {
        take(number, step, &mut queues, &mut found);
    }
    for (channel, queue) in queues.iter().filter(|(channel, _)| is_output(channel)) {
        if let Some(last) = queue.pending.back().filter(|_| queue.total_words > 0) {
            found.note(Kind::NoLastWait, || {
                format!(
                    "the stream does not wait for the last task of {channel}, which operation {} \
                     starts, so on an NPU a launch can end before its result is complete",
                    last.operation
                )
            });
        }
    }
    found.sentences()
}

fn is_output(channel: &Endpoint) -> bool {
    channel.is_shim() && channel.channel.direction == Direction::S2mm
}

fn take(number: usize, step: Step, queues: &mut BTreeMap<Endpoint, Queue>, found: &mut Found) {
    match step {
        Step::Push(channel, push) => {
            let Some(queue) = queues.get_mut(&channel) else {
                return;
            };
            // One task runs while the others wait.
            if queue.pending.len() > TASK_QUEUE_DEPTH {
                found.note(Kind::FullQueue, || {
                    format!(
                        "operation {number} pushes onto the queue of {channel}, which may be full: \
                         nothing shows that any of its last {} tasks has finished, and an NPU drops \
                         a task that does not fit",
                        TASK_QUEUE_DEPTH + 1
                    )
                });
            }
            queue.push(number, push);
        }
        Step::Write(tile, id) => {
            let mut own = queues.iter().filter(|(channel, _)| channel.tile == tile);
            let user = own.find_map(|(channel, queue)| Some((channel.channel, queue.user_of(id)?)));
            if let Some((channel, earlier)) = user {
                found.note(Kind::Rewrite, || {
                    format!(
                        "operation {number} rewrites descriptor {id} of {tile} while the task that \
                         operation {earlier} gave to {channel} may still need it, so on an NPU that \
                         task can move other data"
                    )
                });
            }
        }
        Step::Wait(channel) => {
            let progress = queues.get_mut(&channel).and_then(Queue::wait);
            if let Some(progress) = progress.filter(|_| is_output(&channel)) {
                let feeders = queues.iter_mut().filter(|(other, _)| !is_output(other));
                feeders.for_each(|(_, queue)| queue.keep_up(progress));
            }
        }
        Step::AtMost(channel, tasks) => {
            queues
                .entry(channel)
                .and_modify(|queue| queue.keep_at_most(tasks));
        }
        Step::Unknown => queues.values_mut().for_each(|queue| queue.keep_at_most(0)),
    }
}
