//! Continuations, on which virtual threads run, and the chunks that hold their frozen frames. Runs anywhere.

use super::{CodeCache, Heap};
use crate::memory::{Addr, Memory, Region, WORD};

/// A `ContinuationEntry` lies at the low end of the frame that entered a continuation. No table describes it. Its first
/// word is for the processor's own use.
mod entry {
    pub const PARENT: usize = 8;
    pub const CONTINUATION: usize = 16;
    pub const FLAGS: usize = 32;
    pub const ARGUMENT_WORDS: usize = 36;
    pub const IS_VIRTUAL_THREAD: i32 = 1;
}

/// Continuations in one thread seldom nest at all.
const MOST_NESTED: usize = 256;

/// The layout of continuations. The offsets come from Java's own fields and from generated code, not from symbols.
#[derive(Debug, Clone, Default)]
pub struct Continuations {
    /// What replaces the return address into a frame that is still frozen.
    pub return_barrier: Addr,
    /// `JavaThread::_cont_entry`.
    pub newest_entry: usize,
    /// The address of `Method::_code` of `Continuation.enterSpecial`.
    pub entering_code: Addr,
    /// `Continuation.tail`.
    pub tail: usize,
    /// `StackChunk.parent`.
    pub parent: usize,
    /// `StackChunk.size`.
    pub size: usize,
    /// `StackChunk.sp`.
    pub sp: usize,
    /// `StackChunk.bottom`, or `argsize` in the first updates of JDK 21.
    pub bottom: usize,
    /// Whether it is `argsize`.
    pub bottom_counts_back: bool,
    /// The size of a `StackChunk` without its stack.
    pub stack: usize,
}

/// One chunk.
#[derive(Debug, Clone)]
pub struct Chunk {
    /// Its frames, which may be none.
    pub frames: Region,
    /// The chunk with their callers, or null.
    pub parent: Addr,
}

impl Continuations {
    /// Whether a thread runs in a continuation.
    #[inline]
    pub fn is_inside(&self, memory: &impl Memory, thread: Addr) -> bool {
        memory.follow(thread, &[self.newest_entry]).is_some()
    }

    /// The entry of the continuation to which a frame belongs. A nested one that is just being entered or left is
    /// the thread's newest, but lies below the frame.
    pub fn entry_above(&self, memory: &impl Memory, thread: Addr, sp: Addr) -> Option<Addr> {
        let newest = memory.follow(thread, &[self.newest_entry]);
        let entries = std::iter::successors(newest, |entry| memory.follow(*entry, &[entry::PARENT]));
        entries.take(MOST_NESTED).find(|entry| *entry >= sp)
    }

    /// Whether a frame that returns to the barrier with this stack pointer is the lowest of that entry. Only its
    /// stack arguments and padding may lie between.
    pub fn borders(&self, memory: &impl Memory, entry: Addr, sp: Addr) -> bool {
        let arguments = memory.i32(entry + entry::ARGUMENT_WORDS).and_then(|words| usize::try_from(words).ok());
        arguments.is_some_and(|words| entry - sp <= (words + 4) * WORD)
    }

    /// Whether an entry is a virtual thread's.
    pub fn is_virtual_thread(&self, memory: &impl Memory, entry: Addr) -> bool {
        memory.i32(entry + entry::FLAGS).is_some_and(|flags| flags & entry::IS_VIRTUAL_THREAD != 0)
    }

    /// An address in the code that has an entry in its frame.
    pub fn entered_at(&self, memory: &impl Memory, code: &CodeCache) -> Option<Addr> {
        Some(code.code.read(memory, memory.follow(self.entering_code, &[0])?)? + 1)
    }

    /// The newest chunk of an entry's continuation.
    pub fn tail(&self, memory: &impl Memory, heap: &Heap, entry: Addr) -> Option<Addr> {
        heap.reference(memory, memory.follow(entry, &[entry::CONTINUATION])? + self.tail)
    }

    /// Reads a `StackChunk`.
    pub fn chunk(&self, memory: &impl Memory, heap: &Heap, chunk: Addr) -> Option<Chunk> {
        let [size, sp, bottom] = [self.size, self.sp, self.bottom].map(|at| Some(memory.i32(chunk + at)? as isize));
        let (size, sp) = (size?, sp?);
        let bottom = if self.bottom_counts_back { size - bottom? } else { bottom? };
        let stack = chunk + self.stack;
        let frames = stack.words(sp)..stack.words(bottom);
        let parent = heap.reference(memory, chunk + self.parent)?;
        ((0..=size).contains(&sp) && (0..=size).contains(&bottom)).then_some(Chunk { frames, parent })
    }
}
