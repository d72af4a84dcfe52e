//! Plants a fault: in the cores' arithmetic, or in the buffers before and after a launch.

use std::ops::Range;

use designs::Layout;
use designs::dataflow::Dataflow;
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use super::kind::Fault;
use super::result::{Block, Product, transpose};
use crate::analysis::Model;
use crate::array::Array;
use crate::kernel::Arithmetic;
use crate::processor::{MatmulCore, ModelledCores, Slip};
use crate::{Analysis, Failure, StockKernel};

const B: usize = 1;
const C: usize = 2;

/// The host's cache line, in bytes.
const LINE: usize = 64;

/// What [`Fault::Scaled`] multiplies by: the error once seen in a bf16 design that passed.
const SCALE: f64 = 1.08;

/// One fault, and what it has to remember between launches.
pub(crate) struct FaultInjector {
    fault: Fault,
    seed: u64,
    model: Model,
    kernel: StockKernel,
    /// C as it was before the launch.
    c_before: Vec<u8>,
    /// B as the caller gave it, while the launch sees it transposed.
    b_given: Vec<u8>,
    last_result: Vec<u8>,
    /// The bytes of C that the next read gets from `c_before`.
    stale: Option<Range<usize>>,
}

impl FaultInjector {
    /// Plants it in `cores` if it belongs there. Refuses one that cannot apply.
    pub(crate) fn new(
        fault: Fault,
        seed: u64,
        analysis: &Analysis,
        cores: Option<&mut ModelledCores>,
    ) -> Result<Self, Failure> {
        let inapplicable =
            |why| Failure::InapplicableFault(format!("the fault {fault} needs {why}"));
        let model = analysis
            .model()
            .map_err(|why| inapplicable(format!("a stock matmul, but {why}")))?;
        let kernel = analysis.declared.overriding(model.kernel);
        fault.check(model, &kernel)?;
        match (fault, cores) {
            (_, None) if fault.needs_model() => {
                return Err(inapplicable("modelled cores".to_owned()));
            }
            (Fault::Unsigned, Some(cores)) => {
                cores.numerics.arithmetic = Arithmetic::UnsignedInputs
            }
            (Fault::Saturate, Some(cores)) => cores.numerics.arithmetic = Arithmetic::Saturating,
            (Fault::I16AsBf16, Some(cores)) => {
                cores.kernel = kernel.reinterpreted().unwrap_or(kernel)
            }
            _ => {}
        }
        Ok(Self {
            fault,
            seed,
            model: model.clone(),
            kernel,
            c_before: Vec::new(),
            b_given: Vec::new(),
            last_result: Vec::new(),
            stale: None,
        })
    }

    /// A number below `count` that depends only on the seed and on `purpose`.
    fn pick(&self, purpose: u64, count: usize) -> usize {
        let mut numbers = SplitMix64::seed_from_u64(self.seed);
        let number = (0..=purpose).fold(0, |_, _| numbers.next_u64());
        (number % count.max(1) as u64) as usize
    }

    /// Two different numbers below `count`, which is at least 2.
    fn pick_two(&self, count: usize) -> [usize; 2] {
        let first = self.pick(0, count);
        [first, (first + 1 + self.pick(1, count - 1)) % count]
    }

