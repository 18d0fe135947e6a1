//! A `JavaThread`: what it does, and where its newest Java frame is. Runs anywhere.

use super::{Missing, Tables};
use crate::memory::{Addr, Memory, Region, WORD};

/// A frame that is whole, as each is while it calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Frame {
    /// Its return address, or where it was interrupted.
    pub pc: Addr,
    /// Its lowest address.
    pub sp: Addr,
    /// It means something only in the interpreter and the call stub.
    pub fp: Addr,
}

/// Whose code a thread runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JavaState {
    /// Java's, or a leaf call from it. No safepoint can begin.
    InJava,
    /// The JVM's.
    InVm,
    /// A native method's.
    InNative,
    /// It waits inside the JVM.
    Blocked,
}

/// What a thread does, in the words of Datadog's profiler.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Activity {
    #[default]
    Runnable,
    Contended,
    Parked,
    Waiting,
    Sleeping,
    Syscall,
}

/// The layout of threads.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs, reason = "the offsets are named after HotSpot's fields")]
pub struct Threads {
    /// How far into a thread its `JNIEnv` lies. It is 0 until one has been seen.
    pub jni_env: usize,
    pub state: usize,
    pub stack_base: usize,
    pub stack_size: usize,
    pub anchor: usize,
    pub anchor_sp: usize,
    pub anchor_pc: usize,
    pub anchor_fp: usize,
    pub wrapper_anchor: usize,
    pub os_thread: usize,
    pub os_id: usize,
    pub os_state: usize,
    pub object: usize,
    pub virtual_object: Option<usize>,
    pub deoptimising: usize,
    pub deoptimised: usize,
    pub deoptimised_caller: usize,
    pub frame_size: usize,
}

impl Threads {
    pub(super) fn new(tables: &Tables) -> Result<Self, Missing> {
        let state_in_jdk8 = || tables.get("OSThread::_interrupted").map(|next| next.saturating_sub(4));
        Ok(Self {
            jni_env: 0,
            state: tables.get("JavaThread::_thread_state")?,
            stack_base: tables.get("JavaThread::_stack_base|Thread::_stack_base")?,
            stack_size: tables.get("JavaThread::_stack_size|Thread::_stack_size")?,
            anchor: tables.get("JavaThread::_anchor")?,
            anchor_sp: tables.get("JavaFrameAnchor::_last_Java_sp")?,
            anchor_pc: tables.get("JavaFrameAnchor::_last_Java_pc")?,
            anchor_fp: tables.get("JavaFrameAnchor::_last_Java_fp")?,
            wrapper_anchor: tables.get("JavaCallWrapper::_anchor")?,
            os_thread: tables.get("JavaThread::_osthread|Thread::_osthread")?,
            os_id: tables.get("OSThread::_thread_id")?,
            os_state: tables.get("OSThread::_state").or_else(|_| state_in_jdk8())?,
            object: tables.get("JavaThread::_threadObj")?,
            virtual_object: tables.find("JavaThread::_vthread"),
            deoptimising: tables.get("JavaThread::_vframe_array_head")?,
            deoptimised: tables.get("vframeArray::_original")?,
            deoptimised_caller: tables.get("vframeArray::_caller")?,
            frame_size: tables.get("frame")?,
        })
    }

    /// The kernel's id of a thread.
    pub fn os_id(&self, memory: &impl Memory, thread: Addr) -> Option<i32> {
        memory.i32(memory.follow(thread, &[self.os_thread])? + self.os_id)
    }

    /// A thread's stack.
    pub fn stack(&self, memory: &impl Memory, thread: Addr) -> Option<Region> {
        let base = memory.follow(thread, &[self.stack_base])?;
        Some(base - memory.word(thread + self.stack_size)?..base)
    }

    /// A state that is being left counts as the JVM's.
    #[inline]
    pub fn state(&self, memory: &impl Memory, thread: Addr) -> JavaState {
        match memory.i32(thread + self.state) {
            Some(4) => JavaState::InNative,
            Some(8) => JavaState::InJava,
            Some(10) => JavaState::Blocked,
            _ => JavaState::InVm,
        }
    }

    /// What a blocked thread waits for.
    pub fn wait(&self, memory: &impl Memory, thread: Addr) -> Activity {
        match memory.follow(thread, &[self.os_thread]).and_then(|os| memory.i32(os + self.os_state)) {
            Some(3) => Activity::Contended,
            Some(4) => Activity::Parked,
            Some(7) => Activity::Sleeping,
            _ => Activity::Waiting,
        }
    }

    /// Whether a thread has left Java and has Java frames.
    pub fn is_anchored(&self, memory: &impl Memory, thread: Addr) -> bool {
        thread != Addr::NULL && memory.follow(thread, &[self.anchor + self.anchor_sp]).is_some()
    }

    /// The frame that an anchor remembers: the newest Java frame when Java was left. `None` if it is not set.
    pub fn anchored(&self, memory: &impl Memory, anchor: Addr) -> Option<Frame> {
        let sp = memory.follow(anchor, &[self.anchor_sp])?;
        // Most calls leave the return address where they pushed it.
        let pc = memory.follow(anchor, &[self.anchor_pc]).or_else(|| memory.pointer(sp - WORD));
        Some(Frame { pc: pc.unwrap_or_default(), sp, fp: memory.pointer(anchor + self.anchor_fp).unwrap_or_default() })
    }

    /// While a compiled frame is being replaced by interpreted ones: its address, and its caller.
    pub fn deoptimisation(&self, memory: &impl Memory, thread: Addr) -> Option<(Addr, Frame)> {
        let saved = memory.follow(thread, &[self.deoptimising])?;
        // A `frame` begins with `sp` and `pc`, and ends with `fp` and the `sp` from before arguments were moved.
        let (caller, end) = (saved + self.deoptimised_caller, saved + self.deoptimised_caller + self.frame_size);
        let [pc, sp, fp] = [caller.words(1), end.words(-1), end.words(-2)].map(|at| memory.pointer(at));
        Some((memory.pointer((saved + self.deoptimised).words(1))?, Frame { pc: pc?, sp: sp?, fp: fp? }))
    }
}
