//! Keeps each point on disk as it finishes, so that a killed sweep can resume.
//!
//! The file is JSON Lines: the settings, then one record a point. It is removed when the sweep
//! ends, so a finished sweep is never taken for a new measurement.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use files::input::plain_text;
use measure::record::SCHEMA;
use measure::{Error, Result};
use serde_json::{Value, json};

use super::record::PointResult;

pub(super) struct Journal {
    path: PathBuf,
    file: File,
}

impl Journal {
    /// Opens the journal at `path` and returns the points that it holds. `settings` is whatever
    /// must be the same for those to be reused.
    pub(super) fn open(
        path: &Path,
        settings: &Value,
        restart: bool,
    ) -> Result<(Self, Vec<PointResult>)> {
        let cannot_open = |error: io::Error| Error::in_file(path, error);
        let file = File::options()
            .create(true)
            .append(true)
            .open(path)
            .map_err(cannot_open)?;
        if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::in_file(path, "another sweep is writing here")
                .with_remedy("choose another --out"));
        }
        let bytes = if restart {
            Vec::new()
        } else {
            fs::read(path).map_err(cannot_open)?
        };
        let text = plain_text(&bytes);
        let mut lines = text.split(|&byte| byte == b'\n');
        let header = json!({ "schema": SCHEMA, "settings": settings });
        let stored_header = lines
            .next()
            .and_then(|line| serde_json::from_slice::<Value>(line).ok());
        // A kill can cut a line short; that point is simply run again.
        let points: Vec<PointResult> = lines
            .filter_map(|line| PointResult::parse(line).ok())
            .collect();
        if !points.is_empty() && stored_header.as_ref() != Some(&header) {
            return Err(Error::in_file(
                path,
                format!(
                    "holds {} of an unfinished sweep with other settings",
                    super::summary::count_of_points(points.len())
                ),
            )
            .with_remedy(
                "repeat that sweep's command to resume it, choose another --out, or pass --restart",
            ));
        }

        let mut journal = Self {
            path: path.into(),
            file,
        };
        if points.is_empty() {
            journal.file.set_len(0).map_err(cannot_open)?;
            journal.append(&header.to_string())?;
        } else if !text.ends_with(b"\n") {
            journal.append("")?;
        }
        Ok((journal, points))
    }

    pub(super) fn add(&mut self, point: &PointResult) -> Result<()> {
        self.append(&json!(point).to_string())
    }

    pub(super) fn finish(self) -> Result<()> {
        fs::remove_file(&self.path).map_err(|error| {
            Error::machine(format!("cannot remove {}: {error}", self.path.display()))
        })
    }

    fn append(&mut self, line: &str) -> Result<()> {
        let written = self
            .file
            .write_all(format!("{line}\n").as_bytes())
            .and_then(|()| self.file.sync_data());
        written.map_err(|error| {
            Error::machine(format!("cannot write {}: {error}", self.path.display()))
        })
    }
}
