//! The user's names for the slots of trace units.

use std::str::FromStr;

use designs::trace::{SLOTS, UnitKind, event_name, event_number};

/// The core slots that mlir-aie sets up by default, and in its matrix multiplication example.
const PRESETS: [(&str, &str); 2] = [
    ("default", "33,34,37,75,79,44,45,26"),
    ("matmul", "75,79,83,33,34,23,26,37"),
];

/// Names for the slots of some units, read from `[KIND[@COLUMN,ROW]=]NAME,NAME,...`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SlotNames {
    pub(super) kind: UnitKind,
    /// The column and row, as the capture has them; `None` for every unit of the kind.
    pub(super) place: Option<(u8, u8)>,
    /// An empty name leaves its slot as it was.
    pub(super) names: Vec<String>,
}

impl FromStr for SlotNames {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (units, list) = text.split_once('=').unwrap_or(("core", text));
        let (kind, place) = match units.split_once('@') {
            None => (units, None),
            Some((kind, place)) => {
                let (column, row) = place.split_once(',').unwrap_or_default();
                let numbers = column.trim().parse().ok().zip(row.trim().parse().ok());
                let expected = || format!("expected COLUMN,ROW after the @, found {place:?}");
                (kind, Some(numbers.ok_or_else(expected)?))
            }
        };
        let kind = kind.trim().parse()?;
        let preset = PRESETS.iter().find(|preset| preset.0 == list);
        let list = match preset {
            Some((_, events)) if kind == UnitKind::Core => events,
            Some((name, _)) => return Err(format!("`{name}` names the slots of a core")),
            None => list,
        };
        let names = list.split(',').map(|name| spelled_out(kind, name.trim()));
        let names = names.collect::<Result<Vec<_>, _>>()?;
        if names.len() > SLOTS {
            return Err(format!(
                "expected at most {SLOTS} names, found {}",
                names.len()
            ));
        }
        Ok(Self { kind, place, names })
    }
}

/// The event that `name` numbers or names. Any other text is a label, and stays as it is.
fn spelled_out(kind: UnitKind, name: &str) -> Result<String, String> {
    if name.chars().any(char::is_control) {
        return Err(format!("{name:?} holds a control character"));
    }
    let number = match name.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => name.parse(),
    };
    match number {
        Ok(number) => u8::try_from(number)
            .ok()
            .and_then(|number| event_name(kind, number, None))
            .map(String::from)
            .ok_or_else(|| format!("a {} unit has no event {number}", kind.name())),
        Err(_) if event_number(kind, name).is_some() => Ok(name.to_ascii_uppercase()),
        Err(_) => Ok(name.into()),
    }
}
