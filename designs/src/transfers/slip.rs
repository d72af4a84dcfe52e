//! Finds the stride or offset that keeps a matrix's transfers from tiling it.
//!
//! Whatever the tile and the division of work, a product moves every word of a matrix equally
//! often. That fixes the sum of all addresses, which is linear in any one stride or offset. So each
//! suspect has one value that could mend the sum, and the coverage then shows whether it does.

use std::collections::BTreeMap;

use super::Transfer;
use super::coverage::{Coverage, first_gap};
use crate::dataflow::Dataflow;
use crate::{Layout, Problem, Shape};

/// The most mends that are compared, where several would do.
const MAX_MENDS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Field {
    Stride(usize),
    Offset,
}

impl Field {
    const ALL: [Self; 5] = [
        Self::Stride(0),
        Self::Stride(1),
        Self::Stride(2),
        Self::Stride(3),
        Self::Offset,
    ];

    fn of(self, transfer: &mut Transfer) -> &mut u64 {
        match self {
            Self::Stride(level) => &mut transfer.strides[level],
            Self::Offset => &mut transfer.offset,
        }
    }

    fn get(self, mut transfer: Transfer) -> u64 {
        *self.of(&mut transfer)
    }

    /// What one more in this field adds to twice the sum of the transfer's addresses.
    fn weight(self, transfer: &Transfer) -> i128 {
        i128::from(transfer.count())
            * match self {
                Self::Stride(level) => i128::from(transfer.sizes[level]) - 1,
                Self::Offset => 2,
            }
    }
}

/// One number of the design's source: the field of some transfers is that, times a factor of each.
struct Suspect {
    field: Field,
    /// Each transfer's place in the list, and its factor.
    members: Vec<(usize, u64)>,
}

/// A field, and the transfers that it is wrong in: their places, and what they should be.
struct Mend(Field, Vec<(usize, Transfer)>);

/// Says how the transfers of A, B or C fail to tile it, if they do. `buffers` hold the three.
pub fn flaw(dataflow: &Dataflow, problem: &Problem, buffers: [usize; 3]) -> Option<String> {
    let Shape { m, k, n } = problem.shape;
    let operands = [
        ('A', [m, k], problem.dtype_in, Layout::RowMajor),
        ('B', [k, n], problem.dtype_in, problem.b_layout),
        ('C', [m, n], problem.dtype_out, problem.c_layout),
    ];
    let flaws = operands
        .into_iter()
        .enumerate()
        .filter_map(|(index, operand)| {
            let (name, [rows, columns], dtype, layout) = operand;
            let words = (problem.operand_bytes()[index] / 4) as u64;
            let transfers = of_buffer(dataflow, buffers[index]);
            let what = match mend(&transfers, words) {
                Err(Even) => return None,
                Ok(Some(mend)) => describe(&transfers, &mend, dtype.bytes()),
                Ok(None) => {
                    let element = 4 * first_gap(&transfers, words)? as usize / dtype.bytes();
                    let place = match layout {
                        Layout::RowMajor => [element / columns, element % columns],
                        Layout::ColumnMajor => [element % rows, element / rows],
                    };
                    let verb = if name == 'C' { "written" } else { "read" };
                    format!("element {place:?} is never {verb} by any descriptor")
                }
            };
            Some(format!("the transfers of {name} do not tile it: {what}"))
        });
    flaws.reduce(|all, flaw| format!("{all}; and {flaw}"))
}

/// Whether a buffer's transfers would tile a matrix of `bytes` but for one stride or offset.
pub fn is_one_slip_off(dataflow: &Dataflow, buffer: usize, bytes: usize) -> bool {
    matches!(
        mend(&of_buffer(dataflow, buffer), bytes as u64 / 4),
        Ok(Some(_))
    )
}

fn of_buffer(dataflow: &Dataflow, buffer: usize) -> Vec<Transfer> {
    let mut transfers = super::of(dataflow);
    transfers.retain(|transfer| transfer.buffer == buffer);
    transfers
}

/// There is nothing to mend.
struct Even;

