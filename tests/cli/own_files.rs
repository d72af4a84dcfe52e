//! Nothing of the user's is lost, nothing aborts, and no report is green by mistake.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use crate::support::{Ran, Scratch, binary};

const RUN: &str = "-x final.xclbin -i insts.txt";

fn signal(scratch: &Scratch, child: &Child, name: &str) {
    let kill = format!("kill -s {name} {}", child.id());
    Ran::of(scratch.program("sh").args(["-c", &kill])).exits(0);
}

#[track_caller]
fn eventually(what: &str, holds: impl Fn() -> bool) {
    let patience = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < patience, "{what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// The binary under a limit of 4 GiB of address space.
fn capped(scratch: &Scratch, arguments: &str) -> Ran {
    let script = format!("ulimit -v 4194304; exec \"$0\" {arguments}");
    Ran::of(scratch.program("sh").args(["-c", &script]).arg(binary()))
}

#[test]
fn no_implied_output_replaces_an_input() {
    let scratch = Scratch::with_design("");
    scratch.run_design("--save own").exits(0);
    symlink("own", scratch.path("link")).unwrap();
    let own = format!("{RUN} --a own/a.npy --b own/b.npy");
    let sized = "sweep --size 64 -x final.xclbin -i insts.txt";
    for (kept, command) in [
        ("own/a.npy", format!("{own} --save own")),
        ("own/a.npy", format!("{own} --save link")),
        ("own/a.npy", format!("{own} --save new/../own")),
        ("own/c.npy", format!("{RUN} --save own --json own/c.npy")),
        ("own/a.npy", "spmv gen:band:8 --junit own/a.npy".into()),
        ("final.xclbin", "sweep . --csv final.xclbin".into()),
        ("insts.txt", format!("{sized} --csv ./insts.txt")),
        ("insts.txt", "trace final.xclbin --plot insts.txt".into()),
    ] {
        let before = scratch.read(kept);
        scratch
            .run(&command)
            .exits(2)
            .tells(kept.rsplit('/').next().unwrap());
        assert_eq!(scratch.read(kept), before, "{command}");
    }
    for report in ["sweep.csv", "rate.svg", "journal.jsonl"] {
        let ran = scratch.run(&format!("sweep . --out new --json new/{report}"));
        ran.exits(2).tells("named twice");
    }
    symlink("later", scratch.path("ahead")).unwrap();
    for outputs in [
        "--json later --junit ahead",
        "--save later --json ahead/c.npy",
    ] {
        scratch.run_design(outputs).exits(2).tells("named twice");
    }
}

#[test]
fn an_output_that_is_a_loop_of_links_is_refused() {
    for target in ["loop", "missing/../loop", "missing/../loop/../loop"] {
        let scratch = Scratch::with_design("");
        symlink(target, scratch.path("loop")).unwrap();
        let ran = scratch.run_design("--json loop");
        ran.exits(2).tells("cannot write");
    }
}

#[test]
fn a_default_path_that_is_not_used_is_free() {
    Scratch::with_design("")
        .run_design("--json trace.txt")
        .exits(0);
}

#[test]
fn a_clash_turns_the_reports_that_are_no_part_of_it_red() {
    let scratch = Scratch::with_design("");
    scratch.run_design("--json r.json").exits(0);
    scratch
        .run_design("--json r.json --junit insts.txt")
        .exits(2);
    assert_eq!(scratch.json("r.json")["verdict"], "error");
}

#[test]
fn a_report_that_cannot_be_written_turns_the_other_red() {
    let scratch = Scratch::with_design("");
    scratch
        .run_design("--json /dev/full --junit r.xml")
        .exits(3);
    assert!(scratch.text("r.xml").contains("machine-problem"));
    scratch
        .run_design("--json r.json --junit /dev/full")
        .exits(3);
    assert_eq!(scratch.json("r.json")["verdict"], "error");
    let printed = scratch.run_design("--json - --junit /dev/full").exits(3);
    assert_eq!(printed.record()["verdict"], "error");
}

#[test]
fn no_earlier_pass_outlives_a_run_that_is_killed() {
    let scratch = Scratch::with_design("");
    for (name, code) in [("KILL", None), ("BUS", Some(2))] {
        let reports = "--json r.json --junit r.xml";
        scratch.run_design(reports).exits(0);
        let mut command = scratch.command(&format!("{RUN} {reports} --iters 5000000"));
        let mut child = (command.stdout(Stdio::piped()).stderr(Stdio::piped()))
            .spawn()
            .unwrap();
        let mut first_line = String::new();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        stdout.read_line(&mut first_line).unwrap();
        signal(&scratch, &child, name);
        let ran = Ran::from(child.wait_with_output().unwrap());
        assert_eq!(
            (ran.code, ran.stderr.contains("cut short")),
            (code, code.is_some())
        );
        assert_eq!(scratch.json("r.json")["verdict"], "error");
        assert!(scratch.text("r.xml").contains("<error"));
    }
}

#[test]
fn what_a_file_or_a_flag_sizes_is_checked_first() {
    let scratch = Scratch::with_design("-t 8192");
    let huge_trace = format!("{RUN} -t 2147483648 --trace-file /dev/null --json r.json");
    capped(&scratch, &huge_trace)
        .exits(2)
        .tells("with its trace needs");
    assert_eq!(scratch.json("r.json")["verdict"], "error");
    capped(&scratch, "check --a /dev/zero --b /dev/zero --c /dev/zero")
        .exits(2)
        .tells("has no end");

    let mut words: Vec<String> = scratch
        .text("insts.txt")
        .lines()
        .map(String::from)
        .collect();
    let patch = words
        .windows(2)
        .position(|pair| pair == ["00000081", "00000030"]);
    words[patch.unwrap() + 8] = "40000001".into();
    scratch.write("insts.txt", words.join("\n"));
    capped(&scratch, RUN).exits(2).tells("buffer 1073741825");
}

#[test]
fn a_saved_set_stays_whole_if_one_of_its_files_cannot_be_replaced() {
    let scratch = Scratch::with_design("");
    scratch.run_design("--save own").exits(0);
    let before = scratch.read("own/a.npy");
    fs::remove_file(scratch.path("own/c.npy")).unwrap();
    fs::create_dir(scratch.path("own/c.npy")).unwrap();
    scratch
        .run_design("--save own --seed 1")
        .exits(2)
        .tells("own/c.npy");
    assert_eq!(scratch.read("own/a.npy"), before);
}

#[test]
fn a_build_does_not_outlive_its_sweep() {
    let scratch = Scratch::new();
    // The build's last process holds the pipe open for as long as it lives.
    Ran::of(scratch.program("mkfifo").arg("alive")).exits(0);
    let sweep = "sweep --size 64 -x none -i neither --build 'sleep 600 > alive & wait'";
    let mut child = scratch.command(sweep).spawn().unwrap();
    let mut alive = File::open(scratch.path("alive")).unwrap();
    let reader = thread::spawn(move || std::io::copy(&mut alive, &mut std::io::sink()));
    child.kill().unwrap();
    child.wait().unwrap();
    eventually("the build is still running", || reader.is_finished());
}

#[test]
fn a_generated_design_in_a_folder_like_a_flag_can_be_run_as_printed() {
    let scratch = Scratch::new();
    let ran = scratch
        .run("generate --out=-d --family single-core -M 64 -K 64 -N 64")
        .exits(0);
    let (_, command) = ran.stdout.split_once("  npu-matmul ").unwrap();
    scratch.run(command).exits(0);
}

#[test]
fn junit_names_the_design_in_text_that_xml_allows() {
    let scratch = Scratch::with_design("");
    scratch.write("\u{FFFF}.xclbin", scratch.read("final.xclbin"));
    scratch
        .run("-x \u{FFFF}.xclbin -i insts.txt --junit r.xml")
        .exits(0);
    let xml = scratch.text("r.xml");
    roxmltree::Document::parse(&xml).unwrap();
    assert!(xml.contains(" design=\u{FFFD}.xclbin"));
}

#[test]
fn an_empty_batch_is_not_a_pass() {
    for count in [0, -1] {
        let ran = Scratch::new().run(&format!("asum --device cpu --batch-count={count}"));
        ran.exits(0).omits("PASS").prints("Not verified");
    }
}

#[test]
fn spmv_saves_its_operands() {
    let scratch = Scratch::new();
    let matrix = "%%MatrixMarket matrix coordinate real general\n2 3 2\n1 3 5\n2 1 7\n";
    scratch.write("a.mtx", matrix);
    scratch.run("spmv a.mtx --device cpu --save out").exits(0);
    let ends_with = |name: &str, words: &[u32]| {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        assert!(
            scratch.read(&format!("out/{name}.npy")).ends_with(&bytes),
            "{name}"
        );
    };
    ends_with("a_indptr", &[0, 1, 2]);
    ends_with("a_indices", &[2, 0]);
    ends_with("a_data", &[5.0, 7.0].map(f32::to_bits));
    ends_with("x", &[1f32.to_bits(); 3]);
}
