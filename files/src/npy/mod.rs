//! The little of NumPy's `.npy` format that operands and results need.

mod buffer;
mod format;
mod header;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub use buffer::BufferFile;
pub use format::Format;
pub use read::Array;
pub use write::{Order, Storable, write, write_with};
