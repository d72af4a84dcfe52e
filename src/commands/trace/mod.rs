//! The `trace` command.

use host::record::Record;
use host::{Error, Result};

use crate::console::Console;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {}

pub(crate) fn run(_: &Args, _: &Console, _: &mut Record) -> Result<()> {
    Err(Error::input("`trace` is not built yet"))
}
