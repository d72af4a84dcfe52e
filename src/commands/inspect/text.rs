//! An inspection as text: one labelled paragraph a fact.

use designs::dataflow::{BufferUse, Dataflow, Generation, Route};
use designs::{Container, DecodedDesign};
use sim::{Analysis, Simulator, StockKernel};

use crate::console::{Console, say};

pub(super) fn print(analysis: &Analysis, console: &Console) {
    let (design, dataflow) = (&analysis.design, analysis.dataflow());
    let has_stream = design.stream.is_some();
    let paragraphs = [
        ("xclbin", design.container.iter().map(xclbin).collect()),
        ("ELF", elf(design)),
        ("stream", stream(design).into_iter().collect()),
        ("device", vec![device(&dataflow.generation)]),
        ("product", vec![product(analysis)]),
        ("kernel", analysis.kernel.iter().map(kernel).collect()),
        (
            "or else",
            analysis.alternatives.iter().map(kernel).collect(),
        ),
        (
            "buffers",
            dataflow
                .buffers
                .iter()
                .map(|argument| buffer(analysis, argument))
                .collect(),
        ),
        (
            "trace",
            if has_stream {
                traces(dataflow)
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
        ("cores", vec![cores(dataflow)]),
        (
            "routes",
            dataflow
                .routes
                .iter()
                .map(|each| route(dataflow, each))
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
    Container {
        xclbin,
        kernel,
        file,
    }: &Container,
) -> String {
    format!(
        "{}: kernel {} with {} data buffers, partition width {}",
        file.path,
        kernel.name.escape_debug(),
        kernel.data_arguments().len(),
        xclbin.partition.columns
    )
}

fn elf(design: &DecodedDesign) -> Vec<String> {
    let Some((elf, file)) = design.elf.as_ref().zip(design.stream_file.as_ref()) else {
        return Vec::new();
    };
    let mut lines = vec![match &elf.full {
        None => format!("{}: an instruction ELF", file.path),
        Some(full) => format!(
            "{}: a full ELF, kernel {} with {} data buffers, partition width {}, PDI loads {}",
            file.path,
            full.kernel.name.escape_debug(),
            full.kernel.buffers,
            full.columns,
            full.pdi_loads
        ),
    }];
    if let Some(full) = &elf.full {
        let others = full.kernels.iter().filter(|&it| *it != full.kernel);
        lines.extend(others.map(|it| format!("also kernel {}", it.name.escape_debug())));
    }
    if !elf.control_data.is_empty() {
        lines.push(format!(
            "{} bytes of control packets",
            elf.control_data.len()
        ));
    }
    lines
}

fn stream(design: &DecodedDesign) -> Option<String> {
    let (file, stream) = design.stream_file.as_ref().zip(design.stream.as_ref())?;
    let (words, operations) = (stream.words().len(), stream.operations().len());
    Some(format!(
        "{}: {}, {operations} operations in {words} words",
        file.path,
        stream.format()
    ))
}

fn device(generation: &Generation) -> String {
    let doubt = if generation.certain { "" } else { "probably " };
    format!("{doubt}{} ({})", generation.target, generation.evidence)
}

fn product(analysis: &Analysis) -> String {
    match &analysis.product {
        Ok(product) => format!("{} (M x K x N)", product.problem.shape),
        Err(reason) => format!("unknown: {reason}"),
    }
}

fn kernel(kernel: &StockKernel) -> String {
    let StockKernel {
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

fn buffer(analysis: &Analysis, argument: &BufferUse) -> String {
    let BufferUse {
        index,
        bytes,
        bytes_moved,
        ..
    } = *argument;
    let operands = analysis.product.iter().flat_map(|it| it.arguments);
    let mut names = operands.zip([" (A)", " (B)", " (C)"]);
    let name = names.find(|&(buffer, _)| buffer == index);
    let access = match (argument.read, argument.written) {
        (true, true) => "read and written",
        (true, false) => "read",
        _ => "written",
    };
    format!(
        "{index}{}: {bytes} bytes; {bytes_moved} {access} in a launch",
        name.map_or("", |(_, name)| name)
    )
}

fn traces(dataflow: &Dataflow) -> Vec<String> {
    let regions = dataflow.traces.iter().map(|trace| {
        format!(
            "up to {} bytes into buffer {} from byte {}, by {}",
            trace.bytes, trace.argument, trace.offset, trace.channel
        )
    });
    regions
        .chain(dataflow.traces.is_empty().then(|| "none".to_owned()))
        .collect()
}

fn simulator(analysis: &Analysis) -> String {
    let executes = analysis.design.has_core_programs() && analysis.design.stream.is_some();
    match (
        analysis.unmodelled(),
        Simulator::executing(&analysis.design, false),
    ) {
        (None, _) => "can run this design".to_owned(),
        (Some(reason), Ok(_)) if executes => {
            format!("can execute this design's programs, but cannot model this design: {reason}")
        }
        (Some(reason), _) => format!("cannot model this design: {reason}"),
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

fn cores(dataflow: &Dataflow) -> String {
    let places = dataflow
        .cores
        .iter()
        .map(|core| format!(" ({},{})", core.column, core.row));
    format!(
        "{} enabled{}",
        dataflow.cores.len(),
        places.collect::<String>()
    )
}

fn route(dataflow: &Dataflow, route: &Route) -> String {
    let sinks = route.sinks.iter().map(ToString::to_string);
    let ends: Vec<_> = sinks
        .chain(route.dead_end.map(|end| end.to_string()))
        .collect();
    let words = dataflow.traffic.get(&route.source);
    let traffic = words.map_or(String::new(), |words| format!(": {words} words"));
    format!("{} -> {}{traffic}", route.source, ends.join(", "))
}
