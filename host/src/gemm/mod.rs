//! The tiled GEMM benchmark.
