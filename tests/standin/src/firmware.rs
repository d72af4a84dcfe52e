//! The firmware: reads a command packet, and runs it on the simulator.

use std::mem;

use designs::{Configuration, DecodedDesign, Operation, Shape, Target};
use sim::{Analysis, Cores, Declared, Failure, Limits, Options, Simulator};

use crate::call::Call;
use crate::journal;
use crate::memory::Memory;
use crate::script::{Fault, SCRIPT};
use crate::trace_channel::TraceChannel;
use crate::uapi;

/// A hardware context.
pub(crate) struct Context {
    target: Target,
    /// The buffer that holds each compute unit's PDI.
    pub(crate) pdis: Vec<u32>,
    pub(crate) submitted: u64,
    pub(crate) ended: u64,
    /// The last launch's instructions.
    operations: Vec<Operation>,
    /// Loaded at the first launch of those, and kept as an array's state is.
    simulator: Option<Result<Simulator, Failure>>,
    /// The last launch's data buffers.
    buffers: Vec<Option<u32>>,
    traces: Vec<TraceChannel>,
}

impl Context {
    pub(crate) fn new(target: Target) -> Self {
        Self {
            target,
            pdis: Vec::new(),
            submitted: 0,
            ended: 0,
            simulator: None,
            operations: Vec::new(),
            buffers: Vec::new(),
            traces: Vec::new(),
        }
    }

    /// Returns the command's final state, or `None` if it hangs.
    pub(crate) fn execute(&mut self, memory: &mut Memory, command: u32) -> Option<u32> {
        let (state, reason) = match self.run(memory, command) {
            Ok(Ok(())) => return Some(uapi::STATE_COMPLETED),
            Ok(Err(failure)) => {
                let state = match failure {
                    Failure::State(state) => Some(state),
                    Failure::Timeout => None,
                    // What the driver's hang detection ends in.
                    Failure::Deadlock(..) | Failure::Runaway { .. } | Failure::Spin { .. } => {
                        Some(uapi::STATE_TIMEOUT)
                    }
                    _ => Some(uapi::STATE_ABORT),
                };
                (state, failure.to_string())
            }
            Err(malformed) => (Some(uapi::STATE_ERROR), malformed),
        };
        journal::note(format_args!("failed {reason}"));
        state
    }

    /// Fails outside for a command that makes no sense, and inside for one that goes wrong.
    fn run(&mut self, memory: &mut Memory, command: u32) -> Result<Result<(), Failure>, String> {
        let call = Call::read(memory, command)?;
        if self.simulator.is_none() || self.operations != call.stream.operations() {
            let analysis = self.analyse(memory, &call)?;
            self.traces = (analysis.dataflow().traces.iter().map(TraceChannel::new)).collect();
            self.simulator = Some(Simulator::load(&analysis, options(&analysis)));
            self.operations = call.stream.operations().to_vec();
        }

        self.buffers = call.buffers;
        let mut copies = vec![Vec::new(); self.buffers.len()];
        self.exchange(memory, &mut copies);
        let mut slices: Vec<&mut [u8]> = copies.iter_mut().map(Vec::as_mut_slice).collect();
        if self.ended == 0 {
            let sizes: Vec<String> = slices.iter().map(|it| it.len().to_string()).collect();
            let opcode = call.opcode.map_or("none".into(), |it| it.to_string());
            journal::note(format_args!(
                "call opcode={opcode} packet={} buffers={}",
                call.packet_opcode,
                sizes.join(",")
            ));
        }
        self.traces.iter_mut().for_each(|it| it.begin(&mut slices));
        let outcome = match (SCRIPT.product, &mut self.simulator) {
            (None, Some(Ok(simulator))) => {
                simulator.launch(&mut slices, Limits::default()).map(drop)
            }
            (None, Some(Err(refusal))) => Err(refusal.clone()),
            _ => Ok(()),
        };
        self.traces.iter_mut().for_each(|it| it.end(&mut slices));
        if let Some(shape) = SCRIPT.product {
            multiply(shape, &mut slices);
        }
        self.exchange(memory, &mut copies);
        Ok(match outcome {
            // A real NPU would run it, so the launch completes, with nothing computed.
            Err(Failure::Unmodelled(_)) => Ok(()),
            outcome => outcome,
        })
    }

    fn analyse(&self, memory: &mut Memory, call: &Call) -> Result<Analysis, String> {
        let stream = call.stream.clone();
        let mut design = match call.unit {
            None => DecodedDesign::self_contained(stream),
            Some(unit) => {
                let pdi = self.pdis.get(unit).and_then(|&pdi| memory.get(pdi).ok());
                let pdi = &pdi.ok_or("no such compute unit")?.device_copy;
                let configuration = Configuration::from_pdi(pdi).map_err(|it| it.to_string())?;
                DecodedDesign::bare(configuration, Some(stream))
            }
        };
        design.dataflow.generation.target = self.target;
        Ok(Analysis::of(&design.into(), &Declared::default()))
    }

    /// Swaps `copies` with the device's copies of the data buffers.
    fn exchange(&self, memory: &mut Memory, copies: &mut [Vec<u8>]) {
        for (handle, copy) in self.buffers.iter().zip(copies) {
            if let Some(buffer) = handle.and_then(|handle| memory.get(handle).ok()) {
                mem::swap(&mut buffer.device_copy, copy);
            }
        }
    }

    /// Lets the simulator play a stale read on bytes that were just synced to the host.
    pub(crate) fn after_read(&mut self, handle: u32, offset: usize, bytes: &mut [u8]) {
        let argument = self.buffers.iter().position(|&it| it == Some(handle));
        if let (Some(Ok(simulator)), Some(argument)) = (&mut self.simulator, argument) {
            simulator.after_read(argument, offset, bytes);
        }
    }
}

/// Executes the programs that the device was handed, unless the fault is one of the model's.
fn options(analysis: &Analysis) -> Options {
    let fault = match SCRIPT.fault {
        Some(Fault::Simulated(fault)) => Some(fault),
        _ => None,
    };
    let needs_model = fault.is_some_and(|it| it.needs_model());
    // Programs that control packets load are not seen here, but no model fits such a design.
    let is_bare = !analysis.design.has_core_programs() && analysis.unmodelled().is_none();
    Options {
        fault,
        cores: match needs_model || is_bare {
            true => Cores::Modelled,
            false => Cores::Executed,
        },
        ..Options::default()
    }
}

/// The row-major i16 product, into i32, that a design which cannot be simulated is said to compute.
fn multiply(Shape { m, k, n }: Shape, buffers: &mut [&mut [u8]]) {
    let [a, b, c, ..] = buffers else {
        panic!("a product needs three buffers");
    };
    let at =
        |matrix: &[u8], index: usize| i32::from(i16::from_le_bytes(matrix.as_chunks().0[index]));
    for (index, element) in c.as_chunks_mut().0[..m * n].iter_mut().enumerate() {
        let (row, column) = (index / n, index % n);
        let terms = (0..k).map(|step| at(a, row * k + step) * at(b, step * n + column));
        *element = terms.fold(0, i32::wrapping_add).to_le_bytes();
    }
}
