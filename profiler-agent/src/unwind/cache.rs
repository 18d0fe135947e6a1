//! What all walks share, so that a known frame costs one look-up. Runs anywhere: no call waits or allocates.

use std::sync::RwLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::rule::Rule;
use super::{dwarf, sframe};
use crate::arch;
use crate::hotspot::{Blob, BlobKind, CodeCache};
use crate::memory::{Addr, Memory, Region};

/// Where a library's unwind rules are.
#[derive(Debug, Clone)]
pub enum Rules {
    /// Its `.eh_frame_hdr`.
    Dwarf(Region),
    /// From its `.sframe`.
    Table(std::sync::Arc<sframe::Table>),
    /// It has none.
    Missing,
}

/// The rules of the loaded libraries, with those that were used last.
pub struct NativeRules {
    libraries: RwLock<Vec<(Region, Rules)>>,
    /// The rule, and the address mixed with it: a pair that two threads have torn fits no address.
    recent: [[AtomicU64; 2]; 1 << Self::BITS],
}

impl NativeRules {
    const BITS: u32 = 13;

    /// Knows no library.
    #[allow(clippy::new_without_default, reason = "it is made for a static")]
    pub const fn new() -> Self {
        Self {
            libraries: RwLock::new(Vec::new()),
            recent: [const { [const { AtomicU64::new(0) }; 2] }; 1 << Self::BITS],
        }
    }

    /// Replaces the list, which is sorted. Not for the signal handler.
    pub fn set_libraries(&self, mut libraries: Vec<(Region, Rules)>, has_lost_one: bool) {
        if let Ok(mut old) = self.libraries.write() {
            std::mem::swap(&mut *old, &mut libraries);
        }
        if has_lost_one {
            self.recent.iter().for_each(|[rule, _]| rule.store(0, Relaxed));
        }
    }

    /// The rule for an address within an instruction.
    #[inline]
    pub(super) fn rule(&self, memory: &impl Memory, pc: Addr) -> Option<Rule> {
        let key = pc.0 as u64;
        let [rule, check] = &self.recent[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - Self::BITS)) as usize];
        let known = rule.load(Relaxed);
        if known ^ check.load(Relaxed) == key {
            return Rule::unpack(known);
        }
        let found = self.with_library(pc, |bounds, rules| match rules {
            Rules::Dwarf(header) => dwarf::rule(memory, header, bounds.end, pc),
            Rules::Table(table) => sframe::rule(table, pc),
            Rules::Missing => None,
        })?;
        rule.store(found.pack(), Relaxed);
        check.store(found.pack() ^ key, Relaxed);
        Some(found)
    }

    /// What `.eh_frame` says of the function around an address. It is not remembered.
    pub(super) fn function<'a, M: Memory>(&self, memory: &'a M, pc: Addr) -> Option<dwarf::Function<'a, M>> {
        self.with_library(pc, |bounds, rules| match rules {
            Rules::Dwarf(header) => dwarf::Function::find(memory, header, bounds.end, pc),
            Rules::Table(_) | Rules::Missing => None,
        })
    }

    /// Whether an address lies in a library.
    pub(super) fn covers(&self, pc: Addr) -> bool {
        self.with_library(pc, |_, _| Some(())).is_some()
    }

    fn with_library<T>(&self, pc: Addr, work: impl FnOnce(&Region, &Rules) -> Option<T>) -> Option<T> {
        let libraries = self.libraries.try_read().ok()?;
        let (bounds, rules) = libraries.get(libraries.partition_point(|(bounds, _)| bounds.end <= pc))?;
        bounds.contains(&pc).then(|| work(bounds, rules))?
    }
}

/// What is remembered of an address in a compiled method.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Site {
    /// Its distance from the blob.
    pub distance: usize,
    pub frame_words: usize,
    /// The method's compile id, of which only the low bits are kept.
    pub id: u32,
    /// Whether the frame is taken to be whole there. If not, nothing may be presumed: it has been wrong, or this is a wrapper.
    pub is_at_rest: bool,
}

