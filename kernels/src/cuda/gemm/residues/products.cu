// One int8 product for each plane, reduced by the plane's modulus. Needs sm_90a.
//
// A cluster of two blocks takes one TILE x TILE tile after another. Each block fetches its own half
// of the rows, and half of the columns for both, which saves a third of the reads. One warp of a
// block queues the copies, and two groups of four warps multiply 64 rows each.

constexpr u32 MULTIPLYING_WARPS = 8, GROUP_ROWS = 64, INSTRUCTION_DEPTH = 32;
constexpr u32 STAGE_BYTES = 3 * SLAB_BYTES;
constexpr int SUMS = GROUP_ROWS * TILE / (4 * WARP);
// Tiles are taken column by column in bands of this many rows, to and fro, so that those in progress
// form a square and share their operands in the L2 cache.
constexpr u32 BAND = 8;

__device__ inline u32 shared_address(const void* at) { return __cvta_generic_to_shared(at); }

__device__ inline void cluster_sync() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

struct Barrier {
    u64 state;

    __device__ void init(u32 arrivals) {
        asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals) : "memory");
    }

    __device__ void wait(u32 parity) {
        asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1; @!done bra again; }"
                     ::"r"(shared_address(this)), "r"(parity) : "memory");
    }

    __device__ void arrive_expecting(u32 bytes) {
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
                     ::"r"(shared_address(this)), "r"(bytes) : "memory");
    }

    // Arrives at this barrier's twin in a block of the cluster.
    __device__ void arrive_in(u32 block) {
        asm volatile("{ .reg .b32 twin; mapa.shared::cluster.u32 twin, %0, %1;"
                     "mbarrier.arrive.shared::cluster.b64 _, [twin]; }"
                     ::"r"(shared_address(this)), "r"(block) : "memory");
    }
};

#define BULK_COPY "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"

__device__ inline void fetch(u32 to, const u8* slab, Barrier& filled) {
    asm volatile(BULK_COPY " [%0], [%1], %2, [%3];"
                 ::"r"(to), "l"(slab), "n"(SLAB_BYTES), "r"(shared_address(&filled)) : "memory");
}

__device__ inline void fetch_for_both(u32 to, const u8* slab, Barrier& filled) {
    asm volatile(BULK_COPY ".multicast::cluster [%0], [%1], %2, [%3], %4;"
                 ::"r"(to), "l"(slab), "n"(SLAB_BYTES), "r"(shared_address(&filled)), "h"(u16(3)) : "memory");
}

// PTX's matrix descriptor, with no swizzle: the address, and the strides along k and along the rows.
__device__ inline u64 descriptor(u32 address) {
    return (address & 0x3ffff) >> 4 | u64(CORE_BYTES >> 4) << 16 | u64(CORE_ROWS * STEP >> 4) << 32;
}

#define SUMS_4(i) "+r"(sums[i]), "+r"(sums[i + 1]), "+r"(sums[i + 2]), "+r"(sums[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16(i + 16), SUMS_16(i + 32), SUMS_16(i + 48)
#define TEN(tens) "%" #tens "0,%" #tens "1,%" #tens "2,%" #tens "3,%" #tens "4,%" \
                      #tens "5,%" #tens "6,%" #tens "7,%" #tens "8,%" #tens "9,"

__device__ inline void multiply(u32 (&sums)[SUMS], u32 a, u32 b, u32 accumulate) {
    asm volatile("{ .reg .pred add; setp.ne.b32 add, %130, 0;"
                 "wgmma.mma_async.sync.aligned.m64n256k32.s32.s8.s8 {"
                 TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11)
                 "%120,%121,%122,%123,%124,%125,%126,%127}, %128, %129, add; }"
                 : SUMS_64(0), SUMS_64(64) : "l"(descriptor(a)), "l"(descriptor(b)), "r"(accumulate));
}

// Naming the sums keeps the compiler from reading them any earlier.
__device__ inline void await_all(u32 (&sums)[SUMS]) {
    asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS_64(0), SUMS_64(64) :: "memory");
}

struct Tile {
    u32 plane, row, column;

