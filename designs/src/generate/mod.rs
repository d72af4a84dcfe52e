//! Makes the stock matmul designs of mlir-aie, in the real file formats, without a toolchain.
//!
//! A generated design moves its data as `single_core` and `whole_array` do, and its cores run a
//! kernel from our assembler. That kernel has met no silicon, and nothing checks it for conflicts
//! between the ports of register files, so the design is marked as one for the simulator.
//!
//! ```
//! use npu_matmul_designs::generate::Recipe;
//!
//! let design = Recipe::default().generate()?;
//! assert!(design.xclbin.is_generated(&design.stream));
//! # Ok::<(), npu_matmul_designs::generate::IllegalDesign>(())
//! ```

mod array;
mod blueprint;
mod error;
mod fifo;
mod kernel;
mod mark;
mod pattern;
mod program;
#[cfg(test)]
mod program_tests;
mod recipe;
mod router;
mod sequence;
#[cfg(test)]
mod tests;
mod timeline;
mod tracing;
mod wiring;

pub use error::IllegalDesign;
pub use recipe::{Family, Recipe, Signature, TracePlace, TraceRequest};

use self::blueprint::Blueprint;
use self::wiring::Wiring;
use crate::dataflow::Dataflow;
use crate::registers::PROGRAM_BYTES;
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
        self.generate_with(&self.assembly()?)
    }

    /// Whether the design is legal, found much sooner than by building it.
    pub fn check(&self) -> Result<(), IllegalDesign> {
        let blueprint = Blueprint::new(self)?;
        sequence::first_batches(&blueprint, &Wiring::stock(&blueprint), 1).map(drop)
    }

    /// The program of the design's cores. It is empty for block floats and for a column-major C,
    /// which have no kernel, so that only a modelled core can run them.
    pub fn assembly(&self) -> Result<String, IllegalDesign> {
        let blueprint = Blueprint::new(self)?;
        let (_, fifos) = array::core_memory(&blueprint, blueprint::core(0, 0));
        Ok(program::assembly(&blueprint, fifos).unwrap_or_default())
    }

    /// Builds the design with another program in every core, or with none if `assembly` is empty.
    ///
    /// A core's memory holds, from 0x70400, two tiles each of A, B and C. Locks 48, 50 and 52
    /// count their empty buffers, and 49, 51 and 53 the full ones.
    pub fn generate_with(&self, assembly: &str) -> Result<Generated, IllegalDesign> {
        let blueprint = Blueprint::new(self)?;
        let program = isa::assemble(self.target.cores(), assembly)
            .map_err(|error| IllegalDesign::Options(format!("in the cores' program, {error}")))?;
        if program.len() > PROGRAM_BYTES as usize {
            return Err(IllegalDesign::Options(format!(
                "the cores' program takes {} bytes of {PROGRAM_BYTES}",
                program.len()
            )));
        }
        let (columns, start_columns) = self.target.partition(blueprint.width().into());
        let contents = Contents {
            opcode: self.signature != Signature::NoOpcode,
            data_buffers: self.data_buffers(),
            columns,
            start_columns,
            pdi: array::configure(&blueprint, &program)?.to_pdi(),
        };
        let xclbin = Xclbin::parse(&contents.to_bytes())?;
        let stream = stream(&blueprint, &Wiring::stock(&blueprint), &xclbin)?;
        Ok(Generated { xclbin, stream })
    }

    /// Writes only the stream, for an existing xclbin of this recipe's family and tile. Which
    /// shim channel serves which cores is read from the xclbin's routes.
    ///
    /// Core programs have their loop counts compiled in, so the sizes must be those that the
    /// xclbin was built for.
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
