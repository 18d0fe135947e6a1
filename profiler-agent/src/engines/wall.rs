//! The wall clock: a thread of the agent's looks at every other thread at each tick.
//!
//! Only a running thread is signalled. A sleeping one is walked from here, so that no system call of the program's is
//! interrupted; and while its CPU clock stands still, its last sample only gains weight.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::capture::{self, Capture, Stack};
use crate::agent::Agent;
use crate::arch::Registers;
use crate::hotspot::JavaState;
use crate::os::tasks::{self, Whereabouts};
use crate::os::{clock, signals};
use crate::recorder::lanes::Event;
use crate::threads::Slot;

/// What is known of one thread.
#[derive(Clone, Copy, Default)]
struct Watched {
    serial: u32,
    /// Its CPU time when it was last found asleep.
    asleep_at: Option<u64>,
    /// The ticks that it has slept since, and that are not yet reported.
    ticks: u32,
    /// When they are to be reported at the latest.
    due: u64,
}

/// Ticks until the sender is dropped or the recording ends.
pub fn run(agent: &Agent, interval: Duration, signal: i32, stop: &Receiver<()>) {
    let (start, own, mut watched) = (Instant::now(), tasks::current(), Vec::<Watched>::new());
    // A thread that sleeps on is reported within about a second and a half, for the sake of a JVM that is killed.
    let (batch, mut done) = ((1.5 / interval.as_secs_f64()).max(1.0) as u64, 0u64);
    loop {
        // Deadlines are absolute, and a tick that comes late counts for those that it has missed.
        let deadline = start + Duration::from_nanos((done + 1) * interval.as_nanos() as u64);
        let is_over =
            stop.recv_timeout(deadline.saturating_duration_since(Instant::now())) != Err(RecvTimeoutError::Timeout);
        let now = (start.elapsed().as_nanos() / interval.as_nanos()) as u64;
        for (slot, os_id) in Slot::all().filter(|(_, os_id)| *os_id != own) {
            watched.resize(watched.len().max(slot.index() + 1), Watched::default());
            let (thread, mut ticks) = (&mut watched[slot.index()], (now - done) as u32);
            if thread.serial != slot.serial() {
                thread.report(slot);
                (*thread, ticks) = (Watched { serial: slot.serial(), ..Watched::default() }, ticks.min(1));
            }
            if is_over || now >= thread.due {
                thread.report(slot);
                thread.due = now + batch;
            }
            if !is_over && ticks > 0 {
                thread.look(agent, slot, os_id, ticks, signal);
            }
        }
        // Threads that have ended.
        let is_gone =
            |(index, thread): &(usize, &mut Watched)| thread.ticks > 0 && thread.serial != Slot::at(*index).serial();
        watched.iter_mut().enumerate().filter(is_gone).for_each(|(index, thread)| thread.report(Slot::at(index)));
        if is_over || capture::settings().is_none() {
            return;
        }
        done = now;
    }
}

impl Watched {
    fn look(&mut self, agent: &Agent, slot: &Slot, os_id: i32, ticks: u32, signal: i32) {
        let Some(cpu) = clock::thread_cpu(os_id) else { return };
        if self.asleep_at == Some(cpu) {
            self.ticks += ticks;
            return;
        }
        self.report(slot);
        let is_unmoved = || clock::thread_cpu(os_id) == Some(cpu);
        let walk = |registers| {
            Capture::new(slot, Event::Wall { weight: ticks }, Stack::Asleep(registers, &is_unmoved)).commit()
        };
        let is_walked = match slot.java().non_null().map(|thread| agent.vm.threads.state(&agent.memory, thread)) {
            Some(JavaState::InJava) => false,
            Some(JavaState::Blocked) if agent.vm.threads.is_anchored(&agent.memory, slot.java()) => walk(None),
            state => match tasks::whereabouts(os_id) {
                Some(Whereabouts::Asleep { pc, sp }) => walk(Some(Registers::new(pc, sp))),
                Some(Whereabouts::Running) => false,
                None => state == Some(JavaState::InNative) && walk(None),
            },
        };
        self.asleep_at = is_walked.then_some(cpu);
        // A thread that waits for a processor answers once, for all the ticks meanwhile.
        if !is_walked && slot.wall_owed.fetch_add(ticks, Relaxed) == 0 && !signals::send(os_id, signal, slot.token()) {
            slot.wall_owed.store(0, Relaxed);
        }
    }

    fn report(&mut self, slot: &Slot) {
        if self.ticks > 0
            && Capture::new(slot, Event::WallAgain { thread: self.serial, weight: self.ticks }, Stack::None).commit()
        {
            self.ticks = 0;
        }
    }
}

/// Runs in the handler.
pub(super) fn on_signal(token: u64, registers: Option<&Registers>) -> bool {
    let Some(slot) = Slot::with_token(token) else { return false };
    match slot.wall_owed.swap(0, Relaxed) {
        0 => {}
        weight => Capture::interrupted(slot, Event::Wall { weight }, registers),
    }
    true
}
