//! Questions about machine code. Runs anywhere.

use super::Register;
use super::decode::{Operand, Operation, decode};
use crate::memory::{Addr, Memory, WORD};

/// Whether the bytes before an address could be a call.
pub fn follows_call(memory: &impl Memory, address: Addr) -> bool {
    let Some(before) = memory.word(address - WORD).map(usize::to_le_bytes) else { return false };
    let is_indirect = |len: &usize| before[WORD - len] == 0xff && before[WORD - len + 1] & 0x38 == 0x10;
    before[WORD - 5] == 0xe8 || [2, 3, 4, 6, 7].iter().any(is_indirect)
}

/// Whether a thread at this address has just left the kernel, or is about to enter it again.
pub fn follows_system_call(memory: &impl Memory, pc: Addr) -> bool {
    let mut around = [0; 4];
    memory.bytes(pc - 2, &mut around).is_some() && around.chunks(2).any(|pair| pair == [0x0f, 0x05])
}

/// The offset of `JavaThread::_cont_entry`, from which the return barrier loads its stack pointer.
pub fn continuation_entry_offset(memory: &impl Memory, mut barrier: Addr) -> Option<usize> {
    (0..8).find_map(|_| {
        let instruction = decode(memory, barrier)?;
        barrier = barrier + instruction.len;
        match instruction.operation {
            Operation::Move(
                Operand::Register(Register::SP),
                Operand::Memory { base: Some(Register::THREAD), offset, .. },
            ) => offset.try_into().ok(),
            _ => None,
        }
    })
}
