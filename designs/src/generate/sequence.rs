//! The run-time sequence: the shim transfers that stream A and B in and C out.
//!
//! The array computes C in blocks: one tile for each core. A *strip* is a run of blocks along a
//! row of C, for which one transfer of A and one of B suffice. A *batch* is one or two strips,
//! one below the other, that share a transfer of C. Two batches are in flight at a time.

use std::ops::Range;

use super::IllegalDesign;
use super::blueprint::Blueprint;
use super::pattern::Pattern;
use super::wiring::Wiring;
use crate::dataflow::Endpoint;
use crate::registers::{Descriptor, Register, Task};
use crate::{Layout, Operation, Shape, StreamFormat, Target};

/// The packet id under which tokens travel to the NPU's controller.
pub(super) const CONTROLLER_ID: u8 = 15;

/// The most steps of a descriptor's iteration, and so the most blocks of a strip.
const MAX_STRIP: usize = 64;

/// The most transfers of one stream. It keeps a text file below [`crate::MAX_STREAM_BYTES`].
const MAX_TRANSFERS: usize = 1 << 19;

/// Consecutive batches start their descriptors at 0 and at this, in turn.
const SECOND_BANK: u8 = 8;

/// The blocks of C that one batch computes.
struct Batch {
    rows: Range<usize>,
    columns: Range<usize>,
}

/// One task on a shim's channel.
pub(super) struct Transfer {
    pub(super) endpoint: Endpoint,
    /// The data buffer, counted from 0.
    pub(super) argument: u32,
    pub(super) descriptor: Descriptor,
    pub(super) task: Task,
}

/// Every transfer and wait of one launch.
pub(super) fn transfers(
    blueprint: &Blueprint,
    wiring: &Wiring,
) -> Result<Vec<Operation>, IllegalDesign> {
    first_batches(blueprint, wiring, usize::MAX)
}

/// Those of so many batches. The first shows whether the descriptors hold them all.
pub(super) fn first_batches(
    blueprint: &Blueprint,
    wiring: &Wiring,
    count: usize,
) -> Result<Vec<Operation>, IllegalDesign> {
    let (shape, tile) = (blueprint.recipe.problem.shape, blueprint.recipe.tile);
    let too_large = |why: &str| {
        IllegalDesign::Shape(format!("{shape} is too large for the tile {tile}: {why}"))
    };
    let (down, across) = blocks(blueprint);
    let widest = across.min(MAX_STRIP);
    // Only a row-major C has a loop to spare for a second strip. The later choices are
    // for strides that are too long for a descriptor; `whole_array.py` stops at those sizes.
    let tallest = match blueprint.recipe.problem.c_layout {
        Layout::RowMajor => 2,
        Layout::ColumnMajor => 1,
    };
    for (height, width) in [(tallest, widest), (1, widest), (1, 1)] {
        let strips = down * across.div_ceil(width);
        if strips * 3 * usize::from(blueprint.columns) > MAX_TRANSFERS {
            let why = format!("it takes more than {MAX_TRANSFERS} transfers");
            return Err(too_large(&why));
        }
        let batches = spans(down, height).flat_map(|rows| {
            spans(across, width).map(move |columns| Batch {
                rows: rows.clone(),
                columns,
            })
        });
        if let Some(operations) = schedule(blueprint, wiring, batches.take(count)) {
            return Ok(operations);
        }
    }
    Err(too_large(
        "a shim descriptor steps over rows of at most 4 MiB, and at most 1023 of them at a time",
    ))
}

/// How many blocks C has, down and across.
fn blocks(blueprint: &Blueprint) -> (usize, usize) {
    let (shape, tile) = (blueprint.recipe.problem.shape, blueprint.recipe.tile);
    (
        shape.m / (tile.m * usize::from(blueprint.rows)),
        shape.n / (tile.n * usize::from(blueprint.columns)),
    )
}

fn spans(total: usize, each: usize) -> impl Iterator<Item = Range<usize>> {
    (0..total)
        .step_by(each)
        .map(move |start| start..total.min(start + each))
}

/// `None` if some transfer does not fit a descriptor.
fn schedule(
    blueprint: &Blueprint,
    wiring: &Wiring,
    batches: impl Iterator<Item = Batch>,
) -> Option<Vec<Operation>> {
    let wait_for_c = || {
        let wait = |&Endpoint { tile, channel }| Operation::Wait {
            tile,
            channel,
            columns: 1,
            rows: 1,
        };
        wiring.c.iter().map(wait)
    };
    let mut operations = Vec::new();
    for (index, batch) in batches.enumerate() {
        let first_id = if index % 2 == 0 { 0 } else { SECOND_BANK };
        let mut next_id = [first_id; Target::Npu2.columns() as usize];
        for (endpoint, argument, pattern) in patterns(blueprint, wiring, &batch) {
            let (descriptor, repeat) = pattern.for_shim(shim_descriptor(blueprint))?;
            let id = next_id.get_mut(usize::from(endpoint.tile.column))?;
            let task = Task {
                descriptor: *id,
                repeat,
                token: argument == 2,
            };
            *id += 1;
            operations.extend(
                Transfer {
                    endpoint,
                    argument,
                    descriptor,
                    task,
                }
                .operations(blueprint)?,
            );
        }
        // Once the batch before this one has returned its C, its descriptors are free again.
        if index > 0 {
            operations.extend(wait_for_c());
        }
    }
    operations.extend(wait_for_c());
    Some(operations)
}

