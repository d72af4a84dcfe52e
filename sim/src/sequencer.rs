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
}

impl Sequencer<'_, '_> {
    pub(crate) fn run(&mut self, operations: &[Operation]) -> Result<(), Failure> {
        for (position, operation) in operations.iter().enumerate() {
            match *operation {
                Operation::Wait { .. } => self.wait(position, operation)?,
                Operation::MaskPoll {
                    address,
                    value,
                    mask,
                } => self.poll(position, address, value, mask)?,
                Operation::LoadPdi {
                    id,
                    ref configuration,
                } => self.array.load_image(id, configuration),
                Operation::Patch { address, .. } => {
                    self.before_write(position, address)?;
                    self.array.apply(operation);
                }
                _ => {
                    for (address, value, mask) in operation.writes() {
                        if self.before_write(position, address)? {
                            self.array.write(address, value, mask);
                        }
                    }
                }
            }
        }
        Ok(())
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

    fn wait(&mut self, position: usize, operation: &Operation) -> Result<(), Failure> {
        for endpoint in Endpoint::awaited_by(operation).map_while(Result::ok) {
            if !self.run_until(|array| Ok(array.take_token(endpoint)))? {
                let what = format!("a token from {endpoint}");
                return Err(self.deadlock(position, &what, Some(Terminal::Channel(endpoint))));
            }
        }
        Ok(())
    }

    fn poll(
        &mut self,
        position: usize,
        address: Address,
        value: u32,
        mask: u32,
    ) -> Result<(), Failure> {
        if self.run_until(|array| Ok(array.read(address)? & mask == value))? {
            return Ok(());
        }
        let (tile, found) = (address.tile(), self.array.read(address)? & mask);
        let writer = match Register::at(address) {
            Some(Register::ChannelStatus(channel)) => {
                Some(Terminal::Channel(Endpoint { tile, channel }))
            }
            _ => (tile.kind() == TileKind::Core).then_some(Terminal::Core(tile)),
        };
        let what =
            format!("the bits {mask:#x} at {address:?} to change from {found:#x} to {value:#x}");
        Err(self.deadlock(position, &what, writer))
    }

    /// Lets the array catch up if a write to `address` needs that. False if it is to be skipped.
    fn before_write(&mut self, position: usize, address: Address) -> Result<bool, Failure> {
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
                if !self.array.has_room(endpoint)
                    && !self.run_until(|array| Ok(array.has_room(endpoint)))?
                {
                    let what = format!("room in the queue of {endpoint}");
                    return Err(self.deadlock(position, &what, Some(Terminal::Channel(endpoint))));
                }
            }
            _ => {}
        }
        Ok(true)
    }

    fn deadlock(&mut self, position: usize, what: &str, provider: Option<Terminal>) -> Failure {
        let mut lines = vec![format!(
            "operation {position} of the instruction stream waits for {what}"
        )];
        lines.extend(
            provider
                .into_iter()
                .flat_map(|first| self.array.who_waits(first)),
        );
        lines.extend(self.array.where_cores_stand());
        Failure::Deadlock(lines)
    }
}
