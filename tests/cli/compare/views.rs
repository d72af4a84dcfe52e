//! The three views, and which records get which.

use serde_json::json;

use super::*;

#[test]
fn two_tiles_stand_side_by_side() {
    let scratch = Scratch::with_design("--tile 16,16,16");
    (scratch.run_design("--label small --json a.json")).exits(0);
    let generate = "generate --out . --family single-core -M 64 -K 96 -N 128 --tile 32,32,32";
    scratch.run(generate).exits(0);
    (scratch.run_design("--label large --json b.json")).exits(0);
    let simulations = ["a.json", "b.json"].map(|name| scratch.json(name)["simulation"].clone());
    let [old, new] = simulations
        .each_ref()
        .map(|it| it["cycles"].as_f64().unwrap());
    let change = format!("{:+.1}%", (new / old - 1.0) * 100.0);

    let ran = scratch.run("compare a.json b.json --markdown c.md --csv c.csv --plot c.svg");
    let text = (ran.exits(0).prints("matmul m=64 k=96 n=128"))
        .prints(&format!("large is faster: {change} in predicted cycles"))
        .prints("without DDR and firmware")
        .stdout;
    assert_eq!(row(&text, "tile"), ["16x16x16", "32x32x32"]);
    assert_eq!(row(&text, "verdict"), ["pass (simulated)"; 2]);
    let stalls = simulations.map(|it| it["per_core"][0]["lock_stalls"].to_string());
    assert_eq!(row(&text, "its lock stalls")[..2], stalls);
    let line = format!("| predicted cycles | {old} | {new} | {change} |\n");
    assert!(scratch.text("c.md").contains(&line));

    // npu1 makes a cycle in a nanosecond, and its core 64 products of i16.
    let rows = csv_rows(&scratch, "c.csv");
    let rate: f64 = rows[1]["rate"].parse().unwrap();
    assert!((rate - 2.0 * 64.0 * 96.0 * 128.0 / new).abs() < 1e-9);
    assert_eq!([&rows[1]["label"], &rows[1]["ceiling"]], ["large", "128"]);
    assert_plot_says(
        &scratch,
        "c.svg",
        &["before: small", "after: large", "ceiling"],
    );
    (scratch.run("compare b.json a.json").exits(0)).prints("small is SLOWER");
    (scratch.run("compare a.json a.json").exits(0)).prints("No change in predicted cycles");
}

#[test]
fn a_time_changes_only_beyond_its_noise_and_the_threshold() {
    let scratch = Scratch::new();
    let asum = record(&scratch, ASUM);
    save_timed(&scratch, &asum, "old", 100.0, 1);
    for (median_us, flags, sentence) in [
        (110.0, "", "new.json is SLOWER: +10.0% in time"),
        (50.0, "", "new.json is faster: -50.0% in time, 2.00x"),
        (103.0, "", "No clear change: +3.0%"),
        (103.0, "--threshold 1", "new.json is SLOWER"),
        (100.1, "--threshold 0", "No clear change"),
    ] {
        save_timed(&scratch, &asum, "new", median_us, 2);
        let ran = scratch.run(&format!("compare old.json new.json {flags}"));
        let text = ran.exits(0).prints(sentence).stdout;
        assert_eq!(row(&text, "time")[0], "100.0 us ± 0.7%");
    }
    scratch.write("few.json", asum.to_string());
    (scratch.run("compare few.json few.json").exits(0)).prints("Too few samples");
}

#[test]
fn a_wrong_result_or_another_problem_is_never_called_faster() {
    let scratch = Scratch::with_design("");
    scratch.run_design("--json good.json").exits(0);
    (scratch.run_design("--inject zeros --json wrong.json")).exits(1);
    let ran = scratch.run("compare good.json wrong.json --plot p.svg");
    let failure = scratch.json("wrong.json")["failure"].clone();
    let text = (ran.exits(0).prints("wrong.json is BROKEN").omits("faster"))
        .prints(failure.as_str().unwrap().lines().next().unwrap())
        .stdout;
    assert_eq!(row(&text, "GOP/s").len(), 1);
    assert_plot_says(&scratch, "p.svg", &["FAIL"]);
    (scratch.run("compare wrong.json good.json").exits(0)).prints("good.json passes");

    let smaller = Scratch::with_design("-K 32").run_design("--json -");
    scratch.write("smaller.json", smaller.stdout);
    let ran = scratch.run("compare good.json smaller.json");
    let text = (ran.exits(0).prints("The problems differ").omits("faster")).stdout;
    assert_eq!(row(&text, "k"), ["96", "32"]);
}

