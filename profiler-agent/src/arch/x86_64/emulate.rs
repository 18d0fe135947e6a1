//! Runs generated code forward on paper, to a point where its frame has a known shape. Runs in the signal handler.
//!
//! HotSpot has no unwind rules for prologues, epilogues, stubs and adapters. But whatever such code has done to the
//! stack, it must undo before it leaves, on every path; so following one path shows where the return address is.

use super::decode::{Operand, Operation, decode};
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
        /// The last word that was popped, apart from an exception, if it became the address at which that is thrown.
        thrower: Option<Addr>,
    },
}

/// Enough for the unrolled loops of the hash and cipher stubs.
const MOST_STEPS: usize = 3000;
/// Compiled code that has moved the stack pointer moves it back within this many other instructions. The search for a
/// string takes longest.
const RESTING_STEPS: usize = 120;
/// The same, where it has moved it for a call.
const RESTING_STEPS_AFTER_CALL: usize = 8;
/// Enough for the stubs that save every register.
const MOST_WRITES: usize = 48;

/// A set of branches, with a bit for each hash of an address.
#[derive(Debug, Clone, Copy, Default)]
struct Branches([u64; 8]);

impl Branches {
    fn place(Addr(pc): Addr) -> (usize, u64) {
        let hash = pc.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 55;
        (hash / 64, 1 << (hash % 64))
    }

    fn has(&self, pc: Addr) -> bool {
        let (word, bit) = Self::place(pc);
        self.0[word] & bit != 0
    }

    fn flip(&mut self, pc: Addr) {
        let (word, bit) = Self::place(pc);
        self.0[word] ^= bit;
    }
}

