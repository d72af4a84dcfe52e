// Builds panels by a counting sort into buckets of neighbouring columns. The order inside a bucket
// does not matter, since one gather takes several buckets. The host defines SEGMENT_BITS.
//
// Blocks take the entries in order, so few panels are written at once and those stay in the cache.

// `Buckets` of mod.rs. A group's columns lie in two neighbouring segments, each of whole buckets.
struct Buckets {
    u32* tables;
    u32 bits, segments, blocks_each, unused;

    __device__ u32 count() const { return segments << (SEGMENT_BITS - bits); }
    // Where a panel's next entry of each bucket goes, but for the padding, and then the end.
    __device__ u32* places(u32 panel) const { return tables + u64(panel) * (count() + 1 + segments); }
    // The padding before each segment.
    __device__ u32* padding(u32 panel) const { return places(panel) + count() + 1; }
};

extern "C" __global__ void count_columns(Csr a, const Panel* panels, Buckets buckets) {
    const u32 index = blockIdx.x / buckets.blocks_each;
    const u32 at = blockIdx.x % buckets.blocks_each * blockDim.x + threadIdx.x;
    if (at < panels[index].entries)
        atomicAdd(buckets.places(index) + (load_once(a.columns + panels[index].first_entry + at) >> buckets.bits), 1);
}

// A block for each panel sets its groups, and fills them with padding.
extern "C" __global__ void __launch_bounds__(SCAN_THREADS) group_columns(Panel* panels, Buckets buckets, u32* words) {
    u32 *places = buckets.places(blockIdx.x), *padding = buckets.padding(blockIdx.x);
    counts_to_starts(places, buckets.count());
    const auto start_of = [&](u32 segment) { return places[segment << (SEGMENT_BITS - buckets.bits)]; };
    if (threadIdx.x == 0) {
        // `opened` is the segment in which the last group began.
        u32 padded = 0, opened = 0, end = 0;
        for (u32 segment = 0; segment < buckets.segments; segment++) {
            const u32 start = end;
            end = start_of(segment + 1);
            if (segment > opened + 1) padded += -(start + padded) % GROUP_ENTRIES;
            if (-(start + padded) % GROUP_ENTRIES < end - start) opened = segment;
            padding[segment] = padded;
        }
        panels[blockIdx.x].groups = divide_up(end + padded, GROUP_ENTRIES);
    }
    __syncthreads();
    const Panel panel = panels[blockIdx.x];
    const PanelData data(panel, words);
    for (u32 segment = threadIdx.x; segment < buckets.segments; segment += SCAN_THREADS) {
        const auto group_from = [&](u32 place) { return divide_up(place + padding[segment], GROUP_ENTRIES); };
        for (u32 group = group_from(start_of(segment)), end = group_from(start_of(segment + 1)); group < end; group++)
            data.first_columns[group] = segment << SEGMENT_BITS;
    }
    __syncthreads();
    // Padding adds zero, to slots that differ so that its lanes do not queue.
    for (u32 place = threadIdx.x; place < panel.groups * GROUP_ENTRIES; place += SCAN_THREADS)
        data.keys[place] = place / GROUP % WARP % panel.slots << 16 | u16(data.first_columns[place / GROUP_ENTRIES]);
}

extern "C" __global__ void fill_panels(Csr a, Panel* panels, Buckets buckets, u32* words) {
    const u32 index = blockIdx.x / buckets.blocks_each;
    const u32 at = blockIdx.x % buckets.blocks_each * blockDim.x + threadIdx.x;
    Panel& panel = panels[index];
    if (at >= panel.entries) return;
    const PanelData data(panel, words);
    const u32 entry = panel.first_entry + at, column = load_once(a.columns + entry);
    const scalar value = load_once(a.values + entry);
    const u32 place = atomicAdd(buckets.places(index) + (column >> buckets.bits), 1) +
                      buckets.padding(index)[column >> SEGMENT_BITS];

    const u32* offsets = a.offsets + panel.first_row;
    const u32 row = last_not_past(offsets, panel.rows + 1, entry);
    const u32 start = max(offsets[row], panel.first_entry) - panel.first_entry;
    const u32 end = min(offsets[row + 1] - panel.first_entry, panel.entries);
    // An extra slot stands for so many entries of the panel, so no two rows take the same.
    const LongRow spread{row, panel.rows + 1 + start / panel.slot_entries, (end - start - 1) / panel.slot_entries};
    if (at == start && spread.extras > 0) data.long_rows[atomicAdd(&panel.long_rows, 1)] = spread;
    const u32 turn = (at - start) % (spread.extras + 1), slot = turn ? spread.first_extra + turn - 1 : row;

    data.values[grouped<scalar>(place / WARP, place % WARP)] = value;
    data.keys[grouped<u32>(place / WARP, place % WARP)] = slot << 16 | u16(column);
}
