//! Runs the built binary in a scratch folder.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fmt, fs};

use serde_json::Value;
use tempfile::TempDir;

/// The binary under test. `NPU_MATMUL_BINARY` names it when the tests run on another machine.
pub(crate) fn binary() -> PathBuf {
    env::var_os("NPU_MATMUL_BINARY").map_or(env!("CARGO_BIN_EXE_npu-matmul").into(), PathBuf::from)
}

/// The folder that the variable `name` points at; a test that needs it fails without it.
pub(crate) fn folder_from(name: &str) -> PathBuf {
    let folder = env::var_os(name).unwrap_or_else(|| panic!("set {name} to run this test"));
    fs::canonicalize(&folder).unwrap_or_else(|error| panic!("{name}={folder:?}: {error}"))
}

/// The working folder of one test.
pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A folder that holds a generated `final.xclbin` and `insts.txt`: one core, 64x96x128,
    /// unless `flags` say otherwise.
    pub(crate) fn with_design(flags: &str) -> Self {
        let scratch = Self::new();
        let small = "--family single-core -M 64 -K 96 -N 128 --tile 32,32,32";
        scratch
            .run(&format!("generate --out . {small} {flags}"))
            .exits(0);
        scratch
    }

    /// Runs the design in this folder.
    pub(crate) fn run_design(&self, flags: &str) -> Ran {
        self.run(&format!("-x final.xclbin -i insts.txt {flags}"))
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub(crate) fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub(crate) fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    /// `program`, to be run in this folder with none of the settings that steer npu-matmul.
    pub(crate) fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env_remove("CI")
            .env_remove("NPU_MATMUL_DEVICE");
        command
    }

    /// The binary with `arguments`, which are split as a shell would.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(binary());
        command.args(shlex::split(arguments).unwrap());
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }
}

/// A finished process. Its checks return it, so that they chain.
pub(crate) struct Ran {
    /// `None` after a fatal signal.
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        command
            .output()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"))
            .into()
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert!(self.code == Some(code), "expected exit {code}\n{self}");
        assert!(!self.stderr.contains("panicked"), "{self}");
        self
    }

    /// Checks that stdout holds `text`.
    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "expected {text:?} on stdout\n{self}"
        );
        self
    }

    /// Checks that stderr holds `text`.
    #[track_caller]
    pub(crate) fn tells(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "expected {text:?} on stderr\n{self}"
        );
        self
    }

    /// Checks that neither stream holds `text`.
    #[track_caller]
    pub(crate) fn omits(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "unexpected {text:?}\n{self}"
        );
        self
    }

    /// The record that `--json -` printed.
    #[track_caller]
    pub(crate) fn record(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "exit {:?}\n--- stdout\n{}--- stderr\n{}",
            self.code, self.stdout, self.stderr
        )
    }
}