#[test]
fn two_sweeps_are_paired_by_their_points() {
    let scratch = Scratch::new();
    for (name, flags) in [
        ("old", "-M 32,64,96 --tile 32,32,32"),
        ("new", "-M 64,96,128 --tile 32,32,32"),
    ] {
        let command = format!("{SWEEP} {flags} --label {name} --json {name}.json");
        scratch.run(&command).exits(0);
    }
    let mut new = scratch.json("new.json");
    let cycles = &mut new["points"][1]["simulation"]["cycles"];
    *cycles = json!(cycles.as_u64().unwrap() * 4);
    new["points"][1]["problem"]["tile"] = json!([16, 32, 32]);
    scratch.write("new.json", new.to_string());
    let ran = scratch
        .run("compare old.json new.json --plot p.svg")
        .exits(0);
    let ran = ran.prints("1 SLOWER, 1 unchanged, 1 new, 1 gone. Geometric mean: +100.0%.");
    assert_eq!(row(&ran.stdout, "32x32x32")[1], "gone");
    assert_eq!(
        row(&ran.stdout, "96x32x32")[2..],
        ["+300.0%", "SLOWER", "tile 32x32x32 to 16x32x32"]
    );
    assert_plot_says(&scratch, "p.svg", &["32x32x32", "128x32x32"]);

    let ran = scratch.run("compare old.json --plot p.svg").exits(0);
    assert_eq!(row(&ran.stdout, "64x32x32")[5], "128.0");
    assert_plot_says(&scratch, "p.svg", &["64x32x32", "ours", "ceiling"]);
}

#[test]
fn a_design_that_is_named_by_its_tile_is_followed_when_retiled() {
    let scratch = Scratch::new();
    for (side, tiles) in [("old", "8,8,8 16,16,16"), ("new", "8,8,8 32,32,32")] {
        let tiles = tiles.replace(' ', " --tile ");
        let command = format!("{SWEEP} -M 64 --tile {tiles} --json {side}.json");
        scratch.run(&command).exits(0);
    }
    let text = scratch.run("compare old.json new.json").exits(0).stdout;
    assert_eq!(row(&text, "64x32x32_8x8x8")[3], "unchanged");
    assert_eq!(
        row(&text, "64x32x32_32x32x32")[4],
        "tile 16x16x16 to 32x32x32"
    );
}

#[test]
fn two_labels_are_two_builds() {
    let scratch = Scratch::new();
    let mut asum = record(&scratch, ASUM);
    for (name, label, n, median_us) in [
        ("a", "main", 10, 100.0),
        ("b", "main", 20, 200.0),
        ("c", "branch", 20, 100.0),
        ("d", "branch", 10, 100.0),
    ] {
        (asum["label"], asum["problem"]["n"]) = (json!(label), json!(n));
        save_timed(&scratch, &asum, name, median_us, 1);
    }
    let ran = scratch.run("compare a.json b.json c.json d.json").exits(0);
    let text = ran.prints("asum: main and branch").stdout;
    assert_eq!(row(&text, "n=10")[2..], ["0%", "no clear change"]);
    assert_eq!(row(&text, "n=20")[2..], ["-50.0%", "faster"]);
}

#[test]
fn a_trend_goes_by_date_and_finds_the_slowdown_behind_a_failure() {
    let scratch = Scratch::new();
    let asum = record(&scratch, ASUM);
    for (name, median_us, date) in [("d", 100.0, 1), ("c", 100.0, 2), ("a", 150.0, 4)] {
        save_timed(&scratch, &asum, name, median_us, date);
    }
    scratch.run("asum --mistyped --json b.json").exits(2);
    let mut broken = scratch.json("b.json");
    broken["unix_time"] = json!(3);
    scratch.write("b.json", broken.to_string());

    let all = "compare a.json b.json c.json d.json";
    let ran = scratch.run(&format!("{all} --plot p.svg")).exits(0);
    let text = (ran.prints("From d.json to a.json: +50.0%, SLOWER."))
        .prints("The largest slowdown is +50.0%, at a.json.")
        .stdout;
    assert_eq!(row(&text, "b.json")[..2], ["ERROR", "BROKEN"]);
    assert!(row(&text, "b.json")[2].contains("--mistyped"));
    assert_plot_says(
        &scratch,
        "p.svg",
        &["a.json", "noise", "wrong result or error"],
    );
    (scratch.run(&format!("{all} --keep-order")).exits(0))
        .prints("From a.json to d.json: -33.3%, faster.");
    (scratch.run(&format!("{all} --view table")).exits(0)).prints("of ceiling");
    (scratch.run(&format!("{all} --view side-by-side")).exits(2)).tells("only two records");
}

