//! What `launch` prints.

use host::run::{Comparison, NpuDetails, RawPlan, Unfinished};
use measure::record::{DeviceInfo, DeviceKind, Verdict};

use super::Record;
use crate::console::{Console, say};
use crate::{launch_report, product_report, simulation_report};

pub(super) fn opening(console: &Console, plan: &RawPlan, device: &DeviceInfo<NpuDetails>) {
    let dataflow = plan.analysis.dataflow();
    let (cores, target) = (dataflow.cores.len(), dataflow.generation.target);
    let plural = if cores == 1 { "" } else { "s" };
    say!(console, "Design:   {cores} core{plural} of {target}");
    for buffer in &plan.buffers {
        let access = match (buffer.read, buffer.written) {
            (true, true) => "read and written",
            (true, false) => "read",
            _ => "written",
        };
        say!(
            console,
            "Buffer {}: {} bytes, {access}",
            buffer.index,
            buffer.bytes
        );
    }
    say!(console, "Device:   {}", device.name);
}

pub(super) fn ending(
    console: &Console,
    plan: &RawPlan,
    unfinished: Option<&Unfinished>,
    record: &Record,
) {
    if let Some(launch) = unfinished {
        launch_report::print_unfinished(console, launch);
        return say!(console, "\nFailed.\n");
    }
    let on_npu = (record.device.as_ref()).is_some_and(|it| it.kind == DeviceKind::Npu);
    if let Some(checks) = &record.verify.details {
        let how = if record.verify.mode == "exact" {
            "equal"
        } else {
            "within the tolerance"
        };
        checks
            .buffers
            .iter()
            .for_each(|it| comparison(console, it, how));
        if let Some(failure) = &record.failure {
            let (failed, checked) = (checks.failed_launches, checks.checked_launches);
            say!(
                console,
                "Wrong result: {failure} ({failed} of {checked} checked launches were wrong)."
            );
        }
    }
    for result in &record.results {
        let rate = format!("{:.3} GB/s", result.gbps);
        say!(console, "{}", launch_report::timing(result, on_npu, &rate));
    }
    if let Some(simulation) = &record.details.simulation {
        simulation_report::print(
            console,
            simulation,
            plan.analysis.dataflow().generation.target,
        );
    }
    match record.verdict {
        Verdict::Pass => launch_report::print_passed(console, on_npu),
        Verdict::Fail => product_report::print_failed(console, record.verify.errors),
        _ => say!(
            console,
            "\nWARNING: results not verified; --expect would compare them.\n"
        ),
    }
}

fn comparison(console: &Console, comparison: &Comparison, how: &str) {
    let Comparison {
        buffer,
        dtype,
        elements,
        errors,
        unchanged,
        max_abs_error,
        ..
    } = *comparison;
    let right = elements as u64 - errors;
    let largest = match max_abs_error {
        0.0 => String::new(),
        error => format!("; the largest difference is {error:.3e}"),
    };
    say!(
        console,
        "Buffer {buffer}: {right} of {elements} {dtype} elements are {how}{largest}"
    );
    for it in &comparison.mismatches {
        say!(
            console,
            "  [{}] is {}, expected {}",
            it.index,
            it.found,
            it.expected
        );
    }
    if unchanged > 0 {
        say!(
            console,
            "  {unchanged} of the {errors} wrong elements are as before the launch"
        );
    }
}
