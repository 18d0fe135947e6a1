//! Questions about machine code. Runs anywhere.

use super::Register;
use super::decode::{Operand, Operation, decode};
use crate::memory::{Addr, Memory, Region, WORD};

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

/// Whether an instruction is the `pop` with which a compiled method drops the last of its frame.
#[inline]
pub fn is_pop(memory: &impl Memory, pc: Addr) -> bool {
    memory.u8(pc) == Some(0x58 | Register::FP.0)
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

/// How far the stack pointer lies below the frame pointer at an instruction of a function that keeps one. `None` if that
/// may differ from call to call.
///
/// It reads the function from end to end, and relies on what compilers do: the distance is the same at every branch.
pub fn frame_depth(memory: &impl Memory, function: &Region, pc: Addr) -> Option<usize> {
    use Operation::*;
    const LONGEST_FUNCTION: usize = 1 << 15;
    const SP: Operand = Operand::Register(Register::SP);
    const FP: Operand = Operand::Register(Register::FP);
    (function.end - function.start <= LONGEST_FUNCTION).then_some(())?;
    let (mut at, mut depth, mut at_branches, mut found) = (function.start, None::<usize>, None, None);
    while function.contains(&at) {
        let instruction = decode(memory, at)?;
        let lowered = |bytes: isize| depth?.checked_add_signed(bytes);
        depth = match instruction.operation {
            Move(FP, SP) => Some(0),
            Push(_) => lowered(WORD as isize),
            Pop(FP)
            | Leave
            | Move(SP, FP)
            | Address(Register::SP, Operand::Memory { base: Some(Register::FP), .. }) => None,
            Pop(_) => lowered(-(WORD as isize)),
            Subtract(Register::SP, Operand::Number(bytes)) => lowered(bytes as isize),
            Add(Register::SP, Operand::Number(bytes)) => lowered(-(bytes as isize)),
            // That is `alloca`, or an alignment.
            Move(SP, _)
            | Address(Register::SP, _)
            | Add(Register::SP, _)
            | Subtract(Register::SP, _)
            | And(Register::SP, _) => {
                return None;
            }
            Branch(_) | Jump(_) if at_branches.is_none() => {
                at_branches = depth;
                depth
            }
            Jump(_) | Return | Trap => at_branches,
            _ => depth,
        };
        at = at + instruction.len;
        if at == pc {
            found = depth;
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::Saved;

    /// push rbp; mov rbp, rsp; push rbx; sub rsp, 0x18
    const PROLOGUE: &[u8] = &[0x55, 0x48, 0x89, 0xe5, 0x53, 0x48, 0x83, 0xec, 0x18];
    const CALL: &[u8] = &[0xe8, 0, 1, 0, 0];
    const BRANCH: &[u8] = &[0x74, 0x10];
    /// lea rsp, [rbp - 8]; pop rbx; pop rbp; ret
    const EPILOGUE: &[u8] = &[0x48, 0x8d, 0x65, 0xf8, 0x5b, 0x5d, 0xc3];

    fn depth_between(before: &[&[u8]], after: &[&[u8]]) -> Option<usize> {
        let (start, before, after) = (Addr(0x1000), before.concat(), after.concat());
        let memory = Saved(vec![(start, [&before[..], &after, &[0; 16]].concat())]);
        frame_depth(&memory, &(start..start + before.len() + after.len()), start + before.len())
    }

    #[test]
    fn the_depth_at_a_call_counts_its_arguments_but_no_other_path() {
        // `push rax; push rcx` and `add rsp, 16`
        let (arguments, dropped): (&[u8], &[u8]) = (&[0x50, 0x51], &[0x48, 0x83, 0xc4, 0x10]);
        assert_eq!(depth_between(&[PROLOGUE, CALL], &[EPILOGUE]), Some(0x20));
        assert_eq!(depth_between(&[BRANCH, PROLOGUE, BRANCH, EPILOGUE, CALL], &[]), Some(0x20));
        assert_eq!(depth_between(&[PROLOGUE, arguments, CALL], &[dropped, EPILOGUE]), Some(0x30));
        assert_eq!(depth_between(&[PROLOGUE, arguments, CALL, dropped, BRANCH, EPILOGUE, CALL], &[]), Some(0x20));
    }

    #[test]
    fn a_depth_that_the_code_does_not_fix_is_not_guessed() {
        // `sub rsp, rax` and `and rsp, -32`
        let (alloca, aligned): (&[u8], &[u8]) = (&[0x48, 0x29, 0xc4], &[0x48, 0x83, 0xe4, 0xe0]);
        assert_eq!(depth_between(&[PROLOGUE, aligned, CALL], &[EPILOGUE]), None);
        assert_eq!(depth_between(&[PROLOGUE, CALL], &[alloca, BRANCH, EPILOGUE]), None);
        // The part of a function that a compiler has set aside has no prologue.
        assert_eq!(depth_between(&[CALL], &[EPILOGUE]), None);
    }
}
