//! Executes an instruction stream against the array.
//!
//! The stream runs ahead of the data, as it does on the chip, and its operations take no cycles.
//! Time passes only where it waits for a token, polls a register, meets a full queue or rewrites
//! a descriptor that is in use. So a stream that ends without waiting for C leaves C unwritten.

use designs::dataflow::grid::in_array;
use designs::dataflow::{Endpoint, Terminal};
use designs::registers::Register;
use designs::{Address, Operation, TileKind};

use crate::Failure;
use crate::array::Array;
use crate::buffers::Buffers;
use crate::watchdog::Watchdog;

/// The most cycles that the array runs on by itself before the host acts: some tens of
/// microseconds, as a host needs to hear of a launch's end.
const IDLE_CYCLES: u64 = 1 << 16;

/// One launch.
pub(crate) struct Sequencer<'a, 'b> {
    pub(crate) array: &'a mut Array,
    pub(crate) buffers: Buffers<'a, 'b>,
    pub(crate) watchdog: Watchdog<'a>,
    /// The channels that receive trace packets, which do not flow through the array here.
    pub(crate) trace_channels: &'a [Endpoint],
    /// The number of the operation in progress.
    pub(crate) position: usize,
}

impl Sequencer<'_, '_> {
    pub(crate) fn run(&mut self, operations: &[Operation]) -> Result<(), Failure> {
        for (position, operation) in operations.iter().enumerate() {
            self.position = position;
            match *operation {
                Operation::Wait { .. } => self.wait(operation)?,
                Operation::MaskPoll {
                    address,
                    value,
                    mask,
                } => self.poll(address, value, mask)?,
                Operation::LoadPdi {
                    id,
                    ref configuration,
                } => self.array.load_image(id, configuration),
                Operation::Patch { address, .. } => {
                    self.before_write(address)?;
                    self.array.apply(operation);
                }
                _ => {
                    for (address, value, mask) in operation.writes() {
                        if self.before_write(address)? {
                            self.array.write(address, value, mask);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Lets the shims finish the writes that the stream has not waited for, as far as they can.
    pub(crate) fn drain(&mut self) -> Result<(), Failure> {
        self.run_until(|array| Ok(!array.owes_output())).map(drop)
    }

    /// Lets the array run while the host does something else.
    pub(crate) fn idle(&mut self) -> Result<(), Failure> {
        let horizon = self.array.now() + IDLE_CYCLES;
        while self.tick(horizon)? {}
        Ok(())
    }

    fn tick(&mut self, horizon: u64) -> Result<bool, Failure> {
        self.watchdog.check(self.array)?;
        self.array.tick(&mut self.buffers, horizon)
    }

    /// Runs the array until `is_met`. False if it comes to a standstill first.
    fn run_until(
        &mut self,
        mut is_met: impl FnMut(&mut Array) -> Result<bool, Failure>,
    ) -> Result<bool, Failure> {
        self.array.catch_up();
        while !is_met(self.array)? {
            if !self.tick(u64::MAX)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// As [`Self::run_until`], for something that must happen and that `provider` brings about.
    fn require(
        &mut self,
        provider: Option<Terminal>,
        is_met: impl FnMut(&mut Array) -> Result<bool, Failure>,
        what: impl FnOnce(&mut Array) -> String,
    ) -> Result<(), Failure> {
        match self.run_until(is_met) {
            Ok(false) => {
                let what = what(self.array);
                let mut lines = vec![format!(
                    "operation {} of the instruction stream waits for {what}",
                    self.position
                )];
                lines.extend(
                    provider
                        .into_iter()
                        .flat_map(|first| self.array.who_waits(first)),
                );
                lines.extend(self.array.where_cores_stand());
                Err(Failure::Deadlock(lines))
            }
            // Other cores may loop with no harm, their work being over.
            Err(Failure::Spin { cycles, .. })
                if let Some(core) = provider.and_then(|first| self.array.awaited_runner(first)) =>
            {
                Err(Failure::Spin {
                    core,
                    position: self.array.position_of(core),
                    cycles,
                })
            }
            outcome => outcome.map(drop),
        }
    }

    fn wait(&mut self, operation: &Operation) -> Result<(), Failure> {
        Endpoint::awaited_by(operation)
            .map_while(Result::ok)
            .try_for_each(|endpoint| {
                self.require(
                    Some(Terminal::Channel(endpoint)),
                    |array| Ok(array.take_token(endpoint)),
                    |_| format!("a token from {endpoint}"),
                )
            })
    }

    fn poll(&mut self, address: Address, value: u32, mask: u32) -> Result<(), Failure> {
        let tile = address.tile();
        let writer = match Register::at(address) {
            Some(Register::ChannelStatus(channel)) => {
                Some(Terminal::Channel(Endpoint { tile, channel }))
            }
            _ => (tile.kind() == TileKind::Core).then_some(Terminal::Core(tile)),
        };
        let what = |array: &mut Array| {
            let found = array.read(address).unwrap_or(0) & mask;
            format!("the bits {mask:#x} at {address:?} to change from {found:#x} to {value:#x}")
        };
        self.require(
            writer,
            |array| Ok(array.read(address)? & mask == value),
            what,
        )
    }

    /// Lets the array catch up if a write to `address` needs that. False if it is to be skipped.
    fn before_write(&mut self, address: Address) -> Result<bool, Failure> {
        let tile = address.tile();
        match Register::at(address).filter(|_| in_array(tile)) {
            Some(Register::Descriptor { id, .. }) if self.array.is_in_use(tile, id) => {
                // Only the end of a task can free it.
                let mut tasks = self.array.meter.tasks;
                self.run_until(|array| {
                    let has_ended = std::mem::replace(&mut tasks, array.meter.tasks) != tasks;
                    Ok(has_ended && !array.is_in_use(tile, id))
                })?;
            }
            Some(Register::TaskQueue(channel)) => {
                let endpoint = Endpoint { tile, channel };
                if self.trace_channels.contains(&endpoint) {
                    return Ok(false);
                }
                if !self.array.has_room(endpoint) {
                    self.require(
                        Some(Terminal::Channel(endpoint)),
                        |array| Ok(array.has_room(endpoint)),
                        |_| format!("room in the queue of {endpoint}"),
                    )?;
                }
            }
            _ => {}
        }
        Ok(true)
    }
}
