//! From the interrupted instruction to the first Java frame that is whole.

use super::rule::Rule;
use super::{Cut, NativeFrames, Step, Walked, Walker};
use crate::arch::{self, Emulator, Goal, Register, Registers, Stop, frame};
use crate::hotspot::{Blob, BlobKind, Frame, JavaState};
use crate::memory::{Addr, Memory, WORD};

/// Where one step through the top of the stack leads.
enum Next {
    /// To code that may be in the middle of anything, since only a stub or a leaf function has returned to it.
    Unsettled(Registers),
    /// To a frame that calls a Java method.
    Java(Frame),
    /// To the thread's first frame.
    Root,
}

/// Stubs call stubs only a few deep. Junk could lead round in a circle.
const MOST_STUBS: usize = 16;

impl<'a, M: Memory> Walker<'a, M> {
    /// `None` if the stack has no Java frame.
    pub(super) fn top(&mut self, mut registers: Registers, is_own: bool) -> Walked<Option<Frame>> {
        let mut is_first = true;
        for _ in 0..MOST_STUBS {
            let is_generated = self.vm.code.bounds.contains(&registers.pc);
            let next = if is_generated && !self.is_deoptimising() {
                self.generated(registers, is_first, is_own)?
            } else {
                // An anchor is surer than any way there, and spares the walk if native frames are not wanted.
                let is_anchored = self.vm.threads.is_anchored(self.memory, self.thread) || self.is_deoptimising();
                let is_only_shown = is_anchored || self.thread == Addr::NULL;
                let walked = match self.settings.native {
                    NativeFrames::Hidden if is_only_shown => Ok(None),
                    NativeFrames::Pointers if is_only_shown && registers.get(Register::FP).is_some() => {
                        self.native(registers, is_first, |_, _| Some(Rule::FRAME_POINTER))
                    }
                    _ => self.native(registers, is_first, |walker, pc| walker.rules.rule(walker.memory, pc)),
                };
                if is_anchored {
                    if walked.is_err() {
                        self.push(Step::Gap)?;
                    }
                    return self.newest_java_frame();
                }
                walked?.map_or(Next::Root, Next::Unsettled)
            };
            match next {
                Next::Unsettled(caller) => (registers, is_first) = (caller, false),
                Next::Java(frame) => return Ok(Some(frame)),
                Next::Root => return Ok(None),
            }
        }
        Err(Cut::Top)
    }

    fn is_deoptimising(&self) -> bool {
        self.thread != Addr::NULL && self.memory.follow(self.thread, &[self.vm.threads.deoptimising]).is_some()
    }

