//! Runs generated code forward on paper, to a point where its frame has a known shape. Runs in the signal handler.
//!
//! HotSpot has no unwind rules for prologues, epilogues, stubs and adapters. But whatever such code has done to the
//! stack, it must undo before it leaves, on every path; so following one path shows where the return address is.

use iced_x86::{Code, Instruction, Mnemonic, OpKind};

use super::code::Window;
use super::{Register, Registers};
use crate::memory::{Addr, Memory, Region, WORD};

/// How far to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Until the code leaves its blob.
    Exit,
    /// In the interpreter: also until it is about to drop its frame.
    Dispatch,
    /// In a compiled method: also until the stack pointer has come to rest, past the given end of the prologue.
    Rest(Addr),
}

/// Why the run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// The frame is whole.
    InFrame,
    /// The registers are the caller's.
    Returned,
    /// At a jump to other code.
    Jumped,
    /// At a jump through a register or memory.
    Dispatched {
        /// Where to, if a register tells.
        target: Option<Addr>,
        /// The last word that was popped, if it became the address at which an exception is thrown.
        thrower: Option<Addr>,
    },
}

/// Enough for the unrolled loops of the hash and cipher stubs.
const MOST_STEPS: usize = 3000;
/// Compiled code that moves the stack pointer for a moment moves it back within this many other instructions.
const RESTING_STEPS: usize = 8;
/// Enough for the stubs that save every register.
const MOST_WRITES: usize = 48;

/// The state of one run.
pub struct Emulator<'a, M> {
    memory: &'a M,
    /// The part of the stack that was in use at the start.
    stack: Region,
    /// The registers so far.
    pub registers: Registers,
    writes: [(Addr, Option<Addr>); MOST_WRITES],
    written: usize,
    /// A bit for each hash of a branch's address. A branch goes the other way each time, so that every loop ends.
    branches: [u64; 8],
    thrower: Option<Addr>,
    /// Whether the path has passed a call, which may be one that never returns.
    pub has_called: bool,
}

impl<'a, M: Memory> Emulator<'a, M> {
    /// `stack_end` is the stack's highest address.
    pub fn new(memory: &'a M, registers: &Registers, stack_end: Addr) -> Self {
        Self {
            memory,
            stack: registers.sp()..stack_end,
            registers: *registers,
            writes: [(Addr::NULL, None); MOST_WRITES],
            written: 0,
            branches: [0; 8],
            thrower: None,
            has_called: false,
        }
    }

    /// Runs within `code`, and has `judge` make sense of the end. `None` if no path tells anything.
    pub fn run<T>(&mut self, code: &Region, goal: Goal, judge: impl Fn(&Self, Stop) -> Option<T>) -> Option<T> {
        let start = self.registers;
        let mut steps = MOST_STEPS;
        // A path may end in a failed assertion or an exception. The next try goes the other way at its first branch.
        (0..3).find_map(|_| {
            (self.registers, self.written, self.thrower) = (start, 0, None);
            let stop = self.follow(code, goal, &mut steps)?;
            judge(self, stop)
        })
    }

    /// A word of the stack as it is now.
    pub fn read(&self, address: Addr) -> Option<Addr> {
        match self.writes.iter().take(self.written).find(|(place, _)| *place == address) {
            Some((_, value)) => *value,
            None => self.stack.contains(&address).then(|| self.memory.pointer(address))?,
        }
    }

