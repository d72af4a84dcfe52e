// Running sums and searches, for the kernels that build layouts. The host defines SCAN_THREADS.

__device__ inline u32 divide_up(u32 a, u32 b) { return (a + b - 1) / b; }

template <class T>
__device__ inline T shuffle_up(T value, u32 distance) {
    return __shfl_up_sync(ALL_LANES, value, distance);
}

#if IS_COMPLEX
__device__ inline scalar shuffle_up(scalar value, u32 distance) {
    return {shuffle_up(value.re, distance), shuffle_up(value.im, distance)};
}
#endif

// The sum over this lane and the `reach` lanes before it. All 32 lanes must call it.
template <class T>
__device__ inline T sum_back(T value, u32 reach) {
#pragma unroll
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        const T earlier = shuffle_up(value, distance);
        if (distance <= reach) value += earlier;
    }
    return value;
}

// How many of the lanes before `lane` have their bit set.
__device__ inline u32 count_before(u32 bits, u32 lane) { return __popc(bits & ((1u << lane) - 1)); }

// How far back the nearest lane with its bit set is, or `lane` + 1 if there is none.
__device__ inline u32 distance_back(u32 bits, u32 lane) {
    return min(u32(__clz(bits << (WARP - 1 - lane))), lane + 1);
}

// The last of `count` rising `starts` that is not past `at`, or the first if all are.
__device__ inline u32 last_not_past(const u32* starts, u32 count, u32 at) {
    u32 found = 0;
    for (; count > 1; count -= count / 2)
        if (starts[found + count / 2] <= at) found += count / 2;
    return found;
}

// A block replaces `len` counts with the sum of those before each, and puts the total after them.
__device__ inline void counts_to_starts(u32* counts, u32 len) {
    __shared__ u32 of_warp[SCAN_THREADS / WARP];
    const u32 warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    u32 total = 0;
    for (u32 first = 0; first <= len; first += SCAN_THREADS) {
        const u32 at = first + threadIdx.x, count = at < len ? counts[at] : 0;
        const u32 through = sum_back(count, lane);
        if (lane == WARP - 1) of_warp[warp] = through;
        __syncthreads();
        const u32 theirs = lane < SCAN_THREADS / WARP ? of_warp[lane] : 0;
        const u32 start = total + warp_sum(lane < warp ? theirs : 0) + through - count;
        if (at <= len) counts[at] = start;
        total += warp_sum(theirs);
        __syncthreads();
    }
}

extern "C" __global__ void __launch_bounds__(SCAN_THREADS) scan(u32* counts, u32 len) {
    counts_to_starts(counts, len);
}
