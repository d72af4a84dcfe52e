//! The tables against what the toolchains print, in files that are not part of this repository.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use npu_matmul_isa::{Generation, assemble, decode};

/// A bundle's bytes in the order of memory, and its text.
type Line = (Vec<u8>, String);

/// The distinct bundles in every listing below a folder.
fn collect(path: &Path, lines: &mut BTreeSet<Line>) {
    if path.is_dir() {
        for entry in path.read_dir().unwrap() {
            collect(&entry.unwrap().path(), lines);
        }
    } else if path
        .extension()
        .is_some_and(|e| e == "lst" || e == "txt" || e == "mir")
    {
        let text = std::fs::read(path).unwrap();
        lines.extend(String::from_utf8_lossy(&text).lines().filter_map(bundle));
    }
}

/// Reads a line of Chess, `40 0x00 0x01 NOPX`, or of llvm-objdump, `28: 01 00 nop`.
fn bundle(line: &str) -> Option<Line> {
    let mut words = (line.trim_start_matches("# CHECK:").split_whitespace()).peekable();
    let address = words.next()?;
    u32::from_str_radix(address.trim_end_matches(':'), 16).ok()?;
    let is_chess = !address.ends_with(':');
    let byte = |word: &str| {
        let digits = if is_chess {
            word.strip_prefix("0x")?
        } else {
            word
        };
        u8::from_str_radix(digits, 16)
            .ok()
            .filter(|_| digits.len() == 2)
    };
    let mut bytes = Vec::new();
    while let Some(word) = words.next_if(|word| byte(word).is_some()) {
        bytes.extend(byte(word));
    }
    if is_chess {
        bytes.reverse();
    }
    let text = words.collect::<Vec<_>>().join(" ");
    (!bytes.is_empty() && !text.is_empty()).then_some((bytes, text))
}

/// Whether the text names a symbol, whose value the bytes of an object file do not hold yet.
fn has_symbol(text: &str) -> bool {
    (text.split('#').skip(1))
        .any(|rest| !rest.starts_with(|c: char| c.is_ascii_digit() || c == '-'))
}

/// Checks the folders whose names begin with `prefix`.
fn agrees_with_listings(generation: Generation, prefix: &str) {
    let root = std::env::var_os("NPU_MATMUL_ORACLES").expect("NPU_MATMUL_ORACLES names a folder");
    let mut lines = BTreeSet::new();
    for entry in PathBuf::from(root).read_dir().unwrap().map(Result::unwrap) {
        if entry.file_name().to_string_lossy().starts_with(prefix) {
            collect(&entry.path(), &mut lines);
        }
    }
    let (mut compared, mut wrong) = (0, Vec::new());
    for (bytes, text) in &lines {
        let ours = decode(generation, bytes);
        let right = match &ours {
            Ok(ours) if ours.size != bytes.len() || !ours.unknown.is_empty() => false,
            Ok(_) if has_symbol(text) => true,
            Ok(ours) => {
                compared += 1;
                let theirs = assemble(generation, text).map(|bytes| decode(generation, &bytes));
                matches!(theirs, Ok(Ok(theirs)) if theirs.instructions == ours.instructions)
            }
            Err(_) => false,
        };
        if !right {
            let ours = ours.map(|bundle| bundle.to_string());
            wrong.push(format!("{bytes:02x?} is `{text}`, not {ours:?}"));
        }
    }
    println!("{} bundles decoded, {compared} compared", lines.len());
    assert!(compared > 0, "no listing in a folder {prefix}*");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs public listings in NPU_MATMUL_ORACLES"]
fn aie2_agrees_with_listings() {
    agrees_with_listings(Generation::Aie2, "aie2-");
}

#[test]
#[ignore = "needs public listings in NPU_MATMUL_ORACLES"]
fn aie2p_agrees_with_listings() {
    agrees_with_listings(Generation::Aie2p, "aie2p-");
}
