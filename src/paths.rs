//! Refuses a command line on which an output would replace an input, or another output.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, path};

use clap::ArgMatches;
use files::input::plain_text;
use measure::{Error, Result};

/// The arguments that name a file to be written, in any command.
const OUTPUTS: [&str; 8] = [
    "json",
    "junit",
    "csv",
    "output",
    "plot",
    "trace_file",
    "trace_output",
    "trace_plot",
];

pub(crate) fn check_distinct(matches: &ArgMatches) -> Result<()> {
    let matches = matches.subcommand().map_or(matches, |(_, own)| own);
    let named: Vec<(&str, &PathBuf)> = matches
        .ids()
        .filter_map(|id| Some((id.as_str(), matches.try_get_one(id.as_str()).ok()??)))
        .collect();
    for &(output, path) in named.iter().filter(|(id, _)| OUTPUTS.contains(id)) {
        let mut others = named.iter().filter(|&&(id, _)| id != output);
        if ["json", "junit"].contains(&output) && holds_an_input(path) {
            return Err(Error::in_file(
                path,
                "holds a design, a capture or a matrix, which a report would replace",
            )
            .with_remedy(format!("--{output} takes the name of a file to write")));
        }
        let holds_data = path.is_file() || !path.exists();
        if holds_data && others.any(|(_, other)| identity(other) == identity(path)) {
            return Err(Error::in_file(
                path,
                "is named twice, and writing it would lose the other file",
            ));
        }
    }
    Ok(())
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

fn identity(path: &Path) -> PathBuf {
    fs::canonicalize(path)
        .or_else(|_| path::absolute(path))
        .unwrap_or_else(|_| path.into())
}
