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
__device__ inline void load_group(Wide* to, const T* array, u32 group, u32 lane) {
    constexpr int N = TOGETHER<T>;
    const auto* packs = reinterpret_cast<const Pack<T, N>*>(array + group * GROUP_ENTRIES);
#pragma unroll
    for (int piece = 0; piece < GROUP / N; piece++) {
        const Pack<T, N> pack = load_once(packs + piece * WARP + lane);
#pragma unroll
        for (int k = 0; k < N; k++) to[piece * N + k] = pack.at[k];
    }
}
