//! What the caller can add to make a diagnosis more exact.

use designs::Shape;

use crate::Operands;
use crate::matrix::Matrix;
use crate::tiles::CoreLookup;

/// What is known of a launch beside its operands and result.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    /// The design's tile. Without it, common sizes are tried.
    pub tile: Option<Shape>,
    /// The operands and the C of the launch before.
    pub previous: Option<(&'a Operands, &'a Matrix)>,
    /// C, read from the device once more.
    pub second_read: Option<&'a Matrix>,
    /// The core that produces the element of C at (row, column).
    pub core: Option<CoreLookup<'a>>,
    /// How the design's transfers fail to tile a matrix, if they do.
    pub flaw: Option<&'a str>,
}
