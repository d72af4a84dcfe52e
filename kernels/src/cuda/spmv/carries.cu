// Finishes the rows that were cut between blocks.

// A warp for each cut row, described by (row, first carry, number of carries).
extern "C" __global__ void add_carries(const uint3* __restrict__ cuts, u32 count,
                                       const scalar* __restrict__ carries, scalar* __restrict__ y) {
    const u32 index = blockIdx.x * (blockDim.x / WARP) + threadIdx.x / WARP;
    const u32 lane = threadIdx.x % WARP;
    if (index >= count) return;
    const auto [row, first, len] = cuts[index];
    scalar sum{};
    for (u32 i = lane; i < len; i += WARP) sum += carries[first + i];
    sum = warp_sum(sum);
    if (lane == 0) y[row] += sum;
}
