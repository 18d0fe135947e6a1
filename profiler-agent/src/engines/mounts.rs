//! Carries a virtual thread's state from carrier to carrier. Runs in JVMTI callbacks.
//!
//! That slows each mount, so it begins only when it is needed: for locks, for the first scope on a virtual thread, and
//! for names under a collector whose heap cannot be read.

use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{LazyLock, Mutex, Once};

use foldhash::HashMap;

use super::{locks, scope};
use crate::agent::Agent;
use crate::hotspot::Collector;
use crate::jvmti::{Callback, Object};
use crate::os::clock::Stamp;
use crate::threads::NAME_BYTES;
use crate::{complain, lock};

/// A [`Strand`](crate::threads::Slot::strand) that is on no carrier.
#[derive(Clone, Copy, Default, PartialEq)]
struct Resting {
    scope: u32,
    blocked_since: u64,
    parked_since: u64,
}

/// By thread id. Only threads that have something to carry are here.
static RESTING: LazyLock<[Mutex<HashMap<u64, Resting>>; 64]> =
    LazyLock::new(|| std::array::from_fn(|_| Mutex::default()));

fn shard(id: u64) -> &'static Mutex<HashMap<u64, Resting>> {
    &RESTING[id as usize % RESTING.len()]
}

/// Follows mounts from now on, where there are any.
#[inline]
pub fn follow(agent: &Agent) {
    static FOLLOWING: Once = Once::new();
    FOLLOWING.call_once(|| {
        if let Some(Err(error)) = agent.vm.continuations.as_ref().map(|_| agent.jvmti.notify_mounts()) {
            complain(format_args!("virtual threads cannot be followed: {error}"));
        }
    });
}

pub fn on_mount(callback: &Callback<'_>, thread: Object<'_>) {
    let Callback { agent, jni, slot } = *callback;
    let id = agent.ids.thread_id(jni, thread) as u64;
    if agent.vm.heap.collector == Collector::Concurrent {
        let mut name = [0; NAME_BYTES];
        agent.ids.thread_name(jni, thread, &mut name);
        slot.mounted_name
            .iter()
            .zip(name.as_chunks().0)
            .for_each(|(to, from)| to.store(u64::from_le_bytes(*from), Relaxed));
    }
    slot.mounted.store(id, Release);
    let Some(resting) = lock(shard(id)).remove(&id) else { return };
    scope::resume(resting.scope);
    slot.strand.scope.store(resting.scope, Release);
    slot.strand.blocked_since.store(resting.blocked_since, Relaxed);
    if locks::is_long(Stamp(resting.parked_since)) {
        locks::on_unparked(callback, thread, Stamp(resting.parked_since), false, 0);
    }
}

pub fn on_unmount(callback: &Callback<'_>, thread: Object<'_>) {
    let Callback { agent, jni, slot } = *callback;
    let parked_since = locks::begin().filter(|_| agent.ids.awaited_lock(jni, thread).is_some()).unwrap_or_default().0;
    let (scope, blocked_since) = (slot.strand.scope.swap(0, Relaxed), slot.strand.blocked_since.swap(0, Relaxed));
    slot.mounted.store(0, Release);
    let resting = Resting { scope, blocked_since, parked_since };
    if resting != Resting::default() {
        scope::pause(scope);
        let id = agent.ids.thread_id(jni, thread) as u64;
        lock(shard(id)).insert(id, resting);
    }
}

/// The last unmount may come before this or after.
pub fn on_end(callback: &Callback<'_>, thread: Object<'_>) {
    let id = callback.agent.ids.thread_id(callback.jni, thread) as u64;
    scope::abandon(lock(shard(id)).remove(&id).unwrap_or_default().scope);
    scope::abandon(callback.slot.strand.scope.swap(0, Relaxed));
}
