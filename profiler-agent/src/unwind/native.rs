//! Through the frames of libraries.

use super::rule::{Base, Rule};
use super::{Cut, Step, Walked, Walker};
use crate::arch::{self, Emulator, Goal, Register, Registers, Stop};
use crate::memory::{Addr, Memory};

/// The limit for native frames that are passed without being shown.
const MOST_NATIVE_FRAMES: usize = 4096;

impl<M: Memory> Walker<'_, M> {
    /// Passes native frames until generated code, or until the root, for which it gives `None`.
    pub(super) fn native(
        &mut self,
        mut registers: Registers,
        mut is_first: bool,
        rule: impl Fn(&Self, Addr) -> Option<Rule>,
    ) -> Walked<Option<Registers>> {
        for _ in 0..MOST_NATIVE_FRAMES.max(self.settings.depth) {
            if self.vm.code.bounds.contains(&registers.pc) {
                return Ok(Some(registers));
            }
            let pc = registers.pc - usize::from(!is_first);
            let rule = rule(self, pc);
            // Without a rule of its own, only a library vouches for an address.
            if !is_first && rule.is_none_or(|rule| rule == Rule::FRAME_POINTER) && !self.rules.covers(pc) {
                return Err(Cut::Native);
            }
            self.push_native(Step::Native(pc))?;
            let passed = match rule {
                Some(Rule { base: Base::Root, .. }) => return Ok(None),
                Some(Rule { base: Base::Computed, .. }) | None => {
                    let computed = rule.and_then(|_| self.computed(&registers, pc));
                    computed.or_else(|| is_first.then(|| self.leaf(&registers))?).map(|caller| registers = caller)
                }
                Some(rule) if rule.base == Base::Fp && registers.get(Register::FP).is_none() => {
                    self.without_frame_pointer(rule, registers, pc).map(|caller| registers = caller)
                }
                Some(rule) => rule.apply(self.memory, &mut registers, self.stack.end),
            };
            passed.ok_or(Cut::Native)?;
            is_first = false;
        }
        Err(Cut::Native)
    }

    #[inline(never)]
    fn computed(&self, registers: &Registers, pc: Addr) -> Option<Registers> {
        self.rules.function(self.memory, pc)?.caller(pc, registers, self.stack.end)
    }

    /// Of a sleeping thread the kernel tells only `pc` and `sp`, and the functions so far may not have saved the frame
    /// pointer. Then the code has to tell where that points.
    #[inline(never)]
    fn without_frame_pointer(&self, rule: Rule, mut registers: Registers, pc: Addr) -> Option<Registers> {
        let code = self.rules.function(self.memory, pc)?.code();
        let depth = arch::frame_depth(self.memory, &code, registers.pc)?;
        registers.set(Register::FP, Some(registers.sp() + depth));
        rule.apply(self.memory, &mut registers, self.stack.end)?;
        self.is_return_address(registers.pc).then_some(registers)
    }

    /// Passes code without a rule: a function in assembly that calls no other, or an entry of a linkage table.
    fn leaf(&self, registers: &Registers) -> Option<Registers> {
        const REACH: usize = 1024;
        let judge = |emulator: &Emulator<'_, M>, stop| match (stop, emulator.registers) {
            _ if emulator.has_called => None,
            (Stop::Returned, now) => self.is_return_address(now.pc).then_some(now),
            // A jump further on could be that of a `switch`, within a frame.
            (Stop::Dispatched { .. }, now) if now.pc - registers.pc <= 16 && now.sp() == registers.sp() => {
                self.after_jump(emulator)
            }
            _ => None,
        };
        self.emulator(registers).run(&(registers.pc - REACH..registers.pc + REACH), Goal::Exit, judge)
    }
}
