//! Adds up the blocks along K in a wider type than C's, and narrows once.

use std::ops::Add;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use designs::Dtype;
use half::bf16;

/// An element of C, and the type in which its partial sums are kept.
trait Summand: Pod {
    type Wide: Pod + Add<Output = Self::Wide> + From<Self>;
    /// An integer wraps, as on the device; a float goes to the nearest.
    fn narrow(sum: Self::Wide) -> Self;
}

macro_rules! summands {
    ($($type:ty => $wide:ty, $narrow:expr;)+) => {$(
        impl Summand for $type {
            type Wide = $wide;
            fn narrow(sum: $wide) -> Self {
                $narrow(sum)
            }
        }
    )+};
}

summands! {
    i8 => i64, |sum| sum as i8;
    i16 => i64, |sum| sum as i16;
    i32 => i64, |sum| sum as i32;
    bf16 => f32, bf16::from_f32;
    f32 => f64, |sum| sum as f32;
}

/// The running sums of one block of C.
#[derive(Default)]
pub(super) struct Sums(Vec<u64>);

impl Sums {
    /// Adds `block`, which is term `index` of `count`. The last term is replaced by the sum.
    pub(super) fn add(&mut self, dtype: Dtype, block: &mut [u8], index: usize, count: usize) {
        let add = match dtype {
            _ if count == 1 => return,
            Dtype::I8 => Self::add_as::<i8>,
            Dtype::I16 => Self::add_as::<i16>,
            Dtype::I32 => Self::add_as::<i32>,
            Dtype::Bf16 => Self::add_as::<bf16>,
            Dtype::F32 => Self::add_as::<f32>,
        };
        add(self, block, index == 0, index + 1 == count);
    }

    fn add_as<T: Summand>(&mut self, block: &mut [u8], is_first: bool, is_last: bool) {
        let length = cast_slice::<u8, T>(block).len();
        let words = (length * size_of::<T::Wide>()).div_ceil(8);
        if self.0.len() < words {
            self.0 = vec![0; words];
        }
        let sums = cast_slice_mut::<u64, T::Wide>(&mut self.0).iter_mut();
        let pairs = sums.zip(cast_slice_mut::<u8, T>(block));
        if is_first {
            pairs.for_each(|(sum, term)| *sum = (*term).into());
        } else if is_last {
            pairs.for_each(|(sum, term)| *term = T::narrow(*sum + (*term).into()));
        } else {
            pairs.for_each(|(sum, term)| *sum = *sum + (*term).into());
        }
    }
}
