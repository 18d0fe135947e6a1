//! What a thread's own handlers and callbacks need. Slots are never freed, so a late signal finds memory. Runs anywhere.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64, AtomicUsize};

use crate::memory::Addr;

/// The most threads that are followed at once.
pub(super) const MOST_THREADS: usize = 1 << 15;
/// The most bytes that a sample keeps of a virtual thread's name.
pub const NAME_BYTES: usize = 96;

/// It is all zeros, so that only the slots in use take memory.
static SLOTS: [Slot; MOST_THREADS] = [const { Slot::new() }; MOST_THREADS];
/// Apart from the slots, to be searched quickly.
static OS_IDS: [AtomicI32; MOST_THREADS] = [const { AtomicI32::new(0) }; MOST_THREADS];
static USED: AtomicUsize = AtomicUsize::new(0);

/// One thread of the operating system.
#[repr(align(64))]
pub struct Slot {
    /// A number that no other thread has had, or 0 while the slot is free.
    serial: AtomicU32,
    java: AtomicUsize,
    /// Whether its perf event still has its first, random period.
    pub is_first_period: AtomicBool,
    /// The CPU time at which its next sample is due.
    pub cpu_due: AtomicU64,
    /// The wall-clock ticks for which it has been signalled and has not yet answered.
    pub wall_owed: AtomicU32,
    /// The state of the Java thread that runs on it.
    pub strand: Strand,
    /// A scope's node that is kept for the next.
    pub spare_scope: AtomicU32,
    /// The virtual thread on it, or 0. It is kept only while mounts are followed.
    pub mounted: AtomicU64,
    /// That thread's name, in UTF-8 and padded with zeros. It is kept only where the heap cannot be read.
    pub mounted_name: [AtomicU64; NAME_BYTES / 8],
}

/// What a virtual thread takes along from carrier to carrier. Zero means none.
pub struct Strand {
    /// Its innermost scope.
    pub scope: AtomicU32,
    /// When it began to wait for a monitor.
    pub blocked_since: AtomicU64,
}

impl Slot {
    const fn new() -> Self {
        Self {
            serial: AtomicU32::new(0),
            java: AtomicUsize::new(0),
            is_first_period: AtomicBool::new(false),
            cpu_due: AtomicU64::new(0),
            wall_owed: AtomicU32::new(0),
            strand: Strand { scope: AtomicU32::new(0), blocked_since: AtomicU64::new(0) },
            spare_scope: AtomicU32::new(0),
            mounted: AtomicU64::new(0),
            mounted_name: [const { AtomicU64::new(0) }; NAME_BYTES / 8],
        }
    }

    pub fn at(index: usize) -> &'static Self {
        &SLOTS[index % MOST_THREADS]
    }

    /// The slot of a thread, if it has one.
    pub fn of(os_id: i32) -> Option<&'static Self> {
        OS_IDS.iter().take(USED.load(Relaxed)).position(|own| own.load(Acquire) == os_id).map(Self::at)
    }

    /// The slots in use, with their threads' ids.
    pub fn all() -> impl Iterator<Item = (&'static Self, i32)> {
        SLOTS.iter().zip(OS_IDS.iter().map(|id| id.load(Acquire))).take(USED.load(Relaxed)).filter(|(_, id)| *id != 0)
    }

    /// The slot that a signal's [`token`](Self::token) names, unless it has changed hands or the signal is another's.
    pub fn with_token(token: u64) -> Option<&'static Self> {
        let slot = Self::at((token ^ Self::cookie()) as usize);
        (slot.token() == token && slot.serial() != 0).then_some(slot)
    }

    /// The value for a signal to this thread.
    pub fn token(&self) -> u64 {
        (u64::from(self.serial()) << 32 | self.index() as u64) ^ Self::cookie()
    }

    /// Differs between two copies of the agent in one process.
    fn cookie() -> u64 {
        (SLOTS.as_ptr().addr() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32)
    }

    pub fn index(&self) -> usize {
        (std::ptr::from_ref(self).addr() - SLOTS.as_ptr().addr()) / size_of::<Self>()
    }

    pub fn serial(&self) -> u32 {
        self.serial.load(Acquire)
    }

    /// Its `JavaThread`, or null.
    pub fn java(&self) -> Addr {
        Addr(self.java.load(Relaxed))
    }

    pub(super) fn set_java(&self, thread: Addr) {
        self.java.store(thread.0, Relaxed);
    }

    /// Gives it to a thread, or frees it with two zeros.
    pub(super) fn assign(&self, os_id: i32, serial: u32) {
        self.set_java(Addr::NULL);
        [&self.mounted, &self.strand.blocked_since].iter().for_each(|word| word.store(0, Relaxed));
        self.wall_owed.store(0, Relaxed);
        self.serial.store(serial, Release);
        USED.fetch_max(self.index() + 1, Relaxed);
        OS_IDS[self.index()].store(os_id, Release);
    }
}
