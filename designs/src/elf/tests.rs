use std::path::Path;
use std::sync::Arc;

use super::file::File;
use super::*;
use crate::generate::Recipe;
use crate::mutation::mutants;
use crate::{Configuration, DecodedDesign, Operation, Problem, Shape, StreamHeader};

/// A small generated pair.
fn pair() -> DecodedDesign {
    let stock = Recipe::default();
    let problem = Problem {
        shape: Shape::new(256, 64, 128),
        ..stock.problem
    };
    DecodedDesign::generated(Recipe::new(problem).generate().unwrap())
}

fn header(design: &DecodedDesign) -> StreamHeader {
    design.stream.as_ref().unwrap().header().unwrap()
}

fn load(id: u16, configuration: &Configuration) -> Operation {
    let configuration = Arc::new(configuration.clone());
    Operation::LoadPdi { id, configuration }
}

fn after(loads: &[Operation], design: &DecodedDesign) -> Vec<Operation> {
    [loads, design.operations()].concat()
}

fn both_forms(design: &DecodedDesign) -> [Vec<u8>; 2] {
    let operations = after(&[load(1, &design.configuration)], design);
    [
        instruction_elf(header(design), design.operations(), &[]).unwrap(),
        full_elf(header(design), 3, &[("main:sequence", &operations)]).unwrap(),
    ]
}

fn open(bytes: &[u8], kernel: Option<&str>) -> Result<DecodedDesign, FormatError> {
    DecodedDesign::of_elf(None, Path::new("design.elf"), bytes, kernel)
}

/// The operations but for their patches, and the buffers that those describe. A descriptor's own
/// offset is zero in an ELF.
fn assert_same_launch(elf: &DecodedDesign, plain: &DecodedDesign) {
    let not_blocks = |design: &DecodedDesign| -> Vec<_> {
        let operations = design.operations().iter().cloned();
        operations
            .filter(|it| !matches!(it, Operation::BlockWrite { .. }))
            .collect()
    };
    assert_eq!(not_blocks(elf), not_blocks(plain));
    assert_eq!(elf.dataflow.buffers, plain.dataflow.buffers);
}

/// Where the contents of the first section called `name` start.
fn offset_of(bytes: &[u8], name: &str) -> usize {
    let file = File::parse(bytes).unwrap();
    let section = file.sections.iter().find(|it| it.name == name).unwrap();
    section.bytes.as_ptr().addr() - bytes.as_ptr().addr()
}

fn with_word(bytes: &[u8], at: usize, change: impl FnOnce(u32) -> u32) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    let word = change(to_words(&bytes[at..at + 4])[0]);
    bytes[at..at + 4].copy_from_slice(&word.to_le_bytes());
    bytes
}

#[test]
fn both_forms_mean_what_the_pair_means() {
    let pair = pair();
    let [instructions, full] = both_forms(&pair);
    let path = Path::new("insts.elf");
    let beside = DecodedDesign::of_elf(pair.container.clone(), path, &instructions, None).unwrap();
    let alone = open(&full, None).unwrap();
    assert!(beside.full_elf().is_none());
    assert_eq!(alone.full_elf().unwrap().kernel.name, "main:sequence");
    assert_eq!(alone.declared_buffers(), Some(3));
    for design in [beside, alone] {
        assert_same_launch(&design, &pair);
        assert_eq!(design.configuration, pair.configuration);
    }
    let error = DecodedDesign::of_elf(pair.container, path, &full, None).unwrap_err();
    assert!(error.to_string().contains("give it alone"), "{error}");
}

#[test]
fn the_relocations_count_and_not_the_patch_operations() {
    let pair = pair();
    let [elf, _] = both_forms(&pair);
    let first_patch = |design: &DecodedDesign| {
        let mut operations = design.operations().iter();
        operations.find_map(|it| match *it {
            Operation::Patch {
                argument, offset, ..
            } => Some((argument, offset)),
            _ => None,
        })
    };
    let (argument, offset) = first_patch(&pair).unwrap();
    let entry = offset_of(&elf, ".rela.dyn");
    let moved = with_word(&elf, entry + 8, |addend| addend + 64);
    // XRT adds to what the descriptor holds.
    let descriptor = offset_of(&elf, ".ctrltext") + to_words(&elf[entry..])[0] as usize;
    let moved = with_word(&moved, descriptor + 4, |_| 8);
    assert_eq!(
        first_patch(&open(&moved, None).unwrap()),
        Some((argument, offset + 72))
    );
}

#[test]
fn the_first_abi_packs_the_scheme_into_the_addend() {
    let pair = pair();
    let [mut elf, _] = both_forms(&pair);
    let (start, count) = (
        offset_of(&elf, ".rela.dyn"),
        File::parse(&elf).unwrap().relocations.len(),
    );
    for entry in (start..).step_by(12).take(count) {
        elf = with_word(&elf, entry + 4, |info| info & !0xFF);
        elf = with_word(&elf, entry + 8, |addend| addend << 4 | 5);
    }
    elf[8] = 1;
    let design = DecodedDesign::of_elf(pair.container.clone(), Path::new("old.elf"), &elf, None);
    assert_same_launch(&design.unwrap(), &pair);
}

#[test]
fn several_loads_stay_in_the_stream() {
    let pair = pair();
    let loads = [
        load(7, &Configuration::default()),
        load(2, &pair.configuration),
    ];
    let elf = full_elf(header(&pair), 3, &[("main", &after(&loads, &pair))]).unwrap();
    let design = open(&elf, None).unwrap();
    assert_eq!(design.configuration, Configuration::default());
    assert_eq!(design.operations()[..2], loads);
    assert_eq!(design.full_elf().unwrap().pdi_loads, 2);
}

