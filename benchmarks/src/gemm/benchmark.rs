//! What a run is asked to do, and what it tells while it does it.

use std::time::Duration;

use kernels::Precision;
use kernels::gemm::{Extent, Method};
use measure::device::Request;
use measure::record::Work;

use super::fault::Fault;
use super::inputs::Init;
use super::record::Arrangement;
use crate::harness::Options;

/// One run of the benchmark.
#[derive(Clone, Debug)]
pub struct Benchmark {
    /// The whole product.
    pub size: Extent,
    /// Tiles at the far edges are smaller.
    pub tile: Extent,
    /// The type of an element.
    pub precision: Precision,
    /// What A and B hold.
    pub init: Init,
    /// The arithmetic to use.
    pub method: Method,
    /// How to run.
    pub options: Options,
    /// Where to run.
    pub device: Request,
    /// The most bytes of matrices and residues that each rank may keep on its card.
    pub device_memory: Option<usize>,
    /// A fault to plant.
    pub fault: Option<Fault>,
}

impl Benchmark {
    /// The flops of one product.
    pub fn flops(&self) -> f64 {
        work(self.size, self.precision).flops
    }
}

/// What a caller may want to show while the benchmark runs.
pub enum Progress<'a> {
    /// The device of this name is open, and the work is laid out.
    Planned(&'a str, &'a Arrangement),
    /// A timed product, counted from 0, took the slowest rank this long.
    Timed(u64, Duration),
}

pub(super) fn work(size: Extent, precision: Precision) -> Work {
    let [m, n, k] = [size.m, size.n, size.k].map(|len| len as f64);
    Work {
        flops: if precision.is_complex() { 8.0 } else { 2.0 } * m * n * k,
        bytes: (m * k + k * n + m * n) * precision.bytes() as f64,
    }
}
