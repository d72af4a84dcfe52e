//! The `nnz` command.

use crate::asum::saved_words;
use crate::support::Scratch;

fn check_totals(device: &str) {
    for (form, total) in [
        ("-r s -m 130 -n 70 --density 1", 9100..=9100),
        ("-r d -m 130 -n 70 --lda 133 --dirA 1 --density 0", 0..=0),
        ("-r c -m 3 -n 10000 --pointer-mode host", 5700..=6300),
        (
            "-r z -m 10000 -n 3 --dirA column --density 0.5",
            14600..=15400,
        ),
        ("-f nnz -m 0 -n 3 --dirA 1", 0..=0),
        ("-m 3 -n 0", 0..=0),
    ] {
        let arguments = format!("nnz --device {device} -i 2 {form} --json -");
        let record = Scratch::new().run(&arguments).exits(0).record();
        assert_eq!(record["verdict"], "pass", "{form}");
        assert_eq!(record["device"]["kind"], device);
        assert!(total.contains(&record["nnz"].as_u64().unwrap()), "{record}");
    }
}

fn check_saved(device: &str) {
    let scratch = Scratch::new();
    let arguments = format!("nnz --device {device} -m 50 -n 7 --lda 53 --dirA 1 --save out");
    scratch.run(&arguments).exits(0);
    let (header, a) = saved_words(&scratch, "out/a.npy");
    assert!(
        header.contains("(50, 7)") && header.contains("True"),
        "{header}"
    );
    let count = |column: &[[u8; 4]]| {
        let nonzero = column
            .iter()
            .filter(|word| f32::from_le_bytes(**word) != 0.0);
        (nonzero.count() as u32).to_le_bytes()
    };
    let counts: Vec<_> = a.chunks(50).map(count).collect();
    assert_eq!(saved_words(&scratch, "out/c.npy").1, counts);
}

#[test]
fn totals_follow_the_density() {
    check_totals("cpu");
}

#[test]
fn the_saved_counts_are_those_of_the_saved_matrix() {
    check_saved("cpu");
}

#[test]
fn the_columns_are_those_of_hipsparse() {
    let (scratch, arguments) = (Scratch::new(), "nnz --device cpu -m 4 -n 3 --density 1");
    let names = "M,N,LD,nnz,dir,GB/s,msec,iters,verified,function,ctype,itype,jtype";
    let text = scratch.run(arguments).exits(0).prints("PASS").stdout;
    assert!(
        text.lines()
            .next()
            .unwrap()
            .split_whitespace()
            .eq(names.split(',')),
        "{text}"
    );
    let ran = scratch.run(&format!("{arguments} --csv")).exits(0);
    let ran = ran.prints(&format!("{names}\n4,3,4,12,row,"));
    ran.prints(",10,yes,nnz,f32_r,i32,i32\n").omits("PASS");
}

#[test]
fn bad_arguments_are_named() {
    for (flags, text) in [
        ("-m -1", "neither size may be negative"),
        ("--lda 2", "lda is 2, and must be at least m, which is 128"),
        ("--dirA 2", "must be 0 (by row) or 1 (by column)"),
        ("--density 1.5", "from 0 to 1"),
        ("--density nan", "from 0 to 1"),
        ("-m 1 -n 4294967296", "counts are 32-bit"),
        ("-m 4000000000 -n 4000000000", "of memory"),
        ("-m 0 -n 9223372036854775807 --dirA 1", "of memory"),
    ] {
        let ran = Scratch::new().run(&format!("nnz --device cpu {flags}"));
        ran.exits(2).tells(text);
    }
}

mod on_gpu {
    use super::*;

    #[test]
    #[ignore = "needs a CUDA GPU"]
    fn totals_follow_the_density() {
        check_totals("cuda");
    }

    #[test]
    #[ignore = "needs a CUDA GPU"]
    fn the_saved_counts_are_those_of_the_saved_matrix() {
        check_saved("cuda");
    }

    #[test]
    #[ignore = "needs a CUDA GPU and cuSPARSE"]
    fn cusparse_is_compared() {
        let ran = Scratch::new().run("nnz --device cuda --compare --json -");
        assert_eq!(ran.exits(0).record()["results"][1]["name"], "cusparse");
    }
}
