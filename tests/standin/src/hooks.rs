//! The C library's functions that the stand-in replaces. Each passes on what is not about an NPU.
//!
//! `open` and `ioctl` are variadic in C. On x86-64 and AArch64 Linux their last argument travels
//! as a fixed one would.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_ulong, c_void};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::script::{Fault, playing};
use crate::uapi::Errno;
use crate::{driver, machine};

/// Which descriptors are device files. Asking takes no lock, since the driver itself closes files.
static IS_DEVICE: [AtomicBool; 4096] = [const { AtomicBool::new(false) }; 4096];

fn is_device(descriptor: c_int) -> bool {
    let flag = IS_DEVICE.get(descriptor as usize);
    flag.is_some_and(|flag| flag.load(Ordering::Relaxed))
}

fn fail(errno: Errno) -> c_int {
    // SAFETY: the location is this thread's errno.
    unsafe { *libc::__errno_location() = errno };
    -1
}

/// # Safety
///
/// `path` is null or a C string.
unsafe fn inspect<T>(path: *const c_char, look: impl FnOnce(&CStr) -> Option<T>) -> Option<T> {
    // SAFETY: as the caller promises.
    (!path.is_null())
        .then(|| unsafe { CStr::from_ptr(path) })
        .and_then(look)
}

/// Defines functions that call the C library's own with the path redirected. One may first answer
/// for itself, with a function of the path.
macro_rules! redirected {
    ($(fn $name:ident($($folder:ident: c_int,)? [path] $(, $rest:ident: $type:ty)*) -> $result:ty
        $(, unless $answer:expr)?;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            $($folder: c_int,)? path: *const c_char $(, $rest: $type)*
        ) -> $result {
            // SAFETY: the caller keeps the C function's contract, and the next definition of this
            // symbol is that function.
            unsafe {
                $(if let Some(answer) = inspect(path, $answer) {
                    return answer;
                })?
                let replacement = inspect(path, machine::redirect);
                let path = replacement.as_deref().map_or(path, CStr::as_ptr);
                let name = concat!(stringify!($name), "\0");
                let next: unsafe extern "C" fn(
                    $($folder: c_int,)? *const c_char $(, $type)*
                ) -> $result = std::mem::transmute(libc::dlsym(libc::RTLD_NEXT, name.as_ptr().cast()));
                next($($folder,)? path $(, $rest)*)
            }
        }
    )*};
}

redirected! {
    fn open([path], flags: c_int, mode: c_uint) -> c_int, unless open_device;
    fn open64([path], flags: c_int, mode: c_uint) -> c_int, unless open_device;
    fn openat(folder: c_int, [path], flags: c_int, mode: c_uint) -> c_int;
    fn fopen([path], mode: *const c_char) -> *mut c_void;
    fn fopen64([path], mode: *const c_char) -> *mut c_void;
    fn opendir([path]) -> *mut c_void;
    fn stat([path], status: *mut c_void) -> c_int;
    fn stat64([path], status: *mut c_void) -> c_int;
    fn lstat([path], status: *mut c_void) -> c_int;
    fn statx(folder: c_int, [path], flags: c_int, mask: c_uint, status: *mut c_void) -> c_int;
    fn realpath([path], resolved: *mut c_char) -> *mut c_char,
        unless |path| machine::link_target(path).map(|target| hand_over(target, resolved));
}

/// Returns a path as `realpath` does: in the caller's buffer, or else in a new one.
unsafe fn hand_over(path: CString, buffer: *mut c_char) -> *mut c_char {
    // SAFETY: a buffer given to `realpath` holds PATH_MAX bytes.
    unsafe {
        match buffer.is_null() {
            true => libc::strdup(path.as_ptr()),
            false => libc::strcpy(buffer, path.as_ptr()),
        }
    }
}

/// A device file is one large sparse memory file, so that mapping a buffer just works.
fn open_device(path: &CStr) -> Option<c_int> {
    let target = machine::npu_at(path)?;
    if playing!(Fault::NoPermission) {
        return Some(fail(libc::EACCES));
    }
    force_driver_sync();
    // SAFETY: plain system calls on a new descriptor.
    let descriptor = unsafe {
        let descriptor = libc::memfd_create(c"stand-in NPU".as_ptr(), libc::MFD_CLOEXEC);
        assert_eq!(libc::ftruncate(descriptor, 1 << 42), 0);
        descriptor
    };
    driver::open(descriptor, target);
    IS_DEVICE[descriptor as usize].store(true, Ordering::Relaxed);
    Some(descriptor)
}

/// Makes XRT sync through an ioctl. Its usual cache flush would be invisible here.
fn force_driver_sync() {
    type Setter = unsafe extern "C" fn(*const c_char, *const c_char) -> c_int;
    static DONE: AtomicBool = AtomicBool::new(false);
    // SAFETY: this is the function's type in `xrt_ini.h`; it is absent until XRT is loaded.
    unsafe {
        let found = libc::dlsym(libc::RTLD_DEFAULT, c"xrtIniStringSet".as_ptr());
        if let Some(set) = std::mem::transmute::<*mut c_void, Option<Setter>>(found)
            && !DONE.swap(true, Ordering::Relaxed)
        {
            assert_eq!(
                set(c"Debug.force_driver_sync".as_ptr(), c"true".as_ptr()),
                0
            );
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn close(descriptor: c_int) -> c_int {
    if is_device(descriptor) {
        IS_DEVICE[descriptor as usize].store(false, Ordering::Relaxed);
        driver::close(descriptor);
    }
    // SAFETY: the caller keeps the C function's contract.
    unsafe { libc::syscall(libc::SYS_close, descriptor) as c_int }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(descriptor: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    // SAFETY: the caller passes the structure that the request calls for.
    unsafe {
        if !is_device(descriptor) {
            return libc::syscall(libc::SYS_ioctl, descriptor, request, argument) as c_int;
        }
        driver::ioctl(descriptor, request as u8, argument).map_or_else(fail, |()| 0)
    }
}

/// The device learns here where each buffer is: a launch names buffers by their addresses.
#[unsafe(no_mangle)]
unsafe extern "C" fn mmap(
    hint: *mut c_void,
    bytes: usize,
    protection: c_int,
    mut flags: c_int,
    descriptor: c_int,
    offset: i64,
) -> *mut c_void {
    let is_device = is_device(descriptor);
    if is_device && playing!(Fault::MemlockBuffers) && driver::is_data(descriptor, offset as u64) {
        fail(libc::EAGAIN);
        return libc::MAP_FAILED;
    }
    if is_device && !playing!(Fault::Memlock) {
        flags &= !libc::MAP_LOCKED;
    }
    let (protection, flags, file) = (protection as i64, flags as i64, descriptor as i64);
    // SAFETY: the caller keeps the C function's contract.
    let address =
        unsafe { libc::syscall(libc::SYS_mmap, hint, bytes, protection, flags, file, offset) };
    if is_device && address != -1 {
        driver::mapped(descriptor, offset as u64, address as usize);
    }
    address as *mut c_void
}
