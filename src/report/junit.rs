//! Renders a record as JUnit XML. A wrong or slow result is a `failure`; anything that kept the
//! run from a verdict is an `error`, so that a broken runner is not blamed on the design.

use std::io;
use std::io::Write;
use std::time::Duration;

use measure::record::{Case, Record, Verdict, Workload};
use measure::{Error, ErrorKind};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::timing;

pub(super) fn write(
    record: &Record<impl Workload>,
    label: Option<&str>,
    elapsed: Duration,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut suite = TestSuite::new(record.workload.as_str());
    suite.set_time(elapsed);
    suite.add_properties(label.map(|label| ("label", label)));
    if let Some(device) = &record.device {
        suite.add_properties([
            ("device.kind", device.kind.name()),
            ("device.name", &device.name),
        ]);
    }
    for result in &record.results {
        let median = result.stats.median_us.to_string();
        suite.add_property((format!("{}.median_us", result.name), median));
    }
    let points = record.details.cases();
    suite.add_test_cases(points.iter().map(result_case));
    // A sweep's points speak for it, unless it ended in an error that is none of theirs.
    let is_own = |error: &Error| {
        let mut theirs = points.iter().filter_map(|point| point.error);
        theirs.all(|their| !error.to_string().ends_with(&their.to_string()))
    };
    if points.is_empty() || record.error.as_ref().is_some_and(is_own) {
        let mut whole = result_case(&Case {
            name: &case_name(record),
            workload: &record.workload,
            verdict: record.verdict,
            error: record.error.as_ref(),
            reason: record.failure.as_deref(),
            errors: record.verify.errors,
            warnings: &record.warnings,
        });
        whole.set_time(elapsed);
        suite.add_test_case(whole);
    }
    for comparison in &record.baseline {
        let status = match comparison.regressed {
            true => problem(
                NonSuccessKind::Failure,
                "slowdown",
                &timing::describe(comparison),
            ),
            false => TestCaseStatus::success(),
        };
        suite.add_test_case(case(
            &record.workload,
            &format!("speed of {}", comparison.name),
            status,
        ));
    }
    let mut report = Report::new("npu-matmul");
    report.set_time(elapsed).add_test_suite(suite);
    // The two characters above the control codes that XML forbids.
    let xml = report.to_string().map_err(io::Error::other)?;
    out.write_all(xml.replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}").as_bytes())
}

fn result_case(run: &Case) -> TestCase {
    let status = match (run.error, run.verdict) {
        (Some(error), _) => {
            let kind = match error.kind() {
                ErrorKind::Input => "bad-input",
                ErrorKind::Device => "device-failure",
                ErrorKind::Interrupted => "interrupted",
                _ => "machine-problem",
            };
            let text = format!("{error}\n{}", error.remedy().unwrap_or_default());
            problem(NonSuccessKind::Error, kind, text.trim_end())
        }
        (None, Verdict::Pass) => TestCaseStatus::success(),
        (None, Verdict::Fail) => {
            let count = format!("{} wrong elements", run.errors);
            let kind = match run.errors {
                0 => "hazard",
                _ => "wrong-result",
            };
            problem(NonSuccessKind::Failure, kind, run.reason.unwrap_or(&count))
        }
        (None, _) => {
            let mut skipped = TestCaseStatus::skipped();
            skipped.set_message(
                run.reason
                    .unwrap_or("completed, but no result was verified"),
            );
            skipped
        }
    };
    let mut case = case(run.workload, run.name, status);
    if !run.warnings.is_empty() {
        case.set_system_err(run.warnings.join("\n"));
    }
    case
}

/// The workload, its problem and its design, as in `matmul m=512 k=512 n=512 design=final.xclbin`.
fn case_name(record: &Record<impl Workload>) -> String {
    let problem = serde_json::to_value(&record.problem).unwrap_or_default();
    let sizes = problem
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| {
            value.as_str().map_or_else(
                || format!(" {key}={value}"),
                |text| format!(" {key}={text}"),
            )
        });
    let design = record
        .details
        .design()
        .map(|path| format!(" design={path}"));
    record.workload.clone() + &sizes.chain(design).collect::<String>()
}

fn case(workload: &str, name: &str, status: TestCaseStatus) -> TestCase {
    let mut case = TestCase::new(name, status);
    case.set_classname(format!("npu-matmul.{workload}"));
    case
}

fn problem(severity: NonSuccessKind, kind: &str, text: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(severity);
    status
        .set_type(kind)
        .set_message(text.lines().next().unwrap_or_default())
        .set_description(text);
    status
}
