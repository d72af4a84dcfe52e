//! The exit codes, which scripts rely on.

use std::process::ExitCode;

use measure::ErrorKind;
use measure::record::{Record, Verdict, Workload};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Passed = 0,
    WrongResult = 1,
    BadInput = 2,
    MachineProblem = 3,
    DeviceFailed = 4,
    TooSlow = 5,
    /// What a shell reports after Ctrl-C.
    Interrupted = 130,
}

impl Exit {
    pub(crate) fn of(record: &Record<impl Workload>) -> Self {
        match &record.error {
            Some(error) => error.kind().into(),
            None if record.verdict == Verdict::Fail => Self::WrongResult,
            None if record.baseline.iter().any(|kernel| kernel.regressed) => Self::TooSlow,
            None => Self::Passed,
        }
    }
}

impl From<ErrorKind> for Exit {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Input => Self::BadInput,
            ErrorKind::Device => Self::DeviceFailed,
            ErrorKind::Interrupted => Self::Interrupted,
            _ => Self::MachineProblem,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
