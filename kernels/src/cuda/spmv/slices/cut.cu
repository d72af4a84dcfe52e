// Decides which rows share a slice, with a warp for each window of rows.
// The host defines WINDOW and BUILD_THREADS.

constexpr u32 BUILD_WARPS = BUILD_THREADS / WARP;
// Slices end at multiples of this where they can, so as not to part the rows of a block.
constexpr u32 NODE_ROWS = 6;
// Joining pieces takes about as long as this many entries, so a shorter row stays in one warp.
constexpr u32 SHORTEST_PIECE = 512;
// In a shorter list, starting and ending would take more time than the entries.
constexpr u32 SHORTEST_TAPERED = 384;
constexpr u32 NOT_DIAGONAL = ~0u;
static_assert(WINDOW % DIAGONAL_ROWS == 0 && WINDOW % NODE_ROWS == 0 && WINDOW / DIAGONAL_ROWS < 4, "");

// `Limits` of mod.rs.
struct Limits {
    u32 entries, diagonals, taper;
};

// A byte for each slice of diagonals, which says how many it has. They must take no more bytes than
// single entries with 16-bit indices would.
__device__ inline u32 count_diagonals(const Csr& a, Limits limits, u32 row, u32 end, KeySet& found, u32 lane) {
    u32 counts = 0;
    for (u32 shift = 0; row < end; row += DIAGONAL_ROWS, shift += 8) {
        const u32 rows = min(DIAGONAL_ROWS, end - row);
        const u64 indexed = u64(a.offsets[row + rows] - a.offsets[row]) * (sizeof(scalar) + 2);
        const u32 most = min(indexed / (rows * sizeof(scalar)), u64(limits.diagonals));
        const u32 count = find_diagonals(a, row, rows, most, found, lane);
        if (count > most) return NOT_DIAGONAL;
        counts |= count << shift;
    }
    return counts;
}

// Cuts rows into lists of about equal length, and writes them from `slices[index]` on unless that is
// null. Returns the next index.
__device__ inline u32 cut_lists(const Csr& a, Limits limits, u32 row, u32 end, Slice* slices, u32 index,
                                u32 lane) {
    for (u32 rows; row < end; row += rows) {
        const u32 start = a.offsets[row], left = a.offsets[end] - start;
        // The last lists are shorter, so that the warps finish together.
        const u32 tapered = (a.offsets[a.rows] - start) / limits.taper / GROUP_ENTRIES * GROUP_ENTRIES;
        const u32 most = min(limits.entries, max(tapered, SHORTEST_TAPERED));
        const u32 lists = max(divide_up(left, most), divide_up(end - row, MAX_ROWS));
        const u32 share = min(most, left / lists + most / 8);
        rows = 0;
#pragma unroll
        for (u32 first = 1; first <= MAX_ROWS; first += WARP) {
            const u32 stop = row + first + lane;
            rows += __popc(__ballot_sync(ALL_LANES, stop <= end && a.offsets[stop] - start <= share));
        }
        const u32 excess = (row + rows) % NODE_ROWS;
        if (row + rows < end && 2 * excess <= rows) rows -= excess;
        rows = max(rows, 1);

        const u32 entries = a.offsets[row + rows] - start;
        const u32 pieces = max(divide_up(entries, max(most, SHORTEST_PIECE)), 1);
        const u32 each = divide_up(entries, pieces * WARP) * WARP;
        for (u32 piece = lane; slices && piece < pieces; piece += WARP) {
            Slice slice{{0, row, 0, u16(min(each, entries - piece * each)), u8(rows), SINGLE, 0, pieces > 1}};
            slice.tail.first_entry = start + piece * each;
            slice.tail.pieces = {index, pieces};
            slices[index + piece] = slice;
        }
        index += pieces;
    }
    return index;
}

// Gives each window's number of slices, and what `count_diagonals` says of it.
extern "C" __global__ void __launch_bounds__(BUILD_THREADS)
    count_slices(Csr a, Limits limits, u32* counts, u32* diagonals) {
    __shared__ KeySet found[BUILD_WARPS];
    const u32 warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, window = blockIdx.x * BUILD_WARPS + warp;
    const u32 row = window * WINDOW, end = min(row + WINDOW, a.rows);
    if (row >= end) return;
    const u32 verdict = count_diagonals(a, limits, row, end, found[warp], lane);
    const u32 count = verdict == NOT_DIAGONAL ? cut_lists(a, limits, row, end, nullptr, 0, lane)
                                              : divide_up(end - row, DIAGONAL_ROWS);
    if (lane == 0) counts[window] = count, diagonals[window] = verdict;
}

extern "C" __global__ void __launch_bounds__(BUILD_THREADS)
    cut_slices(Csr a, Limits limits, const u32* starts, const u32* diagonals, Slice* slices) {
    const u32 lane = threadIdx.x % WARP, window = blockIdx.x * BUILD_WARPS + threadIdx.x / WARP;
    const u32 row = window * WINDOW, end = min(row + WINDOW, a.rows);
    if (row >= end) return;
    if (diagonals[window] == NOT_DIAGONAL) {
        cut_lists(a, limits, row, end, slices, starts[window], lane);
    } else if (const u32 first = row + lane * DIAGONAL_ROWS; first < end) {
        const u32 rows = min(DIAGONAL_ROWS, end - first), entries = a.offsets[first + rows] - a.offsets[first];
        const u8 count = diagonals[window] >> 8 * lane;
        slices[starts[window] + lane] = {{0, first, count, u16(entries), u8(rows), DIAGONALS}};
    }
}
