//! Follows a program from its start through both sides of every branch.
//!
//! A bundle is passed once for each of the first few calls that lead to it, with the values of the
//! first path to arrive. That is exact for what a kernel sets before its loops: multiply words,
//! modes and the targets of branches.

use std::collections::{BTreeSet, HashMap, HashSet};

use isa::{DELAY_SLOTS, Instruction};

use super::Program;
use super::arithmetic::Sightings;
use super::values::Values;

/// Bounds the work for a hostile program. Program memory holds 8192 bundles at most.
const MAX_STEPS: usize = 1 << 15;

/// How many calls of one function are followed. An unrolled main loop has hundreds alike.
const MAX_CALLS: usize = 2;

/// What one pass over a program finds.
#[derive(Default)]
pub(super) struct Reading {
    /// Where the bundles on any path start.
    pub(super) reached: BTreeSet<u32>,
    pub(super) sightings: Sightings,
}

#[derive(Clone)]
struct Path<'a> {
    address: u32,
    /// Where each call in progress returns to.
    calls: Vec<u32>,
    values: Values<'a>,
}

/// What happens after the delay slots. A target that is not known is `None`.
#[derive(Clone, Copy)]
enum Branch {
    Jump(Option<u32>),
    Call(Option<u32>),
    Return,
    Conditional { target: Option<u32>, likely: bool },
    Stop,
}

impl Branch {
    fn of(instruction: &Instruction, values: &Values) -> Option<Self> {
        let constant = |operand| values.of(operand).constant();
        let operands = &instruction.operands;
        let target = operands.last().and_then(constant).map(|it| it as u32);
        let is_zero = |index| operands.get(index).and_then(constant).map(|it| it == 0);
        let unless = |skips: Option<bool>| Self::Conditional {
            target,
            likely: skips == Some(false),
        };
        Some(match instruction.mnemonic {
            "j" => Self::Jump(target),
            "jl" => Self::Call(target),
            "ret" => Self::Return,
            "jz" => unless(is_zero(0).map(|zero| !zero)),
            "jnz" => unless(is_zero(0)),
            "jnzd" => unless(is_zero(1)),
            "done" => Self::Stop,
            _ => return None,
        })
    }
}

impl Reading {
    pub(super) fn of(program: &Program) -> Self {
        let mut reading = Self::default();
        let mut paths = vec![Path {
            address: 0,
            calls: Vec::new(),
            values: Values::at_reset(program),
        }];
        let (mut decoded, mut passed, mut steps) = (HashMap::new(), HashSet::new(), 0);
        let mut calls: HashMap<u32, usize> = HashMap::new();
        while let Some(mut path) = paths.pop() {
            let mut due: Option<(Branch, usize)> = None;
            while due.is_some() || passed.insert((path.address, path.calls.clone())) {
                steps += 1;
                if steps > MAX_STEPS {
                    // What was seen of a part need not hold for the whole.
                    reading.sightings = Sightings::default();
                    return reading;
                }
                let address = path.address;
                let line = (decoded.entry(address)).or_insert_with(|| program.line(address, true));
                if line.bytes.is_empty() {
                    break;
                }
                reading.reached.insert(address);
                let Ok(bundle) = &line.bundle else { break };
                let mut instructions = bundle.instructions.iter();
                let branch = instructions.find_map(|it| Branch::of(it, &path.values));
                path.values.issue(bundle, &mut reading.sightings);
                path.address += bundle.size as u32;
                due = match due.or(branch.map(|branch| (branch, DELAY_SLOTS))) {
                    Some((Branch::Stop, _)) => break,
                    Some((mut branch, 0)) => {
                        if let Branch::Call(Some(function)) = branch {
                            let count = calls.entry(function).or_default();
                            *count += 1;
                            branch = Branch::Call((*count <= MAX_CALLS).then_some(function));
                        }
                        path.take(branch, &mut paths);
                        break;
                    }
                    waiting => waiting.map(|(branch, slots)| (branch, slots - 1)),
                };
            }
        }
        reading
    }
}

impl Path<'_> {
    /// Adds the paths that `branch` leads to. The last one is followed first.
    fn take(mut self, branch: Branch, paths: &mut Vec<Self>) {
        match branch {
            Branch::Jump(Some(address)) => paths.push(Self { address, ..self }),
            Branch::Call(Some(address)) => {
                self.calls.push(self.address);
                paths.push(Self { address, ..self });
            }
            Branch::Return => {
                let address = self.calls.pop();
                paths.extend(address.map(|address| Self { address, ..self }));
            }
            Branch::Conditional {
                target: Some(address),
                likely,
            } => {
                let mut both = [self.clone(), self];
                both[usize::from(likely)].address = address;
                paths.extend(both);
            }
            Branch::Call(_) | Branch::Conditional { .. } => paths.push(self),
            Branch::Jump(None) | Branch::Stop => {}
        }
    }
}
