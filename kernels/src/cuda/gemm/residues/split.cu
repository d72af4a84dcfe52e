// Scales an operand, and writes its residues in every plane, transposed and padded with zeros.
// The steps are those of `residues/arithmetic.rs`.

__device__ inline double scale_for(double norm, double radius) {
    const double most = norm > 0 ? radius / norm : 1;
    return __longlong_as_double(__double_as_longlong(most) & ~0ull << (53 - SCALE_BITS));
}

template <int WORDS>
__device__ inline void cut_into_digits(double value, double scale, u32 (&words)[WORDS]) {
    constexpr double ROUNDER = (3ull << 51) + (1ull << 31);
    // The intrinsic is never fused with an addition. A float times a scale drops nothing.
    double rest = __dmul_rn(value, scale);
    const double dropped = sizeof(real) == 8 ? fma(value, scale, -rest) : -0.0;
#pragma unroll
    for (int word = WORDS - 1; word > 0; --word) {
        const double unit = 1ull << word * DIGIT_BITS, rounded = fma(rest, 1 / unit, ROUNDER);
        words[word] = __double2loint(rounded);
        rest = fma(rounded - ROUNDER, -unit, rest);
    }
    words[0] = __double2loint(rest + dropped + ROUNDER);
}

// A block takes WARP lines by STEP k, and a thread CORE_DEPTH k of one line: loads are adjacent
// across a warp, and each plane gets one 16-byte store.
template <int WORDS>
__device__ inline void split(const Window& from, const double* norms, double radius, Scale* scales, u8* out,
                             u32 plane_count, const Planes& planes) {
    const u32 groups = (from.width + TILE - 1) / TILE * (TILE / WARP), steps = gridDim.x / groups;
    const u32 line = blockIdx.x % groups * WARP + threadIdx.x % WARP;
    const u32 step = blockIdx.x / groups, core = threadIdx.x / WARP, first = step * STEP + core * CORE_DEPTH;
    const bool inside = line < from.width;

    Parts values[CORE_DEPTH];
    read_run(from, first, 1, line, values);
    const double scale = scale_for(inside ? norms[line] : 0, radius);
    if (inside && first == 0) scales[line] = {scale, 1 / scale};

    u32 digits[CORE_DEPTH][PARTS][WORDS];
#pragma unroll
    for (u32 i = 0; i < CORE_DEPTH * PARTS; ++i)
        cut_into_digits(values[i / PARTS].at[i % PARTS], scale, digits[i / PARTS][i % PARTS]);

    out += (u64(line / SLAB) * steps + step) * SLAB_BYTES + line % SLAB / CORE_ROWS * (CORE_ROWS * STEP) +
           core * CORE_BYTES + line % CORE_ROWS * CORE_DEPTH;
#pragma unroll 1
    for (u32 index = 0; index < plane_count; ++index, out += u64(gridDim.x) * WARP * STEP) {
        const Plane& plane = planes.at[index];
        const auto byte = [&](int k) {
            u32 sum = plane.offset;
#pragma unroll
            for (int i = 0; i < PARTS * WORDS; ++i)
                sum = __dp4a(digits[k][i / WORDS][i % WORDS], plane.weights[i / WORDS][i % WORDS], sum);
            return reduce(sum, plane);
        };
        const auto word = [&](int k) { return low_bytes(byte(k), byte(k + 1), byte(k + 2), byte(k + 3)); };
        *reinterpret_cast<uint4*>(out) = make_uint4(word(0), word(4), word(8), word(12));
    }
}

#define SPLIT(WORDS)                                                                             \
    extern "C" __global__ __launch_bounds__(STEP / CORE_DEPTH * WARP)                            \
    void split_##WORDS(const Window from, const double* norms, double radius, Scale* scales,     \
                       u8* out, u32 plane_count, const __grid_constant__ Planes planes) {        \
        split<WORDS>(from, norms, radius, scales, out, plane_count, planes);                     \
    }
SPLIT(1) SPLIT(2) SPLIT(3)
