// Counts by row. Follows count.cuh.
//
// A block takes a tile of rows and a slice of the columns. Its threads stand `width` down a column
// and `depth` across, so a warp's loads are adjacent even when a column is shorter than a warp.
// The host defines:
//   THREADS  the most threads in a block
//   PACK     rows in a load; 1 unless every column is aligned
//   STRIPS   loads that a thread has in flight in one column
//   LOADS    columns that it has in flight

struct Tiling {
    const scalar* a;
    u64 m, n, lda;
    u32 row_tiles, slice_columns, width, depth;
};

// With more than one slice the counts are added to, and must start at zero. Asking for just four
// resident blocks leaves the compiler the registers to keep all of a thread's loads in flight.
extern "C" __global__ void __launch_bounds__(THREADS, 4)
    by_row(const Tiling t, u32* counts, u64* tally, u64* total) {
    using Load = Pack<scalar, PACK>;
    __shared__ u32 of_row[THREADS * PACK * STRIPS], of_block;
    const u32 tile_rows = t.width * PACK * STRIPS;
    const u64 first_row = u64(blockIdx.x % t.row_tiles) * tile_rows;
    const u64 first_column = u64(blockIdx.x / t.row_tiles) * t.slice_columns;
    const u32 rows = min(u64(tile_rows), t.m - first_row);
    const u32 columns = min(u64(t.slice_columns), t.n - first_column);
    const u32 row = threadIdx.x % t.width * PACK, across = threadIdx.x / t.width;
    const u32 strip = t.width * PACK;

#pragma unroll 1
    for (u32 r = threadIdx.x; r < tile_rows; r += blockDim.x) of_row[r] = 0;
    if (threadIdx.x == 0) of_block = 0;
    __syncthreads();

    if (across < t.depth) {
        u32 mine[STRIPS][PACK] = {};
        const scalar* at = t.a + (first_column + across) * t.lda + first_row + row;
        const u64 step = t.depth * t.lda;
#pragma unroll 1
        for (u32 column = across; column < columns; column += LOADS * t.depth) {
            Load loads[LOADS][STRIPS];
#pragma unroll
            for (int k = 0; k < LOADS; k++, at += step)
#pragma unroll
                for (int s = 0; s < STRIPS; s++) {
                    const bool inside = column + k * t.depth < columns && row + s * strip < rows;
                    const Load* from = reinterpret_cast<const Load*>(at + s * strip);
                    loads[k][s] = inside ? read_only(from) : Load{};
                }
#pragma unroll
            for (int k = 0; k < LOADS; k++)
#pragma unroll
                for (int s = 0; s < STRIPS; s++)
#pragma unroll
                    for (int c = 0; c < PACK; c++) mine[s][c] += Nonzero::term(loads[k][s].at[c]);
        }
#pragma unroll
        for (int s = 0; s < STRIPS; s++)
#pragma unroll
            for (int c = 0; c < PACK; c++) atomicAdd(&of_row[row + s * strip + c], mine[s][c]);
    }
    __syncthreads();

    // A column's last pack may reach into the padding. Those rows' counts are left behind here.
    u32 count = 0;
#pragma unroll 1
    for (u32 r = threadIdx.x; r < rows; r += blockDim.x) {
        count += of_row[r];
        if (gridDim.x == t.row_tiles)
            counts[first_row + r] = of_row[r];
        else
            atomicAdd(&counts[first_row + r], of_row[r]);
    }
    count = warp_sum(count);
    if (threadIdx.x % WARP == 0) atomicAdd(&of_block, count);
    __syncthreads();
    if (threadIdx.x == 0) add_to_total(of_block, tally, total);
}
