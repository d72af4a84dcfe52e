//! The kernel driver: what each open device file holds, and the ioctls on it.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::{Mutex, MutexGuard, Once};
use std::time::Duration;

use designs::Target;

use crate::firmware::Context;
use crate::memory::Memory;
use crate::script::{Fault, playing};
use crate::uapi::{self, Errno};
use crate::{journal, queue};

const CORE_ROWS: u16 = 4;

/// The fewest contexts that a real NPU offers.
const MAX_CONTEXTS: usize = 6;

pub(crate) struct Driver {
    pub(crate) clients: BTreeMap<c_int, Client>,
    /// Launches submitted by this process.
    pub(crate) launches: u64,
    pub(crate) unplugged: bool,
}

/// One open device file.
pub(crate) struct Client {
    target: Target,
    pub(crate) memory: Memory,
    /// A context's handle is also that of its sync object.
    pub(crate) contexts: BTreeMap<u32, Context>,
    last_context: u32,
}

pub(crate) fn lock() -> MutexGuard<'static, Driver> {
    static DRIVER: Mutex<Driver> = Mutex::new(Driver {
        clients: BTreeMap::new(),
        launches: 0,
        unplugged: false,
    });
    DRIVER.lock().expect("the stand-in has not panicked")
}

impl Driver {
    pub(crate) fn client(&mut self, descriptor: c_int) -> &mut Client {
        self.clients
            .get_mut(&descriptor)
            .expect("an open device file")
    }
}

pub(crate) fn open(descriptor: c_int, target: Target) {
    let client = Client {
        target,
        memory: Memory::default(),
        contexts: BTreeMap::new(),
        last_context: 0,
    };
    lock().clients.insert(descriptor, client);
}

pub(crate) fn close(descriptor: c_int) {
    if let Some(client) = lock().clients.remove(&descriptor) {
        let (buffers, contexts) = (client.memory.count(), client.contexts.len());
        journal::note(format_args!("close buffers={buffers} contexts={contexts}"));
    }
}

pub(crate) fn mapped(descriptor: c_int, offset: u64, address: usize) {
    lock().client(descriptor).memory.mapped(offset, address);
}

pub(crate) fn is_data(descriptor: c_int, offset: u64) -> bool {
    let mut driver = lock();
    let buffer = driver.client(descriptor).memory.in_file(offset);
    buffer.is_some_and(|buffer| buffer.kind == uapi::BO_DATA)
}

/// # Safety
///
/// `argument` points to the structure that `request` calls for, with valid pointers inside.
pub(crate) unsafe fn ioctl(
    descriptor: c_int,
    request: u8,
    argument: *mut c_void,
) -> Result<(), Errno> {
    let mut driver = lock();
    // A sync stands for a cache flush, which needs no device.
    if driver.unplugged && request != uapi::SYNC_BO {
        return Err(libc::ENODEV);
    }
    let launches = driver.launches;
    let client = driver.client(descriptor);
    // SAFETY: as the caller promises.
    unsafe {
        match request {
            uapi::CREATE_BO => {
                let request = &mut *argument.cast::<uapi::CreateBuffer>();
                request.handle = client.memory.create(request.kind, request.bytes)?;
            }
            uapi::GET_BO_INFO => {
                let info = &mut *argument.cast::<uapi::BufferInfo>();
                (info.map_offset, info.device_address) =
                    client.memory.get(info.handle)?.placement();
            }
            uapi::SYNC_BO => client.sync(&*argument.cast(), launches)?,
            uapi::GEM_CLOSE if playing!(Fault::NoFree) => return Err(libc::EIO),
            uapi::GEM_CLOSE => client.memory.destroy(*argument.cast())?,
            uapi::GET_INFO => {
                let query = &*argument.cast::<uapi::GetInfo>();
                let answer = std::slice::from_raw_parts_mut(query.buffer, query.bytes as usize);
                client.describe(query.parameter, answer)?;
            }
            uapi::CREATE_HWCTX => client.create_context(&mut *argument.cast())?,
            uapi::CONFIG_HWCTX => {
                let request = &*argument.cast::<uapi::ConfigContext>();
                let (first, count) = (&raw const (*request.units).first, (*request.units).count);
                let units = std::slice::from_raw_parts(first, count.into());
                let context = client
                    .contexts
                    .get_mut(&request.handle)
                    .ok_or(libc::EINVAL)?;
                context.pdis = units.iter().map(|unit| unit.pdi).collect();
            }
            uapi::DESTROY_HWCTX => {
                client
                    .contexts
                    .remove(&*argument.cast())
                    .ok_or(libc::EINVAL)?;
            }
            uapi::SYNCOBJ_DESTROY => {}
            uapi::EXEC_CMD => queue::submit(&mut driver, descriptor, &mut *argument.cast())?,
            uapi::SYNCOBJ_TIMELINE_WAIT => {
                let wait = &*argument.cast::<uapi::TimelineWait>();
                queue::wait(
                    driver,
                    descriptor,
                    *wait.syncobj,
                    *wait.point,
                    wait.deadline,
                )?;
            }
            _ => return Err(libc::EOPNOTSUPP),
        }
    }
    Ok(())
}

impl Client {
    fn columns(&self) -> u16 {
        match self.target {
            Target::Npu1 => 5,
            Target::Npu2 => 8,
        }
    }

    fn describe(&self, parameter: u32, answer: &mut [u8]) -> Result<(), Errno> {
        answer.fill(0);
        match parameter {
            uapi::QUERY_AIE_METADATA => {
                answer[4..6].copy_from_slice(&self.columns().to_le_bytes());
                answer[16..18].copy_from_slice(&CORE_ROWS.to_le_bytes());
            }
            uapi::GET_POWER_MODE => answer[0] = uapi::POWER_MODE_TURBO,
            _ => return Err(libc::EOPNOTSUPP),
        }
        Ok(())
    }

    fn create_context(&mut self, request: &mut uapi::CreateContext) -> Result<(), Errno> {
        if request.tiles > u32::from(self.columns() * CORE_ROWS) {
            return Err(libc::EINVAL);
        }
        if playing!(Fault::NoContext) || self.contexts.len() == MAX_CONTEXTS {
            return Err(libc::EBUSY);
        }
        self.last_context += 1;
        (request.handle, request.syncobj) = (self.last_context, self.last_context);
        self.contexts
            .insert(request.handle, Context::new(self.target));
        Ok(())
    }

    fn sync(&mut self, request: &uapi::SyncBuffer, launches: u64) -> Result<(), Errno> {
        let buffer = self.memory.get(request.handle)?;
        let to_device = request.direction == uapi::SYNC_TO_DEVICE;
        let lost = match (buffer.kind, to_device) {
            (uapi::BO_DATA, true) => playing!(Fault::LoseWrites(from) if launches >= from),
            // XRT syncs the PDIs itself, before it configures their context.
            (_, true) => {
                playing!(Fault::LoseInstructions)
                    && self.contexts.values().all(|it| !it.pdis.is_empty())
            }
            (_, false) => playing!(Fault::LoseReads),
        };
        if lost {
            return Ok(());
        }
        if playing!(Fault::Doze) && launches == 1 && !to_device {
            static PAUSE: Once = Once::new();
            PAUSE.call_once(|| std::thread::sleep(Duration::from_millis(5100)));
        }
        let synced = buffer.sync(request)?;
        if !to_device {
            for context in self.contexts.values_mut() {
                context.after_read(request.handle, request.offset as usize, synced);
            }
        }
        Ok(())
    }
}
