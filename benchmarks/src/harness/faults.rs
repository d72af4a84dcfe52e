//! For tests: a run on the CPU, and a kernel that goes wrong in a chosen way.

use measure::{Iterations, Result};

use super::{Backend, Candidate, Harness, Options};

pub(crate) fn on_cpu() -> Harness<'static> {
    static OPTIONS: Options = Options {
        calls: Iterations {
            warmup: 1,
            timed: 2,
        },
        seed: 1,
        compare: false,
        save: None,
    };
    Harness {
        options: &OPTIONS,
        backend: &Backend::Cpu,
        observer: &(),
    }
}

pub(crate) struct Faulty<C: Candidate> {
    pub(crate) honest: C,
    /// Whether a call writes its result at all.
    pub(crate) writes: bool,
    pub(crate) spoil: fn(C::Case, &mut C::Output),
    pub(crate) case: C::Case,
}

impl<C: Candidate<Case: Copy>> Candidate for Faulty<C> {
    type Case = C::Case;
    type Output = C::Output;

    /// The right result is there beforehand, so only the poison can expose a call that is idle.
    fn reset(&mut self, case: C::Case) -> Result<()> {
        self.case = case;
        self.honest.reset(case)?;
        self.honest.call()?;
        self.honest.reset(case)
    }

    fn call(&mut self) -> Result<()> {
        if self.writes {
            self.honest.call()
        } else {
            Ok(())
        }
    }

    fn output(&mut self) -> Result<C::Output> {
        let mut output = self.honest.output()?;
        (self.spoil)(self.case, &mut output);
        Ok(output)
    }
}
