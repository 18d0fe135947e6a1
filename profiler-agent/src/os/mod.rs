//! Linux. All `unsafe` that is not about the processor or the JVM's interfaces is here.

pub mod clock;
pub mod disguise;
pub mod imports;
pub mod loader;
mod memory;
pub mod signals;
pub mod tasks;
pub mod timers;

pub use memory::Live;
