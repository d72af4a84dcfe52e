use std::path::Path;

use designs::Dtype;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::header::Header;
use super::*;
use crate::Result;
use crate::matrix::Matrix;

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

#[test]
fn the_header_is_the_one_numpy_writes() {
    let bytes = file("<i2", false, &[2, 3], &[]);
    assert_eq!(bytes.len(), 128);
    assert!(bytes.starts_with(
        b"\x93NUMPY\x01\x00v\x00{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), } "
    ));
}

#[test]
fn every_type_reads_back() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npy");
    for &dtype in Dtype::ALL {
        let matrix = Matrix::from_fn(dtype, 3, 5, |row, col| row as f64 * 9.5 - col as f64);
        write_matrix(&path, &matrix).unwrap();
        assert_eq!(
            Array::open(&path).unwrap().to_matrix(dtype).unwrap(),
            matrix
        );
    }
}

#[test]
fn big_endian_fortran_order_reads_as_its_logical_shape() {
    let data = [1i16, 4, 2, 5, 3, -6].map(i16::to_be_bytes).concat();
    let matrix = parse(file(">i2", true, &[2, 3], &data))
        .unwrap()
        .to_matrix(Dtype::I16);
    assert_eq!(
        matrix.unwrap(),
        Matrix::new(2, 3, vec![1i16, 2, 3, 4, 5, -6])
    );
}

#[test]
fn a_value_that_does_not_fit_is_named() {
    let array = parse(file(
        "<i8",
        false,
        &[2],
        &[7i64, 300].map(i64::to_le_bytes).concat(),
    ))
    .unwrap();
    assert_eq!(
        array.to_matrix(Dtype::I16).unwrap(),
        Matrix::new(2, 1, vec![7i16, 300])
    );
    let error = array.to_rounded_matrix(Dtype::I8).unwrap_err();
    assert_eq!(
        error.to_string(),
        "a.npy: element [1, 0] is 300.0, which i8 cannot hold"
    );
}

#[test]
fn floats_are_rounded_only_on_request() {
    let array = parse(file(
        "<f4",
        false,
        &[2],
        &[0.1f32, 2.0].map(f32::to_le_bytes).concat(),
    ))
    .unwrap();
    assert!(array.to_matrix(Dtype::Bf16).is_err());
    assert_eq!(array.to_rounded_matrix(Dtype::Bf16).unwrap().1, 1);
}

#[test]
fn bits_are_not_taken_for_numbers() {
    let array = parse(file("<u2", false, &[1], &0x3F80u16.to_le_bytes())).unwrap();
    assert!(
        array
            .to_rounded_matrix(Dtype::Bf16)
            .unwrap_err()
            .to_string()
            .contains("bf16 bits")
    );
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
        (file("<i2", false, &[1, 2, 2], &[0; 8]), "shape [1, 2, 2]"),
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
        match parse(bytes).and_then(|array| array.to_matrix(Dtype::I32)) {
            Ok(matrix) => prop_assert!(matrix.rows() * matrix.cols() <= 12),
            Err(error) => prop_assert!(error.to_string().starts_with("a.npy: ")),
        }
    }
}
