//! What a run prints.

use designs::Shape;
use host::Design;
use host::run::{Ending, Event, Fit, JudgedLaunch, RunPlan, Wrong};
use measure::device::Request;
use measure::record::{DeviceKind, Empty, Measurement};

use super::args::Args;
use super::cpp_timing;
use super::cpp_timing::Digits;
use super::record::Record;
use crate::console::{Console, say};
use crate::{invocation, launch_report, product_report, simulation_report};

pub(super) struct Narrator<'a> {
    pub(super) console: &'a Console,
    pub(super) args: &'a Args,
    pub(super) design: &'a Design,
    pub(super) plan: &'a RunPlan,
    /// What is timed, which with `--fit` need not be the design's shape.
    pub(super) product: Shape,
}

impl Narrator<'_> {
    /// The lines of `-v 1` and `-v 2` are worded as the C++ host's.
    pub(super) fn event(&self, event: Event) {
        let (console, problem) = (self.console, self.plan.problem);
        match (event, self.args.verbosity) {
            (Event::Loaded(device), _) => self.opening(&device.name),
            (Event::Launching(launch), 1..) => {
                say!(console, "Running Kernel (iteration {launch}).")
            }
            (Event::Judged(judgement), 1..) => {
                say!(console, "Verify time: {:.6} s.", judgement.seconds)
            }
            (Event::Operands(operands), 2..) => {
                say!(
                    console,
                    "DTYPE_IN  = {}\nDTYPE_OUT = {}",
                    problem.dtype_in,
                    problem.dtype_out
                );
                say!(console, "A = \n{}", product_report::preview(&operands.a));
                say!(console, "B = \n{}", product_report::preview(&operands.b));
            }
            _ => {}
        }
    }

    fn opening(&self, device: &str) {
        let (console, plan, problem) = (self.console, self.plan, self.plan.problem);
        let tile = plan
            .tile()
            .map(|tile| format!(", tile {tile}"))
            .unwrap_or_default();
        let bfp16 = if plan.bfp16() { " through bfp16" } else { "" };
        let cores = plan.analysis.dataflow().cores.len();
        say!(
            console,
            "Design:   {} {} to {}{bfp16}{tile}, {cores} {} of {}",
            problem.shape,
            problem.dtype_in,
            problem.dtype_out,
            if cores == 1 { "core" } else { "cores" },
            plan.analysis.dataflow().generation.target
        );
        for (label, values) in [("Inferred:", &plan.inferred), ("Assumed:", &plan.assumed)] {
            if !values.is_empty() {
                say!(console, "{label:9} {}", values.join(" "));
            }
        }
        if self.product != problem.shape {
            let fit = Fit::new(problem.shape, self.product);
            say!(
                console,
                "Fitted:   {} in {} {}; {:.1}% of the work is padding",
                self.product,
                fit.launches,
                if fit.launches == 1 {
                    "launch"
                } else {
                    "launches"
                },
                (fit.padding * 1e3).floor() / 10.0
            );
        }
        say!(console, "Device:   {device}");
        say!(console, "Seed:     {}", self.args.launch.seed);
        if self.args.verbosity >= 1 {
            say!(console, "Matrix size {}", self.product);
            say!(
                console,
                "Sequence instr count: {}",
                self.design.stream().words().len()
            );
        }
    }

    pub(super) fn ending(&self, ending: &Ending, record: &mut Record) {
        let console = self.console;
        let on_npu = record
            .device
            .as_ref()
            .is_some_and(|device| device.kind == DeviceKind::Npu);
        let timing = |matrix_printed| {
            record
                .results
                .iter()
                .for_each(|result| self.timing(result, on_npu, matrix_printed));
            if let Some(simulation) = &record.details.simulation {
                let target = self.plan.analysis.dataflow().generation.target;
                simulation_report::print(console, simulation, target);
            }
        };
        match ending {
            Ending::Passed(judgements) => {
                for JudgedLaunch { launch, judgement } in judgements {
                    if judgements.len() > 1 {
                        say!(console, "In {launch}:");
                    }
                    product_report::print_judgement(console, judgement);
                }
                timing(false);
                launch_report::print_passed(console, on_npu);
            }
            Ending::Unverified => {
                timing(false);
                say!(console, "\nWARNING: matmul results not verified.\n");
            }
            Ending::Wrong(wrong) => {
                let Wrong {
                    launch,
                    c,
                    judgement,
                    diagnosis,
                    second_opinion,
                } = &**wrong;
                product_report::print_judgement(console, judgement);
                say!(console, "Wrong result in {launch}.");
                product_report::print_mismatches(console, judgement, c);
                product_report::print_diagnosis(console, diagnosis);
                if let Some(opinion) = second_opinion {
                    say!(console, "{opinion}");
                }
                timing(true);
                self.how_to_reproduce(record);
                product_report::print_failed(console, judgement.errors);
            }
            Ending::Unfinished(launch, arrival) => {
                launch_report::print_unfinished(console, launch);
                say!(console, "{arrival}");
                self.how_to_reproduce(record);
                say!(console, "\nFailed.\n");
            }
        }
    }

    fn timing(&self, result: &Measurement<Empty>, on_npu: bool, matrix_printed: bool) {
        let unit = if self.plan.problem.dtype_in.is_float() {
            "GFLOP/s"
        } else {
            "GOP/s"
        };
        let rate = format!("{:.1} {unit}", result.gflops);
        say!(
            self.console,
            "{}",
            launch_report::timing(result, on_npu, &rate)
        );
        if on_npu {
            let digits = if matrix_printed || self.args.verbosity >= 2 {
                Digits::TwoDecimals
            } else {
                Digits::SixSignificant
            };
            let lines = cpp_timing::lines(&result.samples_us, 2.0 * self.product.macs(), digits);
            say!(self.console, "{lines}");
        }
    }

    /// The command as it was typed, with what the defaults and the environment decided spelt out.
    fn how_to_reproduce(&self, record: &mut Record) {
        let mut arguments = invocation::arguments();
        let device = match (self.args.launch.placement.device, &record.device) {
            (Request::Auto, Some(device)) => device.kind.name().into(),
            (request, _) => request.to_string(),
        };
        for (flag, value) in [
            ("--seed", self.args.launch.seed.to_string()),
            ("--device", device),
        ] {
            if !arguments
                .iter()
                .any(|word| word.split('=').next() == Some(flag))
            {
                arguments.extend([flag.into(), value]);
            }
        }
        product_report::print_reproduction(self.console, &arguments, record);
    }
}
