//! Where a kernel takes each thing that a launch needs.

use std::ops::Range;

use designs::KernelSignature;
use measure::{Error, Result};

use crate::design::Design;

/// Positions in the kernel's argument list.
pub(super) struct Positions {
    /// Kernels from before June 2024 have none.
    pub(super) opcode: Option<usize>,
    pub(super) instructions: usize,
    pub(super) word_count: usize,
    /// In the order in which the instruction stream numbers its buffers.
    pub(super) data: Range<usize>,
}

impl Positions {
    /// Reads them from the xclbin, and checks that there is room for `buffers` data buffers.
    pub(super) fn of(design: &Design, kernel: &KernelSignature, buffers: usize) -> Result<Self> {
        let files = &design.files;
        let data = kernel.data_arguments();
        let all_buffers = kernel.arguments[data.clone()].iter().all(|it| it.is_buffer);
        let Some(instructions) = kernel.instruction_argument().filter(|_| all_buffers) else {
            let names: Vec<&str> = kernel.arguments.iter().map(|it| &*it.name).collect();
            return Err(Error::input(format!(
                "{}: expected kernel {} to take an optional opcode, the instructions, their count \
                 and then only buffers, found ({})",
                files.xclbin.path,
                kernel.name,
                names.join(", ")
            )));
        };
        if buffers > data.len() {
            return Err(Error::input(format!(
                "{} needs {buffers} data buffers, but kernel {} in {} takes only {}",
                files.insts.path,
                kernel.name,
                files.xclbin.path,
                data.len()
            ))
            .with_remedy("use an xclbin and instructions from the same build"));
        }
        Ok(Self {
            opcode: instructions.checked_sub(1),
            instructions,
            word_count: instructions + 1,
            data,
        })
    }
}
