//! Steps in the compact form that the interpreter takes.

use super::registers::Place;
use super::step::{Action, Shortcut, Step};

/// A [`Step`] in few bytes.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
pub(super) struct Op {
    pub(super) kind: Kind,
    pub(super) bank: u16,
    /// Of its first output.
    pub(super) size: u16,
    pub(super) immediate: i32,
    /// Of its first input.
    pub(super) input_size: u16,
    /// All ones, or zero if the offset only steps the pointer.
    pub(super) offset_mask: u32,
    pub(super) outputs: [u16; 2],
    pub(super) inputs: [u16; 6],
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    /// Left to the step itself.
    Other,
    Copy4,
    Copy32,
    Copy64,
    Copy128,
    Copy256,
    Add,
    AddWithCarry,
    MultiplyAdd,
    LoadI8,
    LoadU8,
    LoadI16,
    LoadU16,
    Load4,
    Load32,
    Load64,
    Store4,
    Store32,
    Store64,
    Integers,
    Floats,
    Blocks,
    Shuffle,
    Widen,
    Narrow,
}

impl Op {
    pub(super) fn new(step: &Step, optimise: bool) -> Self {
        let at = |places: &[Place], index: usize| places.get(index).map_or(0, |place| place.at);
        let size = step.outputs.first().map_or(0, |output| output.size);
        let mut op = Self {
            kind: Kind::Other,
            bank: step.bank,
            size,
            immediate: 0,
            input_size: step.inputs.first().map_or(0, |input| input.size),
            offset_mask: 0,
            outputs: std::array::from_fn(|index| at(&step.outputs, index)),
            inputs: std::array::from_fn(|index| at(&step.inputs, index)),
        };
        match step.action {
            Action::Load(access) | Action::Store(access) => {
                op.immediate = access.immediate;
                op.offset_mask = if access.stepping { 0 } else { u32::MAX };
                op.outputs[1] = step.stepped_pointer().at;
            }
            Action::Add(immediate) | Action::Call(_, Shortcut::AddWithCarry(immediate)) => {
                op.immediate = immediate;
            }
            Action::Call(_, Shortcut::Shuffle { modes }) => op.immediate = modes as i32,
            _ => {}
        }
        op.kind = match step.action {
            _ if !optimise => Kind::Other,
            Action::Copy => match size {
                4 => Kind::Copy4,
                32 => Kind::Copy32,
                64 => Kind::Copy64,
                128 => Kind::Copy128,
                256 => Kind::Copy256,
                _ => Kind::Other,
            },
            Action::Add(_) => Kind::Add,
            Action::Load(access) => match (access.bytes, access.signed) {
                (1, true) => Kind::LoadI8,
                (1, false) => Kind::LoadU8,
                (2, true) => Kind::LoadI16,
                (2, false) => Kind::LoadU16,
                (4, _) => Kind::Load4,
                (32, _) => Kind::Load32,
                (64, _) => Kind::Load64,
                _ => Kind::Other,
            },
            Action::Store(access) => match access.bytes {
                4 => Kind::Store4,
                32 => Kind::Store32,
                64 => Kind::Store64,
                _ => Kind::Other,
            },
            Action::Call(_, shortcut) => match shortcut {
                Shortcut::None => Kind::Other,
                Shortcut::AddWithCarry(_) => Kind::AddWithCarry,
                Shortcut::MultiplyAdd => Kind::MultiplyAdd,
                Shortcut::Integers => Kind::Integers,
                Shortcut::Floats => Kind::Floats,
                Shortcut::Blocks => Kind::Blocks,
                Shortcut::Shuffle { .. } => Kind::Shuffle,
                Shortcut::Widen => Kind::Widen,
                Shortcut::Narrow => Kind::Narrow,
            },
        };
        op
    }
}
