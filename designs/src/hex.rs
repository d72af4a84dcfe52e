//! Text that holds 32-bit words in hexadecimal, one a line: instruction files and trace dumps.

use crate::error::{FormatError, malformed};

/// The words of a text, in order. As an iterator it ends after the first error.
///
/// Words are separated by any white space, may start with `0x`, and have one to eight digits
/// of either case. Pass a file's bytes through [`files::input::plain_text`] first, which deals
/// with byte-order marks, UTF-16 and UTF-32.
#[derive(Clone, Debug)]
pub struct HexWords<'a> {
    text: &'a [u8],
    position: usize,
}

/// The place of a token that is not a word.
#[derive(Clone, Copy, Debug)]
pub struct BadWord {
    start: usize,
    end: usize,
}

impl BadWord {
    /// How many words it may once have been, to judge by its length: one that was garbled in
    /// place, two that lost their line end, or none.
    pub fn lost_words(self) -> usize {
        match self.end - self.start {
            7..=10 => 1,
            16..=20 => 2,
            _ => 0,
        }
    }

    /// Names the token and its line in `text`, which takes a pass over all that precedes it.
    pub fn error(self, text: &[u8]) -> FormatError {
        let found = String::from_utf8_lossy(&text[self.start..self.end.min(self.start + 24)]);
        malformed!(
            "line {}: expected a hexadecimal word of at most 8 digits, found {found:?}",
            line_number(&text[..self.start])
        )
    }
}

impl<'a> HexWords<'a> {
    /// Starts at the beginning of `text`.
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, position: 0 }
    }

    /// How many bytes have been read.
    pub fn position(&self) -> usize {
        self.position
    }

    /// The next word, or the token that stands in its place. Reading goes on after either.
    #[inline]
    pub fn next_token(&mut self) -> Option<Result<u32, BadWord>> {
        if let Some((&digits, rest)) = self.text[self.position..].split_first_chunk()
            && let Some(word) = eight_digits(digits)
        {
            match rest {
                [b'\n', ..] => self.position += 9,
                [b'\r', b'\n', ..] => self.position += 10,
                _ => return self.next_irregular(),
            }
            return Some(Ok(word));
        }
        self.next_irregular()
    }

    /// Any spelling but the toolchain's own.
    #[cold]
    fn next_irregular(&mut self) -> Option<Result<u32, BadWord>> {
        let rest = self.text[self.position..].trim_ascii_start();
        let start = self.text.len() - rest.len();
        let token = rest.split(u8::is_ascii_whitespace).next()?;
        self.position = start + token.len();
        if token.is_empty() {
            return None;
        }
        let digits = digits(token);
        let mut padded = [b'0'; 8];
        if (1..=8).contains(&digits.len()) {
            padded[8 - digits.len()..].copy_from_slice(digits);
            if let Some(word) = eight_digits(padded) {
                return Some(Ok(word));
            }
        }
        let end = self.position;
        Some(Err(BadWord { start, end }))
    }
}

impl Iterator for HexWords<'_> {
    type Item = Result<u32, FormatError>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        Some(self.next_token()?.map_err(|bad| {
            self.position = self.text.len();
            bad.error(self.text)
        }))
    }
}

/// A word without its `0x`.
pub(crate) fn digits(token: &[u8]) -> &[u8] {
    match token {
        [b'0', b'x' | b'X', digits @ ..] => digits,
        digits => digits,
    }
}

/// The number of the line that continues `before`. LF, CRLF and a lone CR each end a line.
fn line_number(before: &[u8]) -> usize {
    let ends_line = |at: usize| match before[at] {
        b'\n' => true,
        b'\r' => before.get(at + 1) != Some(&b'\n'),
        _ => false,
    };
    1 + (0..before.len()).filter(|&at| ends_line(at)).count()
}

/// Converts all eight digits at once, each in its own byte of a 64-bit integer.
#[inline]
fn eight_digits(digits: [u8; 8]) -> Option<u32> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    const TOP: u64 = 0x80 * EACH;
    let text = u64::from_be_bytes(digits);
    if text & TOP != 0 {
        return None;
    }
    // Adding 128 - c to an ASCII byte sets its top bit exactly when the byte is at least c.
    let within = |bytes: u64, first: u8, last: u8| {
        (bytes + u64::from(0x80 - first) * EACH) & !(bytes + u64::from(0x7F - last) * EACH) & TOP
    };
    let letters = within(text | (0x20 * EACH), b'a', b'f');
    if within(text, b'0', b'9') | letters != TOP {
        return None;
    }
    let nibbles = (text & (0x0F * EACH)) + (letters >> 7) * 9;
    let bytes = (nibbles | (nibbles >> 4)) & 0x00FF_00FF_00FF_00FF;
    let halves = (bytes | (bytes >> 8)) & 0x0000_FFFF_0000_FFFF;
    Some((halves | (halves >> 16)) as u32)
}

/// Writes `words` as the toolchain does: eight upper-case digits a line.
pub(crate) fn to_text(words: &[u32]) -> Vec<u8> {
    let lines = words.iter().map(|word| format!("{word:08X}\n"));
    lines.collect::<String>().into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<u32>, FormatError> {
        HexWords::new(text.as_bytes()).collect()
    }

    #[test]
    fn every_spelling_gives_the_same_words() {
        for text in [
            "0000001F\ndeadbeef\n",
            "0000001f\r\nDEADBEEF",
            "0000001f\rDEADBEEF\r",
            "\n\n  0x1F \t\n\n0XdeadBEEF  \n\n",
        ] {
            assert_eq!(read(text), Ok(vec![0x1F, 0xDEAD_BEEF]), "{text:?}");
        }
    }

    #[test]
    fn every_byte_in_every_place_is_judged_as_the_standard_library_does() {
        for byte in 0..=u8::MAX {
            for place in 0..8 {
                let mut digits = [b'0'; 8];
                digits[place] = byte;
                let expected = char::from(byte).to_digit(16);
                let expected = expected.map(|digit| digit << (28 - 4 * place));
                assert_eq!(eight_digits(digits), expected, "{digits:?}");
            }
        }
    }

    #[test]
    fn a_bad_word_is_named_with_its_line_and_ends_the_text() {
        for (text, found) in [
            ("1\r\n\r\n123456789\r\n4", "\"123456789\""),
            ("1\n2\n0x\n4", "\"0x\""),
            ("1\r2\r0000000g\r4", "\"0000000g\""),
        ] {
            let last = HexWords::new(text.as_bytes()).last().unwrap();
            let message = last.unwrap_err().to_string();
            assert!(message.starts_with("line 3:"), "{message}");
            assert!(message.ends_with(found), "{message}");
        }
    }
}
