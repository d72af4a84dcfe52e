//! What a design does with each buffer, and whether the caller's contents suit that.

use std::collections::BTreeSet;

use designs::dataflow::Dataflow;
use measure::device::Choice;
use measure::observer::Observer;
use measure::{Error, Result};
use serde::Serialize;
use sim::{Analysis, Declared};

use super::expectation::Expectation;
use super::usage;
use crate::Design;
use crate::loaded::{Buffers, Loaded, Placement, warn_of_doubts};
use crate::matmul::Refusal;

/// A data buffer that a design uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BufferInfo {
    /// Its number. Data buffers count from 0, whatever other arguments the kernel takes.
    pub index: usize,
    /// One past the highest byte that a launch reads or writes.
    pub bytes: usize,
    /// Whether a launch reads it, and so needs contents for it.
    pub read: bool,
    /// Whether a launch writes it.
    pub written: bool,
}

/// A design that is to be launched on raw buffers.
#[derive(Debug)]
pub struct RawPlan {
    /// What the design shows of itself.
    pub analysis: Analysis,
    /// The buffers that it uses, in order.
    pub buffers: Vec<BufferInfo>,
    force: bool,
    declared: usize,
}

impl RawPlan {
    /// With `force`, contents that do not suit the design are a warning and not an error.
    pub fn new(design: &Design, force: bool) -> Result<Self> {
        let decoded = design.decoded();
        let declared = decoded.declared_buffers().unwrap_or(0);
        let dataflow = &decoded.dataflow;
        let used = dataflow.buffers.iter().map(|it| it.index);
        if let Some(last) =
            (used.chain(dataflow.traces.iter().map(|it| it.argument))).find(|&it| it >= declared)
        {
            return Err(Error::input(format!(
                "{} uses buffer {last}, but kernel {} takes only {declared} data buffers",
                design.files.insts.path,
                design.kernel_name()
            ))
            .with_remedy("use an xclbin and instructions from the same build"));
        }
        Ok(Self::of(Analysis::of(decoded, &Declared::default()), force))
    }

    /// For a design that has been analysed already.
    pub(crate) fn of(analysis: Analysis, force: bool) -> Self {
        let buffers = analysis.dataflow().buffers.iter().map(|it| BufferInfo {
            index: it.index,
            bytes: it.bytes as usize,
            read: it.read,
            written: it.written,
        });
        Self {
            buffers: buffers.collect(),
            declared: analysis.design.declared_buffers().unwrap_or(0),
            analysis,
            force,
        }
    }

    /// Chooses the device, and loads the design there.
    pub(super) fn load(
        &self,
        design: &Design,
        placement: &Placement,
        trace_bytes: usize,
        observer: &dyn Observer,
    ) -> Result<(Loaded, Choice)> {
        let check = || warn_of_doubts(design, &self.analysis, observer);
        let choice = placement.choose_for(design, &self.analysis, self.force, observer, check)?;
        let buffers = Buffers::of(self.dataflow(), trace_bytes);
        // What each buffer starts as, and what two launches left in it.
        let host_bytes = self.buffers.iter().map(|it| 3.0 * it.bytes as f64).sum();
        let need = (host_bytes, "this design");
        let loaded = Loaded::open(design, &self.analysis, buffers, (placement, choice), need)?;
        Ok((loaded, choice))
    }

    pub(super) fn dataflow(&self) -> &Dataflow {
        self.analysis.dataflow()
    }

    /// Fails unless the design writes this buffer.
    pub fn written(&self, index: usize) -> Result<&BufferInfo> {
        let found = self
            .buffers
            .iter()
            .find(|it| it.index == index && it.written);
        found.ok_or_else(|| {
            Error::input(format!(
                "the design does not write buffer {index}: {}",
                self.summary()
            ))
        })
    }

