//! One sample model over the events of the JDK, async-profiler, Datadog's profiler and our agent.
//!
//! [`Profiles::read`] gives a [`Profile`] for each [`Kind`] that has samples. `source.rs` says which event types count
//! for which kind and what a sample weighs, and `combine.rs` keeps anything from counting twice.

mod combine;
mod extract;
mod kind;
mod settings;
mod source;
mod stacks;
mod tables;

use std::ops::Range;

use foldhash::HashMap;

pub use kind::{Kind, Unit};
pub use source::Source;
pub use tables::{
    Frame, FrameId, FrameType, Id, Method, MethodId, Name, NameId, Stack, StackId, Tables, Thread, ThreadId,
};

use crate::Status;
use crate::filter::TypeFilter;
use crate::input::{Input, for_each_chunk};
use crate::query::time::TimeRange;

/// What to read. Whatever is not asked for costs no time or memory.
#[derive(Debug, Clone, Default)]
pub struct Request {
    pub kinds: Vec<Kind>,
    /// Of the event types that this accepts, the best are taken.
    pub events: TypeFilter,
    /// Offsets count from the start of each file.
    pub range: TimeRange,
    /// Whether each event stays a sample of its own, with its time. Otherwise, equal samples may be added up.
    pub times: bool,
    /// Whether span ids and endpoints are read.
    pub spans: bool,
}

/// One event, or several that differ only in time and weight.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sample {
    /// Nanoseconds since the epoch; 0 unless times were asked for.
    pub time: i64,
    /// The weight, in the profile's unit.
    pub value: u64,
    /// How many samples it counts as: one for each event, or for each interval where an event stands for several.
    pub count: u64,
    pub key: Key,
}

/// What tells samples apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key {
    /// One without frames where the event has none.
    pub stack: StackId,
    pub thread: Option<ThreadId>,
    /// The class that was allocated or locked, as in source code: `java.lang.String[]`.
    pub class: Option<NameId>,
    /// The thread's state without a prefix: `RUNNABLE`.
    pub state: Option<NameId>,
    /// 0 outside a span.
    pub span: u64,
    /// The local root span, which leads to the [endpoint](Profiles::endpoint).
    pub root_span: u64,
}

/// The samples of one kind.
#[derive(Debug)]
pub struct Profile {
    pub kind: Kind,
    /// The kind's usual unit, or [`Unit::Samples`] where a recording does not say what a sample weighs.
    pub unit: Unit,
    /// The sampling interval in that unit, if it is known; the commonest, if there are several.
    pub period: Option<u64>,
    /// Never empty.
    pub runs: Vec<Run>,
    /// Event types that were left out, because others describe the same work.
    pub passed_over: Vec<&'static str>,
}

/// Samples of one event type from one chunk, in no order.
#[derive(Debug)]
pub struct Run {
    pub source: &'static Source,
    /// Numbers the processes, as far as the recordings tell them apart.
    pub process: usize,
    pub samples: Vec<Sample>,
}

impl Profile {
    pub fn samples(&self) -> impl Iterator<Item = &Sample> + Clone {
        self.runs.iter().flat_map(|run| &run.samples)
    }

    /// The sum of the weights.
    pub fn total(&self) -> u64 {
        self.samples().fold(0, |sum, sample| sum.saturating_add(sample.value))
    }

    /// The number of samples.
    pub fn count(&self) -> u64 {
        self.samples().fold(0, |sum, sample| sum.saturating_add(sample.count))
    }
}

/// What some recordings hold, taken together.
#[derive(Debug, Default)]
pub struct Profiles {
    pub tables: Tables,
    /// In the order of [`Request::kinds`], without those that have no sample.
    pub list: Vec<Profile>,
    /// From the first chunk's start to the last one's end, within the range asked for; nanoseconds since the epoch.
    pub time: Range<i64>,
    /// The id of each process, where it is known.
    pub pids: Vec<Option<i64>>,
    endpoints: HashMap<u64, NameId>,
}

impl Profiles {
    /// Reads all that can be read. Damage is reported on standard error, and shows in the status.
    pub fn read(inputs: &[Input], request: &Request) -> anyhow::Result<(Self, Status)> {
        let mut combiner = combine::Combiner::new(request);
        let request = request.clone();
        let job = move |chunk: &_, damage: &mut _| extract::Part::of(chunk, &request, damage);
        let status = for_each_chunk(inputs, job, |file, part| combiner.add(file, part))?;
        Ok((combiner.finish(), status))
    }

    pub fn get(&self, kind: Kind) -> Option<&Profile> {
        self.list.iter().find(|profile| profile.kind == kind)
    }

    /// The endpoint that was being served, such as `GET /search`.
    pub fn endpoint(&self, key: &Key) -> Option<NameId> {
        self.endpoints.get(&key.root_span).copied()
    }
}