    __device__ Tile(u32 index, u32 rows, u32 columns) {
        plane = index / (rows * columns);
        index %= rows * columns;
        const u32 first = index / (BAND * columns) * BAND, height = min(BAND, rows - first);
        index -= first * columns;
        row = first + index % height;
        column = first / BAND % 2 ? columns - 1 - index / height : index / height;
    }
};

// `rows` and `columns` count tiles, and `steps` counts STEP k.
extern "C" __global__ __cluster_dims__(2, 1, 1) __launch_bounds__((MULTIPLYING_WARPS + 1) * WARP, 1)
void products(const u8* a, const u8* b, u8* c, u32 rows, u32 columns, u32 steps, u32 plane_count,
              const __grid_constant__ Planes planes) {
    extern __shared__ __align__(1024) u8 stages[];
    __shared__ Barrier filled[STAGES], emptied[STAGES];
    const u32 warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0), lane = threadIdx.x % WARP;
    const u32 half = blockIdx.x % 2, tiles = plane_count * rows * columns;

    if (threadIdx.x < STAGES) {
        filled[threadIdx.x].init(1);
        emptied[threadIdx.x].init(2 * MULTIPLYING_WARPS);
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    cluster_sync();

    // Counts the steps of all tiles. It may wrap around, as STAGES is a power of two.
    u32 turn = 0;
    if (warp < MULTIPLYING_WARPS) {
        const auto release = [&](u32 turn) {
            if (lane < 2) emptied[turn % STAGES].arrive_in(lane);
        };
        u32 sums[SUMS] = {};
        for (u32 index = blockIdx.x / 2; index < tiles; index += gridDim.x / 2) {
            for (u32 step = 0; step < steps; ++step, ++turn) {
                const u32 stage = shared_address(stages) + turn % STAGES * STAGE_BYTES;
                filled[turn % STAGES].wait(turn / STAGES % 2);
                asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
                for (u32 k = 0; k < STEP; k += INSTRUCTION_DEPTH) {
                    const u32 at = stage + k * CORE_ROWS;
                    multiply(sums, at + warp / 4 * GROUP_ROWS * STEP, at + SLAB_BYTES, step + k);
                }
                asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
                if (step > 0) release(turn - 1);
            }
            const Tile tile(index, rows, columns);
            const Plane plane = planes.at[tile.plane];
            const u64 patch = (u64(2 * tile.row + half) * columns + tile.column) * plane_count + tile.plane;
            uint4* out = reinterpret_cast<uint4*>(c + patch * PATCH_BYTES) + warp * (SUMS / 16 * WARP) + lane;
            await_all(sums);
            release(turn - 1);

            const auto byte = [&](int i) {
                return reduce(__dp4a(sums[i] ^ 1u << 31, plane.weights[0][0], plane.sum_offset), plane);
            };
            const auto word = [&](int i) { return low_bytes(byte(i), byte(i + 4), byte(i + 8), byte(i + 12)); };
#pragma unroll
            for (int i = 0; i < SUMS; i += 16)
                __stcs(out + i / 16 * WARP, make_uint4(word(i), word(i + 1), word(i + 2), word(i + 3)));
        }
    } else if (lane == 0) {
        for (u32 index = blockIdx.x / 2; index < tiles; index += gridDim.x / 2) {
            const Tile tile(index, rows, columns);
            const u8* from_a = a + u64(2 * (tile.plane * rows + tile.row) + half) * steps * SLAB_BYTES;
            const u8* from_b = b + u64(2 * (tile.plane * columns + tile.column) + half) * steps * SLAB_BYTES;
            for (u32 step = 0; step < steps; ++step, ++turn) {
                const u32 stage = shared_address(stages) + turn % STAGES * STAGE_BYTES;
                Barrier& barrier = filled[turn % STAGES];
                emptied[turn % STAGES].wait((turn / STAGES + 1) % 2);
                barrier.arrive_expecting(STAGE_BYTES);
                fetch(stage, from_a + step * SLAB_BYTES, barrier);
                fetch_for_both(stage + (1 + half) * SLAB_BYTES, from_b + step * SLAB_BYTES, barrier);
            }
        }
    }
    // A block must outlive its partner's arrivals at its barriers.
    __syncwarp();
    cluster_sync();
}
