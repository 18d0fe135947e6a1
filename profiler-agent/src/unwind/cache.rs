//! What all walks share, so that a known frame costs one look-up. Runs anywhere: no call waits or allocates.

use std::sync::RwLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::rule::Rule;
use super::{dwarf, sframe};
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
    /// Its distance from the blob.
    pub distance: usize,
    pub frame_words: usize,
    /// The low bits of the compile id. They tell whether the blob is still the same.
    pub id: u32,
    /// Whether the frame is known to be whole when a thread is interrupted there.
    pub is_at_rest: bool,
}

/// Sites by their offset in the code cache. Each is one word, so none can be torn.
pub struct Sites([AtomicU64; 1 << Self::BITS]);

impl Sites {
    const BITS: u32 = 14;
    const TAG_BITS: u32 = 31 - Self::BITS;
    const ID_BITS: u32 = 17;
    const FRAME_BITS: u32 = 10;
    const DISTANCE_BITS: u32 = 19;

    /// Knows none.
    #[allow(clippy::new_without_default, reason = "it is made for a static")]
    pub const fn new() -> Self {
        Self([const { AtomicU64::new(0) }; 1 << Self::BITS])
    }

    #[inline(always)]
    pub(super) fn is_same(site: &Site, id: u32) -> bool {
        site.id == id & ((1 << Self::ID_BITS) - 1)
    }

    #[inline(always)]
    fn place(&self, offset: u32) -> (&AtomicU64, u64) {
        let tag = offset >> Self::BITS;
        (&self.0[(offset ^ tag.wrapping_mul(0x9e37)) as usize % self.0.len()], tag.into())
    }

    #[inline(always)]
    pub(super) fn get(&self, offset: u32) -> Option<Site> {
        let (place, tag) = self.place(offset);
        let mut word = place.load(Relaxed);
        let mut take = |bits: u32| {
            let field = word & ((1 << bits) - 1);
            word >>= bits;
            field
        };
        let (frame_words, distance) = (take(Self::FRAME_BITS) as usize, take(Self::DISTANCE_BITS) as usize);
        let site = Site { frame_words, distance, id: take(Self::ID_BITS) as u32, is_at_rest: take(1) != 0 };
        (take(Self::TAG_BITS) == tag && frame_words != 0).then_some(site)
    }

    /// A site of a huge method or frame is not remembered.
    pub(super) fn put(&self, offset: u32, site: Site) {
        let (place, tag) = self.place(offset);
        if site.frame_words >> Self::FRAME_BITS == 0 && site.distance >> Self::DISTANCE_BITS == 0 {
            let fields = [
                (u64::from(site.is_at_rest), 1),
                (u64::from(site.id) & ((1 << Self::ID_BITS) - 1), Self::ID_BITS),
                (site.distance as u64, Self::DISTANCE_BITS),
                (site.frame_words as u64, Self::FRAME_BITS),
            ];
            place.store(fields.into_iter().fold(tag, |word, (field, bits)| word << bits | field), Relaxed);
        }
    }
}
