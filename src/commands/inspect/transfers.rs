//! The stream's transfers, as `dma_memcpy_nd` would state them.

use designs::Problem;
use designs::transfers::{self, Transfer};
use serde::Serialize;
use sim::Analysis;

use crate::console::{Console, say};

#[derive(Serialize)]
pub(super) struct TransferKeys {
    argument: usize,
    /// `None` unless the design is known to be a product.
    matrix: Option<char>,
    tile: [u8; 2],
    channel: String,
    task: usize,
    descriptor: u8,
    element_bytes: u64,
    offset: u64,
    sizes: [u64; 4],
    strides: [u64; 4],
    times: u64,
}

/// Prints a line for each transfer, and returns the same for the record.
pub(super) fn list(analysis: &Analysis, console: &Console) -> Vec<TransferKeys> {
    let operands = analysis.product.as_ref().ok().map(|product| {
        let Problem {
            dtype_in,
            dtype_out,
            ..
        } = product.problem;
        product
            .arguments
            .into_iter()
            .zip([('A', dtype_in), ('B', dtype_in), ('C', dtype_out)])
    });
    let mut label = "transfers";
    let describe = |transfer: Transfer| {
        let operand = operands
            .clone()
            .and_then(|mut all| Some(all.find(|&(buffer, _)| buffer == transfer.buffer)?.1));
        let it = operand.map_or(transfer, |(_, dtype)| transfer.in_elements(dtype.bytes()));
        let (name, unit) = match operand {
            Some((name, dtype)) if it.element_bytes == dtype.bytes() as u64 => {
                (name.into(), dtype.to_string())
            }
            Some((name, _)) => (name.into(), "32-bit words".into()),
            None => (format!("buffer {}", it.buffer), "32-bit words".into()),
        };
        let Transfer {
            channel,
            task,
            descriptor,
            ..
        } = it;
        say!(
            console,
            "{:<10} {name} in {unit}: {it}; {channel}, task {task}, descriptor {descriptor}",
            std::mem::take(&mut label)
        );
        TransferKeys {
            argument: it.buffer,
            matrix: operand.map(|(name, _)| name),
            tile: [channel.tile.column, channel.tile.row],
            channel: channel.channel.to_string(),
            task,
            descriptor,
            element_bytes: it.element_bytes,
            offset: it.offset,
            sizes: it.sizes,
            strides: it.strides,
            times: it.times,
        }
    };
    transfers::of(analysis.dataflow())
        .into_iter()
        .map(describe)
        .collect()
}
