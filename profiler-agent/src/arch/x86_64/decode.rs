//! Decodes an instruction as far as it bears on the stack and the general registers. Runs in the signal handler.
//!
//! A handler finds every cache cold, and there a general decoder's tables cost more than the whole rest of a walk. The
//! tests compare this with one.

use super::Register;
use crate::memory::{Addr, Memory, WORD};

/// A register, a place in memory or a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    Register(Register),
    /// `base + (index << shift) + offset`.
    Memory {
        base: Option<Register>,
        index: Option<(Register, u8)>,
        offset: i32,
    },
    Number(i32),
    /// One whose value is never followed.
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Return,
    Leave,
    /// Execution does not go on.
    Trap,
    /// By a distance from the instruction's end, or through an operand.
    Jump(Operand),
    Call(Operand),
    Branch(i32),
    Push(Operand),
    Pop(Operand),
    /// Each has its target first, and is 64 bits wide.
    Move(Operand, Operand),
    Address(Register, Operand),
    Add(Register, Operand),
    Subtract(Register, Operand),
    And(Register, Operand),
    /// It changes these registers in another way: a bit for each.
    Change(u16),
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Instruction {
    pub len: usize,
    pub operation: Operation,
    /// Whether it has an operand on the stack.
    pub uses_stack: bool,
}

/// The bytes of one instruction, and what its prefixes say.
struct Bytes {
    rest: u128,
    len: usize,
    /// The bits W, R, X and B, from whichever prefix has them.
    rex: u8,
    is_16_bit: bool,
}

const WIDE: u8 = 8;

impl Bytes {
    fn take(&mut self, count: usize) -> i32 {
        let unused = 32 - 8 * count.clamp(1, 4) as u32;
        let number = (self.rest as i32) << unused >> unused;
        (self.rest, self.len) = (self.rest >> (8 * count), self.len + count);
        if count == 0 { 0 } else { number }
    }

    fn byte(&mut self) -> u8 {
        self.take(1) as u8
    }

    /// The register with these three bits, and the fourth from a prefix.
    fn register(&self, low: u8, rex_bit: u8) -> Register {
        Register(low & 7 | u8::from(self.rex & rex_bit != 0) << 3)
    }

    /// Reads the prefixes, and gives the opcode with its map: 0, or 1 to 3 for those after `0f`, `0f 38` and `0f 3a`.
    fn opcode(&mut self) -> Option<(u8, u8)> {
        while self.len < 15 {
            match self.byte() {
                0x66 => (self.is_16_bit, self.rex) = (true, 0),
                0x26 | 0x2e | 0x36 | 0x3e | 0x64 | 0x65 | 0x67 | 0xf0 | 0xf2 | 0xf3 => self.rex = 0,
                rex @ 0x40..=0x4f => self.rex = rex,
                0x0f => {
                    return Some(match self.byte() {
                        0x38 => (2, self.byte()),
                        0x3a => (3, self.byte()),
                        opcode => (1, opcode),
                    });
                }
                0xc5 => {
                    self.rex = !self.byte() >> 5 & 4;
                    return Some((1, self.byte()));
                }
                vector @ (0xc4 | 0x62) => {
                    let first = self.byte();
                    self.rex = !first >> 5;
                    self.take(if vector == 0x62 { 2 } else { 1 });
                    return (first & 7 != 0).then_some((first & 7, self.byte()));
                }
                opcode => return Some((0, opcode)),
            }
        }
        None
    }

    /// The two operands of a ModR/M byte. The first also extends some opcodes.
    fn operands(&mut self) -> (Register, Operand) {
        let byte = self.byte();
        let (mode, own) = (byte >> 6, self.register(byte >> 3, 4));
        if mode == 3 {
            return (own, Operand::Register(self.register(byte, 1)));
        }
        let scaled = (byte & 7 == 4).then(|| self.byte());
        let index =
            scaled.map(|byte| (self.register(byte >> 3, 2), byte >> 6)).filter(|(index, _)| *index != Register::SP);
        let base =
            Some(scaled.unwrap_or(byte)).filter(|base| mode != 0 || base & 7 != 5).map(|base| self.register(base, 1));
        let offset = self.take(if mode == 2 || base.is_none() { 4 } else { mode.into() });
        // Without a base or a scale byte, it is relative to the instruction.
        (own, if base.is_none() && scaled.is_none() { Operand::Other } else { Operand::Memory { base, index, offset } })
    }
}

