//! Toolchain-built designs over the rig. They are in no repository of ours, so `.ci/xrt` skips this.

use super::rig::Rig;
use crate::on_npu::quoted;
use crate::real_designs::collection::pairs;
use crate::support::folder_from;

#[test]
#[ignore = "needs the rig of .ci/xrt, and NPU_MATMUL_DESIGNS"]
fn xrt_accepts_every_pair_and_each_that_can_be_simulated_passes() {
    for (xclbin, instructions) in pairs(&folder_from("NPU_MATMUL_DESIGNS")) {
        let files = quoted(&xclbin, &instructions);
        let rig = Rig::new();
        let simulated = rig.run(&format!("{files} --device sim --json -"));
        let design = &simulated.record()["design"];
        let rig = rig.npus(design["target"].as_str().unwrap());
        if simulated.code == Some(0) {
            rig.run(&files).exits(0).prints("\nPASS!\n");
        } else {
            // Its true sizes are unknown here, and the stand-in computes nothing for it.
            rig.run(&format!("{files} --force --verify=false"))
                .exits(0)
                .prints("Avg NPU matmul time");
        }
        assert_eq!(rig.journal("close"), ["buffers=0 contexts=0"]);
        println!("{}: {}", xclbin.display(), rig.journal("call")[0]);
    }
}
