//! The flags that ask for reports and for a comparison with a baseline.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::paths;
use crate::values::percent;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Reports")]
pub(super) struct ReportArgs {
    /// Write the record as JSON; with `-` it goes to stdout and the text to stderr
    #[arg(long, value_name = "FILE")]
    pub(super) json: Option<PathBuf>,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    pub(super) junit: Option<PathBuf>,
    /// A name for this run in the record and in `compare`, such as a commit
    #[arg(long, value_name = "TEXT")]
    pub(super) label: Option<String>,
}

impl ReportArgs {
    /// Picks these flags out of a command line that does not parse as a whole.
    pub(super) fn scan(arguments: &[String]) -> Self {
        let value = |flag: &str| {
            arguments
                .iter()
                .enumerate()
                .rev()
                .find_map(|(place, word)| match word.strip_prefix(flag)? {
                    "" => arguments
                        .get(place + 1)
                        .filter(|next| *next == "-" || !next.starts_with('-'))
                        .cloned(),
                    rest => rest.strip_prefix('=').map(String::from),
                })
        };
        // A path that is named twice may be an input too.
        let names = |path: &Path| {
            arguments
                .iter()
                .filter(|word| Path::new(word.rsplit('=').next().unwrap_or(word)) == path)
                .count()
        };
        let [json, junit] = ["--json", "--junit"].map(|flag| {
            let path = value(flag).map(PathBuf::from);
            path.filter(|path| names(path) <= 1 && !paths::holds_an_input(path))
        });
        let label = value("--label");
        Self { json, junit, label }
    }

    pub(super) fn only(&self, keep: impl Fn(&PathBuf) -> bool) -> Self {
        Self {
            json: self.json.clone().filter(&keep),
            junit: self.junit.clone().filter(&keep),
            label: self.label.clone(),
        }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.json.iter().chain(&self.junit).map(PathBuf::as_path)
    }
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Reports")]
pub(super) struct GateArgs {
    /// Exit 5 if this run is slower than the one in an earlier --json record
    #[arg(long, value_name = "OLD.json")]
    pub(super) baseline: Option<PathBuf>,
    /// The slowdown that --baseline allows beyond noise
    #[arg(long, value_name = "PERCENT", default_value_t = 5.0, value_parser = percent)]
    pub(super) threshold: f64,
}
