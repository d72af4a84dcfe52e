//! The caller's buffers as host memory. The shims read and write them in place.

use designs::dataflow::{Endpoint, TraceRegion};

use crate::Failure;
use crate::array::{Host, Transfer};
use crate::copy::{Copying, Word};

pub(crate) struct Buffers<'a, 'b>(pub(crate) &'a mut [&'b mut [u8]]);

impl Buffers<'_, '_> {
    /// Puts `packets` at the start of `region`.
    pub(crate) fn store_trace(
        &mut self,
        region: TraceRegion,
        packets: &[u8],
    ) -> Result<(), Failure> {
        let start = region.offset as usize;
        if !packets.is_empty() {
            self.span(
                region.channel,
                region.argument,
                start,
                start + packets.len(),
            )?
            .copy_from_slice(packets);
        }
        Ok(())
    }

    /// The bytes `start..reach` of a buffer, which a descriptor of `endpoint` touches.
    fn span(
        &mut self,
        endpoint: Endpoint,
        argument: usize,
        start: usize,
        reach: usize,
    ) -> Result<&mut [u8], Failure> {
        let buffer = self
            .0
            .get_mut(argument)
            .map_or(&mut [][..], |buffer| buffer);
        let size = buffer.len() as u64;
        buffer.get_mut(start..reach).ok_or(Failure::OutOfBounds {
            endpoint,
            argument,
            reach: reach as u64,
            size,
        })
    }

    fn words(&mut self, transfer: &Transfer) -> Result<&mut [Word], Failure> {
        let Transfer {
            endpoint,
            argument,
            base,
            reach,
            ..
        } = *transfer;
        Ok(self
            .span(endpoint, argument, 4 * base, 4 * reach)?
            .as_chunks_mut()
            .0)
    }
}

impl Host for Buffers<'_, '_> {
    fn read(&mut self, transfer: &Transfer, words: &mut [Word]) -> Result<(), Failure> {
        transfer
            .walk
            .gather(self.words(transfer)?, transfer.done, words);
        Ok(())
    }

    fn write(&mut self, transfer: &Transfer, words: &[Word]) -> Result<(), Failure> {
        transfer
            .walk
            .scatter(self.words(transfer)?, transfer.done, words);
        Ok(())
    }
}
