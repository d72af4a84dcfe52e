//! Toolchain-built designs over the rig. They are in no repository of ours, so `.ci/xrt` skips this.

use super::rig::Rig;
use crate::on_npu::quoted;
use crate::real_designs::collection::pairs;
use crate::real_designs::launches;
use crate::support::folder_from;

#[test]
#[ignore = "needs the rig of .ci/xrt, and NPU_MATMUL_DESIGNS"]
fn each_pair_that_passes_in_the_simulator_passes_through_xrt() {
    let mut tried = 0;
    for (xclbin, instructions) in pairs(&folder_from("NPU_MATMUL_DESIGNS")) {
        let files = quoted(&xclbin, &instructions);
        let rig = Rig::new();
        let simulated = rig.run(&format!("{files} --device sim --json -"));
        if simulated.code != Some(0) {
            continue;
        }
        let rig = rig.npus(simulated.record()["design"]["target"].as_str().unwrap());
        let ran = rig.run(&format!("{files} --timeout 600"));
        ran.exits(0).prints("\nPASS!\n");
        assert_eq!(rig.journal("close"), ["buffers=0 contexts=0"]);
        println!("{}: {}", xclbin.display(), rig.journal("call")[0]);
        tried += 1;
    }
    assert!(tried > 0, "no pair passes on the simulator");
}

#[test]
#[ignore = "needs the rig of .ci/xrt, and NPU_MATMUL_DESIGNS"]
fn a_pair_of_each_generation_passes_in_each_elf_form() {
    for (name, target) in [
        ("npu1-wa-512x512x512-64x64x32-i16-i32", "npu1"),
        ("npu2-c32-128x2048x1024-i8-i32", "npu2"),
    ] {
        let (xclbin, instructions) = &pairs(&folder_from("NPU_MATMUL_DESIGNS").join(name))[0];
        let rig = Rig::new().npus(target);
        rig.assemble(xclbin, instructions);
        for files in [quoted(xclbin, &rig.path("insts.elf")), "-x full.elf".into()] {
            let simulated = rig.run(&format!("{files} --device sim"));
            simulated.exits(0).prints("PASS (simulated)");
            match (target, &*files) {
                ("npu1", "-x full.elf") => rig.run(&files).exits(2).tells("only an npu2"),
                _ => rig
                    .run(&format!("{files} --timeout 600"))
                    .exits(0)
                    .prints("\nPASS!\n"),
            };
        }
    }
}

#[test]
#[ignore = "needs the rig of .ci/xrt, NPU_MATMUL_DESIGNS and NPU_MATMUL_TEST_DATA"]
fn each_launch_row_gives_its_output_through_xrt() {
    launches::each_row_passes(|row| {
        let rig = Rig::new().npus(&row["device"]);
        rig.run(&(launches::arguments(&row["name"], &rig) + " --device npu --timeout 600"))
    });
}
