//! Compares what a launch left in a buffer with what it should hold.

use files::npy::Format;
use serde::Serialize;
use verify::Tolerance;

/// How many wrong elements a comparison lists.
const LISTED: usize = 10;

/// What a buffer should hold after each launch.
pub struct Expectation<'a> {
    /// The buffer's number.
    pub buffer: usize,
    /// The type of its elements.
    pub element: Format,
    /// The expected elements.
    pub reference: &'a [u8],
    /// Their type, which may be a more precise one.
    pub reference_element: Format,
    /// `None` asks for equality.
    pub tolerance: Option<Tolerance>,
}

/// How one buffer compared.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The buffer's number.
    pub buffer: usize,
    /// The type in which it was compared.
    pub dtype: &'static str,
    /// How many elements were compared.
    pub elements: usize,
    /// How many are wrong.
    pub errors: u64,
    /// How many of those still hold what they held before the launch.
    pub unchanged: u64,
    /// The largest finite difference, right elements included.
    pub max_abs_error: f64,
    /// The first wrong ones.
    pub mismatches: Vec<Mismatch>,
}

/// A wrong element. Its values are text, since JSON has no infinity and no NaN.
#[derive(Clone, Debug, Serialize)]
pub struct Mismatch {
    /// Its place in the buffer, in elements.
    pub index: usize,
    /// What it should be.
    pub expected: String,
    /// What it is.
    pub found: String,
}

impl Expectation<'_> {
    /// The bytes of the buffer that are compared.
    pub(super) fn bytes(&self) -> usize {
        self.references().len() * self.element.bytes
    }

    fn references(&self) -> std::slice::ChunksExact<'_, u8> {
        self.reference.chunks_exact(self.reference_element.bytes)
    }

    /// A NaN matches a NaN and a zero either zero. An infinity matches only itself.
    fn accepts(&self, reference: &[u8], found: &[u8]) -> bool {
        if self.element.name == self.reference_element.name {
            // An f64 would not tell all 64-bit integers apart.
            let bits_decide = self.tolerance.is_none() && !self.element.is_float();
            if reference == found || bits_decide {
                return reference == found;
            }
        }
        let (expected, found) = (
            self.reference_element.value(reference),
            self.element.value(found),
        );
        let within = |Tolerance { absolute, relative }| {
            expected.is_finite() && (found - expected).abs() <= absolute + relative * expected.abs()
        };
        expected == found
            || (expected.is_nan() && found.is_nan())
            || self.tolerance.is_some_and(within)
    }

    /// Makes each element of `contents` wrong that starts in a word which the launch should
    /// write, so that one which it leaves alone cannot pass.
    pub(super) fn poison(&self, contents: &mut [u8], written_words: &[bool]) {
        // The largest signed integer is a NaN as a float, and the smallest a zero.
        let width = self.element.bytes;
        let [largest, smallest] = [i64::MAX, i64::MIN].map(i64::to_le_bytes);
        let candidates = [
            &largest[8 - width..],
            &smallest[8 - width..],
            &[0; 8][..width],
        ];
        let elements = contents.chunks_exact_mut(width).zip(self.references());
        for (index, (element, reference)) in elements.enumerate() {
            let is_written = written_words.get(index * width / 4) == Some(&true);
            if let Some(wrong) = candidates
                .iter()
                .find(|it| is_written && !self.accepts(reference, it))
            {
                element.copy_from_slice(wrong);
            }
        }
    }

    /// `before` and `after` are the buffer on each side of the launch.
    pub(super) fn compare(&self, before: &[u8], after: &[u8]) -> Comparison {
        let mut comparison = Comparison {
            buffer: self.buffer,
            dtype: self.element.name,
            elements: self.references().len(),
            errors: 0,
            unchanged: 0,
            max_abs_error: 0.0,
            mismatches: Vec::new(),
        };
        if self.element.name == self.reference_element.name && after.starts_with(self.reference) {
            return comparison;
        }
        let width = self.element.bytes;
        for (index, reference) in self.references().enumerate() {
            let [before, found] = [before, after].map(|it| &it[index * width..][..width]);
            let values = [
                self.reference_element.value(reference),
                self.element.value(found),
            ];
            let error = (values[1] - values[0]).abs();
            if error.is_finite() {
                comparison.max_abs_error = comparison.max_abs_error.max(error);
            }
            if self.accepts(reference, found) {
                continue;
            }
            comparison.errors += 1;
            comparison.unchanged += u64::from(before == found);
            if comparison.mismatches.len() < LISTED {
                let [expected, found] = values.map(text);
                comparison.mismatches.push(Mismatch {
                    index,
                    expected,
                    found,
                });
            }
        }
        comparison
    }
}

fn text(value: f64) -> String {
    match value.abs() {
        0.0 | 1e-4..1e20 => format!("{value}"),
        _ => format!("{value:e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expectation<'a>(
        types: [&str; 2],
        reference: &'a [u8],
        tolerance: Option<[f64; 2]>,
    ) -> Expectation<'a> {
        let [element, reference_element] = types.map(|it| Format::named(it).unwrap());
        Expectation {
            buffer: 0,
            element,
            reference,
            reference_element,
            tolerance: tolerance.map(|[absolute, relative]| Tolerance { absolute, relative }),
        }
    }

    #[test]
    fn floats_match_by_value_and_only_finite_ones_have_a_tolerance() {
        let (nan, infinity) = (f32::NAN, f32::INFINITY);
        for (expected, found, tolerance, accepted) in [
            (0.0, -0.0, None, true),
            (nan, -nan, None, true),
            (1.0, 1f32.next_up(), None, false),
            (100.0, 101.5, Some([0.5, 0.01]), true),
            (100.0, 101.6, Some([0.5, 0.01]), false),
            (1.0, nan, Some([1e30, 1e30]), false),
            (nan, 1.0, Some([1e30, 1e30]), false),
            (infinity, infinity, Some([0.0, 0.5]), true),
            (infinity, f32::MAX, Some([0.0, 0.5]), false),
        ] {
            let reference = f32::to_le_bytes(expected);
            let comparison = expectation(["f32"; 2], &reference, tolerance)
                .compare(&[0; 4], &f32::to_le_bytes(found));
            assert_eq!(comparison.errors == 0, accepted, "{found} for {expected}");
        }
    }

    #[test]
    fn large_integers_are_told_apart() {
        let [reference, found] = [1 << 60, (1 << 60) + 1].map(i64::to_le_bytes);
        assert_eq!(
            expectation(["i64"; 2], &reference, None)
                .compare(&[0; 8], &found)
                .errors,
            1
        );
    }

    #[test]
    fn poison_is_wrong_for_every_value_and_only_where_the_launch_writes() {
        let reference: Vec<u8> = (0..=u16::MAX).flat_map(u16::to_le_bytes).collect();
        let written: Vec<bool> = (0..reference.len() / 4).map(|word| word != 5).collect();
        for dtype in ["i8", "u8", "i16", "u16", "i32", "f16", "bf16", "f32"] {
            for tolerance in [None, Some([2.0, 0.01])] {
                let expectation = expectation([dtype; 2], &reference, tolerance);
                let mut contents = reference.clone();
                expectation.poison(&mut contents, &written);
                let comparison = expectation.compare(&contents, &contents);
                let right = comparison.elements - comparison.unchanged as usize;
                assert_eq!(right, 4 / expectation.element.bytes, "{dtype}");
            }
        }
    }
}
