// The kernels that measuring needs: a delay, and a read that does nothing else.

constexpr int READ_LOADS = 4;

// Keeps the stream busy while the host queues the work to be timed.
extern "C" __global__ void delay(u64 nanoseconds) {
    u64 start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    } while (now - start < nanoseconds);
}

// Fills memory with random-looking bits, since a card can move zeros faster than real data.
extern "C" __global__ void scramble(ulonglong2* data, u64 len) {
    const u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    const u64 a = (i + 1) * 0x9e3779b97f4a7c15ull;
    const u64 b = (a ^ a >> 30) * 0xbf58476d1ce4e5b9ull;
    if (i < len) data[i] = {b ^ b >> 27, (b ^ b >> 31) * 0x94d049bb133111ebull};
}

// Reads every pack once, with any grid. The rare store keeps the compiler from dropping the loads.
extern "C" __global__ void __launch_bounds__(1024, 2)
    read(const uint4* __restrict__ data, u64 len, u32* sink) {
    const u64 tile = u64(blockDim.x) * READ_LOADS;
    u32 bits = 0;
    for (u64 first = blockIdx.x * tile + threadIdx.x; first < len; first += gridDim.x * tile) {
        uint4 packs[READ_LOADS];
#pragma unroll
        for (int k = 0; k < READ_LOADS; k++) {
            const u64 i = first + k * blockDim.x;
            packs[k] = i < len ? data[i] : uint4{};
        }
#pragma unroll
        for (const uint4& pack : packs) bits ^= pack.x ^ pack.y ^ pack.z ^ pack.w;
    }
    if (bits == 0x5bd1e995u) *sink = bits;
}
