//! Starts and stops recordings, one at a time. Runs on Java threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::agent::Agent;
use crate::counters::Counter;
use crate::engines::{Signals, capture, cpu, heap, locks, malloc, mounts, scope, wall};
use crate::hotspot::Collector;
use crate::jvmti::{Callback, Event as Notice};
use crate::options::{Action, Options};
use crate::os::signals::{self, Unblocked};
use crate::recorder::file::{self, Target};
use crate::recorder::{self, Dump, intake, lanes, types};
use crate::{complain, libraries, lock, threads};

/// How long a caller waits for the file. A disk that hangs must not keep the JVM from exiting.
const PATIENCE: Duration = Duration::from_secs(10);

static SESSION: Mutex<Option<Session>> = Mutex::new(None);

/// Other threads run on while the JVM exits.
static IS_EXITING: AtomicBool = AtomicBool::new(false);

struct Session {
    since: Instant,
    /// Dropping it ends the recording.
    requests: Option<Sender<Dump>>,
    /// It is disconnected when the file is finished.
    finished: Receiver<()>,
}

impl Session {
    fn is_over(&self) -> bool {
        self.finished.try_recv() == Err(TryRecvError::Disconnected)
    }
}

/// Checks what can be checked before the JVM runs, and creates the file.
pub fn prepare(options: &Options) -> Result<Target, String> {
    types::check(options)?;
    Target::create(options)
}

/// Does what the options ask, and gives the answer. `target` is the file, if it is made already.
pub fn execute(callback: &Callback<'_>, options: Options, target: Option<Target>) -> Result<String, String> {
    let mut session = lock(&SESSION);
    if session.take_if(|session| session.is_over()).is_some() {
        disconnect(callback);
    }
    match (options.action, &mut *session) {
        (Action::Start, _) if IS_EXITING.load(Ordering::SeqCst) => Ok("the JVM is exiting".into()),
        (Action::Start, Some(_)) => Err("a recording is running already".into()),
        (Action::Start, None) => {
            let target = target.map_or_else(|| prepare(&options), Ok)?;
            let answer = format!("recording to {}", target.path.display());
            *session = Some(start(callback, options, target).inspect_err(|_| disconnect(callback))?);
            Ok(answer)
        }
        (Action::Stop, Some(running)) => {
            heap::stop(callback);
            recorder::set_deadline(Some(PATIENCE / 2));
            running.requests = None;
            lanes::ring();
            let outcome = running.finished.recv_timeout(PATIENCE);
            disconnect(callback);
            if outcome == Err(RecvTimeoutError::Timeout) {
                Err("the file could not be finished in time".into())
            } else {
                Ok("stopped".into())
            }
        }
        (Action::Dump, Some(running)) => {
            let (path, (answer, answered)) =
                (file::expand(options.file.as_deref().unwrap_or_default())?, mpsc::channel());
            let _ = running.requests.as_ref().map(|requests| requests.send(Dump(path.clone(), answer)));
            lanes::ring();
            answered.recv_timeout(PATIENCE).map_err(|_| "the recording could not be copied in time")??;
            Ok(format!("copied to {}", path.display()))
        }
        (Action::Status, Some(running)) => Ok(format!("recording for {} s", running.since.elapsed().as_secs())),
        (Action::Dump, None) => Err("no recording is running".into()),
        (Action::Stop | Action::Status, None) => Ok("not recording".into()),
        (Action::Load, _) => Ok("loaded".into()),
    }
}

/// Finishes the recording, and lets no other begin.
pub fn shut_down(callback: &Callback<'_>) {
    IS_EXITING.store(true, Ordering::SeqCst);
    let _ = execute(callback, Options { action: Action::Stop, ..Options::default() }, None).map_err(complain);
}

