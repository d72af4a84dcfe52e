//! The trace buffer straight after a run: the dump file, and whether the capture is usable.

use std::collections::BTreeMap;
use std::path::Path;

use designs::trace::{Decoder, Mode, Piece, Run, Sink, Unit};
use files::output;
use measure::Result;

use super::capture::Capture;
use super::inventory::{EMPTY, EMPTY_CAUSES, Inventory};
use super::warnings::full_buffer;

/// Writes `buffer` as the C++ host does: every whole word, zeros included, as eight lower-case
/// digits on a line.
pub fn write_dump(path: &Path, buffer: &[u8]) -> Result<()> {
    output::write(path, |out| {
        buffer.as_chunks().0.iter().try_for_each(|&word| {
            let word = u32::from_le_bytes(word);
            let mut line = [b'\n'; 9];
            for (place, digit) in line[..8].iter_mut().rev().enumerate() {
                *digit = b"0123456789abcdef"[(word >> (4 * place) & 0xF) as usize];
            }
            out.write_all(&line)
        })
    })
}

/// Explains a buffer that is empty, or that filled up before tracing stopped.
pub fn capture_warning(buffer: &[u8]) -> Option<String> {
    let capture = Capture::of_buffer(buffer);
    let inventory = Inventory::of(&capture, &()).ok()?;
    if inventory.used_words == 0 {
        return Some(format!("{EMPTY}: {EMPTY_CAUSES}"));
    }
    (inventory.reaches_end() && !all_stopped(&capture)).then(|| full_buffer(&inventory))
}

fn all_stopped(capture: &Capture) -> bool {
    struct Ignore;
    impl Sink for Ignore {
        fn run(&mut self, _: Run) {}
        fn pc(&mut self, _: u8, _: u16, _: u64) {}
    }
    let mut decoders = BTreeMap::<Unit, Decoder>::new();
    let scanned = capture.scan("", &(), &mut |_, piece| {
        if let Piece::Packet(unit, payload) = piece {
            let decoder = decoders.entry(unit);
            let decoder = decoder.or_insert_with(|| Decoder::new(Mode::EventTime));
            decoder.feed(payload, &mut Ignore);
        }
    });
    scanned.is_ok() && decoders.values().all(|decoder| decoder.stopped)
}
