//! The `trace` command.
