//! The NPU generations, and every fact in which they differ.

use serde::{Deserialize, Serialize};

use crate::named::named;
use crate::problem::{Dtype, Shape};

/// An NPU generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    /// XDNA (AIE2): Phoenix and Hawk Point.
    Npu1,
    /// XDNA2 (AIE2P): Strix and Krackan.
    Npu2,
}

named!(Target, "an NPU generation", Npu1 = "npu1", Npu2 = "npu2");

/// The multiply-accumulates that one core can do in a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Peak {
    /// The rate.
    pub macs: u32,
    /// Set where no figure is published, and the nearest known one stands in.
    pub assumed: bool,
}

impl Target {
    /// The columns that a design can use.
    pub const fn columns(self) -> u8 {
        match self {
            Self::Npu1 => 4,
            Self::Npu2 => 8,
        }
    }

    /// The instruction set of its cores.
    pub const fn cores(self) -> isa::Generation {
        match self {
            Self::Npu1 => isa::Generation::Aie2,
            Self::Npu2 => isa::Generation::Aie2p,
        }
    }

    /// The cores' clock, as in published figures.
    pub const fn clock_ghz(self) -> f64 {
        match self {
            Self::Npu1 => 1.0,
            Self::Npu2 => 1.8,
        }
    }

    /// The bytes that a stream moves in a cycle, as `PORT_RUNNING` shows in captures.
    pub const fn stream_bytes_per_cycle(self) -> u64 {
        match self {
            Self::Npu1 => 4,
            Self::Npu2 => 8,
        }
    }

    /// Its PCI device id, from `amdxdna_pci_drv.c` in amd/xdna-driver.
    pub const fn pci_device(self) -> u16 {
        match self {
            Self::Npu1 => 0x1502,
            Self::Npu2 => 0x17f0,
        }
    }

    /// What mlir-aie's makefiles call it in `devicename`.
    pub const fn toolchain_name(self) -> &'static str {
        match self {
            Self::Npu1 => "npu",
            Self::Npu2 => "npu2",
        }
    }

    /// Its number in the header of an instruction stream.
    pub(crate) const fn header_number(self) -> u8 {
        match self {
            Self::Npu1 => 3,
            Self::Npu2 => 4,
        }
    }

    /// The first halfwords with which Peano, Chess and our generator start a core's program.
    pub(crate) const fn program_openings(self) -> [u16; 3] {
        match self {
            Self::Npu1 => [0x0115, 0x1043, 0x03c0],
            Self::Npu2 => [0x0104, 0x0044, 0x00e1],
        }
    }

    /// The width of the partition for a design of `width` columns, and where it may start.
    pub(crate) fn partition(self, width: u16) -> (u16, Vec<u16>) {
        match self {
            // Column 0 of npu1's five has no shim DMA.
            Self::Npu1 => (width, (1..=5 - width).collect()),
            Self::Npu2 => (self.columns().into(), vec![0]),
        }
    }

    /// A core's rate for inputs of `dtype`, from the shapes of the multiply instructions.
    pub fn peak(self, dtype: Dtype, bfp16: bool) -> Peak {
        let (macs, assumed) = match (self, dtype) {
            (Self::Npu1, Dtype::I8) => (256, false),
            (Self::Npu1, Dtype::I16) => (64, false),
            (Self::Npu1, Dtype::Bf16) => (128, false),
            (Self::Npu2, Dtype::I8) => (512, false),
            (Self::Npu2, Dtype::I16) => (128, false),
            (Self::Npu2, Dtype::Bf16) if bfp16 => (512, false),
            (Self::Npu2, Dtype::Bf16) => (128, true),
            // A 32-bit product is built from at least four 16-bit ones.
            (_, Dtype::I32 | Dtype::F32) => (self.peak(Dtype::I16, false).macs / 4, true),
        };
        Peak { macs, assumed }
    }

    /// The r x s x t product that one vector instruction of the stock kernel computes, or `None`
    /// where there is no such kernel.
    pub const fn micro_tile(self, dtype_in: Dtype, bfp16: bool) -> Option<Shape> {
        let (r, s, t) = match (self, dtype_in, bfp16) {
            (Self::Npu1, Dtype::I8, false) => (4, 8, 8),
            (Self::Npu1, Dtype::I16, false) => (4, 4, 4),
            (Self::Npu1, Dtype::Bf16, false) => (4, 8, 4),
            (Self::Npu2, Dtype::I8, false) | (Self::Npu2, Dtype::Bf16, true) => (8, 8, 8),
            (Self::Npu2, Dtype::I16, false) => (4, 4, 8),
            (Self::Npu2, Dtype::Bf16, false) => (4, 8, 8),
            _ => return None,
        };
        Some(Shape::new(r, s, t))
    }

    /// The micro-tiles of C, down and across, that the stock kernel keeps in registers at once.
    pub(crate) const fn unrolling(self, dtype_in: Dtype) -> (usize, usize) {
        match (self, dtype_in) {
            (Self::Npu1, Dtype::I8) => (4, 2),
            (Self::Npu1, Dtype::Bf16) => (4, 4),
            _ => (2, 2),
        }
    }
}
