//! Runs, times and judges.
