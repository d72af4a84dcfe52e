//! The `trace` command, on captures made here and on public ones from real hardware.

use designs::trace::{Encoder, Frame, Mode, Unit, UnitKind};
use designs::{Encoding, Operation, Stream, StreamFormat, StreamHeader, Target, Tile};
use serde_json::{Value, json};

use crate::support::Scratch;

/// mlir-aie's default core slots, and those of its matrix multiplication example.
const DEFAULT_EVENTS: [u8; 8] = [33, 34, 37, 75, 79, 44, 45, 26];
const MATMUL_EVENTS: [u8; 8] = [75, 79, 83, 33, 34, 23, 26, 37];

/// The offsets of `Trace_Event0` in a core and in its memory.
const CORE_EVENTS: u32 = 0x3_40E0;
const MEM_EVENTS: u32 = 0x1_40E0;

/// An instruction file that gives each (column, row, register) its events.
fn instructions(units: &[(u8, u8, u32, [u8; 8])]) -> Vec<u8> {
    let write = |&(column, row, offset, events): &(u8, u8, u32, [u8; 8])| Operation::BlockWrite {
        address: Tile::new(column, row).address(offset),
        data: events
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u32::from_le_bytes)
            .collect(),
    };
    let operations: Vec<_> = units.iter().map(write).collect();
    let header = StreamHeader::new(Target::Npu1, 4);
    let stream = Stream::encode(StreamFormat::V0_1, header, &operations).unwrap();
    stream.to_bytes(Encoding::Binary)
}

/// A unit that starts at `timer`, with slot 0 high at cycle 10 and slot 1 at cycle 110.
fn one_call(kind: UnitKind, column: u8, row: u8, timer: u64) -> Vec<u32> {
    let mut encoder = Encoder::started(Unit { kind, column, row }, 1, timer);
    encoder.hold(1, 10, 1);
    encoder.hold(2, 110, 1);
    encoder.stop(200);
    encoder.finish()
}

fn hex(words: &[u32]) -> String {
    words.iter().map(|word| format!("{word:08x}\n")).collect()
}

/// The `args.name` of each metadata record called `name`.
fn names(records: &Value, name: &str) -> Vec<String> {
    let records = records.as_array().unwrap().iter();
    let named = records.filter(|record| record["name"] == name);
    named
        .map(|record| record["args"]["name"].as_str().unwrap().into())
        .collect()
}

#[test]
fn all_four_kinds_of_unit_go_on_one_clock_unless_told_not_to() {
    let scratch = Scratch::new();
    let channels = [
        one_call(UnitKind::MemTile, 1, 1, 5007),
        one_call(UnitKind::Shim, 1, 0, 5000),
        vec![0; 64],
        one_call(UnitKind::Mem, 1, 2, 5040),
        one_call(UnitKind::Core, 1, 2, 5300),
    ];
    scratch.write("trace.txt", hex(&channels.concat()));
    for (flag, starts) in [("", [310, 50, 10, 17]), ("--no-align", [10; 4])] {
        scratch
            .run(&format!("trace trace.txt --output out.json {flag}"))
            .exits(0)
            .omits("warning:");
        let records = scratch.json("out.json");
        let units = [
            "core_trace for tile2,1",
            "mem_trace for tile2,1",
            "shim_trace for tile0,1",
            "memtile_trace for tile1,1",
        ];
        assert_eq!(names(&records, "process_name"), units);
        for (pid, ts) in starts.into_iter().enumerate() {
            let first =
                json!({"name": "slot 0", "ts": ts, "ph": "B", "pid": pid, "tid": 0, "args": {}});
            assert_eq!(records[36 + 3 * pid], first);
        }
    }
}

#[test]
fn slots_are_named_by_the_instruction_file_wherever_the_design_was_placed() {
    let scratch = Scratch::new();
    let silent = (0, 3, CORE_EVENTS, MATMUL_EVENTS);
    scratch.write(
        "insts.txt",
        instructions(&[silent, (1, 2, CORE_EVENTS, DEFAULT_EVENTS)]),
    );
    scratch.write("trace.txt", hex(&one_call(UnitKind::Core, 3, 2, 0)));
    let ran = scratch.run("trace trace.txt -i insts.txt --tile 16,16,16 --dtype-in i16 --json -");
    let ran = ran
        .exits(0)
        .tells("core (2,3): set up for tracing, but sent no packet");
    let core = &ran.record()["trace_summary"]["units"][1];
    assert_eq!(core["slots"][7]["name"], "LOCK_STALL");
    assert_eq!(core["calls"]["kernel"]["mean"], 100.0);
    ran.tells("MACs a cycle: 41.0 (64%)");
}

