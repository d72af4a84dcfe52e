//! `journal.txt` in the scratch folder: one line an event, as `name key=value ...`.

use std::fmt::Arguments;
use std::fs::{self, File};
use std::io::Write;

use crate::memory::Memory;
use crate::script::SCRIPT;

pub(crate) fn note(event: Arguments) {
    let path = SCRIPT.folder.join("journal.txt");
    let journal = File::options().create(true).append(true).open(path);
    journal
        .and_then(|mut journal| journal.write_all(format!("{event}\n").as_bytes()))
        .expect("STANDIN_FOLDER is writable");
}

/// Notes everything that a leak would make grow.
#[allow(unsafe_code)]
pub(crate) fn note_usage(launch: u64, memory: &Memory) {
    let files = fs::read_dir("/proc/self/fd").map_or(0, Iterator::count);
    let mappings = fs::read_to_string("/proc/self/maps").map_or(0, |maps| maps.lines().count());
    // SAFETY: it only reads malloc's counters.
    let heap = unsafe { libc::mallinfo2() };
    note(format_args!(
        "usage launch={launch} buffers={} created={} files={files} mappings={mappings} heap={}",
        memory.count(),
        memory.created,
        heap.uordblks + heap.hblkhd
    ));
}
