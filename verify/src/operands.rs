//! The two matrices that a launch multiplies.

use designs::Shape;

use crate::matrix::Matrix;

/// The inputs of one launch: A is M x K and B is K x N, of one element type.
#[derive(Clone, Debug, PartialEq)]
pub struct Operands {
    /// The left factor.
    pub a: Matrix,
    /// The right factor.
    pub b: Matrix,
}

impl Operands {
    /// M, K and N.
    pub fn shape(&self) -> Shape {
        Shape::new(self.a.rows(), self.a.cols(), self.b.cols())
    }
}
