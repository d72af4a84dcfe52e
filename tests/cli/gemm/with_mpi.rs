//! `gemm` across ranks.

use super::*;

#[test]
#[ignore = "needs Open MPI and --features mpi"]
fn every_grid_gives_the_product_and_one_report() {
    for (ranks, grid) in [
        (1, [1, 1]),
        (2, [2, 1]),
        (3, [3, 1]),
        (4, [2, 2]),
        (6, [3, 2]),
    ] {
        let scratch = Scratch::new();
        let arguments = format!("{RAGGED} -r z --device cpu --save out --json record.json");
        let ran = every_rank_exits(&scratch, ranks, &arguments, 0)
            .prints(&format!("Nodes        = {ranks}\n"));
        assert_eq!(
            ran.stdout.matches("Verification PASSED").count(),
            1,
            "{ran}"
        );
        assert_saved_product(&scratch, [75, 61, 53]);
        let record = scratch.json("record.json");
        assert_eq!(record["grid"], serde_json::json!(grid));
        assert_eq!(record["verify"]["checked"], 75 * 61);
    }
}

#[test]
#[ignore = "needs Open MPI and --features mpi"]
fn many_steps_and_many_saved_pieces_keep_their_order() {
    let scratch = Scratch::new();
    every_rank_exits(&scratch, 6, "gemm 21 4 30 7 7001 30 1 -r s --device cpu", 0)
        .prints("18 steps");
    every_rank_exits(
        &scratch,
        4,
        "gemm 1001 70 1103 90 3 1 1 --device cpu --save out",
        0,
    );
    assert_saved_product(&scratch, [1001, 1103, 3]);
}

#[test]
#[ignore = "needs Open MPI and --features mpi"]
fn residues_and_their_error_are_gathered_from_every_rank() {
    let scratch = Scratch::new();
    for sizes in [RAGGED, "gemm 5 8 4 8 30 2"] {
        let arguments = format!("{sizes} --method residues --init uniform --device cpu");
        every_rank_exits(&scratch, 4, &format!("{arguments} --json record.json"), 0);
        let record = scratch.json("record.json");
        assert_eq!(record["method"]["ran"], "residues");
        for key in ["rms_error", "native_rms_error"] {
            assert!((0.05..1.0).contains(&record["verify"][key].as_f64().unwrap()));
        }
        every_rank_exits(
            &scratch,
            4,
            &format!("{arguments} --inject dropped-step"),
            1,
        );
    }
}

#[test]
#[ignore = "needs Open MPI and --features mpi"]
fn a_rank_may_own_nothing() {
    for (sizes, shape) in [("5 8 4 8 3 8", [5, 4, 3]), ("5 8 4 8 30 2", [5, 4, 30])] {
        let scratch = Scratch::new();
        every_rank_exits(
            &scratch,
            6,
            &format!("gemm {sizes} 1 --device cpu --save out"),
            0,
        );
        assert_saved_product(&scratch, shape);
    }
}

#[test]
#[ignore = "needs Open MPI and --features mpi"]
fn a_half_tile_is_communicated() {
    let scratch = Scratch::new();
    every_rank_exits(
        &scratch,
        4,
        "gemm 128 128 576 128 128 128 1 --init constant --device cpu --save out",
        0,
    );
    let c = saved(&scratch, "out/c.npy");
    assert_eq!(c.len(), 128 * 576);
    assert!(c.iter().all(|value| (value.re - 0.0768).abs() < 1e-14));
}

#[test]
#[ignore = "needs Open MPI and --features mpi"]
fn a_wrong_result_on_the_last_rank_fails_every_rank() {
    for fault in WRONG_RESULTS {
        let scratch = Scratch::new();
        let arguments = format!("{RAGGED} --device cpu --inject {fault} --json record.json");
        every_rank_exits(&scratch, 4, &arguments, 1)
            .prints("rank 3)")
            .prints("Verification FAILED");
        assert_eq!(scratch.json("record.json")["verdict"], "fail");
    }
}

#[test]
#[ignore = "needs Open MPI and --features mpi"]
fn an_error_on_one_rank_ends_them_all_and_is_told_once() {
    for (arguments, code, cause) in [
        ("--inject device-error", 4, "rank 2: the device failed"),
        ("--save /dev/null/out", 2, "rank 0: cannot write"),
        ("--seed $OMPI_COMM_WORLD_RANK", 2, "different arguments"),
    ] {
        let scratch = Scratch::new();
        let arguments = format!("{RAGGED} --device cpu --json record.json {arguments}");
        let ran = every_rank_exits(&scratch, 3, &arguments, code);
        assert_eq!(ran.stderr.matches(cause).count(), 1, "{ran}");
        assert_eq!(scratch.json("record.json")["verdict"], "error");
    }
}

#[test]
#[ignore = "needs Open MPI, --features mpi and 5 GiB of memory"]
fn a_message_may_exceed_2_gib() {
    // A is one tile of 2.2 GB, which rank 0 sends to rank 1.
    every_rank_exits(
        &Scratch::new(),
        2,
        "gemm 11600 11600 2 1 11600 11600 1 -r z --warmup 0 --device cpu",
        0,
    );
}

#[test]
#[ignore = "needs Open MPI and --features mpi"]
fn another_mpis_launcher_is_refused() {
    // This is what MPICH's launcher sets. Open MPI ignores it, and starts a job of one rank.
    let scratch = Scratch::new();
    let mut command = scratch.command(&format!("{RAGGED} --device cpu"));
    command.envs([("PMI_RANK", "0"), ("PMI_SIZE", "4")]);
    command.envs([
        ("OMPI_MCA_ess_singleton_isolated", "1"),
        ("OMPI_MCA_pml", "ob1"),
        ("OMPI_MCA_btl", "self"),
    ]);
    Ran::of(&mut command)
        .exits(3)
        .tells("one of 4 ranks")
        .tells("sees rank 0 of 1")
        .omits("PASSED");
}
