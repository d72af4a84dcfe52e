// What every kernel starts from: the element type of the precision being compiled, and warp sums.
// The host defines REAL (float or double) and IS_COMPLEX (0 or 1).

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;
using real = REAL;

constexpr int WARP = 32;
constexpr u32 ALL_LANES = 0xffffffffu;

// `scalar{}` is zero in every precision.
#if IS_COMPLEX
struct alignas(2 * sizeof(real)) scalar {
    real re, im;
};

__device__ inline scalar operator+(scalar a, scalar b) { return {a.re + b.re, a.im + b.im}; }
__device__ inline scalar operator-(scalar a, scalar b) { return {a.re - b.re, a.im - b.im}; }
__device__ inline scalar operator*(scalar a, scalar b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
__device__ inline scalar& operator+=(scalar& a, scalar b) { return a = a + b; }
#else
using scalar = real;
#endif

// N values that move in one load or store. Their size must be a power of two, at most 16 bytes.
template <class T, int N = 16 / sizeof(T)>
struct alignas(sizeof(T) * N) Pack {
    static constexpr int SIZE = N;
    T at[N];
};

template <int BYTES> struct Word;
template <> struct Word<4> { using type = u32; };
template <> struct Word<8> { using type = uint2; };
template <> struct Word<16> { using type = uint4; };

// Reads a value of 4, 8 or 16 bytes in one load, from global memory that the kernel does not write.
template <class T>
__device__ inline T read_only(const T* at) {
    const auto word = __ldg(reinterpret_cast<const typename Word<sizeof(T)>::type*>(at));
    T value;
    memcpy(&value, &word, sizeof value);
    return value;
}

// The value of the lane whose index differs by the bits of `mask`. All 32 lanes must call it.
template <class T>
__device__ inline T shuffle_xor(T value, int mask) {
    return __shfl_xor_sync(ALL_LANES, value, mask);
}

#if IS_COMPLEX
__device__ inline scalar shuffle_xor(scalar value, int mask) {
    return {shuffle_xor(value.re, mask), shuffle_xor(value.im, mask)};
}
#endif

// Gives each lane the sum over its group of `lanes` neighbours, a power of two, always added in
// the same order. All 32 lanes must call it.
template <class T>
__device__ inline T warp_sum(T value, int lanes = WARP) {
#pragma unroll
    for (int mask = WARP / 2; mask > 0; mask /= 2)
        if (mask < lanes) value += shuffle_xor(value, mask);
    return value;
}
