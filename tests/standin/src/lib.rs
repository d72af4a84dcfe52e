//! A stand-in for the NPU's kernel driver and firmware, preloaded under the real XRT by the tests.
//!
//! It shows the process a machine with NPUs (`machine`) and answers the ioctls on their device
//! files (`driver`). A launch runs on the simulator, from nothing but the PDI, the instruction
//! words and the addresses that XRT hands over (`firmware`). The device works on its own copy of
//! each buffer, which only a sync updates, so a forgotten sync gives a wrong result.
//!
//! Tests steer it through the variables in `script` and read its `journal`. It says nothing
//! about real firmware, core programs or speed.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod call;
mod driver;
mod firmware;
mod hooks;
mod journal;
mod machine;
mod memory;
mod queue;
mod script;
mod trace_channel;
mod uapi;
