//! Machines that cannot run a design: each exits 3 with its remedy, and `doctor` agrees.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use super::rig::{RUN, Rig};
use crate::support::{Ran, binary};

/// Checks that a run and `doctor`, both started by `run`, name this cause and this remedy.
#[track_caller]
fn diagnosed(run: impl Fn(&str) -> Ran, check: &str, cause: &str, remedy: &str) {
    let ran = run(&format!("{RUN} --json -")).exits(3);
    let record = ran.tells(cause).tells(remedy).omits("PASS").record();
    assert_eq!(record["error"]["kind"], "machine");

    run("doctor")
        .exits(3)
        .prints(&format!("FAILED {check}"))
        .prints(cause)
        .prints(remedy);
    let record = run("doctor --json -").exits(3).record();
    // Whoever runs the tests may really have a low memlock limit.
    let checks = record["checks"].as_array().unwrap().iter();
    let checks = checks.filter(|it| it["name"] != "memlock" || check == "memlock");
    let failed: Vec<_> = checks
        .filter(|it| it["ok"] == false)
        .map(|it| &it["name"])
        .collect();
    assert_eq!(failed, [check]);
}

/// A copy of the rig's library folder without the files whose names hold `unwanted`. XRT's own
/// files are really copied, since it looks for its plugins beside them.
fn libraries_without(rig: &Rig, unwanted: &str) -> PathBuf {
    let (from, to) = (rig.libraries("new"), rig.path("usr/lib/x86_64-linux-gnu"));
    fs::create_dir_all(&to).unwrap();
    for entry in fs::read_dir(&from).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if name.contains(unwanted) {
            continue;
        } else if name.starts_with("libxrt_") && name.ends_with(".so.2") {
            fs::copy(from.join(&name), to.join(&name)).unwrap();
        } else {
            symlink(from.join(&name), to.join(&name)).unwrap();
        }
    }
    to
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn doctor_lists_a_healthy_machine() {
    let rig = Rig::new().npus("npu1,npu2");
    rig.run("doctor --json doctor.json")
        .exits(0)
        .prints("1022:1502 at 0000:c5:00.1, 1022:17f0 at 0000:c6:00.1")
        .prints("1: RyzenAI-npu4, generation npu2, columns 8, power mode turbo")
        .omits("FAILED");
    let record = rig.json("doctor.json");
    assert_eq!(record["verdict"], "pass");
    assert_eq!(record["npus"][0]["name"], "RyzenAI-npu1");
    assert!(rig.journal("call").is_empty());
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn each_fault_beneath_xrt_has_its_remedy() {
    for (fault, check, cause, remedy) in [
        (
            "no-driver",
            "driver",
            "amdxdna is not loaded",
            "modprobe amdxdna",
        ),
        ("unbound", "driver", "has not taken the NPU", "firmware"),
        (
            "no-permission",
            "access",
            "Permission denied",
            "usermod -aG render",
        ),
        (
            "no-node",
            "access",
            "No such file",
            "--device /dev/accel/accel0",
        ),
    ] {
        let rig = Rig::new().fault(fault);
        diagnosed(|arguments| rig.run(arguments), check, cause, remedy);
    }
    let rig = Rig::new().npus("none");
    diagnosed(
        |arguments| rig.run(arguments),
        "hardware",
        "no AMD NPU",
        "BIOS",
    );
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn no_xrt() {
    let rig = Rig::new();
    let folders = [libraries_without(&rig, "xrt")];
    let run = |arguments: &str| rig.with_libraries(&folders, arguments);
    diagnosed(run, "xrt", "XRT is not installed", "libxrt-npu2");
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn an_xrt_without_the_npu_plugin() {
    let rig = Rig::new();
    let folders = [libraries_without(&rig, "xdna")];
    let run = |arguments: &str| rig.with_libraries(&folders, arguments);
    diagnosed(
        run,
        "device",
        "XRT does not see the NPU",
        "libxrt_driver_xdna",
    );
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn an_xrt_from_before_npus() {
    let rig = Rig::new();
    let folders = [rig.libraries("old"), rig.libraries("new")];
    let run = |arguments: &str| rig.with_libraries(&folders, arguments);
    diagnosed(run, "xrt", "XRT 2.13", "2.17 or later");
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn an_xrt_off_the_library_path_is_found_by_either_variable() {
    for variable in ["NPU_MATMUL_XRT", "XILINX_XRT"] {
        let rig = Rig::new();
        let folders = [libraries_without(&rig, "xrt")];
        let prefix = rig.libraries("new").join("../..");
        let rig = rig.set(variable, prefix.display());
        rig.with_libraries(&folders, RUN).exits(0).prints("PASS!");
    }
    let rig = Rig::new().set("NPU_MATMUL_XRT", "./insts.txt");
    diagnosed(
        |arguments| rig.run(arguments),
        "xrt",
        "XRT cannot be loaded",
        "NPU_MATMUL_XRT",
    );
}

/// The kernel's own limit, on a process that has given up the right to exceed it.
#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_low_memlock_limit() {
    let rig = Rig::new().fault("memlock");
    for (kib, limit) in [(4096, "is 4.0 MiB"), (0, "is 0 bytes")] {
        let run = |arguments: &str| {
            let inner = rig.start(binary(), arguments);
            let script = format!(
                "ulimit -l {kib}; [ $(id -u) != 0 ] || set -- setpriv --bounding-set -ipc_lock \"$@\"; exec \"$@\""
            );
            let mut command = rig.program("sh");
            command
                .args(["-c", &script, "sh"])
                .arg(inner.get_program())
                .args(inner.get_args());
            command.envs(
                inner
                    .get_envs()
                    .filter_map(|(name, value)| Some((name, value?))),
            );
            Ran::of(&mut command)
        };
        diagnosed(
            run,
            "memlock",
            &format!("{limit}, and the NPU needs 64.0 MiB"),
            "limits.d",
        );
    }
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_memlock_limit_that_leaves_no_room_for_the_matrices() {
    let rig = Rig::with(Default::default()).fault("memlock-buffers");
    rig.multiply("")
        .exits(3)
        .tells("ulimit -l")
        .tells("over 66.0 MiB for this design")
        .tells("limits.d");
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_refused_context_and_a_wrong_index() {
    Rig::new()
        .fault("no-context")
        .multiply("")
        .exits(3)
        .tells("refused a hardware context")
        .tells("xrt-smi");
    Rig::new()
        .multiply("--device 1")
        .exits(3)
        .tells("no NPU of index 1: this machine has 1");
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn auto_takes_any_sign_of_an_npu_and_falls_back_only_without_one() {
    let auto = "-x final.xclbin -i insts.txt";
    let rig = Rig::new().unmarked();
    let no_xrt = [libraries_without(&rig, "xrt")];
    rig.run(auto).exits(0).prints("PASS!");
    rig.with_libraries(&no_xrt, auto)
        .exits(3)
        .tells("XRT is not installed");
    let rig = rig.npus("none");
    rig.run(auto).exits(3).tells("no AMD NPU");
    rig.with_libraries(&no_xrt, auto)
        .exits(0)
        .prints("PASS (simulated)");
}