#[test]
fn control_packets_are_no_buffer_of_the_host() {
    let pair = pair();
    let mut operations = pair.operations().to_vec();
    for operation in &mut operations {
        if let Operation::Patch {
            argument: argument @ 1,
            ..
        } = operation
        {
            *argument = CONTROL_BUFFER;
        }
    }
    let elf = instruction_elf(header(&pair), &operations, &[9; 16]).unwrap();
    let design = DecodedDesign::of_elf(pair.container, Path::new("c.elf"), &elf, None).unwrap();
    assert_eq!(design.control_data(), [9; 16]);
    let buffers: Vec<_> = design.dataflow.buffers.iter().map(|it| it.index).collect();
    assert_eq!(buffers, [0, 2]);
    let is_control = |it: &Operation| {
        matches!(
            it,
            Operation::Patch {
                argument: CONTROL_BUFFER,
                ..
            }
        )
    };
    assert!(design.operations().iter().any(is_control));
}

#[test]
fn the_kernel_is_the_named_one_or_main_or_the_one_that_loads() {
    let pair = pair();
    let (loading, part) = ([load(1, &Configuration::default())], []);
    let chosen = |kernels: &[(&str, &[Operation])], wanted| {
        let design = open(&full_elf(header(&pair), 1, kernels).unwrap(), wanted);
        design.map_or_else(
            |it| it.to_string(),
            |it| it.full_elf().unwrap().kernel.name.clone(),
        )
    };
    let kernels: [(&str, &[Operation]); 4] = [
        ("mainly:a", &loading),
        ("main:part", &part),
        ("main:whole", &loading),
        ("add:two", &part),
    ];
    assert_eq!(chosen(&kernels, None), "main:whole");
    assert_eq!(chosen(&kernels, Some("main:part")), "main:part");
    assert_eq!(chosen(&kernels, Some("mainly")), "mainly:a");
    assert_eq!(chosen(&kernels, Some("ad")), "add:two");
    assert_eq!(chosen(&[kernels[3], kernels[0]], None), "mainly:a");
    assert!(chosen(&kernels, Some("ma")).contains(r#"name one of ["mainly:a", "main:part""#));
    assert!(chosen(&kernels, Some("MLIR_AIE")).contains(r#""add:two"]"#));
}

#[test]
fn damage_is_named() {
    let [_, elf] = both_forms(&pair());
    let (relocations, text) = (offset_of(&elf, ".rela.dyn"), offset_of(&elf, ".ctrltext"));
    let note = offset_of(&elf, file::CONFIGURATION_NOTE);
    let foreign = |os_abi: u32, machine: u32| {
        with_word(
            &with_word(&elf, 4, |it| it & 0xFF_FFFF | os_abi << 24),
            16,
            |_| machine << 16,
        )
    };
    let renamed = |old: &[u8], new: &[u8]| {
        let at = elf.windows(old.len()).position(|it| it == old).unwrap();
        [&elf[..at], new, &elf[at + new.len()..]].concat()
    };
    for (bytes, expected) in [
        (elf[..30].to_vec(), "cut short or damaged, in its header"),
        (elf[..elf.len() - 9].to_vec(), "in its section table"),
        (foreign(0, 62), "not for an NPU"),
        (foreign(0, 264), "the program of one core"),
        (foreign(0x46, 1), "a later generation"),
        (with_word(&elf, note + 16, |_| 0), "a number of columns"),
        (with_word(&elf, relocations, |_| 1 << 30), "no such byte"),
        (with_word(&elf, relocations, |it| it + 4), "a PDI load"),
        (
            with_word(&elf, relocations + 12, |it| it - 4),
            "a descriptor",
        ),
        (
            with_word(&elf, relocations + 4, |it| it | 1 << 30),
            "relocation 0",
        ),
        (
            with_word(&elf, text + 8, |it| it + 1),
            ".ctrltext section: the stream's header",
        ),
        (renamed(b".ctrltext", b".other"), "no .ctrltext"),
        (renamed(b".pdi.1", b".pdi.2"), "has no such section"),
        (renamed(b"PcPcPc", b"PcPcii"), "takes only buffers"),
        (
            renamed(b"PcPcPc", b"PcPc\0"),
            "argument 2, which is not one",
        ),
    ] {
        let error = open(&bytes, None).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}, not {expected}");
    }
    let design = open(&with_word(&elf, offset_of(&elf, ".pdi.1"), |_| 0), None).unwrap();
    assert!(
        design
            .unreadable
            .unwrap()
            .to_string()
            .contains(r#"".pdi.1": expected a PDI"#)
    );
}

#[test]
fn no_mutation_or_cut_panics() {
    let pair = pair();
    // The tables are what is new here, so they should be most of the file.
    let patch = pair
        .operations()
        .iter()
        .position(|it| matches!(it, Operation::Patch { .. }));
    let start = &pair.operations()[patch.unwrap() - 1..][..3];
    let loading = [&[load(1, &Configuration::default())], start].concat();
    let kernels = [("part", start), ("main", &loading[..])];
    for elf in [
        instruction_elf(header(&pair), start, &[1; 8]).unwrap(),
        full_elf(header(&pair), 3, &kernels).unwrap(),
    ] {
        let outcomes: Vec<_> = mutants(&elf, 3000)
            .map(|it| Elf::decode(&it, None, None).is_ok())
            .collect();
        assert!(outcomes.contains(&true) && outcomes.contains(&false));
        assert!((0..elf.len()).all(|length| open(&elf[..length], None).is_err()));
    }
}
