//! The tiles that a shape can have, as the cycle model ranks them before anything is built.

use designs::generate::{Family, Recipe};
use designs::{Dtype, Problem, Shape, Target, TileKind};
use serde::Serialize;
use sim::timing::Workload;

use super::record::Speed;
use crate::layout::Table;

/// The stack that mlir-aie's stock designs ask for, as of August 2026.
const MLIR_AIE_STACK_BYTES: usize = 0xD00;

/// A legal stock design.
#[derive(Clone, Serialize)]
pub(super) struct Candidate {
    /// From 1, among those of its shape.
    pub(super) rank: usize,
    shape: Shape,
    tile: Shape,
    array_columns: u8,
    pub(super) estimated_cycles: u64,
    /// `compute`, or the operand whose stream takes longer.
    bound: String,
    /// Both copies of the tiles of A, B and C.
    core_bytes: usize,
    /// Why that toolchain's script does not build it.
    pub(super) mlir_aie_refuses: Option<&'static str>,
    #[serde(skip)]
    recipe: Recipe,
}

impl Candidate {
    pub(super) fn of(recipe: &Recipe) -> Self {
        let (shape, tile) = (recipe.problem.shape, recipe.tile);
        let (rows, array_columns) = recipe.grid();
        let estimate = Workload::stock(recipe).estimate();
        let tiles = Problem {
            shape: tile,
            ..recipe.problem
        };
        let core_bytes = 2 * tiles.operand_bytes().iter().sum::<usize>();
        let blocks_down = shape.m / (tile.m * usize::from(rows));
        let mlir_aie_refuses = if recipe.family == Family::WholeArray && blocks_down % 2 == 1 {
            Some("M / 4m is odd")
        } else if core_bytes + MLIR_AIE_STACK_BYTES > TileKind::Core.memory_bytes() as usize {
            Some("no room for its stack")
        } else {
            None
        };
        Self {
            rank: 0,
            shape,
            tile,
            array_columns,
            estimated_cycles: estimate.cycles,
            bound: (estimate.waits_for).map_or("compute".into(), String::from),
            core_bytes,
            mlir_aie_refuses,
            recipe: *recipe,
        }
    }

    fn row(&self) -> Vec<String> {
        let speed = Speed::of_cycles(self.estimated_cycles, self.shape, self.recipe.target);
        vec![
            self.rank.to_string(),
            self.tile.to_string(),
            self.array_columns.to_string(),
            self.estimated_cycles.to_string(),
            format!("{:.1}", speed.gops),
            self.bound.clone(),
            format!("{:.1}", self.core_bytes as f64 / 1024.0),
            self.mlir_aie_refuses.unwrap_or_default().into(),
        ]
    }
}

/// A table for each shape.
pub(super) fn tables(candidates: &[Candidate]) -> impl Iterator<Item = Table> {
    let shapes = candidates.chunk_by(|one, next| one.shape == next.shape);
    shapes.map(|ranked| {
        let Recipe {
            problem,
            family,
            target,
            ..
        } = ranked[0].recipe;
        Table {
            title: format!(
                "Tiles for {} {} to {}, {family} on {target}, by the cycle model",
                problem.shape, problem.dtype_in, problem.dtype_out
            ),
            header: vec![
                "rank",
                "tile",
                "columns",
                "cycles",
                "GOP/s",
                "bound by",
                "core KiB",
                "mlir-aie refuses",
            ],
            rows: ranked.iter().map(Candidate::row).collect(),
        }
    })
}

/// How far the ranking of these can be trusted.
pub(super) fn caveat(candidates: &[Candidate]) -> Option<String> {
    let Recipe {
        problem, target, ..
    } = candidates.first()?.recipe;
    let evidence = match (target, problem.dtype_in) {
        (_, Dtype::Bf16) => ", and its bf16 rests on three designs",
        (Target::Npu2, _) => ", and its npu2 rests on three kernels",
        _ => "",
    };
    Some(format!(
        "These are estimates without DDR and firmware. Compilers differ by more than the model \
         errs{evidence}, so measure the first few."
    ))
}

/// The header and the rows of their CSV.
pub(super) fn cells(candidates: &[Candidate]) -> Vec<Vec<String>> {
    let header =
        "M,K,N,rank,tile,array_columns,estimated_cycles,gops,bound,core_kib,mlir_aie_refuses";
    let row = |candidate: &Candidate| {
        let Shape { m, k, n } = candidate.shape;
        let sizes = [m, k, n].map(|size| size.to_string());
        sizes.into_iter().chain(candidate.row()).collect()
    };
    let header = header.split(',').map(String::from).collect();
    [header]
        .into_iter()
        .chain(candidates.iter().map(row))
        .collect()
}
