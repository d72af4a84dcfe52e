//! JSON and JUnit on every ending, and what happens when output cannot be written.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::{Ran, Scratch};

/// The tag and type of the first test case's outcome.
fn junit_outcome(xml: &str) -> Option<(String, String)> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let case = document
        .descendants()
        .find(|node| node.has_tag_name("testcase"))
        .unwrap();
    let outcome = case
        .children()
        .find(|node| ["failure", "error", "skipped"].contains(&node.tag_name().name()))?;
    Some((
        outcome.tag_name().name().into(),
        outcome.attribute("type").unwrap_or_default().into(),
    ))
}

#[test]
fn every_ending_writes_both_reports() {
    let scratch = Scratch::with_design("");
    for (flags, code, verdict, outcome) in [
        ("", 0, "pass", None),
        ("--verify false", 0, "unverified", Some(("skipped", ""))),
        (
            "--inject zeros",
            1,
            "fail",
            Some(("failure", "wrong-result")),
        ),
        ("-M 3", 2, "error", Some(("error", "bad-input"))),
        (
            "--inject hang",
            4,
            "error",
            Some(("error", "device-failure")),
        ),
        ("--no-such-flag", 2, "error", Some(("error", "bad-input"))),
    ] {
        ["r.json", "r.xml"]
            .iter()
            .for_each(|name| scratch.write(name, "stale"));
        scratch
            .run_design(&format!("{flags} --json r.json --junit=r.xml"))
            .exits(code);
        assert_eq!(scratch.json("r.json")["verdict"], verdict, "{flags}");
        let expected = outcome.map(|(tag, kind)| (tag.to_owned(), kind.to_owned()));
        assert_eq!(junit_outcome(&scratch.text("r.xml")), expected, "{flags}");
    }
}

#[test]
fn a_file_name_stays_text() {
    let (scratch, name) = (Scratch::new(), "<a>&\"b\"]]>\u{1}é");
    Ran::of(
        scratch
            .command("-i none --json r.json --junit r.xml -x")
            .arg(name),
    )
    .exits(2);
    assert!(
        scratch.json("r.json")["error"]["message"]
            .as_str()
            .unwrap()
            .contains(name)
    );
    let xml = scratch.text("r.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let error = document
        .descendants()
        .find(|node| node.has_tag_name("error"))
        .unwrap();
    assert!(error.attribute("message").unwrap().contains("<a>&\"b\"]]>"));
}

#[test]
fn an_unwritable_path_is_reported_before_the_run() {
    let scratch = Scratch::with_design("-t 8192");
    for flags in [
        "--json no/r.json",
        "--junit .",
        "--save insts.txt/out",
        "-t 8192 --trace_file no/t.txt",
    ] {
        assert_eq!(
            scratch
                .run_design(flags)
                .exits(2)
                .tells("cannot write")
                .stdout,
            "",
            "{flags}"
        );
    }
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let scratch = Scratch::with_design("-t 8192");
    let instructions = scratch.read("insts.txt");
    scratch.write(
        "m.mtx",
        "%%MatrixMarket matrix array real general\n1 1\n1\n",
    );
    for slip in [
        "spmv --json m.mtx",
        "spmv m.mtx --json m.mtx",
        "trace --junit insts.txt",
        "inspect --json final.xclbin",
    ] {
        let name = slip.rsplit(' ').next().unwrap();
        let before = scratch.read(name);
        scratch.run(slip).exits(2);
        assert_eq!(scratch.read(name), before, "{slip}");
    }
    for flags in [
        "--json ./r --junit r",
        "-t 8192 --trace_file insts.txt",
        "-t 8192 --trace-plot trace.txt",
        "--json - --junit -",
    ] {
        scratch.run_design(flags).exits(2).tells("named twice");
    }
    assert_eq!(scratch.read("insts.txt"), instructions);
    scratch
        .run_design("--json /dev/null --junit /dev/null")
        .exits(0);
}

#[test]
fn a_full_disk_is_an_error_of_the_machine() {
    let scratch = Scratch::with_design("");
    scratch
        .run_design("--json /dev/full")
        .exits(3)
        .tells("cannot write /dev/full");
    scratch
        .run_design("--json /dev/full --inject zeros")
        .exits(1);
    let full = File::create("/dev/full").unwrap();
    Ran::of(scratch.command("-x final.xclbin -i insts.txt").stdout(full))
        .exits(3)
        .tells("cannot print");
}

#[test]
fn a_closed_pipe_changes_neither_verdict_nor_reports() {
    let scratch = Scratch::with_design("");
    for (flags, code) in [("-v 2 --json r.json", 0), ("--inject zeros --json -", 1)] {
        let writer = std::io::pipe().unwrap().1;
        Ran::of(
            scratch
                .command(&format!("-x final.xclbin -i insts.txt {flags}"))
                .stdout(writer),
        )
        .exits(code);
    }
    assert_eq!(scratch.json("r.json")["verdict"], "pass");
}

#[test]
fn an_interrupted_run_writes_its_reports() {
    let scratch = Scratch::with_design("");
    let mut command = scratch.command("-x final.xclbin -i insts.txt --iters 5000000 --json r.json");
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(child.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    Ran::of(
        scratch
            .program("sh")
            .args(["-c", &format!("kill -INT {}", child.id())]),
    )
    .exits(0);
    Ran::from(child.wait_with_output().unwrap())
        .exits(130)
        .omits("\u{1b}[");
    assert_eq!(scratch.json("r.json")["error"]["kind"], "interrupted");
}
