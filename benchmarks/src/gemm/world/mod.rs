//! The ranks of a run, and the rule that keeps one rank's error from hanging the others.
//!
//! Every collective operation begins with a roll call. A rank that fails just returns its error,
//! and [`Job::together`] answers the next roll call with it, so all ranks return the same error.

mod group;
mod launcher;
#[cfg(feature = "mpi")]
mod mpi;

use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use measure::observer::Observer;
use measure::{Error, Result};

use self::group::Alone;
pub(super) use self::group::{Group, Message, Waiting};
use self::launcher::Launch;

/// Whether a launcher started this process as a rank other than the one that reports.
pub fn is_secondary_rank() -> bool {
    Launch::detect().is_some_and(|launch| launch.rank > 0)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Idle,
    /// Inside [`Job::together`], where the others expect this rank at the next roll call.
    Working,
    /// Every rank has heard of an error.
    Failed,
}

/// This process's place among the ranks. Dropping it waits for the others to drop theirs.
pub struct Job {
    all: Box<dyn Group>,
    /// The same number on the ranks that share this one's memory.
    node: u64,
    phase: Cell<Phase>,
}

impl Job {
    /// Joins the job that a launcher started, if one did.
    pub fn join() -> Result<Self> {
        match Launch::detect() {
            Some(launch) if !launch.is_alone() => Self::launched(&launch),
            _ => Ok(Self::of(Alone, 0)),
        }
    }

    #[cfg(feature = "mpi")]
    fn launched(launch: &Launch) -> Result<Self> {
        let (all, node) = mpi::Mpi::join()?;
        launch.confirm(all.rank(), all.size())?;
        Ok(Self::of(all, node))
    }

    #[cfg(not(feature = "mpi"))]
    fn launched(launch: &Launch) -> Result<Self> {
        Err(launch.unsupported())
    }

    fn of(all: impl Group + 'static, node: u64) -> Self {
        Self {
            all: Box::new(all),
            node,
            phase: Cell::new(Phase::Idle),
        }
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.all.rank()
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.all.size()
    }

    /// Runs `work`, and fails on every rank if it fails or is cancelled on any.
    pub(super) fn together(
        &self,
        observer: &dyn Observer,
        work: impl FnOnce(&World) -> Result<()>,
    ) -> Result<()> {
        let world = World {
            job: self,
            observer,
        };
        self.phase.set(Phase::Working);
        let mut outcome = work(&world);
        if self.phase.get() == Phase::Working {
            outcome = world.roll_call(outcome);
        }
        self.phase.set(Phase::Idle);
        outcome
    }
}

/// Every rank of a [`Job`], while they work together.
pub(super) struct World<'a> {
    job: &'a Job,
    pub(super) observer: &'a dyn Observer,
}

impl World<'_> {
    pub(super) fn rank(&self) -> usize {
        self.job.rank()
    }

    pub(super) fn size(&self) -> usize {
        self.job.size()
    }

    /// Waits for every rank, and fails if one has. Nothing that can fail may come between this and
    /// a call to a [`Group`].
    pub(super) fn barrier(&self) -> Result<()> {
        self.roll_call(self.observer.checkpoint())
    }

    fn roll_call(&self, own: Result<()>) -> Result<()> {
        let mut text = own.as_ref().err().map(encode).unwrap_or_default();
        let lengths = self.job.all.all_gather(text.len() as u64);
        let Some(first) = lengths.iter().position(|&length| length > 0) else {
            return Ok(());
        };
        self.job.phase.set(Phase::Failed);
        text.resize(lengths[first] as usize, 0);
        let message = match first == self.rank() {
            true => Message::Send(&text),
            false => Message::Receive(&mut text),
        };
        self.job.all.broadcast(first, message, Waiting::Sparing);
        let culprit = lengths.contains(&0).then_some(first);
        if first == self.rank() && culprit.is_none() {
            // It still has its source, which does not cross between ranks.
            return own;
        }
        Err(decode(&text, culprit))
    }

    /// Each rank's value.
    pub(super) fn all_gather(&self, value: u64) -> Result<Vec<u64>> {
        self.barrier()?;
        Ok(self.job.all.all_gather(value))
    }

    /// The longest of the ranks' times.
    pub(super) fn slowest(&self, own: Duration) -> Result<Duration> {
        let nanoseconds = self.all_gather(own.as_nanos() as u64)?.into_iter().max();
        Ok(Duration::from_nanos(nanoseconds.unwrap_or(0)))
    }

    /// The ranks whose `key` equals this one's.
    pub(super) fn ranks_alike(&self, key: impl Hash) -> Result<Vec<usize>> {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let keys = self.all_gather(hasher.finish())?;
        Ok((0..self.size())
            .filter(|&rank| keys[rank] == hasher.finish())
            .collect())
    }

    /// The ranks on this node whose `key` equals this one's.
    pub(super) fn neighbours(&self, key: impl Hash) -> Result<Vec<usize>> {
        self.ranks_alike((self.job.node, key))
    }

    /// The ranks that name the same `colour`.
    pub(super) fn split(&self, colour: usize) -> Result<Box<dyn Group>> {
        self.barrier()?;
        Ok(self.job.all.split(colour))
    }

    /// Gives rank 0 each rank's `values`, and the others nothing.
    pub(super) fn gather<T: Pod>(&self, values: &[T]) -> Result<Vec<Vec<T>>> {
        let lengths = self.all_gather(values.len() as u64)?;
        if self.rank() > 0 {
            self.job.all.exchange(0, Message::Send(cast_slice(values)));
            return Ok(Vec::new());
        }
        let mut pieces = vec![values.to_vec()];
        for (rank, &length) in lengths.iter().enumerate().skip(1) {
            let mut piece = bytemuck::zeroed_vec(length as usize);
            self.job
                .all
                .exchange(rank, Message::Receive(cast_slice_mut(&mut piece)));
            pieces.push(piece);
        }
        Ok(pieces)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // Only a panic leaves the work unfinished, and the others may be waiting anywhere.
        if self.phase.get() != Phase::Idle {
            self.all.abort();
        }
    }
}

fn encode(error: &Error) -> Vec<u8> {
    serde_json::to_vec(error).expect("an error is plain text")
}

/// `culprit` is named unless every rank failed.
fn decode(text: &[u8], culprit: Option<usize>) -> Error {
    let Ok(error) = serde_json::from_slice::<Error>(text) else {
        return Error::machine("a rank failed, and its message was lost on the way");
    };
    let Some(rank) = culprit else {
        return error;
    };
    let named = Error::new(error.kind(), format!("rank {rank}: {error}"));
    error.remedy().into_iter().fold(named, Error::with_remedy)
}

#[cfg(test)]
mod tests {
    use measure::ErrorKind::*;

    use super::*;

    #[test]
    fn an_error_crosses_between_ranks_whole() {
        for kind in [Input, Machine, Device, Interrupted] {
            let error = decode(
                &encode(&Error::new(kind, "it \"broke\"").with_remedy("mend it")),
                Some(3),
            );
            assert_eq!(error.to_string(), "rank 3: it \"broke\"");
            assert_eq!((error.kind(), error.remedy()), (kind, Some("mend it")));
        }
    }
}
