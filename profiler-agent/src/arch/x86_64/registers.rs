//! The general registers of a frame, as far as they are known. Runs anywhere.

use crate::memory::Addr;

/// A general register, by its number in instructions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Register(pub(super) u8);

impl Register {
    /// The stack pointer.
    pub const SP: Self = Self(4);
    /// The frame pointer.
    pub const FP: Self = Self(5);
    /// Where HotSpot's exception stubs put the exception.
    pub const EXCEPTION: Self = Self(0);
    /// Where they put the address that threw.
    pub const THROWER: Self = Self(2);
    /// The caller's stack pointer, on the way into the interpreter.
    pub const SENDER_SP: Self = Self(13);
    /// The bytecode pointer, in the interpreter.
    pub const BYTECODE: Self = Self(13);
    /// The `JavaThread`, in generated code.
    pub const THREAD: Self = Self(15);

    /// The numbers of the stack and frame pointers in DWARF and SFrame.
    pub const DWARF_SP: u16 = 7;
    #[allow(missing_docs, reason = "see above")]
    pub const DWARF_FP: u16 = 6;
    /// The number of the program counter, and of the return address.
    pub const DWARF_PC: u16 = 16;
}

/// The registers, with their DWARF numbers, in which generated code keeps a stack pointer across a native call.
pub const PRESERVED: [(Register, u16); 4] =
    [(Register::FP, Register::DWARF_FP), (Register(3), 3), (Register(12), 12), (Register(13), 13)];

/// A program counter, a stack pointer, and those other registers that are known.
#[derive(Debug, Clone, Copy)]
pub struct Registers {
    /// The next instruction.
    pub pc: Addr,
    values: [Addr; 16],
    known: u16,
}

impl Registers {
    /// Knows only these two.
    pub fn new(pc: Addr, sp: Addr) -> Self {
        let mut registers = Self { pc, values: [Addr::NULL; 16], known: 0 };
        registers.set(Register::SP, Some(sp));
        registers
    }

    /// Knows them all.
    pub fn whole(pc: Addr, values: [usize; 16]) -> Self {
        Self { pc, values: values.map(Addr), known: u16::MAX }
    }

    /// Those of the code that a signal interrupted.
    pub fn interrupted(context: &libc::ucontext_t) -> Self {
        use libc::*;
        let saved = |index: i32| context.uc_mcontext.gregs[index as usize] as usize;
        #[rustfmt::skip]
        let order = [
            REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
            REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
        ];
        Self::whole(Addr(saved(REG_RIP)), order.map(saved))
    }

    /// The stack pointer.
    #[inline(always)]
    pub fn sp(&self) -> Addr {
        self.values[usize::from(Register::SP.0)]
    }

    /// A register, if it is known.
    #[inline(always)]
    pub fn get(&self, Register(number): Register) -> Option<Addr> {
        (self.known >> (number & 15) & 1 != 0).then_some(self.values[usize::from(number & 15)])
    }

    /// The same, or the program counter, by its number in DWARF.
    pub fn by_dwarf_number(&self, number: u16) -> Option<Addr> {
        match number {
            0..8 => self.get(Register([0, 2, 1, 3, 6, 7, 5, 4][usize::from(number)])),
            8..16 => self.get(Register(number as u8)),
            _ => (number == Register::DWARF_PC).then_some(self.pc),
        }
    }

    /// Learns or forgets a register.
    #[inline(always)]
    pub fn set(&mut self, Register(number): Register, value: Option<Addr>) {
        let bit = 1 << (number & 15);
        self.known = if value.is_some() { self.known | bit } else { self.known & !bit };
        self.values[usize::from(number & 15)] = value.unwrap_or_default();
    }

    /// Forgets the registers that have a bit.
    pub(super) fn forget(&mut self, bits: u16) {
        self.known &= !bits;
    }

    /// Forgets all that a call may change or that unwind rules do not follow: it keeps `sp` and [`PRESERVED`].
    pub fn forget_scratch(&mut self) {
        self.known &= PRESERVED.iter().fold(1 << Register::SP.0, |kept, (Register(number), _)| kept | 1 << number);
    }
}
