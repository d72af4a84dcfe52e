//! What a step works on, and the plain way to carry one out.

use bytemuck::Pod;

use super::banks::{NO_BANK, bank_of};
use super::registers::{ADDRESS_MASK, Place, Registers};
use super::step::{Access, Action, Step};
use super::tally::Tally;
use crate::seam::{Bus, Miss, Stall, Trap, TrapKind};

/// Why a step was not done.
#[derive(Clone, Debug)]
pub(super) enum Stop {
    /// The bus wants it tried again later.
    Blocked,
    Trap(Box<Trap>),
}

impl Stop {
    pub(super) fn fault(what: String) -> Self {
        let kind = TrapKind::Fault;
        Self::Trap(Box::new(Trap { kind, what }))
    }

    /// For a mode, such as `the shuffle mode 70`, whose meaning the simulator does not have.
    pub(super) fn unknown(mode: std::fmt::Arguments) -> Self {
        Self::Trap(Box::new(Trap {
            kind: TrapKind::UnknownOperation,
            what: format!("uses {mode}, which the simulator does not implement"),
        }))
    }
}

impl From<Stall> for Stop {
    fn from(Stall: Stall) -> Self {
        Self::Blocked
    }
}

/// The inputs and outputs of a step, by number, and the machine round them.
pub(super) struct Operands<'a, 'b> {
    pub(super) step: &'a Step,
    pub(super) registers: &'a mut Registers,
    pub(super) tally: &'a mut Tally,
    pub(super) bus: &'a mut Bus<'b>,
    /// The cycle at which the block starts, as the bus counts.
    pub(super) now: u64,
}

impl Operands<'_, '_> {
    #[inline(always)]
    pub(super) fn get<T: Pod>(&self, input: usize) -> T {
        self.registers.get(self.step.inputs[input].at)
    }

    #[inline(always)]
    pub(super) fn word(&self, input: usize) -> u32 {
        self.get(input)
    }

    /// An input of one word or a pair.
    pub(super) fn bits(&self, input: usize) -> u64 {
        match self.bytes(input).len() {
            4 => self.word(input).into(),
            _ => self.get(input),
        }
    }

    #[inline(always)]
    pub(super) fn bytes(&self, input: usize) -> &[u8] {
        &self.registers.0[self.step.inputs[input].range()]
    }

    /// Fills an output with the start of `value`.
    #[inline(always)]
    pub(super) fn set<T: Pod>(&mut self, output: usize, value: T) {
        let place = self.step.outputs[output];
        if usize::from(place.size) == size_of::<T>() {
            self.registers.set(place.at, value);
        } else {
            let bytes = &bytemuck::bytes_of(&value)[..place.size.into()];
            self.registers.0[place.range()].copy_from_slice(bytes);
        }
    }

    /// Reads `bytes` bytes, a power of two up to 64. As in hardware, the low bits of the address
    /// are ignored.
    #[inline(always)]
    pub(super) fn load(&mut self, address: u32, bytes: u8) -> Result<[u8; 64], Stop> {
        let mut data = [0; 64];
        data[..bytes.into()].copy_from_slice(self.memory(address, bytes, "loads from")?);
        self.occupy(address);
        Ok(data)
    }

    /// The aligned `bytes` bytes that hold `address`, to be written.
    pub(super) fn store(&mut self, address: u32, bytes: u8) -> Result<&mut [u8], Stop> {
        self.memory(address, bytes, "stores to")?;
        self.occupy(address);
        self.memory(address, bytes, "stores to")
    }

    /// The same bytes, without taking their bank for the cycle.
    #[inline(always)]
    pub(super) fn memory(
        &mut self,
        address: u32,
        bytes: u8,
        verb: &str,
    ) -> Result<&mut [u8], Stop> {
        let address = address & ADDRESS_MASK;
        let start = usize::from(address as u16 & !(u16::from(bytes) - 1));
        match self.bus.memory(address) {
            Ok(memory) => Ok(&mut memory[start..][..bytes.into()]),
            Err(Miss::NotLent) => Err(Stop::Blocked),
            Err(Miss::Unmapped) => Err(Stop::fault(format!(
                "{verb} {address:#07x}, where it has no memory"
            ))),
        }
    }

    fn occupy(&mut self, address: u32) {
        self.registers.set(self.step.bank, bank_of(address));
    }

    /// Carries the step out.
    #[inline(always)]
    pub(super) fn run(&mut self) -> Result<(), Stop> {
        self.registers.set(self.step.bank, NO_BANK);
        match &self.step.action {
            Action::Call(function, _) => function(self),
            _ => self.run_primitive(),
        }
    }

    #[inline(never)]
    fn run_primitive(&mut self) -> Result<(), Stop> {
        let step = self.step;
        match &step.action {
            Action::Copy => {
                let (from, to) = (step.inputs[0], step.outputs[0]);
                self.registers.0.copy_within(from.range(), to.at.into());
            }
            &Action::Add(immediate) => self.set(0, self.sum(immediate)),
            &Action::Load(access) => {
                let (address, stepped) = self.addresses(access);
                let mut data = self.load(address, access.bytes)?;
                let bytes = usize::from(access.bytes);
                if bytes < 4 && access.signed && data[bytes - 1] >= 0x80 {
                    data[bytes..4].fill(0xFF);
                }
                self.set(0, data);
                self.registers.set(step.stepped_pointer().at, stepped);
            }
            &Action::Store(access) => {
                let (address, stepped) = self.addresses(access);
                let data: [u8; 64] = self.get(2);
                self.store(address, access.bytes)?
                    .copy_from_slice(&data[..access.bytes.into()]);
                self.registers.set(step.stepped_pointer().at, stepped);
            }
            Action::Call(..) => {}
        }
        Ok(())
    }

    fn sum(&self, immediate: i32) -> u32 {
        let sum = self.word(0).wrapping_add(self.word(1));
        sum.wrapping_add_signed(immediate)
    }

    fn addresses(&self, access: Access) -> (u32, u32) {
        let sum = self.sum(access.immediate);
        (if access.stepping { self.word(0) } else { sum }, sum)
    }
}

impl Step {
    /// Where a load or a store leaves the sum of its pointer and offset.
    pub(super) fn stepped_pointer(&self) -> Place {
        match self.action {
            Action::Load(access) if access.stepping => self.outputs[1],
            Action::Store(access) if access.stepping => self.outputs[0],
            _ => Place::SINK,
        }
    }
}
