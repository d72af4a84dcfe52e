//! Writes files whole or not at all, and says early when a path cannot be written.

use std::fs::{File, Permissions};
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use measure::{Error, Result};
use tempfile::NamedTempFile;

/// How the names of unfinished files start.
const HIDDEN: &str = ".npu-matmul-";

/// Fails now if [`write()`] to `path` would fail for want of a folder or of permission.
pub fn check_writable(path: &Path) -> Result<()> {
    if path == Path::new("-") {
        return Err(
            Error::input("only --json and --junit can go to stdout as `-`")
                .with_remedy("name a file or a pipe"),
        );
    }
    let probe = || match Destination::of(path)? {
        Destination::File(target) => stage(&target).map(drop),
        // Opening a pipe would block, or end its reader's input.
        Destination::Stream => Ok(()),
    };
    probe().map_err(|error| cannot_write(path, &error))
}

/// Creates the folder `path` if need be, and fails now if no file can be written in it.
pub fn prepare_folder(path: &Path) -> Result<()> {
    let probe = fs::create_dir_all(path).and_then(|()| stage(&path.join("probe")));
    probe.map(drop).map_err(|error| cannot_write(path, &error))
}

/// Replaces `path` with what `fill` writes, through a buffer. If anything fails, the old file
/// stays as it was. A device or a pipe is written directly.
pub fn write<T>(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> Result<T> {
    let fill = |file: &File| {
        let mut writer = BufWriter::with_capacity(1 << 16, file);
        let value = fill(&mut writer)?;
        writer.flush()?;
        io::Result::Ok(value)
    };
    let attempt = || match Destination::of(path)? {
        Destination::Stream => fill(&File::options().append(true).open(path)?),
        Destination::File(target) => {
            let staged = stage(&target)?;
            let value = fill(staged.as_file())?;
            staged.as_file().sync_data()?;
            staged.persist(&target)?;
            Ok(value)
        }
    };
    attempt().map_err(|error| cannot_write(path, &error))
}

/// Whether [`write()`] would replace a file at `path`, as opposed to feeding a device or a pipe.
pub fn is_replaceable(path: &Path) -> bool {
    matches!(Destination::of(path), Ok(Destination::File(_)))
}

/// Removes the file that [`write()`] would replace, if there is one.
pub fn remove(path: &Path) -> Result<()> {
    let attempt = || match Destination::of(path)? {
        Destination::File(target) if target.exists() => fs::remove_file(target),
        _ => Ok(()),
    };
    attempt().map_err(|error| cannot_write(path, &error))
}

/// Replaces files in `folder` as a set, with those that `fill` writes in the folder that it is
/// given. If it fails, the old ones all stay. Processes that share the folder take turns, and a
/// kill at the worst moment leaves files missing, but never some of each set.
pub fn as_set<T>(folder: &Path, fill: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let fail = |error| cannot_write(folder, &error);
    let staging = tempfile::Builder::new().prefix(HIDDEN).tempdir_in(folder);
    let staging = staging.map_err(|error| fail(error.kind().into()))?;
    let value = fill(staging.path()).map_err(|error| {
        let [hidden, shown] = [staging.path(), folder].map(|path| path.display().to_string());
        match error.to_string().contains(&hidden) {
            true => Error::new(error.kind(), error.to_string().replace(&hidden, &shown)),
            false => error,
        }
    })?;
    let turn = File::open(folder).map_err(fail)?;
    // Some network file systems have no locks, which is no reason to save nothing.
    let _ = turn.lock();
    let mut moves = Vec::new();
    for entry in fs::read_dir(staging.path()).map_err(fail)? {
        let entry = entry.map_err(fail)?;
        let target = folder.join(entry.file_name());
        check_writable(&target)?;
        moves.push((entry.path(), target));
    }
    let (plain, linked): (Vec<_>, Vec<_>) =
        (moves.into_iter()).partition(|(_, target)| !target.is_symlink() && is_replaceable(target));
    for (staged, target) in &plain {
        if let Ok(old) = fs::metadata(target) {
            fs::set_permissions(staged, old.permissions()).map_err(fail)?;
        }
        remove(target)?;
    }
    for (staged, target) in linked {
        write(&target, |out| io::copy(&mut File::open(staged)?, out))?;
    }
    for (staged, target) in plain {
        fs::rename(staged, target).map_err(fail)?;
    }
    Ok(value)
}

enum Destination {
    /// A plain file, with links followed so that they survive the rename.
    File(PathBuf),
    Stream,
}

impl Destination {
    fn of(path: &Path) -> io::Result<Self> {
        let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"]
            .iter()
            .any(|prefix| path.starts_with(prefix));
        let names_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
        match fs::metadata(path) {
            Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Ok(found) if found.is_file() && !is_descriptor => {
                // A rename would get past a file's write protection.
                File::options().append(true).open(path)?;
                fs::canonicalize(path).map(Self::File)
            }
            Ok(_) => Ok(Self::Stream),
            Err(error) if error.kind() == io::ErrorKind::NotFound && path.is_symlink() => {
                Self::of(&path.with_file_name(fs::read_link(path)?))
            }
            Err(error) if names_folder || path.file_name().is_none() => Err(error),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::File(path.into())),
            Err(error) => Err(error),
        }
    }
}

