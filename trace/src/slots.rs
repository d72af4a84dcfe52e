//! Names each unit's slots: from the user, else from the instruction stream, else by number.

use std::cmp::Reverse;

use designs::registers::Port;
use designs::trace::{Mode, Monitor, SLOTS, Unit, UnitConfig, UnitKind, event_name, event_number};
use designs::{Target, Tile};
use measure::observer::Observer;

use super::context::Context;
use super::inventory::Inventory;
use super::slot_names::SlotNames;

/// A unit that sent packets or was set up to, and what its slots stand for.
pub(super) struct TracedUnit {
    pub(super) unit: Unit,
    /// Its tile as the design numbers it, from the first column of its partition.
    pub(super) in_design: Option<Tile>,
    /// The module that it watches.
    pub(super) module: UnitKind,
    /// The mode of a stream that has no Start frame.
    pub(super) mode: Mode,
    pub(super) names: [Option<String>; SLOTS],
    pub(super) monitors: [Option<Monitor>; SLOTS],
    /// Its place in the order of first packets, and its number of packets.
    pub(super) arrival: Option<(usize, u64)>,
}

impl TracedUnit {
    fn unnamed(unit: Unit) -> Self {
        Self {
            unit,
            in_design: None,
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
            in_design: Some(Tile::new(config.unit.column, config.unit.row)),
            module: config.module,
            mode: config.mode,
            names: config.events.map(name),
            monitors: config.monitors,
            ..Self::unnamed(shifted(config.unit, shift))
        }
    }

    /// The matrix that passes the port which a slot watches.
    pub(super) fn matrix(&self, slot: usize, context: &Context) -> Option<char> {
        let Monitor { master, port } = self.monitors[slot]?;
        let channels = context.operand_channels.get(&self.in_design?)?;
        let mut operands = [('A', true), ('B', true), ('C', false)]
            .into_iter()
            .zip(channels);
        let own = operands
            .find(|&((_, is_input), &channel)| (is_input, Port::Dma(channel)) == (master, port));
        own.map(|((name, _), _)| name)
    }

    /// The mask of the first slot that holds a core's event `name`; zero if none does.
    pub(super) fn core_slot(&self, name: &str) -> u8 {
        let slot = self.names.iter().position(|n| n.as_deref() == Some(name));
        let slot = slot.filter(|_| self.module == UnitKind::Core);
        slot.map_or(0, |slot| 1 << slot)
    }
}

/// Every unit of the capture or the design, ordered by kind.
pub(super) fn name_units(
    inventory: &Inventory,
    context: &Context,
    observer: &dyn Observer,
) -> Vec<TracedUnit> {
    let shift = column_shift(inventory, context);
    let mut traced_units: Vec<TracedUnit> = Vec::new();
    for config in &context.config.units {
        let traced = TracedUnit::configured(config, shift, context.target);
        if traced_units.iter().all(|known| known.unit != traced.unit) {
            traced_units.push(traced);
        }
    }
    for (order, &(unit, packets)) in inventory.units.iter().enumerate() {
        let known = traced_units.iter().position(|traced| traced.unit == unit);
        if known.is_none() && !context.config.units.is_empty() {
            observer.warn(&format!(
                "the instruction stream does not set up {unit}, which sent packets: is it from \
                 another build?"
            ));
        }
        let index = known.unwrap_or_else(|| {
            traced_units.push(TracedUnit::unnamed(unit));
            traced_units.len() - 1
        });
        traced_units[index].arrival = Some((order, packets));
    }
    traced_units.sort_by_key(|traced| traced.unit.kind);
    for names in &context.names {
        rename(&mut traced_units, names, observer);
    }
    traced_units
}

fn rename(traced_units: &mut [TracedUnit], given: &SlotNames, observer: &dyn Observer) {
    let kind = given.kind.name();
    let mut used = false;
    for traced in traced_units
        .iter_mut()
        .filter(|s| s.unit.kind == given.kind)
    {
        let Unit { column, row, .. } = traced.unit;
        if given.place.is_some_and(|place| place != (column, row)) {
            continue;
        }
        used = true;
        for (slot, name) in given.names.iter().enumerate() {
            if !name.is_empty() && traced.names[slot].as_ref() != Some(name) {
                traced.names[slot] = Some(name.clone());
                traced.monitors[slot] = None;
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
fn column_shift(inventory: &Inventory, context: &Context) -> u8 {
    let usual = u8::from(context.target != Some(Target::Npu2));
    let last = inventory.units.iter().map(|(unit, _)| unit.column).max();
    let explained = |shift: u8| {
        let designed = || context.config.units.iter().map(|c| shifted(c.unit, shift));
        let captured = inventory.units.iter().map(|(unit, _)| *unit);
        captured
            .filter(|&unit| designed().any(|u| u == unit))
            .count()
    };
    (0..=last.unwrap_or(0))
        .max_by_key(|&shift| (explained(shift), Reverse(shift.abs_diff(usual))))
        .unwrap_or(usual)
}
