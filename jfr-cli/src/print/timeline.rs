//! Merges the events of several chunks by their end time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use super::batch::{Batch, Run};
use super::context::{Contexts, Moment, Span};
use super::part::Part;

/// As in the JDK, text is ordered within a window of this many events.
const WINDOW_EVENTS: usize = 1_000_000;
/// The window ends sooner if it holds on to this much memory.
const WINDOW_BYTES: usize = 64 << 20;

pub struct Timeline<I> {
    parts: std::iter::Fuse<I>,
    across_chunks: bool,
    ended: bool,
    /// By chunk index: each part that has events left, and its next one.
    open: BTreeMap<usize, (Arc<Part>, usize)>,
    /// The time of each open part's next event. Ties go to the earlier chunk.
    heads: BinaryHeap<Reverse<(i64, usize)>>,
    waiting_events: usize,
    held_bytes: usize,
    contexts: Contexts,
}

impl<I: Iterator<Item = (Part, Vec<Span>)>> Timeline<I> {
    /// Without `across_chunks`, each chunk is printed whole before the next.
    pub fn new(parts: I, across_chunks: bool) -> Self {
        Self {
            parts: parts.fuse(),
            across_chunks,
            ended: false,
            open: BTreeMap::new(),
            heads: BinaryHeap::new(),
            waiting_events: 0,
            held_bytes: 0,
            contexts: Contexts::default(),
        }
    }

    /// Up to `size` events. A chunk with none to print makes an empty batch, so that progress shows.
    pub fn next_batch(&mut self, size: usize) -> Option<Batch> {
        let mut batch = Batch::default();
        let mut room = size;
        while room > 0 {
            if self.must_release() {
                room -= self.release(&mut batch, room);
            } else if room < size {
                // A batch keeps its chunks in memory, so it is sent off before more are loaded.
                break;
            } else if let Some((part, spans)) = self.parts.next() {
                self.contexts.add(spans);
                if part.entries.is_empty() {
                    batch.stored = part.stored;
                    return Some(batch);
                }
                self.admit(part);
            } else if std::mem::replace(&mut self.ended, true) {
                return None;
            }
        }
        Some(batch)
    }

    fn admit(&mut self, part: Part) {
        self.waiting_events += part.entries.len();
        self.held_bytes += part.bytes();
        self.heads.push(Reverse((part.entries[0].time, part.index)));
        self.open.insert(part.index, (Arc::new(part), 0));
    }

    fn must_release(&mut self) -> bool {
        let is_full = |timeline: &Self| {
            timeline.waiting_events + timeline.contexts.waiting() > WINDOW_EVENTS
                || timeline.held_bytes + timeline.contexts.waiting_bytes() > WINDOW_BYTES
        };
        // Contexts that start before the first waiting event leave the window first.
        let first = self.heads.peek().map(|Reverse((time, _))| *time);
        while is_full(self) && self.contexts.start_next(first.unwrap_or(i64::MAX)) {}
        first.is_some() && (self.ended || !self.across_chunks || is_full(self))
    }

    /// Moves the earliest events, all of one part, into the batch, and returns how many.
    fn release(&mut self, batch: &mut Batch, room: usize) -> usize {
        let Some(Reverse((_, index))) = self.heads.pop() else { return 0 };
        let Some((part, next)) = self.open.get_mut(&index) else { return 0 };
        let start = *next;
        let candidates = &part.entries[start..part.entries.len().min(start + room)];
        let len = match self.heads.peek() {
            Some(&Reverse(rival)) => candidates.iter().take_while(|entry| (entry.time, index) < rival).count(),
            None => candidates.len(),
        };
        *next += len;

        let mut contexts = Vec::new();
        if !self.contexts.is_empty() {
            for (position, entry) in (start..).zip(&candidates[..len]) {
                let moment = Moment { time: entry.time, chunk: index, offset: entry.offset };
                contexts.push(self.contexts.at(moment, || part.context_thread(position)));
            }
        }
        let share = |done: usize| (u128::from(part.stored) * done as u128 / part.entries.len() as u128) as u64;
        batch.stored += share(start + len) - share(start);
        batch.runs.push_back(Run { part: Arc::clone(part), range: start..start + len, contexts: contexts.into() });

        self.waiting_events -= len;
        match part.entries.get(*next) {
            Some(entry) => self.heads.push(Reverse((entry.time, index))),
            None => {
                self.held_bytes -= part.bytes();
                self.open.remove(&index);
            }
        }
        len
    }
}
