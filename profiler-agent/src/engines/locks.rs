//! Waits for monitors and for the locks of `java.util.concurrent`. Runs in JVMTI callbacks and in `Unsafe.park`.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::{capture, mounts};
use crate::jvmti::{Callback, Event as Notice, Object, park};
use crate::os::clock::{self, Stamp};
use crate::recorder::lanes::Event;

/// One more than the shortest wait that is recorded, in stamps; 0 while none is.
static THRESHOLD: AtomicU64 = AtomicU64::new(0);

const NOTICES: [Notice; 2] = [Notice::MonitorContendedEnter, Notice::MonitorContendedEntered];

pub fn start(callback: &Callback<'_>, threshold: Duration) -> Result<(), String> {
    park::intercept(callback).ok_or("`lock`: Unsafe.park cannot be intercepted")?;
    mounts::follow(callback.agent);
    THRESHOLD.store(clock::Scale::now().stamps(threshold) + 1, Relaxed);
    let notified = NOTICES.into_iter().try_for_each(|notice| callback.agent.jvmti.notify(notice, true));
    notified.map_err(|error| format!("monitors cannot be watched: {error}"))
}

pub fn stop(callback: &Callback<'_>) {
    if THRESHOLD.swap(0, Relaxed) != 0 {
        NOTICES.into_iter().for_each(|notice| _ = callback.agent.jvmti.notify(notice, false));
    }
}

/// The start of a wait, if waits are recorded.
#[inline]
pub fn begin() -> Option<Stamp> {
    (THRESHOLD.load(Relaxed) != 0 && capture::settings().is_some()).then(clock::stamp)
}

/// Whether a wait that ends now is to be recorded.
#[inline]
pub fn is_long(since: Stamp) -> bool {
    since != Stamp(0) && begin().is_some_and(|now| now.0.saturating_sub(since.0) + 1 >= THRESHOLD.load(Relaxed))
}

pub fn on_contended(callback: &Callback<'_>) {
    callback.slot.strand.blocked_since.store(begin().unwrap_or_default().0, Relaxed);
}

pub fn on_entered(callback: &Callback<'_>, monitor: Object<'_>) {
    let since = Stamp(callback.slot.strand.blocked_since.swap(0, Relaxed));
    if is_long(since) {
        callback.capture_with_class(Event::Monitor { since }, callback.jni.class_of(monitor));
    }
}

/// After a long park. A thread that waits for work, on a condition or a future, does not wait for a lock.
pub fn on_unparked(callback: &Callback<'_>, thread: Object<'_>, since: Stamp, is_absolute: bool, time: i64) {
    if let Some(lock) = callback.agent.ids.awaited_lock(callback.jni, thread) {
        callback.capture_with_class(Event::Park { since, is_absolute, time }, callback.jni.class_of(lock));
    }
}