    fn follow(&mut self, code: &Region, goal: Goal, steps: &mut usize) -> Option<Stop> {
        let (mut window, mut resting) = (Window::new(), 0);
        // What follows a call that never returns belongs to another path, so the frame is taken as it was at the call.
        let mut at_call: Option<Registers> = None;
        loop {
            *steps = steps.checked_sub(1)?;
            let instruction = window.decode(self.memory, self.registers.pc)?;
            let (pc, sp) = (self.registers.pc, self.registers.sp());
            self.registers.pc = pc + instruction.len();
            let target = Addr(instruction.near_branch_target() as usize);
            let stop = match instruction.mnemonic() {
                Mnemonic::Ret => {
                    self.registers.pc = self.pop()?.unwrap_or_default();
                    return Some(Stop::Returned);
                }
                Mnemonic::Leave if goal == Goal::Dispatch => return Some(Stop::InFrame),
                // That is a `switch`.
                Mnemonic::Jmp
                    if matches!(goal, Goal::Rest(_)) && instruction.memory_index() != iced_x86::Register::None =>
                {
                    return Some(Stop::InFrame);
                }
                Mnemonic::Jmp if target == Addr::NULL => Some(Some(Stop::Dispatched {
                    target: general(instruction.op0_register()).and_then(|register| self.registers.get(register)),
                    thrower: self.thrower,
                })),
                Mnemonic::Jmp if !code.contains(&target) => Some(Some(Stop::Jumped)),
                Mnemonic::Hlt | Mnemonic::Int3 | Mnemonic::Ud2 => Some(None),
                Mnemonic::Jmp => {
                    self.registers.pc = target;
                    None
                }
                // A call of the next instruction is a way to push its address.
                Mnemonic::Call if target == self.registers.pc => self.push(Some(target)).and(Some(None))?,
                Mnemonic::Call => {
                    let thread = self.registers.get(Register::THREAD);
                    self.has_called = true;
                    self.registers.forget_scratch();
                    self.registers.set(Register::THREAD, thread);
                    at_call = matches!(goal, Goal::Rest(_)).then_some(self.registers);
                    None
                }
                _ if target != Addr::NULL => {
                    if !matches!(goal, Goal::Rest(_)) && self.takes_branch(pc) && code.contains(&target) {
                        self.registers.pc = target;
                    }
                    None
                }
                _ => self.execute(&instruction).and(Some(None))?,
            };
            // The interpreter drops arguments by a count that it looks up, but its frame does not depend on that.
            if self.registers.get(Register::SP).is_none()
                && goal == Goal::Dispatch
                && instruction.mnemonic() != Mnemonic::Mov
            {
                self.registers.set(Register::SP, Some(sp));
                return Some(Stop::InFrame);
            }
            if self.registers.get(Register::SP)? != sp {
                (resting, at_call) = (0, None);
            } else if instruction.memory_base() != iced_x86::Register::RSP {
                resting += 1;
            }
            match (stop, at_call, goal) {
                (Some(_), Some(registers), _) => {
                    self.registers = registers;
                    return Some(Stop::InFrame);
                }
                (Some(stop), ..) => return stop,
                (None, _, Goal::Rest(body)) if resting >= RESTING_STEPS && pc >= body => return Some(Stop::InFrame),
                _ => {}
            }
        }
    }

    fn takes_branch(&mut self, Addr(pc): Addr) -> bool {
        let hash = pc.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 55;
        let (word, bit) = (&mut self.branches[hash / 64], 1 << (hash % 64));
        *word ^= bit;
        *word & bit == 0
    }

    /// Any instruction that goes on to the next.
    fn execute(&mut self, instruction: &Instruction) -> Option<()> {
        let first = general(instruction.op0_register());
        let value = match instruction.mnemonic() {
            Mnemonic::Push => return self.push(self.operand(instruction, 0)),
            Mnemonic::Pushfq => return self.push(None),
            Mnemonic::Popfq => return self.pop().map(drop),
            Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Bt | Mnemonic::Nop => return Some(()),
            Mnemonic::Pop => {
                let value = self.pop()?;
                self.thrower = value.filter(|_| first == Some(Register::THROWER));
                value
            }
            Mnemonic::Leave => {
                self.registers.set(Register::SP, self.registers.get(Register::FP));
                let link = self.pop()?;
                self.registers.set(Register::FP, link);
                return Some(());
            }
            Mnemonic::Mov => self.operand(instruction, 1),
            Mnemonic::Lea => self.address(instruction),
            Mnemonic::Add => self.combine(instruction, usize::wrapping_add),
            Mnemonic::Sub => self.combine(instruction, usize::wrapping_sub),
            Mnemonic::And => self.combine(instruction, |left, right| left & right),
            // A fence is a locked addition of nothing to the stack, and must not hide what lies there.
            _ if first.is_none() => return Some(()),
            _ => None,
        };
        match (first, instruction.code()) {
            (Some(register), _) => self.registers.set(register, value.filter(|_| is_whole(instruction.op0_register()))),
            (None, Code::Mov_rm64_r64 | Code::Mov_rm64_imm32 | Code::Pop_rm64) => {
                let is_on_stack = |place: &Addr| (self.registers.sp()..self.stack.end).contains(place);
                if let Some(place) = self.address(instruction).filter(is_on_stack) {
                    self.write(place, value)?;
                }
            }
            _ => {}
        }
        Some(())
    }

    fn combine(&self, instruction: &Instruction, operation: fn(usize, usize) -> usize) -> Option<Addr> {
        let left = self.registers.get(general(instruction.op0_register())?)?;
        Some(Addr(operation(left.0, self.operand(instruction, 1)?.0)))
    }

    fn operand(&self, instruction: &Instruction, nth: u32) -> Option<Addr> {
        match instruction.try_op_kind(nth).ok()? {
            OpKind::Register => self.registers.get(general(instruction.try_op_register(nth).ok()?)?),
            // Only the stack and the thread are read: other addresses may be junk, and faults are slow.
            OpKind::Memory if general(instruction.memory_base()) == Some(Register::THREAD) => {
                self.memory.pointer(self.address(instruction)?)
            }
            OpKind::Memory => self.read(self.address(instruction)?),
            _ => instruction.try_immediate(nth).ok().map(|number| Addr(number as usize)),
        }
    }

    fn address(&self, instruction: &Instruction) -> Option<Addr> {
        let value = |register| match register {
            iced_x86::Register::None | iced_x86::Register::RIP => Some(0),
            _ => self.registers.get(general(register)?).map(|value| value.0),
        };
        let index = value(instruction.memory_index())?.wrapping_mul(instruction.memory_index_scale() as usize);
        Some(Addr(value(instruction.memory_base())?) + index + instruction.memory_displacement64() as usize)
    }

