//! Runs the steps of a block, the frequent ones without a call.

use bytemuck::Pod;

use super::arithmetic::{fixed, kernels::Kernels};
use super::registers::{ADDRESS_MASK, Place, Registers};
use super::step::{Action, Shortcut, Step};
use super::tally::Tally;
use crate::seam::{Bus, CoreMemory};

/// A [`Step`] in few bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Op {
    kind: Kind,
    cycle: u8,
    /// Of its first output.
    size: u16,
    immediate: i32,
    /// All ones, or zero if the offset only steps the pointer. For a conversion, its input's size.
    offset_mask: u32,
    outputs: [u16; 2],
    inputs: [u16; 6],
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    /// Left to the step itself.
    Other,
    Copy4,
    Copy32,
    Copy64,
    Copy128,
    Copy256,
    Add,
    AddWithCarry,
    MultiplyAdd,
    LoadI8,
    LoadU8,
    LoadI16,
    LoadU16,
    Load4,
    Load32,
    Load64,
    Store4,
    Store32,
    Store64,
    Product,
    ProductAlone,
    Widen,
    Narrow,
}

impl Op {
    pub(super) fn new(step: &Step, optimise: bool) -> Self {
        let at = |places: &[Place], index: usize| places.get(index).map_or(0, |place| place.at);
        let size = step.outputs.first().map_or(0, |output| output.size);
        let mut op = Self {
            kind: Kind::Other,
            cycle: step.cycle,
            size,
            immediate: 0,
            offset_mask: step.inputs.first().map_or(0, |input| input.size.into()),
            outputs: std::array::from_fn(|index| at(&step.outputs, index)),
            inputs: std::array::from_fn(|index| at(&step.inputs, index)),
        };
        match step.action {
            Action::Load(access) | Action::Store(access) => {
                op.immediate = access.immediate;
                op.offset_mask = if access.stepping { 0 } else { u32::MAX };
                op.outputs[1] = step.stepped_pointer().at;
            }
            Action::Add(immediate) | Action::Call(_, Shortcut::AddWithCarry(immediate)) => {
                op.immediate = immediate;
            }
            _ => {}
        }
        op.kind = match step.action {
            _ if !optimise => Kind::Other,
            Action::Copy => match size {
                4 => Kind::Copy4,
                32 => Kind::Copy32,
                64 => Kind::Copy64,
                128 => Kind::Copy128,
                256 => Kind::Copy256,
                _ => Kind::Other,
            },
            Action::Add(_) => Kind::Add,
            Action::Load(access) => match (access.bytes, access.signed) {
                (1, true) => Kind::LoadI8,
                (1, false) => Kind::LoadU8,
                (2, true) => Kind::LoadI16,
                (2, false) => Kind::LoadU16,
                (4, _) => Kind::Load4,
                (32, _) => Kind::Load32,
                (64, _) => Kind::Load64,
                _ => Kind::Other,
            },
            Action::Store(access) => match access.bytes {
                4 => Kind::Store4,
                32 => Kind::Store32,
                64 => Kind::Store64,
                _ => Kind::Other,
            },
            Action::Call(_, shortcut) => match shortcut {
                Shortcut::None => Kind::Other,
                Shortcut::AddWithCarry(_) => Kind::AddWithCarry,
                Shortcut::MultiplyAdd => Kind::MultiplyAdd,
                Shortcut::Product { accumulates: true } => Kind::Product,
                Shortcut::Product { accumulates: false } => Kind::ProductAlone,
                Shortcut::Widen => Kind::Widen,
                Shortcut::Narrow => Kind::Narrow,
            },
        };
        op
    }

    /// Does it, or does nothing and returns false where only the step itself knows how.
    #[inline(always)]
    pub(super) fn run(
        &self,
        kernels: impl Kernels,
        registers: &mut Registers,
        memory: &mut CoreMemory,
        tally: &mut Tally,
    ) -> bool {
        let (to, r) = (self.outputs[0], registers);
        let [a, b, c, ..] = &self.inputs;
        match self.kind {
            Kind::Other => return false,
            Kind::Copy4 => r.set(to, r.word(*a)),
            Kind::Copy32 => r.set(to, r.get::<[u8; 32]>(*a)),
            Kind::Copy64 => r.set(to, r.get::<[u8; 64]>(*a)),
            Kind::Copy128 => r.set(to, r.get::<[u8; 128]>(*a)),
            Kind::Copy256 => r.set(to, r.get::<[u8; 256]>(*a)),
            Kind::Add => r.set(to, r.word(*a).wrapping_add(self.addend(r))),
            Kind::AddWithCarry => {
                let (sum, carry) = r.word(*a).overflowing_add(self.addend(r));
                r.set(to, sum);
                r.set(self.outputs[1], u32::from(carry));
            }
            Kind::MultiplyAdd => {
                let product = r.word(*a).wrapping_mul(r.word(*b));
                r.set(to, product.wrapping_add(r.word(*c)));
            }
            Kind::LoadI8 => return self.load::<i8, i32>(r, memory, tally),
            Kind::LoadU8 => return self.load::<u8, u32>(r, memory, tally),
            Kind::LoadI16 => return self.load::<i16, i32>(r, memory, tally),
            Kind::LoadU16 => return self.load::<u16, u32>(r, memory, tally),
            Kind::Load4 => return self.load::<u32, u32>(r, memory, tally),
            Kind::Load32 => return self.load::<[u8; 32], [u8; 32]>(r, memory, tally),
            Kind::Load64 => return self.load::<[u8; 64], [u8; 64]>(r, memory, tally),
            Kind::Store4 => return self.store::<u32>(r, memory, tally),
            Kind::Store32 => return self.store::<[u8; 32]>(r, memory, tally),
            Kind::Store64 => return self.store::<[u8; 64]>(r, memory, tally),
            Kind::Product => return self.product(kernels, r, Some(self.inputs[3])),
            Kind::ProductAlone => return self.product(kernels, r, None),
            Kind::Widen => return self.widen(r),
            Kind::Narrow => return self.narrow(r),
        }
        true
    }

