//! Tells whether buffers are those of a product of bfp16 that the host has packed.

use designs::Dtype;

use super::shape;

/// Which of A, B and C are packed in the designs that toolchains have. The others are bf16.
const FORMS: [(&str, [bool; 3]); 2] = [("B", [false, true, false]), ("A, B and C", [true; 3])];

/// The products whose A, B and C have these sizes in bytes, in words, if there are any.
pub(super) fn products(bytes: [usize; 3]) -> Option<String> {
    let describe = |(names, packed): (&str, [bool; 3])| {
        let mut as_bf16 = bytes;
        for (bytes, _) in as_bf16.iter_mut().zip(packed).filter(|(_, it)| *it) {
            *bytes = bytes.is_multiple_of(9).then_some(*bytes / 9 * 16)?;
        }
        let shape = shape::of_bytes(as_bf16, Dtype::Bf16, Dtype::Bf16)?;
        Some(format!("{shape} with {names}"))
    };
    let products: Vec<_> = FORMS.into_iter().filter_map(describe).collect();
    (!products.is_empty()).then(|| products.join(", or "))
}
