//! Through the frames of a continuation that are still in chunks on the heap.
//!
//! The heap is read only while the thread runs Java code under a collector that moves objects at safepoints: it cannot
//! reach one before its handler returns, and it is not in the middle of freezing or thawing.

use super::java::Passed;
use super::{Cut, Walked, Walker};
use crate::arch::frame;
use crate::hotspot::{Collector, Frame};
use crate::memory::{Addr, Memory, Region, WORD};

impl<M: Memory> Walker<'_, M> {
    /// Notes the frames behind a return barrier that was met with this stack pointer. Gives the frame that entered
    /// their continuation.
    pub(super) fn frozen(&mut self, entry: Addr, sp: Addr) -> Walked<Frame> {
        let (memory, heap) = (self.memory, &self.vm.heap);
        let may_read = self.may_read_heap && heap.collector == Collector::Pausing;
        let all = self.vm.continuations.as_ref().filter(|all| may_read && all.borders(memory, entry, sp));
        let all = all.ok_or(Cut::Frozen)?;
        let (mut next, room) = (all.tail(memory, heap, entry).ok_or(Cut::Frozen)?, self.room);
        // Only the newest chunk or two are ever empty. Junk could lead round in a circle, and add no frame.
        let mut empty = 0..4;
        while next != Addr::NULL {
            let chunk = all.chunk(memory, heap, next).ok_or(Cut::Frozen)?;
            let room_before = self.room;
            self.chunk(&chunk.frames)?;
            if self.room == room_before {
                empty.next().ok_or(Cut::Frozen)?;
            }
            next = chunk.parent;
        }
        // A barrier with nothing behind it is not the one that was meant.
        if self.room == room {
            return Err(Cut::Frozen);
        }
        Ok(Frame { pc: all.entered_at(memory, &self.vm.code).ok_or(Cut::Frozen)?, sp: entry, fp: Addr::NULL })
    }

    /// In a chunk, an interpreted frame's pointers into the stack are counts of words from where they are measured.
    fn chunk(&mut self, frames: &Region) -> Walked<()> {
        let relative = |walker: &Self, base: Addr, at: Addr| Ok(base.words(walker.slot(at, 0)?.0 as isize));
        // A compiled frame's own stack pointer lies above that of an interpreted callee's arguments.
        let (mut sp, mut own_sp) = (frames.start, frames.start);
        while sp + 2 * WORD < frames.end {
            let pc = self.slot(sp, -1)?;
            let caller = if self.vm.code.interpreter.contains(&pc) {
                let fp = relative(self, sp.words(-2), sp.words(-2))?;
                if !(sp..frames.end).contains(&fp) {
                    return Err(Cut::Frozen);
                }
                self.push_interpreted(fp)?;
                if relative(self, fp, fp.words(frame::LOCALS))? + WORD >= frames.end {
                    break;
                }
                (fp.words(frame::CALLER_SP), relative(self, fp, fp.words(frame::SENDER_SP))?)
            } else {
                let Passed::Frame(words) = self.pass(pc, own_sp)? else { return Err(Cut::Frozen) };
                let caller = own_sp + words.wrapping_mul(WORD);
                (caller, caller)
            };
            if caller.0 <= sp {
                return Err(Cut::Frozen);
            }
            (sp, own_sp) = caller;
        }
        Ok(())
    }
}
