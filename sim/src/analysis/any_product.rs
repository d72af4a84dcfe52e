//! Finds C = A x B in a design whose cores are not laid out for the stock kernel.
//!
//! Given the types, the sizes follow from the extents of the three buffers. Which input is A, the
//! layouts and often the widths follow from the blocks that the cores are sent: under the right
//! reading, a core's blocks of A and B make up its block of C.

use std::sync::Arc;

use designs::dataflow::BufferUse;
use designs::program::Arithmetic;
use designs::{DecodedDesign, Dtype, Layout, Problem, Shape};

use super::block::Footprint;
use super::probe::{Sampled, TURNS};
use super::{Product, Unknown, element_wise, packed, shape};
use crate::Declared;

/// The C++ host's size, which it takes for any that it is not given.
const HOST_DEFAULT: usize = 512;

/// The types that no stock kernel takes.
const WIDE_PAIRS: &[(Dtype, Dtype)] = &[(Dtype::I32, Dtype::I32), (Dtype::F32, Dtype::F32)];

/// The first buffers of a core's two inputs and of its output.
type Footprints = [[Option<Footprint>; TURNS]; 3];

/// A product that the buffers have room for, and how many of the cores' buffers bear it out.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub(super) product: Product,
    evidence: usize,
    /// Whether all of them do.
    pub(super) is_certain: bool,
    /// Whether there are some, and none does.
    pub(super) is_doubtful: bool,
}

/// The one product that fits best. `shown` is what the programs say of the types.
pub(super) fn find(
    design: &Arc<DecodedDesign>,
    cores: &[Sampled],
    declared: &Declared,
    shown: Arithmetic,
) -> Result<Reading, Unknown> {
    let dataflow = &design.dataflow;
    let [first, second, output] = two_in_one_out(&dataflow.buffers)?;
    let footprints = |core: &Sampled| -> Footprints {
        (core.places.each_ref()).map(|turns| turns.each_ref().map(|it| Footprint::of(dataflow, it)))
    };
    let cores: Vec<_> = cores.iter().map(footprints).collect();
    let mut readings: Vec<_> = [[first, second, output], [second, first, output]]
        .into_iter()
        .flat_map(products)
        .map(|product| Reading::new(product, &cores))
        .collect();

    let extents = format!(
        "buffers of {} and {} bytes in and {} out",
        first.bytes, second.bytes, output.bytes
    );
    let likeliest = readings.iter().rev().max_by_key(|it| it.evidence);
    // Packed matrices are often as large as plain ones of another shape.
    if shown.bfp16
        && likeliest.is_none_or(|it| it.is_doubtful)
        && let Some(products) =
            packed::products([first, second, output].map(|it| it.bytes as usize))
    {
        return Err(Unknown::OtherWork(format!(
            "it multiplies bfp16, and its {extents} fit {products} packed by the host, in 9 bytes \
             for 8 values"
        )));
    }
    let Some(likeliest) = likeliest else {
        return Err(Unknown::NoProduct(format!(
            "its {extents} are not the A, B and C of any product of plain matrices"
        )));
    };
    // Programs that multiply matrices need no other witness.
    if shown.micro_tile.is_none() {
        if element_wise::shows(design, &likeliest.product) {
            let reason = "it works element by element";
            return Err(Unknown::OtherWork(reason.into()));
        }
        if likeliest.is_doubtful {
            return Err(Unknown::OtherWork(format!(
                "it has {extents}, but no core gets blocks of its inputs that could be multiplied"
            )));
        }
    }

    let rank = |reading: &Reading| {
        let problem = &reading.product.problem;
        let [declared, shown] = [*declared, shown.into()].map(|word| word.agreement_with(problem));
        (declared, reading.evidence, shown)
    };
    let top = readings.iter().map(rank).max();
    readings.retain(|reading| Some(rank(reading)) == top);
    choose_types(readings, declared)
}

fn two_in_one_out(buffers: &[BufferUse]) -> Result<[BufferUse; 3], Unknown> {
    let (written, read): (Vec<_>, Vec<_>) = buffers.iter().partition(|buffer| buffer.written);
    if let ([a, b], [c @ BufferUse { read: false, .. }]) = (&read[..], &written[..]) {
        return Ok([*a, *b, *c]);
    }
    let list = |wanted: fn(&&BufferUse) -> bool| {
        let indices = buffers.iter().filter(wanted).map(|buffer| buffer.index);
        format!("{:?}", indices.take(16).collect::<Vec<_>>())
    };
    Err(Unknown::NoProduct(format!(
        "the stream reads buffer arguments {} and writes {}, where a product reads two and writes a third",
        list(|buffer| buffer.read),
        list(|buffer| buffer.written)
    )))
}

