use super::*;
use crate::generate::Recipe;
use crate::mutation::mutants;
use crate::registers::Channel;
use crate::{Address, Shape, Tile};

const FORMATS: [StreamFormat; 3] = [StreamFormat::Legacy, StreamFormat::V0_1, StreamFormat::V1_0];

fn sample(format: StreamFormat) -> Stream {
    let mut recipe = Recipe {
        format,
        columns: 1,
        ..Recipe::default()
    };
    recipe.problem.shape = Shape::new(256, 128, 64);
    recipe.generate().unwrap().stream
}

/// A transaction whose first word is `first`, around operations given as words.
fn transaction(first: u32, operations: &[&[u32]]) -> Result<Stream, FormatError> {
    let body = operations.concat();
    let header = [
        first,
        0x104,
        operations.len() as u32,
        16 + 4 * body.len() as u32,
    ];
    Stream::from_words([&header[..], &body].concat())
}

fn refusal(bytes: &[u8]) -> String {
    Stream::parse(bytes).unwrap_err().to_string()
}

#[test]
fn the_three_formats_spell_the_same_operations() {
    let descriptor = [7, 64, 0, 0, 0, 0, 0, 0x200_0000];
    let expected = [
        Operation::BlockWrite {
            address: Address(0x201_D060),
            data: descriptor.to_vec(),
        },
        Operation::Patch {
            address: Address(0x201_D064),
            argument: 2,
            offset: 64,
        },
        Operation::Write {
            address: Address(0x221_F000),
            value: 9,
        },
        Operation::Wait {
            tile: Tile::new(1, 0),
            channel: Channel::mm2s(1),
            columns: 2,
            rows: 1,
        },
    ];
    let wait = [0x80, 16, 0x1_0001, 0x102_0100];
    let wide = transaction(
        0x0603_0100,
        &[
            &[&[1, 0, 0x201_D060, 48][..], &descriptor].concat(),
            &[0x81, 48, 0, 0, 0, 0, 0x201_D064, 0, 2, 0, 64, 0],
            &[0, 0, 0x221_F000, 0, 9, 24],
            &wait,
        ],
    );
    let compact = transaction(
        0x0603_0001,
        &[
            &[&[1, 0x201_D060, 44][..], &descriptor].concat(),
            &[0x81, 24, 0x201_D064, 2, 64, 0],
            &[0, 0x221_F000, 9],
            &wait,
        ],
    );
    let legacy = Stream::from_words(
        [
            &legacy::PREAMBLE[..],
            &[0x0601_0123, 0],
            &descriptor,
            &[0x0201_0200, 0x1_F000, 9],
            &[0x0301_0001, 0x102_0100],
        ]
        .concat(),
    );
    for (format, stream) in FORMATS.into_iter().zip([legacy, wide, compact]) {
        let stream = stream.unwrap();
        assert_eq!(
            (stream.format(), stream.operations()),
            (format, &expected[..])
        );
        let header = StreamHeader::new(Target::Npu1, 4);
        assert_eq!(Stream::encode(format, header, &expected), Ok(stream));
    }
}

#[test]
fn a_masked_write_has_its_value_before_its_mask() {
    let expected = Operation::MaskedWrite {
        address: Address(8),
        value: 1,
        mask: 3,
    };
    for stream in [
        transaction(0x0604_0100, &[&[3, 0, 8, 0, 1, 3, 28]]),
        transaction(0x0604_0100, &[&[3, 0, 8, 0, 1, 3, 32, 0]]),
        transaction(0x0603_0001, &[&[3, 8, 1, 3]]),
    ] {
        assert_eq!(
            stream.unwrap().operations(),
            std::slice::from_ref(&expected)
        );
    }
    let header = StreamHeader::new(Target::Npu1, 1);
    assert!(Stream::encode(StreamFormat::Legacy, header, &[expected]).is_err());
}

#[test]
fn a_mask_poll_is_read_in_each_of_its_forms() {
    let poll = Operation::MaskPoll {
        address: Address(0x1_D220),
        value: 4,
        mask: 0x78_003C,
    };
    for (version, words) in [
        (0x0604_0100, &[4, 0, 0x1_D220, 0, 4, 0x78_003C, 28][..]),
        (0x0604_0100, &[7, 0, 0x1_D220, 0, 4, 0x78_003C, 32, 0]),
        (0x0603_0001, &[4, 0x1_D220, 4, 0x78_003C]),
    ] {
        let stream = transaction(version, &[words]).unwrap();
        assert_eq!(stream.operations(), std::slice::from_ref(&poll));
        let again = Stream::encode(
            stream.format(),
            stream.header().unwrap(),
            stream.operations(),
        );
        assert_eq!(again.unwrap().operations(), stream.operations());
    }
}

