//! The wanted events of one chunk, in the order in which they are printed.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use jfr_core::model::{ChunkOffset, Metadata};
use jfr_core::{Chunk, Error, Event, limits};
use rayon::prelude::*;

use super::Options;
use super::context::{self, Span, ThreadKey};
use super::printer::{Memo, Printer};
use crate::query::sieve::Sifter;

/// Twelve bytes, as a chunk can hold millions.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Entry {
    /// The end: in ticks, or for text, which is ordered across chunks, in nanoseconds since the epoch.
    pub time: i64,
    pub offset: ChunkOffset,
}

pub struct Part {
    pub index: usize,
    pub entries: Vec<Entry>,
    /// The bytes of the input as stored that this part stands for.
    pub stored: u64,
    content: Content,
}

enum Content {
    /// Each thread that prints from the chunk borrows a memo.
    Chunk(Box<Chunk>, Mutex<Vec<Memo>>),
    /// A few events are printed at once, so that the chunk need not stay in memory while they wait for their turn.
    Printed(Vec<u8>, Vec<(Range<usize>, Option<ThreadKey>)>),
}

pub struct Loaded {
    pub content: Option<(Arc<Metadata>, Part, Vec<Span>)>,
    pub problems: Vec<Error>,
}

impl Part {
    /// Events count as few if there is less than one in this many bytes.
    const SPARSE: usize = 2048;

    pub fn load(chunk: Result<Chunk, Vec<Error>>, stored: u64, options: &Options, sieve: Option<&Sifter>) -> Loaded {
        let chunk = match chunk {
            Ok(chunk) => chunk,
            Err(problems) => return Loaded { content: None, problems },
        };
        let (entries, damaged) = match sieve {
            Some(sieve) => sieve.with_test(&chunk, |chunk, test| sorted_entries(chunk, options, test)),
            None => sorted_entries(&chunk, options, |_| true),
        };
        let spans = if options.format.is_text() { context::spans(&chunk, options) } else { Vec::new() };
        let sparse = entries.len() * Self::SPARSE < chunk.bytes().len();
        let printed = sparse.then(|| print_now(&chunk, &entries, options)).flatten();
        if printed.is_none() {
            // Now, or all threads would wait for the first that needs a constant.
            chunk.pools();
        }
        let problems = chunk.problems().cloned().chain(damaged).collect();
        let (metadata, index) = (Arc::clone(chunk.metadata()), chunk.index());
        let content = printed.unwrap_or_else(|| Content::Chunk(Box::new(chunk), Mutex::default()));
        Loaded { content: Some((metadata, Self { index, entries, stored, content }, spans)), problems }
    }

    /// The memory that it holds on to.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.entries[..])
            + match &self.content {
                Content::Chunk(chunk, _) => chunk.bytes().len(),
                Content::Printed(text, _) => text.len(),
            }
    }

    /// The thread whose contexts the entry at `position` shows.
    pub fn context_thread(&self, position: usize) -> Option<ThreadKey> {
        match &self.content {
            Content::Chunk(chunk, _) => context::receiver(&event(chunk, self.entries[position])?),
            Content::Printed(_, events) => events[position].1,
        }
    }

    /// Appends entries from the front of `range` until none is left or `out` has grown to `enough`.
    pub fn print(
        &self,
        range: &mut Range<usize>,
        out: &mut Vec<u8>,
        enough: usize,
        options: &Options,
    ) -> Result<(), Error> {
        match &self.content {
            Content::Printed(text, events) => {
                range.by_ref().for_each(|position| out.extend_from_slice(&text[events[position].0.clone()]));
                Ok(())
            }
            Content::Chunk(chunk, memos) => {
                let idle = || memos.lock().unwrap_or_else(PoisonError::into_inner);
                let mut memo = idle().pop().unwrap_or_default();
                let mut printer = Printer::new(chunk, options, &mut memo, out);
                while printer.out.len() < enough
                    && let Some(position) = range.next()
                {
                    event(chunk, self.entries[position]).map_or(Ok(()), |event| printer.event(&event))?;
                }
                idle().push(memo);
                Ok(())
            }
        }
    }
}

/// Entries are made only of events that were read once already.
#[inline]
fn event(chunk: &Chunk, entry: Entry) -> Option<Event<'_>> {
    chunk.event(chunk.record_at(entry.offset)?).ok()
}

fn sorted_entries<'a>(
    chunk: &'a Chunk,
    options: &Options,
    mut is_wanted: impl FnMut(&Event<'a>) -> bool,
) -> (Vec<Entry>, Vec<Error>) {
    /// A merge sort profits from each thread's events being in order, but needs a copy.
    const MERGE_SORT_UP_TO: usize = 1 << 21;

    let (mut entries, mut damaged) = (Vec::new(), Vec::new());
    for event in chunk.events().of_types(|ty| options.filter.accepts(ty)) {
        match event {
            Ok(event) if !is_wanted(&event) => {}
            Ok(event) => {
                let end = event.end_ticks();
                let time = if options.format.is_text() { chunk.clock().epoch_nanos(end) } else { end.0 };
                entries.push(Entry { time, offset: event.record().start });
            }
            Err(error) if damaged.len() < limits::PROBLEMS_PER_CHUNK => damaged.push(error),
            Err(_) => {}
        }
    }
    if entries.len() <= MERGE_SORT_UP_TO {
        entries.sort_by_key(|entry| entry.time);
    } else {
        entries.par_sort_unstable_by_key(|entry| (entry.time, entry.offset));
    }
    (entries, damaged)
}

/// Gives up if the text outgrows the chunk, or an event is refused: the batch that reaches it reports that.
fn print_now(chunk: &Chunk, entries: &[Entry], options: &Options) -> Option<Content> {
    let (mut text, mut memo) = (Vec::new(), Memo::default());
    let mut printer = Printer::new(chunk, options, &mut memo, &mut text);
    let mut print = |&entry: &Entry| {
        let (event, start) = (event(chunk, entry)?, printer.out.len());
        printer.event(&event).ok().filter(|()| printer.out.len() < chunk.bytes().len())?;
        Some((start..printer.out.len(), context::receiver(&event)))
    };
    let events = entries.iter().map(&mut print).collect::<Option<_>>()?;
    Some(Content::Printed(text, events))
}
