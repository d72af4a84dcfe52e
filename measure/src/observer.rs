//! How long work tells its caller of progress, notices and warnings, since it never prints.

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
}

impl Observer for () {}

/// A task that ends when it is dropped.
pub struct Task<'a>(&'a dyn Observer);

impl<'a> Task<'a> {
    pub fn begin(observer: &'a dyn Observer, label: &str, steps: u64) -> Self {
        observer.begin(label, steps);
        Self(observer)
    }

    pub fn advance(&self, steps: u64) {
        self.0.advance(steps);
    }
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        self.0.end();
    }
}
