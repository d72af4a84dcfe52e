// The kernels that read CSR as it is. The host defines MERGE_THREADS and MERGE_STEPS.

struct Csr {
    const u32* offsets;
    const u32* columns;
    const scalar* values;
    u32 rows;
    u32 lanes;  // How many threads share a row: a power of two, at most a warp.
};

// A lane adds up this many products at a time, so that rounding errors grow slowly.
constexpr u32 RUN = 512;

// All 32 lanes must call it, each with the row of its group, which may be past the end.
__device__ inline void multiply_row(const Csr& a, u32 row, const scalar* x, scalar* y) {
    const bool exists = row < a.rows;
    const u32 member = threadIdx.x & (a.lanes - 1);
    const u32 end = exists ? __ldg(a.offsets + row + 1) : 0;
    scalar sum{};
    for (u32 entry = exists ? __ldg(a.offsets + row) + member : 0; entry < end;) {
        scalar run{};
        for (const u32 stop = min(end, entry + RUN * a.lanes); entry < stop; entry += a.lanes)
            run += a.values[entry] * x[__ldg(a.columns + entry)];
        sum += run;
    }
    sum = warp_sum(sum, a.lanes);
    if (exists && member == 0) y[row] = sum;
}

// CSR-vector (Bell and Garland, SC09). With one lane it is a row for each thread.
extern "C" __global__ void vector(Csr a, const scalar* __restrict__ x, scalar* __restrict__ y) {
    multiply_row(a, blockIdx.x * (blockDim.x / a.lanes) + threadIdx.x / a.lanes, x, y);
}

// LightSpMV (Liu and Schmidt, ASAP 2015): resident warps take `batch` rows at a time from a
// counter that starts at 0.
extern "C" __global__ void dynamic(Csr a, u32* next_row, u32 batch, const scalar* __restrict__ x,
                                   scalar* __restrict__ y) {
    const u32 lane = threadIdx.x % WARP;
    while (true) {
        u32 first = lane == 0 ? atomicAdd(next_row, batch) : 0;
        first = __shfl_sync(ALL_LANES, first, 0);
        if (first >= a.rows) return;
        for (u32 row = first; row < first + batch; row += WARP / a.lanes)
            multiply_row(a, row + lane / a.lanes, x, y);
    }
}

// Merge-path (Merrill and Garland, SC16): each thread takes MERGE_STEPS steps, a step being an
// entry or a row's end. `tile_rows` has the row at which each block starts, and then the end.
// What a block has of a row that it does not finish goes to `carries`.
extern "C" __global__ void __launch_bounds__(MERGE_THREADS)
    merge_path(Csr a, const u32* __restrict__ tile_rows, u32 path_len,
               scalar* __restrict__ carries, const scalar* __restrict__ x, scalar* __restrict__ y) {
    constexpr u32 TILE = MERGE_THREADS * MERGE_STEPS;
    __shared__ scalar products[TILE], open_sums[MERGE_THREADS];
    __shared__ u32 row_ends[TILE + 1], open_rows[MERGE_THREADS];

    const u32 thread = threadIdx.x, first_step = blockIdx.x * TILE;
    const u32 steps = min(TILE, path_len - first_step);
    const u32 first_row = tile_rows[blockIdx.x], rows = tile_rows[blockIdx.x + 1] - first_row;
    const u32 first_entry = first_step - first_row, entries = steps - rows;
#pragma unroll
    for (u32 k = 0; k < MERGE_STEPS; k++) {
        const u32 i = k * MERGE_THREADS + thread, entry = first_entry + i;
        if (i < entries)
            products[i] = load_once(a.values + entry) * x[load_once(a.columns + entry)];
    }
    for (u32 i = thread; i <= rows; i += MERGE_THREADS)
        row_ends[i] = i < rows ? load_once(a.offsets + first_row + i + 1) - first_entry : TILE;
    __syncthreads();

    const u32 start = min(thread * MERGE_STEPS, steps);
    u32 row = 0;
    for (u32 beyond = rows; row < beyond;) {
        const u32 middle = (row + beyond) / 2;
        if (row_ends[middle] + middle < start) row = middle + 1;
        else beyond = middle;
    }
    // The thread's first row may have begun in earlier threads, so its sum is held back.
    const u32 joined_row = row;
    scalar joined{}, sum{};
    for (u32 step = start; step < min(start + MERGE_STEPS, steps); step++) {
        if (step - row < row_ends[row]) {
            sum += products[step - row];
            continue;
        }
        if (row == joined_row) joined = sum;
        else y[first_row + row] = sum;
        sum = scalar{};
        row++;
    }

    // A scan adds up the open sums of neighbours that stopped in the same row.
    open_rows[thread] = row;
    open_sums[thread] = sum;
    __syncthreads();
    for (u32 distance = 1; distance < MERGE_THREADS; distance *= 2) {
        if (thread >= distance && open_rows[thread - distance] == row)
            sum += open_sums[thread - distance];
        __syncthreads();
        open_sums[thread] = sum;
        __syncthreads();
    }
    if (row > joined_row)
        y[first_row + joined_row] = thread ? open_sums[thread - 1] + joined : joined;
    if (thread == MERGE_THREADS - 1) carries[blockIdx.x] = sum;
}
