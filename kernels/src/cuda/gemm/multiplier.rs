//! Gives each pair of panels to cuBLAS or to our residues, and remembers why.

use std::collections::BTreeSet;
use std::ops::Range;

use super::card::{Cublas, Window};
use super::residues::{Residues, Workspace};
use crate::Scalar;
use crate::cpu::gemm::Update;
use crate::cuda::runtime::{Gpu, Result};
use crate::gemm::{Choice, Reason};

/// Panels whose lines are k, and the arithmetic chosen for them.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a, T> {
    panels: [Window<'a, T>; 2],
    moduli: Option<usize>,
}

/// Multiplies on the card's own stream.
pub(super) struct Multiplier<T> {
    pub cublas: Cublas<T>,
    /// Or why there are none.
    residues: std::result::Result<Residues<T>, Reason>,
    /// Each choice made so far.
    pub choices: BTreeSet<Choice>,
}

impl<T: Scalar> Multiplier<T> {
    /// For a C of at most `shape`.
    pub(super) fn new(gpu: &Gpu, shape: (usize, usize), workspace: Workspace) -> Result<Self> {
        Ok(Self {
            cublas: Cublas::new(gpu)?,
            residues: match workspace.refusal {
                Some(reason) => Err(reason),
                None => Ok(Residues::new(gpu, shape, workspace)?),
            },
            choices: BTreeSet::new(),
        })
    }

    /// Chooses the arithmetic, which may wait for the card. The answer holds until the next call.
    pub(super) fn choose<'a>(&mut self, panels: [Window<'a, T>; 2]) -> Result<Operands<'a, T>> {
        let choice = match &self.residues {
            Ok(residues) => residues.choose(panels)?,
            Err(reason) => Choice::native(*reason),
        };
        self.choices.insert(choice);
        let moduli = choice.moduli;
        Ok(Operands { panels, moduli })
    }

    /// Queues some `rows` of the product, which go to the lines of `c`.
    pub(super) fn queue(
        &self,
        c: Window<T>,
        update: Update,
        operands: Operands<T>,
        rows: Range<usize>,
    ) -> Result<()> {
        let [a, b] = operands.panels;
        let (first_row, a) = (rows.start, a.part(0..a.lines, rows));
        match (&self.residues, operands.moduli) {
            (Ok(residues), Some(moduli)) => residues.queue(c, update, [a, b], first_row, moduli),
            _ => self.cublas.queue(c, update, a, b),
        }
    }
}
