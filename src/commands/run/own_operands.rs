//! The user's own A and B, from `--a` and `--b`.

use std::path::Path;

use designs::Dtype;
use files::npy::Array;
use host::run::Given;
use measure::observer::Observer;
use measure::{Error, Result};
use verify::Operands;
use verify::npy::ToMatrix;

use super::record::OperandFiles;

pub(super) struct OwnOperands {
    a: Array,
    b: Array,
}

impl OwnOperands {
    pub(super) fn open(a: &Path, b: &Path) -> Result<Self> {
        let (a, b) = (Array::open(a)?, Array::open(b)?);
        if a.cols() != b.rows() {
            return Err(Error::input(format!(
                "--a has {} columns, but --b has {} rows",
                a.cols(),
                b.rows()
            )));
        }
        Ok(Self { a, b })
    }

    pub(super) fn files(&self) -> OperandFiles {
        OperandFiles {
            a: self.a.fingerprint(),
            b: self.b.fingerprint(),
        }
    }

    /// The files' shapes count as given sizes, so that they are checked against the design.
    pub(super) fn supply_sizes(&self, given: &mut Given) -> Result<()> {
        let sizes = [
            ("M", &mut given.m, self.a.rows()),
            ("K", &mut given.k, self.a.cols()),
            ("N", &mut given.n, self.b.cols()),
        ];
        for (name, slot, size) in sizes {
            let flag = *slot.get_or_insert(size);
            if flag != size {
                return Err(Error::input(format!(
                    "{name} is given as {flag}, but is {size} in --a and --b"
                )));
            }
        }
        Ok(())
    }

    pub(super) fn convert(self, dtype: Dtype, observer: &dyn Observer) -> Result<Operands> {
        let convert = |flag: &str, array: &Array| {
            let (matrix, rounded) = array.to_rounded_matrix(dtype)?;
            if rounded > 0 {
                observer.warn(&format!(
                    "{rounded} elements of {flag} were rounded to the nearest {dtype}"
                ));
            }
            Ok::<_, Error>(matrix)
        };
        Ok(Operands {
            a: convert("--a", &self.a)?,
            b: convert("--b", &self.b)?,
        })
    }
}
