//! The words that describe a matrix product on an NPU: sizes, element types, layouts.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::named::named;

/// An element type of A, B or C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dtype {
    /// Signed 8-bit integer.
    I8,
    /// Signed 16-bit integer.
    I16,
    /// Signed 32-bit integer.
    I32,
    /// bfloat16.
    Bf16,
    /// IEEE single precision.
    F32,
}

named!(
    Dtype,
    "an element type",
    I8 = "i8",
    I16 = "i16",
    I32 = "i32",
    Bf16 = "bf16",
    F32 = "f32"
);

impl Dtype {
    /// The (input, output) pairs that the stock kernels are built for.
    pub const PAIRS: &[(Self, Self)] = &[
        (Self::I8, Self::I8),
        (Self::I8, Self::I16),
        (Self::I8, Self::I32),
        (Self::I16, Self::I16),
        (Self::I16, Self::I32),
        (Self::Bf16, Self::Bf16),
        (Self::Bf16, Self::F32),
    ];

    /// Fills in what is missing of an (input, output) pair with the makefiles' i16 to i32, or
    /// with what suits the type that is given.
    pub fn complete_pair(input: Option<Self>, output: Option<Self>) -> (Self, Self) {
        let input = input.unwrap_or(match output {
            Some(Self::Bf16 | Self::F32) => Self::Bf16,
            Some(Self::I8) => Self::I8,
            _ => Self::I16,
        });
        (
            input,
            output.unwrap_or(if input.is_float() { input } else { Self::I32 }),
        )
    }

    /// The size of one element.
    pub const fn bytes(self) -> usize {
        match self {
            Self::I8 => 1,
            Self::I16 | Self::Bf16 => 2,
            Self::I32 | Self::F32 => 4,
        }
    }

    /// Whether this is bf16 or f32.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::Bf16 | Self::F32)
    }
}

/// How a core narrows a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rounding {
    /// Toward minus infinity, a core's setting after reset.
    Floor,
    /// To nearest, ties to even.
    Nearest,
}

named!(
    Rounding,
    "a rounding mode",
    Floor = "floor",
    Nearest = "nearest"
);

/// How a matrix lies in a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layout {
    /// Each row is contiguous.
    #[default]
    RowMajor,
    /// Each column is contiguous.
    ColumnMajor,
}

named!(
    Layout,
    "a layout",
    RowMajor = "row-major",
    ColumnMajor = "column-major"
);

/// The sizes of a product, a tile or a micro-tile: an `m` x `k` matrix times a `k` x `n` one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// Rows of A and C.
    pub m: usize,
    /// Columns of A, rows of B.
    pub k: usize,
    /// Columns of B and C.
    pub n: usize,
}

impl Shape {
    /// A shape from its three sizes.
    pub const fn new(m: usize, k: usize, n: usize) -> Self {
        Self { m, k, n }
    }

    /// Multiply-accumulates in the product, as a float because it can pass 2^64.
    pub fn macs(self) -> f64 {
        self.m as f64 * self.k as f64 * self.n as f64
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x{}", self.m, self.k, self.n)
    }
}

/// Reads `64,64,32` or `64x64x32`.
impl FromStr for Shape {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let sizes = text.split([',', 'x']).map(|size| size.trim().parse().ok());
        match sizes.collect::<Option<Vec<usize>>>().as_deref() {
            Some(&[m, k, n]) if m > 0 && k > 0 && n > 0 => Ok(Self { m, k, n }),
            _ => Err(format!(
                "expected three positive sizes such as 64,64,32, found {text:?}"
            )),
        }
    }
}

/// Written as `[m, k, n]`.
impl Serialize for Shape {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        [self.m, self.k, self.n].serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Deserialize::deserialize(deserializer).map(|[m, k, n]: [usize; 3]| Self { m, k, n })
    }
}

/// A product as the host sees it. A is always row-major.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Problem {
    /// M, K and N.
    pub shape: Shape,
    /// The element type of A and B.
    pub dtype_in: Dtype,
    /// The element type of C.
    pub dtype_out: Dtype,
    /// How B lies in its buffer.
    pub b_layout: Layout,
    /// How C lies in its buffer.
    pub c_layout: Layout,
}

impl Problem {
    /// The sizes of A, B and C, saturating.
    pub fn operand_bytes(&self) -> [usize; 3] {
        let Shape { m, k, n } = self.shape;
        [
            (m, k, self.dtype_in),
            (k, n, self.dtype_in),
            (m, n, self.dtype_out),
        ]
        .map(|(rows, cols, dtype)| rows.saturating_mul(cols).saturating_mul(dtype.bytes()))
    }
}
