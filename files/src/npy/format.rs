//! The types of element that an array may have.

use half::{bf16, f16};

/// How elements are stored.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// Such as `i16` or `bf16`.
    pub name: &'static str,
    /// The size of one.
    pub bytes: usize,
    decode: fn(&[u8]) -> f64,
}

/// NumPy's code for a type, and the type in little-endian and in big-endian order.
macro_rules! formats {
    ($code:literal, $type:ident, $widen:expr) => {
        ($code, [formats!(@ $type, from_le_bytes, $widen), formats!(@ $type, from_be_bytes, $widen)])
    };
    (@ $type:ident, $read:ident, $widen:expr) => {
        Format {
            name: stringify!($type),
            bytes: size_of::<$type>(),
            decode: |bytes| $widen($type::$read(std::array::from_fn(|index| bytes[index]))),
        }
    };
}

const FORMATS: [(&str, [Format; 2]); 12] = [
    formats!("u1", u8, f64::from),
    formats!("u2", u16, f64::from),
    formats!("u4", u32, f64::from),
    // Values past 2^53 lose bits here.
    formats!("u8", u64, |value| value as f64),
    formats!("i1", i8, f64::from),
    formats!("i2", i16, f64::from),
    formats!("i4", i32, f64::from),
    formats!("i8", i64, |value| value as f64),
    formats!("f2", f16, f64::from),
    formats!("f4", f32, f64::from),
    formats!("f8", f64, f64::from),
    // The bfloat16 of ml_dtypes, which mlir-aie's Python hosts use, is saved as raw bytes.
    formats!("V2", bf16, f64::from),
];

impl Format {
    /// Plain bytes.
    pub const BYTE: Self = FORMATS[0].1[0];

    /// The type that NumPy describes so.
    pub(super) fn of(descr: &str) -> Option<Self> {
        let code = descr.trim_start_matches(['<', '>', '|', '=']);
        let (_, orders) = FORMATS.iter().find(|(known, _)| *known == code)?;
        Some(orders[usize::from(descr.starts_with('>'))])
    }

    /// The little-endian type of this name.
    pub fn named(name: &str) -> Option<Self> {
        let mut formats = FORMATS.iter().map(|(_, [little, _])| *little);
        formats.find(|format| format.name == name)
    }

    /// Whether it is a floating-point type.
    pub fn is_float(self) -> bool {
        self.name.contains('f')
    }

    /// Whether it is an unsigned integer.
    pub fn is_unsigned(self) -> bool {
        self.name.starts_with('u')
    }

    /// The element at the start of `bytes`.
    #[inline]
    pub fn value(self, bytes: &[u8]) -> f64 {
        (self.decode)(bytes)
    }
}
