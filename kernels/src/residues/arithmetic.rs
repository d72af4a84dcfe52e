//! Scaling, splitting and joining, for one element. `split.cu` and `join.cu` take the same steps.

use super::basis::{Basis, DIGIT_BITS, Limbs, MAX_WORDS, Plane, SCALE_BITS};

/// Adding this rounds a double to an integer, and leaves that plus 2^31 in the low word.
const ROUNDER: f64 = ((3_u64 << 51) + (1 << 31)) as f64;

/// The digits of a scaled value, the lowest first.
pub(crate) type Words = [u32; MAX_WORDS];

impl Basis {
    /// The scale for a line of that 2-norm.
    pub(crate) fn scale(&self, norm: f64) -> f64 {
        let most = if norm > 0.0 { self.radius / norm } else { 1.0 };
        f64::from_bits(most.to_bits() & u64::MAX << (f64::MANTISSA_DIGITS - SCALE_BITS))
    }

    /// The integer nearest to `value` times `scale`.
    pub(crate) fn digits(&self, value: f64, scale: f64) -> Words {
        let mut words = Words::default();
        let mut rest = value * scale;
        let dropped = value.mul_add(scale, -rest);
        for word in (1..self.words).rev() {
            let unit = (1_u64 << (word as u32 * DIGIT_BITS)) as f64;
            let rounded = rest / unit + ROUNDER;
            words[word] = rounded.to_bits() as u32;
            rest -= (rounded - ROUNDER) * unit;
        }
        words[0] = (rest + dropped + ROUNDER).to_bits() as u32;
        words
    }

    /// One part of an element of C, from its residue in each plane and the scales of its two lines.
    /// The quotient is exact if a double can hold it.
    pub(crate) fn join(
        &self,
        residues: impl Iterator<Item = i8>,
        part: usize,
        scales: [f64; 2],
    ) -> f64 {
        let mut sums = Limbs::default();
        for (residue, weights) in residues.zip(&self.joining.weights) {
            for (sum, weight) in sums.iter_mut().zip(weights[part]) {
                *sum += f64::from(residue) * weight;
            }
        }
        let top = self.words;
        let wraps = ((sums[top] + sums[top - 1]) * self.joining.inverse).round_ties_even();
        let (mut high, mut low) = (0.0, 0.0);
        for at in (0..=top).rev() {
            let limb = sums[at] - wraps * self.joining.product[at];
            let sum = high + limb;
            low += limb - (sum - high);
            high = sum;
        }
        let (divisor, inverse) = (scales[0] * scales[1], scales[0].recip() * scales[1].recip());
        let guess = high * inverse;
        (guess.mul_add(-divisor, high) + low).mul_add(inverse, guess)
    }
}

impl Plane {
    /// The residue of an element, from the digits of its two parts.
    pub(crate) fn split(&self, parts: &[Words; 2]) -> i8 {
        let terms = parts.as_flattened().iter().zip(self.weights.as_flattened());
        self.reduce(self.offset + terms.map(|(&word, &by)| dot(word, by)).sum::<u32>())
    }

    /// The residue of a sum of products.
    pub(crate) fn reduce_sum(&self, sum: i32) -> i8 {
        self.reduce(self.sum_offset + dot(sum as u32 ^ 1 << 31, self.weights[0][0]))
    }

    /// The remainder nearest to zero, of a value below 2^22.
    fn reduce(&self, value: u32) -> i8 {
        let quotient = (u64::from(value) * u64::from(self.reciprocal) + (1 << 31)) >> 32;
        value.wrapping_sub(quotient as u32 * self.modulus) as i8
    }
}

/// The instruction `dp4a`.
fn dot(word: u32, weights: [u8; 4]) -> u32 {
    let terms = word.to_le_bytes().into_iter().zip(weights);
    terms.map(|(a, b)| u32::from(a) * u32::from(b)).sum()
}
