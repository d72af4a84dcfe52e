//! Stamps the build with its commit and target, for `--version` and every record.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn main() {
    let commit = packaged_commit().or_else(checked_out_commit);
    let commit = commit
        .as_deref()
        .and_then(|hash| hash.get(..12))
        .unwrap_or("unknown");
    println!("cargo::rustc-env=NPU_MATMUL_COMMIT={commit}");
    println!(
        "cargo::rustc-env=NPU_MATMUL_TARGET={}",
        env::var("TARGET").unwrap_or_default()
    );
    println!("cargo::rerun-if-changed=build.rs");
}

/// `cargo package` leaves the commit in a file.
fn packaged_commit() -> Option<String> {
    let info = fs::read_to_string(".cargo_vcs_info.json").ok()?;
    Some(info.split_once("\"sha1\"")?.1.split('"').nth(1)?.into())
}

fn checked_out_commit() -> Option<String> {
    // Without this, sources unpacked inside another repository would get its commit.
    if !Path::new(".git").exists() {
        return None;
    }
    let log = git(&["rev-parse", "--git-path", "logs/HEAD"])?;
    if Path::new(&log).exists() {
        println!("cargo::rerun-if-changed={log}");
    }
    git(&["rev-parse", "HEAD"])
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok()?;
    output
        .status
        .success()
        .then(|| String::from_utf8_lossy(&output.stdout).trim().into())
}
