//! Tells npu1 from npu2. No field of an xclbin names the device, so this weighs three clues.

use crate::registers::Register;
use crate::{Configuration, Operation, Stream, Target, Xclbin};

/// Phoenix has five columns, and from December 2024 to June 2025 mlir-aie claimed them all.
const WIDEST_NPU1_PARTITION: u16 = 5;

/// The device that a design was built for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Generation {
    /// The best guess.
    pub target: Target,
    /// Whether a clue settles it, or two weaker ones agree.
    pub certain: bool,
    /// The clues, in words.
    pub evidence: String,
    /// Whether the stream is for npu2 and the core programs for npu1.
    pub(super) mixed: bool,
}

impl Generation {
    /// Weighs whichever parts of a design are at hand.
    pub(super) fn of(
        xclbin: Option<&Xclbin>,
        configuration: &Configuration,
        stream: Option<&Stream>,
    ) -> Self {
        let width = xclbin.map(|xclbin| xclbin.partition.columns);
        let wide = width.filter(|&width| width > WIDEST_NPU1_PARTITION);
        let announced = stream.and_then(Stream::announced_target);
        let programs = program_family(&configuration.operations);
        let (target, certain) = match (announced, programs) {
            (Some(Target::Npu2), Some(Target::Npu1)) if wide.is_none() => (Target::Npu1, false),
            (Some(Target::Npu2), _) => (Target::Npu2, true),
            _ if wide.is_some() => (Target::Npu2, true),
            // Narrow npu2 builds announced npu1 until July 2025, so the programs count for more.
            (_, Some(target)) => (target, announced == programs),
            (_, None) => (Target::Npu1, false),
        };
        let clues = [
            announced.map(|target| format!("the stream says {target}")),
            wide.map(|width| format!("the partition has {width} columns")),
            programs.map(|target| format!("the core programs start like {target}'s")),
        ];
        let evidence = clues
            .into_iter()
            .flatten()
            .reduce(|all, clue| format!("{all}; {clue}"));
        Self {
            target,
            certain,
            evidence: evidence.unwrap_or_else(|| "nothing points to npu2".to_owned()),
            mixed: (announced, programs) == (Some(Target::Npu2), Some(Target::Npu1)),
        }
    }
}

/// Judges by the first halfword of a program, as Peano and Chess start one on each device.
fn program_family(operations: &[Operation]) -> Option<Target> {
    let mut first_words = operations
        .iter()
        .filter_map(|operation| operation.writes().next());
    let (_, word, _) =
        first_words.find(|&(address, ..)| Register::at(address) == Some(Register::Program(0)))?;
    let mut targets = Target::ALL.iter().copied();
    targets.find(|target| target.program_openings().contains(&(word as u16)))
}
