//! The command inside another program's process, which is how the Python package runs it.

use std::ffi::OsString;
use std::io::{self, Write};

use clap::{CommandFactory, Parser};
use measure::{Error, Result};

use crate::cli::Cli;
use crate::commands::run;
use crate::console::Console;
use crate::invocation;

/// As the binary would run `arguments`, which follow the program's name. Returns the exit code.
pub fn main(arguments: Vec<OsString>) -> u8 {
    invocation::set_arguments(arguments);
    let exit = crate::execute();
    // Only a Rust `main` flushes on its way out.
    let _ = io::stdout().flush();
    exit as u8
}

/// Runs a design with these long flags and their values; a switch takes `true` or `false`. Prints
/// nothing and catches no signal. Returns the record as JSON, and the error that ended the run.
pub fn run(
    flags: &[(String, OsString)],
    is_cancelled: fn() -> bool,
) -> Result<(String, Option<Error>)> {
    let command = Cli::command();
    let word = |(name, value): &(String, OsString)| {
        let flag = command
            .get_arguments()
            .find(|flag| flag.get_long() == Some(name));
        let is_switch = flag.is_some_and(|flag| !flag.get_action().takes_values());
        let mut word = OsString::from(format!("--{name}"));
        match value.to_str() {
            Some("false") if is_switch => return None,
            Some("true") if is_switch => {}
            _ => word.extend(["=".as_ref(), value.as_os_str()]),
        }
        Some(word)
    };
    invocation::set_arguments(flags.iter().filter_map(word).collect());
    let cli = Cli::try_parse_from(invocation::words()).map_err(|error| {
        let text = error.to_string();
        let cause = text.split("\n\nUsage:").next().unwrap_or_default();
        let cause = cause.split("\n\nFor more").next().unwrap_or_default();
        Error::input(cause.trim_start_matches("error: "))
    })?;
    let (frame, args) = cli.run.frame();
    let (_, record) = frame.execute_on(Console::muted(is_cancelled), "matmul", args, run::run);
    let json = serde_json::to_string(&frame.labelled(&record)).map_err(Error::machine)?;
    Ok((json, record.error))
}
