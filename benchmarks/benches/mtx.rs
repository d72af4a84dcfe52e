//! Reads 200 MB Matrix Market files, beside `scipy.io.mmread(...).tocsr()` in the same run.
//!
//! Each read is a process of its own, so that its peak memory is its own too. SciPy is run by
//! `$PYTHON`, or else `python3`.

use std::fs;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use kernels::{Precision, with_scalar};
use npu_matmul_benchmarks::mtx;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const FILE_BYTES: usize = 200_000_000;
const ROWS: usize = 1_000_000;
const ROUNDS: usize = 3;

/// A name, the banner's field and symmetry, the mean length of a line, and whether the entries come
/// column by column, as in the SuiteSparse collection.
const FILES: [(&str, &str, usize, bool); 3] = [
    ("real, by column", "real general", 33, true),
    ("real, shuffled", "real general", 33, false),
    ("pattern, symmetric", "pattern symmetric", 14, true),
];

fn main() {
    if let [_, flag, precision, path] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == "--read"
    {
        return read(precision.parse().unwrap(), Path::new(path));
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("matrix.mtx");
    println!(
        "Best of {ROUNDS} on {} threads. Targets: 1x SciPy or more, memory 3x CSR or less.",
        rayon::current_num_threads()
    );
    println!("file                 MB  SciPy s  type    ours s  speed-up  peak memory / CSR");
    for (name, kind, line_bytes, by_column) in FILES {
        write(&path, kind, FILE_BYTES / line_bytes, by_column);
        let megabytes = fs::metadata(&path).unwrap().len() / 1_000_000;
        let mut python = Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()));
        let scipy = best_run(python.args(["-c", include_str!("mtx_scipy.py")]).arg(&path));
        let scipy = scipy.expect("the comparison needs SciPy: pip install scipy, or set PYTHON");
        for precision in [Precision::S, Precision::D] {
            let mut own = Command::new(std::env::current_exe().unwrap());
            let ours = best_run(own.args(["--read", precision.letter()]).arg(&path)).unwrap();
            assert_eq!(ours[1], scipy[1], "the readers disagree on the entries");
            println!(
                "{name:18} {megabytes:4} {:8.3}  {precision} {:8.3} {:8.2}x {:17.2}x",
                scipy[0],
                ours[0],
                scipy[0] / ours[0],
                ours[2]
            );
        }
    }
}

/// The numbers that the fastest of a few runs prints, of which the first is its seconds.
fn best_run(command: &mut Command) -> Option<Vec<f64>> {
    let run = |_| {
        let output = command.output().ok().filter(|out| out.status.success())?;
        let text = String::from_utf8(output.stdout).ok()?;
        text.split_whitespace().map(|n| n.parse().ok()).collect()
    };
    let runs: Vec<Vec<f64>> = (0..ROUNDS).map(run).collect::<Option<_>>()?;
    runs.into_iter().min_by(|a, b| a[0].total_cmp(&b[0]))
}

/// Prints the seconds, the entries, and the peak memory beyond the mapped file over that of CSR.
fn read(precision: Precision, path: &Path) {
    let began = Instant::now();
    let bytes = mtx::open(path).unwrap();
    let reader = mtx::Reader::new(path, &bytes).unwrap();
    let (nnz, csr_bytes) = with_scalar!(precision, T => {
        let matrix = reader.read::<T>(&()).unwrap();
        (matrix.pattern().nnz(), matrix.bytes())
    });
    let seconds = began.elapsed().as_secs_f64();
    let ratio = (instruments::peak_resident_bytes() - bytes.len() as f64) / csr_bytes as f64;
    println!("{seconds} {nnz} {ratio}");
}

fn write(path: &Path, kind: &str, entries: usize, by_column: bool) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut out = BufWriter::new(File::create(path).unwrap());
    writeln!(
        out,
        "%%MatrixMarket matrix coordinate {kind}\n{ROWS} {ROWS} {entries}"
    )
    .unwrap();
    for entry in 0..entries {
        let col = if by_column {
            entry * ROWS / entries
        } else {
            random.random_range(0..ROWS)
        };
        let first_row = if kind.ends_with("symmetric") { col } else { 0 };
        write!(
            out,
            "{} {}",
            random.random_range(first_row..ROWS) + 1,
            col + 1
        )
        .unwrap();
        if kind.starts_with("real") {
            write!(out, " {}", random.random::<f64>()).unwrap();
        }
        writeln!(out).unwrap();
    }
    out.flush().unwrap();
}
