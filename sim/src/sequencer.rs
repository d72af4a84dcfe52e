//! Executes an instruction stream against the array.
//!
//! The stream runs ahead of the data, as it does on the chip. The array catches up only where the
//! stream waits for a token, meets a full queue or rewrites a descriptor that is in use. So a
//! stream that ends without waiting for C leaves C unwritten.

use std::time::Instant;

use designs::dataflow::Endpoint;
use designs::dataflow::grid::in_array;
use designs::registers::Register;
use designs::{Address, Operation};

use crate::Failure;
use crate::array::Array;
use crate::buffers::Buffers;
use crate::processor::MatmulCore;

/// What ends a launch early.
#[derive(Clone, Copy, Default)]
pub struct Limits<'a> {
    /// The launch fails with [`Failure::Timeout`] once this has passed.
    pub deadline: Option<Instant>,
    /// The launch fails with [`Failure::Cancelled`] once this returns true. It is asked often.
    pub cancel: Option<&'a (dyn Fn() -> bool + Sync)>,
}

impl Limits<'_> {
    fn check(&self) -> Result<(), Failure> {
        if self.cancel.is_some_and(|is_cancelled| is_cancelled()) {
            Err(Failure::Cancelled)
        } else if self
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
        {
            Err(Failure::Timeout)
        } else {
            Ok(())
        }
    }
}

/// One launch.
pub(crate) struct Sequencer<'a, 'b> {
    pub(crate) array: &'a mut Array,
    pub(crate) cores: &'a mut [MatmulCore],
    pub(crate) buffers: Buffers<'a, 'b>,
    pub(crate) limits: Limits<'a>,
    /// The most [`Array::work`] that the launch may take.
    pub(crate) work_limit: u64,
    /// The channels that receive trace packets, which do not flow through the array here.
    pub(crate) trace_channels: &'a [Endpoint],
}

impl Sequencer<'_, '_> {
    pub(crate) fn run(&mut self, operations: &[Operation]) -> Result<(), Failure> {
        self.array.work = 0;
        for (position, operation) in operations.iter().enumerate() {
            match operation {
                Operation::Wait { .. } => self.wait(position, operation)?,
                Operation::Patch { address, .. } => {
                    self.before_write(position, *address)?;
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

    fn wait(&mut self, position: usize, operation: &Operation) -> Result<(), Failure> {
        self.settle()?;
        for endpoint in Endpoint::awaited_by(operation).map_while(Result::ok) {
            if !self.array.take_token(endpoint) {
                return Err(self.deadlock(position, "a token from", endpoint));
            }
        }
        Ok(())
    }

    /// Lets the array catch up if a write to `address` needs that. False if it is to be skipped.
    fn before_write(&mut self, position: usize, address: Address) -> Result<bool, Failure> {
        let tile = address.tile();
        match Register::at(address).filter(|_| in_array(tile)) {
            Some(Register::Descriptor { id, .. }) if self.array.is_in_use(tile, id) => {
                self.settle()?
            }
            Some(Register::TaskQueue(channel)) => {
                let endpoint = Endpoint { tile, channel };
                if self.trace_channels.contains(&endpoint) {
                    return Ok(false);
                }
                if !self.array.has_room(endpoint) {
                    self.settle()?;
                }
                if !self.array.has_room(endpoint) {
                    return Err(self.deadlock(position, "room in the queue of", endpoint));
                }
            }
            _ => {}
        }
        Ok(true)
    }

    /// Runs the array until nothing can move.
    fn settle(&mut self) -> Result<(), Failure> {
        loop {
            self.limits.check()?;
            if self.array.work > self.work_limit {
                return Err(Failure::Runaway {
                    limit: self.work_limit,
                });
            }
            if !self.array.sweep(&mut self.buffers, self.cores)? {
                return Ok(());
            }
        }
    }

    fn deadlock(&self, position: usize, what: &str, endpoint: Endpoint) -> Failure {
        let first =
            format!("operation {position} of the instruction stream waits for {what} {endpoint}");
        Failure::Deadlock([vec![first], self.array.who_waits(endpoint, self.cores)].concat())
    }
}