fn has_operands(map: u8, opcode: u8) -> bool {
    match map {
        0 if opcode < 0x40 => opcode & 4 == 0,
        0 => {
            matches!(opcode, 0x63 | 0x69 | 0x6b | 0x80..=0x8f | 0xc0 | 0xc1 | 0xc6 | 0xc7 | 0xd0..=0xd3 | 0xd8..=0xdf | 0xf6 | 0xf7 | 0xfe | 0xff)
        }
        1 => {
            !matches!(opcode, 0x05..=0x0b | 0x0e | 0x30..=0x37 | 0x77 | 0x80..=0x8f | 0xa0..=0xa2 | 0xa8..=0xaa | 0xc8..=0xcf)
        }
        _ => true,
    }
}

/// The size of the number at an instruction's end.
fn number_bytes(bytes: &Bytes, map: u8, opcode: u8, extension: u8) -> usize {
    let full = if bytes.is_16_bit && bytes.rex & WIDE == 0 { 2 } else { 4 };
    match (map, opcode) {
        (0, 0x00..=0x3f) => [0, 0, 0, 0, 1, full, 0, 0][usize::from(opcode & 7)],
        (0, 0xb8..=0xbf) if bytes.rex & WIDE != 0 => 8,
        (0, 0xa0..=0xa3) => 8,
        (0, 0xe8 | 0xe9) | (1, 0x80..=0x8f) => 4,
        (0, 0x68 | 0x69 | 0x81 | 0xa9 | 0xb8..=0xbf | 0xc7) => full,
        (0, 0xf7) if extension < 2 => full,
        (0, 0xf6) if extension < 2 => 1,
        (0, 0xc8) => 3,
        (0, 0xc2 | 0xca) => 2,
        (0, 0x6a | 0x6b | 0x70..=0x80 | 0x83 | 0xa8 | 0xb0..=0xb7 | 0xc0 | 0xc1 | 0xc6 | 0xcd | 0xe0..=0xe7 | 0xeb) => {
            1
        }
        (1, 0x70..=0x73 | 0xa4 | 0xac | 0xba | 0xc2 | 0xc4..=0xc6) | (3, _) => 1,
        _ => 0,
    }
}

/// `None` if the code cannot be read.
pub(super) fn decode(memory: &impl Memory, pc: Addr) -> Option<Instruction> {
    let rest = memory.word(pc)? as u128 | (memory.word(pc + WORD).unwrap_or(0) as u128) << 64;
    let mut bytes = Bytes { rest, len: 0, rex: 0, is_16_bit: false };
    let (map, opcode) = bytes.opcode()?;
    let (own, other) =
        if has_operands(map, opcode) { bytes.operands() } else { (bytes.register(opcode, 1), Operand::Other) };
    let number = bytes.take(number_bytes(&bytes, map, opcode, own.0 & 7));
    let operation =
        if map == 0 { plain(&bytes, opcode, own, other, number) } else { extended(map, opcode, own, other, number) };
    let uses_stack = matches!(other, Operand::Memory { base: Some(Register::SP), .. });
    Some(Instruction { len: bytes.len, operation, uses_stack })
}

const NOTHING: Operation = Operation::Change(0);
const RAX: u16 = 1;
const RAX_AND_RDX: u16 = 5;

fn bit(operand: Operand) -> u16 {
    if let Operand::Register(Register(number)) = operand { 1 << (number & 15) } else { 0 }
}

