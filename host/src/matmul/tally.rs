//! Adds up the judgements of a run's launches into one verdict.

use measure::record::{Details, Record, Verification};
use verify::Judgement;

use super::job::{Ending, Wrong};

#[derive(Default)]
pub(super) struct Tally {
    checked: u64,
    failed: u64,
    seconds: f64,
    /// One judgement for each kind of operands, and the first failure; with the launches' names.
    kept: Vec<(String, Judgement)>,
    pub(super) wrong: Option<Wrong>,
}

impl Tally {
    pub(super) fn count(&mut self, launch: &str, judgement: &Judgement, is_new_kind: bool) {
        self.checked += 1;
        self.seconds += judgement.seconds;
        self.failed += u64::from(!judgement.passed());
        if is_new_kind || (!judgement.passed() && self.failed == 1) {
            self.kept.push((launch.into(), judgement.clone()));
        }
    }

    /// The account of the launches so far, if any was judged. The errors are the first failure's.
    pub(super) fn verification(&self) -> Option<Verification> {
        let mode = self.kept.first()?.1.mode.to_string();
        let errors = self
            .wrong
            .as_ref()
            .map_or(0, |wrong| wrong.judgement.errors);
        let launches = self.kept.iter().map(|(launch, judgement)| {
            let mut details = Details::default();
            details.set("launch", launch).merge(judgement);
            details
        });
        let mut verification = <Verification>::new(&mode, errors, self.seconds);
        verification
            .details
            .set("checked_launches", self.checked)
            .set("failed_launches", self.failed)
            .set("judgements", launches.collect::<Vec<_>>());
        Some(verification)
    }

    /// Gives `record` its verdict.
    pub(super) fn conclude(self, record: &mut Record) -> Ending {
        let Some(verification) = self.verification() else {
            return Ending::Unverified;
        };
        record.judge(verification);
        let Some(mut wrong) = self.wrong else {
            return Ending::Passed(self.kept);
        };
        if self.checked > 1 {
            wrong.launch += &format!(
                " ({} of {} checked launches were wrong)",
                self.failed, self.checked
            );
        }
        let (errors, cause) = (wrong.judgement.errors, wrong.diagnosis.summary());
        record.failure = Some(format!(
            "{errors} wrong elements in {}: {cause}",
            wrong.launch
        ));
        record.details.set("diagnosis", &wrong.diagnosis);
        Ending::Wrong(Box::new(wrong))
    }
}