#[test]
fn a_thousand_records_fit_a_comment() {
    let scratch = Scratch::new();
    let mut asum = record(&scratch, ASUM);
    let names = Vec::from_iter((0..1000).map(|index| format!("{index}.json"))).join(" ");
    for (problems, line) in [(1, "at 700.json"), (10, "+100.0% at 703.json")] {
        for index in 0..1000 {
            asum["problem"]["n"] = json!(index % problems);
            let median_us = if index < 700 { 10.0 } else { 20.0 };
            save_timed(&scratch, &asum, &index.to_string(), median_us, index);
        }
        let command = format!("compare {names} --markdown c.md --csv c.csv --plot c.svg");
        scratch.run(&command).exits(0).prints(line);
        assert!(scratch.read("c.md").len() < 65_536);
        assert_eq!(csv_rows(&scratch, "c.csv").len(), 1000);
        assert_plot_says(&scratch, "c.svg", &["999.json"]);
    }
}

#[test]
fn matrices_stand_beside_the_best_right_peer_and_the_ceiling() {
    let scratch = Scratch::new();
    let spmv = record(&scratch, "spmv gen:band:40 -i 2 --device cpu");
    for (matrix, ours) in [("a", 800.0), ("b", 200.0), ("c", 400.0)] {
        let mut spmv = spmv.clone();
        spmv["problem"]["matrix"] = json!(format!("{matrix}.mtx"));
        spmv["read_ceiling_gbps"] = json!(1000.0);
        let result = |(name, gbps, verdict): (&str, f64, &str)| {
            let mut result = spmv["results"][0].clone();
            retime(&mut result, 1e4 / gbps, gbps);
            (result["name"], result["verdict"]) = (json!(name), json!(verdict));
            result
        };
        let results = [
            ("auto", ours, "pass"),
            ("cusparse-alg1", 100.0, "pass"),
            ("cusparse-alg2", 200.0, "pass"),
            ("cusparse-alg3", 900.0, "fail"),
        ];
        spmv["results"] = json!(results.map(result));
        scratch.write(&format!("{matrix}.json"), spmv.to_string());
    }
    let ran = scratch.run("compare a.json b.json c.json --csv c.csv --plot p.svg");
    let text = (ran.exits(0))
        .prints("2.00x the vendor's rate in the geometric mean of 3, and 1.00x at the least")
        .stdout;
    assert_eq!(
        row(&text, "a.mtx auto")[2..],
        ["800.0", "200.0 cusparse-alg2", "4.00x", "1000", "80.0%"]
    );
    assert_eq!(csv_rows(&scratch, "c.csv")[2]["vendor_rate"], "200");
    assert_plot_says(
        &scratch,
        "p.svg",
        &["b.mtx", "ours auto", "vendor", "ceiling", "800.0"],
    );
}

#[test]
fn records_of_every_workload_compare() {
    let scratch = Scratch::with_design("-t 8192");
    let design = "-x final.xclbin -i insts.txt";
    let commands = [
        (
            format!("{design} -t 8192 --trace-summary --save ."),
            "traced lock stalls",
        ),
        (
            format!("launch {design} --in 0=a.npy --in 1=b.npy"),
            "predicted cycles",
        ),
        (format!("trace trace.txt {design}"), "traced cycles a call"),
        (format!("inspect {design}"), "32x32x32"),
        ("check --a a.npy --b b.npy --c c.npy".into(), "no timing"),
        ("gemm 24 8 16 8 16 8 2 -d cpu --compare".into(), "x gemm-"),
        ("spmv gen:band:40 auto merge -i 2 -d cpu".into(), "merge"),
        ("nnz -m 4 -n 3 -i 2 -d cpu".into(), "of the ceiling"),
        (format!("{SWEEP} -M 32,64 --tile 32,32,32"), "2 unchanged"),
    ];
    let mut names = String::new();
    for (index, (command, expected)) in commands.iter().enumerate() {
        let flags = format!("--label 'build {index}' --json {index}.json --junit r.xml");
        scratch.run(&format!("{command} {flags}")).exits(0);
        let label = format!("build {index}");
        assert_eq!(scratch.json(&format!("{index}.json"))["label"], label);
        assert!(scratch.text("r.xml").contains(&label));
        let twice = format!("compare {index}.json {index}.json --plot p.svg");
        scratch.run(&twice).exits(0).prints(expected);
        assert!(!plot_texts(&scratch, "p.svg").is_empty());
        names += &format!(" {index}.json");
    }
    scratch.run("doctor --label here --json doctor.json");
    let all = format!("compare {names} doctor.json --csv c.csv --plot p.svg");
    scratch.run(&all).exits(0).prints("GFLOP/s").prints("here");
    assert_eq!(csv_rows(&scratch, "c.csv").len(), commands.len() + 3);
    assert_plot_says(&scratch, "p.svg", &["GOP/s", "GFLOP/s", "GB/s"]);
}
