//! Loads an i16-to-i32 design once and multiplies two pairs of matrices with it.
//!
//! `cargo run -p npu-matmul-host --example multiply -- XCLBIN INSTS`

use npu_matmul_host::{Design, Matmul, Options};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let files: Vec<String> = std::env::args().skip(1).collect();
    let [xclbin, instructions] = &files[..] else {
        return Err("usage: multiply XCLBIN INSTS".into());
    };
    let mut matmul = Matmul::load(&Design::open(xclbin, instructions)?, &Options::default())?;
    for warning in matmul.warnings() {
        eprintln!("warning: {warning}");
    }
    let (m, k, n) = matmul.sizes();
    let b: Vec<i16> = (0..k * n).map(|index| (index % n % 100) as i16).collect();
    let mut c = vec![0i32; m * n];
    for scale in [1i16, -3] {
        let time = matmul.multiply(&vec![scale; m * k], &b, &mut c)?;
        let expected = |index: usize| i32::from(scale) * k as i32 * i32::from(b[index % n]);
        assert!((0..m * n).all(|index| c[index] == expected(index)));
        println!("{m}x{k}x{n} on {:?} in {time:?}", matmul.device());
    }
    Ok(())
}