#[test]
fn operations_that_are_not_decoded_are_kept() {
    let stream = transaction(
        0x0604_0100,
        &[
            &[0x206],
            &[0x1_0008, 4096, 0, 0],
            &[0x83, 12, 7],
            &[0x9A, 8],
        ],
    )
    .unwrap();
    let described: Vec<_> = stream
        .operations()
        .iter()
        .map(|operation| match *operation {
            Operation::Other { name, inert, .. } => (name, inert),
            _ => panic!("{operation:?}"),
        })
        .collect();
    let expected = [
        ("preempt", true),
        ("load PDI", false),
        ("record timer", true),
        ("custom operation", false),
    ];
    assert_eq!(described, expected);
    let again = Stream::encode(
        stream.format(),
        stream.header().unwrap(),
        stream.operations(),
    );
    assert_eq!(again, Ok(stream));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for stream in FORMATS.map(sample) {
        let text = String::from_utf8(stream.to_bytes(Encoding::Text)).unwrap();
        let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        let utf16 =
            |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
        let unpadded: Vec<_> = stream
            .words()
            .iter()
            .map(|word| format!("{word:#x}"))
            .collect();
        for bytes in [
            stream.to_bytes(Encoding::Binary),
            text.trim_end().to_lowercase().into_bytes(),
            format!("\n{}", text.replace('\n', " \t\n\n")).into_bytes(),
            unpadded.join("\n").into_bytes(),
            utf16(&windows, u16::to_le_bytes),
            utf16(&windows, u16::to_be_bytes),
            utf16(&text, u16::to_le_bytes),
            windows.clone().into_bytes(),
        ] {
            assert_eq!(Stream::parse(&bytes).as_ref(), Ok(&stream));
        }
    }
}

#[test]
fn a_transaction_that_is_cut_anywhere_is_called_cut() {
    for encoding in [Encoding::Text, Encoding::Binary] {
        let bytes = sample(StreamFormat::V0_1).to_bytes(encoding);
        // A text file is whole without its last newline.
        for length in 8..bytes.len() - usize::from(encoding == Encoding::Text) {
            let message = refusal(&bytes[..length]);
            assert!(message.contains("cut short"), "{length}: {message}");
        }
    }
    let legacy = sample(StreamFormat::Legacy).to_bytes(Encoding::Binary);
    assert!(refusal(&legacy[..legacy.len() - 4]).contains("cut short"));
}

#[test]
fn other_files_are_named_for_what_they_are() {
    for (bytes, expected) in [
        (&b""[..], "the file is empty"),
        (b" \r\n", "the file is empty"),
        (b"xclbin2\0\xFF\xFF", "an xclbin"),
        (b"\x7FELF\x01\x01", "an ELF file"),
        (
            b"version https://git-lfs.github.com/spec/v1\n",
            "Git LFS pointer",
        ),
        (b"module {\n", "line 1: expected a hexadecimal word"),
        (b"00220001\nf0000000\n", "not an instruction stream"),
        (b"\x1F\x8B\x08\0\0", "not an instruction stream"),
    ] {
        assert!(refusal(bytes).contains(expected), "{}", refusal(bytes));
    }
}

#[test]
fn damage_is_reported_with_its_place() {
    let message = |operation| {
        transaction(0x0603_0100, &[operation])
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        message(&[0x42]),
        "word 4: expected an opcode of transaction 0.1, found 0x42"
    );
    assert_eq!(
        message(&[1, 0, 0, 0]),
        "word 4: 0 bytes is not the size of any block write"
    );
    assert!(message(&[5, 5]).contains("declares 1 operations, but there are 2"));

    let words = sample(StreamFormat::V1_0).words().to_vec();
    assert!(Stream::from_words([&words[..], &[0, 0]].concat()).is_ok());
    assert!(Stream::from_words(words.repeat(2)).is_err());
}

#[test]
fn a_mutated_file_is_refused_or_survives_being_written_again() {
    let (mut read, mut refused) = (0, 0);
    for format in FORMATS {
        for encoding in [Encoding::Text, Encoding::Binary] {
            for bytes in mutants(&sample(format).to_bytes(encoding), 1500) {
                let Ok(stream) = Stream::parse(&bytes) else {
                    refused += 1;
                    continue;
                };
                let header = StreamHeader::new(Target::Npu1, 1);
                let again = Stream::encode(stream.format(), header, stream.operations());
                assert_eq!(again.unwrap().operations(), stream.operations());
                read += 1;
            }
        }
    }
    assert!(
        read > 500 && refused > 500,
        "{read} read, {refused} refused"
    );
}
