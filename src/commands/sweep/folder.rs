//! Pairs the xclbins of a build folder with their instruction files.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use designs::elf::is_full_elf;
use measure::observer::Observer;
use measure::{Error, Result};

/// What the toolchain has called a stream's file, in order of preference.
const STREAM_EXTENSIONS: [&str; 5] = [".txt", ".bin", ".hex", "", ".elf"];

/// Each `final*.xclbin` with the `insts*` of the same suffix, by rising sizes in their names.
/// Each full ELF follows, paired with itself.
pub(super) fn pairs(folder: &Path, observer: &dyn Observer) -> Result<Vec<(PathBuf, PathBuf)>> {
    let list = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    let names: Vec<_> = list.map_err(|error: std::io::Error| Error::in_file(folder, error))?;
    let mut suffixes: Vec<&[u8]> = names
        .iter()
        .filter_map(|name| {
            name.as_bytes()
                .strip_prefix(b"final")?
                .strip_suffix(b".xclbin")
        })
        .collect();
    suffixes.sort_by_cached_key(|suffix| {
        let numbers = suffix
            .split(|byte| !byte.is_ascii_digit())
            .filter_map(|digits| str::from_utf8(digits).ok()?.parse().ok());
        (numbers.collect::<Vec<u64>>(), *suffix)
    });

    let mut pairs = Vec::new();
    for suffix in suffixes {
        let file = |stem: &str, extension: &str| {
            folder.join(OsStr::from_bytes(
                &[stem.as_bytes(), suffix, extension.as_bytes()].concat(),
            ))
        };
        let xclbin = file("final", ".xclbin");
        let streams = STREAM_EXTENSIONS.map(|extension| file("insts", extension));
        match streams.into_iter().find(|stream| stream.is_file()) {
            Some(stream) => pairs.push((xclbin, stream)),
            None => observer.warn(&format!(
                "{} has no insts{}.txt or .bin, so it is left out",
                xclbin.display(),
                String::from_utf8_lossy(suffix)
            )),
        }
    }
    let mut elves: Vec<_> = names.iter().map(|name| folder.join(name)).collect();
    elves.retain(|path| path.extension().is_some_and(|it| it == "elf") && is_full_elf(path));
    elves.sort();
    pairs.extend(elves.into_iter().map(|elf| (elf.clone(), elf)));
    if pairs.is_empty() {
        return Err(Error::in_file(
            folder,
            "no final*.xclbin here has an insts* file of the same suffix, and there is no full ELF",
        ));
    }
    Ok(pairs)
}
