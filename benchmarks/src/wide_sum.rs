//! Sums in twice the precision of f64, for the references.

/// A sum, and what rounding has dropped from it (Ogita, Rump and Oishi's Sum2 and Dot2).
#[derive(Clone, Copy, Default)]
pub(crate) struct WideSum {
    sum: f64,
    error: f64,
}

impl WideSum {
    /// Adding -0.0 changes no value, so it costs nothing.
    #[inline]
    pub(crate) fn plus(self, term: f64) -> Self {
        self.plus_inexact(term, -0.0)
    }

    /// Knuth's two-sum, for a `term` from which rounding has dropped `error` already.
    #[inline]
    fn plus_inexact(self, term: f64, error: f64) -> Self {
        let sum = self.sum + term;
        let taken = sum - self.sum;
        let dropped = (self.sum - (sum - taken)) + (term - taken);
        Self {
            sum,
            error: self.error + (error + dropped),
        }
    }

    pub(crate) fn join(self, other: Self) -> Self {
        self.plus(other.sum).plus(other.error)
    }

    /// For factors that were f32, f64 is wide enough by itself.
    #[inline]
    pub(crate) fn add_product(&mut self, a: f64, b: f64, is_double: bool) {
        let product = a * b;
        match is_double {
            true => *self = self.plus_inexact(product, a.mul_add(b, -product)),
            false => self.sum += product,
        }
    }

    pub(crate) fn total(self) -> f64 {
        match self.error.is_finite() {
            true => self.sum + self.error,
            false => self.sum,
        }
    }
}
