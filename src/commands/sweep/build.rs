//! Runs the user's build command for one point, under a deadline.

use std::fs::File;
use std::io;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use measure::observer::Observer;
use measure::{Error, Result};

/// The exit code by which a build says that the shape is illegal, as in Automake's tests.
const SKIP_CODE: i32 = 77;
const POLL_INTERVAL: Duration = Duration::from_millis(20);

#[derive(PartialEq)]
pub(super) enum Built {
    Done,
    IllegalShape,
}

/// Replaces each `{NAME}`, and `${M}`, `${K}` and `${N}`. Others of that form are left to the
/// shell, as a script may have such a variable of its own.
pub(super) fn fill_in(pattern: &str, variables: &[(&str, usize)]) -> String {
    let mut text = pattern.to_owned();
    for &(name, value) in variables {
        let (value, shell_form) = (value.to_string(), format!("${{{name}}}"));
        let parts = text.split(&shell_form);
        let parts: Vec<_> = parts
            .map(|it| it.replace(&shell_form[1..], &value))
            .collect();
        text = parts.join(match name {
            "M" | "K" | "N" => &value,
            _ => &shell_form,
        });
    }
    text
}

/// The build of one point.
pub(super) struct Build<'a> {
    pub(super) name: &'a str,
    pub(super) command: &'a str,
    pub(super) variables: &'a [(&'static str, usize)],
    pub(super) timeout: Duration,
}

impl Build<'_> {
    /// Runs the command in a shell, adding its output to the file `log`.
    pub(super) fn run(&self, log: &Path, observer: &dyn Observer) -> Result<Built> {
        let (command, timeout) = (fill_in(self.command, self.variables), self.timeout);
        let cannot_run =
            |error: io::Error| Error::machine(format!("cannot run the build command: {error}"));
        let mut group = Group::new().map_err(cannot_run)?;
        let start = || {
            let mut log = File::options().create(true).append(true).open(log)?;
            writeln!(log, "== {}: {command}", self.name)?;
            Command::new("sh")
                .args(["-c", &command])
                .envs(
                    self.variables
                        .iter()
                        .map(|(name, value)| (name, value.to_string())),
                )
                .stdin(Stdio::null())
                .stdout(log.try_clone()?)
                .stderr(log)
                .process_group(group.keeper.id() as i32)
                .spawn()
        };
        let shell = start().map_err(cannot_run)?;
        let shell = group.shell.insert(shell);
        let started = Instant::now();
        let failure = loop {
            observer.checkpoint()?;
            match shell.try_wait().map_err(cannot_run)? {
                Some(status) if status.success() => return Ok(Built::Done),
                Some(status) if status.code() == Some(SKIP_CODE) => return Ok(Built::IllegalShape),
                Some(status) => break format!("failed ({status})"),
                None if started.elapsed() > timeout => {
                    break format!("passed --build-timeout ({timeout:?})");
                }
                None => std::thread::sleep(POLL_INTERVAL),
            }
        };
        Err(Error::input(format!(
            "the build {failure}; see {}",
            log.display()
        )))
    }
}

/// The process group of a build. Its keeper kills it when a pipe from this process closes, so no
/// build outlives the sweep, whatever signal ends that.
struct Group {
    keeper: Child,
    shell: Option<Child>,
}

impl Group {
    fn new() -> io::Result<Self> {
        let keeper = Command::new("sh")
            .args(["-c", "read line; kill -s KILL 0"])
            .stdin(Stdio::piped())
            .process_group(0)
            .spawn()?;
        Ok(Self {
            keeper,
            shell: None,
        })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // A build that has ended may leave a server running on purpose, as sccache does.
        if !matches!(self.shell.as_mut().map(Child::try_wait), Some(Ok(None))) {
            let _ = self.keeper.kill();
        }
        // Waiting for the keeper closes its pipe.
        for child in [&mut self.keeper].into_iter().chain(&mut self.shell) {
            let _ = child.wait();
        }
    }
}
