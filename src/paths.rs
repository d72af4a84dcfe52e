//! Refuses a command line on which an output would replace an input, or another output.

use std::fs;
use std::path::{self, Path, PathBuf};

use clap::ArgMatches;
use host::{Error, Result};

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

fn identity(path: &Path) -> PathBuf {
    fs::canonicalize(path)
        .or_else(|_| path::absolute(path))
        .unwrap_or_else(|_| path.into())
}
