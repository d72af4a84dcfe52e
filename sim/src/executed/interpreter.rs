//! Runs the steps of a block, the frequent ones without a call.

use bytemuck::Pod;

use super::arithmetic::{block_float::Blocks, fixed, kernels::Kernels, product::Word, shuffle};
use super::banks::bank_of;
use super::op::{Kind, Op};
use super::registers::{ADDRESS_MASK, Place, Registers, read};

use crate::seam::{Bus, CoreMemory};

/// Runs them all, or stops after one that it has left to its step and returns false.
#[inline(always)]
pub(super) fn run(
    ops: &mut std::slice::Iter<Op>,
    kernels: impl Kernels,
    registers: &mut Registers,
    memory: &mut CoreMemory,
) -> bool {
    for op in ops {
        if !op.run(kernels, registers, memory) {
            return false;
        }
    }
    true
}

impl Op {
    /// Does it, or does nothing and returns false where only the step itself knows how.
    #[inline(always)]
    fn run(
        &self,
        kernels: impl Kernels,
        registers: &mut Registers,
        memory: &mut CoreMemory,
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
            Kind::LoadI8 => return self.load::<i8, i32>(r, memory),
            Kind::LoadU8 => return self.load::<u8, u32>(r, memory),
            Kind::LoadI16 => return self.load::<i16, i32>(r, memory),
            Kind::LoadU16 => return self.load::<u16, u32>(r, memory),
            Kind::Load4 => return self.load::<u32, u32>(r, memory),
            Kind::Load32 => return self.load::<[u8; 32], [u8; 32]>(r, memory),
            Kind::Load64 => return self.load::<[u8; 64], [u8; 64]>(r, memory),
            Kind::Store4 => return self.store::<u32>(r, memory),
            Kind::Store32 => return self.store::<[u8; 32]>(r, memory),
            Kind::Store64 => return self.store::<[u8; 64]>(r, memory),
            Kind::Integers => return self.integers(kernels, r),
            Kind::Floats => return self.floats(kernels, r).is_some(),
            Kind::Blocks => return self.blocks(kernels, r).is_some(),
            Kind::Shuffle => {
                let Some(&sources) = shuffle::sources(r.word(*c), self.immediate as u32) else {
                    return false;
                };
                let bytes: [[u8; 64]; 2] = [r.get(*a), r.get(*b)];
                r.set(to, kernels.permute(bytemuck::cast(bytes), sources));
            }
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
    fn access<T>(&self, r: &mut Registers) -> Option<usize> {
        let (pointer, offset) = (r.word(self.inputs[0]), self.addend(r));
        let address = pointer.wrapping_add(offset & self.offset_mask);
        if address & ADDRESS_MASK & !0xFFFF != Bus::OWN_ADDRESS {
            return None;
        }
        r.set(self.outputs[1], pointer.wrapping_add(offset));
        r.set(self.bank, bank_of(address));
        Some(usize::from(address as u16) & !(size_of::<T>() - 1))
    }

    #[inline(always)]
    fn load<T: Pod, Extended: Pod + From<T>>(
        &self,
        r: &mut Registers,
        memory: &CoreMemory,
    ) -> bool {
        let Some(at) = self.access::<T>(r) else {
            return false;
        };
        let data: T = read(&memory[at..]);
        r.set(self.outputs[0], Extended::from(data));
        true
    }

    #[inline(always)]
    fn store<T: Pod>(&self, r: &mut Registers, memory: &mut CoreMemory) -> bool {
        let data: T = r.get(self.inputs[2]);
        let Some(at) = self.access::<T>(r) else {
            return false;
        };
        memory[at..][..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&data));
        true
    }

    /// The rest of the word that is the input `word`, and the accumulator, which is the next.
    #[inline(always)]
    fn word_and_sums(&self, r: &Registers, word: usize) -> (u32, u16) {
        match r.word(self.inputs[word]) {
            value if value & Word::ZERO_FIRST == 0 => (value, self.inputs[word + 1]),
            value => (value ^ Word::ZERO_FIRST, Place::ZEROS.at),
        }
    }

    /// The signed 8-bit and 16-bit matrix products, told apart by word and accumulator size.
    #[inline(always)]
    fn integers(&self, kernels: impl Kernels, r: &mut Registers) -> bool {
        let ([a, b, ..], to, (word, sums)) =
            (self.inputs, self.outputs[0], self.word_and_sums(r, 2));
        match (word, self.size) {
            (826, 128) => r.set(to, kernels.i16_4x4x4(r.get(a), r.get(b), r.get(sums))),
            (776, 128) => r.set(to, kernels.i8_4x8x8(r.get(a), r.get(b), r.get(sums))),
            (794, 256) => r.set(to, kernels.i16_4x4x8(r.get(a), r.get(b), r.get(sums))),
            (776, 256) => r.set(to, kernels.i8_8x8x8(r.get(a), r.get(b), r.get(sums))),
            _ => return false,
        }
        true
    }

    #[inline(always)]
    fn floats(&self, kernels: impl Kernels, r: &mut Registers) -> Option<()> {
        let ([a, b, ..], to, (word, sums)) =
            (self.inputs, self.outputs[0], self.word_and_sums(r, 2));
        match (word & !Word::SIGNS, self.size) {
            (28, 64) => r.set(to, kernels.bf16_4x8x4(r.get(a), r.get(b), r.get(sums))?),
            (60, 256) => {
                let low = kernels.bf16_lanes(r.get(a), r.get(b), r.get(sums))?;
                let high = match self.input_size {
                    128 => kernels.bf16_lanes(r.get(a + 64), r.get(b + 64), r.get(sums + 128))?,
                    _ => kernels.bf16_lanes([0x8000; 32], [0; 32], r.get(sums + 128))?,
                };
                r.set(to, [low, high]);
            }
            _ => return None,
        }
        Some(())
    }

    #[inline(always)]
    fn blocks(&self, kernels: impl Kernels, r: &mut Registers) -> Option<()> {
        let (780, sums) = self.word_and_sums(r, 4) else {
            return None;
        };
        let a = Blocks {
            mantissas: r.get(self.inputs[0]),
            exponents: r.get(self.inputs[1]),
        };
        let b = Blocks {
            mantissas: r.get(self.inputs[2]),
            exponents: r.get(self.inputs[3]),
        };
        r.set(self.outputs[0], kernels.bfp16_8x8x8(a, b, r.get(sums))?);
        Some(())
    }

    /// Whether a conversion neither shifts nor saturates, and the bytes of its wide lanes.
    #[inline(always)]
    fn plain_lanes(&self, r: &Registers) -> Option<u32> {
        let [_, shift, saturation, mode, ..] = self.inputs;
        (r.word(shift) | r.word(saturation) == 0).then(|| fixed::wide_bytes(r.word(mode)))
    }

    #[inline(always)]
    fn widen(&self, r: &mut Registers) -> bool {
        let twice = self.size == 2 * self.input_size;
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
        let twice = self.input_size == 2 * self.size;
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
