//! Design files as people really save them, and the files that they pass by mistake.

use std::io::Write;
use std::process::Stdio;

use crate::support::{Ran, Scratch};

/// `text` as editors and shells save it.
pub(crate) fn resaved(text: &str) -> [(&'static str, Vec<u8>); 6] {
    let windows = text.replace('\n', "\r\n");
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{windows}")
            .encode_utf16()
            .flat_map(unit)
            .collect()
    };
    [
        ("crlf", windows.clone().into()),
        ("bom", format!("\u{feff}{text}").into()),
        ("utf16le", utf16(u16::to_le_bytes)),
        ("utf16be", utf16(u16::to_be_bytes)),
        (
            "spaced",
            format!("\n{}", text.replace('\n', " \t\n\n")).into(),
        ),
        ("unended", text.trim_end().into()),
    ]
}

#[test]
fn instructions_read_the_same_however_they_were_saved() {
    let scratch = Scratch::with_design("");
    let text = scratch.text("insts.txt");
    let prefixed: String = text
        .lines()
        .map(|line| format!("0x{}\n", line.to_uppercase()))
        .collect();
    for (name, bytes) in resaved(&text)
        .into_iter()
        .chain([("prefixed", prefixed.into())])
    {
        scratch.write(name, bytes);
        scratch
            .run(&format!("-x final.xclbin -i {name}"))
            .exits(0)
            .prints("PASS (simulated)");
    }
}

#[test]
fn a_pipe_is_read() {
    let scratch = Scratch::with_design("");
    let mut command = scratch.command("-x final.xclbin -i /dev/stdin");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(&scratch.read("insts.txt"))
        .unwrap();
    Ran::from(child.wait_with_output().unwrap()).exits(0);
}

#[test]
fn a_wrong_file_is_named_for_what_it_is() {
    let scratch = Scratch::with_design("");
    scratch
        .run("-x insts.txt -i final.xclbin")
        .exits(2)
        .tells("swapped");
    for (flag, good) in [("-x", "final.xclbin"), ("-i", "insts.txt")] {
        let whole = scratch.read(good);
        for (contents, message) in [
            (&b""[..], "empty"),
            (
                b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
                "Git LFS",
            ),
            (b"\x7fELF\x02\x01\x01\0\0\0\0\0", "ELF"),
            (&whole[..whole.len() / 2], "cut short"),
        ] {
            scratch.write("wrong", contents);
            scratch
                .run_design(&format!("{flag} wrong"))
                .exits(2)
                .tells("wrong: ")
                .tells(message);
        }
        scratch
            .run_design(&format!("{flag} missing"))
            .exits(2)
            .tells("cannot read missing");
        scratch
            .run_design(&format!("{flag} ."))
            .exits(2)
            .tells("directory");
    }
}
