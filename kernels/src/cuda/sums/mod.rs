//! The segmented sum that asum and nnz share.
