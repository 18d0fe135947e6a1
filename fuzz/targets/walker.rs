//! The agent's stack walker, on a small invented JVM whose code, stack, thread and heap the input overwrites.
#![no_main]

use libfuzzer_sys::fuzz_target;

#[path = "../../profiler-agent/tests/invented/mod.rs"]
mod invented;

fuzz_target!(|input: (Vec<(u8, u16, u8, u16)>, [(u8, u16); 17], bool)| {
    let (damage, registers, is_virtual) = input;
    let mut jvm = invented::Jvm::new(is_virtual);
    damage.into_iter().for_each(|(block, offset, kind, value)| jvm.damage(block, offset, kind, value));
    jvm.walk_anywhere(registers);
});
