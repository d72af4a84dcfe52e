//! A command's own flags, together with those of its reports.

use clap::Args;
use measure::record::Workload;

use super::args::{GateArgs, ReportArgs};
use super::frame::{Command, Frame};
use crate::exit::Exit;
use crate::paths::Declare;

// These take no doc comments, which clap would show as the description of the command.

#[derive(Args)]
#[group(skip)]
pub(crate) struct Reported<Own: Args> {
    #[command(flatten)]
    own: Own,
    #[command(flatten)]
    reports: ReportArgs,
}

impl<Own: Args + Declare> Reported<Own> {
    pub(crate) fn execute<W: Workload>(&self, workload: &str, command: Command<Own, W>) -> Exit {
        let frame = Frame {
            reports: self.reports.clone(),
            ..Frame::default()
        };
        frame.execute(workload, &self.own, command)
    }
}

#[derive(Args)]
#[group(skip)]
pub(crate) struct Gated<Own: Args> {
    #[command(flatten)]
    reported: Reported<Own>,
    #[command(flatten)]
    gate: GateArgs,
}

impl<Own: Args> Gated<Own> {
    pub(crate) fn execute<W: Workload>(&self, workload: &str, command: Command<Own, W>) -> Exit
    where
        Own: Declare,
    {
        let (frame, own) = self.frame();
        frame.execute(workload, own, command)
    }

    /// The frame that these flags ask for, and the command's own flags.
    pub(crate) fn frame(&self) -> (Frame, &Own) {
        let frame = Frame {
            reports: self.reported.reports.clone(),
            gate: self.gate.clone(),
            silent: false,
        };
        (frame, &self.reported.own)
    }
}
