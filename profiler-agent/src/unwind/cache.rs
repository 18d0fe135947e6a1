//! What all walks share, so that a known frame costs one look-up. Runs anywhere: no call waits or allocates.

use std::sync::RwLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::rule::Rule;
use super::{Step, dwarf, sframe};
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
    pub fn rule(&self, memory: &impl Memory, pc: Addr) -> Option<Rule> {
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

    /// Whether an address lies in a library.
    pub fn covers(&self, pc: Addr) -> bool {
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
    pub frame_words: usize,
    /// The method's compile id.
    pub id: u32,
    /// Whether the frame is known to be whole when a thread is interrupted there.
    pub is_at_rest: bool,
}

/// Sites by their offset in the code cache. Each is one word, so none can be torn.
///
/// A site is out of date once other code has taken its method's place. To see that here would cost a cache miss for each
/// frame. So each step carries its site's compile id, and whoever reads the steps must check that the method is still
/// that one; if not, it drops the rest of the stack and has the site [forgotten](Self::forget).
pub struct Sites([AtomicU64; 1 << Self::BITS]);

impl Sites {
    const BITS: u32 = 14;
    const FRAME_BITS: u32 = 19;
    const ID_SHIFT: u32 = Self::FRAME_BITS + 1;
    const TAG_SHIFT: u32 = Self::ID_SHIFT + Step::ID_BITS.count_ones();

    /// Knows none.
    #[allow(clippy::new_without_default, reason = "it is made for a static")]
    pub const fn new() -> Self {
        Self([const { AtomicU64::new(0) }; 1 << Self::BITS])
    }

    /// Forgets the site of a step with this offset, which may be one past an interrupted instruction.
    pub fn forget(&self, offset: u32) {
        [offset, offset.wrapping_sub(1)].into_iter().for_each(|offset| self.place(offset).0.store(0, Relaxed));
    }

    #[inline(always)]
    fn place(&self, offset: u32) -> (&AtomicU64, u64) {
        let tag = offset >> Self::BITS;
        (&self.0[(offset ^ tag.wrapping_mul(0x9e37)) as usize % self.0.len()], tag.into())
    }

    #[inline(always)]
    pub(super) fn get(&self, offset: u32) -> Option<Site> {
        let (place, tag) = self.place(offset);
        let word = place.load(Relaxed);
        let (frame_words, id) =
            (word as usize % (1 << Self::FRAME_BITS), (word >> Self::ID_SHIFT) as u32 & Step::ID_BITS);
        (word >> Self::TAG_SHIFT == tag && frame_words != 0).then_some(Site {
            frame_words,
            id,
            is_at_rest: word >> Self::FRAME_BITS & 1 != 0,
        })
    }

    pub(super) fn put(&self, offset: u32, Site { frame_words, id, is_at_rest }: Site) {
        let (place, tag) = self.place(offset);
        if frame_words >> Self::FRAME_BITS == 0 {
            let low = u64::from(is_at_rest) << Self::FRAME_BITS | frame_words as u64;
            place.store(tag << Self::TAG_SHIFT | u64::from(id & Step::ID_BITS) << Self::ID_SHIFT | low, Relaxed);
        }
    }
}
