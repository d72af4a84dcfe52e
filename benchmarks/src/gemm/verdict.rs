//! Gathers what the ranks found: the verdict, the error, and the arithmetic that ran.

use std::collections::BTreeSet;

use kernels::Scalar;
use kernels::gemm::{Choice, Method, Reason};
use measure::Result;
use measure::record::Record;

use super::inputs::Init;
use super::record::{Arithmetic, Checks, Gemm};
use super::rounded::Sample;
use super::verify::{LISTED_MISMATCHES, Verifier};
use super::world::World;
use crate::harness::Tally;

/// Every rank gets the verdict, and rank 0 the mismatches too. Returns the elements on which the
/// error was measured.
pub(super) fn judge<T: Scalar>(
    world: &World,
    verifier: &Verifier,
    c: &[T],
    record: &mut Record<Gemm>,
) -> Result<Sample> {
    let mut tally = Tally::new(0);
    let sample = tally.timed(|_| verifier.sample::<T>());
    let own = tally.timed(|_| verifier.check(c, &sample));
    tally.spent = world.slowest(tally.spent)?;
    let errors = world.all_gather(own.errors)?.iter().sum();
    let checked = world.all_gather(c.len() as u64)?.iter().sum();
    let lines: String = own.listed.iter().flat_map(|line| [line, "\n"]).collect();
    let lines = world.gather(lines.as_bytes())?.concat();
    let lines = String::from_utf8_lossy(&lines);
    tally.errors = errors;
    tally.listed = lines
        .lines()
        .take(LISTED_MISMATCHES)
        .map(Into::into)
        .collect();
    tally
        .listed
        .push(format!("Wrong elements: at least {errors} of {checked}"));
    let mode = match verifier.init {
        Init::Exact | Init::Uniform | Init::Wide => "stochastic",
        Init::Constant => "full",
    };
    let checks = Checks {
        checked: Some(checked),
        rms_error: rms_error(world, &sample, c)?,
        native_rms_error: None,
    };
    tally.conclude(mode, checks, record);
    Ok(sample)
}

/// Over every rank's `sample` of its `c`, if there is any.
pub(super) fn rms_error<T: Scalar>(world: &World, sample: &Sample, c: &[T]) -> Result<Option<f64>> {
    let count: u64 = world.all_gather(sample.len() as u64)?.iter().sum();
    let squares = world.all_gather(sample.squared_error(c).to_bits())?;
    let squares: f64 = squares.into_iter().map(f64::from_bits).sum();
    Ok((count > 0).then(|| (squares / count as f64).sqrt()))
}

/// Tells rank 0 what ran on all ranks, of which this one made `choices`.
pub(super) fn arithmetic(
    world: &World,
    asked: Method,
    choices: &BTreeSet<Choice>,
) -> Result<Arithmetic> {
    let encode = |choice: &Choice| [choice.moduli.unwrap_or(0), choice.reason as usize];
    let decode = |[moduli, reason]: [usize; 2]| {
        Some(Choice {
            moduli: (moduli > 0).then_some(moduli),
            reason: Reason::from_repr(reason)?,
        })
    };
    let all = world.gather(&Vec::from_iter(choices.iter().map(encode)))?;
    let all = BTreeSet::from_iter(all.concat().into_iter().filter_map(decode));
    let moduli = all.iter().filter_map(|choice| choice.moduli).max();
    Ok(Arithmetic {
        asked,
        ran: match (moduli, all.iter().any(|choice| choice.moduli.is_none())) {
            (None, _) => "native",
            (Some(_), false) => "residues",
            (Some(_), true) => "mixed",
        },
        moduli,
        why: Vec::from_iter(all.iter().map(Choice::to_string)).join("; "),
    })
}
