//! Allocations on the Java heap, from JVMTI's sampling. Runs in JVMTI callbacks.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::capture::{self, Capture, Stack};
use super::{chance, random};
use crate::agent::Agent;
use crate::jvmti::{Callback, Event as Notice, Jni, Object, Weak};
use crate::lock;
use crate::options::HeapSampling;
use crate::os::clock::{self, Stamp};
use crate::recorder::lanes::Event;

static SAMPLER: Mutex<Option<Sampler>> = Mutex::new(None);
/// References that the recorder is done with. Only a Java thread can delete them.
static DISCARDED: Mutex<Vec<Weak>> = Mutex::new(Vec::new());
/// The bits of the share of samples that the table of live objects still has room for.
static LIVE_SHARE: AtomicU64 = AtomicU64::new(0);
/// The count of collections when the heap's use was last reported.
static REPORTED_AT: AtomicU32 = AtomicU32::new(0);

/// Thins the samples to a rate. The chance of each is fixed before it comes, so that dividing by it leaves no bias.
struct Sampler {
    sampling: HeapSampling,
    /// The samples that are wanted in a window, and its length in stamps.
    budget: f64,
    window: u64,
    since: Stamp,
    seen: f64,
    seen_before: f64,
}

impl Sampler {
    fn next_chance(&mut self, now: Stamp) -> f64 {
        let windows = now.0.saturating_sub(self.since.0) / self.window;
        if windows > 0 {
            (self.since, self.seen_before, self.seen) = (now, self.seen / windows as f64, 0.0);
        }
        self.seen += 1.0;
        (self.budget / self.seen.max(self.seen_before)).min(1.0)
    }
}

/// `rate` is the most samples a second.
pub fn start(agent: &Agent, sampling: HeapSampling, rate: u64) -> Result<(), String> {
    if agent.vm.jdk < 11 {
        return Err(format!("`memory` needs JDK 11 or later, and this is JDK {}", agent.vm.jdk));
    }
    let window = clock::Scale::now().stamps(std::time::Duration::from_millis(100)).max(1);
    set_live_share(sampling.live_share);
    REPORTED_AT.store(agent.vm.heap.collections(&agent.memory), Relaxed);
    *lock(&SAMPLER) = Some(Sampler {
        sampling,
        budget: rate as f64 / 10.0,
        window,
        since: clock::stamp(),
        seen: 0.0,
        seen_before: 0.0,
    });
    agent.jvmti.sample_heap(sampling.interval as i32).map_err(|error| format!("the heap cannot be sampled: {error}"))
}

/// Reports the heap's use a last time, and lets the JVM allocate undisturbed.
pub fn stop(callback: &Callback<'_>) {
    if let Some(sampler) = lock(&SAMPLER).take() {
        let _ = callback.agent.jvmti.notify(Notice::SampledObjectAlloc, false);
        if sampler.sampling.live_share > 0.0 {
            report_usage(callback, false);
        }
    }
}

pub fn set_live_share(share: f64) {
    LIVE_SHARE.store(share.to_bits(), Relaxed);
}

pub fn discard(references: impl IntoIterator<Item = Weak>) {
    lock(&DISCARDED).extend(references);
}

/// Deletes the discarded references.
pub fn tidy(jni: Jni<'_>) {
    let discarded = std::mem::take(&mut *lock(&DISCARDED));
    discarded.into_iter().for_each(|reference| jni.delete_weak(reference));
}

pub fn on_allocation(callback: &Callback<'_>, object: Object<'_>, class: Object<'_>, size: u64) {
    let Callback { agent, jni, .. } = *callback;
    if capture::settings().is_none() {
        // The recording has ended by itself.
        return stop(callback);
    }
    let next = lock(&SAMPLER).as_mut().map(|sampler| (sampler.sampling, sampler.next_chance(clock::stamp())));
    let Some((sampling, kept)) = next else { return };
    let collections = agent.vm.heap.collections(&agent.memory);
    if sampling.live_share > 0.0 && REPORTED_AT.swap(collections, Relaxed) != collections {
        report_usage(callback, true);
    }
    if random() >= kept {
        return;
    }
    let live_share = f64::from_bits(LIVE_SHARE.load(Relaxed));
    let live = (random() < live_share).then(|| jni.new_weak(object)).flatten();
    if sampling.allocations || live.is_some() {
        let weight = (1.0 / (chance(size, sampling.interval) * kept)) as f32;
        let event = Event::Allocation { size, weight, live, live_share: live_share as f32, collections };
        if !callback.capture_with_class(event, Some(class)) {
            discard(live);
        }
        tidy(jni);
    }
}

fn report_usage(callback: &Callback<'_>, is_after_collection: bool) {
    if let Some(size) = callback.agent.ids.heap_used(callback.jni) {
        Capture::new(callback.slot, Event::HeapUsage { size, is_after_collection }, Stack::None).commit();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_near_the_rate_and_the_total() {
        let sampling = HeapSampling { interval: 1, allocations: true, live_share: 0.0 };
        let mut sampler =
            Sampler { sampling, budget: 100.0, window: 1000, since: Stamp(0), seen: 0.0, seen_before: 0.0 };
        let (mut random, mut kept, mut total) = (fastrand::Rng::with_seed(1), 0, 0.0);
        for nth in 0..1_000_000 {
            let chance = sampler.next_chance(Stamp(nth / 10));
            if random.f64() < chance {
                (kept, total) = (kept + 1, total + 1.0 / chance);
            }
        }
        assert!((9_500..11_500).contains(&kept), "{kept}");
        assert!((0.97e6..1.03e6).contains(&total), "{total}");
    }
}
