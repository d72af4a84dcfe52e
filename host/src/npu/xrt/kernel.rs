//! Opens a design's kernel through XRT's own calls for its form: a pair, an xclbin with an
//! instruction ELF, or a full ELF.

use designs::elf::FullElf;
use designs::{Container, Target};
use measure::{Error, Result};
use rustix::io::Errno;
use xrt_sys::{Context, Elf, Kernel, Xclbin};

use super::device::XrtDevice;
use super::remedy;
use crate::design::Design;

const AS_A_PAIR: &str = "build the design as an xclbin with insts.bin";

/// What an npu2 lacks if its driver turns a full ELF's launch away.
pub(super) fn old_firmware() -> Error {
    Error::machine("the driver dropped the first launch at once, as it does with a full ELF that the NPU cannot take").with_remedy(format!(
        "update the amdxdna driver and the NPU's firmware (protocol 6.12 or later, with \
         preemption), or {AS_A_PAIR}"
    ))
}

impl XrtDevice {
    /// Refuses a form of design that this generation never takes.
    pub(super) fn check_form(&self, design: &Design) -> Result<()> {
        if design.decoded().full_elf().is_none() || self.details.generation != Some(Target::Npu1) {
            return Ok(());
        }
        let (path, name) = (&design.files.xclbin.path, &self.name);
        Err(Error::input(format!(
            "{path} is a full ELF, which only an npu2 can launch, but {name} is an npu1"
        ))
        .with_remedy(format!("{AS_A_PAIR}, for npu1")))
    }

    pub(super) fn open_kernel(&self, design: &Design) -> Result<Kernel> {
        let (decoded, name) = (design.decoded(), design.kernel_name());
        let rejected = |error| self.elf_refusal(design, &error);
        let elf = decoded
            .elf
            .as_ref()
            .map(|elf| Elf::parse(self.xrt, elf.bytes()));
        match (
            &decoded.container,
            elf.transpose().map_err(rejected)?,
            decoded.full_elf(),
        ) {
            (Some(container), None, _) => Kernel::open(&self.context(container)?, name)
                .map_err(|error| rejection(&container.file.path, &error)),
            (Some(container), Some(elf), _) => {
                Kernel::with_instructions(&self.context(container)?, name, &elf).map_err(rejected)
            }
            (
                None,
                Some(elf),
                Some(FullElf {
                    columns, kernel, ..
                }),
            ) => {
                let context = Context::of_elf(&self.handle, &elf).map_err(|error| {
                    (self.no_context(&error, *columns)).unwrap_or_else(|| rejected(error))
                })?;
                Kernel::of_elf(&context, name, kernel.buffers).map_err(rejected)
            }
            (None, ..) => unreachable!("a design has an xclbin or a full ELF"),
        }
    }

    fn context(&self, Container { xclbin, file, .. }: &Container) -> Result<Context> {
        let rejected = |error| rejection(&file.path, &error);
        let parsed = Xclbin::parse(self.xrt, xclbin.bytes()).map_err(rejected)?;
        Context::new(&self.handle, &parsed).map_err(|error| {
            (self.no_context(&error, xclbin.partition.columns)).unwrap_or_else(|| rejected(error))
        })
    }

    fn no_context(&self, error: &xrt_sys::Error, design_columns: u16) -> Option<Error> {
        let columns = self.details.columns.filter(|&columns| columns > 0);
        remedy::for_context(error, design_columns, columns)
    }

    /// Why XRT did not take the design's ELF, which the loader has read.
    fn elf_refusal(&self, design: &Design, error: &xrt_sys::Error) -> Error {
        let (form, release) = match design.decoded().full_elf() {
            Some(_) => ("a full ELF", "2.20"),
            None => ("an instruction ELF", "2.17"),
        };
        let remedy = format!("install XRT {release} or later, or {AS_A_PAIR}");
        if error.errno == Some(Errno::NOSYS.raw_os_error()) {
            let (library, symbol) = (&self.details.xrt_library, error.message.split(':').next());
            let symbol = symbol.unwrap_or_default();
            Error::machine(format!(
                "this XRT cannot launch {form}: {library} lacks {symbol}"
            ))
            .with_remedy(remedy)
        } else {
            rejection(&design.files.insts.path, error)
                .with_remedy(format!("if the toolchain is newer than XRT, {remedy}"))
        }
    }
}

pub(super) fn rejection(path: &str, error: &xrt_sys::Error) -> Error {
    Error::input(format!("{path}: XRT rejects it: {error}"))
}