fn start(callback: &Callback<'_>, options: Options, target: Target) -> Result<Session, String> {
    if let Err(error) = connect(callback, &options) {
        let _ = target.finish();
        return Err(error);
    }
    let agent = callback.agent;
    Counter::reset();
    recorder::set_deadline(None);
    intake::open();
    threads::set_recording(true);
    capture::set(Some(options.walk));
    if let Some(interval) = options.native_memory {
        malloc::start(interval);
        malloc::cover(&agent.memory, &libraries::current(&agent.memory));
    }
    threads::set_plan(options.cpu.map(|interval| cpu::Plan { interval, signal: options.signals[0], uses_perf: false }));
    let ((requests, requested), (finishing, finished)) = (mpsc::channel(), mpsc::channel());
    let recording = move || {
        let _finishing: Sender<()> = finishing;
        record(agent, &options, target, &requested);
    };
    spawn("jfrtool", recording).inspect_err(|_| halt())?;
    Ok(Session { since: Instant::now(), requests: Some(requests), finished })
}

/// The part of starting that can fail.
fn connect(callback: &Callback<'_>, options: &Options) -> Result<(), String> {
    let agent = callback.agent;
    for (signal, _) in
        options.signals.into_iter().zip([options.cpu, options.wall]).filter(|(_, interval)| interval.is_some())
    {
        signals::sample_on::<Signals>(signal).map_err(|error| format!("signal {signal} cannot be handled: {error}"))?;
    }
    agent.memory.mind_other_handlers();
    libraries::current(&agent.memory);
    scope::set_threshold(options.scope_threshold);
    if agent.vm.heap.collector == Collector::Concurrent {
        mounts::follow(agent);
    }
    agent
        .jvmti
        .notify(Notice::GarbageCollectionStart, true)
        .map_err(|error| format!("collections cannot be watched: {error}"))?;
    options.lock.map_or(Ok(()), |threshold| locks::start(callback, threshold))?;
    // Without the heap, the other modes are still of use.
    if let Some(Err(error)) = options.heap.map(|sampling| heap::start(agent, sampling, options.allocation_rate)) {
        complain(&error);
        file::report(options, &format!("warning {error}"));
    }
    Ok(())
}

/// The part of stopping that needs a Java thread.
fn disconnect(callback: &Callback<'_>) {
    heap::stop(callback);
    heap::tidy(callback.jni);
    locks::stop(callback);
    let _ = callback.agent.jvmti.notify(Notice::GarbageCollectionStart, false);
}

/// The part that any thread can do.
fn halt() {
    threads::set_plan(None);
    malloc::stop();
    capture::set(None);
}

/// The engines of a recording, which halt when it is dropped.
struct Running {
    ticker: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Running {
    fn start(agent: &'static Agent, options: &Options) -> Self {
        let ((stop, stopped), signal) = (mpsc::channel(), options.signals[1]);
        let tick = |interval| spawn("jfrtool-wall", move || wall::run(agent, interval, signal, &stopped));
        Self {
            ticker: options
                .wall
                .and_then(|interval| tick(interval).map_err(complain).ok())
                .map(|thread| (stop, thread)),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // It has sleeping threads to report first.
        if let Some((stop, thread)) = self.ticker.take() {
            drop(stop);
            let _ = thread.join();
        }
        halt();
    }
}

fn record(agent: &'static Agent, options: &Options, target: Target, requests: &Receiver<Dump>) {
    let engines = Running::start(agent, options);
    let path = target.path.clone();
    let outcome = catch_unwind(AssertUnwindSafe(|| recorder::run(agent, options, target, requests, engines)));
    intake::close();
    threads::set_recording(false);
    if let Err(cause) =
        outcome.map_or(Err("an error in the agent".into()), |outcome| outcome.map_err(|error| error.to_string()))
    {
        let message = format!("the recording to {} has stopped: {cause}", path.display());
        complain(&message);
        file::report(options, &format!("warning {message}"));
    }
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>, String> {
    let spawned = std::thread::Builder::new().name(name.into()).spawn(|| {
        let _faults = Unblocked::faults();
        work();
    });
    spawned.map_err(|error| format!("cannot start a thread: {error}"))
}
