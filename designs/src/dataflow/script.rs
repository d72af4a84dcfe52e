//! All that one shim channel is asked to do in a launch, as a map from its stream to host memory.

use super::register_file::Link;
use crate::registers::Task;

/// A word of a host buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostWord {
    /// The buffer, counted from 0.
    pub argument: usize,
    /// Words from the buffer's start.
    pub index: u64,
}

/// A task, with its descriptors as they were when it was queued.
#[derive(Clone, Debug)]
pub struct Queued {
    /// The position in the channel's stream of its first word.
    start: u64,
    /// Its chain of descriptors.
    pub links: Vec<Link>,
    /// How often the chain runs.
    pub runs: u64,
    token: bool,
}

impl Queued {
    #[inline]
    fn chain_words(&self) -> u64 {
        self.links
            .iter()
            .map(|link| u64::from(link.descriptor.length))
            .sum()
    }
}

/// A shim channel's tasks, in order.
#[derive(Clone, Debug, Default)]
pub struct Script {
    /// In the order in which they are queued.
    pub tasks: Vec<Queued>,
    /// The words of all tasks.
    pub words: u64,
    /// The tokens that the stream waits for.
    pub waits: u64,
}

impl Script {
    pub(super) fn push(&mut self, task: Task, links: Vec<Link>) {
        let queued = Queued {
            start: self.words,
            links,
            runs: u64::from(task.repeat) + 1,
            token: task.token,
        };
        self.words = self
            .words
            .saturating_add(queued.runs * queued.chain_words());
        self.tasks.push(queued);
    }

    /// The position in the channel's stream at which the last task starts.
    pub fn last_task_start(&self) -> u64 {
        self.tasks.last().map_or(0, |task| task.start)
    }

    /// Whether the stream waits until the last task has ended.
    pub fn is_awaited_to_the_end(&self) -> bool {
        let tokens = self.tasks.iter().filter(|task| task.token).count() as u64;
        self.tasks.last().is_some_and(|task| task.token) && self.waits >= tokens
    }

    /// The word that is read or written at `position` of the channel's stream.
    #[inline]
    pub fn locate(&self, position: u64) -> Option<HostWord> {
        if position >= self.words {
            return None;
        }
        let task = &self.tasks[self.tasks.partition_point(|task| task.start <= position) - 1];
        let (into_task, chain_words) = (position - task.start, task.chain_words());
        let mut rest = into_task % chain_words;
        for link in &task.links {
            match rest.checked_sub(link.descriptor.length.into()) {
                Some(beyond) => rest = beyond,
                None => {
                    let index =
                        link.base(into_task / chain_words) + link.descriptor.offset_of(rest as u32);
                    return Some(HostWord {
                        argument: link.argument?,
                        index,
                    });
                }
            }
        }
        None
    }
}
