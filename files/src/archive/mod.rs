//! Files that hold many arrays, of which `FILE:NAME` picks one. Only that one is read.

mod npz;
mod safetensors;
#[cfg(test)]
mod tests;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use measure::{Error, Result, memory};

use crate::npy::Array;

/// The most names that an error lists.
const MAX_LISTED: usize = 500;

/// The file that `path` names, and the array in it. Both a file's name and an array's may hold a
/// colon, so the cut is at the first that follows the name of an existing file.
pub fn split(path: &Path) -> (&Path, Option<&str>) {
    let bytes = path.as_os_str().as_bytes();
    let colons = (0..bytes.len()).filter(|&at| bytes[at] == b':' && !path.exists());
    let mut cuts = colons.filter_map(|at| {
        let file = Path::new(OsStr::from_bytes(&bytes[..at]));
        Some((file, Some(str::from_utf8(&bytes[at + 1..]).ok()?)))
    });
    cuts.find(|(file, _)| file.is_file())
        .unwrap_or((path, None))
}

/// The array that `path` names, or `None` if its file is no archive.
pub(crate) fn open(path: &Path) -> Result<Option<Array>> {
    let (file_path, name) = split(path);
    if !file_path.is_file() {
        return Ok(None);
    }
    let request = Request {
        path,
        file_path,
        name,
    };
    let mut head = Vec::new();
    let file = File::open(file_path).and_then(|mut file| {
        file.by_ref().take(9).read_to_end(&mut head)?;
        file.rewind().map(|()| file)
    });
    let file = file.map_err(|error| request.unreadable(error))?;
    match head[..] {
        [b'P', b'K', 3 | 5, 4 | 6, ..] => npz::read(file, &request).map(Some),
        // A header's length, far below 2^32, and then JSON.
        [_, _, _, _, 0, 0, 0, 0, b'{'] => safetensors::read(file, &request).map(Some),
        // The pickle that `torch.save` wrote before it used zip.
        [0x80, 2, 0x8A, 10, ..] => Err(request.pickled()),
        _ if name.is_some() => Err(request.malformed(format!(
            "only safetensors and .npz files hold named arrays, but the file is {}",
            crate::input::mistaken_for_input(&head).unwrap_or("something else")
        ))),
        _ => Ok(None),
    }
}

/// What the user asked for.
struct Request<'a> {
    path: &'a Path,
    file_path: &'a Path,
    name: Option<&'a str>,
}

impl Request<'_> {
    /// Which of `names` is meant. A file with one array needs no name.
    fn choose<'n>(&self, names: &'n mut [String]) -> Result<&'n str> {
        names.sort();
        let problem = match (self.name, &*names) {
            (_, []) => return Err(self.malformed("the file holds no arrays")),
            (None, [only]) => return Ok(only),
            (None, _) => "no array is named".into(),
            (Some(name), names) => match names.iter().find(|known| *known == name) {
                Some(found) => return Ok(found),
                None => format!("no array has the name {name:?}"),
            },
        };
        let mut text = format!("{problem}; the file holds:");
        for name in names.iter().take(MAX_LISTED) {
            text += &format!("\n  {}", name.escape_debug());
        }
        if names.len() > MAX_LISTED {
            text += &format!("\n  and {} more", names.len() - MAX_LISTED);
        }
        let remedy = format!("pick one with {}:NAME", self.file_path.display());
        Err(self.malformed(text).with_remedy(remedy))
    }

    /// The next `bytes` of `source`, which is read to its end so that a checksum is tested.
    fn take(&self, source: impl Read, bytes: u64) -> Result<Vec<u8>> {
        memory::require(bytes as f64, &self.path.to_string_lossy())?;
        let mut data = Vec::with_capacity(bytes as usize);
        let read = source.take(bytes.saturating_add(1)).read_to_end(&mut data);
        read.map_err(|error| self.malformed(error))?;
        Ok(data)
    }

    fn malformed(&self, message: impl std::fmt::Display) -> Error {
        Error::in_file(self.file_path, message)
    }

    fn unreadable(&self, error: io::Error) -> Error {
        self.malformed(&error).caused_by(error)
    }

    /// Loading a pickle can run any code, so that is left to PyTorch.
    fn pickled(&self) -> Error {
        const SCRIPT: &str = "import sys, torch, safetensors.torch as s; \
            t = torch.load(sys.argv[1], 'cpu', weights_only=True); \
            t = t if isinstance(t, dict) else {'tensor': t}; \
            s.save_file({k: v.contiguous().clone() for k, v in t.items()}, sys.argv[2])";
        let target = self.file_path.with_extension("safetensors");
        let paths = [self.file_path, &target].map(Path::to_string_lossy);
        let paths = shlex::try_join(paths.iter().map(|path| &**path)).unwrap_or_default();
        self.malformed("a PyTorch file is a pickle, which is not read")
            .with_remedy(format!("convert it: python -c \"{SCRIPT}\" {paths}"))
    }
}
