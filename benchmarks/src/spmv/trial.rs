//! Takes each kind through set-up, timing and checking, and records what came of it.

use std::time::Instant;

use kernels::Scalar;
use kernels::csr::Csr;
use measure::observer::Observer;
use measure::record::{Record, Verdict};
use measure::{Error, Result};

use super::candidates::Prepared;
use super::kind::Kind;
use super::probe::Probe;
use super::record::{Checks, Outcome, SetupRival, Spmv};
use super::reference::compare;
use crate::harness::{Bench, Tally};

/// Gives the verdict on `kinds`, and returns the last one's y for the last of `probes`.
pub(super) fn try_all<'a, T: Scalar>(
    matrix: &Csr<T>,
    probes: &'a [Probe<T>],
    kinds: &[Kind],
    prepare: impl Fn(Kind) -> Result<Prepared<'a, T>>,
    mut bench: Bench,
    observer: &dyn Observer,
    record: &mut Record<Spmv>,
) -> Result<Vec<T>> {
    let (mut tally, mut y) = (Tally::new(usize::MAX), Vec::new());
    for &kind in kinds {
        let began = Instant::now();
        let Prepared {
            mut entry,
            kernel,
            layout_bytes,
        } = prepare(kind)?;
        let outcome = Outcome {
            setup_us: began.elapsed().as_secs_f64() * 1e6,
            kernel,
            verdict: Verdict::Pass,
            errors: 0,
            y_sum: [0.0; 2],
            difference_sum: 0.0,
            difference_mean: 0.0,
            matrix_bytes: layout_bytes.map_or(matrix.bytes(), |bytes| bytes as u64),
            repaid_after: None,
        };
        let result = bench.time(&mut entry, &probes[0].x, outcome)?;
        let mut result =
            result.ok_or_else(|| Error::input("at least one product must be timed"))?;
        let outcome = &mut result.details.own;
        for (index, Probe { name, x }) in probes.iter().enumerate() {
            observer.checkpoint()?;
            // The first check is of what the timed products left, and each later one of one product.
            y = match index {
                0 => entry.candidate.output(),
                _ => entry.once(x),
            }?;
            let check = tally.timed(|_| compare(matrix, x, &y));
            if let Some(first) = &check.first_wrong {
                let (kind, wrong, rows) = (kind.name, check.wrong_rows, y.len());
                tally.wrong(wrong, || {
                    format!("{kind} with {name}: {wrong} of {rows} rows wrong; {first}")
                });
                outcome.verdict = Verdict::Fail;
                outcome.errors += wrong;
            }
            outcome.y_sum = [check.sum.re, check.sum.im];
            outcome.difference_sum = check.difference;
            outcome.difference_mean = check.difference / y.len().max(1) as f64;
        }
        record.results.push(result);
    }
    let vectors = probes.iter().map(|probe| probe.name).collect();
    tally.conclude("full", Checks { vectors }, record);
    Ok(y)
}

/// Weighs each kind's set-up against the vendor's best time on CSR, or else against plain CSR's.
pub(super) fn weigh_setup(kinds: &[Kind], plain_csr_us: Option<f64>, record: &mut Record<Spmv>) {
    let vendor = (kinds.iter().zip(&record.results))
        .filter(|(kind, _)| kind.is_vendor() && **kind != Kind::CUSPARSE_ELL);
    let vendor = vendor.map(|(kind, result)| (kind.name, result.stats.median_us));
    let rival = (vendor.min_by(|a, b| a.1.total_cmp(&b.1)))
        .or(plain_csr_us.map(|us| ("the faster of vector and merge", us)));
    let Some((name, median_us)) = rival else {
        return;
    };
    record.details.setup_rival = Some(SetupRival { name, median_us });
    for result in &mut record.results {
        let (saving, outcome) = (median_us - result.stats.median_us, &mut result.details.own);
        outcome.repaid_after = (saving > 0.0).then(|| (outcome.setup_us / saving).ceil() as u64);
    }
}
