//! Event numbers and the names that mlir-aie gives them.
//!
//! The numbers are those of Xilinx/aie-rt, `driver/src/events/xaie_events_aieml.h`. AIE2P differs
//! in core event 70 alone.

use std::sync::LazyLock;

use super::UnitKind;
use crate::Target;

/// A module's event names in order of number, from 0. A name with `*` stands for one event for
/// each of the given values; several such names in a row take turns.
type Group = (&'static str, &'static [&'static str]);

const ONCE: &[&str] = &[""];
const DMA: &[&str] = &["S2MM_0", "S2MM_1", "MM2S_0", "MM2S_1"];
const DMA_SELECTED: &[&str] = &["S2MM_SEL0", "S2MM_SEL1", "MM2S_SEL0", "MM2S_SEL1"];

/// The numbers `from..to`, as text.
const fn numbers(from: usize, to: usize) -> &'static [&'static str] {
    const ALL: &[&str] = &[
        "0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15",
    ];
    ALL.split_at(to).0.split_at(from).1
}

const TIMER: Group = ("NONE TRUE GROUP_0 TIMER_SYNC TIMER_VALUE_REACHED", ONCE);
const COMBO: Group = ("COMBO_EVENT_*", numbers(0, 4));
const EDGE: Group = ("EDGE_DETECTION_EVENT_*", numbers(0, 2));
const SWITCH: &[Group] = &[
    ("GROUP_STREAM_SWITCH", ONCE),
    (
        "PORT_IDLE_* PORT_RUNNING_* PORT_STALLED_* PORT_TLAST_*",
        numbers(0, 8),
    ),
];
const BROADCAST: &[Group] = &[
    ("GROUP_BROADCAST", ONCE),
    ("BROADCAST_*", numbers(0, 16)),
    ("GROUP_USER_EVENT", ONCE),
];
const ECC_ERRORS: Group = (
    "GROUP_ERRORS DM_ECC_ERROR_SCRUB_CORRECTED DM_ECC_ERROR_SCRUB_2BIT DM_ECC_ERROR_1BIT \
     DM_ECC_ERROR_2BIT",
    ONCE,
);

/// The DMA events of a module with two channels each way, S2MM first.
const fn dma(channels: &'static [&'static str]) -> [Group; 10] {
    let (s2mm, mm2s) = channels.split_at(2);
    [
        ("GROUP_DMA_ACTIVITY", ONCE),
        ("DMA_*_START_TASK", channels),
        ("DMA_*_FINISHED_BD", channels),
        ("DMA_*_FINISHED_TASK", channels),
        ("DMA_*_STALLED_LOCK", channels),
        ("DMA_*_STREAM_STARVATION", s2mm),
        ("DMA_*_STREAM_BACKPRESSURE", mm2s),
        ("DMA_*_MEMORY_BACKPRESSURE", s2mm),
        ("DMA_*_MEMORY_STARVATION", mm2s),
        ("GROUP_LOCK", ONCE),
    ]
}

const CORE: &[&[Group]] = &[
    &[TIMER, ("PERF_CNT_*", numbers(0, 4)), COMBO, EDGE],
    &[("GROUP_PC_EVENT", ONCE), ("PC_*", numbers(0, 4))],
    &[(
        "PC_RANGE_0_1 PC_RANGE_2_3 GROUP_STALL MEMORY_STALL STREAM_STALL CASCADE_STALL LOCK_STALL \
         DEBUG_HALTED ACTIVE DISABLED ECC_ERROR_STALL ECC_SCRUBBING_STALL GROUP_PROGRAM_FLOW \
         INSTR_EVENT_0 INSTR_EVENT_1 INSTR_CALL INSTR_RETURN INSTR_VECTOR INSTR_LOAD INSTR_STORE \
         INSTR_STREAM_GET INSTR_STREAM_PUT INSTR_CASCADE_GET INSTR_CASCADE_PUT \
         INSTR_LOCK_ACQUIRE_REQ INSTR_LOCK_RELEASE_REQ GROUP_ERRORS_0 GROUP_ERRORS_1 SRS_OVERFLOW \
         UPS_OVERFLOW FP_HUGE INT_FP_0 FP_INVALID FP_INF rsvd_54 PM_REG_ACCESS_FAILURE \
         STREAM_PKT_PARITY_ERROR CONTROL_PKT_ERROR AXI_MM_SLAVE_ERROR INSTR_DECOMPRSN_ERROR \
         DM_ADDRESS_OUT_OF_RANGE PM_ECC_ERROR_SCRUB_CORRECTED PM_ECC_ERROR_SCRUB_2BIT \
         PM_ECC_ERROR_1BIT PM_ECC_ERROR_2BIT PM_ADDRESS_OUT_OF_RANGE DM_ACCESS_TO_UNAVAILABLE \
         LOCK_ACCESS_TO_UNAVAILABLE INSTR_WARNING INSTR_ERROR DECOMPRESSION_UNDERFLOW \
         STREAM_SWITCH_PORT_PARITY_ERROR PROCESSOR_BUS_ERROR",
        ONCE,
    )],
    SWITCH,
    BROADCAST,
    &[("USER_EVENT_*", numbers(0, 4))],
];

