//! Seeded damage to valid files, for the parsers' tests.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// `count` copies of `original`, each with a few bits, words or spans changed.
pub(crate) fn mutants(original: &[u8], count: usize) -> impl Iterator<Item = Vec<u8>> {
    const EXTREMES: [u32; 6] = [0, 1, 0xFF_FFFF, 0x7FFF_FFFF, 0xFFFF_FFFC, u32::MAX];
    let mut random = Xoshiro256PlusPlus::seed_from_u64(2);
    (0..count).map(move |_| {
        let mut bytes = original.to_vec();
        for _ in 0..random.random_range(1..=3) {
            let at = random.random_range(0..bytes.len() - 4);
            match random.random_range(0..8) {
                0..3 => bytes[at] ^= 1 << random.random_range(0..8),
                3..6 => {
                    let word = EXTREMES[random.random_range(0..EXTREMES.len())];
                    bytes[at & !3..][..4].copy_from_slice(&word.to_le_bytes());
                }
                6 => bytes.copy_within(at..at + 4, random.random_range(0..=at)),
                _ => drop(bytes.drain(at..at + 4)),
            }
        }
        bytes
    })
}
