//! What users of a release rely on: the output of each command, and the files that it wrote.
//!
//! After a deliberate change of output, rewrite the snapshots and review their diff:
//!
//! ```sh
//! SNAPSHOTS=overwrite cargo test --test cli released
//! ```

mod files;
mod mask;
mod output;
mod transcript;
