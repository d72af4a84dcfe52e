//! How often transfers move each word of a matrix, worked out without visiting the words.
//!
//! A set of addresses is summed up as the polynomial with a term x^address for each, taken at one
//! point modulo a prime. For a box that is a product of geometric series. Two sets with the same
//! value are the same, but for a chance of about the highest address in 2^61.

use std::collections::BTreeSet;

use super::Transfer;

const PRIME: u128 = (1 << 61) - 1;
const POINT: u128 = 0x0E3D_79B9_7F4A_7C15;

/// The most words that are visited in search of one that nothing moves.
const MAX_VISITED: u64 = 1 << 28;

/// The polynomial of some addresses.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Coverage(u128);

impl Coverage {
    /// Each of the first `words` words, `times` times.
    pub(super) fn even(words: u64, times: u128) -> Self {
        Self(series(POINT, words) * (times % PRIME) % PRIME)
    }

    pub(super) fn of(transfer: &Transfer) -> Self {
        let levels = transfer.sizes.into_iter().zip(transfer.strides);
        let start = power(POINT, transfer.offset) * u128::from(transfer.times) % PRIME;
        Self(levels.fold(start, |product, (size, stride)| {
            product * series(power(POINT, stride), size) % PRIME
        }))
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self((self.0 + other.0) % PRIME)
    }

    pub(super) fn minus(self, other: Self) -> Self {
        Self((self.0 + PRIME - other.0) % PRIME)
    }
}

fn power(base: u128, exponent: u64) -> u128 {
    bits(exponent).fold(1, |power, bit| {
        power * power % PRIME * if bit { base } else { 1 } % PRIME
    })
}

/// 1 + ratio + ratio^2 + ..., to so many terms.
fn series(ratio: u128, terms: u64) -> u128 {
    let double = |(sum, power): (u128, u128), bit| {
        let (sum, power) = (sum * (1 + power) % PRIME, power * power % PRIME);
        if bit {
            ((sum + power) % PRIME, power * ratio % PRIME)
        } else {
            (sum, power)
        }
    };
    bits(terms).fold((0, 1), double).0
}

/// From the highest that is set.
fn bits(number: u64) -> impl Iterator<Item = bool> {
    (0..u64::BITS - number.leading_zeros())
        .rev()
        .map(move |bit| number >> bit & 1 == 1)
}

/// The first of `words` words that no transfer moves, unless there are too many to visit.
pub(super) fn first_gap(transfers: &[Transfer], words: u64) -> Option<u64> {
    let without_repeats = |transfer: &Transfer| {
        let size = |level: usize| {
            if transfer.strides[level] == 0 {
                1
            } else {
                transfer.sizes[level]
            }
        };
        (transfer.offset, [0, 1, 2, 3].map(size), transfer.strides)
    };
    let boxes: BTreeSet<_> = transfers.iter().map(without_repeats).collect();
    let visits = boxes
        .iter()
        .map(|(_, sizes, _)| sizes.iter().product::<u64>());
    if visits.fold(words, u64::saturating_add) > MAX_VISITED {
        return None;
    }
    let mut moved = vec![0u64; words.div_ceil(64) as usize];
    for (offset, sizes, strides) in boxes {
        for line in 0..sizes[0] * sizes[1] * sizes[2] {
            let indices = [
                line / sizes[2] / sizes[1],
                line / sizes[2] % sizes[1],
                line % sizes[2],
            ];
            let start = offset
                + (0..3)
                    .map(|level| indices[level] * strides[level])
                    .sum::<u64>();
            let addresses = (0..sizes[3]).map(|index| start + index * strides[3]);
            for word in addresses.take_while(|&word| word < words) {
                moved[word as usize / 64] |= 1 << (word % 64);
            }
        }
    }
    (0..words).find(|&word| moved[word as usize / 64] >> (word % 64) & 1 == 0)
}
