//! The recorder thread: it takes events from the lanes, names their frames and writes the file.

mod about;
mod constants;
mod elf;
pub mod file;
mod frames;
pub mod intake;
mod journal;
pub mod lanes;
mod live;
mod output;
mod symbols;
pub mod types;
mod who;

use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender, TryRecvError};
use std::time::{Duration, Instant};

use file::Target;
use journal::Journal;

use crate::agent::Agent;
use crate::engines::{cpu, malloc};
use crate::options::Options;
use crate::os::clock::{self, Stamp};
use crate::os::tasks;
use crate::os::timers::PerfEvent;
use crate::{libraries, threads};

const FLUSH: Duration = Duration::from_secs(1);
/// Until then CPU time is sampled by timers. The machine's first perf event takes long enough to hold up a short program's exit.
const PERF_AFTER: Duration = Duration::from_secs(1);
/// The time between rounds. It is short when events are many, since a collection has to name those that are waiting.
const PAUSES: std::ops::RangeInclusive<Duration> = Duration::from_millis(5)..=Duration::from_millis(100);
const EVENTS_A_ROUND: u32 = 64;

/// The stamp after which waiting events are dropped, or 0.
static DEADLINE: AtomicU64 = AtomicU64::new(0);

/// Limits the time for the events that still wait. A recorder that is far behind must have time left to end its file.
pub fn set_deadline(from_now: Option<Duration>) {
    DEADLINE.store(from_now.map_or(0, |time| clock::stamp().0 + clock::Scale::now().stamps(time)), Relaxed);
}

fn is_out_of_time() -> bool {
    let deadline = DEADLINE.load(Relaxed);
    deadline != 0 && clock::stamp().0 > deadline
}

/// A request to copy the recording, and where the answer goes.
pub struct Dump(pub PathBuf, pub Sender<Result<(), String>>);

/// Records until the sender of `requests` is dropped, the time is up or the file fails. Then it drops `engines`.
pub fn run(
    agent: &'static Agent,
    options: &Options,
    target: Target,
    requests: &Receiver<Dump>,
    engines: impl Sized,
) -> jfr_core::Result<()> {
    let mut journal = Journal::new(agent, options.clone(), target)?;
    let recorded = rounds(agent, options, &mut journal, requests);
    drop(engines);
    let mut last = Vec::new();
    intake::take(agent, Stamp(u64::MAX), &mut last);
    let written = journal.write(libraries::current(&agent.memory), last.into_iter());
    recorded.and(written).and(journal.finish())
}

fn rounds(
    agent: &'static Agent,
    options: &Options,
    journal: &mut Journal,
    requests: &Receiver<Dump>,
) -> jfr_core::Result<()> {
    let (start, mut flushes, mut samples) = (Instant::now(), 0, Vec::new());
    let mut to_perf = options.cpu.filter(|_| options.uses_perf);
    // The kernel keeps its hooks in the scheduler while one event is open.
    let mut _first_event = None;
    // Threads that ended before the last flush but one. The wall clock may report a thread for a while after its end.
    let (mut ended, mut pause) = (0, *PAUSES.start());
    journal.begin_chunk()?;
    loop {
        let request = match requests.try_recv() {
            Err(TryRecvError::Disconnected) => return Ok(()),
            _ if options.timeout.is_some_and(|timeout| start.elapsed() >= timeout) => return Ok(()),
            request => request.ok(),
        };
        let is_flush_due = start.elapsed() >= FLUSH * flushes;
        agent.memory.mind_other_handlers();
        threads::scan(is_flush_due);
        intake::take(agent, clock::stamp(), &mut samples);
        let libraries = libraries::current(&agent.memory);
        malloc::cover(&agent.memory, &libraries);
        pause =
            (pause * EVENTS_A_ROUND / samples.len().max(1) as u32).min(pause * 2).clamp(*PAUSES.start(), *PAUSES.end());
        journal.write(libraries, samples.drain(..))?;
        if let Some(Dump(path, answer)) = request {
            journal.end_chunk()?;
            let _ = answer.send(
                journal.target.copy_to(&path).map_err(|error| format!("cannot write {}: {error}", path.display())),
            );
            journal.begin_chunk()?;
        }
        journal.rotate_if_due()?;
        if is_flush_due {
            journal.flush()?;
            flushes = (start.elapsed().as_nanos() / FLUSH.as_nanos()) as u32 + 1;
            journal.forget(threads::forget(ended));
            ended = threads::ended();
            samples.shrink_to(1024);
        }
        if let Some(interval) = to_perf.take_if(|_| start.elapsed() >= PERF_AFTER)
            && let Ok(event) = PerfEvent::open(tasks::current(), interval)
        {
            _first_event = Some(event);
            threads::set_plan(Some(cpu::Plan { interval, signal: options.signals[0], uses_perf: true }));
            journal.set_engine("perf")?;
        }
        lanes::wait(pause.min((FLUSH * flushes).saturating_sub(start.elapsed())));
    }
}
