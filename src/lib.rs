//! The `npu-matmul` command: parses arguments, runs one command, and reports how it ended.
//!
//! This is the body of the binary, with no stable API. Programs use `npu-matmul-host`.

mod advice;
pub mod baseline;
mod cli;
mod commands;
mod console;
mod counterparts;
pub mod embedded;
mod exit;
mod invocation;
mod launch_report;
mod layout;
mod markdown;
mod paths;
mod plotting;
mod product_report;
mod report;
mod signals;
mod simulation_report;
mod stored;
mod values;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::cli::{Cli, Command};
use crate::commands::{
    asum, check, compare, completions, doctor, gemm, generate, inspect, launch, nnz, run, spmv,
    sweep, trace,
};
use crate::exit::Exit;
use crate::report::Frame;

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    execute().into()
}

fn execute() -> Exit {
    signals::catch();
    let cli = match Cli::try_parse_from(invocation::words()) {
        Ok(cli) => cli,
        Err(error) => return report::refuse_arguments(&Cli::command(), &error),
    };
    match &cli.command {
        None => cli.run.execute("matmul", run::run),
        Some(Command::Launch(command)) => command.execute("launch", launch::run),
        Some(Command::Inspect(command)) => command.execute("inspect", inspect::run),
        Some(Command::Generate(args)) => Frame::default().execute("generate", args, generate::run),
        Some(Command::Check(command)) => command.execute("check", check::run),
        Some(Command::Trace(command)) => command.execute("trace", trace::run),
        Some(Command::Sweep(command)) => sweep::execute(command),
        Some(Command::Compare(args)) => Frame::default().execute("compare", args, compare::run),
        Some(Command::Doctor(command)) => command.execute("doctor", doctor::run),
        Some(Command::Completions(args)) => {
            Frame::default().execute("completions", args, completions::run)
        }
        Some(Command::Gemm(command)) => gemm::execute(command),
        Some(Command::Asum(command)) => command.execute("asum", asum::run),
        Some(Command::Nnz(command)) => command.execute("nnz", nnz::run),
        Some(Command::Spmv(command)) => command.execute("spmv", spmv::run),
    }
}
