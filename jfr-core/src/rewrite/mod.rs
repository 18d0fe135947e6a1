//! The one rewrite pass: read, filter or map, write.
//!
//! ```
//! use jfr_core::model::Type;
//! use jfr_core::rewrite::{Edit, Rewriter};
//!
//! struct OnlyRequests;
//!
//! impl Edit for OnlyRequests {
//!     fn keeps_type(&self, ty: &Type) -> bool {
//!         ty.name() == "demo.Request"
//!     }
//! }
//!
//! let mut rewriter = Rewriter::new(Vec::new(), OnlyRequests);
//! for chunk in jfr_core::Reader::open("../testdata/jdk25.jfr")? {
//!     rewriter.add(&chunk?)?;
//! }
//! let (recording, outcome) = rewriter.finish()?;
//! assert_eq!(outcome.events, 3);
//! # Ok::<(), jfr_core::Error>(())
//! ```
//!
//! Events keep their values and their order, and each chunk stays a chunk. Only the constants that the kept events lead
//! to are written. No id gets a second meaning and all ticks count on one clock, so chunks of any origin can be mixed. What a
//! real reader would fail on is changed or left out, and listed in the [`Outcome`].
//!
//! A chunk takes three steps. Threads *survey* it for the events that stay and the constants that they refer to. One
//! thread interns those constants, all but the stacks and those that it recognises by their digests. Ids and ticks are kept
//! where they clash with none so far, and then events and stacks are copied as they stand; otherwise threads *patch* their
//! references and times. In a small chunk, a method also takes the id of an equal one before it. What is irregular in any
//! way goes value by value through the writer's encoder instead.

mod assembly;
mod clock;
mod compile;
mod copy;
mod digest;
mod edit;
mod outcome;
mod patch;
mod plan;
mod program;
mod recurring;
mod shape;
mod stacks;
mod survey;
mod tasks;

use std::borrow::Borrow;
use std::sync::Arc;

pub use copy::STAND_INS;
pub use edit::{Edit, Filter, Replacement, Replacer};
pub use outcome::{Outcome, Share};
pub use survey::{Survey, Surveyor};

use crate::model::Timestamp;
use crate::write::{Options, Sink, Writer};
use crate::{Chunk, ErrorKind, Result};
use assembly::{Assembly, Carried};
use clock::Timing;
use plan::Plan;
use recurring::Recurring;

/// Writes the chunks that it is given as one recording.
pub struct Rewriter<S: Sink> {
    surveyor: Surveyor,
    /// The clock starts with the first chunk, so the writer does too.
    sink: Option<S>,
    writer: Option<Writer<S>>,
    /// For the latest kinds of metadata, the current first.
    plans: Vec<(Plan, Recurring)>,
    carried: Carried,
    outcome: Outcome,
}

impl<S: Sink> Rewriter<S> {
    /// Nothing is written until the first chunk comes.
    pub fn new(sink: S, edit: impl Edit) -> Self {
        let (writer, plans, carried, outcome) = Default::default();
        Self { surveyor: Surveyor::new(edit), sink: Some(sink), writer, plans, carried, outcome }
    }

    /// Writes what the edit keeps of the chunk's readable events. The chunk's own [problems](Chunk::problems) are the
    /// caller's to report.
    ///
    /// # Errors
    /// If the sink fails.
    pub fn add(&mut self, chunk: &Chunk) -> Result<()> {
        self.write(&self.surveyor.survey(chunk))
    }

    /// Does the first half of [`add`](Self::add) elsewhere, such as in [`Reader::map_chunks`](crate::Reader::map_chunks),
    /// so that later chunks are surveyed while one is written.
    pub fn surveyor(&self) -> Surveyor {
        self.surveyor.clone()
    }

    /// The second half of [`add`](Self::add), for a survey by this rewriter's [`surveyor`](Self::surveyor).
    ///
    /// # Errors
    /// If the sink fails.
    pub fn write<C: Borrow<Chunk>>(&mut self, survey: &Survey<C>) -> Result<()> {
        let (chunk, header) = (survey.chunk(), survey.chunk().header());
        plan::count_removed(chunk, &survey.shape, &survey.events, &mut self.outcome);
        let mut times = [header.start_nanos, header.start_nanos.saturating_add(header.duration_nanos.max(0))];
        if let Some(period) = self.surveyor.edit().period() {
            if survey.events.iter().all(|kept| kept.runs.is_empty()) {
                return Ok(());
            }
            let cut = |time: i64| i128::from(time).min(period.end.as_nanos()).max(period.start.as_nanos());
            times = times.map(|time| cut(time).try_into().unwrap_or(time));
        }
        self.open(Timestamp::from_nanos(clock::origin_for(header).into()))?;
        let (local, plans) = (&mut self.writer.as_mut().ok_or(ErrorKind::Finished)?.local, &mut self.plans);
        let timing = Timing::new(header, local.origin());
        local.next_chunk(times, timing.skew, chunk.metadata().region(), |registry| {
            match plans.iter().position(|(plan, _)| Arc::ptr_eq(&plan.shape.metadata, chunk.metadata())) {
                Some(0) => {}
                Some(known) => {
                    plans.swap(0, known);
                    registry.restore(plans[0].0.scope.clone());
                }
                None => {
                    plans.truncate(survey::SHAPES - 1);
                    plans.insert(0, (Plan::new(&survey.shape, registry), Recurring::default()));
                }
            }
        })?;
        let (plan, recurring) = &mut plans[0];
        // The survey's links are numbered by its own shape, which may have been worked out a second time.
        if !Arc::ptr_eq(&plan.shape, &survey.shape) {
            (plan.shape, *recurring) = (Arc::clone(&survey.shape), Recurring::default());
        }
        plan.report(chunk, &mut self.outcome);
        let edit = self.surveyor.edit();
        Assembly::new(chunk, plan, timing, edit, &mut self.carried, local, &mut self.outcome).write(survey, recurring)
    }

    /// Ends the recording, and gives the sink back.
    ///
    /// # Errors
    /// If the sink fails.
    pub fn finish(mut self) -> Result<(S, Outcome)> {
        self.open(Timestamp::from_nanos(0))?;
        Ok((self.writer.ok_or(ErrorKind::Finished)?.finish()?, self.outcome))
    }

    fn open(&mut self, start: Timestamp) -> Result<()> {
        if let Some(sink) = self.sink.take() {
            let writer = Options::default().chunk_size(usize::MAX).event_time(start).open(sink)?;
            self.writer.insert(writer).local.gather_chunks()?;
        }
        Ok(())
    }
}