/// A batch's transfers in the order of issue: (shim channel, data buffer, pattern).
fn patterns(
    blueprint: &Blueprint,
    wiring: &Wiring,
    batch: &Batch,
) -> Vec<(Endpoint, u32, Pattern)> {
    let problem = blueprint.recipe.problem;
    let (
        Shape {
            m: big_m,
            k: big_k,
            n: big_n,
        },
        Shape { m, k, n },
    ) = (problem.shape, blueprint.recipe.tile);
    let rows = usize::from(blueprint.rows);
    let (block_m, block_n) = (rows * m, usize::from(blueprint.columns) * n);
    let (width, steps) = (batch.columns.len(), big_k / k);
    let a_rows = block_m / wiring.a.len();
    let input = |start, loops| Pattern {
        element_bytes: problem.dtype_in.bytes(),
        start,
        loops,
    };
    let output = |start, loops| Pattern {
        element_bytes: problem.dtype_out.bytes(),
        start,
        loops,
    };

    let mut patterns = Vec::new();
    for column in 0..usize::from(blueprint.columns) {
        let (y, x) = (
            batch.rows.start * block_m,
            batch.columns.start * block_n + column * n,
        );
        let c = match problem.c_layout {
            Layout::RowMajor => output(
                y * big_n + x,
                [
                    (batch.rows.len(), block_m * big_n),
                    (width, block_n),
                    (block_m, big_n),
                    (n, 1),
                ],
            ),
            Layout::ColumnMajor => output(
                x * big_m + y,
                [(width, block_n * big_m), (rows, m), (n, big_m), (m, 1)],
            ),
        };
        let b = match problem.b_layout {
            Layout::RowMajor => input(
                x,
                [(width, block_n), (steps, k * big_n), (k, big_n), (n, 1)],
            ),
            Layout::ColumnMajor => input(
                x * big_k,
                [(width, block_n * big_k), (steps, k), (n, big_k), (k, 1)],
            ),
        };
        patterns.push((wiring.c[column], 2, c));
        for block_row in batch.rows.clone() {
            if let Some(&endpoint) = wiring.a.get(column) {
                let start = (block_row * block_m + column * a_rows) * big_k;
                let a = input(start, [(width, 0), (steps, k), (a_rows, big_k), (k, 1)]);
                patterns.push((endpoint, 0, a));
            }
            patterns.push((wiring.b[column], 1, b));
        }
    }
    patterns
}

/// An empty descriptor with the bus settings that the toolchain of the stream's format chose.
pub(super) fn shim_descriptor(blueprint: &Blueprint) -> Descriptor {
    Descriptor {
        valid: true,
        burst: match blueprint.recipe.target {
            Target::Npu1 => 2,
            Target::Npu2 => 3,
        },
        cache: match blueprint.recipe.format {
            StreamFormat::V0_1 => 2,
            StreamFormat::V1_0 | StreamFormat::Legacy => 0,
        },
        ..Descriptor::default()
    }
}

impl Transfer {
    /// Writes the descriptor, points it into its buffer and queues it.
    pub(super) fn operations(&self, blueprint: &Blueprint) -> Option<Vec<Operation>> {
        let (Endpoint { tile, channel }, id) = (self.endpoint, self.task.descriptor);
        // The toolchains that wrote format 1.0 left the whole address to the patch.
        let base = match blueprint.recipe.format {
            StreamFormat::V1_0 => 0,
            StreamFormat::V0_1 | StreamFormat::Legacy => self.descriptor.base,
        };
        let mut operations = vec![
            Descriptor {
                base,
                ..self.descriptor
            }
            .write(tile, id)?,
            Operation::Patch {
                address: Register::Descriptor { id, word: 1 }.address(tile),
                argument: self.argument,
                offset: 4 * self.descriptor.base,
            },
        ];
        let controller_mask = match blueprint.recipe.format {
            StreamFormat::V0_1 => Some(0x1F00),
            StreamFormat::V1_0 => Some(0xF00),
            StreamFormat::Legacy => None,
        };
        if let Some(mask) = controller_mask.filter(|_| self.task.token) {
            operations.push(Operation::MaskedWrite {
                address: Register::ChannelControl(channel).address(tile),
                value: u32::from(CONTROLLER_ID) << 8,
                mask,
            });
        }
        operations.push(Register::TaskQueue(channel).write(tile, self.task.encode()));
        Some(operations)
    }
}
