//! Names each unit's slots: from the user, else from the instruction stream, else by number.

use std::cmp::Reverse;
use std::str::FromStr;

use designs::Target;
use designs::trace::{Mode, Monitor, SLOTS, Unit, UnitConfig, UnitKind, event_name, event_number};
use measure::observer::Observer;

use super::Context;
use super::survey::Survey;

/// The core slots that mlir-aie sets up by default, and in its matrix multiplication example.
const PRESETS: [(&str, &str); 2] = [
    ("default", "33,34,37,75,79,44,45,26"),
    ("matmul", "75,79,83,33,34,23,26,37"),
];

/// Names for the slots of some units, read from `[KIND[@COLUMN,ROW]=]NAME,NAME,...`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SlotNames {
    kind: UnitKind,
    /// The column and row, as the capture has them; `None` for every unit of the kind.
    place: Option<(u8, u8)>,
    /// An empty name leaves its slot as it was.
    names: Vec<String>,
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

/// A unit that sent packets or was set up to, and what its slots stand for.
pub(super) struct Source {
    pub(super) unit: Unit,
    /// The module that it watches.
    pub(super) module: UnitKind,
    /// The mode of a stream that has no Start frame.
    pub(super) mode: Mode,
    pub(super) names: [Option<String>; SLOTS],
    pub(super) monitors: [Option<Monitor>; SLOTS],
    /// Its place in the order of first packets, and its number of packets.
    pub(super) arrival: Option<(usize, u64)>,
}

impl Source {
    fn unnamed(unit: Unit) -> Self {
        Self {
            unit,
            module: unit.kind,
            mode: Mode::EventTime,
            names: Default::default(),
            monitors: [None; SLOTS],
            arrival: None,
        }
    }

    fn configured(config: &UnitConfig, shift: u8, target: Option<Target>) -> Self {
        let name = |number| {
            let name = event_name(config.module, number, target);
            Some(name.map_or_else(|| format!("EVENT_{number}"), String::from))
        };
        Self {
            module: config.module,
            mode: config.mode,
            names: config.events.map(name),
            monitors: config.monitors,
            ..Self::unnamed(shifted(config.unit, shift))
        }
    }

    /// The mask of the first slot that holds a core's event `name`; zero if none does.
    pub(super) fn core_slot(&self, name: &str) -> u8 {
        let slot = self.names.iter().position(|n| n.as_deref() == Some(name));
        let slot = slot.filter(|_| self.module == UnitKind::Core);
        slot.map_or(0, |slot| 1 << slot)
    }
}

/// Every unit of the capture or the design, ordered by kind.
pub(super) fn name_sources(
    survey: &Survey,
    context: &Context,
    observer: &dyn Observer,
) -> Vec<Source> {
    let shift = column_shift(survey, context);
    let mut sources: Vec<Source> = Vec::new();
    for config in &context.config.units {
        let source = Source::configured(config, shift, context.target);
        if sources.iter().all(|known| known.unit != source.unit) {
            sources.push(source);
        }
    }
    for (order, &(unit, packets)) in survey.units.iter().enumerate() {
        let known = sources.iter().position(|source| source.unit == unit);
        if known.is_none() && !context.config.units.is_empty() {
            observer.warn(&format!(
                "the instruction stream does not set up {unit}, which sent packets: is it from \
                 another build?"
            ));
        }
        let index = known.unwrap_or_else(|| {
            sources.push(Source::unnamed(unit));
            sources.len() - 1
        });
        sources[index].arrival = Some((order, packets));
    }
    sources.sort_by_key(|source| source.unit.kind);
    for names in &context.names {
        rename(&mut sources, names, observer);
    }
    sources
}

fn rename(sources: &mut [Source], given: &SlotNames, observer: &dyn Observer) {
    let kind = given.kind.name();
    let mut used = false;
    for source in sources.iter_mut().filter(|s| s.unit.kind == given.kind) {
        let Unit { column, row, .. } = source.unit;
        if given.place.is_some_and(|place| place != (column, row)) {
            continue;
        }
        used = true;
        for (slot, name) in given.names.iter().enumerate() {
            if !name.is_empty() && source.names[slot].as_ref() != Some(name) {
                source.names[slot] = Some(name.clone());
                source.monitors[slot] = None;
            }
        }
    }
    if !used {
        observer.warn(&format!(
            "--slots names a {kind} unit that the capture does not have"
        ));
    }
    let is_label = |name: &&String| !name.is_empty() && event_number(given.kind, name).is_none();
    let labels: Vec<_> = given.names.iter().filter(is_label).collect();
    if !labels.is_empty() {
        observer.notice(&format!(
            "not {kind} events, so used as labels only: {labels:?}"
        ));
    }
}

fn shifted(unit: Unit, shift: u8) -> Unit {
    let column = unit.column.saturating_add(shift);
    Unit { column, ..unit }
}

/// The column at which the driver placed the design: the one that explains most of the capture's
/// units, and among equals the one nearest to the device's usual.
fn column_shift(survey: &Survey, context: &Context) -> u8 {
    let usual = u8::from(context.target != Some(Target::Npu2));
    let last = survey.units.iter().map(|(unit, _)| unit.column).max();
    let explained = |shift: u8| {
        let designed = || context.config.units.iter().map(|c| shifted(c.unit, shift));
        let captured = survey.units.iter().map(|(unit, _)| *unit);
        captured
            .filter(|&unit| designed().any(|u| u == unit))
            .count()
    };
    (0..=last.unwrap_or(0))
        .max_by_key(|&shift| (explained(shift), Reverse(shift.abs_diff(usual))))
        .unwrap_or(usual)
}
