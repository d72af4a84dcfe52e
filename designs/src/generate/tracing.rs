//! Sets up hardware trace as mlir-aie's traced matmul does: from the stream, not the xclbin.

use super::blueprint::{Blueprint, core};
use super::router::Router;
use super::sequence::{Transfer, shim_descriptor};
use super::{IllegalDesign, TracePlace};
use crate::dataflow::Endpoint;
use crate::registers::{Channel, Descriptor, Packet, Task};
use crate::trace::{CONTROL_1, EVENT_WORDS, UnitKind};
use crate::{Operation, Tile};

/// Where the packets leave the array, and by which descriptor.
const SINK: Endpoint = Endpoint::new(Tile::new(0, 0), Channel::s2mm(1));
const DESCRIPTOR: u8 = 15;

// Registers, at the same offsets in a core and a shim.
const TIMER_CONTROL: u32 = 0x3_4000;
const EVENT_GENERATE: u32 = 0x3_4008;
const BROADCAST_14: u32 = 0x3_4048;
const BROADCAST_15: u32 = 0x3_404C;

// A core's trace registers.
const TRACE_CONTROL: u32 = UnitKind::Core.control();
const PORT_SELECT: u32 = UnitKind::Core.port_selection().expect("a core has ports");

// The shim raises two user events, which reach the cores as broadcasts 15 and 14.
const SHIM_START: u32 = 127;
const SHIM_STOP: u32 = 126;
const CORE_START: u32 = 122;
const CORE_STOP: u32 = 121;

/// Ports 0 to 2 running, kernel entry and exit, memory stall, lock stall, vector instruction.
const EVENTS: [[u8; 4]; 2] = [[75, 79, 83, 33], [34, 23, 26, 37]];

/// The monitored ports: the masters of A and B (bit 5 marks a master) and the slave of C.
const PORTS: [u8; 4] = [0x21, 0x22, 0x01, 0];

fn traced_cores(blueprint: &Blueprint) -> impl Iterator<Item = Tile> {
    let count = match blueprint.recipe.trace {
        Some(trace) if trace.all_cores => usize::MAX,
        Some(_) => 1,
        None => 0,
    };
    blueprint.cores().take(count)
}

/// Routes the packets, if the design leaves a way south. The simulator needs no route.
pub(super) fn route(blueprint: &Blueprint, router: &mut Router) {
    if let Some(column) = blueprint.trace_column() {
        for tile in traced_cores(blueprint) {
            router.trace(tile, [core(column, 0), Tile::new(column, 0)], SINK);
        }
    }
}

/// What precedes the transfers: the cores' events, the shim's descriptor and the start signal.
pub(super) fn start(blueprint: &Blueprint) -> Result<Vec<Operation>, IllegalDesign> {
    let Some(trace) = blueprint.recipe.trace else {
        return Ok(Vec::new());
    };
    let mut operations = Vec::new();
    for (tile, index) in traced_cores(blueprint).zip(0..) {
        let packet_id = 1 + index % 31;
        let settings = [
            (TRACE_CONTROL, CORE_STOP << 24 | CORE_START << 16),
            (TRACE_CONTROL + CONTROL_1, packet_id),
            (
                TRACE_CONTROL + EVENT_WORDS[0],
                u32::from_le_bytes(EVENTS[0]),
            ),
            (
                TRACE_CONTROL + EVENT_WORDS[1],
                u32::from_le_bytes(EVENTS[1]),
            ),
            (PORT_SELECT, u32::from_le_bytes(PORTS)),
            (PORT_SELECT + 4, 0),
            (TIMER_CONTROL, CORE_START << 8),
        ];
        operations.extend(writes(tile, &settings));
    }
    let offset = match trace.place {
        TracePlace::AfterC => blueprint.recipe.problem.operand_bytes()[2],
        TracePlace::Index3 | TracePlace::Index4 => 0,
    };
    let transfer = Transfer {
        endpoint: SINK,
        argument: trace.place.argument(),
        descriptor: Descriptor {
            base: offset as u64 / 4,
            length: trace.bytes.div_ceil(4),
            packet: Some(Packet { id: 1, kind: 0 }),
            ..shim_descriptor(blueprint)
        },
        task: Task {
            descriptor: DESCRIPTOR,
            repeat: 0,
            token: false,
        },
    };
    operations.extend(transfer.operations(blueprint).ok_or_else(|| {
        IllegalDesign::Shape(format!(
            "a descriptor cannot reach a trace at byte {offset}"
        ))
    })?);
    let signal = [
        (TIMER_CONTROL, SHIM_START << 8),
        (BROADCAST_15, SHIM_START),
        (EVENT_GENERATE, SHIM_START),
    ];
    operations.extend(writes(SINK.tile, &signal));
    Ok(operations)
}

/// What follows the last wait: the stop signal, which flushes the cores' last packets.
pub(super) fn stop(blueprint: &Blueprint) -> Vec<Operation> {
    match blueprint.recipe.trace {
        Some(_) => writes(
            SINK.tile,
            &[(BROADCAST_14, SHIM_STOP), (EVENT_GENERATE, SHIM_STOP)],
        ),
        None => Vec::new(),
    }
}

fn writes(tile: Tile, settings: &[(u32, u32)]) -> Vec<Operation> {
    let write = |&(offset, value)| Operation::Write {
        address: tile.address(offset),
        value,
    };
    settings.iter().map(write).collect()
}
