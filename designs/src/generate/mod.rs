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
mod blueprint;
mod error;
mod fifo;
mod pattern;
mod recipe;
mod router;
mod sequence;
#[cfg(test)]
mod tests;
mod tracing;
mod wiring;

pub use error::IllegalDesign;
pub use recipe::{Family, Recipe, Signature, TracePlace, TraceRequest};

use self::blueprint::Blueprint;
use self::wiring::Wiring;
use crate::dataflow::Dataflow;
use crate::xclbin::Contents;
use crate::{Stream, StreamHeader, Xclbin};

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
        let blueprint = Blueprint::new(self)?;
        let (columns, start_columns) = self.target.partition(blueprint.width().into());
        let contents = Contents {
            opcode: self.signature != Signature::NoOpcode,
            data_buffers: self.data_buffers(),
            columns,
            start_columns,
            pdi: array::configure(&blueprint)?.to_pdi(),
        };
        let xclbin = Xclbin::parse(&contents.to_bytes())?;
        let stream = stream(&blueprint, &Wiring::stock(&blueprint), &xclbin)?;
        Ok(Generated { xclbin, stream })
    }

    /// Writes only the stream, for an existing xclbin of this recipe's family and tile. Which
    /// shim channel serves which cores is read from the xclbin's routes.
    ///
    /// The stock core programs have their loop counts compiled in, so on an NPU the sizes must
    /// be those that the xclbin was built for.
    pub fn stream_for(&self, xclbin: &Xclbin) -> Result<Stream, IllegalDesign> {
        let blueprint = Blueprint::new(self)?;
        let configuration = xclbin.configuration(xclbin.kernel(None)?)?;
        let dataflow = Dataflow::of(Some(xclbin), &configuration, None);
        stream(&blueprint, &Wiring::of(&dataflow, &blueprint)?, xclbin)
    }
}

fn stream(
    blueprint: &Blueprint,
    wiring: &Wiring,
    xclbin: &Xclbin,
) -> Result<Stream, IllegalDesign> {
    let recipe = blueprint.recipe;
    let mut operations = tracing::start(blueprint)?;
    operations.extend(sequence::transfers(blueprint, wiring)?);
    operations.extend(tracing::stop(blueprint));
    let header = StreamHeader::new(recipe.target, xclbin.partition.columns as u8);
    Ok(Stream::encode(recipe.format, header, &operations)?)
}
