//! Reads the probe's samples as rectangles of the host's matrices.

use designs::dataflow::{Dataflow, Endpoint, HostWord};

use super::probe::{Place, Sampled};
use crate::StockKernel;
use crate::kernel::Tiling;

/// How a place in a shim's stream is turned into an address.
///
/// One descriptor that differs from the rest is an error that should show as a wrong product. It
/// must not hide what the design is, so a sample is read through more than one descriptor.
#[derive(Clone, Copy)]
enum View {
    /// By the channel's tasks from the first on.
    FirstTask,
    /// As if the channel began with its last task.
    LastTask,
    /// The place in the stream is the address, which needs no instruction stream.
    Stream,
}

/// The cores' samples, and the tasks that give them meaning.
#[derive(Clone, Copy)]
pub(super) struct Geometry<'a> {
    pub(super) dataflow: &'a Dataflow,
    pub(super) cores: &'a [Sampled],
    /// The buffers of A, B and C.
    pub(super) arguments: [usize; 3],
}

impl<'a> Geometry<'a> {
    /// The first operand of which no core's buffer holds a rectangle laid out as `kernel` expects.
    pub(super) fn first_misfit(self, kernel: &StockKernel) -> Option<usize> {
        (0..3).find(|&operand| !self.is_tiled_for(kernel, operand))
    }

    fn is_tiled_for(self, kernel: &StockKernel, operand: usize) -> bool {
        let views = &[View::Stream, View::FirstTask, View::LastTask];
        self.samples(kernel, operand, views).any(|sample| {
            sample
                .pitch()
                .is_some_and(|pitch| sample.is_rectangle(pitch))
        })
    }

    /// The distances, in words, that the cores' buffers show between two lines of a host matrix.
    pub(super) fn pitches(self, kernel: &StockKernel, operand: usize) -> Vec<u64> {
        let mut pitches = Vec::new();
        for sample in self.samples(kernel, operand, &[View::FirstTask, View::LastTask]) {
            let is_new = |pitch: &u64| !pitches.contains(pitch) && sample.is_rectangle(*pitch);
            pitches.extend(sample.pitch().filter(is_new));
        }
        pitches
    }

    /// The first word, in its host buffer, of the buffer that a core uses after `turns` others.
    pub(super) fn origin(self, core: &Sampled, operand: usize, turns: u64) -> Option<u64> {
        let (channel, position) = core.start(operand, turns)?;
        self.locate(channel, position, View::FirstTask, operand)
    }

    /// The words that a shim channel moves in a launch.
    pub(super) fn words(self, channel: Endpoint) -> u64 {
        let script = self.dataflow.scripts.get(&channel);
        script.map_or(0, |script| script.words)
    }

    /// The tiles of C that a core makes in a launch.
    pub(super) fn c_tiles(self, core: &Sampled) -> usize {
        core.rhythm(2).map_or(0, |(channel, first, period)| {
            self.words(channel).saturating_sub(first).div_ceil(period) as usize
        })
    }

    fn samples(
        self,
        kernel: &StockKernel,
        operand: usize,
        views: &'static [View],
    ) -> impl Iterator<Item = Sample<'a>> + use<'a> {
        let tiling = kernel.tilings()[operand];
        let buffers = self
            .cores
            .iter()
            .flat_map(move |core| &core.places[operand]);
        buffers.flat_map(move |places| {
            views.iter().map(move |&view| Sample {
                geometry: self,
                places,
                tiling,
                operand,
                view,
            })
        })
    }

    /// The word of the buffer of `operand` at a position; `None` if it is of another buffer.
    fn locate(self, channel: Endpoint, position: u64, view: View, operand: usize) -> Option<u64> {
        let script = self.dataflow.scripts.get(&channel);
        let skipped = match view {
            View::Stream => return Some(position),
            View::FirstTask => 0,
            View::LastTask => script?.last_task_start(),
        };
        let HostWord { argument, index } = script?.locate(position.checked_add(skipped)?)?;
        (argument == self.arguments[operand]).then_some(index)
    }
}

/// One buffer of one core, under one tiling and one view.
struct Sample<'a> {
    geometry: Geometry<'a>,
    places: &'a [Place],
    tiling: Tiling,
    operand: usize,
    view: View,
}

impl Sample<'_> {
    fn address(&self, line: usize, word: usize) -> Option<u64> {
        let place = self.places[self
            .tiling
            .walk
            .address(line * self.tiling.line_words + word)];
        let (channel, position) = place.get()?;
        self.geometry
            .locate(channel, position, self.view, self.operand)
    }

    fn pitch(&self) -> Option<u64> {
        let pitch = self.address(1, 0)?.checked_sub(self.address(0, 0)?)?;
        (pitch >= self.tiling.line_words as u64).then_some(pitch)
    }

    fn is_rectangle(&self, pitch: u64) -> bool {
        let Some(origin) = self.address(0, 0) else {
            return false;
        };
        (0..self.tiling.lines).all(|line| {
            let start = (line as u64).saturating_mul(pitch).saturating_add(origin);
            (0..self.tiling.line_words)
                .all(|word| self.address(line, word) == start.checked_add(word as u64))
        })
    }
}
