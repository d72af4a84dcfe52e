//! The note beside a saved product that says how its run judged it.

use std::path::Path;

use designs::Dtype;
use files::input::{FileBytes, Fingerprint, plain_text};
use measure::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::matrix::Matrix;
use crate::{Operands, Settings};

const MAX_FILE_BYTES: u64 = 1 << 20;

/// What `.npy` files do not tell of a product: the device's types, and how it was to be judged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Saved {
    /// The type of A and B on the device.
    pub dtype_in: Dtype,
    /// The type of C.
    pub dtype_out: Dtype,
    /// How the run judged it.
    #[serde(flatten)]
    pub settings: Settings,
    /// Of the elements of A and B, so that the note is not applied to others that replace them.
    operands: [Fingerprint; 2],
}

impl Saved {
    /// The note's name in the folder.
    pub const FILE: &str = "verify.json";

    /// The note for a product that is judged with `settings`.
    pub fn new(operands: &Operands, c: &Matrix, settings: &Settings) -> Self {
        Self {
            dtype_in: operands.a.dtype(),
            dtype_out: c.dtype(),
            settings: *settings,
            operands: fingerprints(operands),
        }
    }

    /// Writes the note to the file `path`.
    pub fn write(&self, path: &Path) -> Result<()> {
        files::output::write(path, |file| {
            serde_json::to_writer_pretty(&mut *file, self)?;
            writeln!(file)
        })
    }

    /// Reads the note in the file `path`.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = FileBytes::open(path, MAX_FILE_BYTES).map_err(|e| Error::in_file(path, e))?;
        let saved: Self =
            serde_json::from_slice(&plain_text(&bytes)).map_err(|e| Error::in_file(path, e))?;
        let Settings { tile, k_block, .. } = saved.settings;
        if tile.is_some_and(|tile| tile.m.min(tile.k).min(tile.n) == 0) || k_block == Some(0) {
            return Err(Error::in_file(
                path,
                "a size of the tile or of k_block is 0",
            ));
        }
        Ok(saved)
    }

    /// Whether the note was written for these operands.
    pub fn describes(&self, operands: &Operands) -> bool {
        self.operands == fingerprints(operands)
    }
}

fn fingerprints(Operands { a, b }: &Operands) -> [Fingerprint; 2] {
    [("a.npy", a), ("b.npy", b)]
        .map(|(name, matrix)| Fingerprint::new(name.as_ref(), matrix.bytes()))
}
