//! An inspection as keys of the record. What is not known is `null`.

use designs::{Section, Tile};
use measure::record::Record;
use serde_json::{Value, json};
use sim::{Analysis, Endpoint, Kernel};

use super::Inspection;

pub(super) fn describe(inspection: &Inspection, record: &mut Record) {
    let analysis = &inspection.analysis;
    let shape = analysis.problem.as_ref().ok().map(|problem| problem.shape);
    record
        .problem
        .set("m", shape.map(|shape| shape.m))
        .set("k", shape.map(|shape| shape.k))
        .set("n", shape.map(|shape| shape.n))
        .merge(kernel(analysis.kernel));
    let generation = &analysis.generation;
    let alternatives = analysis
        .alternatives
        .iter()
        .map(|&other| kernel(Some(other)));
    record
        .details
        .merge(json!({
            "not_inferred": analysis.problem.as_ref().err(),
            "alternatives": alternatives.collect::<Value>(),
            "unmodelled": analysis.unmodelled(),
            "target": generation.target,
            "target_certain": generation.certain,
            "target_evidence": generation.evidence,
            "floors": analysis.workload().map(|workload| workload.floors()),
        }))
        .merge(files(inspection))
        .merge(buffers(analysis))
        .merge(array(analysis));
}

fn kernel(kernel: Option<Kernel>) -> Value {
    json!({
        "dtype_in": kernel.map(|kernel| kernel.dtype_in),
        "dtype_out": kernel.map(|kernel| kernel.dtype_out),
        "tile": kernel.map(|kernel| kernel.tile),
        "micro_tile": kernel.map(|kernel| kernel.micro_tile),
        "b_layout": kernel.map(|kernel| kernel.b_layout),
        "c_layout": kernel.map(|kernel| kernel.c_layout),
        "bfp16": kernel.map(|kernel| kernel.bfp16),
    })
}

fn files(inspection: &Inspection) -> Value {
    let Inspection {
        args,
        xclbin,
        kernel,
        stream,
        ..
    } = inspection;
    let stream = args
        .instructions
        .as_ref()
        .zip(*stream)
        .map(|(path, stream)| {
            json!({
                "path": path.to_string_lossy(),
                "format": stream.format().to_string(),
                "words": stream.words().len(),
                "operations": stream.operations().len(),
            })
        });
    json!({
        "xclbin": {
            "path": args.xclbin.to_string_lossy(),
            "uuid": format!("{:032x}", u128::from_be_bytes(xclbin.uuid)),
            "sections": xclbin.sections.iter().map(section).collect::<Value>(),
            "kernel": kernel.name,
            "kernel_arguments": kernel.arguments.iter().map(|argument| argument.name.as_str()).collect::<Value>(),
            "data_buffers": kernel.data_arguments().len(),
            "columns": xclbin.partition.columns,
            "start_columns": xclbin.partition.start_columns,
        },
        "insts": stream,
    })
}

fn section(section: &Section) -> Value {
    json!({ "kind": section.kind, "name": section.name(), "bytes": section.size })
}

fn buffers(analysis: &Analysis) -> Value {
    let arguments = analysis.arguments.iter().map(|argument| {
        json!({
            "argument": argument.index,
            "read": argument.read,
            "written": argument.written,
            "bytes": argument.bytes,
            "bytes_moved": argument.bytes_moved,
        })
    });
    let traces = analysis.traces.iter().map(
        |trace| json!({ "argument": trace.argument, "offset": trace.offset, "bytes": trace.bytes }),
    );
    json!({ "buffers": arguments.collect::<Value>(), "trace": traces.collect::<Value>() })
}

fn array(analysis: &Analysis) -> Value {
    let tile = |tile: Tile| json!([tile.column, tile.row]);
    let endpoint =
        |end: &Endpoint| json!({ "tile": tile(end.tile), "channel": end.channel.to_string() });
    let routes = analysis.routes.iter().map(|route| {
        json!({
            "from": endpoint(&route.source),
            "to": route.sinks.iter().map(endpoint).collect::<Value>(),
            "dead_end": route.dead_end.map(|end| end.to_string()),
            "words": analysis.traffic.get(&route.source),
        })
    });
    let cores = analysis.cores.iter().copied().map(tile);
    json!({ "cores": cores.collect::<Value>(), "routes": routes.collect::<Value>() })
}
