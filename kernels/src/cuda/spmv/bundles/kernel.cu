// Bundles: whole rows, or a piece of a long one, that a warp multiplies in one round of loads.
// The host defines BUNDLE_THREADS.
//
// Every lane has `steps` places. A row takes as many neighbouring lanes as it needs, at least one,
// and deals its entries to them in turn. Zeros fill the rest. All bundles have the same size, so
// the loads of values and indices need not wait for a bundle's description.

struct alignas(16) Bundle {
    u32 first_row;
    u32 first_column;  // What the indices count from.
    union {
        u32 starts;  // A bit for each lane that starts a row.
        u32 piece;
    };
    u32 pieces;  // Or 0, if the rows are whole.

    __device__ u32 row_starts() const { return pieces ? 1 : starts; }
    __device__ u32 row_of(u32 lane) const { return first_row + count_before(row_starts() >> 1, lane); }
};

// `Places` of mod.rs.
struct Places {
    scalar* values;
    void* indices;
    u32 bundles, steps, index_bytes, kept;
};

// How many of a lane's places lie together, to be read in one load.
__device__ constexpr u32 together(u32 steps) {
    return steps % TOGETHER<scalar> == 0 ? TOGETHER<scalar> : steps % 2 == 0 ? 2 : 1;
}

template <u32 STEPS, class Index>
__device__ inline void multiply_bundle(const Bundle* bundles, Places places, Piece* pieces, const scalar* x, scalar* y) {
    constexpr u32 N = together(STEPS), LOADS = STEPS / N;
    const u32 index = (blockIdx.x * blockDim.x + threadIdx.x) / WARP, lane = threadIdx.x % WARP;
    if (index >= places.bundles) return;
    const Bundle bundle = read_only(bundles + index);
    const u32 first = index * LOADS * WARP + lane;
    const auto* own_indices = static_cast<Pack<Index, N>*>(places.indices) + first;
    const auto* own_values = reinterpret_cast<Pack<scalar, N>*>(places.values) + first;
    const Reader read(places.kept);
    Pack<Index, N> indices[LOADS];
    Pack<scalar, N> values[LOADS];
#pragma unroll
    for (u32 k = 0; k < LOADS; k++) indices[k] = read(own_indices + k * WARP);
#pragma unroll
    for (u32 k = 0; k < LOADS; k++) values[k] = read(own_values + k * WARP);
    // Keeps the compiler from moving the loads of values behind the wait for the indices.
    __syncwarp();
    scalar gathered[STEPS], sum{};
#pragma unroll
    for (u32 k = 0; k < STEPS; k++) gathered[k] = x[bundle.first_column + indices[k / N].at[k % N]];
#pragma unroll
    for (u32 k = 0; k < STEPS; k++) sum += values[k / N].at[k % N] * gathered[k];

    const u32 starts = bundle.row_starts();
    if (starts != ALL_LANES) sum = sum_back(sum, distance_back(starts, lane));
    if (bundle.pieces)
        finish_piece(sum, pieces + index - bundle.piece, bundle.piece, bundle.pieces, lane, y + bundle.first_row);
    else if (lane == WARP - 1 || starts >> lane & 2)
        y[bundle.row_of(lane)] = sum;
}

// A kernel for each size, since one that asks for the size issues its loads in several rounds.
#define BUNDLES_KERNEL(STEPS, Index)                                                                          \
    extern "C" __global__ void __launch_bounds__(BUNDLE_THREADS) bundles_##STEPS##_##Index(                   \
        const Bundle* bundles, Places places, Piece* pieces, const scalar* x, scalar* y) {                    \
        multiply_bundle<STEPS, Index>(bundles, places, pieces, x, y);                                         \
    }
#define BUNDLES_KERNELS(STEPS) BUNDLES_KERNEL(STEPS, u16) BUNDLES_KERNEL(STEPS, u32)

// `STEPS` of mod.rs.
BUNDLES_KERNELS(2)
BUNDLES_KERNELS(3)
BUNDLES_KERNELS(4)
BUNDLES_KERNELS(5)
BUNDLES_KERNELS(6)
BUNDLES_KERNELS(8)
