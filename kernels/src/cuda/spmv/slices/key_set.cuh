// The distinct pages or diagonals of a slice, which a warp collects in shared memory.

struct KeySet {
    // More keys than this end the collecting, so the table never fills.
    static constexpr u32 MOST = MAX_PAGES, SLOTS = 256;
    // No page is this large, and no diagonal this far out.
    static constexpr u32 EMPTY = 1u << 31;

    u32 table[SLOTS];
    u8 numbers[SLOTS];
    u32 keys[MOST + WARP];  // By number.

    __device__ static u32 home(u32 key) { return key * 0x9e3779b1u >> 24; }

    __device__ void clear(u32 lane) {
        __syncwarp();
        for (u32 slot = lane; slot < SLOTS; slot += WARP) table[slot] = EMPTY;
        __syncwarp();
    }

    // Adds each lane's key, unless it is EMPTY, to `count` others. Returns the new count.
    __device__ u32 add(u32 key, u32 count, u32 lane) {
        const bool repeats = shuffle_up(key, 1) == key && lane > 0;
        u32 slot = home(key), found = key;
        if (key != EMPTY && !repeats)
            while ((found = atomicCAS(table + slot, EMPTY, key)) != EMPTY && found != key)
                slot = (slot + 1) % SLOTS;
        const u32 fresh = __ballot_sync(ALL_LANES, found != key);
        if (found != key) {
            numbers[slot] = count + count_before(fresh, lane);
            keys[numbers[slot]] = key;
        }
        __syncwarp();
        return count + __popc(fresh);
    }

    // The key must have been added.
    __device__ u32 number_of(u32 key) const {
        u32 slot = home(key);
        while (table[slot] != key) slot = (slot + 1) % SLOTS;
        return numbers[slot];
    }
};
