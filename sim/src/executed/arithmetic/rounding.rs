//! The ten rounding modes of the register `crRnd`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::executed) struct Rounding {
    /// Whether it goes to the nearest, so that only ties are in doubt.
    nearest: bool,
    /// Whether a value in doubt goes up. Bit 1 of the index is set for a negative value, and bit 0
    /// if the whole number below it is odd.
    upward: u8,
}

impl Rounding {
    pub(in crate::executed) const NEAREST_EVEN: Self = Self {
        nearest: true,
        upward: 0b1010,
    };

    pub(in crate::executed) fn from_mode(mode: u32) -> Option<Self> {
        let upward = match mode {
            0 | 8 => 0b0000,  // Down.
            1 | 9 => 0b1111,  // Up.
            2 | 10 => 0b1100, // Toward zero.
            3 | 11 => 0b0011, // Away from zero.
            12 => 0b1010,     // To even.
            13 => 0b0101,     // To odd.
            _ => return None,
        };
        let nearest = mode >= 8;
        Some(Self { nearest, upward })
    }
}

macro_rules! shift_right {
    ($name:ident, $signed:ty, $unsigned:ty) => {
        impl Rounding {
            /// Divides by 2^`shift`, which is less than the width. Without branches, so that
            /// loops over it vectorise.
            #[inline(always)]
            pub(in crate::executed) fn $name(self, value: $signed, shift: u32) -> $signed {
                let floor = value >> shift;
                let index = <$unsigned>::from(value < 0) << 1 | floor as $unsigned & 1;
                let up = <$unsigned>::from(self.upward) >> index & 1;
                let mask = ((1 as $unsigned) << shift).wrapping_sub(1);
                let bias = if self.nearest {
                    (mask >> 1).wrapping_add(up)
                } else {
                    up.wrapping_neg()
                };
                let carry = (value as $unsigned & mask).wrapping_add(bias & mask) >> shift;
                floor.wrapping_add(carry as $signed)
            }
        }
    };
}

shift_right!(shift_right, i32, u32);
shift_right!(shift_right_wide, i64, u64);
