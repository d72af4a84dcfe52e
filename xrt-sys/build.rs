//! Compiles the C++ shim. It needs no part of XRT.

fn main() {
    println!("cargo::rerun-if-changed=shim");
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .file("shim/npu_xrt.cpp")
        .compile("npu_xrt");

    #[cfg(feature = "bindgen")]
    bindgen::builder()
        .header("shim/npu_xrt.h")
        .allowlist_item("(npu_xrt|NPU_XRT)_.*")
        .prepend_enum_name(false)
        .formatter(bindgen::Formatter::Prettyplease)
        .generate()
        .expect("bindgen reads the shim's header")
        .write_to_file(std::env::var("OUT_DIR").expect("cargo sets OUT_DIR") + "/bindings.rs")
        .expect("OUT_DIR is writable");
}
