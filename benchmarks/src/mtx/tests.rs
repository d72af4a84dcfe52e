use std::fmt::Write as _;
use std::io::Write as _;

use flate2::{Compression, write::GzEncoder};
use kernels::Complex64;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;

fn parse<T: Scalar>(bytes: impl AsRef<[u8]>) -> Result<Csr<T>> {
    Reader::new(Path::new("a.mtx"), bytes.as_ref())?.read(&())
}

/// A file from the banner's last three words and the lines after it, parted by semicolons.
fn file(text: &str) -> String {
    format!("%%MatrixMarket matrix {}\n", text.replace("; ", "\n"))
}

fn dense<T: Scalar>(matrix: &Csr<T>) -> Vec<Vec<T>> {
    let row = |row| {
        let mut cells = vec![T::default(); matrix.pattern().cols()];
        let (columns, values) = matrix.row(row);
        (columns.iter().zip(values)).for_each(|(&col, &value)| cells[col as usize] = value);
        cells
    };
    (0..matrix.pattern().rows()).map(row).collect()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn refuses(bytes: impl AsRef<[u8]>, expected: &str) {
    let message = parse::<f32>(bytes).unwrap_err().to_string();
    assert!(
        message.starts_with("a.mtx: ") && message.contains(expected),
        "{message}"
    );
}

#[test]
fn each_format_and_symmetry_is_written_out() {
    let skew = [[0., -2., 0.], [2., 0., -5.], [0., 5., 0.]];
    let symmetric = [[1., 2., 3.], [2., 4., 5.], [3., 5., 6.]];
    for (text, nnz, cells) in [
        (
            "coordinate real skew-symmetric; 3 3 2; 2 1 2; 3 2 5",
            4,
            skew,
        ),
        (
            "coordinate real skew-symmetric; 3 3 3; 1 1 0; 2 1 2; 2 3 -5",
            5,
            skew,
        ),
        ("array real skew-symmetric; 3 3; 2; 0; 5", 9, skew),
        (
            "array integer skew-symmetric; 3 3; 0; 2; 0; 0; 5; 0",
            9,
            skew,
        ),
        (
            "array double general; 3 3; 0; 2; 0; -2; 0; 5; 0; -5; 0",
            9,
            skew,
        ),
        ("array float symmetric; 3 3; 1; 2; 3; 4; 5; 6", 9, symmetric),
        (
            "coordinate integer symmetric; 3 3 6; 3 3 6; 1 1 1; 2 1 2; 3 1 3; 2 2 4; 3 2 5",
            9,
            symmetric,
        ),
        (
            "coordinate pattern symmetric; 3 3 2; 2 1; 3 1",
            4,
            [[0., 1., 1.], [1., 0., 0.], [1., 0., 0.]],
        ),
        (
            "coordinate real general; 3 3 4; 1 3 1; 3 1 7; 1 1 2; 1 3 4",
            3,
            [[2., 0., 5.], [0.; 3], [7., 0., 0.]],
        ),
    ] {
        let matrix = parse::<f64>(file(text)).unwrap();
        assert_eq!(dense(&matrix), cells, "{text}");
        assert_eq!(matrix.pattern().nnz(), nnz, "{text}");
    }
}

#[test]
fn a_hermitian_matrix_is_conjugated_across_the_diagonal() {
    let c = Complex64::new;
    for text in [
        "coordinate complex hermitian; 2 2 2; 1 1 1 0; 2 1 3 4",
        "array complex hermitian; 2 2; 1 0; 3 4; 0 0",
    ] {
        let cells = dense(&parse::<Complex64>(file(text)).unwrap());
        assert_eq!(cells, [[c(1., 0.), c(3., -4.)], [c(3., 4.), c(0., 0.)]]);
        refuses(file(text), "the matrix is complex");
    }
}

#[test]
fn empty_matrices_keep_their_shape() {
    for (text, rows, cols) in [
        ("coordinate real general; 0 4 0", 0, 4),
        ("coordinate real general; 1000 1000 0", 1000, 1000),
        ("array real general; 3 0", 3, 0),
        ("array real skew-symmetric; 0 0", 0, 0),
    ] {
        let matrix = parse::<f32>(file(text)).unwrap();
        let pattern = matrix.pattern();
        assert_eq!(
            (pattern.rows(), pattern.cols(), pattern.nnz()),
            (rows, cols, 0)
        );
    }
}

#[test]
fn numbers_are_read_as_their_writers_meant() {
    for (word, value) in [
        ("+.5", 0.5),
        ("12.", 12.0),
        ("1e+16", 1e16),
        ("-1.5D+03", -1500.0),
        ("1d2", 100.0),
        ("2.5-103", 2.5e-103),
        ("1e-999", 0.0),
        ("-Inf", f64::NEG_INFINITY),
        ("7% a remark", 7.0),
    ] {
        let text = format!("coordinate integer general; 1 1 1; +1 1.0e+00 {word}");
        assert_eq!(
            dense(&parse::<f64>(file(&text)).unwrap()),
            [[value]],
            "{word}"
        );
    }
    let values = parse::<f32>(file("array real general; 1 2; NaN; 3.4028235e38")).unwrap();
    assert!(values.row(0).1[0].is_nan() && values.row(0).1[1] == f32::MAX);
}

#[test]
fn every_way_of_saving_gives_the_same_matrix() {
    let clean = file("coordinate real general; % note; 2 3 2; 1 3 1.5; 2 1 -2e1");
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
    let marked = format!("\u{feff}{clean}");
    let utf32 = |unit: fn(u32) -> [u8; 4]| marked.chars().map(u32::from).flat_map(unit).collect();
    let saved: [Vec<u8>; _] = [
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.replace('\n', " \t\n\n% remark\n  ").into(),
        clean.replace(' ', "\t").into(),
        clean.replace(' ', "\u{a0}").into(),
        clean.replacen("%%", "\n %", 1).into(),
        clean.replacen("%%", "%% ", 1).into(),
        clean.to_uppercase().into(),
        clean.trim_end().into(),
        format!("{clean}\x1a").into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf32(u32::to_le_bytes),
        utf32(u32::to_be_bytes),
        gzip(&marked),
        [gzip(&clean), vec![0; 512]].concat(),
        [gzip(&clean[..30]), gzip(&clean[30..])].concat(),
        marked.into(),
    ];
    let expected = parse::<f32>(&clean).unwrap();
    assert_eq!(dense(&expected), [[0.0, 0.0, 1.5], [-20.0, 0.0, 0.0]]);
    for bytes in saved {
        assert_eq!(parse::<f32>(&bytes).unwrap(), expected, "{bytes:?}");
    }
}

#[test]
fn a_bad_entry_names_its_line() {
    for (entries, expected) in [
        (
            "1 1 1; 3 1 1",
            "line 4: row 3 is outside the matrix, which has 2 rows",
        ),
        ("1 0 1; 1 1 1", "line 3: column 0 does not exist"),
        ("1 -1 1", "line 3: expected a column index, found \"-1\""),
        ("1.5 1 1", "line 3: expected a row index, found \"1.5\""),
        (
            "1 99999999999999999999999 1",
            "is too large for a column index",
        ),
        (
            "1 1 1; % c; ; 2 2",
            "line 6: expected a value, found the end of the line",
        ),
        (
            "1 1 1,5",
            "line 3: expected a value, found \"1,5\" (blanks part",
        ),
        ("1 1 1e", "line 3: expected a value"),
        ("1 1 3-100", "line 3: expected a value"),
        (
            "1 1 1 2",
            "line 3: expected only a row, a column and a value, found \"2\" too",
        ),
        (
            "1 1 1; 2 2 -1e39",
            "line 4: \"-1e39\" overflows f32_r (-r d",
        ),
        ("1 1 1D999", "line 3: \"1D999\" overflows"),
        ("1 2 3e38; 1 2 3e38", "row 1, column 2 overflows f32_r"),
        (
            "1 1 1",
            "line 2 promises 2 entries, but the file ends after 1: 1 missing",
        ),
        (
            "1 1 1; 2 2 1; 2 1 1",
            "line 5: more data follows the 2 entries that line 2 promises",
        ),
    ] {
        let text = file(&format!("coordinate real general; 2 2 2; {entries}"));
        refuses(&text, expected);
        refuses(text.replace('\n', "\r\n"), expected);
    }
}

#[test]
fn a_bad_header_is_explained() {
    for (text, expected) in [
        (
            "coordinate quaternion general",
            "line 1: expected the field (real, ",
        ),
        ("coordinate real; 1 1 0", "expected the symmetry"),
        ("array pattern general; 1 1", "cannot be pattern"),
        ("coordinate real general; % only", "no size line"),
        (
            "coordinate real general; 2 2",
            "line 2: expected the number of entries",
        ),
        ("coordinate real symmetric; 2 3 0", "is square, not 2 x 3"),
        (
            "coordinate real general; 3000000000 1 0",
            "3000000000 rows are more than the limit",
        ),
        (
            "array real general; 100000 100000",
            "10000000000 entries are more than the limit",
        ),
        (
            "coordinate real general; 9 9 2000000000; 1 1 1",
            "1999999999 missing",
        ),
        (
            "coordinate real skew-symmetric; 2 2 1; 1 1 3",
            "line 3: the diagonal of a skew",
        ),
        (
            "array real skew-symmetric; 2 2; 0; 1; 4",
            "that of row 2 is not zero",
        ),
        ("array real skew-symmetric; 2 2; 0; 1", "1 too many"),
    ] {
        refuses(file(text), expected);
    }
    let lie = file("coordinate real general; 9 9 2000000000") + &"1 1 1\n".repeat(200_000);
    refuses(lie, "a file of this size holds at most 200000");
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let packed = gzip(file("coordinate real general; 1 1 0"));
    refuses("", "the file is empty");
    refuses("BZh91AY", "bzip2");
    refuses(
        "version https://git-lfs.github.com/spec/v1\n",
        "Git LFS pointer",
    );
    refuses("1 1 1\n", "line 1: expected a banner");
    refuses(gzip([&[0; 257][..], b"ustar"].concat()), "a tar archive");
    refuses(&packed[..packed.len() - 9], "damaged or cut short");
    refuses(&packed[..packed.len() - 2], "damaged or cut short");
    refuses([&packed[..], b"\0\0more"].concat(), "damaged or cut short");
    refuses(gzip(b"\xff\xfe%\0%\0"), "gzipped UTF-16");
    refuses(
        gzip(vec![b'%'; blocks::GZIP_BLOCK_BYTES]),
        "a line is longer",
    );
}

#[test]
fn chunks_and_blocks_join_without_a_seam() {
    const SIDE: usize = 600;
    const ENTRIES: usize = 40_000;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut cells = vec![vec![0.0; SIDE]; SIDE];
    let (mut body, padding) = (String::new(), "-".repeat(100));
    for _ in 0..ENTRIES {
        let [row, col, value] = [SIDE, SIDE, 9].map(|end| random.random_range(0..end));
        cells[row][col] += value as f32;
        write!(body, "{} {} {value} %{padding}\r\n", row + 1, col + 1).unwrap();
    }
    assert!(body.len() > blocks::GZIP_BLOCK_BYTES);
    let promising = |n| file(&format!("coordinate real general; {SIDE} {SIDE} {n}")) + &body;
    assert!(dense(&parse::<f32>(promising(ENTRIES)).unwrap()) == cells);
    assert!(dense(&parse::<f32>(gzip(promising(ENTRIES))).unwrap()) == cells);
    refuses(promising(30_000), "line 30003: more data");
    refuses(
        gzip(promising(ENTRIES + 1) + "1 1 x"),
        "line 40003: expected a value",
    );
}

#[test]
fn no_mutation_of_a_file_panics() {
    const NOISE: &[u8] = b"0123456789 \n\r%+-.eDx\0\xff";
    let mut random = Xoshiro256PlusPlus::seed_from_u64(2);
    let (mut read, mut refused) = (0, 0);
    for text in [
        "coordinate complex hermitian; 3 3 3; 1 1 1 0; 3 1 2.5 -1e2; 3 1 1 1",
        "coordinate pattern general; % c; 2 9 2; 1 9; 2 1",
        "array real skew-symmetric; 3 3; 1; 2D0; 3",
    ] {
        for round in 0..1500 {
            let mut bytes = if round % 10 == 0 {
                gzip(file(text))
            } else {
                file(text).into()
            };
            for _ in 0..random.random_range(1..4) {
                let at = random.random_range(0..bytes.len());
                let noise = NOISE[random.random_range(0..NOISE.len())];
                match random.random_range(0..3) {
                    0 => bytes[at] = noise,
                    1 => bytes.insert(at, noise),
                    _ => drop(bytes.remove(at)),
                }
            }
            match parse::<Complex64>(&bytes) {
                Ok(_) => read += 1,
                Err(_) => refused += 1,
            }
        }
    }
    assert!(
        read > 100 && refused > 100,
        "{read} read, {refused} refused"
    );
}

mod outside_data {
    use super::*;

    #[test]
    #[ignore = "needs NPU_MATMUL_TEST_DATA"]
    fn public_files_give_their_expected_values() {
        let data = std::env::var_os("NPU_MATMUL_TEST_DATA").expect("set NPU_MATMUL_TEST_DATA");
        let folder = Path::new(&data).join("mtx");
        let table = std::fs::read_to_string(folder.join("EXPECTED.tsv")).unwrap();
        assert!(table.lines().count() > 1);
        for line in table.lines().skip(1) {
            let fields: Vec<_> = line.split('\t').collect();
            let (name, bytes) = (fields[0], open(&folder.join(fields[0])).unwrap());
            if name.ends_with(".bz2") {
                refuses(&*bytes, "bzip2");
                continue;
            }
            let matrix = parse::<Complex64>(&*bytes).unwrap_or_else(|e| panic!("{name}: {e}"));
            let pattern = matrix.pattern();
            let size = [pattern.rows(), pattern.cols(), pattern.nnz()];
            assert_eq!(size.map(|n| n.to_string()), fields[2..5], "{name}");

            let rows = || (0..pattern.rows()).map(|row| matrix.row(row).1);
            let y = || rows().map(|values| values.iter().sum::<Complex64>());
            let sums: [f64; 3] = [
                y().map(|y| y.re).sum(),
                y().map(|y| y.norm()).sum(),
                rows().flatten().map(|value| value.norm()).sum(),
            ];
            for (found, expected) in sums.into_iter().zip(&fields[5..8]) {
                let expected: f64 = expected.parse().unwrap();
                let agrees = match expected.is_finite() {
                    true => (found - expected).abs() <= 1e-12 * sums[2],
                    false => found.to_string() == expected.to_string(),
                };
                assert!(agrees, "{name}: {found} for {expected}");
            }
        }
    }
}
