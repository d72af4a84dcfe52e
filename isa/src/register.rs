//! The registers that instructions name.

use std::fmt;

/// A kind of register. The vector files are views of one store, and so are the accumulators.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    /// General registers of 32 bits.
    R,
    /// Two general registers, the even one low.
    Pair,
    /// Pointers.
    P,
    /// What is added to a pointer after an access.
    M,
    /// The sizes of a walk's dimensions.
    Dn,
    /// Their strides, which also serve as offsets.
    Dj,
    /// Their counters.
    Dc,
    /// The m, dn, dj and dc of one number. Decoded into [`Mode::Step2d`](crate::Mode::Step2d).
    D2,
    /// Those of a number and of that plus four. Decoded into [`Mode::Step3d`](crate::Mode::Step3d).
    D3,
    /// Shift counts.
    S,
    /// `sp`, `lr`, and the loop, control and status registers, which are told apart by name.
    Special,
    /// The streams `ss` and `ms`, the cascades `scd` and `mcd`, and the cycle counter `cntr`.
    Port,
    /// Vectors of 32 bytes.
    W,
    /// Vectors of 64 bytes.
    X,
    /// Vectors of 128 bytes.
    Y,
    /// Accumulators of 32 bytes.
    Am,
    /// Accumulators of 64 bytes.
    Bm,
    /// Accumulators of 128 bytes.
    Cm,
    /// Accumulators of 256 bytes.
    Dm,
    /// Four shared exponents of bfp16 blocks.
    E,
    /// An x with its eight exponents.
    Ex,
    /// A y with its sixteen exponents.
    Ey,
    /// Masks of sparse data, 16 bytes each.
    Q,
    /// A w with half a mask.
    Qw,
    /// An x with its mask.
    Qx,
    /// A y with its masks.
    Qy,
    /// An ex with its mask.
    Qex,
    /// An ey with its masks.
    Qey,
    /// The 64-byte buffers of unaligned loads and stores.
    Fifo,
}

/// One register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    /// Its kind.
    pub file: File,
    /// Its place in the file, in the order of storage: `wl3` is 6 and `wh3` is 7.
    pub number: u8,
    /// What listings call it.
    pub name: &'static str,
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl crate::Generation {
    /// The register that listings call `name`.
    pub fn register(self, name: &str) -> Option<Register> {
        crate::table::Table::of(self).register(name)
    }
}
