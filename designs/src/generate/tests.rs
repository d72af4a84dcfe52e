use std::collections::HashMap;
use std::iter::successors;
use std::path::Path;

use super::*;
use crate::dataflow::Endpoint;
use crate::registers::{Channel, Descriptor, Master, Port, Register, Slave, Task};
use crate::{Dtype, Encoding, Layout, Operation, Shape, Target, Tile, TileKind};

/// Every family and width of both generations.
fn arrays() -> impl Iterator<Item = Recipe> {
    Target::ALL.iter().flat_map(|&target| {
        let stock = Recipe {
            target,
            ..Recipe::default()
        };
        let widths = [1, 2, 4, 8]
            .into_iter()
            .filter(move |&it| it <= target.columns());
        let single = Recipe {
            family: Family::SingleCore,
            ..stock
        };
        widths
            .map(move |columns| Recipe { columns, ..stock })
            .chain([single])
    })
}

/// One task of a stream: where it runs, its buffer, and its descriptor with the patch applied.
type Queued = (Endpoint, u32, Descriptor, Task);

fn tasks(stream: &Stream) -> Vec<Queued> {
    let (mut tasks, mut descriptor, mut buffer) = (Vec::new(), Descriptor::default(), 0);
    for operation in stream.operations() {
        match *operation {
            Operation::BlockWrite { ref data, .. } => {
                descriptor = Descriptor::decode(TileKind::Shim, data[..].try_into().unwrap());
            }
            Operation::Patch {
                argument, offset, ..
            } => (buffer, descriptor.base) = (argument, offset / 4),
            Operation::Write { address, value } => {
                if let Some(Register::TaskQueue(channel)) = Register::at(address) {
                    let task = Task::decode(TileKind::Shim, value);
                    tasks.push((
                        Endpoint::new(address.tile(), channel),
                        buffer,
                        descriptor,
                        task,
                    ));
                }
            }
            _ => {}
        }
    }
    tasks
}

/// The host word at which every `each`th word through a channel lies, counting from word `first`.
fn samples(tasks: &[Queued], endpoint: Endpoint, first: usize, each: usize) -> Vec<usize> {
    let mut words = Vec::new();
    for (_, _, descriptor, task) in tasks.iter().filter(|task| task.0 == endpoint) {
        assert!((descriptor.length as usize).is_multiple_of(each));
        for run in 0..=u32::from(task.repeat) {
            let start = descriptor.base
                + u64::from(run % descriptor.iteration.wrap * descriptor.iteration.step);
            let indices = (first as u32..descriptor.length).step_by(each);
            words.extend(indices.map(|index| (start + descriptor.offset_of(index)) as usize));
        }
    }
    words
}

/// Checks, from the first and last word of each tile, that the last core is sent the tiles of A
/// and B that belong to each tile of C that it returns, and that it returns its whole share.
fn check_the_last_core(recipe: &Recipe) {
    let blueprint = Blueprint::new(recipe).unwrap();
    let (wiring, tasks) = (
        Wiring::stock(&blueprint),
        tasks(&recipe.generate().unwrap().stream),
    );
    let (problem, tile, shape) = (recipe.problem, recipe.tile, recipe.problem.shape);
    let (rows, columns) = (usize::from(blueprint.rows), usize::from(blueprint.columns));
    // The (row, column) of each tile that reaches the core, which is the last of `share`.
    let tiles = |endpoints: &[Endpoint],
                 share: usize,
                 dtype: Dtype,
                 layout,
                 whole: (usize, usize),
                 part: (usize, usize)| {
        let per_word = 4 / dtype.bytes();
        let words = part.0 * part.1 / per_word;
        let corners = |word: usize, element: usize| {
            let found = samples(&tasks, endpoints[endpoints.len() - 1], word, words);
            let ours = found.into_iter().skip(share - 1).step_by(share);
            ours.map(move |word| word * per_word + element)
                .map(move |at| match layout {
                    Layout::RowMajor => (at / whole.1, at % whole.1),
                    Layout::ColumnMajor => (at % whole.0, at / whole.0),
                })
        };
        let check = |((y, x), last)| {
            assert_eq!((y + part.0 - 1, x + part.1 - 1), last, "{recipe:?}");
            (y, x)
        };
        corners(0, 0)
            .zip(corners(words - 1, per_word - 1))
            .map(check)
            .collect::<Vec<_>>()
    };
    let a = tiles(
        &wiring.a,
        rows / wiring.a.len(),
        problem.dtype_in,
        Layout::RowMajor,
        (shape.m, shape.k),
        (tile.m, tile.k),
    );
    let b = tiles(
        &wiring.b,
        1,
        problem.dtype_in,
        problem.b_layout,
        (shape.k, shape.n),
        (tile.k, tile.n),
    );
    let mut c = tiles(
        &wiring.c,
        rows,
        problem.dtype_out,
        problem.c_layout,
        (shape.m, shape.n),
        (tile.m, tile.n),
    );

    let depths = || (0..shape.k).step_by(tile.k);
    let needed = c
        .iter()
        .flat_map(|&(y, x)| depths().map(move |z| ((y, z), (z, x))));
    assert!(
        a.len() == b.len() && needed.eq(a.into_iter().zip(b)),
        "{recipe:?}"
    );
    c.sort();
    let share = |size, tile: usize, cores: usize| ((cores - 1) * tile..size).step_by(cores * tile);
    let expected = share(shape.m, tile.m, rows)
        .flat_map(|y| share(shape.n, tile.n, columns).map(move |x| (y, x)));
    assert!(expected.eq(c), "{recipe:?}");
}

