//! CPU time: each thread has a timer of its own, which signals it. The `on_` functions run in the handler.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use super::capture::Capture;
use super::random;
use crate::agent::Agent;
use crate::arch::{self, Registers};
use crate::counters::Counter;
use crate::os::clock;
use crate::os::timers::{PerfEvent, Timer};
use crate::recorder::lanes::Event;
use crate::threads::Slot;

static INTERVAL_NANOS: AtomicU64 = AtomicU64::new(0);
/// For each descriptor, one more than the index of the slot whose perf event it is.
static OWNERS: [AtomicU32; PerfEvent::DESCRIPTORS] = [const { AtomicU32::new(0) }; PerfEvent::DESCRIPTORS];

/// How threads are sampled.
#[derive(Debug, Clone, Copy)]
pub struct Plan {
    pub interval: Duration,
    pub signal: i32,
    pub uses_perf: bool,
}

/// A thread's timer, which stops when it is dropped.
pub enum Armed {
    Perf(PerfEvent),
    Timer(#[allow(dead_code, reason = "it is only dropped")] Timer),
}

impl Drop for Armed {
    fn drop(&mut self) {
        if let Self::Perf(event) = self {
            OWNERS[event.descriptor()].store(0, Relaxed);
        }
    }
}

impl Plan {
    pub fn arm(self, slot: &Slot, os_id: i32) -> Option<Armed> {
        let due = clock::thread_cpu(os_id)?;
        INTERVAL_NANOS.store(self.interval.as_nanos() as u64, Relaxed);
        // A thread that lives for a tenth of the interval is to have one chance in ten.
        let first = self.interval.mul_f64(random()).max(Duration::from_micros(50));
        let perf = || {
            let event = PerfEvent::open(os_id, first).ok()?;
            slot.is_first_period.store(true, Relaxed);
            slot.cpu_due.store(due + first.as_nanos() as u64, Relaxed);
            OWNERS[event.descriptor()].store(slot.index() as u32 + 1, Relaxed);
            let started = event.start(os_id, self.signal);
            Some((Armed::Perf(event), Counter::PerfThreads)).filter(|_| started.is_ok())
        };
        let timer = || Timer::start(os_id, self.signal, slot.token(), first, self.interval).ok().map(Armed::Timer);
        let armed = self.uses_perf.then(perf).flatten().or_else(|| Some((timer()?, Counter::TimerThreads)));
        match armed {
            Some((_, counter)) => counter.add(1),
            None => Counter::LostThreads.add(clock::thread_cpu(os_id).is_some().into()),
        }
        armed.map(|(armed, _)| armed)
    }
}

pub(super) fn on_timer(token: u64, expiries: u32, registers: Option<&Registers>) -> bool {
    let sample = |slot| Capture::interrupted(slot, Event::Cpu { weight: expiries }, registers);
    Slot::with_token(token).map(sample).is_some()
}

pub(super) fn on_perf(descriptor: i32, registers: Option<&Registers>) -> bool {
    let owner = OWNERS.get(descriptor as usize).and_then(|owner| owner.load(Relaxed).checked_sub(1));
    let (Some(slot), Some(agent)) = (owner.map(|index| Slot::at(index as usize)), Agent::get()) else { return false };
    let (interval, mut due, mut weight) = (INTERVAL_NANOS.load(Relaxed).max(1), slot.cpu_due.load(Relaxed), 1);
    // The signals of a long system call merge into one. Only then is the clock worth reading.
    let is_library = |registers: &&Registers| !agent.vm.code.bounds.contains(&registers.pc);
    if registers.filter(is_library).is_some_and(|registers| arch::follows_system_call(&agent.memory, registers.pc)) {
        let now = clock::own_cpu();
        due = due.min(now);
        weight += (now - due) / interval;
    }
    if slot.is_first_period.load(Relaxed) {
        slot.is_first_period.store(false, Relaxed);
        PerfEvent::set_period(descriptor, interval);
    }
    slot.cpu_due.store(due.wrapping_add(weight.wrapping_mul(interval)), Relaxed);
    Capture::interrupted(slot, Event::Cpu { weight: weight as u32 }, registers);
    true
}
