//! Times a kernel with its result on the host or on the device, and runs it with both.

use measure::Result;
use measure::record::Measurement;
use serde::Serialize;
use strum::{Display, EnumString, VariantNames};

use super::bench::{Bench, Rating};
use super::candidate::Entry;
use super::input::expected;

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

impl Bench<'_> {
    /// Times `entry` into `results`, has `check` judge its output in each mode, the `timed` one
    /// first, and returns that one.
    pub(crate) fn try_both_modes<Output, A>(
        &mut self,
        mut entry: Entry<PointerMode, Output>,
        timed: PointerMode,
        results: &mut Vec<Measurement<Rating<InMode<A>>>>,
        check: impl FnOnce(&[(PointerMode, Output); 2]) -> Option<A>,
    ) -> Result<Output> {
        let other = match timed {
            PointerMode::Host => PointerMode::Device,
            PointerMode::Device => PointerMode::Host,
        };
        let (place, own) = (
            results.len(),
            InMode {
                pointer_mode: timed,
                accuracy: None,
            },
        );
        results.extend(self.time(&mut entry, timed, own)?);
        let outputs = [
            (timed, entry.candidate.output()?),
            (other, entry.once(other)?),
        ];
        let accuracy = check(&outputs);
        if let Some(result) = results.get_mut(place) {
            result.details.own.accuracy = accuracy;
        }
        let [(_, output), _] = outputs;
        Ok(output)
    }
}
