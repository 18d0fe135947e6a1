//! Time stamps that are cheap to take, and CPU clocks. Runs anywhere.
#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::time::Duration;

use crate::arch;

/// A reading of the processor's counter where the kernel trusts it, and else of the monotonic clock.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp(pub u64);

/// A stamp and the nanoseconds at the same moment, if the counter is used.
static ORIGIN: OnceLock<(Stamp, u64)> = OnceLock::new();

/// Chooses the counter, before the first stamp. Not for the signal handler.
pub fn choose() {
    let usable = std::fs::read_to_string("/sys/devices/system/clocksource/clocksource0/available_clocksource");
    if usable.is_ok_and(|names| names.split_whitespace().any(|name| name == "tsc")) {
        ORIGIN.get_or_init(both);
    }
}

/// The pair that was read closest together, of a few.
fn both() -> (Stamp, u64) {
    let tries = [(); 3].map(|()| (arch::counter(), nanos(), arch::counter()));
    let (before, nanos, after) =
        tries.into_iter().min_by_key(|(before, _, after)| after.wrapping_sub(*before)).unwrap_or_default();
    (Stamp(before.midpoint(after)), nanos)
}

/// The time.
#[inline]
pub fn stamp() -> Stamp {
    Stamp(if ORIGIN.get().is_some() { arch::counter() } else { nanos() })
}

/// Turns recent stamps into the monotonic clock's nanoseconds.
#[derive(Debug, Clone, Copy)]
pub struct Scale {
    stamp: Stamp,
    nanos: u64,
    nanos_per_stamp: f64,
}

impl Scale {
    /// As of now.
    pub fn now() -> Self {
        let Some(origin) = ORIGIN.get() else { return Self { stamp: Stamp(0), nanos: 0, nanos_per_stamp: 1.0 } };
        let (stamp, nanos) = both();
        Self {
            stamp,
            nanos,
            nanos_per_stamp: (nanos - origin.1) as f64 / stamp.0.wrapping_sub(origin.0.0).max(1) as f64,
        }
    }

    /// The time of a stamp.
    pub fn nanos(&self, stamp: Stamp) -> i64 {
        self.nanos.cast_signed()
            + (stamp.0.wrapping_sub(self.stamp.0).cast_signed() as f64 * self.nanos_per_stamp) as i64
    }

    /// How far the stamps move in a span.
    pub fn stamps(&self, span: Duration) -> u64 {
        (span.as_nanos() as f64 / self.nanos_per_stamp) as u64
    }
}

/// The monotonic clock, as `System.nanoTime` reads it.
pub fn nanos() -> u64 {
    read(libc::CLOCK_MONOTONIC).unwrap_or_default()
}

/// The CPU time of the calling thread.
#[inline]
pub fn own_cpu() -> u64 {
    read(libc::CLOCK_THREAD_CPUTIME_ID).unwrap_or_default()
}

/// The CPU time of the process.
pub fn process_cpu() -> u64 {
    read(libc::CLOCK_PROCESS_CPUTIME_ID).unwrap_or_default()
}

/// The CPU time of a thread, or `None` if it has ended.
pub fn thread_cpu(thread: i32) -> Option<u64> {
    read(of_thread(thread))
}

/// The kernel's id for a thread's CPU clock.
pub(super) fn of_thread(thread: i32) -> libc::clockid_t {
    !thread << 3 | 6
}

#[inline]
fn read(clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only `time`.
    let status = unsafe { libc::clock_gettime(clock, &raw mut time) };
    (status == 0).then(|| (time.tv_sec as u64).wrapping_mul(1_000_000_000).wrapping_add(time.tv_nsec as u64))
}

/// The time in UTC, as `20270102-153000`. Not for the signal handler.
pub fn utc_time() -> String {
    // SAFETY: all zeros are a valid `tm`, which the call fills in.
    let time = unsafe {
        let (now, mut time) = (libc::time(std::ptr::null_mut()), std::mem::zeroed::<libc::tm>());
        libc::gmtime_r(&raw const now, &raw mut time);
        time
    };
    let (year, month) = (time.tm_year + 1900, time.tm_mon + 1);
    format!("{year}{month:02}{:02}-{:02}{:02}{:02}", time.tm_mday, time.tm_hour, time.tm_min, time.tm_sec)
}
