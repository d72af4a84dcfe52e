//! An inspection as text: one labelled paragraph a fact.

use sim::{Analysis, Argument, Kernel, Route};

use super::Inspection;
use crate::console::{Console, say};

pub(super) fn print(inspection: &Inspection, console: &Console) {
    let analysis = &inspection.analysis;
    let has_stream = inspection.stream.is_some();
    let paragraphs = [
        ("xclbin", vec![xclbin(inspection)]),
        ("stream", stream(inspection).into_iter().collect()),
        ("device", vec![device(analysis)]),
        ("product", vec![product(analysis)]),
        ("kernel", analysis.kernel.iter().map(kernel).collect()),
        (
            "or else",
            analysis.alternatives.iter().map(kernel).collect(),
        ),
        (
            "buffers",
            analysis
                .arguments
                .iter()
                .map(|argument| buffer(analysis, argument))
                .collect(),
        ),
        (
            "trace",
            if has_stream {
                traces(analysis)
            } else {
                Vec::new()
            },
        ),
        (
            "simulator",
            if has_stream {
                vec![simulator(analysis)]
            } else {
                Vec::new()
            },
        ),
        ("floors", floors(analysis)),
        ("cores", vec![cores(analysis)]),
        (
            "routes",
            analysis
                .routes
                .iter()
                .map(|each| route(analysis, each))
                .collect(),
        ),
    ];
    for (mut label, lines) in paragraphs {
        for line in lines {
            say!(console, "{:<10} {line}", std::mem::take(&mut label));
        }
    }
}

fn xclbin(
    Inspection {
        args,
        xclbin,
        kernel,
        ..
    }: &Inspection,
) -> String {
    format!(
        "{}: kernel {} with {} data buffers, partition width {}",
        args.xclbin.display(),
        kernel.name.escape_debug(),
        kernel.data_arguments().len(),
        xclbin.partition.columns
    )
}

fn stream(inspection: &Inspection) -> Option<String> {
    let (path, stream) = inspection
        .args
        .instructions
        .as_ref()
        .zip(inspection.stream)?;
    let (words, operations) = (stream.words().len(), stream.operations().len());
    Some(format!(
        "{}: {}, {operations} operations in {words} words",
        path.display(),
        stream.format()
    ))
}

fn device(Analysis { generation, .. }: &Analysis) -> String {
    let doubt = if generation.certain { "" } else { "probably " };
    format!("{doubt}{} ({})", generation.target, generation.evidence)
}

fn product(analysis: &Analysis) -> String {
    match &analysis.problem {
        Ok(problem) => format!("{} (M x K x N)", problem.shape),
        Err(reason) => format!("unknown: {reason}"),
    }
}

fn kernel(kernel: &Kernel) -> String {
    let Kernel {
        tile,
        micro_tile,
        dtype_in,
        dtype_out,
        b_layout,
        c_layout,
        ..
    } = kernel;
    let blocks = if kernel.bfp16 { " through bfp16" } else { "" };
    format!(
        "{dtype_in} to {dtype_out}{blocks}, tile {tile}, micro-tile {micro_tile}, B {b_layout}, C {c_layout}"
    )
}

fn buffer(analysis: &Analysis, argument: &Argument) -> String {
    let Argument {
        index,
        bytes,
        bytes_moved,
        ..
    } = *argument;
    let name = [" (A)", " (B)", " (C)"]
        .get(index)
        .filter(|_| analysis.problem.is_ok());
    let access = match (argument.read, argument.written) {
        (true, true) => "read and written",
        (true, false) => "read",
        _ => "written",
    };
    format!(
        "{index}{}: {bytes} bytes; {bytes_moved} {access} in a launch",
        name.unwrap_or(&"")
    )
}

fn traces(analysis: &Analysis) -> Vec<String> {
    let regions = analysis.traces.iter().map(|trace| {
        format!(
            "up to {} bytes into buffer {} from byte {}, by {}",
            trace.bytes, trace.argument, trace.offset, trace.channel
        )
    });
    regions
        .chain(analysis.traces.is_empty().then(|| "none".to_owned()))
        .collect()
}

fn simulator(analysis: &Analysis) -> String {
    match analysis.unmodelled() {
        None => "can run this design".to_owned(),
        Some(reason) => format!("cannot model this design: {reason}"),
    }
}

fn floors(analysis: &Analysis) -> Vec<String> {
    let text = analysis
        .workload()
        .map(|workload| workload.floors().to_string());
    text.unwrap_or_default()
        .lines()
        .map(str::to_owned)
        .collect()
}

fn cores(analysis: &Analysis) -> String {
    let places = analysis
        .cores
        .iter()
        .map(|core| format!(" ({},{})", core.column, core.row));
    format!(
        "{} enabled{}",
        analysis.cores.len(),
        places.collect::<String>()
    )
}

fn route(analysis: &Analysis, route: &Route) -> String {
    let sinks = route.sinks.iter().map(ToString::to_string);
    let ends: Vec<_> = sinks
        .chain(route.dead_end.map(|end| end.to_string()))
        .collect();
    let words = analysis.traffic.get(&route.source);
    let traffic = words.map_or(String::new(), |words| format!(": {words} words"));
    format!("{} -> {}{traffic}", route.source, ends.join(", "))
}
