//! The host's cost of one launch, against the C++ host's way, on the real XRT over a stand-in that
//! completes at once. No system call or device time is in either figure. Run `.ci/xrt bench`.
//!
//! Run as a test, it only checks that our launch allocates nothing.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_void};
use std::mem::transmute;
use std::path::Path;
use std::time::Duration;

use measure::stats::Stats;
use npu_matmul_host::Design;
use npu_matmul_host::run::{Launch, Npu, XrtDevice};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../designs/examples");
const BUFFER_BYTES: [usize; 5] = [1 << 19, 1 << 19, 1 << 20, 4, 4];

/// The two ways take turns, so that both meet the same machine.
const ROUNDS: usize = 200;
const LAUNCHES: usize = 500;

/// Loads `launch_peer.cpp`, and returns what makes one of its launches.
fn peer(library: &Path, xclbin: &str, words: usize) -> impl FnMut() -> Duration + use<> {
    type Open = unsafe extern "C" fn(*const c_char, u32, *const usize) -> *mut c_void;
    type LaunchOnce = unsafe extern "C" fn(*mut c_void) -> u64;
    let library = CString::new(library.to_str().unwrap()).unwrap();
    let xclbin = CString::new(xclbin).unwrap();
    // SAFETY: these are the types of the two functions in launch_peer.cpp.
    let (peer, launch) = unsafe {
        let library = libc::dlopen(library.as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null(), "the rig has no peer.so");
        let open: Open = transmute(libc::dlsym(library, c"peer_open".as_ptr()));
        let launch: LaunchOnce = transmute(libc::dlsym(library, c"peer_launch".as_ptr()));
        (
            open(xclbin.as_ptr(), words as u32, BUFFER_BYTES.as_ptr()),
            launch,
        )
    };
    move || {
        // SAFETY: the peer is never freed.
        let nanoseconds = unsafe { launch(peer) };
        assert_ne!(nanoseconds, 0, "the peer's launch did not complete");
        Duration::from_nanos(nanoseconds)
    }
}

fn main() {
    let (Some(rig), Ok("instant")) = (
        std::env::var_os("NPU_MATMUL_RIG"),
        std::env::var("STANDIN_FAULT").as_deref(),
    ) else {
        println!("launch: not measured; it needs the real XRT, so run `.ci/xrt bench`");
        return;
    };
    let xclbin = format!("{EXAMPLES}/final.xclbin");
    let design = Design::open(&xclbin, format!("{EXAMPLES}/insts.txt")).unwrap();
    let mut npu = XrtDevice::open(0)
        .unwrap()
        .load(&design, &BUFFER_BYTES)
        .unwrap();
    let mut ours = || match npu.launch(Duration::from_secs(10), &()).unwrap() {
        Launch::Completed(time) => time,
        Launch::Unfinished(launch) => panic!("{launch:?}"),
    };

    let before = instruments::allocations();
    assert_ne!(before, 0, "the counter counts");
    (0..LAUNCHES).for_each(|_| _ = ours());
    assert_eq!(instruments::allocations(), before);
    println!("{LAUNCHES} launches made no allocation outside XRT");
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }

    let mut theirs = peer(
        &Path::new(&rig).join("peer.so"),
        &xclbin,
        design.stream().words().len(),
    );
    let mut samples_us = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        let ways: [&mut dyn FnMut() -> Duration; 2] = [&mut ours, &mut theirs];
        for (way, samples) in ways.into_iter().zip(&mut samples_us) {
            samples.extend((0..LAUNCHES).map(|_| way().as_secs_f64() * 1e6));
        }
    }
    let [ours, theirs] = samples_us.map(|samples| Stats::of(&samples).unwrap().median_us);
    println!("median of {} launches each", ROUNDS * LAUNCHES);
    println!("  ours, one reused run          {ours:.3} us");
    println!("  C++, kernel(...) then wait    {theirs:.3} us");
    println!("  ratio {:.2} (target: at most 0.50)", ours / theirs);
}
