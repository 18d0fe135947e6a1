//! All that depends on the processor. Another one needs a folder with the same files and names.

mod x86_64;

pub use x86_64::*;
