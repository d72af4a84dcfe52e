// Chooses each slice's coding and stores its data, with a warp for each. The host defines MAX_ENTRIES.

// Runs and blocks must save this share of the bytes, since their padding is gathered too.
constexpr float SHAPE_SAVING = 0.08f;

// `Totals` of mod.rs.
struct Totals {
    u32 lines, pieces_end;
    u32 on_diagonals, paged, plain, in_runs, in_blocks;
};

// An entry of a list. Its row and `at` count from the slice's first.
struct Entry {
    bool exists;
    u32 at, row, column;
    u32 along;  // How many entries of consecutive columns lead up to it in its row.

    __device__ bool starts_unit(u32 shape) const {
        return exists && row % height(shape) == 0 && along % width(shape) == 0;
    }
};

// The part of CSR that a list holds.
struct Rows {
    const u32* columns;
    u32* starts;  // In shared memory.
    u32 count, entries, lane;

    __device__ Rows(const Csr& a, const Slice& slice, u32* shared, u32 lane)
        : columns(a.columns + slice.tail.first_entry), starts(shared), count(slice.head.rows),
          entries(slice.head.entries), lane(lane) {
        for (u32 row = lane; row <= count; row += WARP)
            starts[row] = row == 0 ? 0 : row == count ? entries
                                       : a.offsets[slice.head.first_row + row] - slice.tail.first_entry;
        __syncwarp();
    }

    __device__ u32 length(u32 row) const { return starts[row + 1] - starts[row]; }

    // All lanes call `visit` together.
    template <class Visit>
    __device__ void for_each_entry(Visit visit) const {
        for (u32 at = lane, carried = 0; at - lane < entries; at += WARP) {
            const bool exists = at < entries;
            const u32 row = last_not_past(starts, count, at), column = exists ? columns[at] : 0;
            const bool follows = exists && at > starts[row] && columns[at - 1] + 1 == column;
            u32 along = distance_back(__ballot_sync(ALL_LANES, !follows), lane);
            if (along > lane) along += carried;
            carried = __shfl_sync(ALL_LANES, along, WARP - 1);
            visit(Entry{exists, at, row, column, along});
        }
    }

    // Returns the number of pages, or 0 if there are too many.
    __device__ u32 find_pages(KeySet& found) const {
        found.clear(lane);
        u32 pages = 0;
        for (u32 at = lane; at - lane < entries && pages <= MAX_PAGES; at += WARP)
            pages = found.add(at < entries ? columns[at] >> PAGE_BITS : KeySet::EMPTY, pages, lane);
        return pages <= MAX_PAGES ? pages : 0;
    }
};

// Sets the shape and the pages that take the fewest bytes, and marks the rows that have entries.
__device__ inline void choose_coding(Slice& slice, const Rows& rows, KeySet& found, u32 lane) {
    // The rows of a block must have the same columns. Bit h is set where blocks h high do not.
    u32 unlike = 0, units[DIAGONALS] = {};
    const auto inside_blocks = [](u32 row) { return (row % 2 != 0) << 2 | (row % 3 != 0) << 3; };
#pragma unroll
    for (u32 word = 0; word < MAX_ROWS / WARP; word++) {
        const u32 row = word * WARP + lane, length = row < rows.count ? rows.length(row) : 0;
        if (row > 0 && row < rows.count && length != rows.length(row - 1)) unlike |= inside_blocks(row);
        if (!slice.head.is_piece) slice.tail.filled[word] = __ballot_sync(ALL_LANES, length > 0);
    }
    rows.for_each_entry([&](Entry entry) {
        const u32 length = rows.length(entry.row);
        if (entry.exists && (entry.at < length || rows.columns[entry.at - length] != entry.column))
            unlike |= inside_blocks(entry.row);
#pragma unroll
        for (u32 shape = 0; shape < DIAGONALS; shape++) units[shape] += entry.starts_unit(shape);
    });
    unlike |= inside_blocks(rows.count);

    const u32 pages = rows.find_pages(found);
    float fewest = 0;
#pragma unroll
    for (u32 shape = 0; shape < DIAGONALS; shape++) {
        const u32 count = warp_sum(units[shape]);
        const bool paged = pages > 0 && 2 * pages < count;
        const u32 bytes = count * height(shape) * width(shape) * sizeof(scalar) +
                          (paged ? 2 * count + 4 * pages : 4 * count);
        if (__any_sync(ALL_LANES, unlike >> height(shape) & 1) || (shape != SINGLE && bytes >= fewest)) continue;
        fewest = shape == SINGLE ? bytes * (1 - SHAPE_SAVING) : bytes;
        slice.head.shape = Shape(shape), slice.head.units = count, slice.head.pages = paged ? pages : 0;
    }
}

