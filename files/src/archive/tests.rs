use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;

use ::safetensors::Dtype;
use ::safetensors::tensor::TensorView;
use half::bf16;
use measure::Result;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::npy::{self, Array, Order};

const VALUES: [f32; 6] = [1.0, -2.0, 3.5, 4.0, 5.0, -0.25];

fn safetensors() -> Vec<u8> {
    let halves = VALUES.map(bf16::from_f32);
    let tensors = [
        ("layer/w:0", Dtype::BF16, bytemuck::cast_slice(&halves)),
        ("wide", Dtype::F32, bytemuck::cast_slice(&VALUES)),
        ("mask", Dtype::BOOL, &[0; 6][..]),
    ];
    let views = tensors
        .map(|(name, dtype, data)| (name, TensorView::new(dtype, vec![1, 2, 3], data).unwrap()));
    ::safetensors::serialize(views, None).unwrap()
}

fn zip(members: &[&str], method: CompressionMethod) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    npy::write(file.path(), &[2, 3], Order::RowMajor, &VALUES).unwrap();
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for name in members {
        let options = SimpleFileOptions::default().compression_method(method);
        writer.start_file(name, options).unwrap();
        writer.write_all(&fs::read(file.path()).unwrap()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// Opens `bytes` from a file whose own name has a colon and a space.
fn open(bytes: &[u8], suffix: &str) -> Result<Array> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my 12:30.bin");
    fs::write(&path, bytes).unwrap();
    Array::open(Path::new(&format!("{}{suffix}", path.display())))
}

#[test]
fn a_named_array_reads_as_it_was_saved() {
    for (bytes, suffix) in [
        (safetensors(), ":layer/w:0"),
        (safetensors(), ":wide"),
        (zip(&["x.npy", "w.npy"], CompressionMethod::Stored), ":w"),
        (zip(&["only.npy"], CompressionMethod::Deflated), ""),
    ] {
        let array = open(&bytes, suffix).unwrap();
        assert_eq!((array.rows(), array.cols()), (2, 3));
        let found = Vec::from_iter((0..6).map(|index| array.get(index / 3, index % 3) as f32));
        assert_eq!(found, VALUES);
        let array = array.transposed();
        assert_eq!((array.rows(), array.cols(), array.get(2, 1)), (3, 2, -0.25));
    }
}

#[test]
fn what_cannot_be_read_is_explained() {
    let (tensors, stored) = (safetensors(), CompressionMethod::Stored);
    let npz = zip(&["x.npy", "w.npy"], stored);
    let mut flipped = zip(&["w.npy"], stored);
    flipped[170] ^= 1;
    for (bytes, suffix, expected) in [
        (&tensors[..], "", "holds:\n  layer/w:0\n  mask\n  wide"),
        (&tensors, ":wid", "name \"wid\"; the file holds:\n"),
        (&tensors, ":mask", "type BOOL"),
        (&tensors[..tensors.len() - 1], ":wide", "cut short"),
        (&tensors[..20], ":wide", "cut short"),
        (&npz, ":y", "holds:\n  w\n  x"),
        (&npz[..npz.len() / 2], ":x", "cut short"),
        (&flipped, "", "checksum"),
        (&zip(&["notes.txt"], stored), "", "no arrays"),
        (b"\x93NUMPY", ":x", "a NumPy .npy file"),
        (&zip(&["m/data.pkl"], stored), ":w", "30.safetensors'"),
        (b"\x80\x02\x8a\x0al\xfc", "", "torch.load"),
    ] {
        let error = open(bytes, suffix).err().expect(expected);
        let text = format!("{error} {}", error.remedy().unwrap_or_default());
        assert!(text.contains(expected), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(400) })]

    #[test]
    fn a_mutated_archive_is_read_or_refused(is_zip: bool, place: usize, byte: u8) {
        let mut bytes = match is_zip {
            true => zip(&["wide.npy"], CompressionMethod::Deflated),
            false => safetensors(),
        };
        let place = place % bytes.len();
        bytes[place] = byte;
        match open(&bytes, ":wide") {
            Ok(array) => prop_assert!(array.rows() * array.cols() <= 6),
            Err(error) => prop_assert!(error.to_string().contains("12:30.bin"), "{}", error),
        }
    }
}
