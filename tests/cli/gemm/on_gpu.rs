//! `gemm` on a GPU.

use super::*;

const LARGER: &str = "gemm 1501 128 1303 100 2909 256 2 --device cuda";

#[test]
#[ignore = "needs a CUDA GPU"]
fn resident_and_streamed_products_are_right() {
    for (limit, schedule) in [("", "resident"), ("--device-memory 40k", "streamed")] {
        let scratch = Scratch::new();
        scratch
            .run(&format!("{RAGGED} -r z --device cuda --save out {limit}"))
            .exits(0)
            .prints(schedule);
        assert_saved_product(&scratch, [75, 61, 53]);
    }
}

#[test]
#[ignore = "needs a CUDA GPU"]
fn compare_times_cublas_even_when_ours_streams() {
    let record = Scratch::new()
        .run(&format!("{LARGER} --device-memory 20M --compare --json -"))
        .exits(0)
        .record();
    assert_eq!(record["streamed"], true);
    assert_eq!(record["results"][1]["name"], "cublas-monolithic");
    assert_eq!(record["results"][2]["name"], "cublas-per-tile");
}

#[test]
#[ignore = "needs a CUDA GPU"]
fn faults_and_too_little_memory_are_reported() {
    let scratch = Scratch::new();
    scratch
        .run(&format!("{LARGER} -r s --inject dropped-step"))
        .exits(1)
        .prints("FAILED");
    scratch
        .run(&format!("{LARGER} --device-memory 8"))
        .exits(2)
        .tells("too little");
}

#[test]
#[ignore = "needs a CUDA GPU of compute capability 9.0"]
fn auto_takes_residues_for_uniform_values_and_not_for_wide_ones() {
    let run = |init| {
        let arguments = "gemm 4001 256 3999 256 4003 256 1 -r s --method auto --json -";
        let ran = Scratch::new().run(&format!("{arguments} --device cuda --init {init}"));
        ran.exits(0).record()
    };
    let [uniform, wide] = ["uniform", "wide"].map(run);
    assert_eq!(uniform["method"]["moduli"], 7);
    let error = |key: &str| uniform["verify"][key].as_f64().unwrap();
    assert!(error("rms_error") < error("native_rms_error"));
    assert_eq!(wide["method"]["ran"], "native");
    assert!(wide["method"]["why"].as_str().unwrap().contains("too wide"));
    Scratch::new()
        .run(&format!("{LARGER} --method residues --device-memory 5M"))
        .exits(2)
        .tells("needs at least 6.0 MiB");
}

#[test]
#[cfg(feature = "mpi")]
#[ignore = "needs a CUDA GPU and Open MPI"]
fn ranks_can_share_a_card() {
    let scratch = Scratch::new();
    every_rank_exits(&scratch, 4, LARGER, 0).prints("resident");
    every_rank_exits(&scratch, 4, &format!("{LARGER} -r c --device-memory 3M"), 0)
        .prints("streamed");
    every_rank_exits(&scratch, 4, "gemm 5 8 4 8 30 2 --device cuda", 0);
    for (ranks, arguments, schedule) in [
        (2, "--init uniform", "resident"),
        (3, "--init uniform -r s --device-memory 8M", "streamed"),
        (4, "-r z --device-memory 16M", "streamed"),
    ] {
        let arguments = format!("{LARGER} --method residues {arguments}");
        every_rank_exits(&scratch, ranks, &arguments, 0)
            .prints("= residues, ")
            .prints(schedule);
    }
}
