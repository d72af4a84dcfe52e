//! Integer lanes, and the conversions between vectors and accumulators.

use super::rounding::Rounding;

/// An integer type of 4 to 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::executed) struct Lane {
    pub(in crate::executed) bits: u32,
    pub(in crate::executed) signed: bool,
}

/// What the register `crSat` says of a value that does not fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::executed) enum Saturation {
    Wrap,
    Clamp,
    /// Clamps, and never gives the most negative value.
    Symmetric,
}

impl Saturation {
    pub(in crate::executed) fn from_mode(mode: u32) -> Option<Self> {
        [
            Some(Self::Wrap),
            Some(Self::Clamp),
            None,
            Some(Self::Symmetric),
        ][mode as usize & 3]
    }
}

/// The bytes of an accumulator's lane, for `crUPSMode` or `crSRSMode`.
#[inline(always)]
pub(in crate::executed) fn wide_bytes(mode: u32) -> u32 {
    4 << (mode & 1)
}

impl Lane {
    pub(in crate::executed) const fn signed(bits: u32) -> Self {
        Self { bits, signed: true }
    }

    pub(in crate::executed) fn count(self, bytes: usize) -> usize {
        bytes * 8 / self.bits as usize
    }

    #[inline(always)]
    pub(in crate::executed) fn get(self, vector: &[u8], index: usize) -> i64 {
        let raw = match self.bits {
            4 => u64::from(vector[index / 2] >> (index % 2 * 4)),
            8 => vector[index].into(),
            16 => u16::from_le_bytes(vector.as_chunks().0[index]).into(),
            32 => u32::from_le_bytes(vector.as_chunks().0[index]).into(),
            _ => u64::from_le_bytes(vector.as_chunks().0[index]),
        };
        let spare = 64 - self.bits;
        if self.signed {
            (raw << spare) as i64 >> spare
        } else {
            (raw << spare >> spare) as i64
        }
    }

    /// A vector of `count` lanes, each of which keeps the low bits of its value.
    #[inline(always)]
    pub(in crate::executed) fn collect(
        self,
        count: usize,
        mut value: impl FnMut(usize) -> i64,
    ) -> [u8; 256] {
        let mut vector = [0; 256];
        for index in 0..count {
            let value = value(index);
            match self.bits {
                4 => vector[index / 2] |= (value as u8 & 15) << (index % 2 * 4),
                8 => vector[index] = value as u8,
                16 => vector.as_chunks_mut().0[index] = (value as u16).to_le_bytes(),
                32 => vector.as_chunks_mut().0[index] = (value as u32).to_le_bytes(),
                _ => vector.as_chunks_mut().0[index] = value.to_le_bytes(),
            }
        }
        vector
    }

    fn saturate(self, value: i128, saturation: Saturation) -> i64 {
        let largest = (1 << (self.bits - u32::from(self.signed))) - 1;
        let smallest = match saturation {
            Saturation::Wrap => return value as i64,
            _ if !self.signed => 0,
            Saturation::Clamp => -largest - 1,
            Saturation::Symmetric => -largest,
        };
        value.clamp(smallest, largest) as i64
    }
}

/// `ups`, and an unpack, which does not shift.
pub(in crate::executed) fn widen(
    vector: &[u8],
    [from, to]: [Lane; 2],
    shift: u32,
    saturation: Saturation,
) -> [u8; 256] {
    to.collect(from.count(vector.len()), |lane| {
        to.saturate(
            i128::from(from.get(vector, lane)) << (shift & 63),
            saturation,
        )
    })
}

/// `srs`, and a pack, which does not shift. The six bits of a shift stand for -4 to 59.
pub(in crate::executed) fn narrow(
    vector: &[u8],
    [from, to]: [Lane; 2],
    shift: u32,
    rounding: Rounding,
    saturation: Saturation,
) -> [u8; 256] {
    to.collect(from.count(vector.len()), |lane| {
        let shifted = match (from.get(vector, lane), shift & 63) {
            (value, right @ 0..60) => rounding.shift_right_wide(value, right).into(),
            (value, left) => i128::from(value) << (64 - left),
        };
        to.saturate(shifted, saturation)
    })
}
