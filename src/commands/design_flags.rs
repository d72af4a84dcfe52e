//! The flags that describe a design, shared by a run, `generate` and `sweep`.

use designs::generate::{Family, IllegalDesign, Recipe};
use designs::{Dtype, Layout, Problem, Shape, Target};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct TypeArgs {
    /// The type of A and B: i8, i16 or bf16; in a toolchain's design also i32 or f32
    /// [default: the design's own, or i16]
    #[arg(long, alias = "dtype_in", value_name = "TYPE")]
    pub(crate) dtype_in: Option<Dtype>,
    /// The type of C: i8, i16, i32, bf16 or f32 [default: the design's own, or i32; bf16 from bf16]
    #[arg(long, alias = "dtype_out", value_name = "TYPE")]
    pub(crate) dtype_out: Option<Dtype>,
    /// Whether B is stored column by column [default: as in the design, or 0]
    #[arg(long, alias = "b_col_maj", value_name = "0|1", value_parser = layout)]
    pub(crate) b_col_maj: Option<Layout>,
    /// Whether C is stored column by column [default: as in the design, or 0]
    #[arg(long, alias = "c_col_maj", value_name = "0|1", value_parser = layout)]
    pub(crate) c_col_maj: Option<Layout>,
}

fn layout(text: &str) -> Result<Layout, &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "0" | "false" => Ok(Layout::RowMajor),
        "1" | "true" => Ok(Layout::ColumnMajor),
        _ => Err("expected 0 or 1"),
    }
}

// Which stock design, but for its tile and columns, of which a sweep takes several.
#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct ArrayArgs {
    /// single-core or whole-array
    #[arg(long, default_value_t = Family::WholeArray)]
    family: Family,
    /// npu1 or npu2
    #[arg(long, default_value_t = Target::Npu1)]
    target: Target,
}

impl ArrayArgs {
    /// The stock design that these flags describe, with mlir-aie's defaults for the rest.
    pub(crate) fn recipe(
        &self,
        shape: Shape,
        tile: Option<Shape>,
        columns: Option<u8>,
        types: &TypeArgs,
        bfp16: bool,
    ) -> Result<Recipe, IllegalDesign> {
        if let (Family::SingleCore, Some(columns @ (0 | 2..))) = (self.family, columns) {
            return Err(IllegalDesign::Options(format!(
                "a single-core design has one column, not {columns}"
            )));
        }
        let (dtype_in, dtype_out) = Dtype::complete_pair(types.dtype_in, types.dtype_out);
        let stock = Recipe::new(Problem {
            shape,
            dtype_in,
            dtype_out,
            b_layout: types.b_col_maj.unwrap_or_default(),
            c_layout: types.c_col_maj.unwrap_or_default(),
        });
        Ok(Recipe {
            tile: tile.unwrap_or(stock.tile),
            family: self.family,
            target: self.target,
            columns: columns.unwrap_or(stock.columns),
            bfp16,
            ..stock
        })
    }
}
