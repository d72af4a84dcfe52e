//! What `compare` reads and writes: old records, broken ones, and names that are not plain.

use serde_json::json;

use super::*;

#[test]
fn records_of_the_first_release_compare() {
    let scratch = Scratch::new();
    let [run, sweep] = ["run", "sweep"].map(|name| format!("'{FIXTURES}/{name}.json'"));
    let design = format!("-x '{FIXTURES}/design/final.xclbin' -i '{FIXTURES}/design/insts.txt'");
    scratch.run(&format!("{design} --json new.json")).exits(0);
    let ran = scratch.run(&format!("compare {run} new.json")).exits(0);
    let text = ran.prints("Speed is not judged").stdout;
    assert!(row(&text, "simulator's own time")[0].starts_with("13.23 us"));

    (scratch.run(&format!("compare {sweep} {sweep}")).exits(0))
        .prints("2 no clear change")
        .prints("the simulator's speed, not an NPU's");
    (scratch.run(&format!("compare {run} {sweep} --csv c.csv --plot p.svg"))).exits(0);
    let rows = csv_rows(&scratch, "c.csv");
    let cells = |key| Vec::from_iter(rows.iter().map(|row| row[key].as_str()));
    assert_eq!(cells("point"), ["16x16x16", "", "32x16x16"]);
    assert_eq!(cells("median_us"), ["9.413", "13.2295", "17.8685"]);
    assert_eq!([cells("cycles"), cells("ceiling")], [[""; 3]; 2]);
}

#[test]
fn hostile_names_stay_text() {
    let names = [
        "=cmd|' /C calc'!A0",
        "@all\n# [x](http://y) `z`",
        "</text><script>\u{1b}[2J\u{ffff}&",
        "\t-1+1,\"\\",
    ];
    let scratch = Scratch::new();
    let spmv = record(&scratch, "spmv gen:band:40 -i 2 --device cpu");
    for (index, name) in names.iter().enumerate() {
        let mut spmv = spmv.clone();
        for place in ["/problem/matrix", "/device/name", "/results/0/name"] {
            *spmv.pointer_mut(place).unwrap() = json!(name);
        }
        spmv["label"] = json!(name);
        save_timed(&scratch, &spmv, &format!("+{index}"), 10.0, 1);
    }
    for records in [
        "+0.json +1.json",
        "+2.json +3.json",
        "+0.json +1.json +2.json +3.json --view trend",
        "+2.json +2.json +2.json",
        "+0.json +1.json +2.json +3.json",
    ] {
        let command = format!("compare {records} --markdown c.md --csv c.csv --plot c.svg");
        scratch.run(&command).exits(0).omits("\u{1b}");
        assert!(!plot_texts(&scratch, "c.svg").is_empty());
        let escapes = regex_lite::Regex::new(r"\\.|&#8203;").unwrap();
        let markup = escapes.replace_all(&scratch.text("c.md"), "").into_owned();
        assert!(!markup.contains(['<', '[', '`', '@', '&']), "{markup}");
        for block in markup.split("\n\n") {
            let mut bars = block.lines().map(|line| line.matches('|').count());
            let first = bars.next();
            assert!(bars.all(|count| Some(count) == first), "{block}");
        }
    }
    let rows = csv_rows(&scratch, "c.csv");
    for (index, (row, name)) in rows.iter().zip(names).enumerate() {
        let guard = if index == 2 { "" } else { "'" };
        assert_eq!(row["label"], format!("{guard}{name}"));
        assert_eq!(row["file"], format!("'+{index}.json"));
        let is_formula = |cell: &String| cell.starts_with(['=', '+', '-', '@', '\t']);
        assert!(!row.values().any(is_formula), "{row:?}");
    }
    assert_plot_says(&scratch, "c.svg", &["=cmd|' /C calc'!A0"]);
}

#[test]
fn a_record_reads_the_same_however_it_was_saved() {
    let scratch = Scratch::new();
    let text = format!("{:#}\n", record(&scratch, ASUM));
    let compare = |bytes: &[u8]| {
        scratch.write("r.json", bytes);
        scratch.run("compare r.json r.json")
    };
    let clean = compare(text.as_bytes()).exits(0).stdout;
    for (name, bytes) in crate::bad_files::resaved(&text) {
        assert_eq!(compare(&bytes).exits(0).stdout, clean, "{name}");
    }
    for (contents, message) in [
        ("", "r.json: not a --json record: the file is empty"),
        (&text[..text.len() / 2], "cut short"),
        ("[1]", "no `schema`"),
        (r#"{"schema": 2}"#, "schema 2 is newer"),
        (r#"{"schema": 1}"#, "missing field `workload`"),
    ] {
        compare(contents.as_bytes()).exits(2).tells(message);
    }
}

#[test]
fn impossible_figures_stop_nothing() {
    let scratch = Scratch::new();
    let mut asum = record(&scratch, ASUM);
    let figures = [0.0, -1.0, 1e-310, 1e-300, 1.0, 1e150, 1.7e308];
    let mut names = String::new();
    for (index, figure) in figures.into_iter().enumerate() {
        asum["read_ceiling_gbps"] = json!(figure);
        for (kind, median_us, gbps) in [("t", figure, 1.0), ("r", 1.0, figure)] {
            retime(&mut asum["results"][0], median_us, gbps);
            scratch.write(&format!("{kind}{index}.json"), asum.to_string());
            names += &format!(" {kind}{index}.json");
        }
    }
    for records in [&names, &format!("{names} --view table"), "t6.json r3.json"] {
        let ran = scratch.run(&format!("compare {records} --csv c.csv --plot p.svg"));
        ran.exits(0).omits("NaN");
        assert!(!plot_texts(&scratch, "p.svg").is_empty());
    }
}

#[test]
fn no_output_replaces_a_record() {
    let scratch = Scratch::new();
    let text = record(&scratch, ASUM).to_string();
    scratch.write("a.json", &text);
    scratch.write("b.json", &text);
    for (flags, message) in [
        ("--csv a.json b.json", "a.json: holds a record"),
        ("a.json b.json --plot ./a.json", "named twice"),
        ("a.json b.json --csv c --markdown c", "named twice"),
        ("a.json missing.json", "missing.json"),
    ] {
        let ran = scratch.run(&format!("compare {flags}"));
        assert_eq!(ran.exits(2).tells(message).stdout, "");
        assert_eq!(scratch.text("a.json"), text);
    }
}
