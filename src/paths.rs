//! What a command reads and writes, and the one check that no output replaces any of it.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::{fs, path};

use files::input::plain_text;
use measure::{Error, Result};

/// A command's flags, which say what files it will touch.
pub(crate) trait Declare {
    /// Lists every file that these flags make the command read or write, named or implied.
    fn declare(&self, paths: &mut Paths);
}

/// The files of one command.
#[derive(Default)]
pub(crate) struct Paths {
    /// How often each file is named, whatever its spelling.
    uses: HashMap<PathBuf, usize>,
    outputs: Vec<PathBuf>,
    reports: Vec<PathBuf>,
}

impl Paths {
    pub(crate) fn reads<'a>(&mut self, paths: impl IntoIterator<Item = &'a PathBuf>) {
        for path in paths {
            *self.uses.entry(identity(path)).or_default() += 1;
        }
    }

    /// Files of matrices, which may be named as `FILE:MEMBER`.
    pub(crate) fn reads_arrays<'a>(&mut self, paths: impl IntoIterator<Item = &'a PathBuf>) {
        for path in paths {
            self.reads([&files::archive::split(path).0.to_owned()]);
        }
    }

    /// Files of data, such as a capture or a matrix.
    pub(crate) fn writes<'a>(&mut self, paths: impl IntoIterator<Item = &'a PathBuf>) {
        for path in paths {
            self.reads([path]);
            self.outputs.push(path.clone());
        }
    }

    /// The files of these names in `folder`, if there is one.
    pub(crate) fn writes_in(&mut self, folder: Option<&PathBuf>, names: &[&str]) {
        if let Some(folder) = folder {
            self.writes(&Vec::from_iter(names.iter().map(|name| folder.join(name))));
        }
    }

    /// Records, tables and plots. These never replace data, even if the command does not read it.
    pub(crate) fn reports<'a>(&mut self, paths: impl IntoIterator<Item = &'a PathBuf>) {
        for path in paths {
            self.writes([path]);
            self.reports.push(path.clone());
        }
    }

    /// Fails if any output would replace another file of the command.
    pub(crate) fn check(&self) -> Result<()> {
        self.outputs
            .iter()
            .try_for_each(|path| self.check_output(path))
    }

    pub(crate) fn check_output(&self, path: &PathBuf) -> Result<()> {
        let can_be_lost = path.is_file() || !path.exists();
        if can_be_lost && self.uses.get(&identity(path)) > Some(&1) {
            let message = "is named twice, and writing it would lose the other file";
            return Err(
                Error::in_file(path, message).with_remedy("write to another file or folder")
            );
        }
        if self.reports.contains(path) && holds_an_input(path) {
            let message = "holds a design, a capture or a matrix, which a report would replace";
            return Err(Error::in_file(path, message).with_remedy("name a file to write"));
        }
        Ok(())
    }
}

/// Whether a file starts as our inputs do and no report does: with binary data, a Matrix Market
/// banner or a hexadecimal word. `spmv --json m.mtx` is an easy slip.
pub(crate) fn holds_an_input(path: &Path) -> bool {
    let mut head = Vec::new();
    if !path.is_file()
        || File::open(path)
            .and_then(|file| file.take(64).read_to_end(&mut head))
            .is_err()
    {
        return false;
    }
    let text = plain_text(&head);
    let text = text.trim_ascii_start();
    let word = text.strip_prefix(b"0x").unwrap_or(text).first_chunk::<8>();
    text.iter()
        .any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace())
        || text.starts_with(b"%")
        || word.is_some_and(|word| word.iter().all(u8::is_ascii_hexdigit))
}

/// The path that a file has, or will have once its folders are made, with links followed.
fn identity(path: &Path) -> PathBuf {
    /// As many as Linux follows. Links can form a loop.
    const MOST_LINKS: u32 = 40;
    fs::canonicalize(path).unwrap_or_else(|_| followed(path, &mut { MOST_LINKS }))
}

/// `path` through at most so many more `links`, whether or not their targets exist.
fn followed(path: &Path, links: &mut u32) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in path::absolute(path).unwrap_or_default().components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
        }
        if *links > 0
            && let Ok(target) = fs::read_link(&resolved)
        {
            *links -= 1;
            resolved = followed(&resolved.with_file_name(target), links);
        }
    }
    resolved
}
