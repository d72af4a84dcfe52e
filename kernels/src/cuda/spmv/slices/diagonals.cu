// Finds, stores and multiplies slices whose entries lie on a few diagonals, and so need no index.

// Collects column minus row for the entries of some rows. Returns how many differ, or more than `most`.
__device__ inline u32 find_diagonals(const Csr& a, u32 first_row, u32 rows, u32 most, KeySet& found,
                                     u32 lane) {
    found.clear(lane);
    u32 count = 0;
    for (u32 member = lane; member - lane < rows; member += WARP) {
        const u32 row = first_row + member, end = member < rows ? a.offsets[row + 1] : 0;
        for (u32 at = member < rows ? a.offsets[row] : 0; __any_sync(ALL_LANES, at < end); at++) {
            count = found.add(at < end ? a.columns[at] - row : KeySet::EMPTY, count, lane);
            if (count > most) return count;
        }
    }
    return count;
}

__device__ inline u32 bytes_of_diagonals(u32 count) { return count * (DIAGONAL_ROWS * sizeof(scalar) + 4); }

__device__ inline void fill_diagonals(const Csr& a, const Head& head, u32* words, KeySet& found, u32 lane) {
    const u32 count = find_diagonals(a, head.first_row, head.rows, head.units, found, lane);
    scalar* values = array_at<scalar>(head, words);
    u32* offsets = reinterpret_cast<u32*>(values + count * DIAGONAL_ROWS);
    for (u32 number = lane; number < count; number += WARP) {
        u32 rank = 0;
        for (u32 other = 0; other < count; other++) rank += int(found.keys[other]) < int(found.keys[number]);
        offsets[rank] = found.keys[number];
    }
    __syncwarp();
    u32 next[GROUP], end[GROUP];
#pragma unroll
    for (u32 k = 0; k < GROUP; k++) {
        next[k] = a.offsets[head.first_row + min(k * WARP + lane, u32(head.rows))];
        end[k] = a.offsets[head.first_row + min(k * WARP + lane + 1, u32(head.rows))];
    }
    for (u32 diagonal = 0; diagonal < count; diagonal++) {
        const u32 column = head.first_row + lane + offsets[diagonal];
        scalar group[GROUP];
#pragma unroll
        for (u32 k = 0; k < GROUP; k++) {
            const bool is_on = next[k] < end[k] && a.columns[next[k]] == column + k * WARP;
            group[k] = is_on ? a.values[next[k]++] : scalar{};
        }
#pragma unroll
        for (u32 k = 0; k < GROUP; k++) values[grouped<scalar>(diagonal * GROUP + k, lane)] = group[k];
    }
}

// How a warp reads the matrix, and the vector x. A diagonal or a run may leave x, where the values are
// zero and any column will do.
struct Source {
    Reader read;
    const scalar* __restrict__ x;
    u32 last_column;

    __device__ scalar clamped(u32 column) const { return x[min(column, last_column)]; }
};

__device__ inline void multiply_diagonals(const Head& head, const u32* words, u32 lane, Source source,
                                          scalar* y) {
    const scalar* values = array_at<scalar>(head, words);
    const u32* offsets = reinterpret_cast<const u32*>(values + head.units * DIAGONAL_ROWS);
    const u32 row = head.first_row + lane;
    scalar sums[GROUP] = {};
    constexpr u32 AT_ONCE = sizeof(scalar) == 4 ? 2 : 1;
#pragma unroll 1
    for (u32 first = 0; first < head.units; first += AT_ONCE) {
        scalar groups[AT_ONCE][GROUP] = {};
        u32 shifts[AT_ONCE] = {};
#pragma unroll
        for (u32 i = 0; i < AT_ONCE; i++) {
            if (i > 0 && first + i >= head.units) break;
            load_group(groups[i], values, first + i, lane, source.read);
            shifts[i] = __ldg(offsets + first + i);
        }
#pragma unroll
        for (u32 i = 0; i < AT_ONCE; i++)
#pragma unroll
            for (u32 k = 0; k < GROUP; k++) sums[k] += groups[i][k] * source.clamped(row + shifts[i] + k * WARP);
    }
#pragma unroll
    for (int k = 0; k < GROUP; k++)
        if (lane + k * WARP < head.rows) y[row + k * WARP] = sums[k];
}
