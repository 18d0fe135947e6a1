//! A sampling profiler for HotSpot, loaded with `-agentpath`. `docs/agent.md` is its manual.
//!
//! An engine notices something: a timer's signal, an allocation, a wait. It has the [walker](unwind) note the stack, as
//! addresses, in a preallocated buffer. The recorder thread names the frames and writes the file. Each module's header
//! says where it may run.
//!
//! The public modules are safe code over [`memory::Memory`], for tests and fuzzers. They are no stable interface.
#![cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]

mod agent;
pub mod arch;
mod counters;
mod engines;
pub mod hotspot;
mod jvmti;
mod libraries;
pub mod memory;
pub mod options;
mod os;
mod recorder;
mod session;
mod threads;
pub mod unwind;

use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic elsewhere has been reported, and must not spread to the program's threads.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One line on the program's standard error.
fn complain(message: impl std::fmt::Display) {
    let _ = std::io::stderr().write_all(format!("jfrtool agent: {message}\n").as_bytes());
}
