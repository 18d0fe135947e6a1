//! Native memory: samples of `malloc` and its kin, and the end of each sampled block.
//!
//! It runs inside any library's call of the allocator, so it uses no thread-local storage and waits for no lock.

mod hooks;

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU8, AtomicU64, AtomicUsize};

use super::capture::{Capture, Stack};
use super::{chance, random};
use crate::counters::Counter;
use crate::libraries::Libraries;
use crate::os::clock::{self, Stamp};
use crate::os::loader::Library;
use crate::os::signals::Unblocked;
use crate::os::{Live, tasks};
use crate::recorder::lanes::Event;
use crate::threads::{self, Slot};
use crate::{arch, lock};

/// The mean number of bytes between samples, or 0 while none are taken.
static INTERVAL: AtomicU64 = AtomicU64::new(0);

/// The bytes until the next sample. Threads share these by hash; distances have no memory, so sharing adds no bias.
static COUNTDOWNS: [Padded<AtomicI64>; 256] = [const { Padded(AtomicI64::new(0)) }; 256];

/// The addresses of the sampled blocks that are not yet freed. A bucket is one cache line.
static BLOCKS: [Padded<[AtomicUsize; 8]>; 1 << 14] = [const { Padded([const { AtomicUsize::new(0) }; 8]) }; 1 << 14];
/// A byte for each bucket, which is 0 if it is empty. It fits in the cache, so that most calls of `free` look no further.
static FILLS: [AtomicU8; 1 << 14] = [const { AtomicU8::new(0) }; 1 << 14];

#[repr(align(64))]
struct Padded<T>(T);

pub fn start(interval: u64) {
    for (bucket, fill) in BLOCKS.iter().zip(&FILLS).filter(|(_, fill)| fill.load(Relaxed) != 0) {
        bucket.0.iter().for_each(|place| place.store(0, Relaxed));
        fill.store(0, Relaxed);
    }
    COUNTDOWNS.iter().for_each(|countdown| countdown.0.store(distance(interval), Relaxed));
    INTERVAL.store(interval.max(1), Relaxed);
}

/// The hooks stay, and only pass calls on.
pub fn stop() {
    INTERVAL.store(0, Relaxed);
}

/// Hooks the libraries that are new, while samples are taken. Not for a hook.
pub fn cover(memory: &Live, libraries: &Libraries) {
    static COVERED: Mutex<((u64, u64), Vec<Library>)> = Mutex::new(((0, 0), Vec::new()));
    /// Two threads must not change one page's protection at once.
    static INSTALLING: Mutex<()> = Mutex::new(());
    if INTERVAL.load(Relaxed) == 0 || lock(&COVERED).0 == libraries.changes {
        return;
    }
    // Installing waits for the loader, which this thread's caller may hold. Then the recorder does it soon.
    let Ok(_installing) = INSTALLING.try_lock() else { return };
    let all: Vec<Library> = libraries.all.iter().map(|(library, _)| library.clone()).collect();
    let (changes, mut covered) = std::mem::replace(&mut *lock(&COVERED), (libraries.changes, all.clone()));
    // A library may have been unloaded, and loaded again just where it was.
    if changes.1 != libraries.changes.1 {
        covered.clear();
    }
    all.iter().filter(|library| !covered.contains(library)).for_each(|library| hooks::install(memory, library));
}

fn distance(interval: u64) -> i64 {
    if interval <= 1 { 0 } else { (-(1.0 - random()).ln() * interval as f64) as i64 }
}

fn spread(value: usize, places: usize) -> usize {
    value.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - places.ilog2())
}

#[inline(always)]
fn allocated(address: usize, size: usize) {
    let interval = INTERVAL.load(Relaxed);
    if interval != 0 && address != 0 {
        let countdown = &COUNTDOWNS[spread(arch::thread_pointer(), COUNTDOWNS.len())].0;
        let left = countdown.load(Relaxed).wrapping_sub(size as i64);
        countdown.store(left, Relaxed);
        if left < 0 {
            sample(countdown, interval, address, size as u64);
        }
    }
}

#[cold]
#[inline(never)]
fn sample(countdown: &AtomicI64, interval: u64, address: usize, size: u64) {
    hooks::keeping_errno(|| {
        countdown.store(distance(interval), Relaxed);
        let Some(slot) = current_slot() else { return Counter::LostThreads.add(1) };
        // A block whose end could not be noticed would look like a leak.
        if !remember(address) {
            return Counter::LostNativeBlocks.add(1);
        }
        let (_faults, registers) = (Unblocked::faults(), arch::current_registers());
        let event = Event::Malloc { address, size, weight: (1.0 / chance(size, interval)) as f32 };
        if !Capture::new(slot, event, Stack::Own(&registers)).commit() {
            forget(address);
        }
    });
}

fn current_slot() -> Option<&'static Slot> {
    Slot::of(tasks::current()).or_else(threads::try_add_current)
}

fn remember(address: usize) -> bool {
    let bucket = spread(address, BLOCKS.len());
    let is_placed = BLOCKS[bucket].0.iter().any(|place| place.compare_exchange(0, address, Relaxed, Relaxed).is_ok());
    FILLS[bucket].fetch_add(is_placed.into(), Relaxed);
    is_placed
}

/// Forgets a block that is about to be freed, and gives the time if it was sampled. Its address cannot come again before.
#[inline(always)]
fn forget(address: usize) -> Option<Stamp> {
    let bucket = spread(address, BLOCKS.len());
    if FILLS[bucket].load(Relaxed) == 0 || address == 0 {
        return None;
    }
    BLOCKS[bucket].0.iter().find(|place| place.load(Relaxed) == address)?.store(0, Relaxed);
    FILLS[bucket].fetch_sub(1, Relaxed);
    Some(clock::stamp())
}

#[cold]
fn note_freed(address: usize, stamp: Stamp) {
    hooks::keeping_errno(|| {
        // A free slot stands for a thread that is not known.
        let (slot, _faults) = (current_slot().unwrap_or(Slot::at(usize::MAX)), Unblocked::faults());
        Capture { stamp, ..Capture::new(slot, Event::Free { address }, Stack::None) }.commit();
    });
}
