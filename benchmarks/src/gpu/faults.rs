//! For tests: a kernel that goes wrong in a chosen way.

use measure::{Iterations, Result};

use super::{Candidate, PointerMode, Settings};

pub(crate) fn settings() -> Settings {
    Settings {
        plan: Iterations {
            warmup: 1,
            iterations: 2,
        },
        pointer_mode: PointerMode::Device,
        verify: true,
        compare: false,
        seed: 1,
        save: None,
    }
}

pub(crate) struct Faulty<C: Candidate> {
    pub(crate) honest: C,
    /// Whether a call writes its result at all.
    pub(crate) writes: bool,
    pub(crate) spoil: fn(PointerMode, &mut C::Output),
}

impl<C: Candidate> Candidate for Faulty<C> {
    type Output = C::Output;

    /// The right result is there beforehand, so only the poison can expose a call that is idle.
    fn poison(&mut self) -> Result<()> {
        self.honest.call(PointerMode::Host)?;
        self.honest.poison()
    }

    fn call(&mut self, mode: PointerMode) -> Result<()> {
        if self.writes {
            self.honest.call(mode)
        } else {
            Ok(())
        }
    }

    fn output(&mut self, mode: PointerMode) -> Result<C::Output> {
        let mut output = self.honest.output(mode)?;
        (self.spoil)(mode, &mut output);
        Ok(output)
    }
}
