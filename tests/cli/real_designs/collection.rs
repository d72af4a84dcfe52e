//! Finds the designs under `NPU_MATMUL_DESIGNS`, and what `designs.tsv` says about them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::support::folder_from;

/// A row of `designs.tsv`, by column name.
pub(crate) type Row = HashMap<String, String>;

pub(super) struct Design {
    pub(super) xclbin: PathBuf,
    pub(super) stream: Option<PathBuf>,
    /// The row whose `name` is the design's folder.
    pub(super) row: Option<Row>,
}

/// Every xclbin in the folder and below it.
pub(super) fn designs() -> Vec<Design> {
    let (table, mut xclbins) = (table(), Vec::new());
    find_xclbins(&folder_from("NPU_MATMUL_DESIGNS"), &mut xclbins);
    assert!(!xclbins.is_empty(), "NPU_MATMUL_DESIGNS holds no xclbin");
    xclbins.sort();
    let design = |xclbin: PathBuf| {
        let folder = xclbin.parent().unwrap();
        Design {
            stream: stream_of(&xclbin),
            row: table
                .iter()
                .find(|row| folder.ends_with(&row["name"]))
                .cloned(),
            xclbin,
        }
    };
    xclbins.into_iter().map(design).collect()
}

/// Every xclbin in `folder` or below it that has an instruction file, with that file.
pub(crate) fn pairs(folder: &Path) -> Vec<(PathBuf, PathBuf)> {
    let mut xclbins = Vec::new();
    find_xclbins(folder, &mut xclbins);
    xclbins.sort();
    let pair = |xclbin: PathBuf| stream_of(&xclbin).map(|stream| (xclbin, stream));
    let pairs: Vec<_> = xclbins.into_iter().filter_map(pair).collect();
    assert!(!pairs.is_empty(), "no xclbin has an instruction file");
    pairs
}

fn find_xclbins(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            find_xclbins(&path, found);
        } else if path.extension().is_some_and(|it| it == "xclbin") {
            found.push(path);
        }
    }
}

/// `insts_S.txt` for `final_S.xclbin` or `trace_S.xclbin`, and `S.insts.txt` for `S.xclbin`; or
/// the same with `.bin`.
fn stream_of(xclbin: &Path) -> Option<PathBuf> {
    let stem = xclbin.file_stem()?.to_str()?;
    let name = match stem.strip_prefix("final").or(stem.strip_prefix("trace")) {
        Some(suffix) => format!("insts{suffix}"),
        None => format!("{stem}.insts"),
    };
    let candidates =
        ["txt", "bin"].map(|extension| xclbin.with_file_name(format!("{name}.{extension}")));
    candidates.into_iter().find(|path| path.is_file())
}

/// The rows of `designs.tsv` in `NPU_MATMUL_TEST_DATA`, if that is set and has one.
pub(super) fn table() -> Vec<Row> {
    let path =
        env::var_os("NPU_MATMUL_TEST_DATA").map(|folder| Path::new(&folder).join("designs.tsv"));
    let Some(path) = path.filter(|path| path.exists()) else {
        return Vec::new();
    };
    let mut reader = csv::ReaderBuilder::new();
    let mut reader = reader
        .delimiter(b'\t')
        .quoting(false)
        .from_path(path)
        .unwrap();
    reader.deserialize().map(Result::unwrap).collect()
}
