//! Buffers. Each has two copies: the host's mapping, and what the device sees.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::uapi::{self, Errno};

/// Where the heap lies in the device's address space, and how its buffers are aligned.
const HEAP_ADDRESS: u64 = 0x400_0000;
const HEAP_ALIGNMENT: u64 = 32 << 10;

pub(crate) struct Buffer {
    pub(crate) kind: u32,
    /// The offset in the device file, or for a part of the heap, in the heap.
    offset: u64,
    bytes: u64,
    /// Where XRT has mapped it; 0 until then.
    host_address: usize,
    /// Empty for the heap itself. The kernel driver reads a command in place, but XRT also keeps an
    /// ELF's control packets in buffers of that kind.
    pub(crate) device_copy: Vec<u8>,
}

impl Buffer {
    /// The address by which a command names it: the NPU shares the process's address space.
    fn address(&self) -> u64 {
        match self.kind {
            uapi::BO_IN_HEAP => HEAP_ADDRESS + self.offset,
            _ => self.host_address as u64,
        }
    }

    /// The offset to map and the device address, as GET_BO_INFO gives them.
    pub(crate) fn placement(&self) -> (u64, u64) {
        match self.kind {
            uapi::BO_HEAP => (self.offset, HEAP_ADDRESS),
            uapi::BO_IN_HEAP => (uapi::INVALID_ADDRESS, self.address()),
            _ => (self.offset, uapi::INVALID_ADDRESS),
        }
    }

    /// Copies a range between the two copies, and returns it as it now is on the receiving side.
    pub(crate) fn sync(&mut self, request: &uapi::SyncBuffer) -> Result<&mut [u8], Errno> {
        let (offset, bytes) = (request.offset as usize, request.bytes as usize);
        let device = self.device_copy.get_mut(offset..offset + bytes);
        let device = device.ok_or(libc::EINVAL)?;
        // SAFETY: XRT keeps the whole buffer mapped, and the thread that owns it is in this call.
        let host = unsafe {
            std::slice::from_raw_parts_mut((self.host_address + offset) as *mut u8, bytes)
        };
        let (to, from) = match request.direction {
            uapi::SYNC_TO_DEVICE => (device, host),
            _ => (host, device),
        };
        to.copy_from_slice(from);
        Ok(to)
    }

    /// The words of a command packet.
    fn packet(&self) -> &[AtomicU32] {
        assert_eq!(self.kind, uapi::BO_COMMAND);
        // SAFETY: XRT keeps a command mapped for as long as its handle is open.
        unsafe {
            std::slice::from_raw_parts(self.host_address as *const _, self.bytes as usize / 4)
        }
    }

    /// A command's opcode and what follows its header.
    pub(crate) fn command(&self) -> (u32, Vec<u8>) {
        let packet = self.packet();
        let header = packet[0].load(Ordering::Acquire);
        let words = packet[1..].iter().take((header >> 12 & 0x7ff) as usize);
        let payload = words.flat_map(|word| word.load(Ordering::Relaxed).to_le_bytes());
        (header >> 23 & 0x1f, payload.collect())
    }

    /// Writes a command's state, which is the low four bits of its header.
    pub(crate) fn set_state(&self, state: u32) {
        let header = &self.packet()[0];
        header.store(
            header.load(Ordering::Relaxed) & !0xf | state & 0xf,
            Ordering::Release,
        );
    }
}

/// The buffers of one open device file.
#[derive(Default)]
pub(crate) struct Memory {
    buffers: BTreeMap<u32, Buffer>,
    /// Also the last handle given out.
    pub(crate) created: u32,
    file_bytes: u64,
}

impl Memory {
    pub(crate) fn create(&mut self, kind: u32, bytes: u64) -> Result<u32, Errno> {
        let (offset, host_address) = if kind == uapi::BO_IN_HEAP {
            self.carve(bytes)?
        } else {
            let offset = self.file_bytes;
            self.file_bytes += bytes.next_multiple_of(4096);
            (offset, 0)
        };
        let device_copy = match kind {
            uapi::BO_DATA | uapi::BO_COMMAND => vec![0; bytes as usize],
            // Nothing clears the heap between its users.
            uapi::BO_IN_HEAP => vec![0xa5; bytes as usize],
            _ => Vec::new(),
        };
        self.created += 1;
        let buffer = Buffer {
            kind,
            offset,
            bytes,
            host_address,
            device_copy,
        };
        self.buffers.insert(self.created, buffer);
        Ok(self.created)
    }

    /// Finds room after the last buffer in the heap. Returns its offset and host address.
    fn carve(&self, bytes: u64) -> Result<(u64, usize), Errno> {
        let of_kind = |kind| self.buffers.values().filter(move |it| it.kind == kind);
        let heap = of_kind(uapi::BO_HEAP).next().ok_or(libc::EINVAL)?;
        let end = of_kind(uapi::BO_IN_HEAP)
            .map(|it| it.offset + it.bytes)
            .max();
        let offset = end.unwrap_or(0).next_multiple_of(HEAP_ALIGNMENT);
        if offset + bytes > heap.bytes {
            return Err(libc::ENOMEM);
        }
        Ok((offset, heap.host_address + offset as usize))
    }

    pub(crate) fn get(&mut self, handle: u32) -> Result<&mut Buffer, Errno> {
        self.buffers.get_mut(&handle).ok_or(libc::ENOENT)
    }

    pub(crate) fn destroy(&mut self, handle: u32) -> Result<(), Errno> {
        self.buffers.remove(&handle).map(drop).ok_or(libc::ENOENT)
    }

    pub(crate) fn count(&self) -> usize {
        self.buffers.len()
    }

    /// The buffer at this offset of the device file.
    pub(crate) fn in_file(&mut self, offset: u64) -> Option<&mut Buffer> {
        let mut buffers = self.buffers.values_mut();
        buffers.find(|buffer| buffer.placement().0 == offset)
    }

    pub(crate) fn mapped(&mut self, offset: u64, address: usize) {
        if let Some(buffer) = self.in_file(offset) {
            buffer.host_address = address;
        }
    }

    /// The handle of the buffer in which `address` lies, and how far into it.
    pub(crate) fn holding(&self, address: u64) -> Option<(u32, u64)> {
        self.buffers.iter().find_map(|(&handle, buffer)| {
            let inside = address.checked_sub(buffer.address())?;
            (inside < buffer.device_copy.len() as u64).then_some((handle, inside))
        })
    }

    /// The handle of the buffer of this kind that starts at `address`.
    pub(crate) fn find(&self, kind: u32, address: u64) -> Option<u32> {
        let mut buffers = self.buffers.iter();
        let found = buffers.find(|(_, it)| it.kind == kind && it.address() == address);
        found.map(|(&handle, _)| handle)
    }
}
