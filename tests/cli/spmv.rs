//! `spmv`, as a user runs it.

use serde_json::json;

use crate::support::Scratch;

const NINE_KINDS: &str =
    "cusparse cusp cusp1 cusp2 light_vec light_warp cub_merge merge merge_genl";

/// A folder with `a.mtx`, from the banner's last three words and the lines after it.
fn with_matrix(text: &str) -> Scratch {
    let scratch = Scratch::new();
    let lines = text.replace("; ", "\n");
    scratch.write("a.mtx", format!("%%MatrixMarket matrix {lines}\n"));
    scratch
}

/// The last `len` f32 values of the saved y.
fn saved_y(scratch: &Scratch, len: usize) -> Vec<f32> {
    let bytes = scratch.read("out/y.npy");
    let values = bytes[bytes.len() - 4 * len..].as_chunks().0.iter();
    values.map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

#[test]
fn a_file_is_multiplied_by_ones_and_recorded() {
    let scratch = with_matrix("coordinate real skew-symmetric; 3 3 2; 2 1 2; 3 2 5");
    (scratch.run("spmv a.mtx --device cpu --save out --json r.json"))
        .exits(0)
        .prints("a.mtx, 3 rows, 3 columns, 4 entries, f32_r")
        .prints("difference from the CPU product: sum 0.00e0, mean 0.00e0; right")
        .prints("PASS");
    assert_eq!(saved_y(&scratch, 3), [-2.0, -3.0, 5.0]);
    let record = scratch.json("r.json");
    assert_eq!(
        record["problem"],
        json!({"matrix": "a.mtx", "precision": "f32_r", "rows": 3, "cols": 3, "nnz": 4})
    );
    assert_eq!(record["results"][0]["name"], "auto");
    assert_eq!(
        record["results"][0]["samples_us"].as_array().unwrap().len(),
        20
    );
}

#[test]
fn the_original_names_run_and_no_cpu_result_passes_for_the_vendors() {
    let ran = Scratch::new()
        .run(&format!(
            "spmv gen:band:300 {NINE_KINDS} --device cpu -i 2 --json -"
        ))
        .exits(0)
        .tells("cuSPARSE needs a GPU")
        .tells("light_warp: CSR on the CPU, rows handed out");
    let record = ran.record();
    let results = record["results"].as_array().unwrap();
    assert_eq!(results.len(), 9);
    assert_eq!(results[8]["name"], "cpu-for-cusparse");
}

#[test]
fn a_complex_file_gets_a_complex_precision() {
    let scratch = with_matrix("coordinate complex general; 1 2 2; 1 1 1 2; 1 2 3 4");
    (scratch.run("spmv a.mtx --device cpu -i 1"))
        .exits(0)
        .prints("f32_c")
        .prints("sum of y 4.000000000e0+6.000000000e0i");
    (scratch.run("spmv a.mtx --device cpu -r d"))
        .exits(2)
        .tells("use -r c or -r z");
}

#[test]
fn empty_and_infinite_matrices_pass() {
    for text in [
        "coordinate real general; 0 4 0",
        "coordinate real general; 1000 1000 0",
        "coordinate real general; 3 2 4; 1 1 inf; 2 1 nan; 3 1 inf; 3 2 -inf",
    ] {
        for precision in ["s", "z"] {
            let arguments = format!("spmv a.mtx auto merge --device cpu -i 1 -r {precision}");
            with_matrix(text).run(&arguments).exits(0).prints("PASS");
        }
    }
}

#[test]
fn bad_input_is_exit_2_with_its_cause() {
    let scratch = with_matrix("coordinate real general; 1 1 1; 1 1 1e300");
    for (arguments, cause) in [
        ("a.mtx", "a.mtx: line 3: \"1e300\" overflows f32_r"),
        ("absent.mtx", "absent.mtx"),
        ("a.mtx fastest", "expected one of auto, row"),
        ("gen:torus", "no generator \"torus\""),
        ("gen:stencil5:100000", "than the limit"),
    ] {
        let ran = scratch.run(&format!("spmv {arguments} --device cpu"));
        ran.exits(2).tells(cause);
    }
    scratch.run("spmv a.mtx --device cpu -r d").exits(0);
}

mod on_gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn every_kind_passes_on_long_rows_in_every_precision() {
        for precision in ["s", "d", "c", "z"] {
            let kinds = format!("auto row slices panels {NINE_KINDS}");
            let options = format!("--device cuda -i 3 -r {precision} --json -");
            let ran = Scratch::new().run(&format!("spmv gen:power-law:100000 {kinds} {options}"));
            let record = ran.exits(0).tells("against cusparse-alg").record();
            assert_eq!(record["results"][0]["name"], "auto");
            assert_eq!(record["results"][13]["name"], "cusparse-alg2");
            assert_eq!(record["verify"]["vectors"].as_array().unwrap().len(), 3);
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn compare_times_sliced_ell_where_its_padding_fits() {
        let run = |matrix| {
            Scratch::new().run(&format!(
                "spmv {matrix} --compare --device cuda -i 3 --json -"
            ))
        };
        let record = run("gen:mesh:21").exits(0).record();
        assert_eq!(record["results"][3]["name"], "cusparse-ell");
        assert_ne!(record["setup_rival"]["name"], "cusparse-ell");
        let skewed = run("gen:power-law:100000").exits(0);
        let record = skewed
            .tells("sliced ELL is not timed: it would pad")
            .record();
        assert_eq!(record["results"].as_array().unwrap().len(), 3);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn every_kind_passes_on_infinite_values() {
        let scratch = with_matrix("coordinate real general; 3 2 3; 1 1 inf; 2 1 nan; 3 2 7");
        let kinds = "auto row vector dynamic merge panels cusparse";
        (scratch.run(&format!("spmv a.mtx {kinds} --device cuda -i 3 --save out"))).exits(0);
        let y = saved_y(&scratch, 3);
        assert!(y[0] == f32::INFINITY && y[1].is_nan() && y[2] == 7.0);
    }
}