// Completes each slice's description, and gives it its place.
extern "C" __global__ void __launch_bounds__(BUILD_THREADS)
    measure_slices(Csr a, Slice* slices, u32 count, Totals* totals) {
    __shared__ KeySet found[BUILD_WARPS];
    __shared__ u32 starts[BUILD_WARPS][MAX_ROWS + 1];
    const u32 warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, index = blockIdx.x * BUILD_WARPS + warp;
    if (index >= count) return;
    Slice slice = slices[index];
    Head& head = slice.head;
    const bool is_list = head.shape != DIAGONALS;
    if (is_list) choose_coding(slice, Rows(a, slice, starts[warp], lane), found[warp], lane);
    __syncwarp();
    if (lane > 0) return;
    const u32 bytes = is_list ? Arrays(head.shape, head.units, head.pages).end : bytes_of_diagonals(head.units);
    // Sharing cache lines between slices would save a few bytes, but costs time on an H100.
    head.line = atomicAdd(&totals->lines, divide_up(bytes, 4 * LINE_WORDS));
    slices[index] = slice;
    if (head.is_piece) atomicMax(&totals->pieces_end, index + 1);
    atomicAdd(!is_list ? &totals->on_diagonals : head.pages ? &totals->paged : &totals->plain, head.entries);
    if (is_list && head.shape != SINGLE)
        atomicAdd(height(head.shape) > 1 ? &totals->in_blocks : &totals->in_runs, head.entries);
}

// What a warp keeps in shared memory while it stores a list.
struct Workbench {
    KeySet found;
    u32 starts[MAX_ROWS + 1];
    // The first entry of each unit, and its row.
    u16 firsts[MAX_ENTRIES];
    u8 rows[MAX_ENTRIES];
};

__device__ inline void fill_list(const Csr& a, const Slice& slice, u32* words, Workbench& bench, u32 lane) {
    const Head& head = slice.head;
    const Rows rows(a, slice, bench.starts, lane);
    const Arrays arrays(head.shape, head.units, head.pages);
    const u32 high = height(head.shape), wide = width(head.shape), units = head.units;
    u32 listed = 0;
    rows.for_each_entry([&](Entry entry) {
        const bool starts = entry.starts_unit(head.shape);
        const u32 starting = __ballot_sync(ALL_LANES, starts), unit = listed + count_before(starting, lane);
        if (starts) bench.firsts[unit] = entry.at, bench.rows[unit] = entry.row;
        listed += __popc(starting);
    });
    __syncwarp();
    if (head.pages) rows.find_pages(bench.found);
    for (u32 page = lane; page < head.pages; page += WARP)
        array_at<u32>(head, words, arrays.pages)[page] = bench.found.keys[page] << PAGE_BITS;

    // The lanes take the units of a lone row in turn, so that they gather from the same lines of x.
    const bool is_alone = head.rows == 1;
    const u32 first_unit = lane * (units / WARP) + min(lane, units % WARP);
    const scalar* from = a.values + slice.tail.first_entry;
    scalar* values = array_at<scalar>(head, words);
    u32 started = 0;
    for (u32 step = 0, place = lane; place < units; step++, place += WARP) {
        const u32 unit = is_alone ? place : first_unit + step, at = bench.firsts[unit], row = bench.rows[unit];
        const u32 column = rows.columns[at];
        const bool starts_row = !is_alone && at == rows.starts[row];
        const bool in_group = head.shape == SINGLE && place < units / GROUP_ENTRIES * GROUP_ENTRIES;
        started += starts_row;
        for (u32 along = 0; along < wide; along++) {
            const bool exists = at + along < rows.starts[row + 1] && rows.columns[at + along] == column + along;
            for (u32 down = 0; down < high; down++) {
                const u32 to = in_group ? grouped<scalar>(step, lane) : ((step * high + down) * wide + along) * WARP + lane;
                values[to] = exists ? from[at + down * rows.length(row) + along] : scalar{};
            }
        }
        const u32 to = in_group ? grouped<u32>(step, lane) : place;
        if (head.pages) {
            const u32 page = bench.found.number_of(column >> PAGE_BITS);
            array_at<u16>(head, words, arrays.indices)[to] = starts_row << 15 | page << PAGE_BITS | column % (1 << PAGE_BITS);
        } else {
            array_at<u32>(head, words, arrays.indices)[to] = u32(starts_row) << 31 | column;
        }
    }
    array_at<u8>(head, words, arrays.slots)[lane] = sum_back(started, lane) - started + is_alone;
}

extern "C" __global__ void __launch_bounds__(BUILD_THREADS)
    fill_slices(Csr a, const Slice* slices, u32 count, u32* words) {
    __shared__ Workbench benches[BUILD_WARPS];
    const u32 warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, index = blockIdx.x * BUILD_WARPS + warp;
    if (index >= count) return;
    const Slice slice = slices[index];
    if (slice.head.shape == DIAGONALS) fill_diagonals(a, slice.head, words, benches[warp].found, lane);
    else fill_list(a, slice, words, benches[warp], lane);
}
