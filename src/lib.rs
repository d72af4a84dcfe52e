//! The `npu-matmul` command: parses arguments, runs one command, and reports how it ended.
//!
//! This is the body of the binary, with no stable API. Programs use `npu-matmul-host`.

mod advice;
pub mod baseline;
mod cli;
mod commands;
mod console;
mod exit;
mod invocation;
mod paths;
mod product_report;
mod report;
mod values;

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::{CommandFactory, FromArgMatches};
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::flag;

use crate::cli::{Cli, Command};
use crate::commands::{
    asum, check, completions, doctor, gemm, generate, inspect, nnz, run, spmv, sweep, trace,
};
use crate::console::Console;
use crate::exit::Exit;
use crate::report::Frame;

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    catch_signals();
    let parsed = Cli::command()
        .try_get_matches()
        .and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let (cli, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => return report::refuse_arguments(&Cli::command(), &error).into(),
    };
    // The one ending with no reports, since writing them is what would do the harm.
    if let Err(error) = paths::check_distinct(&matches) {
        Console::new(true).error(&error);
        return Exit::BadInput.into();
    }
    let exit = match &cli.command {
        None => cli.run.execute("matmul", run::run),
        Some(Command::Inspect(command)) => command.execute("inspect", inspect::run),
        Some(Command::Generate(args)) => Frame::default().execute("generate", args, generate::run),
        Some(Command::Check(command)) => command.execute("check", check::run),
        Some(Command::Trace(command)) => command.execute("trace", trace::run),
        Some(Command::Sweep(command)) => command.execute("sweep", sweep::run),
        Some(Command::Doctor(command)) => command.execute("doctor", doctor::run),
        Some(Command::Completions(args)) => {
            Frame::default().execute("completions", args, completions::run)
        }
        Some(Command::Gemm(command)) => gemm::execute(command),
        Some(Command::Asum(command)) => command.execute("asum", asum::run),
        Some(Command::Nnz(command)) => command.execute("nnz", nnz::run),
        Some(Command::Spmv(command)) => command.execute("spmv", spmv::run),
    };
    exit.into()
}

/// The first Ctrl-C or SIGTERM asks the work to stop, so that reports are written; the second
/// ends the process at once. A handler that cannot be installed leaves the default in place.
fn catch_signals() {
    let interrupted = measure::interrupt::flag();
    for signal in [SIGINT, SIGTERM] {
        let _ = flag::register_conditional_default(signal, interrupted.clone())
            .and_then(|_| flag::register(signal, interrupted.clone()));
    }
    // Passing `ulimit -f` is then a failed write, as a full disk is.
    let _ = flag::register(SIGXFSZ, Arc::new(AtomicBool::new(false)));
}
