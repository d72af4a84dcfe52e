//! The simulator and the analysis on generated designs, checked against a naive product.

mod faults;
mod inference;
mod kernels;
mod launches;
mod mutation;
mod products;
mod programs;
mod rig;
mod streams;
mod tampering;
mod traces;
mod wiring;