fn mend(transfers: &[Transfer], words: u64) -> Result<Option<Mend>, Even> {
    let moved: u128 = transfers.iter().map(|it| u128::from(it.count())).sum();
    if moved == 0 || !moved.is_multiple_of(words.into()) {
        return Ok(None);
    }
    let wanted = Coverage::even(words, moved / u128::from(words));
    let each: Vec<_> = transfers.iter().map(Coverage::of).collect();
    let found = each
        .iter()
        .copied()
        .fold(Coverage::default(), Coverage::plus);
    if found == wanted {
        return Err(Even);
    }
    let part = |field: Field, transfer: &Transfer| {
        field.weight(transfer) * i128::from(field.get(*transfer))
    };
    let sum: i128 = (transfers
        .iter()
        .flat_map(|it| Field::ALL.map(|field| part(field, it))))
    .sum();
    let lacking = moved as i128 * (i128::from(words) - 1) - sum;

    let solve = |Suspect { field, members }| {
        let (mut own, mut weight) = (0, 0);
        for &(place, factor) in &members {
            own += part(field, &transfers[place]);
            weight += field.weight(&transfers[place]) * i128::from(factor);
        }
        (own + lacking)
            .checked_rem(weight)
            .filter(|&rest| rest == 0)?;
        let value = u64::try_from((own + lacking) / weight).ok()?;
        let (mut mended, mut coverage) = (Vec::new(), found);
        for (place, factor) in members {
            let mut transfer = transfers[place];
            *field.of(&mut transfer) = value.checked_mul(factor)?;
            coverage = coverage.minus(each[place]).plus(Coverage::of(&transfer));
            mended.push((place, transfer));
        }
        (coverage == wanted).then_some(Mend(field, mended))
    };
    let mends = suspects(transfers).filter_map(solve).take(MAX_MENDS);
    Ok(mends.min_by_key(|mend| (irregularity(transfers, mend), factor(transfers, mend))))
}

/// A slip is in every transfer that shares a value, in one channel's of them, in one task, or in
/// the step by which all offsets are made.
fn suspects(transfers: &[Transfer]) -> impl Iterator<Item = Suspect> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (place, transfer) in transfers.iter().enumerate() {
        for field in Field::ALL
            .into_iter()
            .filter(|field| field.weight(transfer) > 0)
        {
            let (channel, task) = (Some(transfer.channel), Some(transfer.task));
            for scope in [(None, None), (channel, None), (channel, task)] {
                groups
                    .entry((scope, field, field.get(*transfer)))
                    .or_default()
                    .push((place, 1));
            }
        }
    }
    let step = transfers
        .iter()
        .fold(0, |step, it| common_divisor(step, it.offset));
    let factors = transfers
        .iter()
        .map(|it| it.offset / step.max(1))
        .enumerate();
    let scaled = Suspect {
        field: Field::Offset,
        members: factors.filter(|&(_, factor)| factor > 0).collect(),
    };
    let shared = groups
        .into_iter()
        .map(|((_, field, _), members)| Suspect { field, members });
    shared.chain([scaled])
}

fn common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

/// When two tasks have one offset, moving either mends the coverage. The wrong one is that whose
/// move leaves each channel's offsets in even steps, or failing that, in rising order.
fn irregularity(transfers: &[Transfer], Mend(_, mended): &Mend) -> (u128, usize) {
    let mut all = transfers.to_vec();
    mended
        .iter()
        .for_each(|&(place, transfer)| all[place] = transfer);
    let bends = all
        .windows(3)
        .filter(|three| three[0].channel == three[2].channel);
    let bend = |three: &[Transfer]| {
        u128::from((three[0].offset + three[2].offset).abs_diff(2 * three[1].offset))
    };
    let mut by_task = all.clone();
    by_task.sort_by_key(|it| (it.task, it.channel));
    let falls = by_task
        .windows(2)
        .filter(|two| two[0].offset > two[1].offset);
    (bends.map(bend).sum(), falls.count())
}

/// How many times too large or too small the value is. Two strides can often swap their parts, and
/// then the smaller change is the likelier slip.
fn factor(transfers: &[Transfer], Mend(field, mended): &Mend) -> u64 {
    let (place, right) = mended[0];
    let [found, right] = [transfers[place], right].map(|it| field.get(it));
    match field {
        Field::Stride(_) => found.max(right) / found.min(right).max(1),
        Field::Offset => 0,
    }
}

fn describe(transfers: &[Transfer], Mend(field, mended): &Mend, element_bytes: usize) -> String {
    let (place, right) = mended[0];
    let found = transfers[place].in_elements(element_bytes);
    let right = right.in_elements(found.element_bytes as usize);
    let name = match field {
        Field::Stride(level) => format!("strides[{level}]"),
        Field::Offset => "the offset".into(),
    };
    let unit = if found.element_bytes == element_bytes as u64 {
        ""
    } else {
        ", in 32-bit words"
    };
    let others = match mended.len() - 1 {
        0 => String::new(),
        1 => ", and likewise in 1 more transfer".into(),
        more => format!(", and likewise in {more} more transfers"),
    };
    format!(
        "in descriptor {} of {} (task {}: {found}{unit}), {name} is {} where {} is expected{others}",
        found.descriptor,
        found.channel,
        found.task,
        field.get(found),
        field.get(right)
    )
}
