//! The course of an asum or nnz run: each kernel is timed in one pointer mode, and checked in both.

use measure::Result;
use measure::record::{Record, Workload};
use serde::Serialize;
use strum::{Display, EnumString, VariantNames};

use super::bench::{Bench, Rating};
use super::candidate::Entry;
use super::input::expected;
use super::tally::Tally;

/// The wrong values that a failure lists.
const LISTED: usize = 5;

/// Where a call leaves its result. On the CPU there is no difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames, Serialize)]
#[strum(serialize_all = "lowercase", parse_err_ty = String, parse_err_fn = expected::<PointerMode>)]
#[serde(rename_all = "lowercase")]
pub enum PointerMode {
    /// In host memory, which adds a copy and a wait.
    Host,
    /// On the device.
    Device,
}

/// What is said of a kernel that has pointer modes.
#[derive(Serialize)]
pub struct InMode<A> {
    /// The mode that was timed.
    pub pointer_mode: PointerMode,
    /// What the check found, if there was one.
    #[serde(flatten)]
    pub accuracy: Option<A>,
}

/// The right answer, found another way.
pub(crate) trait Reference<Output> {
    /// What the record says of a checked kernel.
    type Accuracy;

    /// Checks a kernel's output in each mode, the timed one first.
    fn check(
        &self,
        name: &str,
        peer: bool,
        outputs: &[(PointerMode, Output); 2],
        tally: &mut Tally,
    ) -> Self::Accuracy;
}

/// Takes a run's candidates, one after another.
pub(crate) type TryOut<'a, Output> = &'a mut dyn FnMut(Entry<PointerMode, Output>) -> Result<()>;

impl Bench<'_> {
    /// Times each of `candidates` in the mode `timed`, gives the verdict if there is a `reference`,
    /// and returns the first one's output.
    pub(crate) fn try_all<Output: Default, R: Reference<Output>>(
        mut self,
        timed: PointerMode,
        reference: impl FnOnce() -> Option<R>,
        candidates: impl FnOnce(TryOut<Output>) -> Result<()>,
        record: &mut Record<impl Workload<Rating = Rating<InMode<R::Accuracy>>>>,
    ) -> Result<Output> {
        let other = match timed {
            PointerMode::Host => PointerMode::Device,
            PointerMode::Device => PointerMode::Host,
        };
        let (mut tally, mut first) = (Tally::new(LISTED), None);
        let reference = tally.timed(|_| reference());
        candidates(&mut |mut entry| {
            let (place, own) = (
                record.results.len(),
                InMode {
                    pointer_mode: timed,
                    accuracy: None,
                },
            );
            record.results.extend(self.time(&mut entry, timed, own)?);
            let outputs = [
                (timed, entry.candidate.output()?),
                (other, entry.once(other)?),
            ];
            let accuracy = (reference.as_ref()).map(|right| {
                tally.timed(|tally| right.check(&entry.name, entry.peer, &outputs, tally))
            });
            if let Some(result) = record.results.get_mut(place) {
                result.details.own.accuracy = accuracy;
            }
            let [(_, output), _] = outputs;
            first.get_or_insert(output);
            Ok(())
        })?;
        if reference.is_some() {
            tally.conclude("full", Default::default(), record);
        }
        Ok(first.unwrap_or_default())
    }
}
