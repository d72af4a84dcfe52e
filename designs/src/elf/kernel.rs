//! The kernels of a full ELF, and which of them is launched.

use std::collections::HashSet;

use super::file::File;
use super::relocate::{CONTROL_BUFFER, PDI_ADDRESS};
use crate::error::{FormatError, malformed};

/// A run-time sequence of a full ELF.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ElfKernel {
    /// `kernel:instance`, as XRT wants it: usually `main:sequence`.
    pub name: String,
    /// The data buffers that it declares, which can be more than it uses.
    pub buffers: usize,
    /// One that loads none is usually a part of another, and configures nothing.
    pub loads_pdi: bool,
}

/// Each kernel, with its sections.
pub(super) fn all(file: &File) -> Result<Vec<(ElfKernel, Vec<usize>)>, FormatError> {
    let loads = file
        .relocations
        .iter()
        .filter(|it| it.scheme == PDI_ADDRESS);
    let loading: HashSet<usize> = loads.map(|it| it.section).collect();
    let groups = file.groups()?;
    if groups.is_empty() {
        return Err(malformed!(
            "the full ELF declares no kernel: it has no .group section, which XRT needs since 2.20"
        ));
    }
    let kernels = groups.into_iter().map(|group| {
        let (name, buffers) = demangle(group.function).ok_or_else(|| {
            malformed!(
                "expected a kernel that takes only buffers, such as \"_Z4mainPcPcPc\", found {:?}",
                group.function
            )
        })?;
        let kernel = ElfKernel {
            name: format!("{name}:{}", group.instance),
            buffers,
            loads_pdi: group.members.iter().any(|it| loading.contains(it)),
        };
        Ok((kernel, group.members))
    });
    kernels.collect()
}

/// The name and the number of arguments of a function whose arguments are all pointers.
fn demangle(symbol: &str) -> Option<(&str, usize)> {
    let rest = symbol.strip_prefix("_Z")?;
    let (length, rest) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit())?);
    let (name, arguments) = rest.split_at_checked(length.parse().ok()?)?;
    let is_pointer =
        |it: &str| it.starts_with('P') && matches!(it.trim_start_matches('P'), "v" | "c" | "i");
    let mut types = arguments.split_inclusive(|it| it != 'P');
    let count = types.clone().count();
    (types.all(is_pointer) && count <= CONTROL_BUFFER as usize).then_some((name, count))
}

/// The kernel that `wanted` names: in full, without its instance, or by the start of its name.
/// The default is `main`. Where that leaves several, it is the one that loads a PDI.
pub(super) fn choose(kernels: &[ElfKernel], wanted: Option<&str>) -> Result<usize, FormatError> {
    let matching = |test: &dyn Fn(&ElfKernel) -> bool| -> Vec<usize> {
        (0..kernels.len())
            .filter(|&it| test(&kernels[it]))
            .collect()
    };
    let name = wanted.unwrap_or("main");
    let fits = [
        matching(&|it| it.name == name),
        matching(&|it| it.name.split(':').next() == Some(name)),
        matching(&|it| it.name.starts_with(wanted.unwrap_or_default())),
    ];
    let names =
        |indices: &[usize]| -> Vec<_> { indices.iter().map(|&it| &kernels[it].name).collect() };
    let Some(fits) = fits.into_iter().find(|fits| !fits.is_empty()) else {
        let all = names(&matching(&|_| true));
        return Err(malformed!(
            "no kernel's name starts with {name:?}; found {all:?}"
        ));
    };
    let loading: Vec<_> = fits
        .iter()
        .copied()
        .filter(|&it| kernels[it].loads_pdi)
        .collect();
    match (&fits[..], &loading[..]) {
        (&[only], _) | (_, &[only]) => Ok(only),
        _ => Err(malformed!(
            "the ELF has several kernels that could be meant; name one of {:?}",
            names(&fits)
        )),
    }
}
