//! A reusable launch of a kernel, with its buffers.
//!
//! XRT aborts the process when a run is destroyed before XRT has seen it end, and the NPU driver
//! cannot cancel one. So a run dropped in flight is set aside whole, buffers and context included,
//! and released once it has ended.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::call::{Error, Object, Result, call};
use crate::{Argument, Buffer, Constant, Kernel, Memory, State, ffi};

/// Runs that were dropped in flight, and when, unless the driver had refused them. A static is
/// never dropped, so neither are they at exit.
static ABANDONED: Mutex<Vec<(Command, Option<Instant>)>> = Mutex::new(Vec::new());

/// Releases the abandoned runs that have ended since.
pub(crate) fn release_ended() {
    let mut abandoned = ABANDONED.lock().unwrap_or_else(PoisonError::into_inner);
    abandoned.retain(|(command, _)| !command.has_ended());
}

/// XRT's run and all that the device may touch while it is in flight, in the order of release.
#[derive(Debug)]
struct Command {
    object: Object,
    buffers: BTreeMap<usize, Buffer>,
    /// What stands in for some of those.
    substitutes: BTreeMap<usize, Constant>,
    kernel: Kernel,
}

impl Command {
    /// Asking is also how XRT comes to see that a command has ended.
    fn has_ended(&self) -> bool {
        let mut state = 0;
        // SAFETY: the object is a run.
        let asked =
            unsafe { call(|error| ffi::npu_xrt_run_state(self.object.raw(), &mut state, error)) };
        asked.is_ok() && !State(state).is_in_flight()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Idle,
    InFlight,
    /// The driver refused or dropped it. XRT may count the run as started, and a wait for it would
    /// never return.
    Refused,
}

/// A kernel's arguments, set once and launched any number of times.
#[derive(Debug)]
pub struct Run {
    command: ManuallyDrop<Command>,
    phase: Phase,
}

impl Run {
    /// A run with no argument set.
    pub fn new(kernel: &Kernel) -> Result<Self> {
        // SAFETY: the object is a kernel.
        let object = unsafe {
            Object::create(|out, error| ffi::npu_xrt_run_create(kernel.object.raw(), out, error))
        }?;
        Ok(Self {
            command: ManuallyDrop::new(Command {
                object,
                buffers: BTreeMap::new(),
                substitutes: BTreeMap::new(),
                kernel: kernel.clone(),
            }),
            phase: Phase::Idle,
        })
    }

    /// When the latest run that the device still has in flight was dropped.
    pub fn last_abandoned() -> Option<Instant> {
        release_ended();
        let abandoned = ABANDONED.lock().unwrap_or_else(PoisonError::into_inner);
        abandoned.iter().filter_map(|&(_, at)| at).max()
    }

    /// Sets a number, in the width that the xclbin declares.
    pub fn set_scalar(&mut self, position: usize, value: u64) -> Result<()> {
        self.require_idle()?;
        let Argument::Scalar { bytes } = self.command.kernel.argument(position)? else {
            return Err(Error::refused(format!(
                "argument {position} is a buffer, not a number"
            )));
        };
        let encoded = value.to_le_bytes();
        let fits = |(_, rest): &(_, &[u8])| rest.iter().all(|&byte| byte == 0);
        let Some((sent, _)) = encoded.split_at_checked(bytes).filter(fits) else {
            return Err(Error::refused(format!(
                "{value} cannot be sent as argument {position}, which has {bytes} bytes"
            )));
        };
        self.send(position, sent)
    }

    /// Sets a buffer argument to no buffer, as that of the instructions is beside an ELF.
    pub fn set_null(&mut self, position: usize) -> Result<()> {
        self.require_idle()?;
        if self.command.kernel.argument(position)? != Argument::Buffer {
            return Err(Error::refused(format!(
                "argument {position} is a number, not a buffer"
            )));
        }
        self.send(position, &[0; 8])
    }

    fn send(&mut self, position: usize, value: &[u8]) -> Result<()> {
        let (run, position, bytes) = (self.command.object.raw(), position as i32, value.len());
        // SAFETY: the object is an idle run, whose kernel has this position. XRT copies no more
        // bytes than the argument has.
        unsafe {
            call(|error| ffi::npu_xrt_run_set_scalar(run, position, value.as_ptr(), bytes, error))
        }
    }

