//! The vector code of a generated kernel: a block of 2 x 2 micro-tiles of C, along all of k.
//!
//! A core has no interlocks, so each instruction is placed by the cycle in which its result must
//! land. A load lands exactly when it is due and holds no register before that, so the steps
//! along k overlap fully with one set of registers.

use super::blueprint::Blueprint;
use super::timeline::{Timed, Timeline};
use crate::program::MultiplyWord;
use crate::{Dtype, Layout, Shape, Target};

/// The latencies of a load, of one that widens, and of a shuffle or a broadcast.
const LOAD: i32 = 7;
const WIDENING_LOAD: i32 = 9;
const MOVE: i32 = 2;

/// The kernel for one recipe. Its code reads two rows of A through p0 and p1 and two columns of B
/// through p2 and p3, whose step along k is in m1. It loads C through p4 and p5, and stores it
/// through p6 and p7. It owns r0 to r11, r29, s0 and the vector registers.
pub(super) struct Kernel {
    target: Target,
    dtype_in: Dtype,
    dtype_out: Dtype,
    /// A column-major B comes in micro-tiles that are transposed.
    transposes: bool,
    /// The sizes of a micro-tile of A, B and C.
    pub(super) bytes: [usize; 3],
    /// `None` where the matrix product is built of products lane by lane.
    word: Option<MultiplyWord>,
}

/// One step along k.
struct Step {
    period: i32,
    instructions: Vec<Timed>,
    /// When each accumulator is first and last multiplied into.
    uses: [(i32, i32); 4],
}

impl Kernel {
    /// `None` for block floats and for a column-major C, which have no kernel.
    pub(super) fn of(blueprint: &Blueprint) -> Option<Self> {
        let (recipe, Shape { m, k, n }) = (blueprint.recipe, blueprint.micro_tile);
        let problem = recipe.problem;
        let [narrow, wide] = [problem.dtype_in, problem.dtype_out].map(Dtype::bytes);
        (!recipe.bfp16 && problem.c_layout == Layout::RowMajor).then(|| Self {
            target: recipe.target,
            dtype_in: problem.dtype_in,
            dtype_out: problem.dtype_out,
            transposes: problem.b_layout == Layout::ColumnMajor,
            bytes: [m * k * narrow, k * n * narrow, m * n * wide],
            word: MultiplyWord::of_matrices(recipe.target, problem.dtype_in),
        })
    }

    /// The most that one load or store moves.
    pub(super) const fn port_bytes(&self) -> usize {
        match self.target {
            Target::Npu1 => 32,
            Target::Npu2 => 64,
        }
    }

    /// The registers that are set once, with their values. Sums wrap, and floats round down.
    pub(super) fn constants(&self) -> Vec<(String, i32)> {
        const LANE_BY_LANE: i32 = 60;
        // A shuffle's mode names the rows, columns and element size that it transposes.
        let [of_4_by_4, of_4_by_8, of_8_by_4, of_8_by_8, of_bytes] = [39, 29, 28, 52, 35];
        let transposing_b = match (self.target, self.dtype_in) {
            (_, Dtype::I8) => of_bytes,
            (Target::Npu1, Dtype::I16) => of_4_by_4,
            (Target::Npu1, _) => of_4_by_8,
            (Target::Npu2, Dtype::I16) => of_8_by_4,
            (Target::Npu2, _) => of_8_by_8,
        };
        let word = self.word.map_or(LANE_BY_LANE, |word| word.0);
        let mut constants = vec![("r8", word), ("r9", transposing_b)];
        constants.extend([("s0", 0), ("crSat", 0), ("crRnd", 0)]);
        if self.target == Target::Npu2 {
            let wide_sums = i32::from(self.dtype_in == Dtype::I16);
            constants.extend([("crUPSMode", wide_sums), ("crSRSMode", wide_sums)]);
            constants.extend([("upsSign1", 1), ("srsSign1", 1)]);
        }
        let mut constants: Vec<_> =
            (constants.iter().map(|&(r, value)| (r.into(), value))).collect();
        if self.word.is_none() {
            constants.extend((0..8).map(|lane| (format!("r{lane}"), lane)));
            constants.extend([("r10".into(), of_4_by_8), ("r11".into(), of_8_by_8 + 1)]);
            constants.push(("r29".into(), of_8_by_4));
        }
        constants
    }

