//! From any instruction of a compiled method to its caller.

use super::cache::Site;
use super::top::{is_aligned, settled};
use super::{Cut, Shape, Spot, Step, Walked, Walker};
use crate::arch::{self, Emulator, Goal, Register, Registers, Stop, frame};
use crate::hotspot::{Blob, CodeCache, Frame};
use crate::memory::{Addr, Memory, WORD};

/// Whether a method's frame has the shape that the walker presumed at an instruction.
pub fn has_shape(memory: &impl Memory, code: &CodeCache, blob: &Blob, pc: Addr, shape: Shape) -> bool {
    // The code alone tells, so any aligned address will do for the caller's stack pointer.
    const END: Addr = Addr(1 << 40);
    let sp = END - if shape == Shape::Whole { blob.frame_words * WORD } else { WORD };
    let mut emulator = Emulator::new(memory, &Registers::new(pc, sp), sp);
    let end = |emulator: &Emulator<'_, _>, stop| Some(frame_end(blob, emulator.registers.sp(), stop));
    code.body(memory, blob).and_then(|body| emulator.run(&(blob.start..blob.end), Goal::Rest(body), end)) == Some(END)
}

/// The caller's stack pointer, where a run through a compiler's code has stopped.
fn frame_end(blob: &Blob, sp: Addr, stop: Stop) -> Addr {
    match stop {
        Stop::Returned => sp,
        // An aligned stack has no return address on top: then the path has run past a call that throws.
        Stop::Jumped | Stop::Dispatched { .. } if !is_aligned(sp) => sp + WORD,
        _ => sp + blob.frame_words * WORD,
    }
}

impl<M: Memory> Walker<'_, M> {
    /// The caller, if the frame was whole when a thread was last at this instruction.
    #[inline(always)]
    pub(super) fn compiled_again(&mut self, registers: &Registers, site: Site) -> Walked<Frame> {
        let offset = self.vm.code.offset(registers.pc) + 1;
        self.push(Step::Compiled { id: site.id, offset, spot: Spot::Presumed(Shape::Whole) })?;
        self.caller(registers.sp(), site.frame_words)
    }

    pub(super) fn compiled(
        &mut self,
        registers: &Registers,
        blob: &Blob,
        is_first: bool,
        may_presume: bool,
    ) -> Walked<Frame> {
        let (code, pc, sp) = (&self.vm.code, registers.pc, registers.sp());
        // The wrappers of native methods include those that freeze and thaw.
        let is_wrapper = !code.is_compiled_java(self.memory, blob);
        self.may_read_heap &= !is_wrapper;
        if !is_wrapper && code.is_deopt_handler(self.memory, blob, pc) {
            return Ok(Frame { pc, sp, fp: Addr::NULL });
        }
        let (body, stubs) = code.body(self.memory, blob).zip(code.stubs(self.memory, blob)).ok_or(Cut::Top)?;
        if pc >= stubs {
            return self.method_stub(registers, blob, stubs);
        }
        if may_presume
            && !is_wrapper
            && let Some((shape, caller)) = self.presume(registers, blob, body)
        {
            if shape == Shape::Whole {
                self.sites.put(code, blob, pc, true);
            }
            return self.push_compiled(blob, pc + 1, Spot::Presumed(shape)).map(|()| caller);
        }
        self.push_compiled(blob, pc + usize::from(is_first), Spot::Any)?;
        let goal = if blob.frame_words == 0 { Goal::Exit } else { Goal::Rest(body) };
        let mut emulator = self.emulator(registers);
        emulator.has_returned = !is_first;
        self.run_to_caller(&mut emulator, blob, goal, is_wrapper).ok_or(Cut::Top)
    }

    /// The shape that the frame has but for the few instructions that push something, if it leads to generated code.
    fn presume(&self, registers: &Registers, blob: &Blob, body: Addr) -> Option<(Shape, Frame)> {
        let (pc, sp) = (registers.pc, registers.sp());
        let (shape, caller) = if !is_aligned(sp) {
            (Shape::Bare, Frame { pc: self.memory.pointer(sp)?, sp: sp + WORD, fp: registers.get(Register::FP)? })
        } else if pc >= body && !arch::is_pop(self.memory, pc) && !self.has_saved_its_top(sp) {
            (Shape::Whole, self.caller(sp, blob.frame_words).ok()?)
        } else {
            return None;
        };
        self.vm.code.bounds.contains(&caller.pc).then_some((shape, caller))
    }

    /// The search for a string pushes the stack pointer and up to three words, and keeps them through all its loops.
    fn has_saved_its_top(&self, sp: Addr) -> bool {
        (0..4).any(|nth| self.memory.pointer(sp.words(nth)).is_some_and(|word| (sp..sp.words(16)).contains(&word)))
    }

    #[inline(never)]
    fn run_to_caller(
        &self,
        emulator: &mut Emulator<'_, M>,
        blob: &Blob,
        goal: Goal,
        is_wrapper: bool,
    ) -> Option<Frame> {
        emulator.run(&(blob.start..blob.end), goal, |emulator, stop| {
            let now = emulator.registers.sp();
            let sp = frame_end(blob, now, stop);
            match stop {
                Stop::Returned => Some(settled(&emulator.registers)),
                Stop::Jumped | Stop::Dispatched { .. } if is_wrapper || sp == now + WORD => {
                    self.after_jump(emulator).as_ref().map(settled)
                }
                _ => {
                    let fp = emulator.read(sp.words(-2)).unwrap_or_default();
                    Some(Frame { pc: emulator.read(sp.words(-1))?, sp, fp })
                }
            }
        })
    }

    /// These stubs end in a jump, as a method's entry may. But they run within the method's frame, which is aligned, with
    /// at most a return address below it.
    fn method_stub(&mut self, registers: &Registers, blob: &Blob, stubs: Addr) -> Walked<Frame> {
        let sp = Addr(registers.sp().0.checked_next_multiple_of(frame::ALIGNMENT).ok_or(Cut::Top)?);
        let call =
            self.memory.pointer(sp.words(-1)).filter(|pc| sp != registers.sp() && (blob.start..stubs).contains(pc));
        if let Some(pc) = call {
            return Ok(Frame { pc, sp, fp: Addr::NULL });
        }
        self.push_compiled(blob, registers.pc + 1, Spot::Any)?;
        self.caller(sp, blob.frame_words)
    }
}
