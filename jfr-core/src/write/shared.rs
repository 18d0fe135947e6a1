//! What the clones of a writer share, and how their events reach the recording.
//!
//! Locks are taken in this order: a private batch, the list of batches, a listed one, the batch in transit, the recording, the registry.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::thread::{self, JoinHandle};

use super::buffer::Buffer;
use super::constant::Interner;
use super::lane::{Batch, Lane, exclusive};
use super::options::Timebase;
use super::output::{AnySink, Output};
use super::recording::Recording;
use super::registry::Registry;
use super::{Constant, Options, Sink, lock};
use crate::model::{ChunkHeader, Region, Ticks};
use crate::{Error, ErrorKind, Result};

pub(super) struct Shared {
    pub registry: Arc<Mutex<Registry>>,
    pub interner: Interner,
    pub time: Timebase,
    options: Options,
    capacity: usize,
    batches: Mutex<Vec<Arc<Mutex<Batch>>>>,
    /// A full batch that waits for the courier. Its events come before those of any other batch.
    in_transit: Mutex<Batch>,
    /// The thread that writes full batches while their clones go on; `None` if it could not be started.
    courier: OnceLock<Option<JoinHandle<()>>>,
    /// After a failure or the end, the error that every call gets.
    state: Mutex<Result<Recording>>,
    stopped: AtomicBool,
    /// An event that starts at or after this tick must look whether the chunk is due, or the writer has stopped.
    alarm: AtomicI64,
    chunk_number: AtomicU64,
}

impl Shared {
    pub fn new(sink: impl Sink, options: Options) -> Result<Arc<Self>> {
        let (registry, time) = (Arc::new(Mutex::new(Registry::new())), Timebase::new(&options)?);
        let region = Region { gmt_offset_millis: i64::from(options.utc_offset_seconds) * 1000, ..Region::default() };
        let capacity = options.buffer_size.min(options.chunk_size / 4);
        let recording = Recording::new(Output::new(sink, capacity / 4), Arc::clone(&registry), time, region);
        let (interner, batches, courier, stopped, alarm, chunk_number) = Default::default();
        let (state, in_transit) = (Mutex::new(Ok(recording)), Mutex::new(Batch::new()));
        let shared = Self {
            registry,
            interner,
            time,
            options,
            capacity,
            batches,
            in_transit,
            courier,
            state,
            stopped,
            alarm,
            chunk_number,
        };
        shared.record(|recording| {
            // A live recording is readable from the start, and a file that cannot be written shows at once.
            if time.now().is_some() && recording.out.can_seek {
                recording.open()?;
            }
            recording.commit()
        })?;
        Ok(Arc::new(shared))
    }

    pub fn add_lane(&self, is_alone: bool) -> Lane {
        let listed = Arc::new(Mutex::new(Batch::new()));
        lock(&self.batches).push(Arc::clone(&listed));
        Lane { listed, private: Mutex::new(Batch::new()), is_alone: is_alone.into() }
    }

    /// A failure is kept for the next call of another clone.
    pub fn remove_lane(&self, lane: &Lane) {
        let _ = self.hand_over(&mut lock(&lane.private), true).and(self.hand_over(&mut lock(&lane.listed), true));
        lock(&self.batches).retain(|other| !Arc::ptr_eq(other, &lane.listed));
    }

    /// Whether an event of this time may have to end the chunk first, or the writer has stopped.
    #[inline(always)]
    pub fn is_late(&self, start: i64) -> bool {
        start >= self.alarm.load(Ordering::Relaxed)
    }