    /// Adds the products of `steps` micro-tiles of A and B to the block of C.
    pub(super) fn block(&self, steps: usize) -> Timeline {
        let step = match self.word {
            Some(_) => self.matrix_step(),
            None => self.lanewise_step(),
        };
        let mut timeline = Timeline::default();
        let last_step = timeline.repeat(&step.instructions, step.period, steps);
        // A multiply reads its accumulator late, and a float's result is slower on npu1.
        let (late, latency) = match (self.target, self.dtype_in.is_float()) {
            (Target::Npu1, false) => (2, 5),
            (Target::Npu1, true) => (2, 6),
            (Target::Npu2, _) => (3, 6),
        };
        let mut next_load = i32::MAX;
        for (index, (first_use, _)) in step.uses.into_iter().enumerate().rev() {
            for (load, _) in self.accumulator_moves(index).into_iter().rev() {
                let wait = if load.contains("ups") {
                    WIDENING_LOAD
                } else {
                    LOAD
                };
                next_load = timeline.put_before((first_use + late - wait).min(next_load), load);
            }
        }
        for (index, (_, last_use)) in step.uses.into_iter().enumerate() {
            for (_, store) in self.accumulator_moves(index) {
                timeline.put_after(last_step + last_use + latency, store);
            }
        }
        timeline
    }

    /// Four multiplies, of A in x0 and x1 by B in x2 and x3.
    fn matrix_step(&self) -> Step {
        // For each of those, its load slot and when it lands: after the last use of the value
        // before, and with room in the slot for two loads each.
        let landings = match self.transposes {
            false => [('b', -1), ('a', 2), ('a', 0), ('b', 1)],
            true => [('a', 0), ('b', 1), ('a', -2), ('b', -1)],
        };
        let mut instructions = Vec::new();
        for (index, (slot, landing)) in landings.into_iter().enumerate() {
            // Where one slot is enough, the other is left to C.
            let slot = if self.bytes[1] <= self.port_bytes() {
                'b'
            } else {
                slot
            };
            let is_transposed = index >= 2 && self.transposes;
            let raw = if is_transposed { index + 2 } else { index };
            instructions.extend(self.load(slot, index, raw, landing));
            if is_transposed {
                instructions.push((landing, format!("vshuffle x{index}, x{raw}, x{raw}, r9")));
            }
        }
        instructions.extend((0..4).map(|index| self.multiply(index as i32, index)));
        Step {
            period: 4,
            instructions,
            uses: [0, 1, 2, 3].map(|time| (time, time)),
        }
    }

    /// npu2 multiplies bf16 only lane by lane. So each of the eight columns of A, in x4 and x5, is
    /// spread over the 32 lanes of C, and so is the row of B that goes with it, in x6 to x9.
    fn lanewise_step(&self) -> Step {
        let mut instructions = Vec::new();
        let a_ready = if self.transposes { [-4, -1] } else { [-2, -1] };
        for (side, ready) in a_ready.into_iter().enumerate() {
            let (a, b) = (4 + side, 6 + 2 * side);
            instructions.extend(self.load('a', side, a, ready));
            instructions.push((ready, format!("vshuffle x{a}, x{a}, x{a}, r10")));
            if self.transposes {
                let landing = [-6, -3][side];
                instructions.extend(self.load('b', 2 + side, 10, landing));
                instructions.push((landing, format!("vshuffle x{b}, x10, x11, r9")));
                instructions.push((landing + 1, format!("vshuffle x{}, x10, x11, r11", b + 1)));
            } else {
                instructions.extend(self.load('b', 2 + side, b, [1, 3][side]));
            }
        }
        for k in 0..8 {
            let (time, half, row) = (4 * k, k / 4, k % 4);
            instructions.extend([
                (time, format!("vextbcstshfl.64 x0, x4, r{k}, r29")),
                (time + 1, format!("vextbcst.128 x2, x{}, #{row}", 6 + half)),
                (time + 2, format!("vextbcst.128 x3, x{}, #{row}", 8 + half)),
                (time + 3, format!("vextbcstshfl.64 x1, x5, r{k}, r29")),
            ]);
            instructions
                .extend((0..4).map(|index| self.multiply(time + 1 + MOVE + index as i32, index)));
        }
        Step {
            period: if self.transposes { 38 } else { 34 },
            instructions,
            uses: [3, 4, 5, 6].map(|time| (time, time + 28)),
        }
    }

