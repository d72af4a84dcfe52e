//! A kernel as the harness sees it.

use measure::Result;
use measure::record::{Empty, Measurement, Work};

/// A kernel with its operands in place.
pub(crate) trait Candidate {
    /// What differs between the calls that are checked, such as the vector x.
    type Case;
    type Output;

    /// Sets up `case`, and overwrites the result with values that cannot be right.
    fn reset(&mut self, case: Self::Case) -> Result<()>;
    /// One call, which is what is timed. On a GPU it queues its work, and need not wait.
    fn call(&mut self) -> Result<()>;
    /// What the last call left.
    fn output(&mut self) -> Result<Self::Output>;
}

/// A candidate, and what its result in the record says of it.
pub(crate) struct Entry<'a, Case, Output> {
    pub(crate) name: String,
    /// Whether it is another's kernel, timed as a yardstick for ours.
    pub(crate) peer: bool,
    pub(crate) work: Work,
    pub(crate) candidate: Box<dyn Candidate<Case = Case, Output = Output> + 'a>,
}

impl<'a, Case, Output> Entry<'a, Case, Output> {
    /// One of our own kernels.
    pub(crate) fn new(
        name: &str,
        work: Work,
        candidate: impl Candidate<Case = Case, Output = Output> + 'a,
    ) -> Self {
        Self {
            name: name.into(),
            peer: false,
            work,
            candidate: Box::new(candidate),
        }
    }

    pub(crate) fn into_peer(self) -> Self {
        Self { peer: true, ..self }
    }

    /// The output of one call that is not timed.
    pub(crate) fn once(&mut self, case: Case) -> Result<Output> {
        self.candidate.reset(case)?;
        self.candidate.call()?;
        self.candidate.output()
    }

    /// Its result, with the workload's own keys. `None` if there are no samples.
    pub(crate) fn result<R>(&self, samples_us: Vec<f64>, details: R) -> Option<Measurement<R>> {
        let Measurement::<Empty> {
            name,
            samples_us,
            stats,
            gflops,
            gbps,
            ..
        } = Measurement::new(&self.name, samples_us, self.work)?;
        Some(Measurement {
            name,
            samples_us,
            stats,
            gflops,
            gbps,
            details,
        })
    }
}
