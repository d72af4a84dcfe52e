//! The names of the kinds, and the kernel that each stands for on either back end.

use std::str::FromStr;

use kernels::cpu::spmv::Split;
use kernels::spmv::{Algorithm, Strategy};

/// A way to multiply, under the name by which the user asked for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    pub(super) name: &'static str,
    pub(super) strategy: Strategy,
}

/// Our own names, then those of `spmv-samples`.
const KINDS: [Kind; 16] = [
    Kind::AUTO,
    kind("row", Strategy::Row),
    kind("vector", Strategy::Vector),
    kind("dynamic", Strategy::Dynamic),
    kind("merge", Strategy::MergePath),
    kind("slices", Strategy::Slices),
    kind("panels", Strategy::Panels),
    Kind::CUSPARSE,
    kind("cusp", Strategy::Vector),
    kind("cusp1", Strategy::Vector),
    kind("cusp2", Strategy::Vector),
    kind("light_vec", Strategy::Dynamic),
    kind("light_warp", Strategy::Dynamic),
    kind("cub_merge", Strategy::MergePath),
    kind("merge_genl", Strategy::MergePath),
    kind("merge-path", Strategy::MergePath),
];

const fn kind(name: &'static str, strategy: Strategy) -> Kind {
    Kind { name, strategy }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = KINDS.into_iter().find(|kind| kind.name == text);
        known.ok_or_else(|| format!("expected one of {}", KINDS.map(|k| k.name).join(", ")))
    }
}

impl Kind {
    const AUTO: Self = kind("auto", Strategy::Auto);
    const CUSPARSE: Self = kind("cusparse", Strategy::Cusparse(Algorithm::One));

    pub(super) const CUSPARSE_ELL: Self =
        kind("cusparse-ell", Strategy::Cusparse(Algorithm::SlicedEll));

    pub(super) fn is_vendor(self) -> bool {
        matches!(self.strategy, Strategy::Cusparse(_))
    }

    /// The split of the CPU's kernel that comes closest, or `None` for whichever suits the matrix.
    pub(super) fn on_cpu(self) -> Option<Split> {
        match self.strategy {
            Strategy::Row | Strategy::Vector => Some(Split::Rows),
            Strategy::Dynamic => Some(Split::Dynamic),
            Strategy::MergePath => Some(Split::MergePath),
            Strategy::Auto | Strategy::Slices | Strategy::Panels | Strategy::Cusparse(_) => None,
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
        kinds.push(kind("cusparse-alg1", Strategy::Cusparse(Algorithm::One)));
        kinds.push(kind("cusparse-alg2", Strategy::Cusparse(Algorithm::Two)));
        kinds.extend(compare.then_some(Kind::CUSPARSE_ELL));
    } else if names_vendor {
        // Under a name that nobody can take for the vendor's result.
        kinds.push(kind("cpu-for-cusparse", Strategy::Auto));
    }
    kinds
}
