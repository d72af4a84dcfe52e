//! The terminal: results on stdout; progress, notices and warnings on stderr.

use std::collections::HashSet;
use std::fmt::Arguments;
use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;
use std::{io, thread};

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use measure::Error;
use measure::observer::Observer;

use crate::baseline::Baseline;
use crate::signals;

/// Work that ends sooner shows no progress bar.
const BAR_DELAY: Duration = Duration::from_millis(400);

/// Prints a line of results, as `println!` does but with no panic on a closed pipe.
macro_rules! say {
    ($console:expr) => {
        $console.line(format_args!(""))
    };
    ($console:expr, $($format:tt)+) => {
        $console.line(format_args!($($format)+))
    };
}
pub(crate) use say;

/// All text of one command goes through here.
pub(crate) struct Console {
    /// Set when stdout is taken by a report.
    results_on_stderr: bool,
    silent: AtomicBool,
    /// Set when the caller wants the record and the reports, but no text.
    muted: bool,
    is_cancelled: fn() -> bool,
    strict: AtomicBool,
    /// That of `--baseline`, once it is read.
    pub(crate) baseline: OnceLock<Baseline>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    notices: HashSet<String>,
    warnings: Vec<String>,
    /// Lines of the results that an error is not to repeat.
    detail: String,
    /// The outermost task.
    bar: Option<ProgressBar>,
    /// The task directly within that, which is named after the bar: its label, the steps that are
    /// done, and all its steps.
    inner: (String, u64, u64),
    open_tasks: usize,
    write_failure: Option<io::Error>,
}

impl Console {
    pub(crate) fn new(results_on_stderr: bool) -> Self {
        Self {
            results_on_stderr,
            silent: AtomicBool::new(false),
            muted: false,
            is_cancelled: signals::interrupted,
            strict: AtomicBool::new(false),
            baseline: OnceLock::new(),
            state: Mutex::default(),
        }
    }

    /// One that prints nothing, and asks `is_cancelled` in place of this process's signals.
    pub(crate) fn muted(is_cancelled: fn() -> bool) -> Self {
        Self {
            muted: true,
            is_cancelled,
            ..Self::new(false)
        }
    }

    fn prints(&self) -> bool {
        !self.muted && !self.is_silent()
    }

    /// Makes this process print nothing and write no reports: another rank does.
    pub(crate) fn silence(&self) {
        self.silent.store(true, Ordering::Relaxed);
    }

    /// Applies `--strict`.
    pub(crate) fn set_strict(&self, strict: bool) {
        self.strict.store(strict, Ordering::Relaxed);
    }

    pub(crate) fn is_silent(&self) -> bool {
        self.silent.load(Ordering::Relaxed)
    }

    /// Use [`say!`].
    pub(crate) fn line(&self, text: Arguments) {
        if !self.prints() {
            return;
        }
        let text = format!("{text}\n");
        let mut state = self.state();
        let written = state.over_bar(|| match self.results_on_stderr {
            true => io::stderr().write_all(text.as_bytes()),
            false => io::stdout().write_all(text.as_bytes()),
        });
        // A reader that has left, such as `head`, does not change the verdict.
        if let Err(error) = written
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            state.write_failure.get_or_insert(error);
        }
    }

    pub(crate) fn error(&self, error: &Error) {
        let text = error.to_string();
        let brief = text.strip_suffix(&self.state().detail).unwrap_or(&text);
        self.aside("error", AnsiColor::Red, brief);
        if let Some(remedy) = error.remedy() {
            self.aside("help", AnsiColor::Cyan, remedy);
        }
    }

    /// Notes that `cause` was printed, so that an error which ends in it shows only its first line.
    pub(crate) fn explained(&self, cause: &str) {
        self.state().detail = cause[cause.find('\n').unwrap_or(cause.len())..].into();
    }

    pub(crate) fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.state().warnings)
    }

    /// Fails if some results could not be printed.
    pub(crate) fn check_written(&self) -> measure::Result<()> {
        match self.state().write_failure.take() {
            Some(error) => Err(Error::machine(format!("cannot print the results: {error}"))),
            None => Ok(()),
        }
    }

    fn aside(&self, label: &str, colour: AnsiColor, text: &str) {
        if !self.prints() {
            return;
        }
        let style = match AutoStream::choice(&io::stderr()) {
            ColorChoice::Never => Style::new(),
            _ => colour.on_default().bold(),
        };
        let line = format!("{style}{label}:{style:#} {text}\n");
        // If stderr is lost there is nowhere left to say so.
        let _ = self
            .state()
            .over_bar(|| io::stderr().write_all(line.as_bytes()));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn over_bar<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}

impl Observer for Console {
    fn begin(&self, label: &str, steps: u64) {
        let mut state = self.state();
        state.open_tasks += 1;
        if state.open_tasks == 2 {
            state.inner = (label.to_lowercase(), 0, steps.max(1));
        }
        if state.open_tasks == 1 && io::stderr().is_terminal() && self.prints() {
            let style =
                ProgressStyle::with_template("{msg} [{bar:30}] {percent}%, {elapsed}{prefix}");
            let bar = ProgressBar::with_draw_target(Some(steps), ProgressDrawTarget::hidden())
                .with_style(style.expect("the template is valid").progress_chars("=> "))
                .with_message(label.to_owned());
            state.bar = Some(bar.clone());
            // By the clock and not by steps, since one launch can be the whole of a long task.
            let _ = thread::Builder::new().spawn(move || {
                thread::sleep(BAR_DELAY);
                if !bar.is_finished() {
                    bar.set_draw_target(ProgressDrawTarget::stderr());
                    bar.enable_steady_tick(Duration::from_millis(200));
                }
            });
        }
    }

    fn advance(&self, steps: u64) {
        let state = &mut *self.state();
        match (&state.bar, state.open_tasks, &mut state.inner) {
            (Some(bar), 1, _) => bar.inc(steps),
            (Some(bar), 2, (label, done, all)) if steps > 0 => {
                *done += steps;
                bar.set_prefix(format!("; {label} {}%", 100 * *done / *all));
            }
            _ => {}
        }
    }

    fn end(&self) {
        let mut state = self.state();
        state.open_tasks = state.open_tasks.saturating_sub(1);
        if let (Some(bar), 1) = (&state.bar, state.open_tasks) {
            bar.set_prefix("");
        }
        if state.open_tasks == 0
            && let Some(bar) = state.bar.take()
        {
            bar.finish_and_clear();
        }
    }

    fn is_strict(&self) -> bool {
        self.strict.load(Ordering::Relaxed)
    }

    fn is_cancelled(&self) -> bool {
        (self.is_cancelled)()
    }

    /// A notice or a warning is shown once, however many launches raise it.
    fn notice(&self, text: &str) {
        if !self.state().notices.insert(text.into()) {
            return;
        }
        self.aside("note", AnsiColor::Cyan, text);
    }

    fn warn(&self, text: &str) {
        if self.state().warnings.iter().any(|seen| seen == text) {
            return;
        }
        self.state().warnings.push(text.into());
        self.aside("warning", AnsiColor::Yellow, text);
    }
}
