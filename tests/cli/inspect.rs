//! The `inspect` command.
