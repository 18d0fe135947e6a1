//! Where HotSpot keeps things in a frame, in words from the frame pointer.

/// What the stack pointer of a compiled frame is a multiple of, in bytes.
pub const ALIGNMENT: usize = 16;

/// The caller's frame pointer.
pub const LINK: isize = 0;
/// The return address.
pub const RETURN_ADDRESS: isize = 1;
/// The stack pointer that the caller has after a plain return.
pub const CALLER_SP: isize = 2;

/// In an interpreted frame: the stack pointer that its caller had before arguments were moved.
pub const SENDER_SP: isize = -1;
/// In an interpreted frame: its `Method`.
pub const METHOD: isize = -3;
/// In the frame by which the JVM calls Java: the `JavaCallWrapper`.
pub const CALL_WRAPPER: isize = -6;
/// In an interpreted frame since JDK 9: its first local.
pub const LOCALS: isize = -7;

/// In an interpreted frame: the bytecode pointer. JDK 9 put the class's mirror before it.
pub const fn bytecode_pointer(jdk: u32) -> isize {
    if jdk == 8 { -7 } else { -8 }
}
