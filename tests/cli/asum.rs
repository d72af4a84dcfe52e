//! The `asum` command, and the device rule that the GPU benchmarks share.

use crate::support::{Ran, Scratch};

/// The header of a saved array, and its 4-byte words.
pub(crate) fn saved_words(scratch: &Scratch, name: &str) -> (String, Vec<[u8; 4]>) {
    let file = scratch.read(name);
    let (header, data) = file.split_at(10 + usize::from(u16::from_le_bytes([file[8], file[9]])));
    (
        String::from_utf8_lossy(header).into(),
        data.as_chunks().0.into(),
    )
}

#[test]
fn a_baseline_of_another_placement_or_pointer_mode_is_refused() {
    let scratch = Scratch::new();
    for (run, change, key) in [
        ("asum -n 9", "-f asum_strided_batched", "problem.stride_x"),
        ("asum -n 9", "--pointer-mode host", "problem.pointer_mode"),
        (
            "nnz -m 9 -n 9",
            "--pointer-mode host",
            "problem.pointer_mode",
        ),
    ] {
        let run = format!("{run} --device cpu -i 3");
        scratch.run(&format!("{run} --json old.json")).exits(0);
        let changed = scratch.run(&format!("{run} {change} --baseline old.json"));
        changed.exits(2).tells(key);
    }
}

fn check_every_form(device: &str) {
    let forms = [
        "-r s -f asum -n 70001 --initialization trig_float",
        "-r f64_r -n 33 --incx 3 --batch_count 50 --pointer-mode host",
        "-r c -f asum_strided_batched -n 67 --incx 2 --stride-scale 2.5 --batch-count 9",
        "-r z -f asum_strided_batched -n 9 --stride_x 4 --batch-count 9 --initialization rand_int",
        "-n 3 --batch-count 40000",
        "-n -1 --batch-count 2",
        "-n 3 --incx 0 --batch-count 2",
        "-f asum_strided_batched -n 3 --incx -1 --batch-count 2",
        "-n 3 --batch-count -5",
    ];
    for form in forms {
        let arguments = format!("asum --device {device} -i 3 -j 1 {form} --json -");
        let record = Scratch::new().run(&arguments).exits(0).record();
        let is_empty = form.ends_with("-5");
        let verdict = if is_empty { "unverified" } else { "pass" };
        assert_eq!(record["verdict"], verdict, "{form}");
        assert_eq!(record["device"]["kind"], device);
        let ours = &record["results"][0];
        assert_eq!(ours["samples_us"].as_array().unwrap().len(), 3);
        assert_eq!(ours["cold_samples_us"].as_array().unwrap().len(), 1);
        let share = ours["gbps"].as_f64().unwrap() / record["read_ceiling_gbps"].as_f64().unwrap();
        assert_eq!(ours["ceiling_share"], share);
    }
}

fn check_saved(device: &str) {
    let scratch = Scratch::new();
    let problem = "-r c -n 5 --incx 2 --batch-count 3 --initialization rand_int";
    scratch
        .run(&format!("asum --device {device} {problem} --save out"))
        .exits(0);
    let (header, x) = saved_words(&scratch, "out/a.npy");
    assert!(
        header.contains("<c8") && header.contains("(3, 5)"),
        "{header}"
    );
    let x: Vec<f32> = x.into_iter().map(f32::from_le_bytes).collect();
    assert!(x.iter().all(|part| (1.0..=10.0).contains(part)), "{x:?}");
    let sums = x
        .chunks(10)
        .map(|parts| parts.iter().sum::<f32>().to_le_bytes());
    assert_eq!(
        saved_words(&scratch, "out/c.npy").1,
        sums.collect::<Vec<_>>()
    );
}

#[test]
fn every_form_passes() {
    check_every_form("cpu");
}

#[test]
fn the_saved_sums_are_those_of_the_saved_vectors() {
    check_saved("cpu");
}

#[test]
fn the_bits_do_not_depend_on_the_threads() {
    let scratch = Scratch::new();
    let sums = ["1", "3"].map(|threads| {
        let mut command = scratch.command("asum --device cpu -r d -n 300000 -i 1 --save out");
        Ran::of(command.env("RAYON_NUM_THREADS", threads)).exits(0);
        scratch.read("out/c.npy")
    });
    assert_eq!(sums[0], sums[1]);
}

