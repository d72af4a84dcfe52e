//! Pairs the xclbins of one folder with their instruction files, as each toolchain names them.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use designs::elf::is_full_elf;

/// The endings of a stream's file, in order of preference.
const ENDINGS: [&str; 5] = [".txt", ".bin", ".hex", "", ".elf"];
/// What follows an xclbin's stem in the name of its stream: from mlir-air and iree-amd-aie.
const AFTER_STEM: [&str; 3] = [".insts", "_insts", ".npu_inst"];
/// The streams of `aiecc`, Triton-XDNA and the JIT cache, whose names tell of no xclbin.
const NAMELESS: [&str; 2] = ["insts", "insts_main_sequence"];
/// The instruction ELF of `aiecc`. In the JIT cache, a full ELF has this name.
const NAMELESS_ELF: &str = "design.elf";

/// What a folder's files are.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Paired {
    /// Each xclbin with its stream, by rising sizes in their names; then each full ELF with itself.
    pub(super) designs: Vec<(OsString, OsString)>,
    /// The xclbins and streams that lack the other, with the reason.
    pub(super) left_over: Vec<(OsString, String)>,
}

/// `names` are those of the files in `folder`.
pub(super) fn pair(folder: &Path, names: &[OsString]) -> Paired {
    let mut free: BTreeSet<&[u8]> = names.iter().map(|name| name.as_bytes()).collect();
    let is_full = |name: &&[u8]| name.ends_with(b".elf") && is_full_elf(&folder.join(owned(name)));
    let full_elves: Vec<_> = free.extract_if(.., is_full).collect();
    let xclbins = free.extract_if(.., |name| name.ends_with(b".xclbin"));
    let mut stems: Vec<_> = xclbins
        .filter_map(|name| name.strip_suffix(b".xclbin"))
        .collect();
    stems.sort_by_cached_key(|stem| (numbers_in(stem), *stem));

    // A stream goes to the xclbin that it is named for before any other may have it.
    let streams: Vec<_> = (stems.iter())
        .map(|stem| take(&mut free, own_streams(stem)))
        .collect();
    let mut paired = Paired::default();
    for (stem, stream) in stems.iter().zip(streams) {
        let xclbin = owned(&[stem, &b".xclbin"[..]].concat());
        let stream = stream.or_else(|| take(&mut free, fallbacks(stem, stems.len())));
        match stream {
            Some(stream) => paired.designs.push((xclbin, stream)),
            None => {
                let expected = String::from_utf8_lossy(&named_for(stem)[0]).into_owned();
                let reason = format!("has no {expected}.txt or .bin");
                paired.left_over.push((xclbin, reason));
            }
        }
    }
    (paired.designs).extend(full_elves.iter().map(|elf| (owned(elf), owned(elf))));
    let orphans = free.into_iter().filter(|name| is_named_as_a_stream(name));
    (paired.left_over).extend(orphans.map(|name| (owned(name), "has no xclbin".into())));
    paired
}

/// What the stream of `STEM.xclbin` may be called, but for its ending.
fn named_for(stem: &[u8]) -> Vec<Vec<u8>> {
    let by_make = [("final", "insts"), ("trace", "trace_insts")]
        .into_iter()
        .filter_map(|(xclbin, stream)| {
            Some([stream.as_bytes(), stem.strip_prefix(xclbin.as_bytes())?].concat())
        });
    let by_stem = AFTER_STEM.map(|after| [stem, after.as_bytes()].concat());
    by_make.chain(by_stem).collect()
}

/// Those names whole, and IRON's, which are the stem's own. `STEM.txt` is more likely a log.
fn own_streams(stem: &[u8]) -> Vec<Vec<u8>> {
    let mut names = with_endings(named_for(stem));
    names.extend([".bin", ".elf"].map(|ending| [stem, ending.as_bytes()].concat()));
    names
}

/// The streams that an xclbin, one of so many in its folder, takes if none is named for it.
fn fallbacks(stem: &[u8], xclbins: usize) -> Vec<Vec<u8>> {
    // mlir-aie once gave a traced build's stream the name of the plain one's.
    let traced = stem.strip_prefix(b"trace");
    let mut names = with_endings(traced.map(|suffix| [b"insts", suffix].concat()));
    if xclbins == 1 || [&b"aie"[..], b"air"].contains(&stem) {
        names.extend(with_endings(NAMELESS.map(Vec::from)));
        names.push(NAMELESS_ELF.into());
    }
    names
}

fn with_endings(stems: impl IntoIterator<Item = Vec<u8>>) -> Vec<Vec<u8>> {
    let names = |stem: Vec<u8>| ENDINGS.map(|ending| [&stem, ending.as_bytes()].concat());
    stems.into_iter().flat_map(names).collect()
}

/// The first of `names` that is free. The others are the same stream in other forms, so they go too.
fn take(free: &mut BTreeSet<&[u8]>, names: Vec<Vec<u8>>) -> Option<OsString> {
    let found: Vec<_> = names.iter().filter(|name| free.remove(&name[..])).collect();
    found.first().map(|name| owned(name))
}

fn is_named_as_a_stream(name: &[u8]) -> bool {
    let name = String::from_utf8_lossy(name);
    let mut endings = ENDINGS.iter().filter(|ending| !ending.is_empty());
    (name.contains("insts") || name.contains(".npu_inst"))
        && endings.any(|ending| name.ends_with(ending))
}

fn numbers_in(name: &[u8]) -> Vec<u64> {
    name.split(|byte| !byte.is_ascii_digit())
        .filter_map(|digits| str::from_utf8(digits).ok()?.parse().ok())
        .collect()
}

fn owned(name: &[u8]) -> OsString {
    OsStr::from_bytes(name).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pairs among `names` as `xclbin+stream`, and then what is left over as `-name`.
    fn paired(names: &str) -> String {
        let names: Vec<_> = names.split(' ').map(OsString::from).collect();
        let Paired { designs, left_over } = pair(Path::new("nowhere"), &names);
        let designs = (designs.iter()).map(|(x, i)| format!("{}+{}", x.display(), i.display()));
        let left_over = left_over.iter().map(|it| format!("-{}", it.0.display()));
        designs.chain(left_over).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn no_stream_goes_to_another_builds_xclbin() {
        for (names, expected) in [
            ("final_1.xclbin insts_2.bin", "-final_1.xclbin -insts_2.bin"),
            (
                "final_1.xclbin trace_1.xclbin insts_1.bin",
                "final_1.xclbin+insts_1.bin -trace_1.xclbin",
            ),
            ("trace_1.xclbin insts_1.txt", "trace_1.xclbin+insts_1.txt"),
            (
                "a.xclbin b.xclbin insts.bin",
                "-a.xclbin -b.xclbin -insts.bin",
            ),
            (
                "aie.xclbin final.xclbin insts.bin",
                "final.xclbin+insts.bin -aie.xclbin",
            ),
            (
                "final.xclbin insts.bin insts.txt insts.elf core_0_2.elf",
                "final.xclbin+insts.txt",
            ),
            ("mm.pdi mm.npu_inst.txt notes.txt", "-mm.npu_inst.txt"),
        ] {
            assert_eq!(paired(names), expected);
        }
    }
}
