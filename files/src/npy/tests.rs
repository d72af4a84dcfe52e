use std::path::Path;

use measure::Result;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::header::Header;
use super::*;

fn file(descr: &str, fortran_order: bool, shape: &[usize], data: &[u8]) -> Vec<u8> {
    let header = Header {
        descr: descr.into(),
        fortran_order,
        shape: shape.into(),
    };
    [&header.to_bytes(), data].concat()
}

fn parse(bytes: Vec<u8>) -> Result<Array<Vec<u8>>> {
    Array::parse(Path::new("a.npy"), bytes)
}

fn elements(array: &Array<Vec<u8>>) -> Vec<f64> {
    (0..array.rows() * array.cols())
        .map(|index| array.get(index / array.cols(), index % array.cols()))
        .collect()
}

#[test]
fn the_header_is_the_one_numpy_writes() {
    let bytes = file("<i2", false, &[2, 3], &[]);
    assert_eq!(bytes.len(), 128);
    assert!(bytes.starts_with(
        b"\x93NUMPY\x01\x00v\x00{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), } "
    ));
}

#[test]
fn big_endian_fortran_order_reads_as_its_logical_shape() {
    let data = [1i16, 4, 2, 5, 3, -6].map(i16::to_be_bytes).concat();
    let array = parse(file(">i2", true, &[2, 3], &data)).unwrap();
    assert_eq!(elements(&array), [1.0, 2.0, 3.0, 4.0, 5.0, -6.0]);
}

#[test]
fn leading_dimensions_are_stacked_in_either_order() {
    let rising = Vec::from_iter((0..12).map(f64::from));
    for (fortran_order, data) in [
        (false, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]),
        (true, [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11]),
    ] {
        let array = parse(file("|i1", fortran_order, &[2, 3, 2], &data)).unwrap();
        assert_eq!((array.rows(), elements(&array)), (6, rising.clone()));
    }
}

#[test]
fn other_files_are_named() {
    let cases = [
        (Vec::new(), "the file is empty"),
        (b"PK\x03\x04".to_vec(), "a zip archive"),
        (
            file("<i2", false, &[1 << 40, 1 << 40], &[0; 8]),
            "cut short",
        ),
        (file("<c8", false, &[1], &[0; 8]), "\"<c8\""),
        (file("<i2", false, &[0, 2, 2], &[]), "shape [0, 2, 2]"),
    ];
    for (bytes, expected) in cases {
        let message = parse(bytes).err().unwrap().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn a_mutated_file_is_read_or_refused(place in 0..140usize, byte: u8, length in 100..160usize) {
        let mut bytes = file("<i2", false, &[2, 3], &[1; 12]);
        bytes[place] = byte;
        bytes.truncate(length);
        match parse(bytes) {
            Ok(array) => prop_assert!(elements(&array).len() <= 12),
            Err(error) => prop_assert!(error.to_string().starts_with("a.npy: ")),
        }
    }
}

#[test]
fn a_buffer_is_little_endian_and_row_by_row_however_it_was_saved() {
    let folder = tempfile::tempdir().unwrap();
    let open = |bytes: Vec<u8>| {
        let path = folder.path().join("buffer");
        std::fs::write(&path, bytes).unwrap();
        let buffer = super::BufferFile::open(&path).unwrap();
        (
            buffer.element.map(|it| (it.name, it.value(buffer.data()))),
            buffer.data().to_vec(),
        )
    };
    let rows = [1i16, 2, 3, 4, 5, -6].map(i16::to_le_bytes).concat();
    let columns = [1i16, 4, 2, 5, 3, -6].map(i16::to_be_bytes).concat();
    let typed = Some(("i16", 1.0));
    assert_eq!(
        open(file("<i2", false, &[2, 3], &rows)),
        (typed, rows.clone())
    );
    assert_eq!(
        open(file(">i2", true, &[2, 3], &columns)),
        (typed, rows.clone())
    );
    assert_eq!(open(file("<i2", false, &[], &[1, 0])), (typed, vec![1, 0]));
    assert_eq!(open(rows.clone()), (None, rows));
}
