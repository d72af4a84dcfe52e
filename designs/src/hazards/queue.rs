//! The tasks of one channel that the stream cannot yet know to have finished.

use std::collections::VecDeque;

use super::steps::Push;

pub(super) struct Pending {
    /// The operation that queued it.
    pub(super) operation: usize,
    /// The words of the channel's tasks up to its end.
    end: u64,
}

#[derive(Default)]
pub(super) struct Queue {
    /// The words of all the channel's tasks in a launch.
    pub(super) total_words: u64,
    pushed_words: u64,
    pub(super) pending: VecDeque<Pending>,
    /// The operations and ends of the tasks whose tokens no wait has taken.
    tokens: VecDeque<(usize, u64)>,
    /// For each descriptor, the operation that last queued it.
    last_use: Vec<Option<usize>>,
}

/// How far a launch has come, as a fraction.
#[derive(Clone, Copy)]
pub(super) struct Progress(u128, u128);

impl Queue {
    pub(super) fn push(&mut self, operation: usize, push: Push) {
        self.pushed_words = self.pushed_words.saturating_add(push.words);
        let end = self.pushed_words;
        self.tokens.extend(push.token.then_some((operation, end)));
        self.pending.push_back(Pending { operation, end });
        self.last_use.resize(u64::BITS as usize, None);
        for id in (0..u64::BITS as usize).filter(|id| push.descriptors >> id & 1 == 1) {
            self.last_use[id] = Some(operation);
        }
    }

    /// Takes a token: its task has finished, and so have those before it. `None` if there is none.
    pub(super) fn wait(&mut self) -> Option<Progress> {
        let (operation, end) = self.tokens.pop_front()?;
        self.finish(|task| task.operation <= operation);
        Some(Progress(end.into(), self.total_words.into()))
    }

    /// Finishes the tasks that lie within that share of the channel's words.
    pub(super) fn keep_up(&mut self, Progress(done, of): Progress) {
        let total = u128::from(self.total_words);
        self.finish(|task| u128::from(task.end) * of <= done * total);
    }

    pub(super) fn keep_at_most(&mut self, tasks: usize) {
        self.pending
            .drain(..self.pending.len().saturating_sub(tasks));
    }

    /// The operation that queued an unfinished task which uses descriptor `id`.
    pub(super) fn user_of(&self, id: u8) -> Option<usize> {
        let operation = (*self.last_use.get(usize::from(id))?)?;
        (self.pending.front()?.operation <= operation).then_some(operation)
    }

    fn finish(&mut self, is_over: impl Fn(&Pending) -> bool) {
        self.pending.drain(..self.pending.partition_point(is_over));
    }
}
