//! A program as lines of text.

use std::fmt;

use isa::{Bundle, DecodeError, LONGEST_BUNDLE};

use super::Program;
use super::paths::Reading;

/// One bundle of a program, or bytes that are none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Where it starts.
    pub address: u32,
    /// In the order of memory.
    pub bytes: Vec<u8>,
    /// What they say.
    pub bundle: Result<Bundle, DecodeError>,
    /// Whether a path from the program's start is known to lead here.
    pub reached: bool,
}

impl Line {
    /// Whether all of it is in the instruction set.
    pub fn is_known(&self) -> bool {
        self.bundle.as_ref().is_ok_and(|it| it.unknown.is_empty())
    }

    /// The bytes in hexadecimal.
    pub fn hex(&self) -> String {
        self.bytes
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }

    /// The instructions, or what is wrong with the bytes.
    pub fn text(&self) -> String {
        match &self.bundle {
            Ok(bundle) => bundle.to_string(),
            Err(error) if self.reached => error.to_string(),
            Err(_) => "padding".into(),
        }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} at {} (bytes {})",
            self.text(),
            self.address,
            self.hex()
        )
    }
}

impl Program {
    /// Every loaded byte, in order.
    ///
    /// Bundles differ in size and the padding between functions can be anything, so those that
    /// are reached fix the boundaries, and the rest is read as far as it makes sense.
    pub fn listing(&self) -> Vec<Line> {
        let reached = Reading::of(self).reached;
        let (mut lines, mut address) = (Vec::new(), 0);
        while let Some((&word, _)) = self.code.range(address / 4..).next() {
            address = address.max(4 * word);
            let mut line = self.line(address, reached.contains(&address));
            let next = reached.range(address + 1..).next().copied();
            let room = next.map_or(usize::MAX, |next| (next - address) as usize);
            if !line.reached && (!line.is_known() || line.bytes.len() > room) {
                // Functions start at multiples of the longest bundle.
                let size = room.min(LONGEST_BUNDLE - address as usize % LONGEST_BUNDLE);
                line.bytes = self.bytes_at(address);
                line.bytes.truncate(size);
                line.bundle = Err(DecodeError::NoFormat { size });
            }
            address += line.bytes.len().min(room) as u32;
            lines.push(line);
        }
        lines
    }

    pub(super) fn line(&self, address: u32, reached: bool) -> Line {
        let mut bytes = self.bytes_at(address);
        let bundle = isa::decode(self.target.cores(), &bytes);
        let (&Ok(Bundle { size, .. })
        | &Err(DecodeError::Truncated { size } | DecodeError::NoFormat { size })) = &bundle;
        bytes.truncate(size);
        Line {
            address,
            bytes,
            bundle,
            reached,
        }
    }
}
