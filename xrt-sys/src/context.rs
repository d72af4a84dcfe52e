//! A hardware context, which holds columns of the array for one xclbin or full ELF, and its kernels.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::ptr;
use std::sync::Arc;

use crate::call::{Error, Object, Result};
use crate::{Argument, Device, Elf, Signature, Xclbin, ffi, run};

/// A shared hardware context.
#[derive(Clone, Debug)]
pub struct Context {
    // Fields drop in order, so each handle goes before what it was made from.
    object: Arc<Object>,
    /// `None` for a full ELF.
    xclbin: Option<Xclbin>,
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
            xclbin: Some(xclbin.clone()),
            device: device.clone(),
        })
    }

    /// Asks the driver for a context as wide as a full ELF needs.
    pub fn of_elf(device: &Device, elf: &Elf) -> Result<Self> {
        run::release_ended();
        // SAFETY: the objects are a device and an ELF, to which the context keeps a reference.
        let object = unsafe {
            Object::create(|out, error| {
                ffi::npu_xrt_elf_context_create(device.0.raw(), elf.0.raw(), out, error)
            })
        }?;
        Ok(Self {
            object: Arc::new(object),
            xclbin: None,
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
    /// Opens the xclbin's kernel with exactly this name.
    pub fn open(context: &Context, name: &str) -> Result<Self> {
        Self::new(context, Self::declared(context, name)?, None)
    }

    /// As [`Self::open`], with an instruction ELF. XRT then copies and patches the instructions
    /// itself, and their two arguments are to be zero.
    pub fn with_instructions(context: &Context, name: &str, instructions: &Elf) -> Result<Self> {
        Self::new(context, Self::declared(context, name)?, Some(instructions))
    }

    /// Opens `kernel:instance` of the context's full ELF, which takes `buffers` buffers and
    /// nothing else. XRT throws for one too many, but launches with one left unset.
    pub fn of_elf(context: &Context, name: &str, buffers: usize) -> Result<Self> {
        if context.xclbin.is_some() {
            return Err(Error::refused("the context is not that of a full ELF"));
        }
        let signature = Signature {
            name: name.into(),
            arguments: vec![Argument::Buffer; buffers],
            compute_units: 0,
        };
        Self::new(context, signature, None)
    }

    fn declared(context: &Context, name: &str) -> Result<Signature> {
        let mut kernels = context.xclbin.iter().flat_map(Xclbin::kernels);
        let signature = kernels.find(|kernel| kernel.name == name);
        let signature = signature
            .ok_or_else(|| Error::refused(format!("the xclbin has no kernel {name:?}")))?;
        // XRT tells the memory groups of the first unit only, and crashes if another has fewer.
        if signature.compute_units != 1 {
            return Err(Error::refused(format!(
                "expected kernel {} to have one compute unit, found {}",
                signature.name, signature.compute_units
            )));
        }
        Ok(signature.clone())
    }

    fn new(context: &Context, signature: Signature, instructions: Option<&Elf>) -> Result<Self> {
        let name = CString::new(&*signature.name)
            .map_err(|_| Error::refused(format!("no kernel is called {:?}", signature.name)))?;
        let (raw, name) = (context.object.raw(), name.as_ptr());
        // SAFETY: the objects are a context and an ELF, to which the kernel keeps references, and
        // the name ends in a zero byte.
        let object = unsafe {
            Object::create(|out, error| match (instructions, &context.xclbin) {
                (None, Some(_)) => ffi::npu_xrt_kernel_open(raw, name, out, error),
                (None, None) => ffi::npu_xrt_elf_kernel_open(raw, ptr::null(), name, out, error),
                (Some(elf), _) => ffi::npu_xrt_elf_kernel_open(raw, elf.0.raw(), name, out, error),
            })
        }?;
        Ok(Self {
            object: Arc::new(object),
            context: context.clone(),
            signature,
        })
    }

    /// The object whose memory groups its buffers take. A full ELF's kernel has none, and XRT
    /// crashes if it is asked for them.
    pub(crate) fn grouping(&self) -> *const ffi::npu_xrt_object {
        (self.context.xclbin.as_ref()).map_or(ptr::null(), |_| self.object.raw())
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
