//! How long work tells its caller of progress, notices and warnings, since it never prints, and
//! learns that it should stop.

use crate::{Error, ErrorKind, Result};

/// Hears from work in progress. `()` is an observer that ignores everything.
pub trait Observer: Sync {
    /// A task of `steps` steps begins. Tasks nest; prefer [`Task`] to calling this.
    fn begin(&self, _label: &str, _steps: u64) {}
    /// The innermost task has done `steps` more steps.
    fn advance(&self, _steps: u64) {}
    /// The innermost task is over.
    fn end(&self) {}
    /// Something that the user should know.
    fn notice(&self, _text: &str) {}
    /// Something that puts the result in doubt; it is kept in the record.
    fn warn(&self, _text: &str) {}
    /// Whether a hazard ends the work.
    fn is_strict(&self) -> bool {
        false
    }
    /// Warns of each way in which a design can fail on hardware although its result here may be
    /// right. If there is one and the observer is strict, fails with [`Hazardous`] as the source.
    fn hazards(&self, hazards: &[String]) -> Result<()> {
        hazards.iter().for_each(|text| self.warn(text));
        if hazards.is_empty() || !self.is_strict() {
            return Ok(());
        }
        let error = Error::input(format!("{Hazardous}: {}", hazards.join("\n")));
        Err(error.caused_by(Hazardous))
    }
    /// Whether the caller wants the work to stop. Any thread may ask, and often.
    fn is_cancelled(&self) -> bool {
        false
    }
    /// Fails once the work is cancelled. Call it wherever stopping loses nothing.
    fn checkpoint(&self) -> Result<()> {
        if self.is_cancelled() {
            return Err(Error::new(ErrorKind::Interrupted, "interrupted"));
        }
        Ok(())
    }
}

impl Observer for () {}

/// The source of an error that is a verdict on the design: it has a hazard.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the design has a hazard")]
pub struct Hazardous;

impl Hazardous {
    /// Whether `error` came from [`Observer::hazards`].
    pub fn caused(error: &Error) -> bool {
        std::error::Error::source(error).is_some_and(|source| source.is::<Self>())
    }
}

/// A task that ends when it is dropped.
pub struct Task<'a>(&'a dyn Observer);

impl<'a> Task<'a> {
    /// Tells `observer` that a task of `steps` steps begins.
    pub fn begin(observer: &'a dyn Observer, label: &str, steps: u64) -> Self {
        observer.begin(label, steps);
        Self(observer)
    }

    /// Counts `steps` more steps as done.
    pub fn advance(&self, steps: u64) {
        self.0.advance(steps);
    }
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        self.0.end();
    }
}
