//! The modelled core, which runs the stock kernel on the buffers of its DMA rings.

mod matmul;
mod ring;

pub(crate) use matmul::{MatmulCore, Slip};
pub(crate) use ring::{CorePorts, Ring};
