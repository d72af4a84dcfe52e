//! One test's use of the rig: its designs, the stand-in's script, and the stand-in's journal.

use std::ffi::OsStr;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;

use designs::generate::{Family, Recipe};
use designs::{Dtype, Encoding, Operation, Problem, Shape, Stream};

use crate::real_designs::collection::pairs;
use crate::support::{Ran, Scratch, binary, folder_from};

/// Runs the design that [`Rig::with`] wrote. A generated design reaches an NPU only by force.
pub(super) const RUN: &str = "-x final.xclbin -i insts.txt --device npu --force";

/// A single-core design of four tiles of C.
pub(super) fn small(dtype_in: Dtype, dtype_out: Dtype) -> Recipe {
    Recipe {
        tile: Shape::new(32, 32, 32),
        family: Family::SingleCore,
        columns: 1,
        ..Recipe::new(Problem {
            shape: Shape::new(64, 96, 64),
            dtype_in,
            dtype_out,
            ..Recipe::default().problem
        })
    }
}

pub(super) fn small_i16() -> Recipe {
    small(Dtype::I16, Dtype::I32)
}

pub(super) struct Rig {
    scratch: Scratch,
    folder: PathBuf,
    variables: Vec<(&'static str, String)>,
}

impl Deref for Rig {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Rig {
    /// A healthy machine with one npu1, and [`small_i16`].
    pub(super) fn new() -> Self {
        Self::with(small_i16())
    }

    pub(super) fn with(recipe: Recipe) -> Self {
        let rig = Self {
            scratch: Scratch::new(),
            folder: folder_from("NPU_MATMUL_RIG"),
            variables: Vec::new(),
        };
        rig.generate("", recipe);
        rig
    }

    /// Writes `final{suffix}.xclbin` and `insts{suffix}.txt`.
    pub(super) fn generate(&self, suffix: &str, recipe: Recipe) {
        let design = recipe.generate().unwrap();
        self.write(&format!("final{suffix}.xclbin"), design.xclbin.bytes());
        let instructions = design.stream.to_bytes(Encoding::Text);
        self.write(&format!("insts{suffix}.txt"), instructions);
    }

    /// Edits the instructions of every design written so far.
    pub(super) fn edit_instructions(self, edit: impl Fn(&mut Vec<Operation>)) -> Self {
        for (_, path) in pairs(&self.path("")) {
            let stream = Stream::open(&path).unwrap();
            let mut operations = stream.operations().to_vec();
            edit(&mut operations);
            let edited = Stream::encode(stream.format(), stream.header().unwrap(), &operations);
            std::fs::write(path, edited.unwrap().to_bytes(Encoding::Binary)).unwrap();
        }
        self
    }

    /// Spoils the generator's mark in every design, which is then treated as a toolchain's would be.
    pub(super) fn unmarked(self) -> Self {
        const MARK: &[u8] = b"npu-matmul: for the simulator";
        for (path, _) in pairs(&self.path("")) {
            let mut bytes = std::fs::read(&path).unwrap();
            while let Some(at) = bytes.windows(MARK.len()).position(|it| it == MARK) {
                bytes[at] = 0;
            }
            std::fs::write(path, bytes).unwrap();
        }
        self
    }

    /// Sets a variable for every later run. The stand-in's are listed in its `script.rs`.
    pub(super) fn set(mut self, name: &'static str, value: impl ToString) -> Self {
        self.variables.push((name, value.to_string()));
        self
    }

    pub(super) fn fault(self, fault: &str) -> Self {
        self.set("STANDIN_FAULT", fault)
    }

    pub(super) fn npus(self, npus: impl ToString) -> Self {
        self.set("STANDIN_NPUS", npus)
    }

    /// The library folder of the XRT that `.ci/xrt` unpacked as `new` or `old`.
    pub(super) fn libraries(&self, release: &str) -> PathBuf {
        self.folder.join(release).join("usr/lib/x86_64-linux-gnu")
    }

    /// As the rig's `run` script does, but with these folders as the library path.
    pub(super) fn with_libraries(&self, folders: &[PathBuf], arguments: &str) -> Ran {
        let mut command = self.scripted(self.libraries("new").join("ld-linux-x86-64.so.2"));
        command.arg("--inhibit-cache").arg("--library-path");
        command.arg(std::env::join_paths(folders).unwrap());
        command.arg("--preload").arg(self.folder.join("standin.so"));
        Ran::of(command.arg(binary()).args(shlex::split(arguments).unwrap()))
    }

    /// One of XRT's own programs.
    pub(super) fn tool(&self, name: &str, arguments: &str) -> Ran {
        Ran::of(&mut self.start(self.folder.join("tools/usr/bin").join(name), arguments))
    }

    /// `program` on the rig.
    pub(super) fn start(&self, program: impl AsRef<OsStr>, arguments: &str) -> Command {
        let mut command = self.scripted(self.folder.join("run"));
        command.arg(program).args(shlex::split(arguments).unwrap());
        command
    }

    fn scripted(&self, program: PathBuf) -> Command {
        let mut command = self.program(program);
        command
            .env_remove("XILINX_XRT")
            .env_remove("NPU_MATMUL_XRT");
        command.env("STANDIN_FOLDER", self.path(""));
        command.envs(self.variables.iter().cloned());
        command
    }

    /// The binary on the rig.
    pub(super) fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.start(binary(), arguments))
    }

    /// Runs the design with these further arguments.
    pub(super) fn multiply(&self, more: &str) -> Ran {
        self.run(&format!("{RUN} {more}"))
    }

    /// What follows the name in each of the journal's events of that name.
    pub(super) fn journal(&self, event: &str) -> Vec<String> {
        let journal = std::fs::read_to_string(self.path("journal.txt")).unwrap_or_default();
        let events = journal.lines().filter_map(|line| line.split_once(' '));
        let named = events.filter(|(name, _)| *name == event);
        named.map(|(_, rest)| rest.to_owned()).collect()
    }

    /// The sizes of the data buffers that the device was handed.
    pub(super) fn buffer_sizes(&self) -> Vec<usize> {
        let call = self
            .journal("call")
            .pop()
            .expect("a launch reached the device");
        let (_, sizes) = call.split_once("buffers=").unwrap();
        sizes.split(',').map(|size| size.parse().unwrap()).collect()
    }
}
