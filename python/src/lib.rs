//! `npu_matmul._native`: what the Python package needs of Rust. Its types are in `_native.pyi`.

#![cfg(feature = "extension")]

mod array;
mod call;
mod check;
mod command;
mod launch;
mod matmul;
mod options;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::check::check;
    #[pymodule_export]
    use crate::command::{main, run};
    #[pymodule_export]
    use crate::launch::launch;
    #[pymodule_export]
    use crate::matmul::{BoundB, Matmul};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
