//! How a design moves its data, whatever its cores compute.
//!
//! A dry run writes the configuration and the stream to a [`RegisterFile`] and notes each task
//! that is queued. No data moves, so its cost grows with the files and not with the buffers.

mod dry_run;
mod endpoint;
mod generation;
pub mod grid;
mod padding;
mod path;
mod peculiarity;
mod reach;
mod register_file;
mod routes;
mod script;
mod traffic;
mod walk;

use std::collections::BTreeMap;

pub(crate) use dry_run::split_at_first_wait;
pub use endpoint::Endpoint;
pub use generation::Generation;
pub use padding::{Padding, Stretch};
pub use path::{Arrival, Hop, Path, Terminal};
pub use peculiarity::Peculiarity;
pub use reach::{BufferUse, TraceRegion};
pub use register_file::{Link, ReadyLink, RegisterFile};
pub use routes::{DeadEnd, Route};
pub use script::{HostWord, Queued, Script};
pub use walk::{Level, Walk};

use self::dry_run::DryRun;
use crate::{Configuration, Stream, Tile, Xclbin};

/// What a configuration and a stream set up and ask for.
#[derive(Clone, Debug)]
pub struct Dataflow {
    /// The device that the design was built for.
    pub generation: Generation,
    /// The first route of each channel that has one at a wait of the stream, or at its end.
    pub routes: Vec<Route>,
    /// The cores that are enabled at any of those times.
    pub cores: Vec<Tile>,
    /// The descriptors of the first task of each channel outside the shims.
    pub rings: BTreeMap<Endpoint, Vec<Link>>,
    /// What each shim channel that carries data is asked to do.
    pub scripts: BTreeMap<Endpoint, Script>,
    /// The first few words that the stream writes to each core's memory.
    pub parameters: BTreeMap<Tile, Vec<u32>>,
    /// The host buffers that data descriptors touch, in order.
    pub buffers: Vec<BufferUse>,
    /// The shim channels that receive trace packets.
    pub trace_channels: Vec<Endpoint>,
    /// Where those go; empty if the stream records no trace.
    pub traces: Vec<TraceRegion>,
    /// The words that each DMA channel moves in a launch.
    pub traffic: BTreeMap<Endpoint, u64>,
    /// The first of each kind, in the order in which they were met.
    pub peculiarities: Vec<Peculiarity>,
    /// Signs that the configuration and the stream do not belong together.
    pub warnings: Vec<String>,
}

impl Dataflow {
    /// The words of data that pass the shims in a launch.
    pub fn host_words(&self) -> u64 {
        self.scripts
            .values()
            .fold(0, |words, script| words.saturating_add(script.words))
    }

    /// Follows whichever parts of a design are at hand.
    pub(crate) fn of(
        xclbin: Option<&Xclbin>,
        configuration: &Configuration,
        stream: Option<&Stream>,
    ) -> Self {
        let operations = stream.map_or(&[][..], Stream::operations);
        let run = DryRun::of(&configuration.operations, operations);
        let generation = Generation::of(xclbin, configuration, stream);
        let mixed = generation
            .mixed
            .then(|| "the stream is for npu2, but the core programs look like npu1's".to_owned());
        let unrouted = run.unrouted_senders().next().map(|sender| {
            format!(
                "the stream sends data on {sender}, which the xclbin does not route: the two \
                 files may not be a pair"
            )
        });
        Self {
            generation,
            buffers: reach::buffers(&run.scripts),
            traces: reach::traces(&run.trace_scripts),
            traffic: traffic::words_by_channel(&run),
            warnings: mixed.into_iter().chain(unrouted).collect(),
            routes: run.routes,
            cores: run.cores,
            rings: run.rings,
            scripts: run.scripts,
            parameters: run.parameters,
            trace_channels: run.trace_scripts.into_keys().collect(),
            peculiarities: run.peculiarities,
        }
    }
}
