//! The stack walker: safe code over [`Memory`]. It runs in the signal handler, so it neither allocates nor waits.
//!
//! A walk has two parts. `top` leads from the interrupted instruction, through `native` code, stubs and `compiled`
//! methods, to the first Java frame that is whole. From there `java` goes from call to call, and `frozen` on through a
//! virtual thread's chunks. Where the way is not certain, the walk ends and says why.

mod cache;
mod compiled;
mod dwarf;
mod frozen;
mod java;
mod native;
mod rule;
mod section;
pub mod sframe;
mod step;
mod top;

pub use cache::{NativeRules, Rules, Sites};
pub use compiled::has_shape;
pub use step::{Shape, Spot, Step};

use crate::arch::Registers;
use crate::hotspot::{Frame, Vm};
use crate::memory::{Addr, Memory, Region};

/// Which native frames a stack shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum NativeFrames {
    /// Those that unwind rules lead to, and the JVM's stubs.
    #[default]
    Rules,
    /// Those that frame pointers lead to, and the JVM's stubs.
    Pointers,
    /// None.
    Hidden,
}

/// What to walk.
#[derive(Debug, Clone, Copy, Default)]
pub struct Settings {
    /// The most frames.
    pub depth: usize,
    #[allow(missing_docs, reason = "see the type")]
    pub native: NativeFrames,
    /// Whether a virtual thread's frames are followed by its carrier's.
    pub carrier: bool,
}

/// Why a stack is not whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    /// It has more frames than the limit.
    Depth,
    /// A native frame has no rule.
    Native,
    /// The frame of the interrupted code could not be told.
    Top,
    /// A return address leads to no code that could have called.
    Caller,
    /// Its older frames are on the heap, which could not be read at the time.
    Frozen,
    /// A method was gone before its name was read.
    Unnamed,
}

type Walked<T> = Result<T, Cut>;

/// One walk.
pub struct Walker<'a, M> {
    memory: &'a M,
    vm: &'a Vm,
    sites: &'a Sites,
    rules: &'a NativeRules,
    settings: Settings,
    /// The `JavaThread`, or null.
    thread: Addr,
    /// The part of the stack in which frames may lie.
    stack: Region,
    /// Whether the collector is known to be kept out until the walk ends.
    may_read_heap: bool,
    steps: &'a mut Vec<u64>,
    room: usize,
    /// The hints that it has left for the next walk.
    hints: usize,
}

/// What all walks in one JVM use.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "see the types")]
pub struct Context<'a, M> {
    pub memory: &'a M,
    pub vm: &'a Vm,
    pub sites: &'a Sites,
    pub rules: &'a NativeRules,
    pub settings: Settings,
}

impl<'a, M: Memory> Walker<'a, M> {
    /// A native thread's stack is taken to end within this distance.
    const LARGEST_NATIVE_STACK: usize = 1 << 30;

    /// A walk of a `JavaThread`, or of another thread if that is null. It adds packed [`Step`]s to `steps`, within their
    /// capacity.
    pub fn new(context: Context<'a, M>, thread: Addr, steps: &'a mut Vec<u64>) -> Self {
        let Context { memory, vm, sites, rules, settings } = context;
        let stack = thread.non_null().and_then(|thread| vm.threads.stack(memory, thread)).unwrap_or_default();
        let room = settings.depth.min(steps.capacity() - steps.len());
        Self { memory, vm, sites, rules, settings, thread, stack, may_read_heap: false, steps, room, hints: 0 }
    }

    /// Walks from any instruction. `is_own` says that the thread is the caller's.
    ///
    /// # Errors
    /// If the stack is not whole. The frames so far are good.
    pub fn walk(mut self, registers: Registers, is_own: bool) -> Walked<()> {
        if self.thread != Addr::NULL {
            self.vm.code.warm(registers.pc);
            self.sites.warm(self.vm.code.bounds.start);
        }
        let sp = registers.sp();
        if !self.stack.contains(&sp) {
            (self.thread, self.stack.end) = (Addr::NULL, Addr(sp.0.saturating_add(Self::LARGEST_NATIVE_STACK)));
        }
        self.stack.start = sp;

        self.top(registers, is_own)?.map_or(Ok(()), |frame| self.java(frame))
    }

    /// Walks the Java frames of a thread that has left Java.
    ///
    /// # Errors
    /// As for [`walk`](Self::walk).
    pub fn walk_java(mut self) -> Walked<()> {
        self.settings.native = NativeFrames::Hidden;
        self.newest_java_frame()?.map_or(Ok(()), |frame| self.java(frame))
    }

    /// Where Java was left, if it was.
    fn newest_java_frame(&mut self) -> Walked<Option<Frame>> {
        let Some(thread) = self.thread.non_null() else { return Ok(None) };
        // Meanwhile the stack holds interpreted frames that are not filled in yet.
        if let Some((pc, caller)) = self.vm.threads.deoptimisation(self.memory, thread) {
            let blob = self.vm.code.find(self.memory, pc).ok_or(Cut::Caller)?;
            return self.push_compiled(&blob, pc, Spot::Any).map(|()| Some(caller));
        }
        Ok(self.vm.threads.anchored(self.memory, thread + self.vm.threads.anchor))
    }

    #[inline(always)]
    fn push(&mut self, step: Step) -> Walked<()> {
        self.push_packed(step.pack())
    }

    #[inline(always)]
    fn push_packed(&mut self, step: u64) -> Walked<()> {
        self.room = self.room.checked_sub(1).ok_or(Cut::Depth)?;
        self.steps.push(step);
        Ok(())
    }

    /// For a frame that is not Java's.
    fn push_native(&mut self, step: Step) -> Walked<()> {
        if self.settings.native == NativeFrames::Hidden { Ok(()) } else { self.push(step) }
    }
}
