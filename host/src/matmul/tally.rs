//! Adds up the judgements of a run's launches into one verdict.

use measure::record::Verification;
use serde::Serialize;
use verify::Judgement;

use super::job::{Ending, Wrong};
use super::record::{CheckedLaunches, JudgedLaunch, RunRecord};

#[derive(Default)]
pub(super) struct Tally {
    checked: u64,
    failed: u64,
    seconds: f64,
    /// One judgement for each kind of operands, and the first failure.
    kept: Vec<JudgedLaunch>,
    pub(super) wrong: Option<Wrong>,
}

impl Tally {
    pub(super) fn count(&mut self, launch: &str, judgement: &Judgement, is_new_kind: bool) {
        self.checked += 1;
        self.seconds += judgement.seconds;
        self.failed += u64::from(!judgement.passed());
        if is_new_kind || (!judgement.passed() && self.failed == 1) {
            self.kept.push(JudgedLaunch {
                launch: launch.into(),
                judgement: judgement.clone(),
            });
        }
    }

    /// Gives `record` its verdict. The errors are the first failure's.
    pub(super) fn conclude(self, record: &mut RunRecord<impl Serialize + Default>) -> Ending {
        let Some(first) = self.kept.first() else {
            return Ending::Unverified;
        };
        record.judge(Verification {
            mode: first.judgement.mode.to_string(),
            errors: self
                .wrong
                .as_ref()
                .map_or(0, |wrong| wrong.judgement.errors),
            seconds: self.seconds,
            details: Some(CheckedLaunches {
                checked_launches: self.checked,
                failed_launches: self.failed,
                judgements: self.kept.clone(),
            }),
        });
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
            "{errors} wrong elements in {}: {cause}{}",
            wrong.launch,
            wrong
                .second_opinion
                .map_or(String::new(), |text| format!("\n{text}"))
        ));
        record.details.diagnosis = Some(wrong.diagnosis.clone());
        Ending::Wrong(Box::new(wrong))
    }
}