    /// Prepares a launch.
    pub(crate) fn before(
        &mut self,
        array: &mut Array,
        buffers: &mut [&mut [u8]],
    ) -> Result<(), Failure> {
        let (model, problem) = (&self.model, self.model.problem);
        let sizes = problem.operand_bytes();
        if (0..3).any(|operand| {
            buffers
                .get(operand)
                .is_none_or(|buffer| buffer.len() < sizes[operand])
        }) {
            return Err(Failure::InapplicableFault(format!(
                "a fault needs buffers that hold the design's whole {} product",
                problem.shape
            )));
        }
        self.c_before = buffers[C][..sizes[C]].to_vec();
        match self.fault {
            Fault::BLayout => {
                // Afterwards the design's own layout gives it what the other layout would have.
                let lines = if problem.b_layout == Layout::RowMajor {
                    problem.shape.n
                } else {
                    problem.shape.k
                };
                self.b_given = buffers[B][..sizes[B]].to_vec();
                transpose(
                    &self.b_given,
                    lines,
                    problem.dtype_in.bytes(),
                    &mut buffers[B][..sizes[B]],
                );
            }
            Fault::KDropped | Fault::KDoubled => {
                let working = model.cores.iter().zip(&model.c_tiles);
                let working: Vec<_> = working.filter(|(_, tiles)| **tiles > 0).collect();
                if let Some((ports, tiles)) = working.get(self.pick(0, working.len()))
                    && let Some(core) = array.processor::<MatmulCore>(ports.tile())
                {
                    let times = if self.fault == Fault::KDropped { 0 } else { 2 };
                    core.slip = Some(Slip {
                        after_tiles: self.pick(1, **tiles),
                        step: self.pick(2, model.steps()),
                        times,
                    });
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Gives the caller its inputs back, however the launch ended.
    pub(crate) fn restore(&mut self, buffers: &mut [&mut [u8]]) {
        let given = std::mem::take(&mut self.b_given);
        buffers[B][..given.len()].copy_from_slice(&given);
    }

    /// Spoils the result of a launch that completed.
    pub(crate) fn after(
        &mut self,
        dataflow: &Dataflow,
        buffers: &mut [&mut [u8]],
    ) -> Result<(), Failure> {
        let (shape, kernel, c) = (self.model.problem.shape, &self.kernel, &mut *buffers[C]);
        let traces = dataflow.traces.iter().filter(|trace| trace.argument == C);
        let used = traces
            .map(|trace| (trace.offset + trace.bytes) as usize)
            .fold(self.c_before.len(), usize::max);
        let (length, right) = (self.c_before.len(), c[..self.c_before.len()].to_vec());
        if self.fault == Fault::Overrun {
            let beyond = c
                .get_mut(used..)
                .filter(|beyond| !beyond.is_empty())
                .ok_or_else(|| {
                    Failure::InapplicableFault(
                        "the fault overrun needs room after C in its buffer".to_owned(),
                    )
                })?;
            beyond.iter_mut().take(LINE).for_each(|byte| *byte = !*byte);
        }
        let mut product = Product {
            bytes: &mut c[..length],
            shape,
            kernel,
        };
        self.misplace(&mut product, &right);
        self.miscompute(&mut product);
        match self.fault {
            Fault::PreviousResult => {
                if self.last_result.len() == length {
                    product.bytes.copy_from_slice(&self.last_result);
                }
                self.last_result = right;
            }
            Fault::StaleRead => {
                let start = LINE * self.pick(0, length / LINE);
                self.stale = Some(start..length.min(start + LINE));
            }
            Fault::Hang => return Err(Failure::Timeout),
            Fault::State(state) => return Err(Failure::State(state)),
            _ => {}
        }
        Ok(())
    }

    /// The faults that put right values in wrong places, or leave places unwritten.
    fn misplace(&self, c: &mut Product, right: &[u8]) {
        let (tiles, shape) = (c.tiles(), c.shape);
        let unwrite = |c: &mut Product, tiles: Range<usize>| {
            for tile in tiles {
                let block = c.tile(tile);
                c.copy(block, &self.c_before, block.corner);
            }
        };
        let victim = self.pick(0, tiles);
        match self.fault {
            Fault::NeverWritten => unwrite(c, 0..tiles),
            Fault::UnwrittenTile => unwrite(c, victim..victim + 1),
            Fault::Hang | Fault::State(_) => unwrite(c, tiles / 4..tiles),
            Fault::Zeros => c.bytes.fill(0),
            Fault::ZeroTile => c.copy(c.tile(victim), &vec![0; right.len()], [0, 0]),
            Fault::Transposed => {
                let lines = if c.kernel.c_layout == Layout::RowMajor {
                    shape.m
                } else {
                    shape.n
                };
                transpose(right, lines, c.kernel.dtype_out.bytes(), c.bytes);
            }
            Fault::TilesSwapped => {
                let [first, second] = self.pick_two(tiles).map(|tile| c.tile(tile));
                c.copy(first, right, second.corner);
                c.copy(second, right, first.corner);
            }
            Fault::TilesShifted => {
                for tile in 0..tiles {
                    c.copy(c.tile((tile + 1) % tiles), right, c.tile(tile).corner);
                }
            }
            Fault::WrongRows => {
                let rows = 4.min(shape.m / 2);
                let [to, from] = self.pick_two(shape.m / rows).map(|band| [band * rows, 0]);
                c.copy(
                    Block {
                        corner: to,
                        size: [rows, shape.n],
                    },
                    right,
                    from,
                );
            }
            _ => {}
        }
    }

    /// The faults that change values where they stand.
    fn miscompute(&self, c: &mut Product) {
        let count = c.elements().len();
        let victim = self.pick(0, count);
        match self.fault {
            Fault::BitFlip => {
                if let Some(element) = c.elements().nth(victim) {
                    // Not the sign of a zero, since -0 equals 0.
                    let bit = self.pick(
                        1,
                        8 * element.bytes.len() - usize::from(element.get() == 0.0),
                    );
                    element.bytes[bit / 8] ^= 1 << (bit % 8);
                }
            }
            Fault::Nan => c
                .elements()
                .skip(victim)
                .take(1)
                .for_each(|mut element| element.set(f64::NAN)),
            Fault::Constant => {
                let mean = c.elements().map(|element| element.get()).sum::<f64>() / count as f64;
                // A mean that rounds to 0 would be the fault of zeros.
                let value = if mean.abs() < 1.0 { 1.0 } else { mean };
                c.elements().for_each(|mut element| element.set(value));
            }
            Fault::Scaled => c
                .elements()
                .for_each(|mut element| element.set(SCALE * element.get())),
            _ => {}
        }
    }

    /// Makes the first read that covers the stale line return its old bytes.
    pub(crate) fn after_read(&mut self, argument: usize, offset: usize, bytes: &mut [u8]) {
        let end = offset.saturating_add(bytes.len());
        if let Some(line) = self
            .stale
            .take_if(|line| argument == C && line.start < end && offset < line.end)
        {
            let shared = line.start.max(offset)..line.end.min(end);
            bytes[shared.start - offset..shared.end - offset]
                .copy_from_slice(&self.c_before[shared]);
        }
    }
}
