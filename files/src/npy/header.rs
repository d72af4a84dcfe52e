//! The `.npy` header: a magic string, a length, and a Python dictionary.

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy starts the data on a multiple of this.
const ALIGNMENT: usize = 64;

#[derive(Debug)]
pub(super) struct Header {
    /// The element type, such as `<i2`.
    pub(super) descr: String,
    pub(super) fortran_order: bool,
    pub(super) shape: Vec<usize>,
}

impl Header {
    /// The header of the file `bytes`, and the position of its data.
    pub(super) fn parse(bytes: &[u8]) -> Result<(Self, usize), String> {
        let Some(rest) = bytes.strip_prefix(MAGIC) else {
            let found = crate::input::mistaken_for_input(bytes).unwrap_or("something else");
            return Err(format!(
                "expected a NumPy .npy file, but the file is {found}"
            ));
        };
        let cut = || "the file is cut short inside its header".to_owned();
        let (start, length) = match *rest {
            [1, _, a, b, ..] => (10, usize::from(u16::from_le_bytes([a, b]))),
            [2 | 3, _, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d]) as usize),
            [major @ (0 | 4..), ..] => return Err(format!("unknown .npy version {major}")),
            _ => return Err(cut()),
        };
        let text = String::from_utf8_lossy(bytes.get(start..start + length).ok_or_else(cut)?);
        let header = Self::from_dictionary(&text).ok_or_else(|| {
            let shown: String = text.trim_end().chars().take(120).collect();
            format!("the header does not describe a plain array of numbers: {shown:?}")
        })?;
        Ok((header, start + length))
    }

    fn from_dictionary(text: &str) -> Option<Self> {
        let text = text.replace('"', "'");
        let value = |key: &str| {
            let rest = text.split_once(&format!("'{key}'"))?.1;
            Some(rest.trim_start().strip_prefix(':')?.trim_start())
        };
        let sizes = value("shape")?.strip_prefix('(')?.split_once(')')?.0;
        let sizes = sizes
            .split(',')
            .map(str::trim)
            .filter(|size| !size.is_empty());
        Some(Self {
            descr: value("descr")?
                .strip_prefix('\'')?
                .split_once('\'')?
                .0
                .into(),
            fortran_order: match value("fortran_order")? {
                order if order.starts_with("True") => true,
                order if order.starts_with("False") => false,
                _ => return None,
            },
            // Python 2 marked long integers with an L.
            shape: sizes
                .map(|size| size.trim_end_matches('L').parse().ok())
                .collect::<Option<_>>()?,
        })
    }

    /// The header in version 1.0.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let sizes: Vec<String> = self.shape.iter().map(usize::to_string).collect();
        let dictionary = format!(
            "{{'descr': '{}', 'fortran_order': {}, 'shape': ({}{}), }}",
            self.descr,
            if self.fortran_order { "True" } else { "False" },
            sizes.join(", "),
            if sizes.len() == 1 { "," } else { "" },
        );
        let start = MAGIC.len() + 4;
        let length = (start + dictionary.len() + 1).next_multiple_of(ALIGNMENT) - start;
        let padded = format!("{dictionary:width$}\n", width = length - 1);
        [
            MAGIC,
            &[1, 0],
            &(length as u16).to_le_bytes(),
            padded.as_bytes(),
        ]
        .concat()
    }
}