    #[inline(always)]
    fn addend(&self, r: &Registers) -> u32 {
        r.word(self.inputs[1]).wrapping_add_signed(self.immediate)
    }

    /// Steps the pointer and takes the bank, if the access is to the core's own memory.
    #[inline(always)]
    fn access<T>(&self, r: &mut Registers, tally: &mut Tally) -> Option<usize> {
        let (pointer, offset) = (r.word(self.inputs[0]), self.addend(r));
        let address = pointer.wrapping_add(offset & self.offset_mask);
        if address & ADDRESS_MASK & !0xFFFF != Bus::OWN_ADDRESS {
            return None;
        }
        r.set(self.outputs[1], pointer.wrapping_add(offset));
        tally.occupy(self.cycle, address);
        Some(usize::from(address as u16) & !(size_of::<T>() - 1))
    }

    #[inline(always)]
    fn load<T: Pod, Extended: Pod + From<T>>(
        &self,
        r: &mut Registers,
        memory: &CoreMemory,
        tally: &mut Tally,
    ) -> bool {
        let Some(at) = self.access::<T>(r, tally) else {
            return false;
        };
        let data: T = bytemuck::pod_read_unaligned(&memory[at..][..size_of::<T>()]);
        r.set(self.outputs[0], Extended::from(data));
        true
    }

    #[inline(always)]
    fn store<T: Pod>(&self, r: &mut Registers, memory: &mut CoreMemory, tally: &mut Tally) -> bool {
        let data: T = r.get(self.inputs[2]);
        let Some(at) = self.access::<T>(r, tally) else {
            return false;
        };
        memory[at..][..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&data));
        true
    }

    /// The signed 8-bit and 16-bit matrix products, told apart by word and accumulator size.
    #[inline(always)]
    fn product(&self, kernels: impl Kernels, r: &mut Registers, sums: Option<u16>) -> bool {
        let ([a, b, word, ..], to) = (self.inputs, self.outputs[0]);
        let word = r.word(word);
        let sums = sums.filter(|_| word & 1 == 0);
        macro_rules! multiply {
            ($kernel:ident) => {{
                let sums = match sums {
                    Some(sums) => r.get(sums),
                    None => bytemuck::Zeroable::zeroed(),
                };
                r.set(to, kernels.$kernel(r.get(a), r.get(b), sums))
            }};
        }
        match (word & !1, self.size) {
            (826, 128) => multiply!(i16_4x4x4),
            (776, 128) => multiply!(i8_4x8x8),
            (794, 256) => multiply!(i16_4x4x8),
            (776, 256) => multiply!(i8_8x8x8),
            _ => return false,
        }
        true
    }

    /// Whether a conversion neither shifts nor saturates, and the bytes of its wide lanes.
    #[inline(always)]
    fn plain_lanes(&self, r: &Registers) -> Option<u32> {
        let [_, shift, saturation, mode, ..] = self.inputs;
        (r.word(shift) | r.word(saturation) == 0).then(|| fixed::wide_bytes(r.word(mode)))
    }

    #[inline(always)]
    fn widen(&self, r: &mut Registers) -> bool {
        let twice = u32::from(self.size) == 2 * self.offset_mask;
        match (self.plain_lanes(r), twice, r.word(self.inputs[4]) & 1) {
            (Some(8), true, 1) => self.convert::<i32, i64, 8>(r, i64::from),
            (Some(8), false, 1) => self.convert::<i16, i64, 16>(r, i64::from),
            (Some(4), true, 1) => self.convert::<i16, i32, 16>(r, i32::from),
            (Some(4), false, 1) => self.convert::<i8, i32, 32>(r, i32::from),
            _ => return false,
        }
        true
    }

    #[inline(always)]
    fn narrow(&self, r: &mut Registers) -> bool {
        let twice = self.offset_mask == 2 * u32::from(self.size);
        match (self.plain_lanes(r), twice) {
            (Some(8), true) => self.convert::<i64, i32, 8>(r, |lane| lane as i32),
            (Some(8), false) => self.convert::<i64, i16, 16>(r, |lane| lane as i16),
            (Some(4), true) => self.convert::<i32, i16, 16>(r, |lane| lane as i16),
            (Some(4), false) => self.convert::<i32, i8, 32>(r, |lane| lane as i8),
            _ => return false,
        }
        true
    }

    /// `LANES` at a time. One side is an accumulator and the other is not, so they never overlap.
    #[inline(always)]
    fn convert<From: Pod, To: Pod, const LANES: usize>(
        &self,
        r: &mut Registers,
        convert: impl Fn(From) -> To,
    ) where
        [From; LANES]: Pod,
        [To; LANES]: Pod,
    {
        let [from_size, to_size] =
            [size_of::<From>(), size_of::<To>()].map(|it| (it * LANES) as u16);
        for chunk in 0..self.size / to_size {
            let lanes: [From; LANES] = r.get(self.inputs[0] + chunk * from_size);
            let mut converted = [To::zeroed(); LANES];
            for (converted, lane) in converted.iter_mut().zip(lanes) {
                *converted = convert(lane);
            }
            r.set(self.outputs[0] + chunk * to_size, converted);
        }
    }
}
