//! The modes of `vshuffle`.

/// For each mode, the bytes of an element, the rows and columns that the two sources are seen as
/// from their start, and whether the second 64 bytes of the transpose are kept.
const TRANSPOSES: [(usize, usize, usize, bool); 54] = {
    let (lo, hi) = (false, true);
    #[rustfmt::skip]
    let modes = [
        (1, 64, 2, lo), (1, 64, 2, hi), (2, 32, 2, lo), (2, 32, 2, hi), (4, 16, 2, lo), (4, 16, 2, hi),
        (8, 8, 2, lo), (8, 8, 2, hi), (16, 4, 2, lo), (16, 4, 2, hi), (32, 2, 2, lo), (32, 2, 2, hi),
        (16, 2, 4, lo), (16, 2, 4, hi), (8, 2, 8, lo), (8, 2, 8, hi), (4, 2, 16, lo), (4, 2, 16, hi),
        (2, 2, 32, lo), (2, 2, 32, hi), (1, 2, 64, lo), (1, 2, 64, hi), (64, 1, 2, lo), (64, 1, 2, hi),
        (2, 16, 4, lo), (2, 16, 4, hi), (2, 4, 16, lo), (2, 4, 16, hi), (2, 8, 4, lo), (2, 4, 8, lo),
        (4, 8, 4, lo), (4, 8, 4, hi), (4, 4, 8, lo), (4, 4, 8, hi), (4, 4, 4, lo), (1, 8, 8, lo),
        (1, 16, 4, lo), (1, 4, 16, lo), (2, 1, 2, lo), (2, 4, 4, lo), (2, 4, 2, lo), (2, 2, 4, lo),
        (2, 8, 2, lo), (2, 2, 8, lo), (2, 16, 2, lo), (2, 2, 16, lo), (1, 8, 4, lo), (1, 4, 8, lo),
        (4, 8, 2, lo), (4, 2, 8, lo), (8, 4, 2, lo), (8, 2, 4, lo), (2, 8, 8, lo), (2, 8, 8, hi),
    ];
    modes
};

pub(in crate::executed) const AIE2_MODES: u32 = 48;
pub(in crate::executed) const AIE2P_MODES: u32 = 56;

/// Where each byte of the result comes from. A matrix of less than 64 bytes is repeated.
static SOURCES: [[u8; 64]; AIE2P_MODES as usize] = {
    let mut sources = [[0; 64]; AIE2P_MODES as usize];
    let mut index = 0;
    while index < 64 * sources.len() {
        let (mode, byte) = (index / 64, index % 64);
        sources[mode][byte] = match mode {
            // These reverse each two 16-bit lanes, all sixteen words, and each four bytes.
            38 => byte ^ 2,
            54 => byte ^ 60,
            55 => byte ^ 3,
            _ => {
                let (size, rows, columns, high) = TRANSPOSES[mode];
                transposed(byte + 64 * high as usize, size, rows, columns)
            }
        } as u8;
        index += 1;
    }
    sources
};

/// For each byte of the result, which byte of the two sources it is.
#[inline(always)]
pub(in crate::executed) fn sources(mode: u32, modes: u32) -> Option<&'static [u8; 64]> {
    SOURCES
        .get(mode as usize & 63)
        .filter(|_| mode & 63 < modes)
}

/// The exponents of an `ex` have modes of their own: a low and a high one for each transpose.
pub(in crate::executed) fn shuffle_exponents(sources: [[u8; 8]; 2], mode: u32) -> Option<[u8; 8]> {
    const TRANSPOSES: [(usize, usize, usize); 6] = [
        (8, 1, 2),
        (4, 2, 2),
        (2, 4, 2),
        (1, 8, 2),
        (2, 2, 4),
        (1, 2, 8),
    ];
    let &(size, rows, columns) = TRANSPOSES.get(mode as usize / 2)?;
    let source = |byte| transposed(byte + mode as usize % 2 * 8, size, rows, columns);
    Some(std::array::from_fn(|byte| {
        sources.as_flattened()[source(byte)]
    }))
}

/// Where a byte of a transposed matrix comes from.
const fn transposed(byte: usize, size: usize, rows: usize, columns: usize) -> usize {
    let (lane, lanes) = (byte / size, rows * columns);
    let (row, column) = (lane % rows, lane % lanes / rows);
    (lane / lanes * lanes + row * columns + column) * size + byte % size
}
