//! What each buffer holds at the start of a launch, and the way to and from the device.

use std::borrow::Cow;
use std::collections::BTreeMap;

use designs::registers::Direction;
use measure::Result;

use super::expectation::Expectation;
use super::plan::{BufferInfo, RawPlan};
use super::usage;
use crate::loaded::Loaded;

/// Each is at least as long as the design's use of it. What lies beyond that stays on the host.
pub(super) struct Contents<'a>(Vec<(BufferInfo, Cow<'a, [u8]>)>);

impl RawPlan {
    /// The inputs, filled up with zeros. An output with no input is poisoned, if it is expected.
    pub(super) fn contents<'a>(
        &self,
        inputs: &[(usize, &'a [u8])],
        expectations: &[Expectation],
    ) -> Contents<'a> {
        let start = |&buffer: &BufferInfo| {
            let input = inputs.iter().find(|it| it.0 == buffer.index).map(|it| it.1);
            let expectation = expectations.iter().find(|it| it.buffer == buffer.index);
            let length = buffer.bytes.max(expectation.map_or(0, Expectation::bytes));
            let mut bytes = Cow::Borrowed(input.unwrap_or_default());
            if bytes.len() < length {
                bytes.to_mut().resize(length, 0);
            }
            if let (Some(expectation), None, false) = (expectation, input, buffer.read) {
                let (direction, words) = (Some(Direction::S2mm), buffer.bytes / 4);
                let written = usage::touched(self.dataflow(), buffer.index, direction, words);
                expectation.poison(bytes.to_mut(), &written);
            }
            (buffer, bytes)
        };
        Contents(self.buffers.iter().map(start).collect())
    }
}

impl Contents<'_> {
    pub(super) fn of(&self, index: usize) -> &[u8] {
        let found = self.0.iter().find(|(buffer, _)| buffer.index == index);
        found.map_or(&[], |(_, bytes)| bytes)
    }

    /// Puts `all` buffers on the device, or only those that a launch changes.
    pub(super) fn write(&self, loaded: &mut Loaded, all: bool) -> Result<()> {
        let mut due = self.0.iter().filter(|(buffer, _)| all || buffer.written);
        due.try_for_each(|(buffer, bytes)| {
            loaded.npu.write(buffer.index, 0, &bytes[..buffer.bytes])
        })
    }

    /// The buffers that a launch changes, as it left them.
    pub(super) fn read(&self, loaded: &mut Loaded) -> Result<BTreeMap<usize, Vec<u8>>> {
        let written = self.0.iter().filter(|(buffer, _)| buffer.written);
        let read = |(buffer, start): &(BufferInfo, Cow<[u8]>)| {
            let mut bytes = start.to_vec();
            loaded
                .npu
                .read(buffer.index, 0, &mut bytes[..buffer.bytes])?;
            Ok((buffer.index, bytes))
        };
        written.map(read).collect()
    }
}