#[test]
fn large_shapes_stay_within_the_descriptors_limits() {
    for (shape, tile, columns) in [
        ("4096x4096x4096", "64x64x32", 4),
        // More blocks across than an iteration counts.
        ("768x128x8320", "64x64x32", 1),
        // Strides too long for a second strip, for a k-step, and for an iteration.
        ("768x128x65536", "64x64x32", 4),
        ("256x65536x256", "64x64x32", 2),
        ("32768x64x256", "64x64x32", 4),
        // More rows, and a wider tile, than a dimension counts.
        ("2048x16x64", "256x8x8", 4),
        ("64x16x1024", "8x8x512", 1),
    ] {
        for layout in [Layout::RowMajor, Layout::ColumnMajor] {
            let mut recipe = Recipe {
                tile: tile.parse().unwrap(),
                columns,
                ..Recipe::default()
            };
            recipe.problem.shape = shape.parse().unwrap();
            (recipe.problem.b_layout, recipe.problem.c_layout) = (layout, layout);
            check_the_last_core(&recipe);
        }
    }
}

#[test]
fn every_array_is_fed_in_order_and_its_routes_lead_back_to_its_shims() {
    for recipe in arrays() {
        check_the_last_core(&recipe);
        let design = recipe.generate().unwrap();
        assert_eq!(recipe.stream_for(&design.xclbin), Ok(design.stream));
    }
    let narrow = Recipe {
        columns: 2,
        ..Recipe::default()
    };
    let error = narrow.stream_for(&Recipe::default().generate().unwrap().xclbin);
    assert!(error.unwrap_err().to_string().contains("4 x 2 cores"));
}

