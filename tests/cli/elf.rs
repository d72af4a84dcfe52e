//! Both ELF forms, wherever a pair of files is taken.

use std::sync::Arc;

use designs::elf::{full_elf, instruction_elf};
use designs::{DecodedDesign, Operation};

use crate::support::Scratch;

/// Writes the pair in `scratch` again, as `insts.elf` and as `full.elf`, whose first kernel is
/// only a part of the second.
pub(crate) fn write_both_forms(scratch: &Scratch) {
    let [xclbin, stream] = ["final.xclbin", "insts.txt"].map(|name| scratch.path(name));
    let design = DecodedDesign::open(Some(&xclbin), Some(&stream), None).unwrap();
    let header = design.stream.as_ref().unwrap().header().unwrap();
    let operations = design.operations();
    let configuration = Arc::new(design.configuration.clone());
    let whole = [
        &[Operation::LoadPdi {
            id: 1,
            configuration,
        }],
        operations,
    ]
    .concat();
    let kernels = [("part:sequence", operations), ("main:sequence", &whole)];
    scratch.write(
        "insts.elf",
        instruction_elf(header, operations, &[]).unwrap(),
    );
    scratch.write("full.elf", full_elf(header, 5, &kernels).unwrap());
}

fn both_forms(flags: &str) -> Scratch {
    let scratch = Scratch::with_design(flags);
    write_both_forms(&scratch);
    scratch
}

#[test]
fn each_form_is_run_and_told_by_its_contents() {
    let scratch = both_forms("--target npu2");
    scratch.write("named.xclbin", scratch.read("full.elf"));
    scratch.write("named.txt", scratch.read("insts.elf"));
    for (files, kernel) in [
        ("-x named.xclbin", "main:sequence"),
        ("-x full.elf -k main", "main:sequence"),
        ("-x final.xclbin -i named.txt -k MLIR_AIE", "MLIR_AIE"),
    ] {
        let ran = scratch.run(&format!("{files} --device sim --iters 2 --json -"));
        let record = ran
            .exits(0)
            .tells("PASS (simulated)")
            .omits("warning:")
            .record();
        assert_eq!(record["design"]["kernel"], kernel);
        assert_eq!(record["problem"]["k"], 96);
    }
}

#[test]
fn inspect_lists_the_kernels() {
    let scratch = both_forms("");
    let ran = scratch.run("inspect -x full.elf --json -").exits(0);
    let record = ran
        .tells("also kernel part:sequence")
        .tells("64x96x128")
        .record();
    assert_eq!(record["elf"]["kernel"], "main:sequence");
    assert_eq!(record["elf"]["data_buffers"], 5);
    scratch
        .run("inspect -x full.elf -k part")
        .exits(0)
        .tells("loads no PDI");
    let ran = scratch.run("inspect -x final.xclbin -i insts.elf");
    ran.exits(0)
        .prints("an instruction ELF")
        .prints("64x96x128");
}

#[test]
fn a_sweep_finds_both_forms() {
    let scratch = both_forms("");
    std::fs::remove_file(scratch.path("insts.txt")).unwrap();
    let ran = scratch.run("sweep . --device sim").exits(0);
    ran.prints("final.xclbin")
        .prints("full.elf")
        .omits("insts.elf");
    scratch.write("64.elf", scratch.read("full.elf"));
    scratch
        .run("sweep -M 64 -K 96 -N 128 -x {M}.elf --device sim --out by-name")
        .exits(0);
}

#[test]
fn a_trace_is_explained_by_a_full_elf() {
    let scratch = both_forms("--trace-size 8192");
    scratch.run("-x full.elf --device sim -t 8192").exits(0);
    let by_pair = scratch
        .run("trace trace.txt -x final.xclbin -i insts.txt")
        .exits(0);
    let by_elf = scratch.run("trace trace.txt -x full.elf").exits(0);
    assert_eq!(by_elf.prints("MACs").stdout, by_pair.stdout);
}

#[test]
fn a_file_in_the_wrong_place_is_named() {
    let scratch = both_forms("");
    scratch.write("cut.elf", &scratch.read("full.elf")[..2000]);
    for (files, message) in [
        ("-x final.xclbin", "give its instruction file too, with -i"),
        ("-x insts.elf", "an instruction ELF, which needs an xclbin"),
        ("-x insts.elf -i final.xclbin", "swapped?"),
        ("-x full.elf -i insts.txt", "give it alone"),
        ("-x final.xclbin -i full.elf", "give it alone"),
        (
            "-x full.elf -k MLIR_AIE",
            r#"found ["part:sequence", "main:sequence"]"#,
        ),
        ("-x cut.elf", "cut.elf: the ELF is cut short"),
        ("-x /bin/sh", "not for an NPU"),
    ] {
        scratch
            .run(&format!("{files} --device sim"))
            .exits(2)
            .tells(message);
    }
}
