//! The few operations that the benchmark needs of a set of ranks.

/// One rank's side of a message.
#[cfg_attr(not(feature = "mpi"), expect(dead_code, reason = "only MPI reads one"))]
pub(in crate::gemm) enum Message<'a> {
    Send(&'a [u8]),
    Receive(&'a mut [u8]),
}

/// How a rank passes the time until a message has gone through.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::gemm) enum Waiting {
    /// It polls all the time, which moves the data fastest.
    Busy,
    /// It sleeps between polls, and so leaves its core to a product.
    Sparing,
}

/// A set of ranks. Every call that communicates, but `exchange`, is made by all of them.
pub(in crate::gemm) trait Group {
    fn rank(&self) -> usize;
    fn size(&self) -> usize;
    /// The ranks that name the same `colour`, in their order.
    fn split(&self, colour: usize) -> Box<dyn Group>;
    /// Each rank's value.
    fn all_gather(&self, value: u64) -> Vec<u64>;
    /// The root sends, and the others receive as many bytes.
    fn broadcast(&self, root: usize, message: Message, waiting: Waiting);
    /// Sends to `peer`, or receives from it.
    fn exchange(&self, peer: usize, message: Message);
    /// Ends every process of the job.
    fn abort(&self);
}

/// The group of a process that no launcher started.
pub(super) struct Alone;

impl Group for Alone {
    fn rank(&self) -> usize {
        0
    }

    fn size(&self) -> usize {
        1
    }

    fn split(&self, _: usize) -> Box<dyn Group> {
        Box::new(Self)
    }

    fn all_gather(&self, value: u64) -> Vec<u64> {
        vec![value]
    }

    fn broadcast(&self, _: usize, _: Message, _: Waiting) {}

    fn exchange(&self, _: usize, _: Message) {
        unreachable!("a lone rank has no peer");
    }

    fn abort(&self) {}
}
