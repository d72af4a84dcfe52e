//! Inference and simulation of a damaged design, its programs included. Neither may panic or hang.
//!
//! Random bytes are almost never a design, so an input is a choice of small generated design
//! (one byte) and a list of edits to its operations (eight bytes each).

#![no_main]

use std::sync::LazyLock;

use designs::generate::{Family, Recipe, TraceRequest};
use designs::{
    Configuration, DecodedDesign, Dtype, Layout, Operation, Problem, Shape, Stream, StreamFormat,
    Target,
};
use sim::{Analysis, Cores, Declared, Fault, Limits, Options, Simulator};

/// Buffers are cut to this, so that a wild descriptor ends in a refusal and not in an allocation.
const MAX_BUFFER_BYTES: u64 = 1 << 18;

static DESIGNS: LazyLock<Vec<(Configuration, Stream)>> = LazyLock::new(|| {
    let layout = |index: usize| Layout::ALL[index % 2];
    let design = |index: usize| {
        let (dtype_in, dtype_out) = Dtype::PAIRS[index % Dtype::PAIRS.len()];
        let recipe = Recipe {
            tile: Shape::new(16, 16, 16),
            family: [Family::SingleCore, Family::SingleCore, Family::WholeArray][index % 3],
            target: Target::ALL[index / 4 % 2],
            columns: 1 + (index % 2) as u8,
            format: [StreamFormat::V0_1, StreamFormat::V1_0][index % 2],
            trace: index.is_multiple_of(5).then(|| TraceRequest::new(1024)),
            ..Recipe::new(Problem {
                shape: Shape::new(64, 32, 32),
                dtype_in,
                dtype_out,
                b_layout: layout(index),
                c_layout: layout(index / 2),
            })
        };
        let design = recipe.generate().unwrap();
        let configuration = design.xclbin.configuration(&design.xclbin.kernels[0]);
        (configuration.unwrap(), design.stream)
    };
    (0..16).map(design).collect()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, edits)) = bytes.split_first() else {
        return;
    };
    let (configuration, stream) = &DESIGNS[usize::from(choice) % DESIGNS.len()];
    let mut lists = [
        configuration.operations.clone(),
        stream.operations().to_vec(),
    ];
    for edit in edits.as_chunks().0 {
        apply(edit, &mut lists);
    }
    let [operations, sequence] = lists;
    let stream = Stream::encode(stream.format(), stream.header().unwrap(), &sequence).unwrap();
    let fault = Fault::PLAIN
        .get(usize::from(choice >> 4).wrapping_sub(8))
        .copied();
    simulate(Configuration { operations }, stream, fault);
});

/// Changes one operation of the configuration or of the stream.
fn apply(&[kind, low, high, word, value @ ..]: &[u8; 8], lists: &mut [Vec<Operation>; 2]) {
    let (list, change) = (usize::from(kind & 1), u32::from_le_bytes(value));
    let index = usize::from(u16::from_le_bytes([low, high]));
    let Some(index) = index.checked_rem(lists[list].len()) else {
        return;
    };
    match (kind >> 1) % 8 {
        0 => drop(lists[list].remove(index)),
        1 => {
            let copy = lists[list][index].clone();
            lists[1].insert(change as usize % (lists[1].len() + 1), copy);
        }
        2..5 => flip(&mut lists[list][index], word, 1 << (change % 32)),
        _ => flip(&mut lists[list][index], word, change),
    }
}

/// Flips `bits` in the field of `operation` that `word` selects.
fn flip(operation: &mut Operation, word: u8, bits: u32) {
    let mut fields = match operation {
        Operation::Write { address, value } => vec![value, &mut address.0],
        Operation::MaskedWrite {
            address,
            value,
            mask,
        }
        | Operation::MaskPoll {
            address,
            value,
            mask,
        } => vec![value, mask, &mut address.0],
        Operation::BlockWrite { address, data } => {
            data.iter_mut().chain([&mut address.0]).collect()
        }
        Operation::Patch { offset, .. } if word % 3 == 2 => {
            return *offset ^= u64::from(bits) << (word % 33);
        }
        Operation::Patch {
            address, argument, ..
        } => vec![argument, &mut address.0],
        Operation::Wait {
            tile,
            channel,
            columns,
            rows,
        } => {
            let fields = [
                &mut tile.column,
                &mut tile.row,
                &mut channel.index,
                columns,
                rows,
            ];
            return *fields[usize::from(word) % 5] ^= bits as u8;
        }
        Operation::Other { .. } | Operation::LoadPdi { .. } => return,
    };
    let index = usize::from(word) % fields.len();
    *fields[index] ^= bits;
}

fn simulate(configuration: Configuration, stream: Stream, fault: Option<Fault>) {
    let design = DecodedDesign::bare(configuration, Some(stream));
    let analysis = Analysis::of(&design.into(), &Declared::default());
    let _ = (
        analysis.producer(0, 0),
        analysis.workload().map(|workload| workload.floors()),
    );

    let mut sizes = [0; 5];
    let data = analysis
        .dataflow()
        .buffers
        .iter()
        .map(|it| (it.index, it.bytes));
    let traces = analysis
        .dataflow()
        .traces
        .iter()
        .map(|it| (it.argument, it.offset.saturating_add(it.bytes)));
    for (index, bytes) in data.chain(traces) {
        if let Some(size) = sizes.get_mut(index) {
            *size = bytes.clamp(*size, MAX_BUFFER_BYTES);
        }
    }
    let mut buffers = sizes.map(|bytes| vec![1; bytes as usize]);
    let mut buffers = buffers.each_mut().map(Vec::as_mut_slice);
    // With no deadline, only the simulator's own limits end a design that loops.
    let limits = Limits {
        patience: Some(1 << 18),
        ..Limits::default()
    };
    for cores in [Cores::Modelled, Cores::Executed] {
        let options = Options {
            fault,
            seed: 0,
            cores,
            profile: true,
        };
        // The second launch starts from whatever the first left behind.
        let outcome = Simulator::load(&analysis, options).and_then(|mut simulator| {
            (0..2).try_for_each(|_| simulator.launch(&mut buffers, limits).map(drop))
        });
        assert!(outcome.is_ok() || outcome.is_err_and(|failure| !failure.to_string().is_empty()));
    }
}
