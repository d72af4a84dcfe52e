//! One tile of C in the making: zeroed, added to once for each k-tile, then stored.

use designs::{Dtype, Layout, Rounding};

use super::multiply::{self, BLOCK_COLUMNS, Operands, halves};
use super::{StockKernel, Tiling, narrow};
use crate::copy::{Copying, Word};

/// How integers are multiplied and summed. All but the first are injected faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Wrapping,
    UnsignedInputs,
    /// The partial sum is clamped to the output type after each k-tile.
    Saturating,
}

/// The settings of a core that its buffers do not show.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Numerics {
    pub(crate) rounding: Rounding,
    pub(crate) arithmetic: Arithmetic,
}

/// The partial sums of one core, with room to unpack its operands.
///
/// The real kernel keeps the sums in its C buffer. Here they stay 32 bits wide and row-major,
/// and are narrowed in place after each k-tile, which gives the same values.
pub(crate) struct Accumulator {
    kernel: StockKernel,
    numerics: Numerics,
    tilings: [Tiling; 3],
    /// Lanes along k, and the padded row length of `b` and `sums`.
    depth: usize,
    width: usize,
    /// The tile being unpacked or stored, line by line.
    lines: Vec<Word>,
    a: Vec<u32>,
    b: Vec<u32>,
    b_transposed: Vec<u32>,
    sums: Vec<u32>,
}

impl Accumulator {
    pub(crate) fn new(kernel: StockKernel, numerics: Numerics) -> Self {
        let tile = kernel.tile;
        let depth = if kernel.dtype_in.is_float() {
            tile.k
        } else {
            tile.k / 2
        };
        let width = tile.n.next_multiple_of(BLOCK_COLUMNS);
        Self {
            kernel,
            numerics,
            tilings: kernel.tilings(),
            depth,
            width,
            lines: Vec::new(),
            a: vec![0; tile.m * depth],
            b: vec![0; depth * width],
            b_transposed: vec![0; tile.n * depth],
            sums: vec![0; tile.m * width],
        }
    }

    pub(crate) fn zero(&mut self) {
        self.sums.fill(0);
    }

    /// Adds the product of a core's A and B buffers.
    pub(crate) fn add_product(&mut self, a: &[Word], b: &[Word]) {
        let StockKernel {
            dtype_in,
            dtype_out,
            bfp16,
            ..
        } = self.kernel;
        let Numerics {
            rounding,
            arithmetic,
        } = self.numerics;
        self.untile(0, a);
        to_lanes(self.lines.as_flattened(), dtype_in, &mut self.a);
        self.untile(1, b);
        self.unpack_b();
        if bfp16 {
            narrow::rows_to_bfp16(&mut self.a, rounding);
            narrow::columns_to_bfp16(&mut self.b, self.width, rounding);
        }
        let operands = Operands {
            a: &self.a,
            b: &self.b,
            depth: self.depth,
            width: self.width,
            float: dtype_in.is_float(),
        };
        match arithmetic {
            Arithmetic::Wrapping => multiply::accumulate(&operands, &mut self.sums),
            _ => accumulate_wrongly(&operands, &mut self.sums, &self.kernel, arithmetic),
        }
        if dtype_out == Dtype::Bf16 {
            narrow::to_bf16(&mut self.sums, rounding);
        }
    }

    /// Writes the sums to a core's C buffer.
    pub(crate) fn store(&mut self, c: &mut [Word]) {
        let tiling = self.tilings[2];
        self.lines.resize(tiling.words(), Word::default());
        match self.kernel.dtype_out {
            Dtype::I8 => self.narrow_into_lines(|sum| [sum as u8]),
            Dtype::I16 => self.narrow_into_lines(|sum| (sum as u16).to_le_bytes()),
            Dtype::Bf16 => self.narrow_into_lines(|sum| ((sum >> 16) as u16).to_le_bytes()),
            Dtype::I32 | Dtype::F32 => self.narrow_into_lines(u32::to_le_bytes),
        }
        tiling.walk.scatter(c, 0, &self.lines);
    }