/// A hidden file beside `target`, with the permissions that `target` has or would get.
fn stage(target: &Path) -> io::Result<NamedTempFile> {
    let folder = target
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty());
    let mode = fs::metadata(target).map_or(0o666, |found| found.permissions().mode());
    tempfile::Builder::new()
        .prefix(HIDDEN)
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(folder.unwrap_or(Path::new(".")))
        // The full message names the hidden file, which would only puzzle.
        .map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                io::Error::other("its folder does not exist or takes no files")
            }
            kind => kind.into(),
        })
}

fn cannot_write(path: &Path, error: &io::Error) -> Error {
    use io::ErrorKind::{BrokenPipe, FileTooLarge, QuotaExceeded, StorageFull};
    // A writer may carry one of our own errors, such as an interrupt, out through `io::Error`.
    if let Some(own) = error
        .get_ref()
        .and_then(|inner| inner.downcast_ref::<Error>())
    {
        return own.clone();
    }
    let message = format!("cannot write {}: {error}", path.display());
    match error.kind() {
        StorageFull | QuotaExceeded | FileTooLarge | BrokenPipe => Error::machine(message),
        _ => Error::input(message),
    }
}

#[cfg(test)]
mod tests {
    use measure::ErrorKind;

    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("record.json");
        write(&path, |out| out.write_all(b"old")).unwrap();
        let failed = write::<()>(&path, |out| {
            out.write_all(&[0; 1 << 20])?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert_eq!(failed.unwrap_err().kind(), ErrorKind::Machine);
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    fn save(folder: &Path, text: &str, then: Result<()>) -> Result<()> {
        as_set(folder, |staging| {
            for name in ["a", "b", "c"] {
                write(&staging.join(name), |out| out.write_all(text.as_bytes()))?;
            }
            then
        })
    }

    fn contents(folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).unwrap();
        (entries.map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap())).collect()
    }

    #[test]
    fn a_set_that_fails_leaves_the_old_one_whole() {
        let folder = tempfile::tempdir().unwrap();
        save(folder.path(), "old", Ok(())).unwrap();
        save(folder.path(), "new", Err(Error::machine("full"))).unwrap_err();
        assert_eq!(contents(folder.path()), ["old"; 3]);
    }

    #[test]
    fn sets_that_are_saved_at_once_do_not_mix() {
        let folder = tempfile::tempdir().unwrap();
        for _ in 0..20 {
            std::thread::scope(|scope| {
                for text in ["one", "two", "three"] {
                    let folder = folder.path();
                    scope.spawn(move || save(folder, text, Ok(())).unwrap());
                }
            });
            let found = contents(folder.path());
            assert_eq!(found, [found[0].as_str(); 3]);
        }
    }

    #[test]
    fn a_link_stays_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        std::os::unix::fs::symlink("file", &link).unwrap();
        for text in [b"created", b"changed"] {
            write(&link, |out| out.write_all(text)).unwrap();
            assert!(link.is_symlink());
            assert_eq!(fs::read(&file).unwrap(), text);
        }
    }

    #[test]
    fn bad_paths_are_found_without_writing() {
        let folder = tempfile::tempdir().unwrap();
        for bad in ["", "missing/file", "missing/"] {
            assert!(check_writable(&folder.path().join(bad)).is_err(), "{bad:?}");
        }
        check_writable(&folder.path().join("file")).unwrap();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}
