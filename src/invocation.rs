//! What this process is and how it was started.

use std::cell::RefCell;
use std::ffi::OsString;
use std::time::{SystemTime, UNIX_EPOCH};

use measure::record::{Origin, Record, Tool, Workload};

pub(crate) const VERSION: &str = concat!(
    env!("CARGO_PKG_VERSION"),
    " (",
    env!("NPU_MATMUL_COMMIT"),
    ", ",
    env!("NPU_MATMUL_TARGET"),
    ")"
);

thread_local! {
    /// The arguments of the command on this thread, which another program's process does not have.
    static ARGUMENTS: RefCell<Vec<OsString>> = RefCell::new(std::env::args_os().skip(1).collect());
}

pub(crate) fn set_arguments(arguments: Vec<OsString>) {
    ARGUMENTS.set(arguments);
}

/// The program's name and its arguments.
pub(crate) fn words() -> impl Iterator<Item = OsString> {
    ["npu-matmul".into()]
        .into_iter()
        .chain(ARGUMENTS.with_borrow(Vec::clone))
}

/// The arguments after the program's name.
pub(crate) fn arguments() -> Vec<String> {
    words()
        .skip(1)
        .map(|word| word.to_string_lossy().into_owned())
        .collect()
}

/// A command line that a shell splits into `npu-matmul` and `arguments`.
pub(crate) fn command_line(arguments: &[String]) -> String {
    let words = ["npu-matmul"]
        .into_iter()
        .chain(arguments.iter().map(String::as_str));
    // Only a NUL cannot be quoted, and no argument holds one.
    shlex::try_join(words).unwrap_or_default()
}

/// An empty record that says which build made it, when, and on what command.
pub(crate) fn new_record<W: Workload>(workload: &str) -> Record<W> {
    let tool = Tool {
        version: env!("CARGO_PKG_VERSION").into(),
        commit: env!("NPU_MATMUL_COMMIT").into(),
        target: env!("NPU_MATMUL_TARGET").into(),
    };
    let now = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default();
    Record {
        origin: Some(Origin {
            tool,
            command: command_line(&arguments()),
            unix_time: now.as_secs(),
        }),
        ..Record::new(workload)
    }
}
