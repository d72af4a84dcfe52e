//! Makes the stock matmul designs of mlir-aie, in the real file formats, without a toolchain.
//!
//! A generated design moves its data as `single_core` and `whole_array` do, but holds no core
//! programs, so only the simulator can run it.
//!
//! ```
//! use npu_matmul_designs::generate::Recipe;
//!
//! let design = Recipe::default().generate()?;
//! assert!(!design.xclbin.has_core_programs(&design.stream));
//! # Ok::<(), npu_matmul_designs::generate::IllegalDesign>(())
//! ```

mod array;
mod fifo;
mod pattern;
mod plan;
mod recipe;
mod router;
mod sequence;
#[cfg(test)]
mod tests;
mod tracing;
mod wiring;

pub use recipe::{Family, Recipe, Signature, TracePlace, TraceRequest};

use self::plan::Plan;
use self::wiring::Wiring;
use crate::xclbin::Contents;
use crate::{FormatError, Stream, StreamHeader, Xclbin};

/// Why a [`Recipe`] cannot be built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum IllegalDesign {
    /// M, K or N does not suit the tile and the array. Other sizes may.
    #[error("{0}")]
    Shape(String),
    /// The tile, the types or another option is wrong at any size.
    #[error("{0}")]
    Options(String),
}

impl From<FormatError> for IllegalDesign {
    fn from(error: FormatError) -> Self {
        Self::Options(error.0)
    }
}

/// A generated design. [`Xclbin::bytes`] and [`Stream::to_bytes`] give its two files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Generated {
    /// `final.xclbin`.
    pub xclbin: Xclbin,
    /// `insts.txt`.
    pub stream: Stream,
}

impl Recipe {
    /// Builds the design. Equal recipes give equal bytes.
    pub fn generate(&self) -> Result<Generated, IllegalDesign> {
        let plan = Plan::new(self)?;
        let (columns, start_columns) = self.target.partition(plan.width().into());
        let contents = Contents {
            opcode: self.signature != Signature::NoOpcode,
            data_buffers: self.data_buffers(),
            columns,
            start_columns,
            pdi: array::configure(&plan)?.to_pdi(),
        };
        let xclbin = Xclbin::parse(&contents.to_bytes())?;
        let stream = stream(&plan, &Wiring::stock(&plan), &xclbin)?;
        Ok(Generated { xclbin, stream })
    }

    /// Writes only the stream, for an existing xclbin of this recipe's family and tile. Which
    /// shim channel serves which cores is read from the xclbin's routes.
    ///
    /// The stock core programs have their loop counts compiled in, so on an NPU the sizes must
    /// be those that the xclbin was built for.
    pub fn stream_for(&self, xclbin: &Xclbin) -> Result<Stream, IllegalDesign> {
        let plan = Plan::new(self)?;
        let configuration = xclbin.configuration(xclbin.kernel(None)?)?;
        stream(&plan, &Wiring::of(&configuration, &plan)?, xclbin)
    }
}

fn stream(plan: &Plan, wiring: &Wiring, xclbin: &Xclbin) -> Result<Stream, IllegalDesign> {
    let recipe = plan.recipe;
    let mut operations = tracing::start(plan)?;
    operations.extend(sequence::transfers(plan, wiring)?);
    operations.extend(tracing::stop(plan));
    let header = StreamHeader::new(recipe.target, xclbin.partition.columns as u8);
    Ok(Stream::encode(recipe.format, header, &operations)?)
}
