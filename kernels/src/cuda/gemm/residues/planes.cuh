// What the kernels share: the tables of a basis, and where residues lie in memory.
// `residues/basis.rs` fills the tables, and explains them.

constexpr int PARTS = IS_COMPLEX ? 2 : 1;
using Parts = Pack<real, PARTS>;

// A rectangle of a matrix. The lines of a panel are k, and those of C are rows. No side reaches 2^31.
struct Window {
    Parts* start;
    u64 lines, width, pitch;

    __device__ Parts* at(u64 line, u64 column) const { return start + line * pitch + column; }
};

// Elements of a `column` in N lines that are `stride` apart, with zeros for those outside the window.
template <int N>
__device__ inline void read_run(const Window& from, u32 line, u32 stride, u32 column, Parts (&run)[N]) {
    const Parts* at = from.at(line, column);
    const int left = column < from.width ? int(from.lines) - int(line) : 0;
#pragma unroll
    for (int i = 0; i < N; ++i, at += stride * from.pitch) run[i] = int(i * stride) < left ? read_only(at) : Parts{};
}

struct alignas(16) Scale {
    double factor, inverse;
};

struct Plane {
    u32 modulus, reciprocal, offset, sum_offset;
    u32 weights[2][MAX_WORDS];
};

struct Planes {
    Plane at[MAX_PLANES];
};

// The remainder of `value` that is nearest to zero, in the low byte. `value` is below 2^22.
__device__ inline u32 reduce(u32 value, const Plane& plane) {
    const u32 quotient = (u64(value) * plane.reciprocal + (1u << 31)) >> 32;
    return value - quotient * plane.modulus;
}

__device__ inline u32 low_bytes(u32 a, u32 b, u32 c, u32 d) {
    return __byte_perm(__byte_perm(a, b, 0x40), __byte_perm(c, d, 0x40), 0x5410);
}

// An operand's residues are in slabs of SLAB rows by STEP k, ordered [plane][rows][k]. A slab is
// stored as the tensor cores read it, [8 rows][16 k][row][k], so one linear copy fetches it.
constexpr u32 SLAB = 128, SLAB_BYTES = SLAB * STEP;
constexpr u32 CORE_ROWS = 8, CORE_DEPTH = 16, CORE_BYTES = CORE_ROWS * CORE_DEPTH;

// The residues of C are in patches of SLAB rows by TILE columns, ordered [rows][columns][plane].
// A patch is stored as the accumulators hold it, [16 rows][32 columns][lane][word][byte].
constexpr u32 PATCH_BYTES = SLAB * TILE;
