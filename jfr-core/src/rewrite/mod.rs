//! The one rewrite pass: read, filter or map, write.
//!
//! ```
//! use jfr_core::model::Type;
//! use jfr_core::rewrite::{Edit, Rewriter};
//!
//! struct OnlyRequests;
//!
//! impl Edit for OnlyRequests {
//!     fn keeps_type(&mut self, ty: &Type) -> bool {
//!         ty.name() == "demo.Request"
//!     }
//! }
//!
//! let mut rewriter = Rewriter::new(Vec::new());
//! for chunk in jfr_core::Reader::open("../testdata/jdk25.jfr")? {
//!     rewriter.add(&chunk?, &mut OnlyRequests)?;
//! }
//! let (recording, outcome) = rewriter.finish()?;
//! assert_eq!(outcome.events, 3);
//! # Ok::<(), jfr_core::Error>(())
//! ```
//!
//! Events keep their values and their order, and each chunk stays a chunk. Only the constants that the kept events lead
//! to are written. Ids are given anew and all ticks count on one clock, so chunks of any origin can be mixed. What a
//! real reader would fail on is changed or left out, and listed in the [`Outcome`].

mod copy;
mod plan;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use crate::model::{Field, Timestamp, Type};
use crate::write::{Constant, Options, Sink, Writer};
use crate::{Chunk, ErrorKind, Event, Result, Value};
use copy::Copier;
use plan::Plan;

/// What to keep and what to change. By default, and for `()`, all is kept as it is.
#[allow(unused_variables, reason = "the defaults look at nothing")]
pub trait Edit {
    /// Whether events of this type may be kept. It is asked once per chunk.
    fn keeps_type(&mut self, ty: &Type) -> bool {
        true
    }

    /// Whether this event is kept.
    fn keeps_event(&mut self, event: &Event<'_>) -> bool {
        true
    }

    /// What to write in place of a value that is no struct, array or null. For a value in a constant, it is asked once
    /// per chunk and not once per use.
    fn replace(&mut self, field: &Field, value: Value<'_>) -> Option<Replacement> {
        None
    }
}

impl Edit for () {}

/// A new value for a field.
#[derive(Debug, Clone, PartialEq)]
pub enum Replacement {
    /// Null.
    Null,
    /// A number in the field's unit; ticks are those of the chunk that is read.
    Integer(i64),
    /// A string.
    Text(String),
}

/// What a rewrite did, apart from what its [`Edit`] asked for.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// The events that were written.
    pub events: u64,
    /// The events that could not be, by their type and the reason.
    pub dropped: BTreeMap<String, u64>,
    /// What was changed so that readers accept it, and how often.
    pub mended: BTreeMap<String, u64>,
}

/// Beyond this many different entries, a list counts the rest together.
const ENTRIES: usize = 100;

fn count(list: &mut BTreeMap<String, u64>, entry: String, times: u64) {
    let entry = if list.len() < ENTRIES || list.contains_key(&entry) { entry } else { "others".into() };
    *list.entry(entry).or_default() += times;
}

/// Writes the chunks that it is given as one recording.
pub struct Rewriter<S: Sink> {
    /// The clock starts with the first chunk, so the writer does too.
    sink: Option<S>,
    writer: Option<Writer<S>>,
    /// For the latest kinds of metadata, the current first.
    plans: Vec<Arc<Plan>>,
    /// `jfr print` shows a class loader's id, so loaders keep theirs. Held here, they are never interned twice.
    loaders: HashMap<u64, Constant>,
    outcome: Outcome,
}

impl<S: Sink> Rewriter<S> {
    const PLANS: usize = 4;

    /// Nothing is written until the first chunk comes.
    pub fn new(sink: S) -> Self {
        Self {
            sink: Some(sink),
            writer: None,
            plans: Vec::new(),
            loaders: HashMap::default(),
            outcome: Outcome::default(),
        }
    }

    fn open(&mut self, start: Timestamp) -> Result<()> {
        if let Some(sink) = self.sink.take() {
            self.writer = Some(Options::default().chunk_size(usize::MAX).event_time(start).open(sink)?);
        }
        Ok(())
    }

    /// Writes what `edit` keeps of the chunk's readable events. The chunk's own [problems](Chunk::problems) are the
    /// caller's to report.
    ///
    /// # Errors
    /// If the sink fails.
    pub fn add(&mut self, chunk: &Chunk, edit: &mut impl Edit) -> Result<()> {
        self.open(chunk.header().start())?;
        let local = &mut self.writer.as_mut().ok_or(ErrorKind::Finished)?.local;
        let (header, metadata) = (chunk.header(), chunk.metadata());
        let (plans, outcome) = (&mut self.plans, &mut self.outcome);
        let end = header.start_nanos.saturating_add(header.duration_nanos.max(0));
        let plan = local.next_chunk(header.start_nanos, end, metadata.region(), |registry| {
            match plans.iter().position(|plan| Arc::ptr_eq(&plan.metadata, metadata)) {
                Some(0) => {}
                Some(known) => {
                    plans.swap(0, known);
                    registry.restore(plans[0].scope.clone());
                }
                None => {
                    plans.truncate(Self::PLANS - 1);
                    plans.insert(0, Arc::new(Plan::new(metadata, registry)));
                }
            }
            Arc::clone(&plans[0])
        })?;

        let wanted: Vec<bool> = metadata.types().iter().map(|ty| ty.is_event() && edit.keeps_type(ty)).collect();
        plan.report(chunk, &wanted, outcome);
        let mut copier = Copier::new(chunk, &plan, edit, &mut self.loaders);
        for event in chunk.events().of_types(|ty| wanted[ty.index().get()] && plan.event_type(ty).is_some()) {
            let written = event.and_then(|event| {
                let Some(ty) = plan.event_type(event.ty()).filter(|_| copier.edit.keeps_event(&event)) else {
                    return Ok(0);
                };
                local.encode_event(ty, |encoder| copier.event(encoder, &event)).map(|()| 1)
            });
            match written {
                Ok(events) => outcome.events += events,
                Err(error) if matches!(error.kind(), ErrorKind::Io { .. }) => return Err(error),
                Err(error) => {
                    count(&mut outcome.dropped, format!("{}: {}", error.subject().unwrap_or("event"), error.kind()), 1)
                }
            }
        }
        copier.mended.into_iter().for_each(|(what, times)| count(&mut outcome.mended, what.into(), times));
        Ok(())
    }

    /// Ends the recording, and gives the sink back.
    ///
    /// # Errors
    /// If the sink fails.
    pub fn finish(mut self) -> Result<(S, Outcome)> {
        self.open(Timestamp::from_nanos(0))?;
        Ok((self.writer.ok_or(ErrorKind::Finished)?.finish()?, self.outcome))
    }
}
