//! safetensors: the length of a JSON header, the header, and the tensors' bytes.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use measure::{Error, Result};
use safetensors::Dtype;
use safetensors::tensor::Metadata;

use super::Request;
use crate::npy::Array;

pub(super) fn read(mut file: File, request: &Request) -> Result<Array> {
    let unreadable = |error| request.unreadable(error);
    let mut length = [0; 8];
    file.read_exact(&mut length).map_err(unreadable)?;
    let length = u64::from_le_bytes(length);
    let size = file.metadata().map_err(unreadable)?.len();
    let require = |needed: u64| match needed <= size {
        true => Ok(()),
        false => Err(request.malformed(format!(
            "the file is cut short: it needs {needed} bytes, found {size}"
        ))),
    };
    let start = 8 + length;
    require(start)?;
    let header = request.take(file.by_ref().take(length), length)?;
    let header: Metadata = serde_json::from_slice(&header)
        .map_err(|error| request.malformed(format!("the safetensors header is bad: {error}")))?;
    require(start.saturating_add(header.data_len() as u64))?;

    let tensors = header.tensors();
    let mut names = Vec::from_iter(tensors.keys().cloned());
    let tensor = tensors[request.choose(&mut names)?];
    let descr = descr(tensor.dtype).ok_or_else(|| {
        let message = format!("elements of type {} are not read", tensor.dtype);
        Error::in_file(request.path, message).with_remedy("convert them to bf16 or to integers")
    })?;
    let (first, end) = tensor.data_offsets;
    file.seek(SeekFrom::Start(start + first as u64))
        .map_err(unreadable)?;
    let bytes = (end - first) as u64;
    let data = request.take(file.take(bytes), bytes)?;
    Array::headless(request.path, data.into(), descr, &tensor.shape)
}

/// NumPy's name for `dtype`.
fn descr(dtype: Dtype) -> Option<&'static str> {
    Some(match dtype {
        Dtype::I8 => "|i1",
        Dtype::I16 => "<i2",
        Dtype::I32 => "<i4",
        Dtype::I64 => "<i8",
        Dtype::U8 => "|u1",
        Dtype::U16 => "<u2",
        Dtype::U32 => "<u4",
        Dtype::U64 => "<u8",
        Dtype::BF16 => "<V2",
        Dtype::F16 => "<f2",
        Dtype::F32 => "<f4",
        Dtype::F64 => "<f8",
        _ => return None,
    })
}
