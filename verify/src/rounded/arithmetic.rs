//! A model of a sound device.

use std::fmt;

use super::narrowing::{HALF_ULP, Narrowing, grain};
use crate::settings::scramble;
use crate::simd::update;

/// The order in which a device takes its k-tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Rising,
    Falling,
    /// Reproduces no device, and stands for every other order.
    Scattered,
}

/// A device sums in f32, and stores a bf16 sum after every `step` terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Arithmetic {
    /// The k-tile; 1 for a scalar kernel; K or more if partial sums stay in f32.
    pub(crate) step: usize,
    pub(crate) order: Order,
    /// The terms after which the sum is added to a total, and starts again from zero.
    pub(crate) span: usize,
    /// Whether the host keeps that total: in f32, which it rounds to the nearest at the end.
    pub(crate) on_host: bool,
    /// How the inputs are converted to block floats, if they are.
    pub(crate) bfp16: Option<Narrowing>,
    /// Whether subnormal inputs count as zero.
    pub(crate) flushes: bool,
    pub(crate) narrowing: Narrowing,
    /// How the last sum is stored, if not as the others.
    pub(crate) output: Option<Narrowing>,
    /// 1 or -1 if the f32 sum errs as far up or down as it can. Every accumulator lies between.
    pub(crate) drift: i8,
}

impl Arithmetic {
    /// The step, or the span, of a device that does not stop before the end.
    pub(super) const ONCE: usize = usize::MAX;

    /// The best that a device can do.
    pub(crate) const IDEAL: Self = Self {
        step: Self::ONCE,
        order: Order::Rising,
        span: Self::ONCE,
        on_host: false,
        bfp16: None,
        flushes: false,
        narrowing: Narrowing::Nearest,
        output: None,
        drift: 0,
    };

    pub(super) fn every(self, step: usize) -> Self {
        Self { step, ..self }
    }

    pub(super) fn split(mut self, span: usize, on_host: bool) -> Self {
        (self.span, self.on_host) = (span, on_host);
        self
    }

    /// The most terms between two stores.
    pub(super) fn stride(&self) -> usize {
        self.step.min(self.span)
    }

    pub(super) fn orders(self) -> [Self; 3] {
        [Order::Rising, Order::Falling, Order::Scattered].map(|order| Self { order, ..self })
    }

    /// The same device, without the stops that a sum of `k` terms does not reach.
    pub(super) fn within(self, k: usize) -> Self {
        let cut = |stop: usize| if stop < k { stop } else { Self::ONCE };
        (self.every(cut(self.step))).split(cut(self.span), self.on_host && self.span < k)
    }

    /// Whether the sum joins the total after `end` of `k` terms. The last core keeps a short rest.
    pub(super) fn joins(&self, end: usize, k: usize) -> bool {
        let is_rest = self.step < self.span && self.span < end && k - end <= self.span / 2;
        self.span < k && (end == k || end.is_multiple_of(self.span) && (self.on_host || !is_rest))
    }

    /// How the sum and the total are stored after the `end`th of `k` terms, if they are.
    pub(super) fn stores(&self, end: usize, k: usize) -> (Option<Narrowing>, Option<Narrowing>) {
        let (own, last) = (Some(self.narrowing), self.output.or(Some(self.narrowing)));
        let stops = end.is_multiple_of(self.step) || end.is_multiple_of(self.span);
        match end == k {
            false => (own.filter(|_| stops), own.filter(|_| !self.on_host)),
            true if self.span >= k => (last, None),
            true if self.on_host => (own, Some(Narrowing::Nearest)),
            true => (own, last),
        }
    }

    /// Adds the error of adding `count` terms to each of `sums`, unless their total shows that
    /// they have no bits to lose.
    pub(super) fn add_drift(&self, sums: &mut [f32], totals: &[f32], count: usize) {
        let share = f32::from(self.drift) * count as f32 * HALF_ULP;
        if share != 0.0 {
            update(sums, totals, |sum, &total| {
                let error = share * (sum.abs() + total.abs());
                let is_lost = error.abs() >= grain(total);
                if is_lost { sum + error } else { sum }
            });
        }
    }

    pub(super) fn inputs(&self) -> (Option<Narrowing>, bool) {
        (self.bfp16, self.flushes)
    }

    /// Whether the two differ only in how they store sums, so that one product serves both.
    pub(super) fn is_kin(&self, other: &Self) -> bool {
        let key = |one: &Self| (one.step, one.order, one.span, one.on_host, one.inputs());
        key(self) == key(other)
    }

    /// The `k` terms in the order in which they are summed. A ragged last k-tile stays last.
    pub(super) fn terms(&self, k: usize) -> Vec<usize> {
        let mut starts = Vec::from_iter((0..k / self.step).map(|tile| tile * self.step));
        match self.order {
            Order::Rising => return (0..k).collect(),
            Order::Falling => starts.reverse(),
            Order::Scattered => starts.sort_by_key(|&start| scramble(start as u64)),
        }
        starts.sort_by_key(|start| start / self.span);
        let whole = starts.iter().flat_map(|&start| start..start + self.step);
        whole.chain(k - k % self.step..k).collect()
    }
}

impl fmt::Display for Arithmetic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sums = match self.step {
            Self::ONCE => "of an f32 sum".into(),
            1 => "after every term".into(),
            step => format!("after every {step} terms"),
        };
        let own = self.narrowing;
        match self.bfp16 {
            None => write!(f, "{own} {sums}"),
            Some(way) if way != own => write!(f, "{way} of bfp16 inputs, and {own} {sums}"),
            Some(_) if self.step == Self::ONCE => write!(f, "{own} of bfp16 inputs, summed in f32"),
            Some(_) => write!(f, "{own} of bfp16 inputs and {sums}"),
        }?;
        let remarks = [
            (self.order == Order::Falling).then(|| "in falling k".into()),
            (self.span != Self::ONCE).then(|| format!("in separate sums of {} terms", self.span)),
            (self.output).map(|output| format!("with {output} at the end")),
            (self.flushes).then(|| "with subnormal inputs flushed".into()),
        ];
        (remarks.iter().flatten()).try_for_each(|remark| write!(f, ", {remark}"))
    }
}
