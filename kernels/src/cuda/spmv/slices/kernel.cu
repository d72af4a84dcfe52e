// Sliced ELL: a warp for each slice. layout.rs describes the data.
// The host defines SLICE_THREADS and PAGE_BITS.
//
// No loop is unrolled: on an H100, more resident warps hide latency better than more loads in each.

enum Coding : u8 { DIAGONALS, PAGED, PLAIN };
enum Placement : u8 { CONSECUTIVE, LISTED, PIECE };

struct alignas(16) Slice {
    u32 line;
    u32 first_row;
    u16 steps;
    Coding coding;
    Placement placement;
    u8 rows;
    u8 lane_bits;
    u8 pages;
    u8 run;
};

// The vector x. A diagonal or a run may leave it, where the values are zero and any column will do.
struct Source {
    const scalar* __restrict__ x;
    u32 last_column;

    __device__ scalar clamped(u32 column) const { return x[min(column, last_column)]; }
};

// Each lane has four rows, and a group is one diagonal.
__device__ inline void multiply_diagonals(const Slice& slice, const scalar* values, u32 lane,
                                          Source source, scalar* y) {
    const u32* offsets = reinterpret_cast<const u32*>(values + slice.steps * WARP);
    const u32 row = slice.first_row + lane;
    scalar sums[GROUP] = {};
#pragma unroll 1
    for (u32 diagonal = 0; diagonal < slice.steps / GROUP; diagonal++) {
        scalar group[GROUP];
        load_group(group, values, diagonal, lane);
        const u32 column = row + __ldg(offsets + diagonal);
#pragma unroll
        for (int k = 0; k < GROUP; k++) sums[k] += group[k] * source.clamped(column + k * WARP);
    }
#pragma unroll
    for (int k = 0; k < GROUP; k++)
        if (lane + k * WARP < slice.rows) y[row + k * WARP] = sums[k];
}

// The `left` steps, fewer than a group, that end an array. Zeros fill the group.
template <class Wide, class T>
__device__ inline void load_last(Wide (&to)[GROUP], const T* array, u32 step, u32 left, u32 lane) {
#pragma unroll
    for (int k = 0; k < GROUP; k++) {
        const bool exists = k < GROUP - 1 && k < left;
        to[k] = exists ? load_once(array + (step * WARP + lane) + k * WARP) : T{};
    }
}

// A lane's sum. With 16-bit indices, each lane holds the first column of one page.
template <class Index, bool RUNS>
__device__ inline scalar sum_indexed(const Slice& slice, const scalar* values, u32 page, u32 lane,
                                     Source source) {
    const u32 steps = slice.steps, run = RUNS ? slice.run : 1;
    const Index* indices = reinterpret_cast<const Index*>(values + run * steps * WARP);
    scalar sum{};
#pragma unroll 1
    for (u32 step = 0; step < steps; step += GROUP) {
        const u32 left = steps - step;
        scalar group[GROUP];
        u32 columns[GROUP];
        if (left >= GROUP) {
            load_group(group, values, step / GROUP, lane);
            load_group(columns, indices, step / GROUP, lane);
        } else {
            load_last(group, values, step, left, lane);
            load_last(columns, indices, step, left, lane);
        }
#pragma unroll
        for (int k = 0; k < GROUP; k++) {
            if constexpr (sizeof(Index) == 2) {
                const u32 first = __shfl_sync(ALL_LANES, page, columns[k] >> PAGE_BITS);
                columns[k] = first + columns[k] % (1u << PAGE_BITS);
            }
            sum += group[k] * source.x[columns[k]];
        }
#pragma unroll 1
        for (u32 along = 1; along < run; along++) {
            const scalar* array = values + along * steps * WARP;
            if (left >= GROUP) load_group(group, array, step / GROUP, lane);
            else load_last(group, array, step, left, lane);
#pragma unroll
            for (int k = 0; k < GROUP; k++) sum += group[k] * source.clamped(columns[k] + along);
        }
    }
    return sum;
}

// The pieces of a long row are the slices from `first` on. The warp that finishes last adds their
// sums in a fixed order, and its increment returns the counter to zero for the next product.
__device__ inline void finish_piece(scalar sum, u32 index, u32 first, u32 pieces, u32 lane,
                                    scalar* partials, u32* arrivals, scalar* result) {
    u32 arrived = 0;
    if (lane == 0) {
        partials[index] = sum;
        __threadfence();
        arrived = atomicInc(arrivals + first, pieces - 1);
    }
    if (__shfl_sync(ALL_LANES, arrived, 0) != pieces - 1) return;
    __threadfence();
    scalar total{};
#pragma unroll 1
    for (u32 piece = lane; piece < pieces; piece += WARP) {
        const volatile real* parts = reinterpret_cast<real*>(partials + first + piece);
#if IS_COMPLEX
        total += scalar{parts[0], parts[1]};
#else
        total += parts[0];
#endif
    }
    total = warp_sum(total);
    if (lane == 0) *result = total;
}

// The most threads on a multiprocessor that leave each enough registers not to spill.
constexpr int RESIDENT_THREADS = sizeof(scalar) == 4 ? 2048 : sizeof(scalar) == 8 ? 1280 : 1024;

extern "C" __global__ void __launch_bounds__(SLICE_THREADS, RESIDENT_THREADS / SLICE_THREADS)
    slices(const Slice* __restrict__ slices, u32 count, const u32* __restrict__ words,
           u32 last_column, scalar* partials, u32* arrivals, const scalar* __restrict__ x,
           scalar* __restrict__ y) {
    // The shuffle tells the compiler that the whole warp takes each branch together.
    const u32 warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0), lane = threadIdx.x % WARP;
    const u32 index = blockIdx.x * (SLICE_THREADS / WARP) + warp;
    if (index >= count) return;
    Slice slice;
    const uint4 raw = __ldg(reinterpret_cast<const uint4*>(slices + index));
    memcpy(&slice, &raw, sizeof slice);
    const auto* values = reinterpret_cast<const scalar*>(words + u64(slice.line) * LINE_WORDS);
    const Source source{x, last_column};
    if (slice.coding == DIAGONALS) return multiply_diagonals(slice, values, lane, source, y);

    const u32 step_words = (slice.run * u32(sizeof(scalar)) + 2 * slice.coding) * (WARP / 4);
    const u32* pages = reinterpret_cast<const u32*>(values) + slice.steps * step_words;
    const u16* list = reinterpret_cast<const u16*>(pages + slice.pages);
    const u32 page = lane < slice.pages ? __ldg(pages + lane) : 0;
    const u32 member = lane >> slice.lane_bits;
    const bool listed = slice.placement == LISTED && member < slice.rows;
    const u32 distance = listed ? __ldg(list + member) : member;

    scalar sum;
    if (slice.coding == PLAIN) sum = sum_indexed<u32, true>(slice, values, page, lane, source);
    else if (slice.run > 1) sum = sum_indexed<u16, true>(slice, values, page, lane, source);
    else sum = sum_indexed<u16, false>(slice, values, page, lane, source);
    if (slice.lane_bits) sum = warp_sum(sum, 1 << slice.lane_bits);

    if (slice.placement == PIECE)
        finish_piece(sum, index, index - list[0], list[1], lane, partials, arrivals,
                     y + slice.first_row);
    else if (member < slice.rows && lane == member << slice.lane_bits)
        y[slice.first_row + distance] = sum;
}
