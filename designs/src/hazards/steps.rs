//! A stream, reduced to what it does to channels' queues and to descriptors.

use crate::dataflow::{Endpoint, RegisterFile};
use crate::registers::{ChannelStatus, RESET, Register, TASK_QUEUE_DEPTH, Task};
use crate::{Operation, Tile};

/// A task whose chain of descriptors has an end.
#[derive(Clone, Copy)]
pub(super) struct Push {
    /// A bit for each descriptor of the chain.
    pub(super) descriptors: u64,
    pub(super) words: u64,
    pub(super) token: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Step {
    Push(Endpoint, Push),
    /// A descriptor, by its number, is written or patched.
    Write(Tile, u8),
    /// A token of the channel is waited for.
    Wait(Endpoint),
    /// A poll or a reset leaves at most so many of the channel's tasks unfinished.
    AtMost(Endpoint, usize),
    /// Another image is loaded, or an operation that is not decoded may have done anything.
    Unknown,
}

/// The steps of `stream`, each with the number of its operation.
pub(super) fn of(configuration: &[Operation], stream: &[Operation]) -> Vec<(usize, Step)> {
    let mut registers = RegisterFile::new();
    configure(&mut registers, configuration);
    let mut steps = Vec::new();
    for (number, operation) in stream.iter().enumerate() {
        let mut note = |step| match (step, steps.last()) {
            (Step::Write(tile, id), Some(&(_, Step::Write(last_tile, last_id))))
                if (tile, id) == (last_tile, last_id) => {}
            _ => steps.push((number, step)),
        };
        match *operation {
            Operation::Patch { address, .. } => {
                if let Some(Register::Descriptor { id, .. }) = Register::at(address) {
                    note(Step::Write(address.tile(), id));
                }
            }
            Operation::MaskPoll {
                address,
                value,
                mask,
            } => {
                if let Some(Register::ChannelStatus(channel)) = Register::at(address) {
                    let endpoint = Endpoint::new(address.tile(), channel);
                    note(Step::AtMost(endpoint, unfinished_after_poll(value, mask)));
                }
            }
            Operation::LoadPdi {
                ref configuration, ..
            } => {
                configure(&mut registers, &configuration.operations);
                note(Step::Unknown);
            }
            Operation::Other { inert: false, .. } => note(Step::Unknown),
            _ => {}
        }
        for endpoint in Endpoint::awaited_by(operation).map_while(Result::ok) {
            note(Step::Wait(endpoint));
        }
        for (address, value, mask) in operation.writes() {
            let tile = address.tile();
            match registers.write(address, value, mask) {
                Some((Register::Descriptor { id, .. }, _)) => note(Step::Write(tile, id)),
                Some((Register::TaskQueue(channel), word)) => {
                    if let Some(push) = push(&registers, tile, Task::decode(tile.kind(), word)) {
                        note(Step::Push(Endpoint::new(tile, channel), push));
                    }
                }
                Some((Register::ChannelControl(channel), word)) if word & RESET != 0 => {
                    note(Step::AtMost(Endpoint::new(tile, channel), 0));
                }
                _ => {}
            }
        }
    }
    steps
}

fn configure(registers: &mut RegisterFile, configuration: &[Operation]) {
    for (address, value, mask) in configuration.iter().flat_map(Operation::writes) {
        registers.write(address, value, mask);
    }
}

/// `None` for a ring. It never ends, and designs rewrite one on purpose while it waits for a lock.
fn push(registers: &RegisterFile, tile: Tile, task: Task) -> Option<Push> {
    let mut push = Push {
        descriptors: 0,
        words: 0,
        token: task.token,
    };
    let mut goes_on = false;
    for link in registers.chain(tile, task.descriptor) {
        push.descriptors |= 1 << link.id;
        push.words += u64::from(link.descriptor.length) * (u64::from(task.repeat) + 1);
        goes_on = link.descriptor.valid && link.descriptor.next.is_some();
    }
    (!goes_on).then_some(push)
}

/// The most unfinished tasks that a channel can have while its status satisfies a poll.
fn unfinished_after_poll(value: u32, mask: u32) -> usize {
    let satisfies = |&tasks: &usize| {
        let status = ChannelStatus {
            descriptor: (tasks > 0).then_some(0),
            queued: tasks.saturating_sub(1) as u8,
            ..ChannelStatus::default()
        };
        let running = ChannelStatus {
            descriptor: Some(0),
            ..ChannelStatus::default()
        };
        (status.encode() ^ value) & mask & (running.encode() | ChannelStatus::QUEUED_MASK) == 0
    };
    let most = TASK_QUEUE_DEPTH + 1;
    (0..=most)
        .rfind(satisfies)
        .filter(|&tasks| tasks < most)
        .unwrap_or(usize::MAX)
}
