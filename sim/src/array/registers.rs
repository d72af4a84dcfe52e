//! What reading and writing the array's registers does.

use designs::dataflow::grid::in_array;
use designs::dataflow::{Endpoint, RegisterFile};
use designs::registers::{CORE_DONE, RESET, Register, Task};
use designs::{Address, Configuration, Operation, TileKind};

use super::Array;
use super::locks::Locks;
use super::memory::{Memory, core_index};
use super::switches::Switches;
use crate::Failure;

impl Array {
    /// Performs an operation's writes and patch at once, with nothing moving in between.
    pub(crate) fn apply(&mut self, operation: &Operation) {
        self.registers.patch(operation);
        for (address, value, mask) in operation.writes() {
            self.write(address, value, mask);
        }
    }

    /// Resets all but the data memories and applies `configuration`, unless it is the image that
    /// was loaded last, which the firmware skips.
    pub(crate) fn load_image(&mut self, id: u16, configuration: &Configuration) {
        if self.image.replace(id) == Some(id) {
            return;
        }
        for endpoint in std::mem::take(&mut self.started) {
            self.reset_channel(endpoint);
        }
        self.erase_cores();
        self.clock.cancel_all();
        self.kicked.clear();
        (self.registers, self.locks, self.switches) =
            (RegisterFile::new(), Locks::new(), Switches::new());
        configuration
            .operations
            .iter()
            .for_each(|operation| self.apply(operation));
    }

    /// Sets the bits of `mask`.
    pub(crate) fn write(&mut self, address: Address, value: u32, mask: u32) {
        let Some((register, merged)) = self.registers.write(address, value, mask) else {
            return;
        };
        let tile = address.tile();
        let merge =
            |word: &mut [u8; 4]| *word = (u32::from_le_bytes(*word) & !mask | merged).to_le_bytes();
        match register {
            Register::Memory(word) => {
                merge(&mut self.memory.words()[Memory::start_of(tile) + word as usize])
            }
            Register::Program(word) => {
                self.cores[core_index(tile)].edit_program(word as usize, merge)
            }
            Register::Lock(id) => self.set_lock(tile, id, merged, mask),
            Register::TaskQueue(channel) => {
                self.enqueue(
                    Endpoint { tile, channel },
                    Task::decode(tile.kind(), merged),
                );
            }
            Register::ChannelControl(channel)
                if tile.kind() != TileKind::Shim && merged & RESET != 0 =>
            {
                self.reset_channel(Endpoint { tile, channel });
            }
            Register::CoreControl => self.control_core(core_index(tile), value & mask & RESET != 0),
            _ => self.switches.changed |= register.sets_routes(),
        }
    }

    /// The value of a register. Fails for one that the simulator keeps no value of.
    pub(crate) fn read(&mut self, address: Address) -> Result<u32, Failure> {
        let tile = address.tile();
        Ok(match Register::at(address).filter(|_| in_array(tile)) {
            Some(Register::Memory(word)) => {
                u32::from_le_bytes(self.memory.words()[Memory::start_of(tile) + word as usize])
            }
            Some(Register::Lock(id)) => self.lock_value(tile, id).into(),
            Some(Register::ChannelStatus(channel)) => {
                self.channel_status(Endpoint { tile, channel }).encode()
            }
            Some(Register::CoreStatus) => {
                let is_done = self.cores[core_index(tile)].is_done();
                self.registers.stored(tile, Register::CoreControl)
                    | if is_done { CORE_DONE } else { 0 }
            }
            None
            | Some(Register::Program(_) | Register::ChannelControl(_) | Register::TaskQueue(_)) => {
                return Err(Failure::Unmodelled(format!(
                    "it reads the register at {address:?}, whose value is not simulated"
                )));
            }
            Some(register) => self.registers.stored(tile, register),
        })
    }
}