    pub(super) fn emulator(&self, registers: &Registers) -> Emulator<'a, M> {
        Emulator::new(self.memory, registers, self.stack.end)
    }

    fn generated(&mut self, mut registers: Registers, is_first: bool, is_own: bool) -> Walked<Next> {
        let pc = registers.pc;
        if !is_first {
            registers.set(Register::THREAD, self.thread.non_null());
        }
        self.may_read_heap = is_first && is_own && self.vm.threads.state(self.memory, self.thread) == JavaState::InJava;
        if self.vm.code.interpreter.contains(&pc) {
            return self.interpreter(&registers);
        }
        let site = is_first.then(|| self.known_site(pc)).flatten();
        if let Some(site) = site.filter(|site| site.is_at_rest) {
            return self.compiled_again(&registers, site).map(Next::Java);
        }
        if !is_first && (pc == self.vm.code.call_stub_return || pc == self.barrier()) {
            return Ok(Next::Java(settled(&registers)));
        }
        let blob = self.vm.code.find(self.memory, pc).ok_or(Cut::Top)?;
        match blob.kind {
            BlobKind::Method(_) => {
                self.compiled(&registers, &blob, is_first, is_first && site.is_none()).map(Next::Java)
            }
            BlobKind::Stub | BlobKind::Upcall => {
                self.may_read_heap = false;
                self.push_native(Step::Stub(pc - usize::from(!is_first)))?;
                self.stub(&registers, &blob).ok_or(Cut::Top)
            }
        }
    }

    #[inline(never)]
    fn stub(&self, registers: &Registers, blob: &Blob) -> Option<Next> {
        let code = &self.vm.code;
        self.emulator(registers).run(&(blob.start..blob.end), Goal::Exit, |emulator, stop| {
            let mut caller = emulator.registers;
            match stop {
                Stop::Returned => {}
                // C1's stubs leave their frame to the one that forwards an exception.
                Stop::Jumped if has_frame(&caller, blob) => {
                    let fp = caller.get(Register::FP)?;
                    caller =
                        Registers::new(emulator.read(fp.words(frame::RETURN_ADDRESS))?, fp.words(frame::CALLER_SP));
                    caller.set(Register::FP, emulator.read(fp.words(frame::LINK)));
                }
                // The return address was popped, to be the place where an exception is thrown.
                Stop::Dispatched { thrower: Some(pc), .. } => caller.pc = pc,
                Stop::Dispatched { .. } if code.is_adapter(self.memory, blob) => {
                    let mut caller = settled(&self.after_jump(emulator)?);
                    // Arguments have been spread out below a compiled caller.
                    if !code.interpreter.contains(&caller.pc) && caller.pc != code.call_stub_return {
                        caller.sp = emulator.registers.get(Register::SENDER_SP)?;
                    }
                    return Some(Next::Java(caller));
                }
                _ => caller = self.after_jump(emulator)?,
            }
            self.is_return_address(caller.pc).then_some(Next::Unsettled(caller))
        })
    }

    /// Runs to the next bytecode, or to the end of this one.
    #[inline(never)]
    fn interpreter(&mut self, registers: &Registers) -> Walked<Next> {
        let interpreter = &self.vm.code.interpreter;
        let mut emulator = self.emulator(registers);
        let stop = emulator.run(interpreter, Goal::Dispatch, |_, stop| Some(stop)).ok_or(Cut::Top)?;
        let mut now = emulator.registers;
        let left = match stop {
            Stop::Returned => Some(now),
            // It returns by a jump, or hands an exception to its caller.
            Stop::Dispatched { target: Some(pc), .. } | Stop::Dispatched { thrower: Some(pc), .. }
                if self.is_compiled_caller(pc) =>
            {
                now.pc = pc;
                Some(now)
            }
            // The top of an interpreted frame never holds such an address, so there is no frame yet, or none any more.
            Stop::Dispatched { .. } | Stop::Jumped => {
                self.after_jump(&emulator).filter(|caller| self.is_compiled_caller(caller.pc))
            }
            Stop::InFrame => None,
        };
        match left {
            Some(caller) if !interpreter.contains(&caller.pc) => return Ok(Next::Java(settled(&caller))),
            Some(caller) => now = caller,
            None => {}
        }
        let fp = now.get(Register::FP).ok_or(Cut::Top)?;
        let slot = |slot| emulator.read(fp.words(slot)).ok_or(Cut::Top);
        let method = slot(frame::METHOD)?;
        let bytecodes = self.vm.methods.bytecodes(self.memory, method).ok_or(Cut::Top)?;
        // The register is ahead of the frame, but has other uses around calls.
        let pointers = [registers.get(Register::BYTECODE), slot(frame::bytecode_pointer(self.vm.jdk)).ok()];
        let pointer = pointers.into_iter().flatten().find(|pointer| bytecodes.contains(pointer));
        let bci = pointer.map_or(0, |pointer| (pointer - bytecodes.start) as u16);
        self.push(Step::Located { method, bci, is_interpreted: true })?;
        let (pc, sp) = (slot(frame::RETURN_ADDRESS)?, slot(frame::SENDER_SP)?);
        Ok(Next::Java(Frame { pc, sp, fp: slot(frame::LINK).unwrap_or_default() }))
    }

    /// The caller of code that ends in a jump, and so has left the return address on top.
    pub(super) fn after_jump(&self, emulator: &Emulator<'_, M>) -> Option<Registers> {
        let mut caller = emulator.registers;
        caller.pc = emulator.read(caller.sp()).filter(|pc| self.is_return_address(*pc))?;
        caller.set(Register::SP, Some(caller.sp() + WORD));
        Some(caller)
    }

    pub(super) fn is_return_address(&self, pc: Addr) -> bool {
        if self.vm.code.bounds.contains(&pc) {
            self.vm.code.interpreter.contains(&pc) || self.vm.code.find(self.memory, pc).is_some()
        } else {
            self.rules.covers(pc) && arch::follows_call(self.memory, pc)
        }
    }

    /// Whether an address is one to which a Java method returns, outside the interpreter.
    fn is_compiled_caller(&self, pc: Addr) -> bool {
        let code = &self.vm.code;

        let is_in_method = || code.find(self.memory, pc).is_some_and(|blob| blob.kind != BlobKind::Stub);
        pc == code.call_stub_return || pc == self.barrier() || (code.bounds.contains(&pc) && is_in_method())
    }
}

/// Whether both pointers are where a stub's whole frame has them.
fn has_frame(registers: &Registers, blob: &Blob) -> bool {
    let (sp, end) = (registers.sp(), registers.get(Register::FP).map(|fp| fp.words(frame::CALLER_SP)));
    blob.frame_words > 0 && is_aligned(sp) && end == Some(sp + blob.frame_words * WORD)
}

pub(super) fn is_aligned(sp: Addr) -> bool {
    sp.0.is_multiple_of(frame::ALIGNMENT)
}

pub(super) fn settled(registers: &Registers) -> Frame {
    Frame { pc: registers.pc, sp: registers.sp(), fp: registers.get(Register::FP).unwrap_or_default() }
}
