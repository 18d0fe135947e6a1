//! From one Java frame to its caller, down to the thread's root.

use super::cache::Site;
use super::{Cut, Spot, Step, Walked, Walker};
use crate::arch::frame;
use crate::hotspot::{Blob, BlobKind, Frame};
use crate::memory::{Addr, Memory, WORD};

/// What was found at a return address outside the interpreter.
pub(super) enum Passed {
    /// A method or stub with a frame of this many words.
    Frame(usize),
    /// The way by which native code called Java.
    Upcall(Blob),
}

impl<M: Memory> Walker<'_, M> {
    pub(super) fn java(&mut self, mut frame: Frame) -> Walked<()> {
        let code = &self.vm.code;
        let continuations = self.vm.continuations.as_ref();
        let barrier = self.barrier();
        let mut entry = self.entry_above(frame.sp);
        loop {
            if frame.sp >= self.stack.end {
                return Err(Cut::Caller);
            }
            if frame.pc == barrier {
                frame = self.frozen(entry, frame.sp)?;
            }
            if frame.sp >= entry {
                // This frame entered the continuation, so it is the carrier's or the parent continuation's.
                if continuations.is_some_and(|all| all.is_virtual_thread(self.memory, entry)) && !self.settings.carrier
                {
                    return Ok(());
                }
                entry = self.entry_above(frame.sp + WORD);
            }
            let caller = if code.interpreter.contains(&frame.pc) {
                Some(self.interpreted(&frame)?)
            } else if frame.pc == code.call_stub_return {
                let wrapper = self.memory.pointer(self.within(&frame)?.words(frame::CALL_WRAPPER));
                self.before_native(wrapper.map(|wrapper| wrapper + self.vm.threads.wrapper_anchor))?
            } else {
                match self.pass(frame.pc, frame.sp)? {
                    Passed::Frame(words) => Some(self.recursion(frame, words, entry)?),
                    Passed::Upcall(blob) => self.before_native(code.upcall_anchor(self.memory, &blob, frame.sp))?,
                }
            };
            match caller {
                Some(caller) if caller.sp > frame.sp => frame = caller,
                Some(_) => return Err(Cut::Caller),
                None => return Ok(()),
            }
        }
    }

    /// The caller of a compiled frame that has been noted, past any further calls from the same place.
    #[inline(always)]
    fn recursion(&mut self, frame: Frame, words: usize, entry: Addr) -> Walked<Frame> {
        let mut caller = self.caller(frame.sp, words)?;
        if caller.pc == frame.pc && self.known_site(frame.pc).is_some() {
            let step = self.steps.last().copied().ok_or(Cut::Caller)?;
            while caller.pc == frame.pc && caller.sp < entry {
                self.push_packed(step)?;
                caller = self.caller(caller.sp, words)?;
            }
        }
        Ok(caller)
    }

    /// Notes the compiled method or stub at a return address.
    #[inline(always)]
    pub(super) fn pass(&mut self, pc: Addr, sp: Addr) -> Walked<Passed> {
        if !self.vm.code.bounds.contains(&pc) {
            return Err(Cut::Caller);
        }
        let Some(site) = self.known_site(pc) else { return self.pass_unknown(pc, sp) };
        self.leave_hint(pc, pc - site.distance);
        self.push(Step::Compiled { id: site.id, offset: self.vm.code.offset(pc), spot: Spot::Call })?;
        Ok(Passed::Frame(site.frame_words))
    }

    #[inline(always)]
    pub(super) fn known_site(&self, pc: Addr) -> Option<Site> {
        self.sites.get(self.vm.code.offset(pc), |distance| self.vm.code.compile_id(self.memory, pc - distance))
    }

    #[inline(always)]
    fn leave_hint(&mut self, pc: Addr, blob: Addr) {
        self.sites.leave_hint(self.hints, self.vm.code.offset(pc), self.vm.code.offset(blob + self.vm.code.compile_id));
        self.hints += 1;
    }

    #[inline(never)]
    fn pass_unknown(&mut self, pc: Addr, sp: Addr) -> Walked<Passed> {
        let code = &self.vm.code;
        let blob = code.find(self.memory, pc).filter(|blob| blob.frame_words > 0 || blob.kind == BlobKind::Upcall);
        let blob = blob.ok_or(Cut::Caller)?;
        match blob.kind {
            BlobKind::Upcall => return Ok(Passed::Upcall(blob)),
            BlobKind::Stub => self.push_native(Step::Stub(pc - 1))?,
            // Its place in the method differs from frame to frame, so it is not remembered.
            BlobKind::Method(_) if code.is_deopt_handler(self.memory, &blob, pc) => {
                self.push_compiled(&blob, code.original_pc(self.memory, &blob, sp).ok_or(Cut::Caller)?, Spot::Call)?;
            }
            BlobKind::Method(_) => {
                self.sites.put(code, &blob, pc, code.is_compiled_java(self.memory, &blob));
                self.leave_hint(pc, blob.start);
                self.push_compiled(&blob, pc, Spot::Call)?;
            }
        }
        Ok(Passed::Frame(blob.frame_words))
    }

    pub(super) fn push_compiled(&mut self, blob: &Blob, pc: Addr, spot: Spot) -> Walked<()> {
        let BlobKind::Method(id) = blob.kind else { return Err(Cut::Caller) };
        self.push(Step::Compiled { id, offset: self.vm.code.offset(pc), spot })
    }

    /// Notes the interpreted frame that has this frame pointer.
    #[inline(always)]
    pub(super) fn push_interpreted(&mut self, fp: Addr) -> Walked<()> {
        let [method, pointer] = [frame::METHOD, frame::bytecode_pointer(self.vm.jdk)].map(|slot| self.slot(fp, slot));
        self.push(Step::Interpreted(method?, pointer?.0 as u16))
    }

    #[inline(always)]
    fn interpreted(&mut self, frame: &Frame) -> Walked<Frame> {
        let fp = self.within(frame)?;
        self.push_interpreted(fp)?;
        let [pc, sp, link] = [frame::RETURN_ADDRESS, frame::SENDER_SP, frame::LINK].map(|slot| self.slot(fp, slot));
        Ok(Frame { pc: pc?, sp: sp?, fp: link? })
    }

    /// The frame pointer, if it could be this frame's.
    #[inline(always)]
    fn within(&self, frame: &Frame) -> Walked<Addr> {
        ((frame.sp..self.stack.end).contains(&frame.fp) && frame.fp.is_aligned()).then_some(frame.fp).ok_or(Cut::Caller)
    }

    /// The Java frame that called the native code which called Java, if any did.
    fn before_native(&self, anchor: Option<Addr>) -> Walked<Option<Frame>> {
        let anchor = anchor.filter(|anchor| self.stack.contains(anchor)).ok_or(Cut::Caller)?;
        Ok(self.vm.threads.anchored(self.memory, anchor))
    }

    /// The caller of a frame with a fixed size.
    #[inline(always)]
    pub(super) fn caller(&self, sp: Addr, frame_words: usize) -> Walked<Frame> {
        let sp = sp + frame_words.wrapping_mul(WORD);
        Ok(Frame { pc: self.slot(sp, -1)?, sp, fp: self.slot(sp, -2)? })
    }

    #[inline(always)]
    pub(super) fn slot(&self, base: Addr, slot: isize) -> Walked<Addr> {
        self.memory.pointer(base.words(slot)).ok_or(Cut::Caller)
    }

    /// The return barrier, or else an address that no code has.
    pub(super) fn barrier(&self) -> Addr {
        self.vm.continuations.as_ref().map_or(Addr(usize::MAX), |continuations| continuations.return_barrier)
    }

    /// The entry of the continuation that a frame runs in, or else the highest address.
    fn entry_above(&self, sp: Addr) -> Addr {
        let continuations = self.vm.continuations.as_ref().filter(|_| self.thread != Addr::NULL);
        continuations.and_then(|all| all.entry_above(self.memory, self.thread, sp)).unwrap_or(Addr(usize::MAX))
    }
}
