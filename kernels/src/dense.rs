//! Views of dense matrices.
