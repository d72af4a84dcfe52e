// Slices: neighbouring rows, or a piece of a long one, stored as one warp reads them.
//
// A slice of diagonals has up to 128 rows, four to a lane. Its data is a group of values for each
// diagonal, and then column minus row for each.
//
// Any other is a list of units: single entries, runs of 2 or 3 columns, or blocks of 2 x 2 or 3 x 3.
// Each lane takes an equal share of the list, wherever the rows end, so nothing is padded. Its data:
//   values    [step][place in the unit][lane]
//   indices   [step][lane]; the sign bit marks a unit that starts a row
//   slots     for each lane, a byte: how many rows start before its share
//   pages     the first column of each
// With pages, an index has 7 bits of page and 8 of place in it. Without, it is a 32-bit column.
// Whole groups of steps of single entries are stored as `grouped` says.

constexpr u32 DIAGONAL_ROWS = GROUP_ENTRIES, MAX_ROWS = 3 * WARP, MAX_HEIGHT = 3;
constexpr u32 PAGE_BITS = 8, MAX_PAGES = 128;

enum Shape : u8 { SINGLE, RUN_2, RUN_3, BLOCK_2, BLOCK_3, DIAGONALS };

__device__ constexpr u32 height(u32 shape) { return shape < BLOCK_2 ? 1 : shape - 1; }
__device__ constexpr u32 width(u32 shape) { return shape < BLOCK_2 ? shape + 1 : shape - 1; }

// What a product needs before its first load.
struct alignas(16) Head {
    u32 line;
    u32 first_row;
    u16 units;  // Or diagonals.
    u16 entries;
    u8 rows;
    Shape shape;
    u8 pages;
    bool is_piece;
};

// The slices that share a long row.
struct Pieces {
    u32 first, count;
};

struct alignas(16) Tail {
    u32 first_entry;
    union {
        u32 filled[MAX_ROWS / WARP];  // A bit for each row that has entries.
        Pieces pieces;
    };
};

struct Slice {
    Head head;
    Tail tail;
};

// Where the arrays of a list of units start, in bytes from its values.
struct Arrays {
    u32 indices, slots, pages, end;

    __device__ Arrays(u32 shape, u32 units, u32 page_count) {
        const u32 places = (units + WARP - 1) / WARP * WARP;
        indices = places * height(shape) * width(shape) * sizeof(scalar);
        slots = indices + places * (page_count ? 2 : 4);
        pages = slots + WARP;
        end = pages + 4 * page_count;
    }
};

template <class T>
__device__ inline T* array_at(const Head& head, const u32* words, u32 bytes = 0) {
    return (T*)(reinterpret_cast<const u8*>(words + u64(head.line) * LINE_WORDS) + bytes);
}