#[test]
fn illegal_recipes_say_what_to_change() {
    let refusal = |change: fn(&mut Recipe)| {
        let mut recipe = Recipe::default();
        change(&mut recipe);
        recipe.generate().unwrap_err()
    };
    type Case = (fn(&mut Recipe), &'static str);
    let shapes: [Case; 6] = [
        (
            |it| it.problem.shape.m = 128,
            "M = 128 must be a positive multiple of 256",
        ),
        (
            |it| it.problem.shape.k = 0,
            "K = 0 must be a positive multiple of 64",
        ),
        (|it| it.problem.shape.n = 96, "n = 32 times 4 columns"),
        (
            |it| it.problem.shape.m = 1 << 62,
            "A is larger than the limit of 4 GiB",
        ),
        (|it| it.problem.shape.k = 1 << 22, "rows of at most 4 MiB"),
        (
            |it| (it.problem.shape, it.tile) = (Shape::new(1 << 22, 8, 32), Shape::new(8, 8, 8)),
            "transfers",
        ),
    ];
    for (change, expected) in shapes {
        let error = refusal(change);
        assert!(
            matches!(&error, IllegalDesign::Shape(text) if text.contains(expected)),
            "{error:?}"
        );
    }
    let options: [Case; 8] = [
        (|it| it.columns = 8, "npu1 has 1, 2 or 4 columns, not 8"),
        (|it| it.columns = 0, "not 0"),
        (|it| it.tile.n = 4, "n = 4 must be a multiple of 8"),
        (|it| it.tile.n = 64, "take 66560 bytes of 65536"),
        (|it| it.tile.k = 1 << 63, "does not fit a core"),
        (
            |it| it.problem.dtype_out = Dtype::F32,
            "no kernel for i16 to f32",
        ),
        (|it| it.bfp16 = true, "bfp16 needs bf16 inputs on npu2"),
        (
            |it| (it.signature, it.trace) = (Signature::NoOpcode, Some(TraceRequest::new(64))),
            "must follow C",
        ),
    ];
    for (change, expected) in options {
        let error = refusal(change);
        assert!(
            matches!(&error, IllegalDesign::Options(text) if text.contains(expected)),
            "{error:?}"
        );
    }
}

#[test]
fn the_trace_goes_where_it_was_asked_to() {
    for (place, argument, offset, buffers) in [
        (TracePlace::AfterC, 2, 512 * 512, 3),
        (TracePlace::Index3, 3, 0, 4),
        (TracePlace::Index4, 4, 0, 5),
    ] {
        let trace = Some(TraceRequest {
            place,
            ..TraceRequest::new(8190)
        });
        let recipe = Recipe {
            trace,
            signature: Signature::Exact,
            ..Recipe::default()
        };
        let design = recipe.generate().unwrap();
        let (endpoint, buffer, descriptor, _) = tasks(&design.stream)[0];
        assert_eq!(endpoint, Endpoint::new(Tile::new(0, 0), Channel::s2mm(1)));
        assert_eq!(
            (buffer, descriptor.base, descriptor.length),
            (argument, offset, 2048)
        );
        assert_eq!(design.xclbin.kernels[0].data_arguments().len(), buffers);
    }
}

#[test]
fn trace_packets_reach_the_shim_wherever_a_port_is_free() {
    for mut recipe in arrays() {
        recipe.trace = Some(TraceRequest {
            all_cores: true,
            ..TraceRequest::new(64)
        });
        let design = recipe.generate().unwrap();
        assert_eq!(recipe.stream_for(&design.xclbin), Ok(design.stream));
        let blueprint = Blueprint::new(&recipe).unwrap();
        let configuration = array::configure(&blueprint, &[]).unwrap();
        let writes = configuration.operations.iter().flat_map(Operation::writes);
        let values: HashMap<_, _> = writes.map(|(address, value, _)| (address, value)).collect();
        let get =
            |tile, register: Register| values.get(&register.address(tile)).copied().unwrap_or(0);
        let exit = |(tile, slave): (Tile, Port)| {
            let is_ours = |&&port: &&Port| {
                let master = Master::decode(tile.kind(), get(tile, Register::Master(port)));
                matches!(master, Master::Packet { arbiter: 0, .. })
            };
            let master = Port::masters(tile.kind()).iter().find(is_ours)?;
            (Slave::decode(get(tile, Register::Slave(slave))) == Slave::Packet)
                .then_some((tile, *master))
        };
        let is_full =
            recipe.family == Family::WholeArray && recipe.columns == recipe.target.columns();
        for core in blueprint.cores() {
            let hops = successors(exit((core, Port::Trace(0))), |&(tile, master)| {
                exit(master.across(tile)?)
            });
            let expected = (!is_full).then_some((Tile::new(0, 0), Port::South(3)));
            assert_eq!(hops.take(64).last(), expected, "{recipe:?}");
        }
    }
}

/// Set `NPU_MATMUL_BLESS=1` to write the examples anew.
#[test]
fn the_checked_in_examples_are_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    let mut bf16 = Recipe::default();
    (bf16.problem.dtype_in, bf16.problem.dtype_out) = (Dtype::Bf16, Dtype::Bf16);
    for (suffix, recipe) in [("", Recipe::default()), ("_bf16", bf16)] {
        let design = recipe.generate().unwrap();
        for (name, bytes) in [
            (format!("final{suffix}.xclbin"), design.xclbin.bytes()),
            (
                format!("insts{suffix}.txt"),
                &design.stream.to_bytes(Encoding::Text),
            ),
        ] {
            let path = folder.join(&name);
            if std::env::var_os("NPU_MATMUL_BLESS").is_some() {
                std::fs::write(&path, bytes).unwrap();
            }
            let current = std::fs::read(&path).unwrap() == bytes;
            assert!(
                current,
                "{name} is stale; run this test with NPU_MATMUL_BLESS=1"
            );
        }
    }
}
