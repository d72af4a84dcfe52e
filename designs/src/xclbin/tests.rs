use super::*;
use crate::Operation;
use crate::generate::{Family, Generated, Recipe, Signature};
use crate::mutation::mutants;
use crate::registers::Register;
use crate::{Encoding, Tile};

fn design(signature: Signature) -> Generated {
    let recipe = Recipe {
        family: Family::SingleCore,
        signature,
        ..Recipe::default()
    };
    recipe.generate().unwrap()
}

fn sample() -> Xclbin {
    design(Signature::FiveBuffers).xclbin
}

fn with_pdi(pdi: Vec<u8>) -> Xclbin {
    let contents = Contents {
        opcode: true,
        data_buffers: 3,
        columns: 1,
        start_columns: vec![1],
        pdi,
    };
    Xclbin::parse(&contents.to_bytes()).unwrap()
}

/// The sample with the entry of its section table for `kind` changed.
fn with_entry(kind: u32, change: impl Fn(&mut SectionHeader, usize)) -> Vec<u8> {
    let xclbin = sample();
    let index = xclbin
        .sections
        .iter()
        .position(|it| it.kind == kind)
        .unwrap();
    let mut bytes = xclbin.bytes().to_vec();
    let at = size_of::<FileHeader>() + index * size_of::<SectionHeader>();
    let (entry, _) = zerocopy::FromBytes::mut_from_prefix(&mut bytes[at..]).unwrap();
    change(entry, xclbin.bytes().len());
    bytes
}

fn refusal(bytes: &[u8]) -> String {
    Xclbin::parse(bytes).unwrap_err().to_string()
}

#[test]
fn the_sections_and_the_partition_are_those_of_aiecc() {
    let xclbin = sample();
    let kinds: Vec<_> = xclbin.sections.iter().map(|section| section.kind).collect();
    assert_eq!(kinds, [6, 32, 2, 8, 7, 27, 26]);
    assert_eq!(xclbin.partition.columns, 1);
    assert_eq!(xclbin.partition.start_columns, [1, 2, 3, 4]);
    assert_eq!(xclbin.partition.pdis[0].kernel_ids, [0x901]);
    assert_ne!(xclbin.uuid, design(Signature::Exact).xclbin.uuid);
}

#[test]
fn each_signature_gives_its_positions_and_banks() {
    for (signature, instructions, data) in [
        (Signature::NoOpcode, 0, 2..5),
        (Signature::FiveBuffers, 1, 3..8),
        (Signature::Exact, 1, 3..6),
    ] {
        let xclbin = design(signature).xclbin;
        let kernel = xclbin.kernel(None).unwrap();
        assert_eq!(kernel.instruction_argument(), Some(instructions));
        assert_eq!(kernel.data_arguments(), data);
        let banks =
            [instructions, instructions + 1, data.end - 1].map(|at| kernel.arguments[at].bank);
        assert_eq!(banks, [Some(1), None, Some(0)]);
    }
    let offsets: Vec<_> = sample().kernels[0]
        .arguments
        .iter()
        .map(|it| it.offset)
        .collect();
    assert_eq!(offsets, [0, 8, 0x10, 0x14, 0x1C, 0x24, 0x2C, 0x34]);
}

#[test]
fn a_kernel_is_found_by_the_start_of_its_name() {
    let xclbin = sample();
    assert_eq!(xclbin.kernel(Some("MLIR")).unwrap().name, "MLIR_AIE");
    let message = xclbin.kernel(Some("AIE")).unwrap_err().to_string();
    assert_eq!(
        message,
        "no kernel's name starts with \"AIE\"; found [\"MLIR_AIE\"]"
    );
}

#[test]
fn a_configuration_survives_its_pdi_and_shows_its_programs() {
    let Generated { xclbin, stream } = Recipe::default().generate_with("").unwrap();
    assert!(xclbin.is_generated(&stream));
    let mut configuration = xclbin.configuration(&xclbin.kernels[0]).unwrap();
    // The lengths on either side of the long form of a command.
    for words in [252, 253, 254] {
        configuration.operations.push(Operation::BlockWrite {
            address: Register::Program(0).address(Tile::new(0, 2)),
            data: (0..words).collect(),
        });
    }
    let xclbin = with_pdi(configuration.to_pdi());
    assert_eq!(xclbin.configuration(&xclbin.kernels[0]), Ok(configuration));
    assert!(!xclbin.is_generated(&stream));
}

