//! The little of NumPy's `.npy` format that operands and results need.

mod header;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub use read::Array;
pub use write::{Order, Storable, write, write_with};
