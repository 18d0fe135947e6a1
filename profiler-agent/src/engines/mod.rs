//! The sources of events. Each notices one kind of thing, and hands it to [`capture`].

pub mod capture;
pub mod cpu;
pub mod heap;
pub mod locks;
pub mod malloc;
pub mod mounts;
pub mod names;
pub mod scope;
pub mod wall;

use crate::arch::Registers;
use crate::os::signals::{Origin, Sampler};

/// Both sampling signals.
pub struct Signals;

impl Sampler for Signals {
    fn sample(origin: Origin, registers: Option<&Registers>) -> bool {
        match origin {
            Origin::Timer(token, expiries) => cpu::on_timer(token, expiries, registers),
            Origin::Descriptor(descriptor) => cpu::on_perf(descriptor, registers),
            Origin::Sent(token) => wall::on_signal(token, registers),
        }
    }
}

/// The chance that something of this size is sampled, when samples fall at random with this mean distance.
fn chance(size: u64, interval: u64) -> f64 {
    if interval <= 1 || size == 0 { 1.0 } else { -(-(size as f64) / interval as f64).exp_m1() }
}

/// A number from 0 up to 1. It needs no state of the thread's, which a hook may not touch.
fn random() -> f64 {
    use std::sync::atomic::{AtomicU64, Ordering};
    static SEED: AtomicU64 = AtomicU64::new(0);
    fastrand::Rng::with_seed(SEED.fetch_add(0x9e37_79b9_7f4a_7c15, Ordering::Relaxed) ^ crate::arch::counter()).f64()
}