/// The opcodes of one byte.
fn plain(bytes: &Bytes, opcode: u8, own: Register, other: Operand, number: i32) -> Operation {
    use Operation::*;
    let (extension, mine, number) = (own.0 & 7, Operand::Register(own), Operand::Number(number));
    let is_wide = bytes.rex & WIDE != 0 && opcode & 1 != 0;
    // Without a prefix, the byte registers 4 to 7 are parts of the first four.
    let changed = |target| {
        Change(if bytes.rex == 0 && opcode & 1 == 0 { (bit(target) | bit(target) >> 4) & 15 } else { bit(target) })
    };
    let arithmetic = |kind: u8, target, source| match (kind, target) {
        (7, _) => NOTHING,
        (0, Operand::Register(target)) if is_wide => Add(target, source),
        (4, Operand::Register(target)) if is_wide => And(target, source),
        (5, Operand::Register(target)) if is_wide => Subtract(target, source),
        _ => changed(target),
    };
    let distance = if let Operand::Number(distance) = number { distance } else { 0 };
    match (opcode, extension) {
        (0x00..=0x3f, _) => match opcode & 7 {
            0 | 1 => arithmetic(opcode >> 3, other, mine),
            2 | 3 => arithmetic(opcode >> 3, mine, other),
            _ => arithmetic(opcode >> 3, Operand::Register(Register(0)), number),
        },
        (0x80..=0x83, _) => arithmetic(extension, other, number),
        (0x50..=0x57, _) => Push(mine),
        (0x58..=0x5f, _) => Pop(mine),
        (0x68 | 0x6a, _) => Push(number),
        (0x9c, _) | (0xff, 6) => Push(other),
        (0x8f | 0x9d, _) => Pop(other),
        (0x70..=0x7f | 0xe0..=0xe3, _) => Branch(distance),
        (0xe9 | 0xeb, _) => Jump(number),
        (0xff, 4) => Jump(other),
        (0xe8, _) => Call(number),
        (0xff, 2) => Call(other),
        (0xc3, _) => Return,
        (0xc9, _) => Leave,
        (0xc2 | 0xc8 | 0xca..=0xcf | 0xd5 | 0xf4, _) | (0xff, 3 | 5 | 7) => Trap,
        (0x89, _) if is_wide => Move(other, mine),
        (0x8b, _) if is_wide => Move(mine, other),
        (0xc7, 0) if is_wide => Move(other, number),
        (0x8d, _) if is_wide => Address(own, other),
        (0x88 | 0x89 | 0xc0 | 0xc1 | 0xd0..=0xd3 | 0xfe | 0xff, _) | (0xc6 | 0xc7, 0) | (0xf6 | 0xf7, 2 | 3) => {
            changed(other)
        }
        (0x63 | 0x69 | 0x6b | 0x8a | 0x8b | 0x8d, _) => changed(mine),
        (0xb0..=0xb7, 4..) if bytes.rex == 0 => Change(bit(mine) >> 4),
        (0xb0..=0xbf, _) => Change(bit(mine)),
        (0x86 | 0x87, _) => Change(bit(mine) | bit(other)),
        (0x90, _) if own.0 == 0 => NOTHING,
        (0x90..=0x97, _) => Change(bit(mine) | RAX),
        (0x98 | 0x99 | 0xa0 | 0xa1, _) | (0xf6 | 0xf7, 4..) => Change(RAX_AND_RDX),
        // The string instructions: rax, rcx, rsi and rdi.
        (0xa4..=0xa7 | 0xaa..=0xaf, _) => Change(0b1100_0011),
        _ => NOTHING,
    }
}

/// The other opcodes. Where vector instructions share one with those that set a general register, they count as such.
fn extended(map: u8, opcode: u8, own: Register, other: Operand, number: i32) -> Operation {
    // Compilers never compute the stack pointer with any of them.
    let changed = |bits: u16| Operation::Change(bits & !bit(Operand::Register(Register::SP)));
    match (map, opcode) {
        (1, 0x80..=0x8f) => Operation::Branch(number),
        // HotSpot puts the second after each call in a method that it has deoptimised.
        (1, 0x0b | 0xff) => Operation::Trap,
        (1, 0x05 | 0x31 | 0xa2) => changed(0b1000_0000_1111),
        (1, 0x2c | 0x2d | 0x40..=0x4f | 0x50 | 0xaf | 0xb6..=0xb8 | 0xbc..=0xbf | 0xc5 | 0xc8..=0xcf | 0xd7)
        | (2, 0xf0..=0xf7)
        | (3, 0xf0) => changed(bit(Operand::Register(own))),
        (1, 0x90..=0x9f | 0xa4 | 0xa5 | 0xac | 0xad) | (3, 0x14..=0x17) => changed(bit(other)),
        (1, 0xb0 | 0xb1 | 0xc0 | 0xc1) => changed(bit(Operand::Register(own)) | bit(other) | RAX),
        // A move out of a vector register. With another prefix it is one between two, and the fifth is often used.
        (1, 0x7e) => changed(bit(other) & !bit(Operand::Register(Register::FP))),
        _ => NOTHING,
    }
}

