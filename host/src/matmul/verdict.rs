//! Judges a product that a program holds.

use std::fmt;
use std::sync::Arc;

use designs::{Layout, Problem, Shape};
use measure::{Error, Result, memory};
use verify::{Context, Diagnosis, Judgement, Operands, Settings};

use super::fit::View;
use super::plan::RunPlan;

/// The wrong elements that a report lists.
const SHOWN_MISMATCHES: usize = 8;

/// Whether a product is right. It prints as a report, with the diagnosis if it is wrong.
#[derive(Clone, Debug)]
#[must_use = "a wrong product is a verdict, not an error"]
pub struct Verdict {
    /// Says which product was judged.
    heading: String,
    judgement: Judgement,
    diagnosis: Option<Diagnosis>,
}

impl Verdict {
    /// Whether no element is wrong.
    pub fn passed(&self) -> bool {
        self.judgement.passed()
    }

    /// How many elements are wrong; with a batch of Bs, in the first product that has any.
    pub fn errors(&self) -> u64 {
        self.judgement.errors
    }

    /// The kinds of fault that explain them, the main one first, such as `tiles-swapped`.
    pub fn causes(&self) -> Vec<String> {
        let causes = self.diagnosis.iter().flat_map(|found| &found.causes);
        let name = |kind| Some(serde_json::to_value(kind).ok()?.as_str()?.into());
        causes.filter_map(|cause| name(cause.kind)).collect()
    }

    /// What weakens the verdict, or is odd about a product that passed.
    pub fn warnings(&self) -> &[String] {
        &self.judgement.findings.warnings
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.diagnosis {
            None => writeln!(f, "PASS: {}", self.heading)?,
            Some(diagnosis) => writeln!(f, "FAIL: {}: {}", self.heading, diagnosis.summary())?,
        }
        write!(f, "{}", self.judgement)?;
        for warning in self.warnings() {
            write!(f, "\nWarning: {warning}")?;
        }
        let Some(diagnosis) = &self.diagnosis else {
            return Ok(());
        };
        write!(f, "\nThe first wrong elements, found =!= expected:")?;
        for mismatch in self
            .judgement
            .findings
            .mismatches
            .iter()
            .take(SHOWN_MISMATCHES)
        {
            write!(f, "\n{mismatch}")?;
        }
        write!(f, "\n{diagnosis}")
    }
}

/// What is known of how a product was computed.
#[derive(Clone, Default)]
pub struct Judge {
    /// How to judge.
    pub settings: Settings,
    plan: Option<Arc<RunPlan>>,
}

impl Judge {
    pub(super) fn of_design(plan: &Arc<RunPlan>) -> Self {
        Self {
            settings: Settings {
                tile: plan.tile(),
                k_block: Some(plan.problem.shape.k),
                rounding: plan.declared.rounding.or(plan.rounding()),
                bfp16: plan.bfp16(),
                ..Settings::default()
            },
            plan: Some(plan.clone()),
        }
    }

    /// The matrices of `a` and of `c` are judged as one tall matrix each, unless `b` is a batch too.
    pub fn verify(&self, a: &View, b: &View, c: &View) -> Result<Verdict> {
        let problem = problem_of(a, b, c)?;
        let held: usize = problem
            .operand_bytes()
            .into_iter()
            .fold(0, usize::saturating_add);
        memory::require(
            held as f64 + verify::memory_needed(&problem),
            &format!("checking a {} product", problem.shape),
        )?;
        let (count, mut warnings) = (b.matrices(), Vec::new());
        let what = format!(
            "{}, {} to {}",
            problem.shape, problem.dtype_in, problem.dtype_out
        );
        let mut index = 0;
        loop {
            let mut verdict = self.verify_one([a, b, c].map(|view| view.part(index, count)));
            for warning in verdict.judgement.findings.warnings.drain(..) {
                if !warnings.contains(&warning) {
                    warnings.push(warning);
                }
            }
            if verdict.passed() && index + 1 < count {
                index += 1;
                continue;
            }
            verdict.judgement.findings.warnings = warnings;
            verdict.heading = match (count, verdict.passed()) {
                (1, _) => what,
                (_, true) => format!("{count} products of {what}; the last:"),
                (_, false) => format!("product {index} (from 0) of {count}, {what}"),
            };
            return Ok(verdict);
        }
    }

    fn verify_one(&self, views: [View; 3]) -> Verdict {
        let [a, b, c] = views.map(|view| view.to_matrix());
        let operands = Operands { a, b };
        let judgement = verify::judge_own(&operands, &c, &self.settings);
        let core = |row, col| self.plan.as_ref()?.producer(row, col);
        let context = Context {
            tile: self.settings.tile,
            core: self.plan.is_some().then_some(&core),
            ..Context::default()
        };
        Verdict {
            heading: String::new(),
            diagnosis: (!judgement.passed())
                .then(|| verify::diagnose(&operands, &c, &judgement, &context)),
            judgement,
        }
    }
}

/// The problem of each matrix of `b`, if the three can be a product.
fn problem_of(a: &View, b: &View, c: &View) -> Result<Problem> {
    a.check_times(&b.shape())?;
    let mut expected = a.shape();
    *expected.last_mut().expect("a view has dimensions") = b.cols();
    let is_stacked = b.matrices() == 1 && c.shape() == [a.rows(), b.cols()];
    if c.shape() != expected && !is_stacked {
        return Err(Error::input(format!(
            "A times B has shape {expected:?}, but C has shape {:?}",
            c.shape()
        )));
    }
    if a.dtype() != b.dtype() {
        return Err(Error::input(format!(
            "A holds {} and B holds {}, but they must be of one type",
            a.dtype(),
            b.dtype()
        )));
    }
    verify::check_types(a.dtype(), c.dtype())?;
    if [a.rows(), a.cols(), b.cols()].contains(&0) {
        return Err(Error::input("an empty product cannot be judged"));
    }
    Ok(Problem {
        shape: Shape::new(a.rows() / b.matrices(), a.cols(), b.cols()),
        dtype_in: a.dtype(),
        dtype_out: c.dtype(),
        b_layout: Layout::RowMajor,
        c_layout: Layout::RowMajor,
    })
}
