//! Finds the designs in the folders and files that a sweep is given.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use measure::observer::Observer;
use measure::{Error, Result};

use super::pairing::{Paired, pair};
use super::point::{Listing, Point, Source};
use super::record::Unpaired;

/// The designs at `paths`, and with `recursive` those in every folder below.
pub(super) fn list(paths: &[&Path], recursive: bool, observer: &dyn Observer) -> Result<Listing> {
    let mut search = Search::default();
    for &path in paths {
        let is_folder = fs::metadata(path).map(|metadata| metadata.is_dir());
        let is_folder = is_folder.map_err(|error| Error::in_file(path, error))?;
        let top = match is_folder {
            true => path,
            false => path.parent().unwrap_or(path),
        };
        // Names below a single path leave it out, so a baseline holds wherever the tree is.
        let base = if paths.len() == 1 { top } else { Path::new("") };
        let found_before = search.found;
        let mut pending = vec![top.to_owned()];
        while let Some(folder) = pending.pop() {
            observer.checkpoint()?;
            let (files, folders) = match entries(&folder) {
                Ok(entries) => entries,
                Err(error) if folder == top => return Err(Error::in_file(path, error)),
                Err(error) => {
                    search.leave_out(&folder, format!("cannot be read ({error})"));
                    continue;
                }
            };
            let mut paired = pair(&folder, &files);
            if !is_folder {
                let is_asked = |name: &OsString| Some(&**name) == path.file_name();
                (paired.designs).retain(|(xclbin, stream)| is_asked(xclbin) || is_asked(stream));
                paired.left_over.retain(|(name, _)| is_asked(name));
            } else if recursive {
                pending.extend(folders.iter().rev().map(|name| folder.join(name)));
            }
            search.add(&folder, base, paired);
        }
        if search.found == found_before && paths.len() > 1 {
            search.leave_out(path, "holds no design".into());
        }
    }
    Ok(search.listing)
}

/// The error of a search that found no design.
pub(super) fn nothing_at(paths: &[&Path], recursive: bool) -> Error {
    let paths: Vec<_> = paths.iter().map(|it| it.display().to_string()).collect();
    let error = Error::input(format!(
        "{}: no xclbin here has an instruction file to match, and there is no full ELF",
        paths.join(", ")
    ));
    match recursive {
        true => error,
        false => error.with_remedy("--recursive looks in the folders below too"),
    }
}

#[derive(Default)]
struct Search {
    listing: Listing,
    /// The files that are listed, with their folders resolved, since paths may overlap.
    seen: HashSet<PathBuf>,
    /// How many files were met, those that were met before included.
    found: usize,
}

impl Search {
    fn add(&mut self, folder: &Path, base: &Path, mut paired: Paired) {
        self.found += paired.designs.len() + paired.left_over.len();
        let resolved = fs::canonicalize(folder.join(".")).unwrap_or(folder.into());
        let mut is_new = |name: &OsString| self.seen.insert(resolved.join(name));
        paired.designs.retain(|(name, _)| is_new(name));
        paired.left_over.retain(|(name, _)| is_new(name));
        for (xclbin, stream) in paired.designs {
            let (xclbin, instructions) = (folder.join(xclbin), folder.join(stream));
            self.listing.points.push(Point {
                name: name_of(xclbin.strip_prefix(base).unwrap_or(&xclbin)),
                source: Source::Pair {
                    xclbin,
                    instructions,
                },
            });
        }
        for (name, reason) in paired.left_over {
            self.leave_out(&folder.join(name), reason);
        }
    }

    fn leave_out(&mut self, path: &Path, reason: String) {
        let path = name_of(path);
        self.listing.unpaired.push(Unpaired { path, reason });
    }
}

/// The names of the files in `folder`, and those of its folders in order. Links to folders are
/// not followed, since they may loop or leave the tree; a pipe would block its reader.
fn entries(folder: &Path) -> io::Result<(Vec<OsString>, Vec<OsString>)> {
    let (mut files, mut folders) = (Vec::new(), Vec::new());
    for entry in fs::read_dir(folder.join("."))? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            folders.push(entry.file_name());
        } else if fs::metadata(entry.path()).map_or(true, |target| target.is_file()) {
            files.push(entry.file_name());
        }
    }
    folders.retain(|name| name != ".git");
    folders.sort();
    Ok((files, folders))
}

/// Bytes that are not UTF-8 are escaped, so that no two names become one.
fn name_of(path: &Path) -> String {
    let path: PathBuf = path
        .strip_prefix(".")
        .unwrap_or(path)
        .components()
        .collect();
    if path.as_os_str().is_empty() {
        return ".".into();
    }
    (path.as_os_str().as_encoded_bytes().utf8_chunks())
        .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
        .collect()
}
