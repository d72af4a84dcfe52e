// Counts by column: the columns are a batch of vectors. Follows sums.cuh and count.cuh.

extern "C" __global__ void __launch_bounds__(THREADS)
    by_column(const Vectors a, u32* counts, u64* tally, u64* total) {
    const u32 count = block_sum(sum_vectors<Nonzero>(a, counts));
    if (threadIdx.x == 0) add_to_total(count, tally, total);
}
