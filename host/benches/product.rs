//! The host's cost of a product, on the real XRT over a stand-in that completes at once. No device
//! time is in any figure. Run `.ci/xrt bench`.
//!
//! With `--serve`, it times a round of products for each line that it reads, as the peer of
//! `python/benches/call.py`.

mod peer;

use std::time::Instant;

use measure::stats::Stats;
use npu_matmul_host::{Design, Device, Matmul, Options, View};

use self::peer::{EXAMPLES, Peer};

const SIDE: usize = 512;
const CELLS: usize = SIDE * SIDE;

/// The ways take turns, so that all meet the same machine.
const ROUNDS: usize = 40;
const CALLS: usize = 25;

fn median_us(calls: usize, mut call: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        call();
        start.elapsed().as_secs_f64() * 1e6
    };
    median(&Vec::from_iter((0..calls).map(time)))
}

fn median(samples: &[f64]) -> f64 {
    Stats::of(samples).unwrap().median_us
}

fn main() {
    let has = |flag: &str| std::env::args().any(|argument| argument == flag);
    if std::env::var("STANDIN_FAULT").as_deref() != Ok("instant") {
        println!("product: not measured; it needs the real XRT, so run `.ci/xrt bench`");
        return;
    }
    let [xclbin, insts] = ["final.xclbin", "insts.txt"].map(|name| format!("{EXAMPLES}/{name}"));
    let design = Design::open(xclbin, insts).unwrap();
    let options = Options::default().device(Device::Npu(0)).force(true);
    let mut matmul = Matmul::load(&design, &options).unwrap();
    let (a, b, mut c) = (vec![1i16; CELLS], vec![2i16; CELLS], vec![0i32; CELLS]);
    let mut product = |matmul: &mut Matmul| {
        let [a, b] = [&a, &b].map(|values| View::new(values, &[SIDE, SIDE]).unwrap());
        assert_eq!(matmul.product(&a, &b, &mut c).unwrap().launches, 1);
    };
    if has("--serve") {
        for _ in std::io::stdin().lines() {
            println!("{}", median_us(CALLS, || product(&mut matmul)));
        }
        return;
    }

    let (mut peer, mut result) = (Peer::open(design.stream().words().len()), vec![0; CELLS]);
    let mut direct = || peer.product(&a, &b, &mut result);
    let rounds = (0..ROUNDS).map(|_| {
        let ours = median_us(CALLS, || product(&mut matmul));
        (ours, median_us(CALLS, &mut direct))
    });
    let (ours, direct): (Vec<_>, Vec<_>) = rounds.unzip();
    let (ours, direct) = (median(&ours), median(&direct));
    println!("512x512x512, i16 to i32; median of {ROUNDS} rounds of {CALLS}");
    println!("  Matmul::product                       {ours:.0} us");
    println!("  the same steps in C++, on XRT itself  {direct:.0} us");
    println!("  ratio {:.2}\n", ours / direct);
    growth(&design, &options);
}

/// Ragged products of more and more blocks.
fn growth(design: &Design, options: &Options) {
    println!("size  launches  us a launch  with a bound B  peak heap, KiB");
    for blocks in [2, 4, 8] {
        let side = blocks * SIDE - 12;
        let (values, mut c) = (vec![1i16; side * side], vec![1i32; side * side]);
        let view = View::new(&values, &[side, side]).unwrap();
        let mut matmul = Matmul::load(design, options).unwrap();
        let mut product = || matmul.product(&view, &view, &mut c).unwrap();
        let (usage, heap) = instruments::with_peak_heap(&mut product);
        let (launches, calls) = (usage.launches, 24 / blocks);
        let free = median_us(calls, || _ = product()) / launches as f64;
        let bound = matmul.bind(&view).unwrap();
        let product = || _ = matmul.product_bound(&view, &bound, &mut c).unwrap();
        let bound = median_us(calls, product) / launches as f64;
        println!(
            "{side:4}  {launches:8}  {free:11.0}  {bound:14.0}  {:14}",
            heap >> 10
        );
    }
}