    /// Loads the next micro-tile at a pointer into x`register` and on, to be whole at `landing`.
    fn load(&self, slot: char, pointer: usize, register: usize, landing: i32) -> Vec<Timed> {
        let bytes = self.bytes[pointer / 2];
        let piece = bytes.min(self.port_bytes());
        let pieces = bytes / piece;
        let load = |index: usize| {
            let name = match piece {
                32 => format!("{}{register}", ["wl", "wh"][index]),
                _ => format!("x{}", register + index),
            };
            let step = match pointer >= 2 && index + 1 == pieces {
                true => "m1".into(),
                false => format!("#{piece}"),
            };
            let time = landing - LOAD - (pieces - 1 - index) as i32;
            (time, format!("vld{slot} {name}, [p{pointer}], {step}"))
        };
        (0..pieces).map(load).collect()
    }

    fn multiply(&self, time: i32, index: usize) -> Timed {
        let (kind, sum) = match (self.target, self.dtype_in.is_float()) {
            (Target::Npu1, false) => ("vmac", "cm"),
            (Target::Npu1, true) => ("vmac.f", "bml"),
            (Target::Npu2, false) => ("vmac", "dm"),
            (Target::Npu2, true) => ("vmac.f", "dm"),
        };
        let (a, b) = (index / 2, 2 + index % 2);
        (
            time,
            format!("{kind} {sum}{index}, {sum}{index}, x{a}, x{b}, r8"),
        )
    }

    /// The loads that fill an accumulator from C, each with the store that puts that part back.
    fn accumulator_moves(&self, index: usize) -> Vec<(String, String)> {
        let port = self.port_bytes();
        let lane_bits = if self.dtype_in == Dtype::I16 { 64 } else { 32 };
        let out_bits = 8 * self.dtype_out.bytes();
        let growth = lane_bits / out_bits;
        let parts: &[&str] = match (self.target, growth) {
            (Target::Npu1, 1) => &["amll", "amlh", "amhl", "amhh"],
            (Target::Npu1, 2) => &["bml", "bmh"],
            (Target::Npu1, _) => &["cm"],
            (Target::Npu2, 1) => &["bmll", "bmlh", "bmhl", "bmhh"],
            (Target::Npu2, 2) => &["cml", "cmh"],
            (Target::Npu2, _) => &["dm"],
        };
        let (widen, narrow, [up, down]) = match self.target {
            _ if growth == 1 => (String::new(), String::new(), ["", ""]),
            _ if self.dtype_out == Dtype::Bf16 => {
                (".conv.fp32.bf16".into(), ".conv.bf16.fp32".into(), ["", ""])
            }
            Target::Npu1 => (
                format!(".ups.s{lane_bits}.s{out_bits}"),
                format!(".srs.s{out_bits}.s{lane_bits}"),
                ["s0, ", "s0, "],
            ),
            Target::Npu2 => (
                format!(".ups.{growth}x"),
                format!(".srs.{growth}x"),
                ["s0, upsSign1, ", "s0, srsSign1, "],
            ),
        };
        let (from, to) = (4 + index / 2, 6 + index / 2);
        let moves = parts[..self.bytes[2] / port].iter().map(|part| {
            (
                format!("vlda{widen} {part}{index}, {up}[p{from}], #{port}"),
                format!("vst{narrow} {part}{index}, {down}[p{to}], #{port}"),
            )
        });
        moves.collect()
    }
}
