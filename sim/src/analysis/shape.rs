//! Works out M, K and N for a kernel that fits the cores.

use designs::dataflow::BufferUse;
use designs::transfers::is_one_slip_off;
use designs::{Dtype, Layout, Problem, Shape};

use super::geometry::Geometry;
use super::probe::{Sampled, TURNS};
use super::stock::OPERANDS;
use crate::StockKernel;

/// The one shape whose A, B and C have these sizes in bytes.
pub(super) fn of_bytes(bytes: [usize; 3], dtype_in: Dtype, dtype_out: Dtype) -> Option<Shape> {
    let widths = [dtype_in, dtype_in, dtype_out].map(Dtype::bytes);
    let [mk, kn, mn] = std::array::from_fn(|operand| (bytes[operand] / widths[operand]) as u128);
    let m = (mk * mn).checked_div(kn)?.isqrt();
    let (k, n) = (mk.checked_div(m)?, mn / m);
    let shape = Shape::new(m as usize, k as usize, n as usize);
    ((m * k, k * n, m * n) == (mk, kn, mn)).then_some(shape)
}

/// Requires the buffers of a product: 0 and 1 read, 2 written.
pub(super) fn operand_arguments(arguments: &[BufferUse]) -> Result<[BufferUse; 3], String> {
    let uses: Vec<_> = arguments
        .iter()
        .map(|argument| (argument.index, argument.read, argument.written))
        .collect();
    if uses == [(0, true, false), (1, true, false), (2, false, true)] {
        return Ok([arguments[0], arguments[1], arguments[2]]);
    }
    Err("the stream does not read buffer arguments 0 and 1 and write 2".into())
}

/// The products that `kernel` could be computing, or why there is none.
///
/// K is the pitch of A. Any two of the three buffers' extents then give M and N, which must
/// match the pitches of B and C. The third extent may differ: that is what one wrong descriptor
/// looks like.
pub(super) fn products(
    geometry: Geometry,
    kernel: &StockKernel,
    arguments: &[BufferUse; 3],
) -> Result<Vec<Problem>, String> {
    let StockKernel {
        tile,
        dtype_in,
        dtype_out,
        b_layout,
        c_layout,
        ..
    } = *kernel;
    let widths = [dtype_in, dtype_in, dtype_out].map(|dtype| dtype.bytes() as u64);
    let mut pitches: [Vec<u64>; 3] = Default::default();
    for operand in 0..OPERANDS.len() {
        pitches[operand] = geometry
            .pitches(kernel, operand)
            .into_iter()
            .map(|words| 4 * words / widths[operand])
            .collect();
    }
    let [a, b, c] = std::array::from_fn(|operand| arguments[operand].bytes / widths[operand]);
    let quotient = |elements: u64, by: u64| {
        elements
            .checked_div(by)
            .filter(|&size| size > 0 && size * by == elements)
    };
    let problem = |[m, k, n]: [u64; 3]| {
        let shape = Shape::new(m as usize, k as usize, n as usize);
        let whole_tiles = shape.m % tile.m + shape.k % tile.k + shape.n % tile.n == 0;
        whole_tiles.then_some(Problem {
            shape,
            dtype_in,
            dtype_out,
            b_layout,
            c_layout,
        })
    };
    let by_layout = |layout, rows, columns| {
        if layout == Layout::RowMajor {
            [rows, columns]
        } else {
            [columns, rows]
        }
    };
    let has_pitch = |operand: usize, [m, k, n]: [u64; 3]| {
        pitches[operand].contains(
            &[
                k,
                by_layout(b_layout, k, n)[1],
                by_layout(c_layout, m, n)[1],
            ][operand],
        )
    };
    let mut problems = Vec::new();
    for &k in &pitches[0] {
        let (m, n) = (quotient(a, k), quotient(b, k));
        let pairs = [
            m.zip(n),
            m.and_then(|m| Some((m, quotient(c, m)?))),
            n.and_then(|n| Some((quotient(c, n)?, n))),
        ];
        let sizes = pairs.into_iter().flatten().map(|(m, n)| [m, k, n]);
        problems.extend(
            sizes
                .filter(|&sizes| has_pitch(1, sizes) && has_pitch(2, sizes))
                .filter_map(problem),
        );
    }
    if problems.is_empty() {
        // A wrong pitch. The other two matrices still give the sizes, and one mend confirms them.
        let sides = |operand: usize, layout, elements| {
            let lines = pitches[operand]
                .iter()
                .filter_map(move |&pitch| Some((quotient(elements, pitch)?, pitch)));
            lines
                .map(move |(lines, pitch)| by_layout(layout, lines, pitch))
                .next()
        };
        let (a, b, c) = (
            sides(0, Layout::RowMajor, a),
            sides(1, b_layout, b),
            sides(2, c_layout, c),
        );
        let without = [
            b.zip(c)
                .and_then(|([k, n], [m, also])| (n == also).then_some([m, k, n])),
            a.zip(c)
                .and_then(|([m, k], [also, n])| (m == also).then_some([m, k, n])),
            a.zip(b)
                .and_then(|([m, k], [also, n])| (k == also).then_some([m, k, n])),
        ];
        problems.extend(
            without
                .into_iter()
                .enumerate()
                .filter_map(|(operand, sizes)| {
                    problem(sizes?).filter(|it| {
                        is_one_slip_off(geometry.dataflow, operand, it.operand_bytes()[operand])
                    })
                }),
        );
    }
    if !problems.is_empty() {
        return Ok(problems);
    }
    Err(match pitches.each_ref().map(|pitches| pitches.first()) {
        [Some(a_pitch), Some(b_pitch), Some(c_pitch)] => format!(
            "A, B and C have {a}, {b} and {c} elements, in lines {a_pitch}, {b_pitch} and {c_pitch} apart, which fits no product of dense matrices in {tile} tiles"
        ),
        _ => format!(
            "the shims' descriptors do not cut {} into the rectangles that the cores' {tile} tile needs",
            OPERANDS[pitches
                .iter()
                .take_while(|pitches| !pitches.is_empty())
                .count()]
        ),
    })
}

