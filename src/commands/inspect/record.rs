//! An inspection as keys of the record. What is not known is `null`, and if the files cannot be
//! read there are no keys.

use designs::dataflow::{Endpoint, Route};
use designs::elf::Elf;
use designs::{Container, Dtype, Layout, Shape, Target, Tile};
use measure::record::{Empty, Record, Workload};
use serde::Serialize;
use sim::timing::Floors;
use sim::{Analysis, StockKernel};

use super::programs::ProgramKeys;

/// The keys of `T`, once they are known.
#[derive(Serialize)]
pub(crate) struct Found<T> {
    #[serde(flatten)]
    pub(super) keys: Option<T>,
}

impl<T> Default for Found<T> {
    fn default() -> Self {
        Self { keys: None }
    }
}

pub(crate) type Inspection = Found<DesignKeys>;

impl Workload for Inspection {
    type Problem = Found<ProblemKeys>;
    type Device = Empty;
    type Checks = Empty;
    type Rating = Empty;
}

#[derive(Serialize)]
pub(crate) struct ProblemKeys {
    m: Option<usize>,
    k: Option<usize>,
    n: Option<usize>,
    #[serde(flatten)]
    kernel: KernelKeys,
}

#[derive(Serialize)]
struct KernelKeys {
    dtype_in: Option<Dtype>,
    dtype_out: Option<Dtype>,
    tile: Option<Shape>,
    micro_tile: Option<Shape>,
    b_layout: Option<Layout>,
    c_layout: Option<Layout>,
    bfp16: Option<bool>,
}

#[derive(Serialize)]
pub(crate) struct DesignKeys {
    not_inferred: Option<String>,
    arguments: Option<[usize; 3]>,
    alternatives: Vec<KernelKeys>,
    unmodelled: Option<String>,
    target: Target,
    target_certain: bool,
    target_evidence: String,
    floors: Option<Floors>,
    xclbin: Option<XclbinKeys>,
    #[serde(skip_serializing_if = "Option::is_none")]
    elf: Option<ElfKeys>,
    insts: Option<StreamKeys>,
    buffers: Vec<BufferKeys>,
    trace: Vec<TraceKeys>,
    cores: Vec<[u8; 2]>,
    routes: Vec<RouteKeys>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) programs: Option<Vec<ProgramKeys>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) transfers: Option<Vec<super::transfers::TransferKeys>>,
}

#[derive(Serialize)]
struct XclbinKeys {
    path: String,
    uuid: String,
    sections: Vec<SectionKeys>,
    kernel: String,
    kernel_arguments: Vec<String>,
    data_buffers: usize,
    columns: u16,
    start_columns: Vec<u16>,
}

#[derive(Serialize)]
struct ElfKeys {
    form: &'static str,
    control_bytes: usize,
    #[serde(flatten)]
    full: Option<FullElfKeys>,
}

#[derive(Serialize)]
struct FullElfKeys {
    kernel: String,
    kernels: Vec<String>,
    data_buffers: usize,
    columns: u16,
    pdi_loads: usize,
}

#[derive(Serialize)]
struct SectionKeys {
    kind: u32,
    name: Option<&'static str>,
    bytes: u64,
}

#[derive(Serialize)]
struct StreamKeys {
    path: String,
    format: String,
    words: usize,
    operations: usize,
}

#[derive(Serialize)]
struct BufferKeys {
    argument: usize,
    read: bool,
    written: bool,
    bytes: u64,
    bytes_moved: u64,
}

#[derive(Serialize)]
struct TraceKeys {
    argument: usize,
    offset: u64,
    bytes: u64,
}

#[derive(Serialize)]
struct RouteKeys {
    from: EndpointKeys,
    to: Vec<EndpointKeys>,
    dead_end: Option<String>,
    words: Option<u64>,
}

#[derive(Serialize)]
struct EndpointKeys {
    tile: [u8; 2],
    channel: String,
}

