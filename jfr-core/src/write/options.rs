//! How a writer is set up.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use super::{Sink, Writer};
use crate::model::{Ticks, Timestamp};
use crate::{ErrorKind, Result};

/// Settings for a [`Writer`].
#[derive(Debug, Clone)]
pub struct Options {
    pub(super) chunk_size: usize,
    pub(super) chunk_time: Option<Duration>,
    pub(super) buffer_size: usize,
    pub(super) utc_offset_seconds: i32,
    pub(super) background: bool,
    time: TimeSource,
}

#[derive(Debug, Clone, Copy)]
enum TimeSource {
    System,
    Counter(fn() -> Ticks),
    Events(Timestamp),
}

impl Default for Options {
    fn default() -> Self {
        Self {
            chunk_size: 12 << 20,
            chunk_time: None,
            buffer_size: 256 << 10,
            utc_offset_seconds: 0,
            background: true,
            time: TimeSource::System,
        }
    }
}

impl Options {
    /// Starts a new chunk where the last would grow past about this size: 12 MiB by default, and 512 MiB at most.
    #[must_use]
    pub fn chunk_size(self, bytes: usize) -> Self {
        Self { chunk_size: bytes.min(512 << 20), ..self }
    }

    /// Starts a new chunk with the first event or flush that comes this long after the last one's start.
    #[must_use]
    pub fn chunk_time(self, time: Duration) -> Self {
        Self { chunk_time: Some(time), ..self }
    }

    /// What each clone of the writer collects before it writes: 256 KiB by default, and 64 MiB at most.
    #[must_use]
    pub fn buffer_size(self, bytes: usize) -> Self {
        Self { buffer_size: bytes.min(64 << 20), ..self }
    }

    /// Whether a thread of the writer's own may write full buffers, which is the default. It starts with the first.
    #[must_use]
    pub fn background(self, background: bool) -> Self {
        Self { background, ..self }
    }

    /// The distance from UTC at which readers show times. The default is 0.
    #[must_use]
    pub fn utc_offset_seconds(self, utc_offset_seconds: i32) -> Self {
        Self { utc_offset_seconds, ..self }
    }

    /// Takes ticks from the caller's own steady counter of nanoseconds, such as the one that stamps its samples.
    #[must_use]
    pub fn ticks_from(self, counter: fn() -> Ticks) -> Self {
        Self { time: TimeSource::Counter(counter), ..self }
    }

    /// For converters and fixtures: tick 0 is `start`, and the time is that of the latest event. The same calls then
    /// give the same bytes.
    #[must_use]
    pub fn event_time(self, start: Timestamp) -> Self {
        Self { time: TimeSource::Events(start), ..self }
    }

    /// Creates or replaces a file.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn create(self, path: impl AsRef<Path>) -> Result<Writer> {
        self.open(File::create(path)?)
    }

    /// Writes to a sink: a `File`, a `Vec<u8>`, a [`Stream`](super::Stream) or the caller's own.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn open<S: Sink>(self, sink: S) -> Result<Writer<S>> {
        Writer::new(sink, self)
    }
}

/// The one clock of a recording. A tick is a nanosecond.
#[derive(Clone, Copy)]
pub(crate) struct Timebase {
    /// When the ticks were 0, in nanoseconds since the epoch.
    origin: i64,
    started: Instant,
    source: TimeSource,
}

impl Timebase {
    pub(super) fn new(options: &Options) -> Result<Self> {
        let (wall, started) = (Timestamp::from(SystemTime::now()).as_nanos(), Instant::now());
        let origin = match options.time {
            TimeSource::System => wall,
            TimeSource::Counter(counter) => wall - i128::from(counter().0),
            TimeSource::Events(start) => start.as_nanos(),
        };
        let origin = origin
            .try_into()
            .map_err(|_| ErrorKind::Value("the start is not between the years 1678 and 2262".into()))?;
        Ok(Self { origin, started, source: options.time })
    }

    /// `None` if events give the time.
    #[inline]
    pub fn now(&self) -> Option<Ticks> {
        match self.source {
            TimeSource::System => Some(Ticks(self.started.elapsed().as_nanos() as i64)),
            TimeSource::Counter(counter) => Some(counter()),
            TimeSource::Events(_) => None,
        }
    }

    /// The time that an event makes it. A header cannot hold one past 2262, and chunks must still be able to follow.
    pub(super) fn reached_by(&self, event: Ticks) -> Ticks {
        event.min(Ticks(i64::MAX.saturating_sub(self.origin) - (1 << 40)))
    }

    /// Wraps around, as readers do.
    pub fn ticks(&self, epoch_nanos: i64) -> Ticks {
        Ticks(epoch_nanos.wrapping_sub(self.origin))
    }

    pub fn epoch_nanos(&self, ticks: Ticks) -> i64 {
        self.origin.wrapping_add(ticks.0)
    }
}
