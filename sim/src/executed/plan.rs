//! The steps of one bundle, and the words in which an instruction's meaning is written.
//!
//! A meaning reads registers into [`Value`]s, computes others from them, and writes those to
//! registers. Each read names its stage and each write its latency.

use std::sync::Arc;

use super::operands::{Operands, Stop};
use super::registers::Place;
use super::step::{Access, Action, Bypass, Phase, Shortcut, Step};

/// A value in flight. It has one user, which lets a block do without most copies.
pub(super) struct Value {
    place: Place,
    /// The stage from which it is there.
    stage: u8,
}

impl Value {
    pub(super) const ZERO: Self = Self::constant(Place::ZERO);
    pub(super) const ONE: Self = Self::constant(Place::ONE);

    /// Up to the size of the largest accumulator.
    pub(super) fn zeros(size: u16) -> Self {
        Self::constant(Place::ZEROS.part(0, size))
    }

    const fn constant(place: Place) -> Self {
        Self { place, stage: 1 }
    }

    pub(super) fn size(&self) -> u16 {
        self.place.size
    }
}

/// The parts of an address, which are added up.
pub(super) struct Location {
    pub(super) pointer: Value,
    pub(super) index: Value,
    pub(super) offset: i32,
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) address: u16,
    pub(super) size: u16,
    pub(super) steps: Vec<Step>,
    /// Whether it is a branch, which writes [`Place::TARGET`].
    pub(super) branches: bool,
    pub(super) halts: bool,
    pub(super) multiplies: bool,
    /// The events that a trace unit sees when it issues.
    pub(super) signals: u64,
    /// The bytes of its frame that are taken.
    used: u16,
}

impl Plan {
    pub(super) fn new(address: u16, size: u16) -> Self {
        Self {
            address,
            size,
            ..Self::default()
        }
    }

    /// The last stage in which it does anything.
    pub(super) fn depth(&self) -> u8 {
        self.steps.iter().map(|step| step.stage).max().unwrap_or(0)
    }

    /// Reads a register at issue.
    pub(super) fn read(&mut self, register: Place) -> Value {
        self.read_at(1, register, Bypass::None)
    }

    pub(super) fn read_at(&mut self, stage: u8, register: Place, bypass: Bypass) -> Value {
        let input = Value::constant(register);
        let phase = Phase::Read(bypass);
        let [value] = self.push(stage, phase, Action::Copy, [input], [register.size]);
        value
    }

    /// Writes a register, for the reads that come `latency` cycles after issue or later.
    pub(super) fn write(&mut self, register: Place, value: Value, latency: u8) {
        self.write_by(register, value, latency, Bypass::None);
    }

    pub(super) fn write_by(&mut self, register: Place, value: Value, latency: u8, bypass: Bypass) {
        debug_assert!(value.stage <= latency && value.size() == register.size);
        let [] = self.push(latency, Phase::Land(bypass), Action::Copy, [value], []);
        if let Some(step) = self.steps.last_mut() {
            step.outputs.push(register);
        }
    }

    pub(super) fn add(&mut self, a: Value, b: Value, immediate: i32) -> Value {
        let [sum] = self.push(1, Phase::Compute, Action::Add(immediate), [a, b], [4]);
        sum
    }

    pub(super) fn constant(&mut self, value: i32) -> Value {
        self.add(Value::ZERO, Value::ZERO, value)
    }

    /// Results of the given sizes, as soon as the inputs are there.
    pub(super) fn compute<const N: usize>(
        &mut self,
        inputs: impl IntoIterator<Item = Value>,
        sizes: [u16; N],
        function: impl Fn(&mut Operands) -> Result<(), Stop> + Send + Sync + 'static,
    ) -> [Value; N] {
        self.call(1, Phase::Compute, inputs, sizes, function)
    }

    /// A word from words.
    pub(super) fn scalar<const N: usize>(
        &mut self,
        inputs: [Value; N],
        function: impl Fn([u32; N]) -> u32 + Send + Sync + 'static,
    ) -> Value {
        let [result] = self.scalars(inputs, move |inputs| [function(inputs)]);
        result
    }

    /// Words from words.
    pub(super) fn scalars<const N: usize, const M: usize>(
        &mut self,
        inputs: [Value; N],
        function: impl Fn([u32; N]) -> [u32; M] + Send + Sync + 'static,
    ) -> [Value; M] {
        self.compute(inputs, [4; M], move |o| {
            let results = function(std::array::from_fn(|input| o.word(input)));
            for (output, result) in results.into_iter().enumerate() {
                o.set(output, result);
            }
            Ok(())
        })
    }

    /// One result of the given size, which is the start of what the function gives.
    pub(super) fn result<T: bytemuck::Pod>(
        &mut self,
        inputs: impl IntoIterator<Item = Value>,
        size: u16,
        function: impl Fn(&Operands) -> Result<T, Stop> + Send + Sync + 'static,
    ) -> Value {
        let [result] = self.compute(inputs, [size], move |o| {
            o.set(0, function(o)?);
            Ok(())
        });
        result
    }

    /// A function that reaches memory or the array, at a stage of its own.
    pub(super) fn call<const N: usize>(
        &mut self,
        stage: u8,
        phase: Phase,
        inputs: impl IntoIterator<Item = Value>,
        sizes: [u16; N],
        function: impl Fn(&mut Operands) -> Result<(), Stop> + Send + Sync + 'static,
    ) -> [Value; N] {
        let action = Action::Call(Arc::new(function), Shortcut::None);
        self.push(stage, phase, action, inputs, sizes)
    }

    /// Says what the function that was just added is.
    pub(super) fn known_as(&mut self, known: Shortcut) {
        if let Some(Action::Call(_, shortcut)) = self.steps.last_mut().map(|step| &mut step.action)
        {
            *shortcut = known;
        }
    }

    /// Reads memory at `stage`. Less than a word is extended to one.
    pub(super) fn load(&mut self, stage: u8, from: Location, bytes: u16, signed: bool) -> Value {
        let action = Action::Load(from.access(bytes, signed));
        let inputs = [from.pointer, from.index];
        let [data] = self.push(stage, Phase::Load, action, inputs, [bytes.max(4)]);
        data
    }

    pub(super) fn store(&mut self, stage: u8, to: Location, data: Value) {
        let action = Action::Store(to.access(data.size(), false));
        let [] = self.push(
            stage,
            Phase::Store,
            action,
            [to.pointer, to.index, data],
            [],
        );
    }

    fn push<const N: usize>(
        &mut self,
        mut stage: u8,
        phase: Phase,
        action: Action,
        inputs: impl IntoIterator<Item = Value>,
        sizes: [u16; N],
    ) -> [Value; N] {
        let inputs = inputs.into_iter().map(|value| {
            stage = stage.max(value.stage);
            value.place
        });
        let inputs = inputs.collect();
        let outputs = sizes.map(|size| {
            let offset = self.used.next_multiple_of(size.next_power_of_two().min(32));
            self.used = offset + size;
            Place::temporary(offset, size)
        });
        self.steps.push(Step {
            action,
            inputs,
            outputs: outputs.to_vec(),
            stage,
            phase,
            origin: self.address,
            bank: Place::SINK.at,
        });
        outputs.map(|place| Value { place, stage })
    }
}

impl Location {
    fn access(&self, bytes: u16, signed: bool) -> Access {
        Access {
            bytes: bytes as u8,
            signed,
            immediate: self.offset,
            stepping: false,
        }
    }
}
