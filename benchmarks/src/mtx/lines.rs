//! A cursor over lines of numbers. Lines end in LF, CRLF or a bare CR.

use kernels::{Complex64, Precision};

/// The most of a bad word that an error quotes.
const QUOTED_BYTES: usize = 40;
/// No 64-bit integer overflows on this many digits.
const SAFE_DIGITS: usize = 18;

/// What is wrong with the line at which the cursor stopped.
pub(super) type LineError = String;

/// Integers are read as reals, since writers put the likes of `1e+16` among them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Pattern,
    Real,
    Complex,
}

pub(super) struct Lines<'a> {
    rest: &'a [u8],
    /// The line ends that have been passed.
    pub(super) passed: usize,
}

/// Spaces and tabs, the form feed and end-of-file mark that old systems leave, and the two bytes
/// of a web page's no-break space.
#[inline]
pub(super) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | 0x0c | 0x1a | 0xc2 | 0xa0)
}

#[inline]
fn ends_word(next: Option<&u8>) -> bool {
    next.is_none_or(|&byte| is_blank(byte) || matches!(byte, b'\n' | b'\r' | b'%'))
}

impl<'a> Lines<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self {
            rest: text,
            passed: 0,
        }
    }

    /// The bytes that have not been passed.
    pub(super) fn left(&self) -> usize {
        self.rest.len()
    }

    #[inline]
    fn skip_blanks(&mut self) {
        while let [byte, rest @ ..] = self.rest
            && is_blank(*byte)
        {
            self.rest = rest;
        }
    }

    /// Takes what is left of this line, and passes its end.
    pub(super) fn take_line(&mut self) -> &'a [u8] {
        let end = memchr::memchr2(b'\n', b'\r', self.rest).unwrap_or(self.rest.len());
        let (line, rest) = self.rest.split_at(end);
        self.passed += usize::from(!rest.is_empty());
        self.rest = match rest {
            [b'\r', b'\n', rest @ ..] | [_, rest @ ..] => rest,
            [] => rest,
        };
        line
    }

    /// Passes blank lines and comments. False at the end of the text.
    #[inline]
    pub(super) fn find_data(&mut self) -> bool {
        loop {
            self.skip_blanks();
            match self.rest.first() {
                None => return false,
                Some(b'\n' | b'\r' | b'%') => self.take_line(),
                Some(_) => return true,
            };
        }
    }

    /// Passes the end of a line that should hold no more than `expected`, or a comment.
    #[inline]
    pub(super) fn finish(&mut self, expected: &str) -> Result<(), LineError> {
        if let [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] = self.rest {
            self.rest = rest;
            self.passed += 1;
            return Ok(());
        }
        let extra = self.word();
        if !extra.is_empty() {
            return Err(format!(
                "expected only {expected}, found {} too",
                quote(extra)
            ));
        }
        self.take_line();
        Ok(())
    }

    /// Takes the next word of this line, which is empty if there is none.
    fn word(&mut self) -> &'a [u8] {
        self.skip_blanks();
        let len = (self.rest.iter().take_while(|byte| !ends_word(Some(byte)))).count();
        let (word, rest) = self.rest.split_at(len);
        self.rest = rest;
        word
    }

    /// A whole number that is not negative. `what` names it in an error.
    #[inline]
    pub(super) fn count(&mut self, what: &str) -> Result<u64, LineError> {
        self.skip_blanks();
        let (mut count, mut len) = (0, 0);
        while len < SAFE_DIGITS
            && let Some(digit @ b'0'..=b'9') = self.rest.get(len)
        {
            count = 10 * count + u64::from(digit - b'0');
            len += 1;
        }
        if len == 0 || !ends_word(self.rest.get(len)) {
            return self.odd_count(what);
        }
        self.rest = &self.rest[len..];
        Ok(count)
    }

    /// `+3`, or `3.0e+00` from a program that saves whole tables as floats.
    #[cold]
    fn odd_count(&mut self, what: &str) -> Result<u64, LineError> {
        let word = self.word();
        match parse_odd_number(word) {
            Some(number) if number >= u64::MAX as f64 && number.is_finite() => {
                Err(format!("{} is too large for {what}", quote(word)))
            }
            Some(number) if number >= 0.0 && number.fract() == 0.0 => Ok(number as u64),
            _ => Err(format!("expected {what}, found {}", quote(word))),
        }
    }

    /// The value of one entry, which `precision` must have the range for.
    #[inline]
    pub(super) fn value(
        &mut self,
        field: Field,
        precision: Precision,
    ) -> Result<Complex64, LineError> {
        Ok(match field {
            Field::Pattern => Complex64::ONE,
            Field::Real => self.number("a value", precision)?.into(),
            Field::Complex => Complex64::new(
                self.number("a real part", precision)?,
                self.number("an imaginary part", precision)?,
            ),
        })
    }

    #[inline]
    fn number(&mut self, what: &str, precision: Precision) -> Result<f64, LineError> {
        self.skip_blanks();
        match fast_float2::parse_partial::<f64, _>(self.rest) {
            Ok((number, len)) if ends_word(self.rest.get(len)) && fits(number, precision) => {
                self.rest = &self.rest[len..];
                Ok(number)
            }
            _ => self.odd_number(what, precision),
        }
    }

    #[cold]
    fn odd_number(&mut self, what: &str, precision: Precision) -> Result<f64, LineError> {
        let word = self.word();
        let Some(number) = parse_odd_number(word) else {
            let hint = match word.contains(&b',') {
                true => " (blanks part the numbers, and the decimal mark is a point)",
                false => "",
            };
            return Err(format!("expected {what}, found {}{hint}", quote(word)));
        };
        // A literal `inf` or `nan` has no digits.
        if fits(number, precision) || !word.iter().any(u8::is_ascii_digit) {
            return Ok(number);
        }
        let hint = match number.is_finite() {
            true => " (-r d and -r z have the range for it)",
            false => "",
        };
        Err(format!("{} overflows {precision}{hint}", quote(word)))
    }
}

#[inline]
fn fits(number: f64, precision: Precision) -> bool {
    match precision {
        Precision::S | Precision::C => (number as f32).is_finite(),
        Precision::D | Precision::Z => number.is_finite(),
    }
}

/// Takes Fortran's exponents too: `1.5D+03`, and `1.5-103`, whose third digit ousts the letter.
fn parse_odd_number(word: &[u8]) -> Option<f64> {
    if let Ok(number) = fast_float2::parse(word) {
        return Some(number);
    }
    let len = word.iter().rposition(|byte| !byte.is_ascii_digit())?;
    let (mantissa, exponent) = match word.split_at(len) {
        ([mantissa @ .., b'd' | b'D'], exponent @ [b'+' | b'-', ..]) => (mantissa, exponent),
        (mantissa, [b'd' | b'D', exponent @ ..]) => (mantissa, exponent),
        (mantissa, exponent @ [b'+' | b'-', _, _, _]) if mantissa.contains(&b'.') => {
            (mantissa, exponent)
        }
        _ => return None,
    };
    fast_float2::parse([mantissa, b"e", exponent].concat()).ok()
}

/// A word of the file as an error shows it.
pub(super) fn quote(word: &[u8]) -> String {
    if word.is_empty() {
        return "the end of the line".into();
    }
    let shown = String::from_utf8_lossy(&word[..word.len().min(QUOTED_BYTES)]);
    let cut = if word.len() > QUOTED_BYTES { "..." } else { "" };
    format!("{shown:?}{cut}")
}
