// Sums a function of the elements of each vector in a batch. `Op` gives the function (`term`), its
// type (`Sum`) and a type for adding up the blocks of a long vector (`Wide`).
//
// The host chooses, from the vectors' length and increment alone:
//   THREADS  threads in a block
//   SPLIT    1 if each vector is shared among blocks, 0 if it belongs to one team
//   LANES    lanes in a team, which sums one vector or one piece of it
//   PACK     elements in a load
//   LOADS    loads that a lane has in flight for one vector
//   ROUNDS   times that it does so
//   VECTORS  vectors that a team takes at once

struct Vectors {
    const scalar* first;        // of a strided batch
    const scalar* const* table; // of separate vectors, or null
    u64 stride, n, incx, count;
    u32 blocks_per_vector, piece; // piece: the elements of one warp
    void* partials;               // one for each block
    u32* arrivals;                // one for each vector; zero between launches

    __device__ const scalar* at(u64 index) const {
        return table ? table[index] : first + index * stride;
    }
};

// The sum over a block, in thread 0, in a fixed order. All threads must call it.
template <class T>
__device__ T block_sum(T value) {
    __shared__ T of_warp[THREADS / WARP];
    value = warp_sum(value);
    __syncthreads();
    if (threadIdx.x % WARP == 0) of_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    if (threadIdx.x == 0)
        for (int warp = 1; warp < THREADS / WARP; warp++) value += of_warp[warp];
    return value;
}

// One team's sum of `n` elements, the same bits wherever `x` is aligned.
//
// Loads are aligned, so moving `x` rotates the elements among the team's LANES * PACK running sums.
// Each running sum still adds the same elements in the same order. The tree that joins them pairs
// those half the team apart, then a quarter, and so on, and a rotation changes none of the pairs.
template <class Op>
__device__ typename Op::Sum team_sum(const scalar* x, int n, u64 incx) {
    using Sum = typename Op::Sum;
    using Load = Pack<scalar, PACK>;
    const int lane = threadIdx.x % LANES;
    const int head = min(n, int(-u64(x) / sizeof(scalar) % PACK));
    const int packs = u32(n - head) / PACK, tail = u32(n - head) % PACK;
    const Load* body = reinterpret_cast<const Load*>(x + head);
    const u64 step = PACK == 1 ? incx : 1;

    scalar before[PACK], after[PACK];
#pragma unroll
    for (int c = 0; c < PACK; c++) {
        const bool in_head = c > 0 && lane == LANES - 1 && c >= PACK - head;
        const bool in_tail = c < PACK - 1 && lane == packs % LANES && c < tail;
        before[c] = in_head ? read_only(x + head - PACK + c) : scalar{};
        after[c] = in_tail ? read_only(x + n - tail + c) : scalar{};
    }

    Sum sums[PACK];
#pragma unroll 1
    for (int round = 0; round < ROUNDS; round++) {
        const int first = round * LOADS * LANES + lane;
        Load loads[LOADS];
#pragma unroll
        for (int k = 0; k < LOADS; k++) {
            const int i = first + k * LANES;
            loads[k] = i < packs ? read_only(body + i * step) : Load{};
        }
#pragma unroll
        for (int c = 0; c < PACK; c++) {
            if (round == 0) sums[c] = Op::term(before[c]);
#pragma unroll
            for (int k = 0; k < LOADS; k++) sums[c] += Op::term(loads[k].at[c]);
        }
    }

#pragma unroll
    for (int c = 0; c < PACK; c++) sums[c] = warp_sum(sums[c] + Op::term(after[c]), LANES);
#pragma unroll
    for (int half = PACK / 2; half > 0; half /= 2)
#pragma unroll
        for (int c = 0; c < half; c++) sums[c] += sums[c + half];
    return sums[0];
}

#if SPLIT

// Each warp sums a piece. The block that ends last adds up the blocks' sums in index order, so
// there is one launch and no dependence on timing. Returns the sum that this thread stored, or 0.
template <class Op>
__device__ typename Op::Sum sum_vectors(const Vectors& x, typename Op::Sum* result) {
    using Wide = typename Op::Wide;
    const u32 vector = blockIdx.x / x.blocks_per_vector, block = blockIdx.x % x.blocks_per_vector;
    const u64 start = min(x.n, (u64(block) * (THREADS / WARP) + threadIdx.x / WARP) * x.piece);
    const int n = min(u64(x.piece), x.n - start);
    const Wide of_warp = team_sum<Op>(x.at(vector) + start * x.incx, n, x.incx);
    Wide sum = block_sum(threadIdx.x % WARP == 0 ? of_warp : Wide{});

    if (const u32 others = x.blocks_per_vector - 1) {
        Wide* partials = static_cast<Wide*>(x.partials) + (blockIdx.x - block);
        bool last = false;
        if (threadIdx.x == 0) {
            partials[block] = sum;
            __threadfence();
            // The count wraps to zero with the last arrival.
            last = atomicInc(&x.arrivals[vector], others) == others;
            if (last) __threadfence();
        }
        if (!__syncthreads_or(last)) return 0;
        sum = 0;
        for (u32 first = threadIdx.x; first <= others; first += 8 * THREADS) {
            Wide some[8];
#pragma unroll
            for (int k = 0; k < 8; k++) some[k] = __ldcg(&partials[min(first + k * THREADS, others)]);
#pragma unroll
            for (int k = 0; k < 8; k++) sum += first + k * THREADS <= others ? some[k] : 0;
        }
        sum = block_sum(sum);
    }
    return threadIdx.x == 0 ? result[vector] = sum : 0;
}

#else

// Each team sums VECTORS whole vectors. Returns the total of the sums that this thread stored.
template <class Op>
__device__ typename Op::Sum sum_vectors(const Vectors& x, typename Op::Sum* result) {
    constexpr int TEAMS = THREADS / LANES;
    const u64 first = u64(blockIdx.x) * (TEAMS * VECTORS) + threadIdx.x / LANES;
    const scalar* starts[VECTORS];
    // Teams past the end repeat the last vector, since every lane must join the shuffles.
#pragma unroll
    for (int k = 0; k < VECTORS; k++) starts[k] = x.at(min(first + k * TEAMS, x.count - 1));

    typename Op::Sum sums[VECTORS], stored = 0;
#pragma unroll
    for (int k = 0; k < VECTORS; k++) sums[k] = team_sum<Op>(starts[k], x.n, x.incx);
#pragma unroll
    for (int k = 0; k < VECTORS; k++)
        if (threadIdx.x % LANES == 0 && first + k * TEAMS < x.count)
            stored += result[first + k * TEAMS] = sums[k];
    return stored;
}

#endif
