//! What a dry run can meet beyond plain transfers over circuit routes.

use super::endpoint::Endpoint;
use crate::Tile;

/// The most descriptors that are followed. The largest real streams queue under 2^16.
pub(super) const MAX_QUEUED_DESCRIPTORS: usize = 1 << 19;

/// The most loads of a PDI that are followed.
pub(super) const MAX_LOADS: usize = 1 << 10;

/// Something that a reader of the dataflow must provide for, or else decline the design.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Peculiarity {
    /// An operation of this name, whose effect is not decoded.
    #[error("it holds the operation \"{0}\"")]
    Undecoded(&'static str),
    /// A patch that has no known meaning.
    #[error("it patches a register that is no shim descriptor's address")]
    StrayPatch,
    /// A wait on a channel that does not exist.
    #[error("it waits on {0}, which no NPU has")]
    WaitOutside(Endpoint),
    /// A write to a tile that does not exist.
    #[error("it writes to {0}, which no NPU has")]
    WriteOutside(Tile),
    /// The dry run stopped early, so the dataflow is incomplete.
    #[error("it queues more than {MAX_QUEUED_DESCRIPTORS} descriptors, which is the limit")]
    TooManyDescriptors,
    /// As for too many descriptors.
    #[error("it loads a PDI more than {MAX_LOADS} times, which is the limit")]
    TooManyLoads,
    /// A descriptor, by its number, that compresses.
    #[error("descriptor {1} of {0} compresses its data")]
    Compresses(Endpoint, u8),
    /// A channel that does not simply fill its descriptors in turn.
    #[error("{0} is set to take descriptors out of order, or to end them with each packet")]
    ChannelMode(Endpoint),
    /// A descriptor, by its number, whose stream holds zeros that its memory does not.
    #[error("descriptor {1} of {0} pads its data")]
    Pads(Endpoint, u8),
    /// A channel whose words need not all go the same way.
    #[error("{0} sends packets")]
    SendsPackets(Endpoint),
}