/// The state of one run.
pub struct Emulator<'a, M> {
    memory: &'a M,
    /// The part of the stack that was in use at the start.
    stack: Region,
    /// The registers so far.
    pub registers: Registers,
    writes: [(Addr, Option<Addr>); MOST_WRITES],
    written: usize,
    /// The branches that are taken when they are next met. Each goes the other way each time, so that every loop ends.
    taken: Branches,
    /// Those that led nowhere when they were not taken.
    turned: Branches,
    /// The last branch of this path that is not among them.
    last_choice: Option<Addr>,
    thrower: Option<Addr>,
    /// Whether the path has passed a call, which may be one that never returns.
    pub has_called: bool,
    /// Whether it begins where a call returns.
    pub has_returned: bool,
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
            taken: Branches::default(),
            turned: Branches::default(),
            last_choice: None,
            thrower: None,
            has_called: false,
            has_returned: false,
        }
    }

    /// Runs within `code`, and has `judge` make sense of the end. `None` if no path tells anything.
    pub fn run<T>(&mut self, code: &Region, goal: Goal, judge: impl Fn(&Self, Stop) -> Option<T>) -> Option<T> {
        let start = self.registers;
        let mut steps = MOST_STEPS;
        loop {
            if let Some(found) = self.follow(code, goal, &mut steps).and_then(|stop| judge(self, stop)) {
                return Some(found);
            }
            // A path may end in a failed assertion or an exception. The next goes the other way at its last choice.
            self.turned.flip(self.last_choice.take()?);
            (self.registers, self.written, self.thrower, self.taken) = (start, 0, None, self.turned);
        }
    }

    /// A word of the stack as it is now.
    pub fn read(&self, address: Addr) -> Option<Addr> {
        match self.writes.iter().take(self.written).find(|(place, _)| *place == address) {
            Some((_, value)) => *value,
            None => self.stack.contains(&address).then(|| self.memory.pointer(address))?,
        }
    }

    fn follow(&mut self, code: &Region, goal: Goal, steps: &mut usize) -> Option<Stop> {
        let (is_compiled, mut resting) = (matches!(goal, Goal::Rest(_)), 0);
        // What follows a call that never returns belongs to another path, so the frame is taken as it was at the call.
        let mut has_called_at_rest = is_compiled && self.has_returned;
        loop {
            *steps = steps.checked_sub(1)?;
            let (pc, sp) = (self.registers.pc, self.registers.sp());
            let instruction = decode(self.memory, pc)?;
            self.registers.pc = pc + instruction.len;
            let target = |distance: i32| (pc + instruction.len).offset(distance as isize);
            match instruction.operation {
                Operation::Return => {
                    self.registers.pc = self.pop()?.unwrap_or_default();
                    return Some(Stop::Returned);
                }
                Operation::Leave if goal == Goal::Dispatch => return Some(Stop::InFrame),
                Operation::Jump(Operand::Number(distance)) if code.contains(&target(distance)) => {
                    self.registers.pc = target(distance)
                }
                Operation::Jump(_) | Operation::Trap if has_called_at_rest => return Some(Stop::InFrame),
                // That is a `switch`.
                Operation::Jump(Operand::Memory { index: Some(_), .. }) if is_compiled => return Some(Stop::InFrame),
                Operation::Jump(Operand::Number(_)) => return Some(Stop::Jumped),
                Operation::Jump(through) => {
                    let target =
                        if let Operand::Register(register) = through { self.registers.get(register) } else { None };
                    return Some(Stop::Dispatched { target, thrower: self.thrower });
                }
                Operation::Trap => return None,
                Operation::Branch(distance) if self.takes_branch(pc) && code.contains(&target(distance)) => {
                    self.registers.pc = target(distance);
                }
                // A call of the next instruction is a way to push its address.
                Operation::Call(Operand::Number(0)) => self.push(Some(self.registers.pc))?,
                Operation::Call(_) => {
                    let thread = self.registers.get(Register::THREAD);
                    self.registers.forget_scratch();
                    self.registers.set(Register::THREAD, thread);
                    resting = if has_called_at_rest { resting } else { 0 };
                    (self.has_called, has_called_at_rest) = (true, is_compiled);
                }
                operation => self.execute(operation)?,
            }
            match self.registers.get(Register::SP) {
                Some(now) if now != sp => (resting, has_called_at_rest) = (0, false),
                Some(_) => resting += usize::from(!instruction.uses_stack),
                // The interpreter drops arguments by a count that it looks up, but its frame does not depend on that.
                None if goal == Goal::Dispatch && !matches!(instruction.operation, Operation::Move(..)) => {
                    return Some(Stop::InFrame);
                }
                None => return None,
            }
            let enough = if has_called_at_rest { RESTING_STEPS_AFTER_CALL } else { RESTING_STEPS };
            if matches!(goal, Goal::Rest(body) if resting >= enough && pc >= body) {
                return Some(Stop::InFrame);
            }
        }
    }

    fn takes_branch(&mut self, pc: Addr) -> bool {
        if !self.turned.has(pc) {
            self.last_choice = Some(pc);
        }
        self.taken.flip(pc);
        !self.taken.has(pc)
    }

    /// Any instruction that goes on to the next.
    fn execute(&mut self, operation: Operation) -> Option<()> {
        let combined = |target, source, combine: fn(usize, usize) -> usize| {
            (
                Operand::Register(target),
                self.registers.get(target).zip(self.value(source)).map(|(left, right)| Addr(combine(left.0, right.0))),
            )
        };
        let (target, value) = match operation {
            Operation::Push(source) => return self.push(self.value(source)),
            Operation::Pop(target) => {
                let value = self.pop()?;
                if target != Operand::Register(Register::EXCEPTION) {
                    self.thrower = value.filter(|_| target == Operand::Register(Register::THROWER));
                }
                (target, value)
            }
            Operation::Leave => {
                self.registers.set(Register::SP, self.registers.get(Register::FP));
                (Operand::Register(Register::FP), self.pop()?)
            }
            Operation::Move(target, source) => (target, self.value(source)),
            Operation::Address(target, place) => (Operand::Register(target), self.address(place)),
            Operation::Add(target, source) => combined(target, source, usize::wrapping_add),
            Operation::Subtract(target, source) => combined(target, source, usize::wrapping_sub),
            Operation::And(target, source) => combined(target, source, |left, right| left & right),
            Operation::Change(registers) => {
                self.registers.forget(registers);
                return Some(());
            }
            _ => return Some(()),
        };
        if let Operand::Register(register) = target {
            self.registers.set(register, value);
        } else if let Some(place) =
            self.address(target).filter(|place| (self.registers.sp()..self.stack.end).contains(place))
        {
            self.write(place, value)?;
        }
        Some(())
    }

    fn value(&self, operand: Operand) -> Option<Addr> {
        match operand {
            Operand::Register(register) => self.registers.get(register),
            Operand::Number(number) => Some(Addr::NULL.offset(number as isize)),
            // Only the stack and the thread are read: other addresses may be junk, and faults are slow.
            Operand::Memory { base: Some(Register::THREAD), index: None, .. } => {
                self.memory.pointer(self.address(operand)?)
            }
            _ => self.read(self.address(operand)?),
        }
    }

    fn address(&self, operand: Operand) -> Option<Addr> {
        let Operand::Memory { base, index, offset } = operand else { return None };
        let index = index.map_or(Some(0), |(index, shift)| Some(self.registers.get(index)?.0 << (shift & 3)))?;
        Some((self.registers.get(base?)? + index).offset(offset as isize))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::Saved;

    const CODE: Addr = Addr(0x1000);
    const SP: Addr = Addr(0x8100);

    /// Each word of the stack holds its own address plus one. Gives the stop, the move of `sp`, and `pc`.
    fn run(code: &[u8], goal: Goal) -> Option<(Stop, isize, Addr)> {
        let stack = (0x8000..0x9000usize).step_by(WORD).flat_map(|address| (address + 1).to_le_bytes()).collect();
        let memory = Saved(vec![(CODE, [code, &[0x90; 2 * RESTING_STEPS]].concat()), (Addr(0x8000), stack)]);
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
    fn words_that_stay_pushed_through_a_loop_are_not_the_frame() {
        // again: 30 no-ops; je out; jmp again; out: pop rax; pop rax
        let code = [&[0x90; 30][..], &[0x74, 0x02, 0xeb, 0xde, 0x58, 0x58]].concat();
        let (stop, moved, _) = run(&code, Goal::Rest(CODE)).unwrap();
        assert_eq!((stop, moved), (Stop::InFrame, 16));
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
    fn any_number_of_failed_assertions_is_passed() {
        let code = [[0x74, 0x01, 0xf4].repeat(5), vec![0xc3]].concat();
        assert_eq!(run(&code, Goal::Exit), Some((Stop::Returned, 8, SP + 1)));
    }

    #[test]
    fn an_unknown_stack_pointer_tells_nothing() {
        // mov rsp, rax; ret
        assert_eq!(run(&[0x48, 0x89, 0xc4, 0xc3], Goal::Exit), None);
    }
}
