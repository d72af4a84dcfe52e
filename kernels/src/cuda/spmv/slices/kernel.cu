// The product with slices: a warp for each. The host defines SLICE_THREADS.

// A warp's shared memory. The sums of its filled rows start after one block's worth that is not used.
struct Scratch {
    u32 pages[MAX_PAGES];
    scalar sums[MAX_HEIGHT + MAX_ROWS];
};

// A lane's elements of the STEPS steps from the list's unit `first` on, SIZE for each. Zeros stand for
// those past its end.
template <u32 STEPS, u32 SIZE, class Wide, class T>
__device__ inline void load_steps(Wide* to, const T* array, u32 first, u32 units, u32 lane, Reader read) {
    if constexpr (STEPS == GROUP && SIZE == 1)
        if (first + GROUP_ENTRIES <= units) return load_group(to, array + first, 0, lane, read);
    array += first * SIZE + lane;
#pragma unroll
    for (u32 i = 0; i < STEPS * SIZE; i++)
        to[i] = first + i / SIZE * WARP + lane < units ? read(array + i * WARP) : T{};
}

// Leaves the sums of a list's rows in `scratch`.
template <Shape SHAPE, class Index>
__device__ inline void sum_list(const Head& head, const u32* words, u32 lane, Source source, Scratch& scratch) {
    constexpr u32 HIGH = height(SHAPE), WIDE = width(SHAPE), SIZE = HIGH * WIDE;
    constexpr u32 STEPS = SHAPE == SINGLE ? GROUP : SIZE * sizeof(scalar) <= 16 ? 2 : 1;
    // With the indices a round ahead, values and gathers wait together. Larger units have no registers for it.
    constexpr bool AHEAD = SHAPE == SINGLE;
    constexpr bool PAGED = sizeof(Index) == 2;
    const u32 units = head.units;
    const Arrays arrays(SHAPE, units, PAGED ? head.pages : 0);
    const scalar* all_values = array_at<scalar>(head, words);
    const Index* all_indices = array_at<Index>(head, words, arrays.indices);

    scalar values[STEPS * SIZE];
    int indices[STEPS];
    load_steps<STEPS, 1>(indices, all_indices, 0, units, lane, source.read);
    if (!AHEAD) load_steps<STEPS, SIZE>(values, all_values, 0, units, lane, source.read);
    u32 slot = source.read(array_at<u16>(head, words, arrays.slots) + lane / 2) >> lane % 2 * 8 & 0xff;
    if (PAGED) {
#pragma unroll
        for (u32 page = 0; page < MAX_PAGES; page += WARP)
            if (page + lane < head.pages)
                scratch.pages[page + lane] = source.read(array_at<u32>(head, words, arrays.pages) + lane + page);
        __syncwarp();
    }
    scalar sums[HIGH] = {};
#pragma unroll 1
    for (u32 first = 0; first < units;) {
        scalar gathered[STEPS][WIDE];
        bool starts_row[STEPS];
        if (AHEAD) load_steps<STEPS, SIZE>(values, all_values, first, units, lane, source.read);
#pragma unroll
        for (u32 k = 0; k < STEPS; k++) {
            const u32 index = indices[k];
            const u32 column = PAGED ? scratch.pages[(index >> PAGE_BITS) % MAX_PAGES] | index % (1 << PAGE_BITS)
                                     : index % (1u << 31);
            starts_row[k] = indices[k] < 0;
#pragma unroll
            for (u32 along = 0; along < WIDE; along++)
                gathered[k][along] = along ? source.clamped(column + along) : source.x[column];
        }
        first += STEPS * WARP;
        if (AHEAD && first < units) load_steps<STEPS, 1>(indices, all_indices, first, units, lane, source.read);
#pragma unroll
        for (u32 k = 0; k < STEPS; k++) {
            if (starts_row[k]) {
#pragma unroll
                for (u32 down = 0; down < HIGH; down++) scratch.sums[slot * HIGH + down] = sums[down], sums[down] = scalar{};
                slot++;
            }
#pragma unroll
            for (u32 i = 0; i < SIZE; i++) sums[i / WIDE] += values[k * SIZE + i] * gathered[k][i % WIDE];
        }
        if (!AHEAD && first < units) {
            load_steps<STEPS, 1>(indices, all_indices, first, units, lane, source.read);
            load_steps<STEPS, SIZE>(values, all_values, first, units, lane, source.read);
        }
    }
    __syncwarp();

    // Neighbours that stopped in the same row add up what they have of it. The lane that finished
    // that row has stored the rest, unless it is the last.
    const u32 changes = __ballot_sync(ALL_LANES, shuffle_up(slot, 1) != slot || lane == 0);
    const u32 reach = distance_back(changes, lane);
#pragma unroll
    for (u32 down = 0; down < HIGH; down++) {
        const scalar sum = sum_back(sums[down], reach);
        if (lane == WARP - 1) scratch.sums[slot * HIGH + down] = sum;
        else if (changes >> lane & 2) scratch.sums[slot * HIGH + down] += sum;
    }
    __syncwarp();
}

template <class Index>
__device__ inline void sum_any_list(const Head& head, const u32* words, u32 lane, Source source, Scratch& scratch) {
    if (head.shape == SINGLE) sum_list<SINGLE, Index>(head, words, lane, source, scratch);
    else if (head.shape == BLOCK_3) sum_list<BLOCK_3, Index>(head, words, lane, source, scratch);
    else if (head.shape == BLOCK_2) sum_list<BLOCK_2, Index>(head, words, lane, source, scratch);
    else if (head.shape == RUN_3) sum_list<RUN_3, Index>(head, words, lane, source, scratch);
    else sum_list<RUN_2, Index>(head, words, lane, source, scratch);
}

// The most threads on a multiprocessor that leave each enough registers not to spill.
constexpr int RESIDENT_THREADS = sizeof(scalar) == 4 ? 1536 : sizeof(scalar) == 8 ? 1152 : 768;

extern "C" __global__ void __launch_bounds__(SLICE_THREADS, RESIDENT_THREADS / SLICE_THREADS)
    slices(const Slice* __restrict__ slices, u32 count, const u32* __restrict__ words,
           u32 kept, u32 last_column, Piece* pieces, const scalar* __restrict__ x, scalar* __restrict__ y) {
    __shared__ Scratch of_warp[SLICE_THREADS / WARP];
    // The shuffle tells the compiler that the whole warp takes each branch together.
    const u32 warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0), lane = threadIdx.x % WARP;
    const u32 index = blockIdx.x * (blockDim.x / WARP) + warp;
    if (index >= count) return;
    const Head head = read_only(&slices[index].head);
    const Source source{Reader(kept), x, last_column};
    if (head.shape == DIAGONALS) return multiply_diagonals(head, words, lane, source, y);

    Scratch& scratch = of_warp[warp];
    if (head.pages) sum_any_list<short>(head, words, lane, source, scratch);
    else sum_any_list<int>(head, words, lane, source, scratch);

    const Tail tail = read_only(&slices[index].tail);
    const scalar* sums = scratch.sums + height(head.shape);
    if (head.is_piece)
        return finish_piece(*sums, pieces + tail.pieces.first, index - tail.pieces.first, tail.pieces.count, lane,
                            y + head.first_row);
#pragma unroll
    for (u32 word = 0; word < MAX_ROWS / WARP; word++) {
        const u32 row = word * WARP + lane, filled = tail.filled[word];
        if (row < head.rows) y[head.first_row + row] = filled >> lane & 1 ? sums[count_before(filled, lane)] : scalar{};
        sums += __popc(filled);
    }
}
