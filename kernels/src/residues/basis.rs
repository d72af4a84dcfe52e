//! A set of moduli, and the tables for splitting by them and joining.
//!
//! Each int8 product is of one *plane*. A real modulus has one. Modulo each complex modulus -1 has
//! two square roots j, and re + j im is a plane for each: such values multiply as the complex ones
//! do, so a complex product costs two real ones, not three or four.

use bytemuck::{Pod, Zeroable};

use crate::Precision;

/// Pairwise coprime, and as large as a byte allows.
const REAL_MODULI: &[i64] = &[
    256, 253, 251, 249, 247, 245, 241, 239, 233, 229, 227, 223, 211, 199, 197, 193, 191, 181, 179,
    173,
];
/// Likewise, and made of primes that are 1 modulo 4.
const COMPLEX_MODULI: &[i64] = &[
    241, 233, 229, 221, 205, 197, 193, 181, 173, 157, 149, 137, 113, 109, 101, 97, 89, 73, 61, 53,
    37, 29,
];

/// The length of the tables. Entries past the last plane are zero.
pub(crate) const MAX_PLANES: usize = 48;
/// A scaled value is cut into signed digits of this many bits, each kept in a word with 2^31 added.
pub(crate) const DIGIT_BITS: u32 = 30;
/// The most digits.
pub(crate) const MAX_WORDS: usize = 3;
/// Integers as large as P are sums of signed limbs of this many bits. That leaves a double room to
/// add up a byte times a limb over every plane, exactly.
const LIMB_BITS: u32 = 40;
/// The significant bits of a scale. More would gain under 3% in accuracy; with so few, integers of
/// moderate size are scaled to integers, and their product is exact.
pub(crate) const SCALE_BITS: u32 = 6;

/// A large integer as the sum of its limbs, the lowest first.
pub(crate) type Limbs = [f64; MAX_WORDS + 1];

/// How to take the residues of one plane. `planes.cuh` has the same layout.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Plane {
    pub modulus: u32,
    /// 2^32 over the modulus, rounded up.
    pub reciprocal: u32,
    /// Cancels the 2^31 in each word of an element.
    pub offset: u32,
    /// Cancels that in one word: a sum of products.
    pub sum_offset: u32,
    /// For each part and word, what a unit in each of its bytes is worth.
    pub weights: [[[u8; 4]; MAX_WORDS]; 2],
}

/// How to join residues. `join.cu` has the same layout.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Joining {
    /// For each plane and part, what a unit of the residue is worth modulo P.
    pub weights: [[Limbs; 2]; MAX_PLANES],
    /// P.
    pub product: Limbs,
    /// 1 / P.
    pub inverse: f64,
}

/// The first few moduli of a precision.
pub(crate) struct Basis {
    pub moduli: usize,
    pub plane_count: usize,
    /// The digits of a scaled value. P has one limb more.
    pub words: usize,
    /// The 2-norm that a line is scaled to, at most.
    pub radius: f64,
    pub planes: [Plane; MAX_PLANES],
    pub joining: Joining,
}

impl Basis {
    /// Every basis of `precision`, by size.
    pub(crate) fn all(precision: Precision) -> Vec<Self> {
        let complex = precision.is_complex();
        let moduli = if complex { COMPLEX_MODULI } else { REAL_MODULI };
        (1..=moduli.len())
            .map(|count| Self::new(&moduli[..count], complex))
            .collect()
    }

    fn new(moduli: &[i64], complex: bool) -> Self {
        let product: f64 = moduli.iter().map(|&p| p as f64).product();
        let words = (product.log2() / f64::from(2 * DIGIT_BITS)).ceil() as usize;
        let mut basis = Self {
            moduli: moduli.len(),
            plane_count: 0,
            words,
            // By Cauchy and Schwarz no element then reaches P/2. The margin is for the rounding of
            // the lines, and of the quotient in the join.
            radius: (product / 2.0).sqrt() * (1.0 - 1.0 / 1024.0),
            planes: Zeroable::zeroed(),
            joining: Joining {
                product: limbs_of_product(moduli.iter().copied()),
                inverse: 1.0 / product,
                ..Zeroable::zeroed()
            },
        };
        for &p in moduli {
            let others = || moduli.iter().copied().filter(move |&other| other != p);
            let cofactor = others().fold(1, |product, other| product * other % p);
            // The multiple of P/p, nearest to zero, that is 1/`divisor` modulo p.
            let weight = |divisor: i64| {
                let inverse = (-p / 2..=p / 2).find(|x| (x * divisor * cofactor - 1) % p == 0);
                limbs_of_product(others().chain([inverse.expect("the moduli are coprime")]))
            };
            if complex {
                let root = (1..p).find(|j| (j * j + 1) % p == 0);
                let root = root.expect("-1 is a square");
                for j in [root, p - root] {
                    basis.push(p, [1, j], [weight(2), weight(2 * j)]);
                }
            } else {
                basis.push(p, [1, 0], [weight(1), Limbs::default()]);
            }
        }
        basis
    }

    /// Adds the plane in which the two parts of an element are worth `units` modulo `p`.
    fn push(&mut self, p: i64, units: [i64; 2], joining: [Limbs; 2]) {
        let worth = |unit: i64, word: usize, bit: u32| {
            (i128::from(unit) << (word as u32 * DIGIT_BITS + bit)).rem_euclid(p.into()) as u8
        };
        let biases = (0..self.words).map(|word| u32::from(worth(-units[0] - units[1], word, 31)));
        self.planes[self.plane_count] = Plane {
            modulus: p as u32,
            reciprocal: (1_u64 << 32).div_ceil(p as u64) as u32,
            offset: biases.sum(),
            sum_offset: worth(-1, 0, 31).into(),
            weights: units.map(|unit| {
                std::array::from_fn(|word| [0, 8, 16, 24].map(|bit| worth(unit, word, bit)))
            }),
        };
        self.joining.weights[self.plane_count] = joining;
        self.plane_count += 1;
    }
}

fn limbs_of_product(factors: impl Iterator<Item = i64>) -> Limbs {
    let mut limbs: [i64; MAX_WORDS + 1] = [1, 0, 0, 0];
    for factor in factors {
        let mut carry = 0;
        for limb in &mut limbs {
            let value = *limb * factor + carry;
            carry = (value + (1 << (LIMB_BITS - 1))) >> LIMB_BITS;
            *limb = value - (carry << LIMB_BITS);
        }
    }
    std::array::from_fn(|at| (1_u128 << (at as u32 * LIMB_BITS)) as f64 * limbs[at] as f64)
}
