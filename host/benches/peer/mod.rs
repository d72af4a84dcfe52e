//! Loads `launch_peer.cpp`, which `.ci/xrt bench` builds: the same work, done directly on XRT.

#![allow(unsafe_code)]
#![allow(dead_code, reason = "each benchmark times one of the two ways")]

use std::ffi::{CString, c_char, c_void};
use std::mem::transmute;
use std::time::Duration;

pub(crate) const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../designs/examples");
pub(crate) const BUFFER_BYTES: [usize; 5] = [1 << 19, 1 << 19, 1 << 20, 4, 4];

type Open = unsafe extern "C" fn(*const c_char, u32, *const usize) -> *mut c_void;
type Launch = unsafe extern "C" fn(*mut c_void) -> u64;
type Product = unsafe extern "C" fn(*mut c_void, *const i16, *const i16, *mut i32) -> u64;

/// The example design, loaded by the C++. It is never freed.
pub(crate) struct Peer {
    handle: *mut c_void,
    launch: Launch,
    product: Product,
}

impl Peer {
    /// For a stream of this many `words`.
    pub(crate) fn open(words: usize) -> Self {
        let rig = std::env::var("NPU_MATMUL_RIG").unwrap();
        let library = CString::new(format!("{rig}/peer.so")).unwrap();
        let xclbin = CString::new(format!("{EXAMPLES}/final.xclbin")).unwrap();
        // SAFETY: these are the types of the functions in launch_peer.cpp.
        unsafe {
            let library = libc::dlopen(library.as_ptr(), libc::RTLD_NOW);
            assert!(!library.is_null(), "the rig has no peer.so");
            let open: Open = transmute(libc::dlsym(library, c"peer_open".as_ptr()));
            let launch: Launch = transmute(libc::dlsym(library, c"peer_launch".as_ptr()));
            let product: Product = transmute(libc::dlsym(library, c"peer_product".as_ptr()));
            Self {
                handle: open(xclbin.as_ptr(), words as u32, BUFFER_BYTES.as_ptr()),
                launch,
                product,
            }
        }
    }

    pub(crate) fn launch(&mut self) -> Duration {
        // SAFETY: the handle is alive.
        completed(unsafe { (self.launch)(self.handle) })
    }

    pub(crate) fn product(&mut self, a: &[i16], b: &[i16], c: &mut [i32]) {
        let sizes = [size_of_val(a), size_of_val(b), size_of_val(c)];
        assert_eq!(sizes, BUFFER_BYTES[..3]);
        // SAFETY: the handle is alive, and each slice is as long as its buffer.
        completed(unsafe { (self.product)(self.handle, a.as_ptr(), b.as_ptr(), c.as_mut_ptr()) });
    }
}

fn completed(nanoseconds: u64) -> Duration {
    assert_ne!(nanoseconds, 0, "the peer's launch did not complete");
    Duration::from_nanos(nanoseconds)
}
