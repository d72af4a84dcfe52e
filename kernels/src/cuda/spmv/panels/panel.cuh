// Panels: runs of rows whose entries are stored in about the order of their columns.
//
// Each row of a panel has a slot for its sum, and one more slot is for the row in which the panel
// stops. A long row deals its entries over extra slots too, so that lanes seldom meet on one.
// A panel's data is its values, a key for each (16 bits of slot over the low 16 of the column), a
// column at most 65535 before any of each group's, and the long rows.

// `Panel` of plan.rs.
struct Panel {
    u32 line;
    u32 groups;
    u32 first_row;
    u32 rows;
    u32 slots;
    u32 long_rows;
    u32 first_entry;
    u32 entries;
    u32 slot_entries;
};

struct LongRow {
    u32 slot;
    u32 first_extra;
    u32 extras;
};

struct PanelData {
    scalar* values;
    u32 *keys, *first_columns;
    LongRow* long_rows;

    __device__ PanelData(const Panel& panel, u32* words)
        : values(reinterpret_cast<scalar*>(words + u64(panel.line) * LINE_WORDS)),
          keys(reinterpret_cast<u32*>(values + panel.groups * GROUP_ENTRIES)),
          first_columns(keys + panel.groups * GROUP_ENTRIES),
          long_rows(reinterpret_cast<LongRow*>(first_columns + panel.groups)) {}
};
