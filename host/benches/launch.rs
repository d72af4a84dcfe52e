//! The host's cost of one launch, against the C++ host's way, on the real XRT over a stand-in that
//! completes at once. No system call or device time is in either figure. Run `.ci/xrt bench`.
//!
//! Run as a test, it only checks that our launch allocates nothing.

mod peer;

use std::time::Duration;

use measure::stats::Stats;
use npu_matmul_host::Design;
use npu_matmul_host::run::{Launch, Npu, XrtDevice};

use self::peer::{BUFFER_BYTES, EXAMPLES, Peer};

/// The two ways take turns, so that both meet the same machine.
const ROUNDS: usize = 200;
const LAUNCHES: usize = 500;

fn main() {
    let (Some(_), Ok("instant")) = (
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

    let mut peer = Peer::open(design.stream().words().len());
    let mut theirs = || peer.launch();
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
    println!("  ratio {:.2}", ours / theirs);
}
