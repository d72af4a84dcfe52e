//! A hardware context, which holds columns of the array for one xclbin, and its kernels.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::sync::Arc;

use crate::call::{Error, Object, Result};
use crate::{Argument, Device, Signature, Xclbin, ffi, run};

/// A shared hardware context.
#[derive(Clone, Debug)]
pub struct Context {
    // Fields drop in order, so each handle goes before what it was made from.
    object: Arc<Object>,
    xclbin: Xclbin,
    pub(crate) device: Device,
}

impl Context {
    /// Registers the xclbin with the device and asks the driver for a context.
    pub fn new(device: &Device, xclbin: &Xclbin) -> Result<Self> {
        // A device has as few as six contexts, and each abandoned run still holds one.
        run::release_ended();
        // SAFETY: the objects are a device and an xclbin.
        let object = unsafe {
            Object::create(|out, error| {
                ffi::npu_xrt_context_create(device.0.raw(), xclbin.object.raw(), out, error)
            })
        }?;
        Ok(Self {
            object: Arc::new(object),
            xclbin: xclbin.clone(),
            device: device.clone(),
        })
    }
}

/// A kernel in a context.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub(crate) object: Arc<Object>,
    pub(crate) context: Context,
    signature: Signature,
}

impl Kernel {
    /// Opens the kernel with exactly this name.
    pub fn open(context: &Context, name: &str) -> Result<Self> {
        let kernels = context.xclbin.kernels();
        let signature = kernels.iter().find(|kernel| kernel.name == name);
        let (Some(signature), Ok(name)) = (signature, CString::new(name)) else {
            return Err(Error::refused(format!("the xclbin has no kernel {name:?}")));
        };
        // XRT tells the memory groups of the first unit only, and crashes if another has fewer.
        if signature.compute_units != 1 {
            return Err(Error::refused(format!(
                "expected kernel {} to have one compute unit, found {}",
                signature.name, signature.compute_units
            )));
        }
        // SAFETY: the object is a context, and the name ends in a zero byte.
        let object = unsafe {
            Object::create(|out, error| {
                ffi::npu_xrt_kernel_open(context.object.raw(), name.as_ptr(), out, error)
            })
        }?;
        Ok(Self {
            object: Arc::new(object),
            context: context.clone(),
            signature: signature.clone(),
        })
    }

    /// What the kernel takes at `position`. XRT checks neither the position nor the kind.
    pub(crate) fn argument(&self, position: usize) -> Result<Argument> {
        let Signature {
            name, arguments, ..
        } = &self.signature;
        arguments.get(position).copied().ok_or_else(|| {
            Error::refused(format!(
                "kernel {name} has {} arguments, so none at position {position}",
                arguments.len()
            ))
        })
    }
}