#[test]
fn labels_stay_text_in_every_output() {
    let scratch = Scratch::new();
    scratch.write("a&b.txt", hex(&one_call(UnitKind::Core, 1, 2, 0)));
    let label = r#"<"A" & \B>"#;
    let line = format!("trace a&b.txt --slots 'core@1,2={label}' --output o.json --plot o.svg");
    scratch.run(&line).exits(0).prints(label);
    assert_eq!(
        names(&scratch.json("o.json"), "thread_name")[..2],
        [label, "slot 1"]
    );
    let svg = scratch.text("o.svg");
    let svg = roxmltree::Document::parse(&svg).unwrap();
    for text in [label, "a&b.txt"] {
        assert!(svg.descendants().any(|node| node.text() == Some(text)));
    }
}

#[test]
fn a_capture_reads_the_same_however_it_was_saved() {
    let scratch = Scratch::new();
    let words = [one_call(UnitKind::Core, 1, 2, 9), vec![0; 8]].concat();
    let summary = |contents: Vec<u8>| {
        scratch.write("trace", contents);
        scratch
            .run("trace trace --slots default")
            .exits(0)
            .omits("warning:")
            .stdout
    };
    let text = hex(&words);
    let expected = summary(text.clone().into());
    let utf16 = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    for saved in [
        words.iter().flat_map(|word| word.to_le_bytes()).collect(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("\u{FEFF}\n{}", text.to_uppercase().replace('\n', " \n\n")).into(),
        text.lines()
            .map(|line| format!("0x{line}\n"))
            .collect::<String>()
            .into(),
        text.trim_end().into(),
    ] {
        assert_eq!(summary(saved), expected);
    }
}

#[test]
fn half_a_word_at_the_end_is_not_read_as_events() {
    let scratch = Scratch::new();
    scratch.write("trace.txt", "00220001\n11fefefe\n21fe");
    let ran = scratch
        .run("trace trace.txt --json -")
        .exits(0)
        .tells("cut short inside a word");
    assert_eq!(ran.record()["trace_summary"]["cycles"], 2);
}

#[test]
fn a_garbled_line_is_named_and_the_rest_is_read() {
    let scratch = Scratch::new();
    let units = [2, 3, 4].map(|row| one_call(UnitKind::Core, 1, row, 0));
    let text = hex(&units.concat());
    let spoil = |range, with: &str| {
        let mut text = text.clone();
        text.replace_range(range, with);
        text
    };
    let end = text.len();
    for (spoiled, warning) in [
        (spoil(9..17, "zzzzzzzz"), "line 2: expected".into()),
        (spoil(90..98, "zzzzzzzz"), "line 11: expected".into()),
        (spoil(98..99, ""), "line 11: expected".into()),
        (
            spoil(72..72, &"oops\n".repeat(9000)),
            "8995 more garbled".into(),
        ),
        (
            spoil(end..end, &"\0".repeat(100)),
            format!("line {}:", end / 9 + 1),
        ),
    ] {
        scratch.write("trace.txt", spoiled);
        let ran = scratch.run("trace trace.txt --slots default --json -");
        let record = ran.exits(0).tells(&warning).record();
        let last = &record["trace_summary"]["units"][2];
        assert_eq!(last["calls"]["kernel"]["mean"], 100.0, "{warning}");
    }
}

#[test]
fn files_that_are_not_captures_are_named_and_nothing_is_written() {
    let scratch = Scratch::new();
    let stream = instructions(&[(0, 2, CORE_EVENTS, DEFAULT_EVENTS)]);
    for (contents, complaint) in [
        (&b""[..], "the file is empty"),
        (b" \n", "holds no words"),
        (hex(&[0; 16]).as_bytes(), "all its 16 words are zero"),
        (&stream, "is an instruction stream"),
        (b"xclbin2\0", "is an xclbin"),
        (b"\x1f\x8b\x08\0", "compressed with gzip"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (b"00220001\nfefefefe\noops\n", "line 3"),
        (hex(&[0x1234_5678; 16]).as_bytes(), "not a trace capture"),
    ] {
        scratch.write("trace.txt", contents);
        scratch
            .run("trace trace.txt --output o.json")
            .exits(2)
            .tells("trace.txt")
            .tells(complaint);
        assert!(!scratch.path("o.json").exists());
    }
}

#[test]
fn an_output_may_not_replace_the_capture() {
    let scratch = Scratch::new();
    let text = hex(&one_call(UnitKind::Core, 1, 2, 0));
    scratch.write("trace.txt", &text);
    scratch
        .run("trace trace.txt --output ./trace.txt")
        .exits(2)
        .tells("named twice");
    scratch
        .run("trace trace.txt --plot missing/o.svg")
        .exits(2)
        .omits("Trace:");
    assert_eq!(scratch.text("trace.txt"), text);
}

#[test]
fn event_pc_streams_become_instants_and_execution_streams_are_skipped() {
    let scratch = Scratch::new();
    let streams = [(2, Mode::EventPc), (3, Mode::Execution)].map(|(row, mode)| {
        let mut encoder = Encoder::new(
            Unit {
                kind: UnitKind::Core,
                column: 1,
                row,
            },
            1,
        );
        encoder.push(Frame::Start {
            mode,
            timer: 0,
            resumed: false,
        });
        encoder.push(Frame::Pc {
            slots: 0x80,
            pc: 0x330,
        });
        encoder.push(Frame::Repeat(2));
        encoder.finish()
    });
    scratch.write("trace.txt", hex(&streams.concat()));
    let ran = scratch.run("trace trace.txt --slots default --output o.json --plot o.svg");
    ran.exits(0)
        .prints("0x0330 (3)")
        .tells("core (1,3): traced in execution mode");
    let last = json!({"name": "LOCK_STALL", "ts": 2, "ph": "i", "s": "t", "pid": 0, "tid": 7, "args": {"pc": 816}});
    assert_eq!(scratch.json("o.json").as_array().unwrap()[20..], [last]);
}

#[test]
fn a_long_capture_gets_a_close_up_and_no_larger_picture() {
    let scratch = Scratch::new();
    let unit = Unit {
        kind: UnitKind::Core,
        column: 1,
        row: 2,
    };
    let mut encoder = Encoder::started(unit, 1, 0);
    for call in 0..20_000 {
        encoder.hold(1, 1000 * call + 1, 1);
        encoder.hold(2, 1000 * call + 900, 1);
    }
    scratch.write("trace.txt", hex(&encoder.finish()));
    scratch
        .run("trace trace.txt --slots default --plot o.svg")
        .exits(0);
    let svg = scratch.text("o.svg");
    assert!(svg.contains("marked in yellow") && svg.contains(">15,000,000<"));
    assert!(svg.len() < 50_000, "{}", svg.len());
}

#[test]
fn a_simulated_run_explains_its_capture_as_the_command_does_and_says_it_is_modelled() {
    let scratch = Scratch::new();
    let sizes = "-M 64 -K 96 -N 64 --tile 32,32,32 --family single-core";
    scratch
        .run(&format!("generate --out . {sizes} -t 8192"))
        .exits(0);
    let design = "-x final.xclbin -i insts.txt";
    let outputs = "--trace-output run.json --trace-plot run.svg";
    scratch
        .run(&format!("{design} {outputs}"))
        .exits(2)
        .tells("without -t");
    let during = scratch
        .run(&format!(
            "{design} -t 8192 {outputs} --cores model --json -"
        ))
        .exits(0);
    let after = scratch.run(&format!(
        "trace trace.txt {design} --output after.json --json -"
    ));
    let after = after.exits(0).tells("modelled").omits("warning:");
    let summary = &after.record()["trace_summary"];
    assert_eq!(&during.record()["trace_summary"], summary);
    let calls = &summary["units"][0]["calls"];
    assert_eq!(
        [&calls["kernel"]["count"], &calls["zeroing"]["count"]],
        [12, 4]
    );
    // The cycle model's 1018 for a product, less the 65 between two calls.
    assert_eq!(calls["kernel"]["mean"], 953.0);
    assert_eq!(scratch.text("run.json"), scratch.text("after.json"));
    assert!(
        ["run.json", "run.svg"]
            .iter()
            .all(|name| scratch.text(name).contains("modelled"))
    );
}

mod outside_data {
    use std::fs;

    use super::*;
    use crate::support::folder_from;

    /// A scratch folder that holds the public capture `name` as `capture`.
    fn with_capture(name: &str, units: &[(u8, u8, u32, [u8; 8])]) -> Scratch {
        let scratch = Scratch::new();
        scratch.write("capture", read(name));
        scratch.write("insts.txt", instructions(units));
        scratch
    }

    fn read(name: &str) -> Vec<u8> {
        fs::read(
            folder_from("NPU_MATMUL_TEST_DATA")
                .join("traces")
                .join(name),
        )
        .unwrap()
    }

    fn units(scratch: &Scratch, flags: &str) -> Value {
        let ran = scratch.run(&format!("trace capture -i insts.txt --json - {flags}"));
        ran.exits(0).record()["trace_summary"]["units"].take()
    }

    fn four_calls_of(cycles: u64) -> Value {
        json!({"count": 4, "first": cycles, "min": cycles, "mean": cycles as f64, "max": cycles})
    }

    #[test]
    #[ignore = "needs NPU_MATMUL_TEST_DATA"]
    fn the_json_is_that_of_mlir_aie_byte_for_byte() {
        let second = [
            (0, 2, CORE_EVENTS, [26, 34, 37, 75, 79, 44, 45, 33]),
            (0, 2, MEM_EVENTS, [93, 21, 20, 22, 58, 41, 45, 48]),
        ];
        let first = [(0, 2, CORE_EVENTS, DEFAULT_EVENTS)];
        for (name, traced, cycles) in [("parse1", &first[..], 72), ("parse2", &second, 109)] {
            let scratch = with_capture(&format!("{name}.txt"), traced);
            let units = units(&scratch, "--no-align --output o.json");
            assert_eq!(units[0]["calls"]["kernel"], four_calls_of(cycles));
            assert!(
                scratch.read("o.json") == read(&format!("{name}.expected.json")),
                "{name}"
            );
        }
    }

    #[test]
    #[ignore = "needs NPU_MATMUL_TEST_DATA"]
    fn raw_captures_give_their_published_figures() {
        let scratch = with_capture(
            "vector_scalar.bin",
            &[(0, 2, CORE_EVENTS, [0, 33, 34, 0, 0, 0, 0, 0])],
        );
        let calls = &units(&scratch, "")[0]["calls"];
        assert_eq!(
            (&calls["kernel"], &calls["period"]),
            (&four_calls_of(10_245), &json!(10_312.0))
        );

        let both = units(&with_capture("add_one.bin", &[]), "");
        assert_eq!([&both[0]["cycles"], &both[1]["cycles"]], [16_736; 2]);
        assert_eq!([&both[0]["offset"], &both[1]["offset"]], [2, 0]);
        // Each of the memory tile's ports moves the design's 64 words.
        assert_eq!(
            [0, 2, 3].map(|slot| &both[1]["slots"][slot]["cycles"]),
            [64; 3]
        );

        let mixed = units(&with_capture("mixed_modes.bin", &[]), "");
        assert_eq!(
            [&mixed[0]["mode"], &mixed[1]["mode"]],
            ["event-pc", "event-time"]
        );
        assert_eq!(mixed[0]["slots"][7]["top_pcs"][0][0], 816);
    }

    #[test]
    #[ignore = "needs NPU_MATMUL_TEST_DATA"]
    fn the_real_matrix_product_is_bound_by_its_kernel() {
        let scratch = with_capture("matmul.txt", &[(0, 2, CORE_EVENTS, MATMUL_EVENTS)]);
        let core = &units(&scratch, "--tile 64,120,96 --dtype-in i8 --output o.json")[0];
        let expected = serde_json::from_slice(&read("matmul.expected.json")).unwrap();
        assert_eq!(
            names(&scratch.json("o.json"), "thread_name"),
            names(&expected, "thread_name")
        );
        let calls = &core["calls"];
        assert_eq!(
            [&calls["kernel"]["count"], &calls["zeroing"]["count"]],
            [55, 13]
        );
        assert!((calls["kernel"]["mean"].as_f64().unwrap() / 3760.0 - 1.0).abs() < 0.02);
        assert_eq!(core["bound"]["by"], "compute");

        let design = "-M 512 -K 480 -N 480 --tile 64,120,96 --dtype-in i8 --dtype-out i16";
        scratch
            .run(&format!(
                "generate --out . --family single-core {design} -t 65536"
            ))
            .exits(0);
        let ran = scratch.run_design("--cores model -t 65536 --trace-summary --json -");
        let modelled = &ran.exits(0).record()["trace_summary"]["units"][0]["calls"];
        let ratio = modelled["period"].as_f64().unwrap() / calls["period"].as_f64().unwrap();
        // The cycle model is fitted to many kernels, and the manual says +18% for this one.
        assert!((1.17..1.19).contains(&ratio), "{ratio}");
    }
}
