//! Makes the benchmarks' inputs, and reads the names of their kinds.

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;
use strum::VariantNames;

/// The error for a word that names no `E`.
pub(crate) fn expected<E: VariantNames>(_: &str) -> String {
    let (last, others) = E::VARIANTS.split_last().unwrap_or((&"", &[]));
    format!("expected {} or {last}", others.join(", "))
}

/// `len` values, made in parallel from their positions and a generator. A seed gives the same
/// values with any number of threads.
pub(crate) fn generate<T: bytemuck::Pod + Send>(
    len: usize,
    seed: u64,
    value: impl Fn(usize, &mut Xoshiro256PlusPlus) -> T + Sync,
) -> Vec<T> {
    const CHUNK: usize = 1 << 16;
    let mut values = bytemuck::zeroed_vec(len);
    values
        .par_chunks_mut(CHUNK)
        .enumerate()
        .for_each(|(chunk, values)| {
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed.rotate_left(32) ^ chunk as u64);
            for (slot, position) in values.iter_mut().zip(chunk * CHUNK..) {
                *slot = value(position, &mut rng);
            }
        });
    values
}
