// Converts CSR to cuSPARSE's sliced ELL, with a thread for each row and a warp for each slice.

extern "C" __global__ void measure_ell(Csr a, u32* sizes) {
    const u32 row = blockIdx.x * blockDim.x + threadIdx.x;
    u32 longest = row < a.rows ? a.offsets[row + 1] - a.offsets[row] : 0;
    for (int mask = WARP / 2; mask > 0; mask /= 2) longest = max(longest, shuffle_xor(longest, mask));
    if (row < a.rows && row % WARP == 0) sizes[row / WARP] = longest * WARP;
}

// The padding keeps what the host put there.
extern "C" __global__ void fill_ell(Csr a, const u32* starts, u32* columns, scalar* values) {
    const u32 row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= a.rows) return;
    u32 at = starts[row / WARP] + row % WARP;
    for (u32 entry = a.offsets[row]; entry < a.offsets[row + 1]; entry++, at += WARP) {
        columns[at] = a.columns[entry];
        values[at] = a.values[entry];
    }
}
