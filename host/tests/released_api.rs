//! A program written against all that release 0.1.0 documents. If it stops compiling, so do users'
//! programs: mend the library, not this file.

use std::error;
use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::time::Duration;

use npu_matmul_host::{Design, Device, Element, Error, ErrorKind, Matmul, Options, Result, bf16};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Compiles only if the type meets the bounds.
macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {{
        fn check<T: $($bounds)+ + 'static>() {}
        check::<$type>();
    }};
}

const _TRAITS: fn() = || {
    fn plain_data<T: Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    plain_data::<Design>();
    plain_data::<Device>();
    plain_data::<Error>();
    plain_data::<ErrorKind>();
    plain_data::<Options>();

    implements!(Device: Copy + Default + Eq);
    implements!(Error: error::Error + Serialize + DeserializeOwned);
    implements!(ErrorKind: Copy + Eq + Serialize + DeserializeOwned);
    implements!(Matmul: Debug + Send + Unpin);
    implements!(Options: Default);
};

const _SIGNATURES: fn() = || {
    let _: fn(&Error) -> ErrorKind = Error::kind;
    let _: fn(&Error) -> Option<&str> = Error::remedy;

    let _: fn(Options, Device) -> Options = Options::device;
    let _: fn(Options, Duration) -> Options = Options::timeout;
    let _: fn(Options, usize, usize, usize) -> Options = Options::sizes;
    let _: fn(Options, bool) -> Options = Options::force;

    let _: fn(&Design, &Options) -> Result<Matmul> = Matmul::load;
    let _: fn(&Matmul) -> (usize, usize, usize) = Matmul::sizes;
    let _: fn(&Matmul) -> Device = Matmul::device;
};

const _ALIASES: fn() = || {
    let _: fn(Result<u8>) -> std::result::Result<u8, Error> = |result| result;
    let _: fn(Result<u8, String>) -> std::result::Result<u8, String> = |result| result;
    let _: fn(bf16) -> half::bf16 = |value| value;
};

// The generic calls are made with no more than the released bounds, so a new bound fails here.
const _GENERICS: fn() = || {
    fn open(xclbin: impl AsRef<Path>, instructions: impl AsRef<Path>) -> Result<Design> {
        Design::open(xclbin, instructions)
    }
    let _: fn(String, PathBuf) -> Result<Design> = open;

    type Multiply<In, Out> = fn(&mut Matmul, &[In], &[In], &mut [Out]) -> Result<Duration>;
    fn elements<In: Element, Out: Element>() {
        let _: fn(Options) -> Options = Options::types::<In, Out>;
        let _: Multiply<In, Out> = Matmul::multiply::<In, Out>;
        implements!(In: bytemuck::Pod + Send + Sync + Into<f64>);
    }
    elements::<i8, i16>();
    elements::<i16, i32>();
    elements::<bf16, f32>();
};

#[test]
fn devices_keep_their_variants_and_their_default() {
    let npu: fn(u32) -> Device = Device::Npu;
    assert!(matches!(npu(1), Device::Npu(1)));
    assert_ne!(Device::Simulator, Device::Auto);
    assert_eq!(Device::default(), Device::Auto);
}

#[test]
fn error_kinds_keep_their_numbers_and_their_stored_names() {
    for (kind, number, name) in [
        (ErrorKind::Input, 0, "input"),
        (ErrorKind::Machine, 1, "machine"),
        (ErrorKind::Device, 2, "device"),
        (ErrorKind::Interrupted, 3, "interrupted"),
    ] {
        assert_eq!(kind as u8, number);
        assert_eq!(serde_json::to_value(kind).unwrap(), name);
    }
}

#[test]
fn a_stored_error_is_read_and_written_whole() {
    let stored = serde_json::json!({"kind": "machine", "message": "no NPU", "remedy": "fit one"});
    let error: Error = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(error.kind(), ErrorKind::Machine);
    assert_eq!(error.to_string(), "no NPU");
    assert_eq!(error.remedy(), Some("fit one"));

    let written = serde_json::to_value(error).unwrap();
    for (key, value) in stored.as_object().unwrap() {
        assert_eq!(&written[key], value);
    }
}