    fn narrow_into_lines<const BYTES: usize>(&mut self, narrow: impl Fn(u32) -> [u8; BYTES]) {
        let elements = self.lines.as_flattened_mut().as_chunks_mut::<BYTES>().0;
        let tile = self.kernel.tile;
        for (row, sums) in self.sums.chunks_exact(self.width).enumerate() {
            let sums = sums[..tile.n].iter().map(|&sum| narrow(sum));
            match self.kernel.c_layout {
                Layout::RowMajor => elements[row * tile.n..]
                    .iter_mut()
                    .zip(sums)
                    .for_each(assign),
                Layout::ColumnMajor => elements[row..]
                    .iter_mut()
                    .step_by(tile.m)
                    .zip(sums)
                    .for_each(assign),
            }
        }
    }

    fn untile(&mut self, operand: usize, buffer: &[Word]) {
        let tiling = self.tilings[operand];
        self.lines.resize(tiling.words(), Word::default());
        tiling.walk.gather(buffer, 0, &mut self.lines);
    }

    fn unpack_b(&mut self) {
        let (dtype, bytes) = (self.kernel.dtype_in, self.lines.as_flattened());
        let rows = self.b.chunks_exact_mut(self.width);
        if self.kernel.b_layout == Layout::ColumnMajor {
            to_lanes(bytes, dtype, &mut self.b_transposed);
            for (lane, row) in rows.enumerate() {
                let column = self.b_transposed[lane..].iter().step_by(self.depth);
                row.iter_mut().zip(column.copied()).for_each(assign);
            }
            return;
        }
        for (row, bytes) in rows.zip(bytes.chunks_exact(bytes.len() / self.depth)) {
            let (even, odd) = bytes.split_at(bytes.len() / 2);
            match dtype {
                Dtype::I8 => {
                    let lanes = even
                        .iter()
                        .zip(odd)
                        .map(|(&even, &odd)| i8_lane([even, odd]));
                    row.iter_mut().zip(lanes).for_each(assign);
                }
                Dtype::I16 => {
                    let lanes = u16s(even)
                        .zip(u16s(odd))
                        .map(|(even, odd)| even | odd << 16);
                    row.iter_mut().zip(lanes).for_each(assign);
                }
                _ => to_lanes(bytes, dtype, row),
            }
        }
    }
}

fn assign<T>((place, value): (&mut T, T)) {
    *place = value;
}

fn u16s(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&pair| u32::from(u16::from_le_bytes(pair)))
}

fn i8_lane(pair: [u8; 2]) -> u32 {
    let [low, high] = pair.map(|byte| u32::from(byte as i8 as u16));
    low | high << 16
}

/// Converts elements that are neighbours along k.
fn to_lanes(bytes: &[u8], dtype: Dtype, lanes: &mut [u32]) {
    let lanes = lanes.iter_mut();
    match dtype {
        Dtype::I8 => lanes
            .zip(bytes.as_chunks().0.iter().copied().map(i8_lane))
            .for_each(assign),
        Dtype::I16 => lanes
            .zip(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes))
            .for_each(assign),
        _ => lanes
            .zip(u16s(bytes).map(|bits| bits << 16))
            .for_each(assign),
    }
}

/// The integer product under a faulty arithmetic, through exact 64-bit sums.
fn accumulate_wrongly(
    operands: &Operands,
    sums: &mut [u32],
    kernel: &StockKernel,
    arithmetic: Arithmetic,
) {
    let (input_mask, largest) = match arithmetic {
        Arithmetic::UnsignedInputs => ((1 << (8 * kernel.dtype_in.bytes())) - 1, i64::MAX),
        _ => (-1, (1 << (8 * kernel.dtype_out.bytes() - 1)) - 1),
    };
    let values = |lane| halves(lane).map(|half| i64::from(half) & input_mask);
    let rows = operands
        .a
        .chunks_exact(operands.depth)
        .zip(sums.chunks_exact_mut(operands.width));
    for (a_row, sums) in rows {
        let mut exact: Vec<i64> = sums.iter().map(|&sum| i64::from(sum as i32)).collect();
        for (&a, b_row) in a_row.iter().zip(operands.b.chunks_exact(operands.width)) {
            let [a0, a1] = values(a);
            for (exact, &b) in exact.iter_mut().zip(b_row) {
                let [b0, b1] = values(b);
                *exact += a0 * b0 + a1 * b1;
            }
        }
        let clamped = exact
            .into_iter()
            .map(|exact| exact.clamp(-largest - 1, largest) as u32);
        sums.iter_mut().zip(clamped).for_each(assign);
    }
}
