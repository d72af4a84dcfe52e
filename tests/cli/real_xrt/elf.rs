//! Both ELF forms, as AMD's `aiebu-asm` makes them, in the simulator and through XRT's ELF calls.

use std::fs;
use std::path::Path;

use designs::generate::Recipe;
use designs::{DecodedDesign, Encoding, Operation, Stream, Target};
use serde_json::json;

use super::rig::{Rig, small_i16};

const INSTRUCTION_ELF: &str = "-x final.xclbin -i insts.elf";
const FULL_ELF: &str = "-x full.elf";

impl Rig {
    /// Makes `insts.elf` and `full.elf` from a pair. The full one declares five buffers.
    pub(super) fn assemble(&self, xclbin: &Path, instructions: &Path) {
        let design = DecodedDesign::open(Some(xclbin), Some(instructions), None).unwrap();
        let stream = design.stream.as_ref().unwrap();
        let load = Operation::LoadPdi {
            id: 1,
            configuration: Default::default(),
        };
        let loading = [&[load], stream.operations()].concat();
        let loading = Stream::encode(stream.format(), stream.header().unwrap(), &loading);
        self.write("insts.bin", stream.to_bytes(Encoding::Binary));
        self.write("loading.bin", loading.unwrap().to_bytes(Encoding::Binary));
        self.write(
            "1.pdi",
            &design.container.unwrap().xclbin.partition.pdis[0].image,
        );
        let argument = |index: u32| json!({"name": format!("arg{index}"), "type": "char *", "offset": format!("{:#x}", 8 * index)});
        let kernel = json!({
            "name": "main",
            "arguments": (0..5).map(argument).collect::<Vec<_>>(),
            "PDIs": [{"id": 1, "PDI_file": "1.pdi"}],
            "instance": [{"id": "sequence", "TXN_ctrl_code_file": "loading.bin"}],
        });
        self.write("config.json", json!({"xrt-kernels": [kernel]}).to_string());
        self.tool("aiebu-asm", "-t aie2txn -c insts.bin -o insts.elf")
            .exits(0);
        self.tool("aiebu-asm", "-t aie2_config -j config.json -o full.elf")
            .exits(0);
    }
}

fn assembled(recipe: Recipe) -> Rig {
    let rig = Rig::with(recipe).npus(recipe.target);
    rig.assemble(&rig.path("final.xclbin"), &rig.path("insts.txt"));
    rig
}

fn on(target: Target) -> Rig {
    assembled(Recipe {
        target,
        ..small_i16()
    })
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn each_form_passes_in_the_simulator_and_reaches_the_device_by_its_own_packet() {
    let whole_array = Recipe {
        target: Target::Npu2,
        ..Recipe::default()
    };
    for (rig, files, packet) in [
        (on(Target::Npu1), INSTRUCTION_ELF, "packet=20"),
        (on(Target::Npu2), INSTRUCTION_ELF, "packet=20"),
        (on(Target::Npu2), FULL_ELF, "packet=22"),
        (assembled(whole_array), FULL_ELF, "packet=22"),
    ] {
        let ran = rig.run(&format!("{files} --device sim"));
        ran.exits(0).prints("PASS (simulated)");
        let ran = rig.run(&format!("{files} --device npu --force --iters 3"));
        ran.exits(0).prints("\nPASS!\n").omits("XRT");
        assert!(rig.journal("call")[0].contains(packet));
        assert_eq!(rig.journal("close"), ["buffers=0 contexts=0"]);
    }
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_lost_write_fails_in_each_form() {
    for files in [INSTRUCTION_ELF, FULL_ELF] {
        let rig = on(Target::Npu2).fault("lose-writes=1");
        rig.run(&format!("{files} --device npu --force --iters 2"))
            .exits(1);
    }
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn an_npu_that_takes_no_full_elf_gets_the_remedy() {
    let rig = on(Target::Npu1);
    let ran = rig.run("-x full.elf --device npu --force").exits(2);
    ran.tells("only an npu2 can launch")
        .tells("as an xclbin with insts.bin");
    assert!(rig.journal("call").is_empty());

    let rig = on(Target::Npu2).fault("old-firmware");
    let ran = rig.run("-x full.elf --device npu --force").exits(3);
    ran.tells("update the amdxdna driver and the NPU's firmware");
    rig.run(&format!("{INSTRUCTION_ELF} --device npu --force"))
        .exits(0);
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn an_xrt_without_the_elf_calls_still_runs_a_pair() {
    let rig = on(Target::Npu2);
    // A copy of XRT in which `xrt::ext::kernel` is spelt otherwise. "fWt" has the same hash as
    // "ext", so the library's own uses of the names are still resolved.
    let (original, copy) = (rig.libraries("new"), rig.path("usr/lib/x86_64-linux-gnu"));
    fs::create_dir_all(&copy).unwrap();
    for name in fs::read_dir(&original)
        .unwrap()
        .map(|it| it.unwrap().file_name())
    {
        if name != "libxrt_coreutil.so.2" {
            std::os::unix::fs::symlink(original.join(&name), copy.join(&name)).unwrap();
        }
    }
    let mut library = fs::read(original.join("libxrt_coreutil.so.2")).unwrap();
    let (old, new) = (b"_ZN3xrt3ext6kernelC", b"_ZN3xrt3fWt6kernelC");
    while let Some(at) = library.windows(old.len()).position(|it| it == old) {
        library[at..][..new.len()].copy_from_slice(new);
    }
    fs::write(copy.join("libxrt_coreutil.so.2"), library).unwrap();

    let folders = [copy];
    let run = |files| rig.with_libraries(&folders, &format!("{files} --device npu --force"));
    run("-x final.xclbin -i insts.txt")
        .exits(0)
        .prints("\nPASS!\n");
    run(INSTRUCTION_ELF)
        .exits(3)
        .tells("cannot launch an instruction ELF")
        .tells("install XRT 2.17");
    run(FULL_ELF)
        .exits(3)
        .tells("cannot launch a full ELF")
        .tells("install XRT 2.20");
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn launch_brings_raw_buffers_to_the_device_and_back_in_each_form() {
    for files in ["-x final.xclbin -i insts.txt", INSTRUCTION_ELF, FULL_ELF] {
        let rig = on(Target::Npu2);
        crate::launch::operands(&rig, [64, 96, 64]);
        let launch = format!(
            "launch {files} --device npu --force --in 0=a.npy 1=b.bin --expect 2=c.npy --iters 2"
        );
        rig.run(&launch)
            .exits(0)
            .prints("Launch time")
            .prints("\nPASS!\n");
        // A device that does nothing does not pass for one whose result is zero.
        let rig = rig.fault("instant");
        rig.write("zeros.bin", vec![0; 4 * 64 * 64]);
        let ran = rig.run(&launch.replace("c.npy", "zeros.bin")).exits(1);
        ran.prints("16384 of the 16384 wrong elements are as before the launch");
        let ran = rig.fault("fail=1").run(&launch).exits(4);
        ran.prints("Returned status: 8")
            .prints("stop after one")
            .omits("PASS");
    }
}
