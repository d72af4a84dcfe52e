//! `completions`: a completion script for a shell.

use clap::CommandFactory;
use clap_complete::Shell;
use measure::Result;
use measure::record::{Empty, Record};

use crate::cli::Cli;
use crate::console::{Console, say};
use crate::paths::{Declare, Paths};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  npu-matmul completions bash > ~/.local/share/bash-completion/completions/npu-matmul"
)]
pub(crate) struct Args {
    /// The shell to complete for
    shell: Shell,
}

impl Declare for Args {
    fn declare(&self, _: &mut Paths) {}
}

pub(crate) fn run(args: &Args, console: &Console, _: &mut Record<Empty>) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "npu-matmul", &mut script);
    say!(console, "{}", String::from_utf8_lossy(&script).trim_end());
    Ok(())
}
