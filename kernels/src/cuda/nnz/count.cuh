// What counting in both directions shares: the test, and the 64-bit total.

struct Nonzero {
    using Sum = u32;
    using Wide = u32;

    // A comparison of values, not of bits: NaN and subnormals count, and -0.0 does not.
    __device__ static u32 term(scalar x) {
#if IS_COMPLEX
        return x.re != 0 || x.im != 0;
#else
        return x != 0;
#endif
    }
};

// Adds a block's count to the launch's; one thread of every block must call it. The low bits of
// `tally` hold the count so far and the high bits the blocks that have added to it, so one atomic
// tells the last block both that it is last and what the total is. It leaves `tally` zero again.
__device__ void add_to_total(u64 count, u64* tally, u64* total) {
    constexpr u64 BLOCK = 1ull << TOTAL_BITS;
    const u64 before = atomicAdd(tally, BLOCK + count);
    if (before / BLOCK == gridDim.x - 1) {
        *total = before % BLOCK + count;
        *tally = 0;
    }
}
