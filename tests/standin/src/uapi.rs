//! The driver's interface: `amdxdna_accel.h` in amd/xdna-driver, and Linux's `drm.h`.
//!
//! Requests are told apart by their low byte, since the size in the rest varies between releases.
//! A structure is declared up to the last field that the stand-in uses.

pub(crate) type Errno = i32;

pub(crate) const GEM_CLOSE: u8 = 0x09;
pub(crate) const CREATE_HWCTX: u8 = 0x40;
pub(crate) const DESTROY_HWCTX: u8 = 0x41;
pub(crate) const CONFIG_HWCTX: u8 = 0x42;
pub(crate) const CREATE_BO: u8 = 0x43;
pub(crate) const GET_BO_INFO: u8 = 0x44;
pub(crate) const SYNC_BO: u8 = 0x45;
pub(crate) const EXEC_CMD: u8 = 0x46;
pub(crate) const GET_INFO: u8 = 0x47;
pub(crate) const SYNCOBJ_DESTROY: u8 = 0xc0;
pub(crate) const SYNCOBJ_TIMELINE_WAIT: u8 = 0xca;

pub(crate) const BO_DATA: u32 = 1;
pub(crate) const BO_HEAP: u32 = 2;
pub(crate) const BO_IN_HEAP: u32 = 3;
pub(crate) const BO_COMMAND: u32 = 4;

pub(crate) const QUERY_AIE_METADATA: u32 = 1;
pub(crate) const GET_POWER_MODE: u32 = 9;
pub(crate) const POWER_MODE_TURBO: u8 = 4;

pub(crate) const SYNC_TO_DEVICE: u32 = 0;
pub(crate) const INVALID_ADDRESS: u64 = u64::MAX;

/// Command states, from XRT's `ert.h`.
pub(crate) const STATE_COMPLETED: u32 = 4;
pub(crate) const STATE_ERROR: u32 = 5;
pub(crate) const STATE_ABORT: u32 = 6;
pub(crate) const STATE_TIMEOUT: u32 = 8;

#[repr(C)]
pub(crate) struct CreateContext {
    _extensions_and_quality: [u64; 3],
    _queue_log_and_rate: [u32; 3],
    pub(crate) tiles: u32,
    _memory_and_doorbell: [u32; 2],
    pub(crate) handle: u32,
    pub(crate) syncobj: u32,
}

#[repr(C)]
pub(crate) struct ConfigContext {
    pub(crate) handle: u32,
    _parameter: u32,
    pub(crate) units: *const Units,
}

/// A count, and that many entries from `first` on.
#[repr(C)]
pub(crate) struct Units {
    pub(crate) count: u16,
    _pad: [u16; 3],
    pub(crate) first: Unit,
}

#[repr(C)]
pub(crate) struct Unit {
    pub(crate) pdi: u32,
    _function: [u8; 4],
}

#[repr(C)]
pub(crate) struct CreateBuffer {
    _flags_and_user_pages: [u64; 2],
    pub(crate) bytes: u64,
    pub(crate) kind: u32,
    pub(crate) handle: u32,
}

#[repr(C)]
pub(crate) struct BufferInfo {
    _extensions: [u64; 2],
    pub(crate) handle: u32,
    _pad: u32,
    pub(crate) map_offset: u64,
    _host_address: u64,
    pub(crate) device_address: u64,
}

#[repr(C)]
pub(crate) struct SyncBuffer {
    pub(crate) handle: u32,
    pub(crate) direction: u32,
    pub(crate) offset: u64,
    pub(crate) bytes: u64,
}

#[repr(C)]
pub(crate) struct Execute {
    _extensions: [u64; 2],
    pub(crate) context: u32,
    _kind: u32,
    pub(crate) command: u64,
    _buffers_and_counts: [u64; 2],
    pub(crate) sequence: u64,
}

#[repr(C)]
pub(crate) struct GetInfo {
    pub(crate) parameter: u32,
    pub(crate) bytes: u32,
    pub(crate) buffer: *mut u8,
}

#[repr(C)]
pub(crate) struct TimelineWait {
    pub(crate) syncobj: *const u32,
    pub(crate) point: *const u64,
    /// Nanoseconds of the monotonic clock.
    pub(crate) deadline: i64,
}
