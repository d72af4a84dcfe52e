//! The modelled core, which runs the stock kernel on the buffers of its DMA rings.

mod matmul;
mod ring;

use designs::{Rounding, Target, Tile};

pub(crate) use self::matmul::{MatmulCore, Slip};
pub(crate) use self::ring::{CorePorts, Ring};

use crate::kernel::{Arithmetic, Numerics};
use crate::seam::Core;
use crate::{Analysis, Failure, StockKernel};

/// What stands in for the programs of a recognised design.
pub(crate) struct ModelledCores {
    ports: Vec<CorePorts>,
    /// The model's kernel, with the user's overrides.
    pub(crate) kernel: StockKernel,
    pub(crate) numerics: Numerics,
    /// K/k.
    steps: usize,
}

impl ModelledCores {
    pub(crate) fn of(analysis: &Analysis) -> Result<Self, Failure> {
        let model = analysis
            .model()
            .map_err(|reason| Failure::Unmodelled(reason.to_owned()))?;
        let kernel = analysis.declared.overriding(model.kernel);
        if kernel.bfp16 && !kernel.tile.k.is_multiple_of(8) {
            return Err(Failure::Unmodelled(format!(
                "bfp16 needs blocks of 8 along k, but its tile is {}",
                kernel.tile
            )));
        }
        Ok(Self {
            ports: model.cores.clone(),
            kernel,
            numerics: Numerics {
                rounding: analysis.declared.rounding.unwrap_or(Rounding::Floor),
                arithmetic: Arithmetic::Wrapping,
            },
            steps: model.steps(),
        })
    }

    /// The core of `tile`, if it works.
    pub(crate) fn core(&self, tile: Tile, target: Target) -> Option<Box<dyn Core>> {
        let ports = self
            .ports
            .iter()
            .find(|ports| ports.tile() == tile)?
            .clone();
        Some(Box::new(MatmulCore::new(
            ports,
            self.kernel,
            self.numerics,
            self.steps,
            target,
        )))
    }
}
