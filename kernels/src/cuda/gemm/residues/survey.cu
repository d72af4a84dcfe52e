// The norm of each line of A and B, and the worst spread in each group of WARP lines.
// `residues/spread.rs` says what that is.

struct Spread {
    double arithmetic, geometric;
};

struct Sums {
    double sizes, squares;
    u64 logs;
};

// A block takes a group: a lane for each line, and a warp for every SURVEY_WARPS-th k.
extern "C" __global__ __launch_bounds__(SURVEY_WARPS * WARP, 2)
void survey(const Window a, const Window b, double* norms_a, double* norms_b, Spread* spreads) {
    const u32 groups_a = (a.width + WARP - 1) / WARP, warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    const bool is_a = blockIdx.x < groups_a;
    const Window from = is_a ? a : b;
    const u32 line = (blockIdx.x - (is_a ? 0 : groups_a)) * WARP + lane;

    constexpr u32 BATCH = 128 / sizeof(scalar);
    Sums sums = {};
    for (u32 k = warp; k < from.lines; k += BATCH * SURVEY_WARPS) {
        Parts batch[BATCH];
        read_run(from, k, SURVEY_WARPS, line, batch);
#pragma unroll
        for (u32 i = 0; i < BATCH * PARTS; ++i) {
            const double size = fabs(double(batch[i / PARTS].at[i % PARTS]));
            sums.sizes += size;
            sums.squares += size * size;
            sums.logs += u32(__double2hiint(size));
        }
    }
    __shared__ Sums of_warp[SURVEY_WARPS][WARP];
    of_warp[warp][lane] = sums;
    __syncthreads();
    if (warp > 0) return;
    for (u32 other = 1; other < SURVEY_WARPS; ++other) {
        sums.sizes += of_warp[other][lane].sizes;
        sums.squares += of_warp[other][lane].squares;
        sums.logs += of_warp[other][lane].logs;
    }

    const double terms = double(from.lines) * PARTS, norm = sqrt(sums.squares), rms = sqrt(sums.squares / terms);
    if (line < from.width) (is_a ? norms_a : norms_b)[line] = norm;
    Spread spread = {-1, 0};
    if (sums.sizes == 0)
        spread = {1, 1};
    else if (fabs(log2(norm)) <= MAX_NORM_EXPONENT)
        spread = {sums.sizes / terms / rms, exp2(sums.logs / terms / (1 << 20) - 1023) / rms};
    for (int mask = WARP / 2; mask > 0; mask /= 2) {
        spread.arithmetic = fmin(spread.arithmetic, shuffle_xor(spread.arithmetic, mask));
        spread.geometric = fmin(spread.geometric, shuffle_xor(spread.geometric, mask));
    }
    if (lane == 0) spreads[blockIdx.x] = spread;
}
