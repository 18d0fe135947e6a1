//! What the clones of a writer share, and how their events reach the recording.
//!
//! Locks are taken in this order: the list of batches, one batch, the recording, the registry.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::buffer::Buffer;
use super::constant::Interner;
use super::options::Timebase;
use super::output::{AnySink, Output};
use super::recording::Recording;
use super::registry::Registry;
use super::{Constant, Options, Sink, lock};
use crate::model::{ChunkHeader, Region, Ticks};
use crate::{Error, ErrorKind, Result};

/// The events of one clone that are not in the recording yet. Its lock is contended only during a flush.
pub(super) struct Batch {
    events: Buffer,
    /// What they refer to. It goes with them, as they may land in a chunk that has not begun.
    constants: Vec<Constant>,
    /// The serials of recent `constants`, to keep most repeats out.
    recent: [u64; Self::RECENT],
    /// The bytes of the constants that the chunk probably lacks.
    owed: usize,
    latest: i64,
}

impl Batch {
    const RECENT: usize = 256;

    fn new() -> Self {
        Self { events: Buffer::default(), constants: Vec::new(), recent: [0; _], owed: 0, latest: i64::MIN }
    }

    #[inline(always)]
    fn weight(&self) -> usize {
        self.events.len() + self.owed
    }
}

pub(super) struct Shared {
    pub registry: Arc<Mutex<Registry>>,
    pub interner: Interner,
    pub time: Timebase,
    options: Options,
    capacity: usize,
    batches: Mutex<Vec<Arc<Mutex<Batch>>>>,
    /// After a failure or the end, the error that every call gets.
    state: Mutex<Result<Recording>>,
    stopped: AtomicBool,
    /// An event that starts at or after this tick must look whether the chunk is due, or the writer has stopped.
    alarm: AtomicI64,
    chunk_number: AtomicU64,
}

impl Shared {
    pub fn new(sink: impl Sink, options: Options) -> Result<Self> {
        let (registry, time) = (Arc::new(Mutex::new(Registry::new())), Timebase::new(&options)?);
        let region = Region { gmt_offset_millis: i64::from(options.utc_offset_seconds) * 1000, ..Region::default() };
        let capacity = options.buffer_size.min(options.chunk_size / 4);
        let recording = Recording::new(Output::new(sink, capacity / 4), Arc::clone(&registry), time, region);
        let (interner, batches, stopped, alarm, chunk_number) = Default::default();
        let state = Mutex::new(Ok(recording));
        let shared = Self { registry, interner, time, options, capacity, batches, state, stopped, alarm, chunk_number };
        shared.record(|recording| {
            // A live recording is readable from the start, and a file that cannot be written shows at once.
            if time.now().is_some() && recording.out.can_seek {
                recording.open()?;
            }
            recording.commit()
        })?;
        Ok(shared)
    }

    pub fn add_batch(&self) -> Arc<Mutex<Batch>> {
        let batch = Arc::new(Mutex::new(Batch::new()));
        lock(&self.batches).push(Arc::clone(&batch));
        batch
    }

    /// A failure is kept for the next call of another clone.
    pub fn remove_batch(&self, batch: &Arc<Mutex<Batch>>) {
        let _ = self.hand_over(&mut lock(batch), true);
        lock(&self.batches).retain(|other| !Arc::ptr_eq(other, batch));
    }

    /// Takes one event's record, with the constants that it refers to.
    #[inline(always)]
    pub fn append<'a>(
        &self,
        batch: &Mutex<Batch>,
        start: i64,
        record: &Buffer,
        constants: impl Iterator<Item = &'a Constant>,
    ) -> Result<()> {
        let mut own = lock(batch);
        if start >= self.alarm.load(Ordering::Relaxed) {
            drop(own);
            self.wake(Ticks(start))?;
            own = lock(batch);
            // Under the lock, so that `finish` either sees this event or is seen.
            if self.stopped.load(Ordering::Relaxed) {
                return Err(self.record(|_| Ok(())).err().unwrap_or_else(|| ErrorKind::Finished.into()));
            }
        }
        let batch = &mut *own;
        batch.events.append(record);
        batch.latest = batch.latest.max(start);
        for constant in constants {
            let recent = &mut batch.recent[constant.serial as usize % Batch::RECENT];
            if std::mem::replace(recent, constant.serial) != constant.serial {
                self.note(batch, constant);
            }
        }
        if batch.weight() >= self.capacity { self.hand_over(batch, true) } else { Ok(()) }
    }

    #[inline(never)]
    fn note(&self, batch: &mut Batch, constant: &Constant) {
        if constant.written_in.load(Ordering::Relaxed) != self.chunk_number.load(Ordering::Relaxed) {
            batch.owed += constant.bytes.len();
        }
        batch.constants.push(constant.clone());
    }

    #[cold]
    fn wake(&self, start: Ticks) -> Result<()> {
        let now = self.time.now().unwrap_or(start);
        // An event's own time proves nothing where there is a clock.
        if now.0 < self.alarm.load(Ordering::Relaxed) {
            return Ok(());
        }
        self.drain()?;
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

    /// Each batch that fills is committed, so that the file is whole at all times but during a write.
    #[inline(never)]
    fn hand_over(&self, batch: &mut Batch, commit: bool) -> Result<()> {
        if batch.events.len() == 0 {
            return Ok(());
        }
        let outcome = self.record(|recording| {
            if recording.size().is_some_and(|size| size + batch.weight() > self.options.chunk_size) {
                recording.end(0)?;
            }
            recording.latest = recording.latest.max(Ticks(batch.latest));
            recording.add(batch.events.as_slice(), &mut batch.constants)?;
            if commit { recording.commit() } else { Ok(()) }
        });
        batch.events.reset(4 * self.capacity + 4096);
        batch.constants.clear();
        (batch.recent, batch.owed, batch.latest) = ([0; _], 0, i64::MIN);
        outcome
    }

    fn drain(&self) -> Result<()> {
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

    pub fn flush(&self) -> Result<()> {
        self.drain()?;
        self.record(|recording| {
            self.end_if_due(recording, recording.now())?;
            if recording.out.position() == 0 {
                recording.open()?;
            }
            if recording.out.can_seek { recording.commit() } else { recording.end(0) }
        })
    }

    pub fn rotate(&self) -> Result<()> {
        self.drain()?;
        self.record(|recording| recording.end(0))
    }

    pub fn finish(&self) -> Result<Box<dyn AnySink>> {
        self.record(|_| {
            self.stopped.store(true, Ordering::Relaxed);
            Ok(())
        })?;
        self.drain()?;
        self.record(|recording| {
            if recording.out.position() == 0 {
                recording.open()?;
            }
            recording.end(ChunkHeader::LAST_CHUNK)
        })?;
        std::mem::replace(&mut *lock(&self.state), Err(ErrorKind::Finished.into())).map(|recording| recording.out.sink)
    }
}

/// A writer that is dropped loses no event, though only `finish` can tell of an error.
impl Drop for Shared {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}
