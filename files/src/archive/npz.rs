//! NumPy's `.npz`: a zip archive of `.npy` files, compressed or not.

use std::fs::File;
use std::io::BufReader;

use measure::Result;
use zip::ZipArchive;
use zip::result::ZipError;

use super::Request;
use crate::npy::Array;

pub(super) fn read(file: File, request: &Request) -> Result<Array> {
    let damaged = |error: ZipError| {
        request.malformed(format!("the zip archive is damaged or cut short: {error}"))
    };
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    if archive.file_names().any(|name| name.ends_with("/data.pkl")) {
        return Err(request.pickled());
    }
    let names = archive
        .file_names()
        .filter_map(|name| name.strip_suffix(".npy"));
    let mut names: Vec<String> = names.map(String::from).collect();
    let member = format!("{}.npy", request.choose(&mut names)?);
    let member = archive.by_name(&member).map_err(damaged)?;
    let size = member.size();
    Array::parse(request.path, request.take(member, size)?.into())
}
