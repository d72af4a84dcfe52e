//! Collects commands and all that they put out, to compare with a snapshot.

use std::path::Path;

use serde_json::Value;
use snapbox::{Assert, Data, assert::DEFAULT_ACTION_ENV};

use super::mask;
use crate::support::{Ran, Scratch};

/// The widest JSON value that is kept on one line.
const JSON_WIDTH: usize = 100;

#[must_use = "a transcript checks nothing until `matches` is called"]
pub(super) struct Transcript<'a> {
    scratch: &'a Scratch,
    text: String,
}

impl<'a> Transcript<'a> {
    pub(super) fn new(scratch: &'a Scratch) -> Self {
        let text = String::new();
        Self { scratch, text }
    }

    /// Runs a command, and adds its exit code and both streams.
    pub(super) fn run(mut self, arguments: &str) -> Self {
        let mut command = self.scratch.command(arguments);
        // The rounding of a parallel sum depends on the number of threads.
        command.env("RAYON_NUM_THREADS", "2");
        let ran = Ran::of(command.env_remove("CLICOLOR_FORCE"));
        let code = ran.code.unwrap_or_else(|| panic!("{ran}"));
        self.text += &format!("=== npu-matmul {arguments}\nexit {code}\n");
        self.section("stdout", &ran.stdout)
            .section("stderr", &ran.stderr)
    }

    /// Runs a command, and adds its record and its JUnit report too.
    pub(super) fn report(self, arguments: &str) -> Self {
        self.run(&format!("{arguments} --json r.json --junit r.xml"))
            .json("r.json")
            .file("r.xml")
    }

    pub(super) fn file(self, name: &str) -> Self {
        let text = self.scratch.text(name);
        self.section(name, &text)
    }

    pub(super) fn json(self, name: &str) -> Self {
        let value = self.scratch.json(name);
        self.value(name, value)
    }

    pub(super) fn value(mut self, title: &str, mut value: Value) -> Self {
        mask::json(&mut value);
        value.sort_all_objects();
        self.text += &format!("--- {title}\n{}\n", lay_out(&value, ""));
        self
    }

    fn section(mut self, title: &str, text: &str) -> Self {
        let text = mask::text(text);
        if !text.is_empty() {
            self.text += &format!("--- {title}\n{text}");
        }
        self
    }

    /// Compares the transcript with `snapshots/{name}.txt`.
    #[track_caller]
    pub(super) fn matches(self, name: &str) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/released/snapshots");
        let snapshot = Data::read_from(&folder.join(format!("{name}.txt")), None);
        Assert::new()
            .action_env(DEFAULT_ACTION_ENV)
            .eq(self.text, snapshot.raw());
    }
}

/// JSON with a line for each member of whatever is too wide for one line.
fn lay_out(value: &Value, indent: &str) -> String {
    let (compact, inner) = (value.to_string(), format!("{indent}  "));
    let (open, members, close): (_, Vec<_>, _) = match value {
        _ if compact.len() <= JSON_WIDTH => return compact,
        Value::Object(object) => {
            let member = |(key, value)| format!("{key:?}: {}", lay_out(value, &inner));
            ('{', object.iter().map(member).collect(), '}')
        }
        Value::Array(items) => (
            '[',
            items.iter().map(|item| lay_out(item, &inner)).collect(),
            ']',
        ),
        _ => return compact,
    };
    let members = members.join(&format!(",\n{inner}"));
    format!("{open}\n{inner}{members}\n{indent}{close}")
}