/// How many of four sizes are as `problem` has them: the three extents, and the bytes written.
fn sizes_matched(problem: &Problem, arguments: &[BufferUse; 3]) -> usize {
    let [a, b, c] = problem.operand_bytes().map(|bytes| bytes as u64);
    let found = [
        arguments[0].bytes,
        arguments[1].bytes,
        arguments[2].bytes,
        arguments[2].bytes_moved,
    ];
    found
        .into_iter()
        .zip([a, b, c, c])
        .filter(|(found, expected)| found == expected)
        .count()
}

/// How well a reading explains the design; the sizes of the buffers count for most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Score {
    sizes: usize,
    /// The samples in which a core's tiles of A, B and C belong together.
    coherent: usize,
    /// Whether that is all of them.
    pub(super) is_coherent: bool,
}

pub(super) fn score(
    geometry: Geometry,
    kernel: &StockKernel,
    problem: &Problem,
    arguments: &[BufferUse; 3],
) -> Score {
    let sizes = sizes_matched(problem, arguments);
    // Square tiles of square matrices fit both layouts. Only the order of the tiles tells.
    let steps = (problem.shape.k / kernel.tile.k) as u64;
    let is_coherent = |core: &Sampled, tile: u64, step: u64| {
        let corner = |operand, turns| {
            Some(element_at(
                problem,
                operand,
                geometry.origin(core, operand, turns)?,
            ))
        };
        let turns = tile.saturating_mul(steps).saturating_add(step);
        let corners = [corner(0, turns), corner(1, turns), corner(2, tile)];
        matches!(corners, [Some(a), Some(b), Some(c)] if a[1] == b[0] && c == [a[0], b[1]])
    };
    let checks = [(0, 0), (0, 1.min(steps - 1)), (TURNS as u64 - 1, 0)];
    let coherent = geometry
        .cores
        .iter()
        .flat_map(|core| checks.map(|(tile, step)| is_coherent(core, tile, step)));
    let coherent = coherent.filter(|&coherent| coherent).count();
    Score {
        sizes,
        coherent,
        is_coherent: coherent == checks.len() * geometry.cores.len(),
    }
}

/// The row and column of the element that starts at a word of the buffer of A, B or C.
pub(super) fn element_at(problem: &Problem, operand: usize, word: u64) -> [usize; 2] {
    let Shape { m, k, n } = problem.shape;
    let (rows, columns, dtype, layout) = [
        (m, k, problem.dtype_in, Layout::RowMajor),
        (k, n, problem.dtype_in, problem.b_layout),
        (m, n, problem.dtype_out, problem.c_layout),
    ][operand];
    let element = 4 * word as usize / dtype.bytes();
    match layout {
        Layout::RowMajor => [element / columns, element % columns],
        Layout::ColumnMajor => [element % rows, element / rows],
    }
}