    fn push(&mut self, value: Option<Addr>) -> Option<()> {
        let sp = self.registers.get(Register::SP)? - WORD;
        self.registers.set(Register::SP, Some(sp));
        self.write(sp, value)
    }

    fn pop(&mut self) -> Option<Option<Addr>> {
        let sp = self.registers.get(Register::SP)?;
        self.registers.set(Register::SP, Some(sp + WORD));
        Some(self.read(sp))
    }

    fn write(&mut self, address: Addr, value: Option<Addr>) -> Option<()> {
        let known = self.writes.iter().take(self.written).position(|(place, _)| *place == address);
        // What lies below the first stack pointer counts as unknown anyway.
        if known.is_some() || value.is_some() || self.stack.contains(&address) {
            *self.writes.get_mut(known.unwrap_or(self.written))? = (address, value);
            self.written += usize::from(known.is_none());
        }
        Some(())
    }
}

/// The general register of which this is a part.
fn general(register: iced_x86::Register) -> Option<Register> {
    use iced_x86::Register::{AH, AL, AX, R15};
    let number = match register as u8 {
        // `ah` to `bh` come fifth to eighth.
        number if (AL as u8..AH as u8).contains(&number) => number - AL as u8,
        number if (AH as u8..AX as u8).contains(&number) => number - AH as u8,
        number if (AX as u8..=R15 as u8).contains(&number) => (number - AX as u8) % 16,
        _ => return None,
    };
    Some(Register(number))
}

fn is_whole(register: iced_x86::Register) -> bool {
    (iced_x86::Register::RAX..=iced_x86::Register::R15).contains(&register)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::Saved;

    const CODE: Addr = Addr(0x1000);
    const SP: Addr = Addr(0x8100);

    /// Each word of the stack holds its own address plus one. Gives the stop, the move of `sp`, and `pc`.
    fn run(code: &[u8], goal: Goal) -> Option<(Stop, isize, Addr)> {
        let stack = (0x8000..0x9000usize).step_by(WORD).flat_map(|address| (address + 1).to_le_bytes()).collect();
        let memory = Saved(vec![(CODE, [code, &[0x90; 64]].concat()), (Addr(0x8000), stack)]);
        let mut registers = Registers::new(CODE, SP);
        registers.set(Register::FP, Some(SP + 0x40));
        let mut emulator = Emulator::new(&memory, &registers, Addr(0x9000));
        let stop = emulator.run(&(CODE..CODE + 0x100), goal, |_, stop| Some(stop))?;
        Some((stop, (emulator.registers.sp() - SP) as isize, emulator.registers.pc))
    }

    #[test]
    fn an_epilogue_leads_to_the_return_address() {
        // add rsp, 0x20; pop rbp; cmp rsp, [r15+0x28]; ja +1; ret
        let code = [0x48, 0x83, 0xc4, 0x20, 0x5d, 0x49, 0x3b, 0x67, 0x28, 0x77, 0x01, 0xc3];
        assert_eq!(run(&code, Goal::Rest(CODE)), Some((Stop::Returned, 0x30, SP + 0x29)));
    }

    #[test]
    fn a_prologue_runs_until_the_frame_is_whole() {
        // push rbp; sub rsp, 0x30
        let (stop, moved, _) = run(&[0x55, 0x48, 0x83, 0xec, 0x30], Goal::Rest(CODE + 5)).unwrap();
        assert_eq!((stop, moved), (Stop::InFrame, -0x38));
    }

    #[test]
    fn a_loop_whose_exit_is_a_branch_ends() {
        // again: dec ecx; je out; jmp again; out: leave; ret
        let code = [0xff, 0xc9, 0x74, 0x02, 0xeb, 0xfa, 0xc9, 0xc3];
        assert_eq!(run(&code, Goal::Exit), Some((Stop::Returned, 0x50, SP + 0x49)));
    }

    #[test]
    fn a_failed_assertion_is_not_the_only_path() {
        // je out; hlt; out: ret
        assert_eq!(run(&[0x74, 0x01, 0xf4, 0xc3], Goal::Exit), Some((Stop::Returned, 8, SP + 1)));
    }

    #[test]
    fn an_unknown_stack_pointer_tells_nothing() {
        // mov rsp, rax; ret
        assert_eq!(run(&[0x48, 0x89, 0xc4, 0xc3], Goal::Exit), None);
    }

    #[test]
    fn parts_of_registers_count_as_the_whole() {
        use iced_x86::Register::*;
        let numbers = [AL, CH, SPL, R15L, BP, R9D, RAX, R15, XMM5].map(|part| general(part).map(|whole| whole.0));
        assert_eq!(numbers[..8], [0, 1, 4, 15, 5, 9, 0, 15].map(Some));
        assert_eq!(numbers[8], Option::None);
    }
}
