//! The `asum` command.
