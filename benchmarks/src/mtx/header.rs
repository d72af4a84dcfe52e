//! The banner and the size line (NIST, "The Matrix Market Exchange Formats: Initial Design").

use files::input::plain_text;
use kernels::Complex64;
use kernels::csr::MAX_INDEX;

use super::lines::{Field, LineError, Lines, is_blank, quote};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Coordinate,
    Array,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    Skew,
    Hermitian,
}

const FORMATS: &[(&str, Format)] = &[("coordinate", Format::Coordinate), ("array", Format::Array)];
const FIELDS: &[(&str, Field)] = &[
    ("real", Field::Real),
    ("float", Field::Real),
    ("double", Field::Real),
    ("integer", Field::Real),
    ("unsigned-integer", Field::Real),
    ("complex", Field::Complex),
    ("pattern", Field::Pattern),
];
const SYMMETRIES: &[(&str, Symmetry)] = &[
    ("general", Symmetry::General),
    ("symmetric", Symmetry::Symmetric),
    ("skew-symmetric", Symmetry::Skew),
    ("hermitian", Symmetry::Hermitian),
];

impl Symmetry {
    /// How many entries of the matrix one off the diagonal of the file stands for.
    pub(super) fn copies(self) -> usize {
        if self == Self::General { 1 } else { 2 }
    }

    /// The value across the diagonal from `value`, if the file leaves it out.
    #[inline]
    pub(super) fn mirror(self, value: Complex64) -> Option<Complex64> {
        match self {
            Self::General => None,
            Self::Symmetric => Some(value),
            Self::Skew => Some(-value),
            Self::Hermitian => Some(value.conj()),
        }
    }
}

pub(super) struct Header {
    pub(super) format: Format,
    pub(super) field: Field,
    pub(super) symmetry: Symmetry,
    pub(super) rows: usize,
    pub(super) cols: usize,
    /// The lines of data that follow.
    pub(super) entries: usize,
    /// The number of the size line.
    pub(super) lines: usize,
    /// The length of the text up to the end of that line.
    pub(super) bytes: usize,
}

impl Header {
    /// Reads the header at the start of `text`. An error names its line.
    pub(super) fn parse(text: &[u8]) -> Result<Self, String> {
        let unmarked = plain_text(text);
        let mut lines = Lines::new(&unmarked);
        let (number, banner) = loop {
            let (number, line) = (lines.passed + 1, lines.take_line().trim_ascii());
            if !line.is_empty() || lines.left() == 0 {
                break (number, line);
            }
        };
        let banner = parse_banner(banner).map_err(|fault| format!("line {number}: {fault}"))?;
        if !lines.find_data() {
            return Err("no size line follows the banner and the comments".into());
        }
        let number = lines.passed + 1;
        let (rows, cols, entries) =
            parse_size(&mut lines, banner).map_err(|fault| format!("line {number}: {fault}"))?;
        let (format, field, symmetry) = banner;
        Ok(Self {
            format,
            field,
            symmetry,
            rows,
            cols,
            entries,
            lines: number,
            bytes: text.len() - lines.left(),
        })
    }

    /// The fewest bytes of an entry: a digit and a separator for each of its numbers.
    pub(super) fn shortest_line(&self) -> usize {
        let indices = 2 * usize::from(self.format == Format::Coordinate);
        2 * (indices + self.field as usize)
    }

    /// What a line of data holds, for errors.
    pub(super) fn entry_form(&self) -> &'static str {
        match (self.format, self.field) {
            (Format::Coordinate, Field::Pattern) => "a row and a column, as the field is pattern",
            (Format::Coordinate, Field::Real) => "a row, a column and a value",
            (Format::Coordinate, Field::Complex) => "a row, a column and a value's two parts",
            (Format::Array, Field::Complex) => "a value's two parts, as the format is array",
            (Format::Array, _) => "one value, as the format is array",
        }
    }
}

type Banner = (Format, Field, Symmetry);

fn parse_banner(line: &[u8]) -> Result<Banner, LineError> {
    let marks = line.iter().take_while(|&&byte| byte == b'%').count();
    let words = line[marks..].split(|&byte| is_blank(byte));
    let mut words = words.filter(|word| !word.is_empty());
    let mut word = || words.next().unwrap_or_default();
    if marks == 0 || !word().eq_ignore_ascii_case(b"MatrixMarket") {
        return Err(format!(
            "expected a banner such as \"%%MatrixMarket matrix coordinate real general\", found {}",
            quote(line)
        ));
    }
    look_up(word(), "object", &[("matrix", ())])?;
    let format = look_up(word(), "format", FORMATS)?;
    let field = look_up(word(), "field", FIELDS)?;
    if (format, field) == (Format::Array, Field::Pattern) {
        return Err("an array lists values, so its field cannot be pattern".into());
    }
    Ok((format, field, look_up(word(), "symmetry", SYMMETRIES)?))
}

fn look_up<T: Copy>(word: &[u8], what: &str, known: &[(&str, T)]) -> Result<T, LineError> {
    let matches = |(name, _): &&(&str, T)| word.eq_ignore_ascii_case(name.as_bytes());
    known
        .iter()
        .find(matches)
        .map(|found| found.1)
        .ok_or_else(|| {
            let names: Vec<_> = known.iter().map(|(name, _)| *name).collect();
            format!(
                "expected the {what} ({}), found {}",
                names.join(", "),
                quote(word)
            )
        })
}

fn parse_size(lines: &mut Lines, banner: Banner) -> Result<(usize, usize, usize), LineError> {
    let (format, _, symmetry) = banner;
    let limited = |count: u64, what: &str| match count <= MAX_INDEX as u64 {
        true => Ok(count as usize),
        false => Err(format!(
            "{count} {what} are more than the limit of {MAX_INDEX}"
        )),
    };
    let rows = limited(lines.count("the number of rows")?, "rows")?;
    let cols = limited(lines.count("the number of columns")?, "columns")?;
    if symmetry != Symmetry::General && rows != cols {
        return Err(format!(
            "a matrix with a symmetry is square, not {rows} x {cols}"
        ));
    }
    if format == Format::Coordinate {
        let entries = limited(lines.count("the number of entries")?, "entries")?;
        lines.finish("the numbers of rows, columns and entries")?;
        return Ok((rows, cols, entries));
    }
    lines.finish("the numbers of rows and columns, as the format is array")?;
    let cells = limited(rows as u64 * cols as u64, "entries")?;
    let entries = match symmetry {
        Symmetry::General => cells,
        Symmetry::Symmetric | Symmetry::Hermitian => (cells + rows) / 2,
        Symmetry::Skew => (cells - rows) / 2,
    };
    Ok((rows, cols, entries))
}