    /// Allocates a buffer and makes it the argument at `position`, in place of any earlier one.
    pub fn allocate(&mut self, position: usize, bytes: usize, memory: Memory) -> Result<&Buffer> {
        self.require_idle()?;
        let command = &mut *self.command;
        let buffer = Buffer::new(&command.kernel, position, bytes, memory)?;
        let (run, object) = (command.object.raw(), buffer.object.raw());
        // SAFETY: the run is idle, and `Buffer::new` has found a buffer argument at this position.
        unsafe { call(|error| ffi::npu_xrt_run_set_buffer(run, position as i32, object, error)) }?;
        command.substitutes.remove(&position);
        Ok(command
            .buffers
            .entry(position)
            .insert_entry(buffer)
            .into_mut())
    }

    /// The buffer at `position`. It can be read while the run is in flight.
    pub fn buffer(&self, position: usize) -> Result<&Buffer> {
        let buffer = self.command.buffers.get(&position);
        buffer.ok_or_else(|| Error::refused(format!("no buffer is bound at position {position}")))
    }

    /// A buffer as large as the one at `position`, which starts with `bytes`.
    pub fn constant(&self, position: usize, bytes: &[u8]) -> Result<Constant> {
        let size = self.buffer(position)?.bytes;
        let buffer = Buffer::new(&self.command.kernel, position, size, Memory::HostOnly)?;
        buffer.write(0, bytes)?;
        Ok(Constant(buffer.into()))
    }

    /// Gives launches `constant` as the argument at `position`; with `None`, the run's own buffer.
    pub fn substitute(&mut self, position: usize, constant: Option<&Constant>) -> Result<()> {
        if self.command.substitutes.get(&position) == constant {
            return Ok(());
        }
        self.require_idle()?;
        let own = self.buffer(position)?;
        let buffer = constant.map_or(own, |constant| &constant.0);
        if buffer.bytes != own.bytes {
            return Err(Error::refused("the constant was made for another argument"));
        }
        let (run, object) = (self.command.object.raw(), buffer.object.raw());
        // SAFETY: the run is idle, and it has a buffer of this size at this position.
        unsafe { call(|error| ffi::npu_xrt_run_set_buffer(run, position as i32, object, error)) }?;
        match constant {
            Some(constant) => self.command.substitutes.insert(position, constant.clone()),
            None => self.command.substitutes.remove(&position),
        };
        Ok(())
    }

    /// Submits the command. After a failure here, the run cannot be used again.
    #[inline]
    pub fn start(&mut self) -> Result<()> {
        self.require_idle()?;
        self.phase = Phase::Refused;
        // SAFETY: the object is an idle run.
        unsafe { call(|error| ffi::npu_xrt_run_start(self.command.object.raw(), error)) }?;
        self.phase = Phase::InFlight;
        Ok(())
    }

    /// Waits for the command for up to `limit`, in whole milliseconds and at least one. Returns
    /// its state, which is still one in flight if the time ran out or a signal arrived.
    #[inline]
    pub fn wait(&mut self, limit: Duration) -> Result<State> {
        if self.phase != Phase::InFlight {
            return Err(Error::refused("no launch is in flight"));
        }
        // To XRT, zero means no limit.
        let milliseconds = limit.as_millis().clamp(1, i32::MAX as u128) as i32;
        let (run, mut state) = (self.command.object.raw(), 0);
        // SAFETY: the object is a run that was submitted.
        unsafe { call(|error| ffi::npu_xrt_run_wait(run, milliseconds, &mut state, error)) }?;
        if !State(state).is_in_flight() {
            self.phase = Phase::Idle;
        }
        Ok(State(state))
    }

    /// Notes that the driver has let go of the launch in flight without ending it, so that
    /// [`Self::last_abandoned`] need not count it. The run cannot be used again.
    pub fn write_off(&mut self) {
        self.phase = Phase::Refused;
    }

    #[inline]
    fn require_idle(&mut self) -> Result<()> {
        if self.phase == Phase::InFlight && self.command.has_ended() {
            self.phase = Phase::Idle;
        }
        match self.phase {
            Phase::Idle => Ok(()),
            Phase::InFlight => Err(Error::refused("the previous launch has not ended")),
            Phase::Refused => Err(Error::refused("the driver refused the previous launch")),
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let command = unsafe { ManuallyDrop::take(&mut self.command) };
        if self.phase != Phase::Idle && !command.has_ended() {
            let holds_device = self.phase == Phase::InFlight;
            let mut abandoned = ABANDONED.lock().unwrap_or_else(PoisonError::into_inner);
            abandoned.push((command, holds_device.then(Instant::now)));
        }
    }
}
