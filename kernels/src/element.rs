//! The four BLAS precisions, as a run-time tag and as types.

use std::fmt::Debug;
use std::ops::{Add, AddAssign, Mul, Sub};

use bytemuck::Pod;
use num_complex::{Complex, Complex32, Complex64};
use serde::Serialize;
use strum::{Display, EnumString, IntoStaticStr};

/// A BLAS precision. It is read by its letter or its long name, and shown by the latter, as
/// hipBLAS spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, Serialize)]
#[strum(parse_err_ty = String, parse_err_fn = unknown_precision)]
#[serde(into = "&str")]
pub enum Precision {
    /// Real f32.
    #[strum(to_string = "f32_r", serialize = "s")]
    S,
    /// Real f64.
    #[strum(to_string = "f64_r", serialize = "d")]
    D,
    /// Complex f32.
    #[strum(to_string = "f32_c", serialize = "c")]
    C,
    /// Complex f64.
    #[strum(to_string = "f64_c", serialize = "z")]
    Z,
}

fn unknown_precision(_: &str) -> String {
    "expected s, d, c, z, f32_r, f64_r, f32_c or f64_c".into()
}

impl Precision {
    /// Every precision.
    pub const ALL: [Self; 4] = [Self::S, Self::D, Self::C, Self::Z];

    /// The BLAS letter.
    pub const fn letter(self) -> &'static str {
        ["s", "d", "c", "z"][self as usize]
    }

    /// The size of one element.
    pub const fn bytes(self) -> usize {
        [4, 8, 8, 16][self as usize]
    }

    /// Whether an element has an imaginary part.
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::C | Self::Z)
    }
}

/// Evaluates `$body` with `$type` standing for the [`Scalar`] of a run-time [`Precision`].
#[macro_export]
macro_rules! with_scalar {
    ($precision:expr, $type:ident => $body:expr) => {
        match $precision {
            $crate::Precision::S => {
                type $type = f32;
                $body
            }
            $crate::Precision::D => {
                type $type = f64;
                $body
            }
            $crate::Precision::C => {
                type $type = $crate::Complex32;
                $body
            }
            $crate::Precision::Z => {
                type $type = $crate::Complex64;
                $body
            }
        }
    };
}

mod sealed {
    pub trait Sealed {}
}

/// An element in one of the four precisions. `Default` is zero.
///
/// Sealed, because unsafe code picks the vendor's routine by [`Scalar::PRECISION`].
pub trait Scalar:
    sealed::Sealed
    + Pod
    + Default
    + Debug
    + PartialEq
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + AddAssign
{
    /// The type of the real and imaginary parts.
    type Real: Real;
    /// This type's tag.
    const PRECISION: Precision;

    /// Rounds `value` to this type; a real type drops the imaginary part.
    fn narrow(value: Complex64) -> Self;
    /// The same value in the widest precision.
    fn widen(self) -> Complex64;
}

/// f32 or f64.
pub trait Real: Scalar<Real = Self> + PartialOrd + Into<f64> {
    /// The gap between 1 and the next value.
    const EPSILON: f64;

    /// The absolute value.
    fn abs(self) -> Self;
}

macro_rules! scalars {
    ($real:ty = $real_tag:ident, $complex:ty = $complex_tag:ident) => {
        impl sealed::Sealed for $real {}
        impl sealed::Sealed for $complex {}

        impl Real for $real {
            const EPSILON: f64 = <$real>::EPSILON as f64;

            #[inline]
            fn abs(self) -> Self {
                <$real>::abs(self)
            }
        }

        impl Scalar for $real {
            type Real = $real;
            const PRECISION: Precision = Precision::$real_tag;

            #[inline]
            fn narrow(value: Complex64) -> Self {
                value.re as $real
            }

            #[inline]
            fn widen(self) -> Complex64 {
                Complex::new(self.into(), 0.0)
            }
        }

        impl Scalar for $complex {
            type Real = $real;
            const PRECISION: Precision = Precision::$complex_tag;

            #[inline]
            fn narrow(value: Complex64) -> Self {
                Complex::new(value.re as $real, value.im as $real)
            }

            #[inline]
            fn widen(self) -> Complex64 {
                Complex::new(self.re.into(), self.im.into())
            }
        }
    };
}

scalars!(f32 = S, Complex32 = C);
scalars!(f64 = D, Complex64 = Z);
