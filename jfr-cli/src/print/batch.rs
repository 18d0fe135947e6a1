//! The unit of parallel printing: a stretch of events, and the text made of it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use jfr_core::Error;

use super::Options;
use super::context::Lines;
use super::part::Part;

/// Neighbouring entries of one part.
pub struct Run {
    pub part: Arc<Part>,
    pub range: Range<usize>,
    /// One item for each entry, or none at all.
    pub contexts: VecDeque<Lines>,
}

#[derive(Default)]
pub struct Batch {
    pub runs: VecDeque<Run>,
    /// The bytes of the input as stored that it stands for.
    pub stored: u64,
}

pub struct Rendered {
    pub text: Vec<u8>,
    pub stored: u64,
    /// The events for which there was no room, or why printing must stop.
    pub rest: Result<Option<Batch>, Error>,
}

impl Batch {
    pub fn render(mut self, options: &Options, pace: &Pace) -> Rendered {
        let mut text = pace.buffer();
        let (stored, before) = (std::mem::take(&mut self.stored), self.len());
        let outcome = self.print(&mut text, options);
        pace.observe(before - self.len(), text.len());
        Rendered { text, stored, rest: outcome.map(|()| (!self.runs.is_empty()).then_some(self)) }
    }

    fn len(&self) -> usize {
        self.runs.iter().map(|run| run.range.len()).sum()
    }

    fn print(&mut self, out: &mut Vec<u8>, options: &Options) -> Result<(), Error> {
        while out.len() < Pace::MOST_BYTES
            && let Some(run) = self.runs.front_mut()
        {
            match run.contexts.pop_front() {
                None => run.part.print(&mut run.range, out, Pace::MOST_BYTES, options)?,
                Some(contexts) => {
                    let (start, position) = (out.len(), run.range.start);
                    run.range.start += 1;
                    run.part.print(&mut (position..position + 1), out, usize::MAX, options)?;
                    // Contexts stand first, after the line with the event's name.
                    let at = out[start..].iter().position(|&byte| byte == b'\n').map_or(start, |end| start + end + 1);
                    out.splice(at..at, contexts.concat());
                }
            }
            if run.range.is_empty() {
                self.runs.pop_front();
            }
        }
        Ok(())
    }
}

/// Sizes batches by the text that events have made so far, which ranges from a hundred bytes to megabytes each, and
/// reuses their buffers.
#[derive(Default)]
pub struct Pace {
    /// 0 until a batch is done.
    bytes_per_event: AtomicUsize,
    buffers: Mutex<Vec<Vec<u8>>>,
}

impl Pace {
    /// Large enough to make handing it over cheap, small enough to stay in the processor's cache.
    pub const BATCH_BYTES: usize = 384 << 10;
    /// A batch that grows to this is cut short.
    const MOST_BYTES: usize = 4 << 20;
    const FIRST_BATCH: usize = 64;

    pub fn events_per_batch(&self) -> usize {
        let bytes_per_event = self.bytes_per_event.load(Ordering::Relaxed);
        Self::BATCH_BYTES.checked_div(bytes_per_event).map_or(Self::FIRST_BATCH, |events| events.max(1))
    }

    pub fn recycle(&self, mut buffer: Vec<u8>) {
        buffer.clear();
        self.buffers.lock().unwrap_or_else(PoisonError::into_inner).push(buffer);
    }

    fn buffer(&self) -> Vec<u8> {
        let idle = self.buffers.lock().unwrap_or_else(PoisonError::into_inner).pop();
        idle.unwrap_or_else(|| Vec::with_capacity(2 * Self::BATCH_BYTES))
    }

    fn observe(&self, events: usize, bytes: usize) {
        if let Some(bytes_per_event) = bytes.checked_div(events) {
            self.bytes_per_event.store(bytes_per_event, Ordering::Relaxed);
        }
    }
}
