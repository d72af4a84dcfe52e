//! The causes that a diagnosis can name.

use serde::Serialize;

/// The causes that are tested for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CauseKind {
    /// A second read of C gives other values than the first.
    StaleRead,
    /// Elements still hold the poison.
    NeverWritten,
    /// Elements are each wrong in one bit.
    BitFlip,
    /// Zeros stand in place of the product.
    Zeros,
    /// C holds the previous launch's result.
    PreviousResult,
    /// The product was added to the previous launch's result.
    NotCleared,
    /// Many elements hold one value.
    Constant,
    /// Elements are NaN or infinite.
    NotFinite,
    /// C, or each of its tiles, is in the other layout.
    Transposed,
    /// Pairs of tiles have changed places.
    TilesSwapped,
    /// Tiles have moved along.
    TilesShifted,
    /// Tiles hold the values of other tiles.
    TilesCopied,
    /// Rows of C come from other rows of A.
    WrongRows,
    /// Columns of C come from other columns of B.
    WrongColumns,
    /// The right values lie at an offset.
    Shifted,
    /// A was read in the other layout.
    ALayout,
    /// B was read in the other layout.
    BLayout,
    /// The device used the previous launch's A or B.
    StaleInput,
    /// The sums lack a stretch of k.
    KDropped,
    /// The sums have a stretch of k twice.
    KDoubled,
    /// Signed inputs were taken as unsigned.
    Unsigned,
    /// Sums were clamped where they should wrap.
    Saturation,
    /// The inputs were read as another type.
    WrongType,
    /// The lowest bits of the inputs did not count.
    LowBitsLost,
    /// The design does not round as it is declared to.
    Rounding,
    /// The inputs were converted to block floats, which was not declared.
    Bfp16,
    /// C is the product times a factor.
    Scaled,
    /// The transfers of a matrix do not tile it.
    Transfers,
    /// Rows of C were written in the places of others, which leaves some unwritten.
    RowsMisplaced,
    /// Something overwrites a core's buffers.
    Overlap,
}

/// A hypothesis that the data bear out.
#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    /// Which hypothesis it is.
    pub kind: CauseKind,
    /// What happened and where, for the user.
    pub description: String,
    /// The wrong elements that it explains.
    pub explains: u64,
}

/// `1 row`, `2 rows`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
