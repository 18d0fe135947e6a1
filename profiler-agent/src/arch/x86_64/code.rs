//! Reads machine code. Runs anywhere once [`prepare_decoder`] has run.

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, Register};

use crate::memory::{Addr, Memory, WORD};

const LONGEST_INSTRUCTION: usize = 15;

/// Builds the decoder's tables, which allocates.
pub fn prepare_decoder() {
    let _ = Decoder::try_new(64, &[], DecoderOptions::NONE);
}

/// Decodes instructions from a copy of the code around them.
pub(super) struct Window {
    start: Addr,
    len: usize,
    bytes: [u8; 64],
}

impl Window {
    pub fn new() -> Self {
        Self { start: Addr::NULL, len: 0, bytes: [0; 64] }
    }

    pub fn decode(&mut self, memory: &impl Memory, pc: Addr) -> Option<Instruction> {
        if (pc - self.start).saturating_add(LONGEST_INSTRUCTION) > self.len {
            (self.start, self.len) = (pc - pc.0 % WORD, 0);
            for place in self.bytes.as_chunks_mut().0 {
                let Some(word) = memory.word(self.start + self.len) else { break };
                (*place, self.len) = (word.to_le_bytes(), self.len + WORD);
            }
        }
        let code = self.bytes.get(pc - self.start..self.len)?;
        let instruction = Decoder::try_with_ip(64, code, pc.0 as u64, DecoderOptions::NONE).ok()?.decode();
        (!instruction.is_invalid()).then_some(instruction)
    }
}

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
    let mut window = Window::new();
    (0..8).find_map(|_| {
        let instruction = window.decode(memory, barrier)?;
        barrier = barrier + instruction.len();
        let shape = (instruction.mnemonic(), instruction.op0_register(), instruction.memory_base());
        (shape == (Mnemonic::Mov, Register::RSP, Register::R15)).then(|| instruction.memory_displacement64() as usize)
    })
}