#[cfg(test)]
mod tests {
    use iced_x86::{Decoder, FlowControl, InstructionInfoFactory, Mnemonic, OpAccess};
    use object::{Object, ObjectSection};

    use super::*;
    use crate::memory::Saved;

    /// Real code, with every kind of vector instruction in its string functions.
    fn code_of_libc() -> Vec<u8> {
        let libraries = crate::os::loader::libraries();
        let libc = libraries.iter().find(|library| library.path.to_str().unwrap().contains("libc.so")).unwrap();
        let file = std::fs::read(libc.path.to_str().unwrap()).unwrap();
        object::File::parse(&*file).unwrap().section_by_name(".text").unwrap().data().unwrap().to_vec()
    }

    #[test]
    fn it_agrees_with_a_general_decoder() {
        let code = code_of_libc();
        let (memory, mut info) =
            (Saved(vec![(Addr(0), [&code[..], &[0; 16]].concat())]), InstructionInfoFactory::new());
        let all: Vec<_> = Decoder::new(64, &code, 0).into_iter().filter(|theirs| !theirs.is_invalid()).collect();
        assert!(all.len() > 100_000);
        // `wait` and the instruction after it are two, which the other takes for one.
        for theirs in all.iter().filter(|theirs| code[theirs.ip() as usize] != 0x9b) {
            let ours = decode(&memory, Addr(theirs.ip() as usize)).unwrap();
            let about = format!("{:02x?} {ours:?}", &code[theirs.ip() as usize..][..theirs.len()]);
            assert_eq!(ours.len, theirs.len(), "{about}");
            let target = |distance: i32| theirs.next_ip().wrapping_add_signed(distance.into());
            match (theirs.flow_control(), ours.operation) {
                (FlowControl::Return, Operation::Return) | (FlowControl::XbeginXabortXend, _) => {}
                (FlowControl::IndirectBranch, Operation::Jump(_)) | (FlowControl::IndirectCall, Operation::Call(_)) => {
                }
                (FlowControl::UnconditionalBranch, Operation::Jump(Operand::Number(distance)))
                | (FlowControl::Call, Operation::Call(Operand::Number(distance)))
                | (FlowControl::ConditionalBranch, Operation::Branch(distance)) => {
                    assert_eq!(target(distance), theirs.near_branch_target(), "{about}");
                }
                (_, Operation::Trap) => {
                    assert!([Mnemonic::Hlt, Mnemonic::Ud2, Mnemonic::Int3].contains(&theirs.mnemonic()), "{about}")
                }
                (FlowControl::Next | FlowControl::Call, operation) => {
                    let is_written =
                        |used: &&iced_x86::UsedRegister| !matches!(used.access(), OpAccess::Read | OpAccess::CondRead);
                    let mut written = info.info(theirs).used_registers().iter().filter(is_written);
                    let moves_stack = written.any(|used| used.register().full_register() == iced_x86::Register::RSP);
                    assert_eq!(moves_the_stack(operation), moves_stack, "{about}");
                }
                _ => panic!("{about}"),
            }
        }
    }

    fn moves_the_stack(operation: Operation) -> bool {
        use Operation::*;
        match operation {
            Push(_) | Pop(_) | Leave => true,
            Move(Operand::Register(target), _)
            | Address(target, _)
            | Add(target, _)
            | Subtract(target, _)
            | And(target, _) => target == Register::SP,
            Change(bits) => bits & 1 << 4 != 0,
            _ => false,
        }
    }
}
