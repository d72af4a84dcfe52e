//! One core with its memory, and no array round it.

use std::path::PathBuf;

use bytemuck::Pod;
use designs::Tile;
use isa::Generation;

use crate::executed::ExecutedCore;
use crate::executed::registers::Place;
use crate::seam::{Bus, Core, CoreMemory, Link, Step, Trap};

pub(super) const BOTH: [Generation; 2] = [Generation::Aie2, Generation::Aie2p];

pub(super) struct Rig {
    pub(super) core: ExecutedCore,
    pub(super) memory: Box<CoreMemory>,
    pub(super) link: Link,
}

impl Rig {
    pub(super) fn with_bytes(generation: Generation, bytes: &[u8], optimise: bool) -> Self {
        let mut core = ExecutedCore::of(generation, Tile::new(1, 3), optimise);
        let mut program = bytes.to_vec();
        program.resize(1 << 14, 0);
        core.load(&program);
        let link = Link {
            budget: 1 << 22,
            ..Link::default()
        };
        Self {
            core,
            memory: Box::new([0; _]),
            link,
        }
    }

    /// In `text`, `|` ends a bundle as a new line does. A `done` follows it.
    pub(super) fn new(generation: Generation, text: &str) -> Self {
        let text = text.replace('|', "\n") + "\ndone";
        let bytes = isa::assemble(generation, &text).unwrap_or_else(|it| panic!("{it} in\n{text}"));
        Self::with_bytes(generation, &bytes, true)
    }

    pub(super) fn step(&mut self) -> Result<Step, Trap> {
        let step = self.core.step(&mut Bus {
            own: &mut self.memory,
            neighbours: None,
            link: &mut self.link,
        })?;
        let (Step::Ran(cycles) | Step::Blocked(cycles) | Step::Halted(cycles)) = step;
        self.link.cycle += cycles;
        Ok(step)
    }

    #[track_caller]
    pub(super) fn run(&mut self) -> &mut Self {
        let step = self.step();
        assert!(
            matches!(step, Ok(Step::Halted(_))),
            "{step:?} at {:?}",
            self.core.position()
        );
        self
    }

    fn place(&self, name: &str) -> Place {
        let register = self.core.generation.register(name);
        register
            .and_then(Place::of)
            .unwrap_or_else(|| panic!("no register {name}"))
    }

    pub(super) fn set<T: Pod>(&mut self, name: &str, value: T) -> &mut Self {
        let place = self.place(name);
        assert!(size_of::<T>() <= place.size.into(), "too much for {name}");
        self.core.registers.set(place.at, value);
        self
    }

    pub(super) fn get<T: Pod>(&self, name: &str) -> T {
        self.core.registers.get(self.place(name).at)
    }

    pub(super) fn bytes(&self, name: &str) -> Vec<u8> {
        self.core.registers.0[self.place(name).range()].to_vec()
    }

    pub(super) fn write<T: Pod>(&mut self, at: usize, values: &[T]) -> &mut Self {
        self.memory[at..][..size_of_val(values)].copy_from_slice(bytemuck::cast_slice(values));
        self
    }

    pub(super) fn read<T: Pod>(&self, at: usize, count: usize) -> Vec<T> {
        bytemuck::pod_collect_to_vec(&self.memory[at..][..count * size_of::<T>()])
    }
}

/// The files in a folder of `NPU_MATMUL_ORACLES`, in the order of their names.
pub(super) fn oracle(name: &str) -> Vec<PathBuf> {
    let root = std::env::var_os("NPU_MATMUL_ORACLES").expect("NPU_MATMUL_ORACLES is not set");
    let folder = PathBuf::from(root).join(name);
    let entries = folder
        .read_dir()
        .unwrap_or_else(|it| panic!("{}: {it}", folder.display()));
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty(), "{} is empty", folder.display());
    files.sort();
    files
}
