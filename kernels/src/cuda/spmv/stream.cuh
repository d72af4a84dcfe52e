// Reading a matrix that is used once for each product.

template <int BYTES> struct Bits;
template <> struct Bits<2> { u16 bits; };
template <> struct Bits<4> { u32 bits; };
template <> struct Bits<8> { uint2 bits; };
template <> struct Bits<16> { uint4 bits; };

// Marks the line as the first to evict, so that x keeps the caches.
template <class T>
__device__ inline T load_once(const T* from) {
    using Word = decltype(Bits<sizeof(T)>::bits);
    const Word word = __ldcs(reinterpret_cast<const Word*>(from));
    T value;
    memcpy(&value, &word, sizeof value);
    return value;
}

// Reads as `load_once` does, except that a share of the blocks, `kept` out of 2^32, let the L2 cache
// keep their lines for the next product.
struct Reader {
#if __CUDA_ARCH__ >= 800
    u64 policy;

    __device__ explicit Reader(u32 kept) {
        u64 staying, passing;
        asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(staying));
        asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(passing));
        // Multiples of the golden ratio spread those blocks evenly, so that memory is never idle.
        policy = blockIdx.x * 0x9e3779b9u < kept ? staying : passing;
    }

    template <class T>
    __device__ T operator()(const T* from) const {
        decltype(Bits<sizeof(T)>::bits) word;
#define LOAD "ld.global.nc.L1::evict_first.L2::cache_hint"
        if constexpr (sizeof(T) == 2) asm volatile(LOAD ".u16 %0, [%1], %2;" : "=h"(word) : "l"(from), "l"(policy));
        else if constexpr (sizeof(T) == 4) asm volatile(LOAD ".u32 %0, [%1], %2;" : "=r"(word) : "l"(from), "l"(policy));
        else if constexpr (sizeof(T) == 8)
            asm volatile(LOAD ".v2.u32 {%0, %1}, [%2], %3;" : "=r"(word.x), "=r"(word.y) : "l"(from), "l"(policy));
        else
            asm volatile(LOAD ".v4.u32 {%0, %1, %2, %3}, [%4], %5;"
                         : "=r"(word.x), "=r"(word.y), "=r"(word.z), "=r"(word.w) : "l"(from), "l"(policy));
#undef LOAD
        T value;
        memcpy(&value, &word, sizeof value);
        return value;
    }
#else
    __device__ explicit Reader(u32) {}

    template <class T>
    __device__ T operator()(const T* from) const { return load_once(from); }
#endif
};

// The layouts store a warp's entries in groups of four steps, a step being one entry for each
// lane. A lane's four lie together, in pieces of at most 16 bytes.
constexpr int GROUP = 4, GROUP_ENTRIES = GROUP * WARP;
template <class T> constexpr int TOGETHER = sizeof(T) <= 4 ? GROUP : 16 / sizeof(T);
// The layouts give positions in 128-byte cache lines.
constexpr int LINE_WORDS = 32;

// Where a lane's element of a step lies in an array of whole groups.
template <class T>
__device__ inline u32 grouped(u32 step, u32 lane) {
    const u32 within = step % TOGETHER<T>;
    return (step - within) * WARP + lane * TOGETHER<T> + within;
}

template <class Wide, class T>
__device__ inline void load_group(Wide* to, const T* array, u32 group, u32 lane, Reader read) {
    constexpr int N = TOGETHER<T>;
    const auto* packs = reinterpret_cast<const Pack<T, N>*>(array + group * GROUP_ENTRIES);
#pragma unroll
    for (int piece = 0; piece < GROUP / N; piece++) {
        const Pack<T, N> pack = read(packs + piece * WARP + lane);
#pragma unroll
        for (int k = 0; k < N; k++) to[piece * N + k] = pack.at[k];
    }
}
