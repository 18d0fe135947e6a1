//! `@Contextual` fields: while an event with such fields lasts, the other events of its thread show them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use jfr_core::model::{Annotation, ChunkOffset, ConstantId, Field, Role, Type};
use jfr_core::read::Thread;
use jfr_core::{Chunk, Event};

use super::Options;
use super::printer::{Memo, Printer};

/// The lines of each context that applies to an event, oldest first.
pub type Lines = Vec<Arc<[u8]>>;

/// A constant id alone could mean different threads in joined files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ThreadKey(Option<ConstantId>, Option<i64>, Option<i64>);

/// A time, with the place in the file to break ties.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub time: i64,
    pub chunk: usize,
    pub offset: ChunkOffset,
}

pub struct Span {
    start: i64,
    end: Moment,
    thread: ThreadKey,
    lines: Arc<[u8]>,
}

fn contextual_fields(ty: &Type) -> impl Iterator<Item = &Field> {
    ty.fields().iter().filter(|field| field.annotation(Annotation::CONTEXTUAL).is_some())
}

fn is_contextual(ty: &Type) -> bool {
    contextual_fields(ty).next().is_some()
}

fn thread(event: &Event<'_>) -> Option<ThreadKey> {
    Thread::of(event.get_role(Role::EventThread)).map(|thread| ThreadKey(thread.id(), thread.java_id(), thread.os_id()))
}

/// The thread whose contexts an event shows. An event that is a context itself shows none.
pub fn receiver(event: &Event<'_>) -> Option<ThreadKey> {
    thread(event).filter(|_| !is_contextual(event.ty()))
}

/// The contexts in a chunk, whether or not the filter shows their own events.
pub fn spans(chunk: &Chunk, options: &Options) -> Vec<Span> {
    let (mut text, mut memo) = (Vec::new(), Memo::default());
    let span = |event: Event<'_>| {
        text.clear();
        Printer::new(chunk, options, &mut memo, &mut text).context(&event, contextual_fields(event.ty())).ok()?;
        let time = chunk.clock().epoch_nanos(event.end_ticks());
        Some(Span {
            start: chunk.clock().epoch_nanos(event.start_ticks()),
            end: Moment { time, chunk: chunk.index(), offset: event.record().start },
            thread: thread(&event)?,
            lines: text.as_slice().into(),
        })
    };
    chunk.events().of_types(is_contextual).flatten().filter_map(span).collect()
}

/// Of two contexts that start together, the one that ends later is the outer one.
type Nesting = (i64, Reverse<Moment>);

#[derive(Default)]
pub struct Contexts {
    waiting: BTreeMap<Nesting, Span>,
    waiting_bytes: usize,
    active: HashMap<ThreadKey, BTreeMap<Nesting, Arc<[u8]>>>,
    /// The start and the thread of each active context, by its end.
    endings: BTreeMap<Moment, (i64, ThreadKey)>,
}

impl Contexts {
    pub fn add(&mut self, spans: Vec<Span>) {
        for span in spans {
            self.waiting_bytes += span.bytes();
            self.waiting.insert((span.start, Reverse(span.end)), span);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.active.is_empty()
    }

    /// The contexts that have not started yet.
    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub fn waiting_bytes(&self) -> usize {
        self.waiting_bytes
    }

    /// Starts the earliest waiting context, unless it starts after `time`.
    pub fn start_next(&mut self, time: i64) -> bool {
        let Some(first) = self.waiting.first_entry().filter(|first| first.key().0 <= time) else { return false };
        let (nesting, span) = first.remove_entry();
        self.waiting_bytes -= span.bytes();
        self.end_before(Moment { time: span.start, chunk: 0, offset: ChunkOffset(0) });
        self.endings.insert(span.end, (span.start, span.thread));
        self.active.entry(span.thread).or_default().insert(nesting, span.lines);
        true
    }

    /// The contexts of an event. Moments must not go back in time.
    pub fn at(&mut self, moment: Moment, thread: impl FnOnce() -> Option<ThreadKey>) -> Lines {
        while self.start_next(moment.time) {}
        self.end_before(moment);
        let active = (!self.active.is_empty()).then(thread).flatten().and_then(|thread| self.active.get(&thread));
        active.into_iter().flat_map(BTreeMap::values).cloned().collect()
    }

    fn end_before(&mut self, moment: Moment) {
        while let Some(first) = self.endings.first_entry().filter(|first| *first.key() < moment) {
            let (end, (start, thread)) = first.remove_entry();
            let active = self.active.entry(thread).or_default();
            active.remove(&(start, Reverse(end)));
            if active.is_empty() {
                self.active.remove(&thread);
            }
        }
    }
}

impl Span {
    fn bytes(&self) -> usize {
        2 * size_of::<Self>() + self.lines.len()
    }
}
