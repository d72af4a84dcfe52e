// Joins the residues of C, and undoes the scaling. The steps are those of `residues/arithmetic.rs`.

struct Joining {
    double weights[MAX_PLANES][2][MAX_WORDS + 1];
    double product[MAX_WORDS + 1];
    double inverse;
};

template <int LIMBS>
__device__ inline double unscale(const double (&sums)[LIMBS], const Joining& joining, Scale row, Scale column) {
    const double wraps = rint((sums[LIMBS - 1] + sums[LIMBS - 2]) * joining.inverse);
    double high = fma(-wraps, joining.product[LIMBS - 1], sums[LIMBS - 1]), low = 0;
#pragma unroll
    for (int at = LIMBS - 2; at >= 0; --at) {
        const double limb = fma(-wraps, joining.product[at], sums[at]), sum = high + limb;
        low += limb - (sum - high);
        high = sum;
    }
    const double inverse = row.inverse * column.inverse, guess = high * inverse;
    return fma(fma(guess, -(row.factor * column.factor), high) + low, inverse, guess);
}

// A thread takes one word of a patch in every plane: four elements of a row, 8 columns apart.
template <int LIMBS>
__device__ inline void join(const u32* residues, const Scale* row_scales, const Scale* column_scales, const Window& c,
                            u32 accumulate, u32 plane_count, const Joining& joining) {
    constexpr u32 PATCH_WORDS = PATCH_BYTES / 4, BLOCKS_A_PATCH = PATCH_WORDS / JOIN_THREADS, BATCH = 8;
    static_assert(MAX_PLANES % BATCH == 0, "a batch reads weights past the last plane");
    const u32 patch = blockIdx.x / BLOCKS_A_PATCH, word = blockIdx.x % BLOCKS_A_PATCH * JOIN_THREADS + threadIdx.x;
    const u32 patches_a_row = (c.width + TILE - 1) / TILE, lane = word / 4 % WARP;
    const u32 row = patch / patches_a_row * SLAB + word / 1024 * 16 + word / 2 % 2 * 8 + lane / 4;
    const u32 first_column = patch % patches_a_row * TILE + word / 128 % 8 * 32 + lane % 4 * 2 + word % 2;
    if (row >= c.lines || first_column >= c.width) return;

    residues += u64(patch) * plane_count * PATCH_WORDS + word;
    double sums[4][PARTS][LIMBS] = {};
    for (u32 first = 0; first < plane_count; first += BATCH) {
        u32 batch[BATCH];
#pragma unroll
        for (u32 i = 0; i < BATCH; ++i)
            batch[i] = first + i < plane_count ? __ldcs(residues + (first + i) * PATCH_WORDS) : 0;
#pragma unroll
        for (u32 i = 0; i < BATCH * 4; ++i) {
            const double residue = static_cast<signed char>(batch[i / 4] >> i % 4 * 8);
#pragma unroll
            for (int j = 0; j < PARTS * LIMBS; ++j)
                sums[i % 4][j / LIMBS][j % LIMBS] += residue * joining.weights[first + i / 4][j / LIMBS][j % LIMBS];
        }
    }
    const Scale row_scale = read_only(row_scales + row);
#pragma unroll
    for (u32 i = 0; i < 4; ++i) {
        const u32 column = first_column + 8 * i;
        if (column >= c.width) break;
        const Scale column_scale = read_only(column_scales + column);
        Parts element = accumulate ? *c.at(row, column) : Parts{};
#pragma unroll
        for (int part = 0; part < PARTS; ++part)
            element.at[part] += unscale(sums[i][part], joining, row_scale, column_scale);
        *c.at(row, column) = element;
    }
}

#define JOIN(WORDS)                                                                                        \
    extern "C" __global__ __launch_bounds__(JOIN_THREADS)                                                  \
    void join_##WORDS(const u32* residues, const Scale* row_scales, const Scale* column_scales,            \
                      const Window c, u32 accumulate, u32 plane_count,                                     \
                      const __grid_constant__ Joining joining) {                                           \
        join<WORDS + 1>(residues, row_scales, column_scales, c, accumulate, plane_count, joining);         \
    }
JOIN(1) JOIN(2) JOIN(3)