/// Every product whose A, B and C fill these buffers exactly, row-major ones first.
fn products(buffers: [BufferUse; 3]) -> impl Iterator<Item = Product> {
    let layouts = || Layout::ALL.iter().copied();
    let forms = layouts().flat_map(move |c| layouts().map(move |b| (b, c)));
    let types = || Dtype::PAIRS.iter().chain(WIDE_PAIRS).copied();
    let forms = forms.flat_map(move |layouts| types().map(move |types| (layouts, types)));
    forms.filter_map(move |((b_layout, c_layout), (dtype_in, dtype_out))| {
        let bytes = buffers.map(|buffer| buffer.bytes as usize);
        let shape = shape::of_bytes(bytes, dtype_in, dtype_out)?;
        let problem = Problem {
            shape,
            dtype_in,
            dtype_out,
            b_layout,
            c_layout,
        };
        // A row of A that fits one word is a scalar, and such a "product" only scales.
        (shape.k * dtype_in.bytes() > 4).then_some(Product {
            problem,
            arguments: buffers.map(|buffer| buffer.index),
            tile: None,
            types_assumed: false,
        })
    })
}

impl Reading {
    fn new(mut product: Product, cores: &[Footprints]) -> Self {
        let (mut evidence, mut possible) = (0, 0);
        for rings in cores {
            let block = |operand: usize, turn: usize| {
                let mut footprints = rings.iter().filter_map(|turns| turns[turn].as_ref());
                footprints
                    .find(|footprint| footprint.argument == product.arguments[operand])?
                    .block(&product.problem, operand)
            };
            let inputs = |turn| {
                let blocks = block(0, turn).zip(block(1, turn));
                blocks.filter(|(a, b)| a.columns == b.rows)
            };
            // A buffer of C may collect several blocks of rows.
            let first = inputs(0).zip(block(2, 0)).filter(|((a, b), c)| {
                c.rows.contains(&a.rows.start) && c.columns.contains(&b.columns.start)
            });
            let has_second = rings[..2].iter().all(|turns| turns[1].is_some());
            possible += 2 + usize::from(has_second);
            if let Some(((a, b), c)) = first {
                let is_whole_tile = (&a.rows, &b.columns) == (&c.rows, &c.columns);
                // A core goes on along k, or to the next tile in its row or column of C.
                let goes_on = inputs(1).is_some_and(|(next_a, next_b)| {
                    next_a.rows == a.rows || next_b.columns == b.columns
                });
                evidence += 1 + usize::from(is_whole_tile) + usize::from(goes_on);
                let tile = Shape::new(c.rows.len(), a.columns.len(), c.columns.len());
                product.tile.get_or_insert(tile);
            }
        }
        Self {
            product,
            evidence,
            is_certain: possible > 0 && evidence == possible,
            is_doubtful: possible > 0 && evidence == 0,
        }
    }
}

/// Of readings that fit equally well, the first, provided that they agree in their types.
///
/// Otherwise i16 is taken where the C++ host's defaults settle it: where nothing is open but
/// integer or float, or where the buffers are those of its default sizes.
fn choose_types(readings: Vec<Reading>, declared: &Declared) -> Result<Reading, Unknown> {
    let mut choices: Vec<Reading> = Vec::new();
    for reading in readings {
        let types = |it: &Reading| (it.product.problem.dtype_in, it.product.problem.dtype_out);
        if choices.iter().all(|known| types(known) != types(&reading)) {
            choices.push(reading);
        }
    }
    if let [only] = choices[..] {
        return Ok(only);
    }
    let problems: Vec<_> = choices.iter().map(|it| it.product.problem).collect();
    let [m, k, n] = declared.sizes.map(|size| size.unwrap_or(HOST_DEFAULT));
    let is_default = |problem: &Problem| {
        let is_only_shape = problems.iter().all(|other| other.shape == problem.shape);
        problem.dtype_in == Dtype::I16 && (is_only_shape || problem.shape == Shape::new(m, k, n))
    };
    match problems.iter().position(is_default) {
        Some(place) => {
            choices[place].product.types_assumed = true;
            Ok(choices[place])
        }
        None => Err(Unknown::Types(problems)),
    }
}