#[test]
fn the_text_gives_rates_and_a_verdict() {
    let scratch = Scratch::new();
    let ran = scratch.run("asum --device cpu --compare").exits(0);
    let ran = ran.prints("asum_batched: f32_r, n = 128, incx = 1, batch_count = 1");
    ran.prints("of ceiling")
        .prints("PASS")
        .tells("--compare is skipped");
    let ran = scratch.run("asum --device cpu -v 0").exits(0);
    ran.prints("Not verified").omits("PASS");
}

#[test]
fn the_csv_has_the_columns_of_hipblas_bench() {
    let csv = |flags: &str| {
        let arguments = format!("asum --device cpu --csv -n 8 --batch_count 2 {flags}");
        Scratch::new().run(&arguments).exits(0).stdout
    };
    let timing = "a_type,N,incx,batch_count,hipblas-Gflops,hipblas-GB/s,hipblas-us,";
    let text = csv("-v 0 --api 1 --fortran --atomics_not_allowed");
    assert!(
        text.starts_with(&format!("{timing}\nf32_r,8,1,2,")),
        "{text}"
    );
    let text = csv("--log_function_name --initialization rand_int");
    let names =
        format!("function,{timing}norm_error_host_ptr,norm_error_device_ptr,\nasum_batched,");
    assert!(
        text.starts_with(&names) && text.ends_with(",0.000e0,0.000e0,\n"),
        "{text}"
    );
    assert_eq!(csv("-i 0"), "");
}

#[test]
fn bad_arguments_are_named() {
    let huge = i64::MAX;
    for (flags, text) in [
        ("-r h", "expected s, d, c, z"),
        ("--initialization ones", "expected hpl"),
        ("-f asum --batch-count 2", "sums one vector"),
        ("--stride-x 4", "-f asum_strided_batched"),
        (
            "-f asum_strided_batched --stride-x -4",
            "must not be negative",
        ),
        (
            "-f asum_strided_batched --stride-scale nan",
            "must be 0 or more",
        ),
        ("--parallel_devices 2", "one device"),
        ("-i 99999999999", "limit"),
        (
            &format!("-n {huge} --incx {huge} --batch-count {huge}"),
            "of memory",
        ),
        (&format!("-n 0 --batch-count {huge}"), "of memory"),
    ] {
        let ran = Scratch::new().run(&format!("asum --device cpu {flags}"));
        ran.exits(2).tells(text);
    }
    Scratch::new()
        .run("asum --device sim")
        .exits(2)
        .tells("cuda, cpu");
}

#[test]
fn a_card_that_is_not_there_is_exit_3_with_a_remedy() {
    let ran = Scratch::new().run("asum --device 4000 --json -").exits(3);
    assert_eq!(ran.tells("--device cpu").record()["verdict"], "error");
}

mod on_gpu {
    use super::*;

    #[test]
    #[ignore = "needs a CUDA GPU"]
    fn every_form_passes() {
        check_every_form("cuda");
    }

    #[test]
    #[ignore = "needs a CUDA GPU"]
    fn the_saved_sums_are_those_of_the_saved_vectors() {
        check_saved("cuda");
    }

    #[test]
    #[ignore = "needs a CUDA GPU and cuBLAS"]
    fn auto_takes_the_card_and_cublas_is_compared() {
        let ran = Scratch::new().run("asum -n 5000 --batch-count 3 --compare --json -");
        let record = ran.exits(0).tells("fits the").record();
        assert_eq!(record["device"]["kind"], "cuda");
        assert_eq!(record["results"][1]["name"], "cublas");
    }

    #[test]
    #[ignore = "needs a CUDA GPU"]
    fn a_hidden_card_is_an_error_and_no_fallback() {
        let scratch = Scratch::new();
        let ran = Ran::of(scratch.command("asum").env("CUDA_VISIBLE_DEVICES", ""));
        ran.exits(3).tells("CUDA_VISIBLE_DEVICES");
    }
}