    /// As in `it reads buffer 0 (64 bytes), and writes buffer 1 (64 bytes)`.
    fn summary(&self) -> String {
        let list = |has: fn(&BufferInfo) -> bool| {
            let each = self.buffers.iter().filter(|it| has(it));
            let each = each.map(|it| format!("buffer {} ({} bytes)", it.index, it.bytes));
            each.reduce(|all, one| format!("{all}, {one}"))
                .unwrap_or("none".into())
        };
        format!(
            "it reads {}, and writes {}",
            list(|it| it.read),
            list(|it| it.written)
        )
    }

    /// Refuses a missing input, and one of a size that the design cannot have been built for.
    pub(super) fn check_inputs(
        &self,
        inputs: &[(usize, &[u8])],
        observer: &dyn Observer,
    ) -> Result<()> {
        once_each(inputs.iter().map(|it| it.0), "given")?;
        for &(index, _) in inputs {
            if index >= self.declared {
                return Err(Error::input(format!(
                    "there is no buffer {index}: the kernel takes {}, counted from 0, and {}",
                    self.declared,
                    self.summary()
                )));
            }
            if self.buffers.iter().all(|it| it.index != index) {
                observer.warn(&format!(
                    "the design does not use buffer {index}: {}",
                    self.summary()
                ));
            }
        }
        let misfit = |buffer: &BufferInfo| {
            let index = buffer.index;
            let (verb, least) = match buffer.read {
                true => ("reads", usage::read_bytes(self.dataflow(), index)),
                false => ("writes", buffer.bytes),
            };
            let found = match inputs.iter().find(|it| it.0 == index) {
                None if buffer.read => "no input is given for it".into(),
                Some((_, bytes)) if !self.suits(buffer, least, bytes.len()) => {
                    format!("its input has {}", bytes.len())
                }
                _ => return None,
            };
            Some(format!(
                "the design {verb} {least} bytes of buffer {index}, but {found}"
            ))
        };
        let misfits: Vec<_> = self.buffers.iter().filter_map(misfit).collect();
        let list = misfits.join("; ");
        match (misfits.is_empty(), self.force) {
            (true, _) => {}
            (false, true) => {
                observer.warn(&format!("forced, with zeros for what is missing: {list}"))
            }
            (false, false) => {
                let error =
                    Error::input(list).with_remedy("give each buffer that is read, at that size");
                return Err(error.caused_by(Refusal::Misfit));
            }
        }
        Ok(())
    }

    /// Refuses to compare a buffer with contents of another size.
    pub(super) fn check_expectations(
        &self,
        expectations: &[Expectation],
        inputs: &[(usize, &[u8])],
    ) -> Result<()> {
        once_each(expectations.iter().map(|it| it.buffer), "expected")?;
        for expectation in expectations {
            let (buffer, bytes) = (self.written(expectation.buffer)?, expectation.bytes());
            let is_as_its_input = |&(index, input): &(usize, &[u8])| {
                index == buffer.index && input.len() == bytes && bytes > buffer.bytes
            };
            if !self.suits(buffer, buffer.bytes, bytes) && !inputs.iter().any(is_as_its_input) {
                return Err(Error::input(format!(
                    "the design writes {} bytes of buffer {}, but {bytes} are expected of it, as {}",
                    buffer.bytes, buffer.index, expectation.element.name
                )));
            }
        }
        Ok(())
    }

    /// Whether contents of `length` bytes suit a buffer of which `least` are needed.
    ///
    /// No file says how large a buffer was declared. Longer contents are right for a design that
    /// works on a window of a larger array, which shows as gaps. Where there are none, they are
    /// far more often of the wrong type, such as NumPy's default of 64 bits.
    fn suits(&self, buffer: &BufferInfo, least: usize, length: usize) -> bool {
        let has_gaps = || {
            usage::touched(self.dataflow(), buffer.index, None, buffer.bytes / 4).contains(&false)
        };
        length.next_multiple_of(4) >= least && (length <= buffer.bytes || has_gaps())
    }
}

fn once_each(mut buffers: impl Iterator<Item = usize>, verb: &str) -> Result<()> {
    let mut seen = BTreeSet::new();
    match buffers.find(|&index| !seen.insert(index)) {
        Some(index) => Err(Error::input(format!("buffer {index} is {verb} twice"))),
        None => Ok(()),
    }
}
