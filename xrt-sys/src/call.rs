//! Turns the shim's statuses into results, and its objects into owned values.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::mem::MaybeUninit;

use crate::ffi;

/// A call that XRT failed, or that was refused before it reached XRT.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The errno that XRT attached, if any. It has a meaning only together with the call.
    pub errno: Option<i32>,
    /// What went wrong.
    pub message: String,
}

/// The result of a call to XRT.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn refused(message: impl Into<String>) -> Self {
        Self {
            errno: None,
            message: message.into(),
        }
    }
}

/// Copies a string out of the shim.
///
/// # Safety
///
/// The shim must have written `text`. What follows its zero byte may be uninitialised.
pub(crate) unsafe fn read_text(text: *const ffi::npu_xrt_text) -> String {
    // SAFETY: the shim ends every text with a zero byte inside the array.
    let text = unsafe { CStr::from_ptr(text.cast()) };
    text.to_string_lossy().into_owned()
}

/// Makes one call to the shim. Allocates only if the call fails.
///
/// # Safety
///
/// `shim` must fill the error whenever it returns false, as every function of the shim does.
#[inline]
pub(crate) unsafe fn call(shim: impl FnOnce(*mut ffi::npu_xrt_error) -> bool) -> Result<()> {
    let mut error = MaybeUninit::uninit();
    let error = error.as_mut_ptr();
    if shim(error) {
        return Ok(());
    }
    // SAFETY: the call failed, so both fields are written.
    let (code, message) = unsafe { ((*error).code, read_text(&raw const (*error).message)) };
    Err(Error {
        errno: (code != 0).then_some(code),
        message,
    })
}

/// One reference to an XRT object of any kind. The wrapper that holds it knows the kind.
#[derive(Debug)]
pub(crate) struct Object(*mut ffi::npu_xrt_object);

// SAFETY: XRT's objects are reference-counted atomically and belong to no thread.
unsafe impl Send for Object {}
// SAFETY: XRT locks the state behind a device, xclbin, context or kernel. It does not for a buffer
// or a run, whose wrappers are not `Sync`.
unsafe impl Sync for Object {}

impl Object {
    /// Calls one of the shim's constructors.
    ///
    /// # Safety
    ///
    /// `shim` must store a new object and return true, or fill the error and return false.
    pub(crate) unsafe fn create(
        shim: impl FnOnce(*mut *mut ffi::npu_xrt_object, *mut ffi::npu_xrt_error) -> bool,
    ) -> Result<Self> {
        let mut object = std::ptr::null_mut();
        // SAFETY: the caller's promise covers that of `call`.
        unsafe { call(|error| shim(&raw mut object, error)) }?;
        Ok(Self(object))
    }

    pub(crate) fn raw(&self) -> *mut ffi::npu_xrt_object {
        self.0
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: the shim made this object, and only this value owns it. `Run` never lets a run
        // in flight get here.
        unsafe { ffi::npu_xrt_release(self.0) }
    }
}
