//! x86-64.

mod code;
mod decode;
mod emulate;
pub mod frame;
mod machine;
mod registers;

pub use code::{continuation_entry_offset, follows_call, follows_system_call, frame_depth, is_pop};
pub use emulate::{Emulator, Goal, Stop};
pub use machine::{counter, current_registers, prefetch, prefetch_for_writing, probe, recover_probe, thread_pointer};
pub use registers::{PRESERVED, Register, Registers};

/// The kinds of relocation by which a library imports a function.
pub const IMPORT_RELOCATIONS: [u32; 2] = [object::elf::R_X86_64_JUMP_SLOT.0, object::elf::R_X86_64_GLOB_DAT.0];