#[test]
fn what_only_the_simulator_needs_may_be_missing() {
    let xclbin = with_pdi(b"an image of a later kind".to_vec());
    let message = xclbin
        .configuration(&xclbin.kernels[0])
        .unwrap_err()
        .to_string();
    assert!(message.starts_with("expected a PDI"), "{message}");
    assert!(!xclbin.is_generated(&design(Signature::Exact).stream));

    let unconnected = with_entry(layout::CONNECTIVITY, |entry, _| entry.kind = 99.into());
    assert_eq!(
        Xclbin::parse(&unconnected).unwrap().kernels[0].arguments[1].bank,
        None
    );
}

#[test]
fn an_overlay_with_a_platform_and_a_bitstream_section_is_for_an_npu() {
    let mut overlay = with_entry(layout::GROUP_TOPOLOGY, |entry, _| {
        (entry.kind, entry.size) = (layout::BITSTREAM.into(), 0.into());
    });
    overlay[0x160..][..17].copy_from_slice(b"xilinx_v1_ipu_0_0");
    assert_eq!(
        Xclbin::parse(&overlay).unwrap().partition,
        sample().partition
    );
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let Generated { xclbin, stream } = design(Signature::Exact);
    let mut fpga = with_entry(layout::AIE_PARTITION, |entry, _| {
        entry.kind = layout::BITSTREAM.into()
    });
    assert!(refusal(&fpga).contains("an FPGA xclbin (it holds a bitstream)"));
    fpga[0x160..][..11].copy_from_slice(b"xilinx_u250");
    for (bytes, expected) in [
        (&b""[..], "the file is empty"),
        (&stream.to_bytes(Encoding::Text), "is an instruction stream"),
        (
            &stream.to_bytes(Encoding::Binary),
            "is an instruction stream",
        ),
        (b"\x7FELF\x01\x01", "an ELF file"),
        (
            b"version https://git-lfs.github.com/spec/v1\n",
            "Git LFS pointer",
        ),
        (&xclbin.partition.pdis[0].image, "a bare PDI"),
        (&fpga, "an FPGA xclbin (for the platform \"xilinx_u250\")"),
        (b"<html>\n", "found \"<html>\\n\""),
    ] {
        assert!(refusal(bytes).contains(expected), "{}", refusal(bytes));
    }
}

#[test]
fn a_file_that_is_cut_anywhere_is_called_cut() {
    let xclbin = sample();
    for length in 1..xclbin.bytes().len() {
        assert!(
            refusal(&xclbin.bytes()[..length]).contains("cut short"),
            "{length}"
        );
    }
    let beyond = with_entry(layout::IP_LAYOUT, |entry, _| entry.offset = u64::MAX.into());
    assert!(refusal(&beyond).contains("IP_LAYOUT takes bytes"));
}

#[test]
fn deeply_nested_xml_does_not_overflow_the_stack() {
    for depth in [50, 2000, 1_000_000] {
        let xml = "<a>".repeat(depth);
        let mut bytes = with_entry(layout::EMBEDDED_METADATA, |entry, end| {
            (entry.offset, entry.size) = ((end as u64).into(), (xml.len() as u64).into());
        });
        bytes.extend(xml.as_bytes());
        assert!(refusal(&bytes).starts_with("the kernel XML"));
    }
}

#[test]
fn a_mutated_file_is_read_or_refused() {
    let (mut decoded, mut refused) = (0, 0);
    for bytes in mutants(sample().bytes(), 3000) {
        let configuration = Xclbin::parse(&bytes).and_then(|it| it.configuration(it.kernel(None)?));
        match configuration {
            Ok(_) => decoded += 1,
            Err(_) => refused += 1,
        }
    }
    assert!(
        decoded > 300 && refused > 300,
        "{decoded} decoded, {refused} refused"
    );
}

#[test]
fn errors_name_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("final.xclbin");
    let message = || Xclbin::open(&path).unwrap_err().to_string();
    assert!(message().starts_with(&format!("cannot read {}: ", path.display())));
    let file = std::fs::File::create(&path).unwrap();
    assert_eq!(
        message(),
        format!(
            "{}: expected an xclbin, but the file is empty",
            path.display()
        )
    );
    file.set_len(MAX_XCLBIN_BYTES + 1).unwrap();
    assert!(message().ends_with("larger than the limit of 1024 MiB"));
}
