//! Where a kernel takes each thing that a launch needs.

use std::ops::Range;

use designs::KernelSignature;
use measure::{Error, Result};

use crate::design::Design;

/// Positions in the kernel's argument list.
pub(super) struct Positions {
    /// That of the instructions. Their length follows, and but for kernels from before June 2024
    /// an opcode goes before. A full ELF's kernel takes none of the three.
    pub(super) instructions: Option<usize>,
    /// In the order in which the instruction stream numbers its buffers.
    pub(super) data: Range<usize>,
}

impl Positions {
    /// Reads them from the design, and checks that there is room for `buffers` data buffers.
    pub(super) fn of(design: &Design, buffers: usize) -> Result<Self> {
        let (decoded, files) = (design.decoded(), &design.files);
        let positions = match &decoded.container {
            Some(container) => Self::in_xclbin(&container.kernel, &files.xclbin.path)?,
            None => Self {
                instructions: None,
                data: 0..decoded.declared_buffers().unwrap_or(0),
            },
        };
        if buffers > positions.data.len() {
            return Err(Error::input(format!(
                "{} needs {buffers} data buffers, but kernel {} in {} takes only {}",
                files.insts.path,
                design.kernel_name(),
                files.xclbin.path,
                positions.data.len()
            ))
            .with_remedy("use an xclbin and instructions from the same build"));
        }
        Ok(positions)
    }

    fn in_xclbin(kernel: &KernelSignature, path: &str) -> Result<Self> {
        let data = kernel.data_arguments();
        let all_buffers = kernel.arguments[data.clone()].iter().all(|it| it.is_buffer);
        let instructions = kernel.instruction_argument().filter(|_| all_buffers);
        if instructions.is_none() {
            let names: Vec<&str> = kernel.arguments.iter().map(|it| &*it.name).collect();
            return Err(Error::input(format!(
                "{path}: expected kernel {} to take an optional opcode, the instructions, their \
                 count and then only buffers, found ({})",
                kernel.name,
                names.join(", ")
            )));
        }
        Ok(Self { instructions, data })
    }
}
