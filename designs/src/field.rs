//! Bit fields of 32-bit words.

/// Bits `[high:low]` of a word.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    low: u32,
    /// The largest value that fits.
    pub(crate) max: u32,
}

/// The field `[high:low]`, in the notation of AMD's register reference.
pub(crate) const fn bits(high: u32, low: u32) -> Field {
    Field {
        low,
        max: u32::MAX >> (31 - (high - low)),
    }
}

/// The one-bit field at `position`.
pub(crate) const fn bit(position: u32) -> Field {
    bits(position, position)
}

impl Field {
    pub(crate) const fn get(self, word: u32) -> u32 {
        (word >> self.low) & self.max
    }

    /// The value of a field of at most eight bits.
    pub(crate) const fn byte(self, word: u32) -> u8 {
        self.get(word) as u8
    }

    pub(crate) const fn is_set(self, word: u32) -> bool {
        self.get(word) != 0
    }

    /// A word that holds `value`, cut to the field's width, and zeros elsewhere.
    pub(crate) fn put(self, value: impl Into<u32>) -> u32 {
        (value.into() & self.max) << self.low
    }
}
