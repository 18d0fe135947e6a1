//! The process's threads: who they are, and their CPU timers. Not for the signal handler.
//!
//! JVMTI reports Java threads at once. The collector's, the compilers' and those of native libraries are found in `/proc`.

mod slot;

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock, Mutex};

use foldhash::{HashMap, HashSet};

pub use slot::{NAME_BYTES, Slot};

use crate::counters::Counter;
use crate::engines::cpu::{self, Armed};
use crate::engines::scope;
use crate::lock;
use crate::memory::Addr;
use crate::os::tasks;

/// Who a thread is.
#[derive(Debug, Clone, Default)]
pub struct Identity {
    pub os_id: i32,
    pub name: String,
    /// `None` unless it is a Java thread.
    pub java_id: Option<i64>,
    pub group: Option<String>,
}

struct Entry {
    slot: &'static Slot,
    timer: Option<Armed>,
}

#[derive(Default)]
struct Registry {
    living: HashMap<i32, Entry>,
    /// By serial number. A thread that has ended stays until its samples are written.
    identities: HashMap<u32, (Arc<Identity>, &'static Slot)>,
    ended: VecDeque<u32>,
    free: Vec<&'static Slot>,
    last_serial: u32,
    /// How CPU time is sampled, if it is.
    plan: Option<cpu::Plan>,
    is_recording: bool,
}

static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(Mutex::default);

/// How many ended threads keep their names while the file is stuck.
const MOST_ENDED: usize = 1 << 16;

/// Follows a Java thread from now on.
pub fn add_java(identity: Identity, thread: Addr) -> Option<&'static Slot> {
    let mut registry = lock(&REGISTRY);
    let os_id = identity.os_id;
    // It may have been found as a native thread before, or be the second with this id.
    if registry.living.get(&os_id).is_some_and(|entry| entry.slot.java() != thread) {
        registry.remove(os_id);
    }
    let slot = registry.living.get(&os_id).map(|entry| entry.slot).or_else(|| registry.add(identity))?;
    slot.set_java(thread);
    Some(slot)
}

/// Follows the calling thread, which is not Java's, unless that would mean waiting.
pub fn try_add_current() -> Option<&'static Slot> {
    REGISTRY.try_lock().ok()?.add_native(tasks::current())
}

pub fn remove(os_id: i32) {
    lock(&REGISTRY).remove(os_id);
}

/// Catches up with threads that came and went unreported. Unless `is_thorough`, only a changed count is noticed.
pub fn scan(is_thorough: bool) {
    let known: HashSet<i32> = {
        let registry = lock(&REGISTRY);
        if !is_thorough && tasks::count() == Some(registry.living.len()) {
            return;
        }
        registry.living.keys().copied().collect()
    };
    let Some(present) = tasks::all().map(HashSet::from_iter) else { return };
    for &os_id in known.symmetric_difference(&present) {
        let mut registry = lock(&REGISTRY);
        if present.contains(&os_id) {
            registry.add_native(os_id);
        // A listing can skip threads while others end.
        } else if crate::os::clock::thread_cpu(os_id).is_none() {
            registry.remove(os_id);
        }
    }
}

/// Who had this serial number, and its slot if it still lives.
pub fn identity(serial: u32) -> Option<(Arc<Identity>, Option<&'static Slot>)> {
    let (identity, slot) = lock(&REGISTRY).identities.get(&serial).cloned()?;
    Some((identity, Some(slot).filter(|slot| slot.serial() == serial)))
}

/// How many threads have ended and are not yet forgotten.
pub fn ended() -> usize {
    lock(&REGISTRY).ended.len()
}

/// Forgets the threads that ended first, and gives their serial numbers.
pub fn forget(count: usize) -> Vec<u32> {
    let mut registry = lock(&REGISTRY);
    Counter::ThreadBytes.set(
        ((registry.living.len() + registry.free.len()) * size_of::<Slot>() + registry.identities.len() * 200) as u64,
    );
    (0..count).map_while(|_| registry.forget_one()).collect()
}

/// While a recording runs, ended threads keep their names.
pub fn set_recording(is_recording: bool) {
    lock(&REGISTRY).is_recording = is_recording;
    forget(usize::MAX);
}

/// Changes how all threads' CPU time is sampled, or stops that.
pub fn set_plan(plan: Option<cpu::Plan>) {
    let threads: Vec<i32> = {
        let mut registry = lock(&REGISTRY);
        registry.plan = plan;
        registry.living.keys().copied().collect()
    };
    // One at a time, so that a thread that starts meanwhile need not wait for all.
    for os_id in threads {
        lock(&REGISTRY).arm(os_id);
    }
}

impl Registry {
    fn add_native(&mut self, os_id: i32) -> Option<&'static Slot> {
        let known = self.living.get(&os_id).map(|entry| entry.slot);
        known.or_else(|| self.add(Identity { os_id, name: tasks::name(os_id)?, ..Identity::default() }))
    }

    fn add(&mut self, identity: Identity) -> Option<&'static Slot> {
        let unused = || Some(self.living.len()).filter(|next| *next < slot::MOST_THREADS).map(Slot::at);
        let Some(slot) = self.free.pop().or_else(unused) else {
            Counter::LostThreads.add(1);
            return None;
        };
        let os_id = identity.os_id;
        self.last_serial = self.last_serial.checked_add(1).unwrap_or(1);
        slot.assign(os_id, self.last_serial);
        self.identities.insert(self.last_serial, (Arc::new(identity), slot));
        self.living.insert(os_id, Entry { slot, timer: None });
        self.arm(os_id);
        Some(slot)
    }

    fn arm(&mut self, os_id: i32) {
        if let Some(entry) = self.living.get_mut(&os_id) {
            entry.timer = None;
            entry.timer = self.plan.and_then(|plan| plan.arm(entry.slot, os_id));
        }
    }

    fn remove(&mut self, os_id: i32) {
        let Some(Entry { slot, timer }) = self.living.remove(&os_id) else { return };
        drop(timer);
        scope::abandon(slot.strand.scope.swap(0, std::sync::atomic::Ordering::Relaxed));
        self.ended.push_back(slot.serial());
        slot.assign(0, 0);
        self.free.push(slot);
        if !self.is_recording || self.ended.len() > MOST_ENDED {
            self.forget_one();
        }
    }

    fn forget_one(&mut self) -> Option<u32> {
        self.ended.pop_front().inspect(|serial| _ = self.identities.remove(serial))
    }
}