const MEM: &[&[Group]] = &[
    &[TIMER, ("PERF_CNT_*", numbers(0, 2)), COMBO, EDGE],
    &[("rsvd_13 rsvd_14 GROUP_WATCHPOINT", ONCE)],
    &[("WATCHPOINT_*", numbers(0, 2))],
    &dma(DMA),
    &[
        (
            "LOCK_SEL*_ACQ_EQ LOCK_SEL*_ACQ_GE LOCK_*_REL LOCK_SEL*_EQUAL_TO_VALUE",
            numbers(0, 8),
        ),
        ("GROUP_MEMORY_CONFLICT", ONCE),
        ("CONFLICT_DM_BANK_*", numbers(0, 8)),
        ("rsvd_85", ONCE),
        ECC_ERRORS,
        ("DM_PARITY_ERROR_BANK_*", numbers(2, 8)),
        ("DMA_*_ERROR", DMA),
        ("LOCK_ERROR DMA_TASK_TOKEN_STALL", ONCE),
        ("rsvd_10*", numbers(3, 6)),
    ],
    BROADCAST,
    &[("USER_EVENT_*", numbers(0, 4))],
];

const SHIM: &[&[Group]] = &[
    &[TIMER, ("PERF_CNT_*", numbers(0, 2)), COMBO, EDGE],
    &dma(DMA),
    &[
        (
            "LOCK_*_ACQ_EQ LOCK_*_ACQ_GE LOCK_*_REL LOCK_*_EQUAL_TO_VALUE",
            numbers(0, 6),
        ),
        (
            "GROUP_ERRORS AXI_MM_SLAVE_ERROR CONTROL_PKT_ERROR STREAM_SWITCH_PARITY_ERROR \
             AXI_MM_DECODE_NSU_ERROR AXI_MM_SLAVE_NSU_ERROR AXI_MM_UNSUPPORTED_TRAFFIC \
             AXI_MM_UNSECURE_ACCESS_IN_SECURE_MODE AXI_MM_BYTE_STROBE_ERROR DMA_S2MM_ERROR \
             DMA_MM2S_ERROR LOCK_ERROR DMA_TASK_TOKEN_STALL",
            ONCE,
        ),
    ],
    SWITCH,
    &[
        ("GROUP_BROADCAST_A", ONCE),
        ("BROADCAST_A_*", numbers(0, 16)),
        ("USER_EVENT_*", numbers(0, 2)),
    ],
];

const MEM_TILE: &[&[Group]] = &[
    &[TIMER, ("PERF_CNT*_EVENT", numbers(0, 4)), COMBO, EDGE],
    &[("GROUP_WATCHPOINT", ONCE), ("WATCHPOINT_*", numbers(0, 4))],
    &dma(DMA_SELECTED),
    &[(
        "LOCK_SEL*_ACQ_EQ LOCK_SEL*_ACQ_GE LOCK_SEL*_REL LOCK_SEL*_EQUAL_TO_VALUE",
        numbers(0, 8),
    )],
    SWITCH,
    &[
        ("GROUP_MEMORY_CONFLICT", ONCE),
        ("CONFLICT_DM_BANK_*", numbers(0, 16)),
        ECC_ERRORS,
        (
            "DMA_S2MM_ERROR DMA_MM2S_ERROR STREAM_SWITCH_PARITY_ERROR STREAM_PKT_ERROR \
             CONTROL_PKT_ERROR AXI_MM_SLAVE_ERROR LOCK_ERROR DMA_TASK_TOKEN_STALL",
            ONCE,
        ),
    ],
    BROADCAST,
    &[("USER_EVENT_*", numbers(0, 2))],
];

/// Core event 70 on AIE2P.
const NPU2_CORE_EVENT: (u8, &str) = (70, "SPARSITY_OVERFLOW");

static NAMES: LazyLock<[Vec<String>; 4]> = LazyLock::new(|| {
    [CORE, MEM, SHIM, MEM_TILE].map(|sections| {
        let mut names = Vec::new();
        for (patterns, values) in sections.iter().copied().flatten() {
            for value in *values {
                names.extend(patterns.split(' ').map(|name| name.replace('*', value)));
            }
        }
        names
    })
});

/// The name of a module's event `number`, if it has such an event.
pub fn event_name(module: UnitKind, number: u8, target: Option<Target>) -> Option<&'static str> {
    if (module, number, target) == (UnitKind::Core, NPU2_CORE_EVENT.0, Some(Target::Npu2)) {
        return Some(NPU2_CORE_EVENT.1);
    }
    let name = NAMES[module as usize].get(usize::from(number));
    name.map(String::as_str)
}

/// The number of a module's event `name`, in any letter case and of either generation.
pub fn event_number(module: UnitKind, name: &str) -> Option<u8> {
    if module == UnitKind::Core && name.eq_ignore_ascii_case(NPU2_CORE_EVENT.1) {
        return Some(NPU2_CORE_EVENT.0);
    }
    let mut names = NAMES[module as usize].iter();
    let number = names.position(|known| known.eq_ignore_ascii_case(name))?;
    Some(number as u8)
}
