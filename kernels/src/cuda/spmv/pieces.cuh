// Adds up a long row whose pieces went to several warps, within the launch and in a fixed order.

// `piece_words` of method.rs. Each word of the sum travels with a mark that says it is there, so
// that no warp waits for a fence. All is zero between products.
struct Piece {
    static constexpr u32 WORDS = sizeof(scalar) / 4;
    static constexpr u64 MARK = u64(1) << 32;

    volatile u64 marked[WORDS];
    u32 arrivals;  // Counted in a row's first piece.
};

// Hands in the `sum` of piece `own` of a row's `count`. The warp that comes last writes the result.
// It waits only for stores that running warps have made or are about to.
__device__ inline void finish_piece(scalar sum, Piece* pieces, u32 own, u32 count, u32 lane, scalar* result) {
    constexpr u32 WORDS = Piece::WORDS, AT_ONCE = 4 / WORDS;
    u32 words[WORDS], arrived = 0;
    memcpy(words, &sum, sizeof sum);
    if (lane == WARP - 1) {
#pragma unroll
        for (u32 word = 0; word < WORDS; word++) pieces[own].marked[word] = Piece::MARK | words[word];
        arrived = atomicInc(&pieces->arrivals, count - 1);
    }
    if (__shfl_sync(ALL_LANES, arrived, WARP - 1) != count - 1) return;

    scalar total{};
#pragma unroll 1
    for (u32 first = lane; first < count; first += AT_ONCE * WARP) {
        u32 seen[AT_ONCE * WORDS];
        for (u64 marks = 0; !marks;) {
            marks = Piece::MARK;
#pragma unroll
            for (u32 i = 0; i < AT_ONCE * WORDS; i++) {
                const u32 piece = first + i / WORDS * WARP;
                const u64 marked = piece < count ? pieces[piece].marked[i % WORDS] : Piece::MARK;
                marks &= marked, seen[i] = u32(marked);
            }
        }
#pragma unroll
        for (u32 i = 0; i < AT_ONCE * WORDS; i++)
            if (const u32 piece = first + i / WORDS * WARP; piece < count) pieces[piece].marked[i % WORDS] = 0;
#pragma unroll
        for (u32 i = 0; i < AT_ONCE; i++) {
            memcpy(&sum, seen + i * WORDS, sizeof sum);
            total += sum;
        }
    }
    total = warp_sum(total);
    if (lane == 0) *result = total;
}
