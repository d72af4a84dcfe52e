// Panels: a block for each, with its rows' sums in shared memory. panel.cuh describes the data.
// The host defines PANEL_THREADS.

// A lane's share of one group.
struct Entries {
    scalar values[GROUP];
    u32 keys[GROUP];
    u32 first_column;
};

__device__ inline void add_atomically(scalar* sum, scalar term) {
#if IS_COMPLEX
    atomicAdd(&sum->re, term.re);
    atomicAdd(&sum->im, term.im);
#else
    atomicAdd(sum, term);
#endif
}

extern "C" __global__ void __launch_bounds__(PANEL_THREADS, 1)
    panels(const Panel* __restrict__ panels, u32* words,
           scalar* __restrict__ carries, const scalar* __restrict__ x, scalar* __restrict__ y) {
    extern __shared__ scalar sums[];
    constexpr u32 WARPS = PANEL_THREADS / WARP;
    const u32 warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    const Panel panel = panels[blockIdx.x];
    const PanelData data(panel, words);

    for (u32 slot = threadIdx.x; slot < panel.slots; slot += PANEL_THREADS) sums[slot] = scalar{};
    __syncthreads();

    // One block fills a multiprocessor, so a warp asks for its next group before adding this one.
    Entries next{};
    const Reader read(0);
    const auto load = [&](u32 group) {
        if (group >= panel.groups) return;
        load_group(next.values, data.values, group, lane, read);
        load_group(next.keys, data.keys, group, lane, read);
        next.first_column = __ldg(data.first_columns + group);
    };
    load(warp);
#pragma unroll 1
    for (u32 group = warp; group < panel.groups; group += WARPS) {
        const Entries now = next;
        scalar gathered[GROUP];
#pragma unroll
        for (int k = 0; k < GROUP; k++)
            gathered[k] = x[now.first_column + u16(now.keys[k] - now.first_column)];
        load(group + WARPS);
#pragma unroll
        for (int k = 0; k < GROUP; k++)
            add_atomically(sums + (now.keys[k] >> 16), now.values[k] * gathered[k]);
    }
    __syncthreads();

    for (u32 index = warp; index < panel.long_rows; index += WARPS) {
        const LongRow row = data.long_rows[index];
        scalar sum{};
        for (u32 extra = lane; extra < row.extras; extra += WARP)
            sum += sums[row.first_extra + extra];
        sum = warp_sum(sum);
        if (lane == 0) sums[row.slot] += sum;
    }
    __syncthreads();

    for (u32 row = threadIdx.x; row < panel.rows; row += PANEL_THREADS)
        y[panel.first_row + row] = sums[row];
    if (threadIdx.x == 0) carries[blockIdx.x] = sums[panel.rows];
}