pub(super) fn describe(analysis: &Analysis, record: &mut Record<Inspection>) {
    let (design, dataflow) = (&analysis.design, analysis.dataflow());
    let problem = analysis.problem();
    let (shape, mut keys) = (problem.map(|it| it.shape), kernel(analysis.kernel));
    if let Some(problem) = problem {
        (keys.dtype_in, keys.dtype_out) = (Some(problem.dtype_in), Some(problem.dtype_out));
        (keys.b_layout, keys.c_layout) = (Some(problem.b_layout), Some(problem.c_layout));
    }
    record.problem.keys = Some(ProblemKeys {
        m: shape.map(|shape| shape.m),
        k: shape.map(|shape| shape.k),
        n: shape.map(|shape| shape.n),
        kernel: keys,
    });
    let stream = design.stream_file.as_ref().zip(design.stream.as_ref());
    let buffers = dataflow.buffers.iter().map(|buffer| BufferKeys {
        argument: buffer.index,
        read: buffer.read,
        written: buffer.written,
        bytes: buffer.bytes,
        bytes_moved: buffer.bytes_moved,
    });
    let traces = dataflow.traces.iter().map(|trace| TraceKeys {
        argument: trace.argument,
        offset: trace.offset,
        bytes: trace.bytes,
    });
    let route = |route: &Route| RouteKeys {
        from: endpoint(&route.source),
        to: route.sinks.iter().map(endpoint).collect(),
        dead_end: route.dead_end.map(|end| end.to_string()),
        words: dataflow.traffic.get(&route.source).copied(),
    };
    let alternatives = analysis.alternatives.iter().copied();
    record.details.keys = Some(DesignKeys {
        not_inferred: analysis.product.as_ref().err().map(ToString::to_string),
        arguments: analysis.product.as_ref().ok().map(|it| it.arguments),
        alternatives: alternatives.map(Some).map(kernel).collect(),
        unmodelled: analysis.unmodelled().map(String::from),
        target: dataflow.generation.target,
        target_certain: dataflow.generation.certain,
        target_evidence: dataflow.generation.evidence.clone(),
        floors: analysis.workload().map(|workload| workload.floors()),
        xclbin: design.container.as_ref().map(xclbin),
        elf: design.elf.as_ref().map(elf),
        insts: stream.map(|(file, stream)| StreamKeys {
            path: file.path.clone(),
            format: stream.format().to_string(),
            words: stream.words().len(),
            operations: stream.operations().len(),
        }),
        buffers: buffers.collect(),
        trace: traces.collect(),
        cores: dataflow.cores.iter().map(place).collect(),
        routes: dataflow.routes.iter().map(route).collect(),
        programs: None,
        transfers: None,
    });
}

fn kernel(kernel: Option<StockKernel>) -> KernelKeys {
    KernelKeys {
        dtype_in: kernel.map(|kernel| kernel.dtype_in),
        dtype_out: kernel.map(|kernel| kernel.dtype_out),
        tile: kernel.map(|kernel| kernel.tile),
        micro_tile: kernel.map(|kernel| kernel.micro_tile),
        b_layout: kernel.map(|kernel| kernel.b_layout),
        c_layout: kernel.map(|kernel| kernel.c_layout),
        bfp16: kernel.map(|kernel| kernel.bfp16),
    }
}

fn xclbin(
    Container {
        xclbin,
        kernel,
        file,
    }: &Container,
) -> XclbinKeys {
    let sections = xclbin.sections.iter().map(|section| SectionKeys {
        kind: section.kind,
        name: section.name(),
        bytes: section.size,
    });
    XclbinKeys {
        path: file.path.clone(),
        uuid: format!("{:032x}", u128::from_be_bytes(xclbin.uuid)),
        sections: sections.collect(),
        kernel: kernel.name.clone(),
        kernel_arguments: kernel.arguments.iter().map(|it| it.name.clone()).collect(),
        data_buffers: kernel.data_arguments().len(),
        columns: xclbin.partition.columns,
        start_columns: xclbin.partition.start_columns.clone(),
    }
}

fn elf(elf: &Elf) -> ElfKeys {
    ElfKeys {
        form: elf.full.as_ref().map_or("instruction", |_| "full"),
        control_bytes: elf.control_data.len(),
        full: elf.full.as_ref().map(|full| FullElfKeys {
            kernel: full.kernel.name.clone(),
            kernels: full.kernels.iter().map(|it| it.name.clone()).collect(),
            data_buffers: full.kernel.buffers,
            columns: full.columns,
            pdi_loads: full.pdi_loads,
        }),
    }
}

fn place(tile: &Tile) -> [u8; 2] {
    [tile.column, tile.row]
}

fn endpoint(end: &Endpoint) -> EndpointKeys {
    EndpointKeys {
        tile: place(&end.tile),
        channel: end.channel.to_string(),
    }
}
