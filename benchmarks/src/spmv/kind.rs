//! The names of the kinds, and the kernel that each stands for on either back end.

use std::str::FromStr;

use kernels::cpu::spmv::Split;
use kernels::cuda::spmv::{Algorithm, Kind as OnGpu};

/// A way to multiply, under the name by which the user asked for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    pub(super) name: &'static str,
    pub(super) on_gpu: OnGpu,
}

/// Our own names, then those of `spmv-samples`.
const KINDS: [Kind; 16] = [
    Kind::AUTO,
    kind("row", OnGpu::Row),
    kind("vector", OnGpu::Vector),
    kind("dynamic", OnGpu::Dynamic),
    kind("merge", OnGpu::MergePath),
    kind("slices", OnGpu::Slices),
    kind("panels", OnGpu::Panels),
    Kind::CUSPARSE,
    kind("cusp", OnGpu::Vector),
    kind("cusp1", OnGpu::Vector),
    kind("cusp2", OnGpu::Vector),
    kind("light_vec", OnGpu::Dynamic),
    kind("light_warp", OnGpu::Dynamic),
    kind("cub_merge", OnGpu::MergePath),
    kind("merge_genl", OnGpu::MergePath),
    kind("merge-path", OnGpu::MergePath),
];

const fn kind(name: &'static str, on_gpu: OnGpu) -> Kind {
    Kind { name, on_gpu }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = KINDS.into_iter().find(|kind| kind.name == text);
        known.ok_or_else(|| format!("expected one of {}", KINDS.map(|k| k.name).join(", ")))
    }
}

impl Kind {
    const AUTO: Self = kind("auto", OnGpu::Auto);
    const CUSPARSE: Self = kind("cusparse", OnGpu::Cusparse(Algorithm::One));

    pub(super) fn is_vendor(self) -> bool {
        matches!(self.on_gpu, OnGpu::Cusparse(_))
    }

    /// The split of the CPU's kernel that comes closest, or `None` for whichever suits the matrix.
    pub(super) fn on_cpu(self) -> Option<Split> {
        match self.on_gpu {
            OnGpu::Row | OnGpu::Vector => Some(Split::Rows),
            OnGpu::Dynamic => Some(Split::Dynamic),
            OnGpu::MergePath => Some(Split::MergePath),
            OnGpu::Auto | OnGpu::Slices | OnGpu::Panels | OnGpu::Cusparse(_) => None,
        }
    }
}

/// What runs for the kinds `asked`: each once, ours first, and `auto` if there are none.
pub(super) fn schedule(asked: &[Kind], compare: bool, on_gpu: bool) -> Vec<Kind> {
    let mut kinds = Vec::from_iter(asked.is_empty().then_some(Kind::AUTO));
    for &kind in asked {
        if !kind.is_vendor() && !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    let names_vendor = asked.contains(&Kind::CUSPARSE);
    if on_gpu && (names_vendor || compare) {
        kinds.push(kind("cusparse-alg1", OnGpu::Cusparse(Algorithm::One)));
        kinds.push(kind("cusparse-alg2", OnGpu::Cusparse(Algorithm::Two)));
    } else if names_vendor {
        // Under a name that nobody can take for the vendor's result.
        kinds.push(kind("cpu-for-cusparse", OnGpu::Auto));
    }
    kinds
}
