// Cuts a matrix into bundles, with a warp for each window of rows, and stores them, with a warp for each.

// `Census` of mod.rs.
struct Census {
    u32 bundles;
    u32 pieces_end;
    u32 reach;  // The largest index.
};

// Calls `visit` with each bundle of whole rows, or with the first piece of a long row, and the last
// column of those rows. All lanes call it together.
template <class Visit>
__device__ inline void for_each_bundle(const Csr& a, u32 steps, u32 row, u32 end, u32 lane, Visit visit) {
    while (row < end) {
        const u32 from = a.offsets[min(row + lane, end)], to = a.offsets[min(row + lane + 1, end)];
        const u32 lanes = max(divide_up(to - from, steps), 1), through = sum_back(lanes, lane);
        const bool fits = row + lane < end && through <= WARP;
        const u32 rows = __popc(__ballot_sync(ALL_LANES, fits));
        const bool has_columns = lane < max(rows, 1) && from < to;
        u32 starts = fits ? 1u << (through - lanes) : 0;
        u32 low = has_columns ? a.columns[from] : ~0u, high = has_columns ? a.columns[to - 1] : 0;
#pragma unroll
        for (u32 mask = 1; mask < WARP; mask *= 2) {
            starts |= shuffle_xor(starts, mask);
            low = min(low, shuffle_xor(low, mask)), high = max(high, shuffle_xor(high, mask));
        }
        const u32 pieces = rows ? 0 : divide_up(__shfl_sync(ALL_LANES, lanes, 0), WARP);
        visit(Bundle{row, min(low, high), {starts}, pieces}, high);
        row += max(rows, 1);
    }
}

extern "C" __global__ void __launch_bounds__(BUILD_THREADS)
    cut_bundles(Csr a, u32 steps, Bundle* bundles, Census* census) {
    const u32 lane = threadIdx.x % WARP, window = blockIdx.x * BUILD_WARPS + threadIdx.x / WARP;
    const u32 row = window * WINDOW, end = min(row + WINDOW, a.rows);
    if (row >= end) return;
    u32 count = 0, reach = 0, pieces_end = 0;
    for_each_bundle(a, steps, row, end, lane, [&](Bundle bundle, u32) { count += max(bundle.pieces, 1); });
    u32 index = __shfl_sync(ALL_LANES, lane == 0 ? atomicAdd(&census->bundles, count) : 0, 0);
    for_each_bundle(a, steps, row, end, lane, [&](Bundle bundle, u32 last_column) {
        const u32 warps = max(bundle.pieces, 1);
        for (u32 piece = lane; piece < warps; piece += WARP) {
            if (bundle.pieces) bundle.piece = piece;
            bundles[index + piece] = bundle;
        }
        index += warps;
        if (bundle.pieces) pieces_end = index;
        reach = max(reach, last_column - bundle.first_column);
    });
    if (lane == 0) atomicMax(&census->reach, reach), atomicMax(&census->pieces_end, pieces_end);
}

extern "C" __global__ void __launch_bounds__(BUILD_THREADS)
    fill_bundles(Csr a, const Bundle* bundles, Places places) {
    const u32 lane = threadIdx.x % WARP, index = blockIdx.x * BUILD_WARPS + threadIdx.x / WARP;
    if (index >= places.bundles) return;
    const Bundle bundle = bundles[index];
    const u32 starts = bundle.row_starts(), row = bundle.row_of(lane), before = distance_back(starts, lane);
    const u32 later = starts >> lane >> 1, lanes = before + (later ? __ffs(later) : WARP - lane);
    const u32 skipped = bundle.pieces ? bundle.piece * places.steps * WARP : 0, end = a.offsets[row + 1];
    const u32 n = together(places.steps);
    for (u32 step = 0, entry = a.offsets[row] + skipped + before; step < places.steps && entry < end; step++, entry += lanes) {
        const u32 place = (index * places.steps + step - step % n) * WARP + lane * n + step % n;
        const u32 distance = a.columns[entry] - bundle.first_column;
        places.values[place] = a.values[entry];
        if (places.index_bytes == 2) static_cast<u16*>(places.indices)[place] = distance;
        else static_cast<u32*>(places.indices)[place] = distance;
    }
}
