//! The `npu-matmul` binary.

fn main() -> std::process::ExitCode {
    npu_matmul::main()
}