    /// Takes one event's record, with the constants that it refers to.
    #[inline(always)]
    pub fn append<'a>(
        self: &Arc<Self>,
        lane: &mut Lane,
        start: i64,
        record: &Buffer,
        constants: impl Iterator<Item = &'a Constant>,
    ) -> Result<()> {
        if !*lane.is_alone.get_mut() {
            let mut batch = self.lock_listed(&lane.listed, start)?;
            batch.events.append(record, 0, record.len());
            return self.settle(&mut batch, start, constants);
        }
        if self.is_late(start) {
            self.wake(Some(lane), Ticks(start))?;
            self.check_running()?;
        }
        lane.stage().append(record, 0, record.len());
        self.settle(exclusive(&mut lane.private), start, constants)
    }

    /// Takes the record of `len` bytes that follows the end of the lane's stage. It must not be [late](Self::is_late).
    #[inline(always)]
    pub fn append_staged<'a>(
        self: &Arc<Self>,
        lane: &mut Lane,
        start: i64,
        len: usize,
        constants: impl Iterator<Item = &'a Constant>,
    ) -> Result<()> {
        let private = exclusive(&mut lane.private);
        if *lane.is_alone.get_mut() {
            private.events.set_len(private.events.len() + len);
            return self.settle(private, start, constants);
        }
        let mut batch = self.lock_listed(&lane.listed, start)?;
        batch.events.append(&private.events, 0, len);
        self.settle(&mut batch, start, constants)
    }

    /// Takes records whose constants the chunk has, from a lane that is alone.
    pub fn append_records(&self, lane: &mut Lane, records: &[u8]) -> Result<()> {
        let batch = exclusive(&mut lane.private);
        if records.len() < self.capacity / 16 && batch.weight() < self.capacity {
            batch.events.extend(records);
            return Ok(());
        }
        self.hand_over(batch, false)?;
        self.record(|recording| recording.add(records, &mut Vec::new()))
    }

    #[inline(always)]
    fn lock_listed<'b>(&self, listed: &'b Mutex<Batch>, start: i64) -> Result<MutexGuard<'b, Batch>> {
        let mut batch = lock(listed);
        if self.is_late(start) {
            drop(batch);
            self.wake(None, Ticks(start))?;
            batch = lock(listed);
            // Under the lock, so that `finish` either sees this event or is seen.
            self.check_running()?;
        }
        Ok(batch)
    }

    #[cold]
    fn check_running(&self) -> Result<()> {
        if self.stopped.load(Ordering::Relaxed) {
            self.record(|_| Ok(())).and(Err(ErrorKind::Finished.into()))
        } else {
            Ok(())
        }
    }

    /// Notes what the batch's last event needs, and gets rid of the batch if that fills it.
    #[inline(always)]
    fn settle<'a>(
        self: &Arc<Self>,
        batch: &mut Batch,
        start: i64,
        constants: impl Iterator<Item = &'a Constant>,
    ) -> Result<()> {
        batch.account(start, constants, &self.chunk_number);
        if batch.weight() >= self.capacity { self.dispatch(batch) } else { Ok(()) }
    }

    /// Gets rid of a full batch. Copying it to the operating system takes half as long as encoding it.
    #[inline(never)]
    fn dispatch(self: &Arc<Self>, batch: &mut Batch) -> Result<()> {
        let start = || {
            let shared = Arc::clone(self);
            thread::Builder::new().name("jfr-writer".into()).spawn(move || shared.deliver_until_stopped()).ok()
        };
        // Where events give the time, the bytes must not depend on a race. A small batch is not worth a thread's waking.
        let wanted = self.options.background && self.time.now().is_some() && self.capacity >= 64 << 10;
        let Some(courier) = wanted.then(|| self.courier.get_or_init(start).as_ref()).flatten() else {
            return self.hand_over(batch, true);
        };
        let mut in_transit = lock(&self.in_transit);
        let outcome = self.deliver(&mut in_transit, true);
        std::mem::swap(&mut *in_transit, batch);
        drop(in_transit);
        courier.thread().unpark();
        outcome
    }

    /// A failure is kept for the next call of a clone.
    fn deliver_until_stopped(&self) {
        while !self.stopped.load(Ordering::Relaxed) {
            let _ = self.deliver(&mut lock(&self.in_transit), true);
            thread::park();
        }
    }

    #[cold]
    fn wake(&self, lane: Option<&Lane>, start: Ticks) -> Result<()> {
        let now = self.time.now().unwrap_or(self.time.reached_by(start));
        // An event's own time proves nothing where there is a clock.
        if now.0 < self.alarm.load(Ordering::Relaxed) {
            return Ok(());
        }
        self.drain(lane)?;
        self.record(|recording| self.end_if_due(recording, now))
    }

    fn deadline(&self, recording: &Recording) -> i64 {
        let nanos = self.options.chunk_time.and_then(|time| i64::try_from(time.as_nanos()).ok());
        nanos.map_or(i64::MAX, |nanos| recording.start.0.saturating_add(nanos))
    }

    fn end_if_due(&self, recording: &mut Recording, now: Ticks) -> io::Result<()> {
        if now.0 >= self.deadline(recording) {
            recording.end(0)?;
            recording.start = recording.start.max(now);
        }
        Ok(())
    }

    fn hand_over(&self, batch: &mut Batch, commit: bool) -> Result<()> {
        let earlier = self.deliver(&mut lock(&self.in_transit), commit);
        earlier.and(self.deliver(batch, commit))
    }

    /// Each batch that fills is committed, so that the file is whole at all times but during a write.
    fn deliver(&self, batch: &mut Batch, commit: bool) -> Result<()> {
        if batch.events.len() == 0 {
            return Ok(());
        }
        let outcome = self.record(|recording| {
            if recording.size().is_some_and(|size| size + batch.weight() > self.options.chunk_size) {
                recording.end(0)?;
            }
            recording.latest = recording.latest.max(self.time.reached_by(Ticks(batch.latest)));
            recording.add(batch.events.as_slice(), &mut batch.constants)?;
            if commit { recording.commit() } else { Ok(()) }
        });
        batch.clear(4 * self.capacity + 4096);
        outcome
    }

    fn drain(&self, lane: Option<&Lane>) -> Result<()> {
        lane.into_iter().try_for_each(|lane| self.hand_over(&mut lock(&lane.private), false))?;
        lock(&self.batches).iter().try_for_each(|batch| self.hand_over(&mut lock(batch), false))
    }

    /// Works on the recording. If that fails, the file goes back to its last commit and the writer stops.
    pub fn record<T>(&self, work: impl FnOnce(&mut Recording) -> io::Result<T>) -> Result<T> {
        let mut state = lock(&self.state);
        if self.state.is_poisoned() && state.is_ok() {
            self.stop(&mut state, io::Error::other("the sink panicked").into());
        }
        let recording = state.as_mut().map_err(|error| error.clone())?;
        match work(recording) {
            Ok(value) => {
                self.chunk_number.store(recording.number, Ordering::Relaxed);
                let alarm = if self.stopped.load(Ordering::Relaxed) { i64::MIN } else { self.deadline(recording) };
                self.alarm.store(alarm, Ordering::Relaxed);
                Ok(value)
            }
            Err(error) => Err(self.stop(&mut state, error.into())),
        }
    }

    fn stop(&self, state: &mut Result<Recording>, error: Error) -> Error {
        self.stopped.store(true, Ordering::Relaxed);
        self.alarm.store(i64::MIN, Ordering::Relaxed);
        if let Ok(mut recording) = std::mem::replace(state, Err(error.clone())) {
            recording.out.roll_back();
        }
        error
    }

    pub fn flush(&self, lane: &Lane) -> Result<()> {
        self.drain(Some(lane))?;
        self.record(|recording| {
            self.end_if_due(recording, recording.now())?;
            recording.open_first()?;
            if recording.out.can_seek { recording.commit() } else { recording.end(0) }
        })
    }

    pub fn rotate(&self, lane: &Lane) -> Result<()> {
        self.drain(Some(lane))?;
        self.record(|recording| recording.end(0))
    }

    pub fn finish(&self, lane: Option<&Lane>) -> Result<Box<dyn AnySink>> {
        self.record(|_| {
            self.stopped.store(true, Ordering::Relaxed);
            Ok(())
        })?;
        self.drain(lane)?;
        self.record(|recording| {
            recording.open_first()?;
            recording.end(ChunkHeader::LAST_CHUNK)?;
            recording.out.send()
        })?;
        std::mem::replace(&mut *lock(&self.state), Err(ErrorKind::Finished.into())).map(|recording| recording.out.sink)
    }
}

/// The clones' share in a recording, as opposed to the courier's.
pub(super) struct Owner(pub Arc<Shared>);

/// A writer that is dropped loses no event, though only `finish` can tell of an error.
impl Drop for Owner {
    fn drop(&mut self) {
        let _ = self.0.finish(None);
        if let Some(Some(courier)) = self.0.courier.get() {
            courier.thread().unpark();
        }
    }
}