/// Sites by their offset in the code cache. Each is one word, so none can be torn.
///
/// A site holds while its blob has the same compile id. But a freed blob's header can outlast its code, so whoever reads
/// the steps must also check that the blob is alive; if not, it drops the rest and has the site [forgotten](Self::forget).
pub struct Sites {
    table: [AtomicU64; 1 << Self::BITS],
    /// What the latest walks read, as hints: for each frame, its offset and that of its compile id.
    trail: [AtomicU64; Self::TRAIL],
    trail_len: AtomicUsize,
}

impl Sites {
    /// The handler finds the table out of the cache, so a larger one costs more in misses than it saves.
    const BITS: u32 = 12;
    const TRAIL: usize = 128;
    /// The bits of the frame's size, the distance, the id and the flag. The rest of the offset has the top 19.
    const WIDTHS: [u32; 4] = [10, 19, 15, 1];

    /// Knows none.
    #[allow(clippy::new_without_default, reason = "it is made for a static")]
    pub const fn new() -> Self {
        Self {
            table: [const { AtomicU64::new(0) }; _],
            trail: [const { AtomicU64::new(0) }; _],
            trail_len: AtomicUsize::new(0),
        }
    }

    /// Asks at once for what the last walk read, as the next mostly has the same frames. Each frame would else wait for
    /// memory before the next can be found.
    #[inline]
    pub(super) fn warm(&self, code_start: Addr) {
        for hint in self.trail.iter().take(self.trail_len.load(Relaxed)).map(|hint| hint.load(Relaxed)) {
            arch::prefetch(Addr(std::ptr::from_ref(self.place(hint as u32).0).addr()));
            arch::prefetch(code_start + (hint >> 32) as usize);
        }
    }

    /// Leaves the hint of a walk's `nth` compiled frame.
    #[inline(always)]
    pub(super) fn leave_hint(&self, nth: usize, offset: u32, id_offset: u32) {
        if let Some(hint) = self.trail.get(nth) {
            hint.store(u64::from(id_offset) << 32 | u64::from(offset), Relaxed);
            self.trail_len.store(nth + 1, Relaxed);
        }
    }

    /// Forgets the site of a step with this offset, which may be one past an interrupted instruction.
    pub fn forget(&self, offset: u32) {
        [offset, offset.wrapping_sub(1)].into_iter().for_each(|offset| self.place(offset).0.store(0, Relaxed));
    }

    #[inline(always)]
    fn place(&self, offset: u32) -> (&AtomicU64, u64) {
        let tag = offset >> Self::BITS;
        (&self.table[(offset ^ tag.wrapping_mul(0x9e37)) as usize % self.table.len()], tag.into())
    }

    /// `id_at` gives the compile id of the blob that lies so far before the address. The result has all of that id.
    #[inline(always)]
    pub(super) fn get(&self, offset: u32, id_at: impl FnOnce(usize) -> Option<u32>) -> Option<Site> {
        let (place, tag) = self.place(offset);
        let mut word = place.load(Relaxed);
        let [frame_words, distance, low_id, is_at_rest] = Self::WIDTHS.map(|bits| {
            let field = word % (1 << bits);
            word >>= bits;
            field as usize
        });
        (word == tag && frame_words != 0).then_some(())?;
        let id = id_at(distance).filter(|id| *id as usize % (1 << Self::WIDTHS[2]) == low_id)?;
        Some(Site { distance, frame_words, id, is_at_rest: is_at_rest != 0 })
    }

    /// A site of a huge method or frame is not remembered.
    pub fn put(&self, code: &CodeCache, blob: &Blob, pc: Addr, is_at_rest: bool) {
        let BlobKind::Method(id) = blob.kind else { return };
        let (place, tag) = self.place(code.offset(pc));
        let fields = [blob.frame_words, pc - blob.start, id as usize % (1 << Self::WIDTHS[2]), is_at_rest.into()]
            .into_iter()
            .zip(Self::WIDTHS);
        let word = fields
            .rev()
            .try_fold(tag, |word, (field, bits)| (field >> bits == 0).then_some(word << bits | field as u64));
        place.store(word.unwrap_or(0), Relaxed);
    }
}
