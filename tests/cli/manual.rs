//! The manual tells the truth: the README's commands run, its links lead somewhere, and help is there.

use std::fs;
use std::path::Path;

use crate::support::Scratch;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_readmes_commands_run() {
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(Path::new(ROOT).join("designs"), scratch.path("designs")).unwrap();
    let readme = fs::read_to_string(Path::new(ROOT).join("README.md")).unwrap();
    let blocks = readme
        .split("```sh\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());
    let mut count = 0;
    for line in blocks.flat_map(str::lines) {
        let Some(arguments) = line
            .strip_prefix("npu-matmul ")
            .or(line.strip_prefix("cargo run --release -- "))
        else {
            continue;
        };
        let code = line
            .split_once("exits ")
            .map_or(0, |(_, code)| code.trim().parse().unwrap());
        scratch.run(arguments).exits(code);
        count += 1;
    }
    assert!(count >= 8, "only {count} commands were found");
}

#[test]
fn links_between_pages_lead_to_files() {
    let pages = fs::read_dir(Path::new(ROOT).join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let top = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"];
    for page in pages.chain(top.map(|name| Path::new(ROOT).join(name))) {
        let text = fs::read_to_string(&page).unwrap();
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
        {
            assert!(
                link.contains("://") || page.parent().unwrap().join(link).exists(),
                "{page:?}: {link}"
            );
        }
    }
}

#[test]
fn every_command_has_help_with_an_example() {
    let scratch = Scratch::new();
    for command in [
        "",
        "launch",
        "inspect",
        "generate",
        "check",
        "trace",
        "sweep",
        "compare",
        "doctor",
        "completions",
        "gemm",
        "asum",
        "nnz",
        "spmv",
    ] {
        scratch
            .run(&format!("{command} --help"))
            .exits(0)
            .prints("Example")
            .prints(&format!("  npu-matmul {command}"));
    }
    scratch.run("sweep --help").prints("{m}x{k}x{n}_");
    scratch
        .run("--version")
        .exits(0)
        .prints(env!("CARGO_PKG_VERSION"));
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        Scratch::new()
            .run(&format!("completions {shell}"))
            .exits(0)
            .prints("verify-mode");
    }
}
