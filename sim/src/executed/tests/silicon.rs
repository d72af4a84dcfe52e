//! The arithmetic against what NPUs have been seen to give.

use isa::Generation::{Aie2, Aie2p};
use serde_json::Value;

use super::rig::{Rig, oracle};

fn numbers<T: TryFrom<u64, Error: std::fmt::Debug>>(record: &Value, key: &str) -> Vec<T> {
    let number = |value: &Value| T::try_from(value.as_u64().unwrap()).unwrap();
    record[key].as_array().unwrap().iter().map(number).collect()
}

fn records(name: &str) -> impl Iterator<Item = Value> {
    let read = |path| serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    oracle(name).into_iter().map(read)
}

#[test]
#[ignore = "needs records of an NPU in NPU_MATMUL_ORACLES"]
fn f32_becomes_bf16_as_on_npu1() {
    let mut compared = 0;
    for record in records("npu1-bf16-conversion") {
        let kernel = record["kernel"].as_str().unwrap();
        let mode: u32 = kernel.rsplit_once("_r").unwrap().1.parse().unwrap();
        let (inputs, outputs) = (
            numbers::<u32>(&record, "input"),
            numbers::<u16>(&record, "silicon"),
        );
        for (&input, output) in inputs.as_chunks::<16>().0.iter().zip(outputs.as_chunks().0) {
            let mut rig = Rig::new(Aie2, "vconv.bf16.fp32 wl0, bml0");
            rig.set("crRnd", mode).set("bml0", input).run();
            assert_eq!(
                &rig.get::<[u16; 16]>("wl0"),
                output,
                "mode {mode} of {input:x?}"
            );
            compared += 16;
        }
    }
    assert_eq!(compared, 960);
}

#[test]
#[ignore = "needs records of an NPU in NPU_MATMUL_ORACLES"]
fn bf16_products_are_those_of_npu1() {
    let record = records("npu1-bf16-multiply").next().unwrap();
    let [a, b] = ["input_a", "input_b"].map(|key| numbers::<u16>(&record, key));
    let mut results = Vec::new();
    for (&a, &b) in a.as_chunks::<32>().0.iter().zip(b.as_chunks::<32>().0) {
        let mut rig = Rig::new(Aie2, "vmul.f bml0, x0, x1, r0");
        rig.set("x0", a).set("x1", b).set("r0", 28).run();
        results.extend(rig.get::<[u32; 16]>("bml0"));
    }
    let pairs = results.into_iter().zip(numbers::<u32>(&record, "silicon"));
    let wrong: Vec<_> = pairs
        .clone()
        .filter(|(ours, theirs)| ours != theirs)
        .collect();
    assert_eq!((pairs.len(), &wrong[..]), (864, &[][..]), "{wrong:x?}");
}

/// The exponent and the mantissas of one block.
fn to_bfp16(values: [f32; 8], mode: u32) -> (u8, [i8; 8]) {
    let mut rig = Rig::new(Aie2p, "vconv.bfp16ebs8.fp32 ex1, dm0");
    rig.set("dm0", values).set("crRnd", mode).run();
    (rig.get("el1"), rig.get("x1"))
}

/// The figures are those that the virtio-accel project measured on an npu2.
#[test]
fn f32_becomes_bfp16_as_on_npu2() {
    let edge = [127.5, -127.5, 64.0, -64.0, 127.0, -127.0, 32.0, -32.0].map(|units| units / 64.0);
    let exponents = [0, 1, 2, 3, 8, 9, 10, 11, 12, 13].map(|mode| to_bfp16(edge, mode).0);
    assert_eq!(
        exponents,
        [127, 128, 127, 128, 127, 128, 127, 128, 128, 127]
    );
    assert_eq!(
        to_bfp16(edge, 0).1,
        [127, -128, 64, -64, 127, -127, 32, -32]
    );
    assert_eq!(to_bfp16(edge, 12).1, [64, -64, 32, -32, 64, -64, 16, -16]);

    let power = |exponent| 2f32.powi(exponent);
    let spread = [
        1.0,
        power(-7),
        power(-13),
        power(-14),
        -power(-13),
        power(-20),
        0.0,
        1.0,
    ];
    assert_eq!(to_bfp16(spread, 0), (127, [64, 0, 0, 0, -1, 0, 0, 64]));
    let negative = [-1.0, -0.5, -0.25, -0.75, -1.25, -1.75, -1.984375, -0.125];
    assert_eq!(
        to_bfp16(negative, 0),
        (127, [-64, -32, -16, -48, -80, -112, -127, -8])
    );
    let subnormal = [1, 0x7F_FFFF, 0x40_0000, 0x8040_0000, 0, 0, 0, 0].map(f32::from_bits);
    assert_eq!(to_bfp16(subnormal, 0), (0, [0; 8]));
    let large = [
        f32::MAX,
        f32::MAX / 2.0,
        1.0,
        -1.0,
        power(120),
        -power(120),
        0.0,
        0.0,
    ];
    assert_eq!(to_bfp16(large, 0), (254, [127, 63, 0, -1, 0, -1, 0, 0]));
}
