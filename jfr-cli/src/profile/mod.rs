//! One sample model over the events of the JDK, async-profiler, Datadog's profiler and our agent.
//!
//! [`Profiles::read`] gives a [`Profile`] for each [`Kind`] that has samples. `source.rs` says which event types count
//! for which kind and what a sample weighs, and `combine.rs` keeps anything from counting twice.

mod combine;
pub mod compare;
mod extract;
mod kind;
mod known_frames;
mod normalise;
mod plan;
mod producer;
mod scan;
mod select;
mod settings;
pub mod shares;
mod source;
pub mod stacks;
mod sums;
pub mod tables;
pub mod tree;

use std::ops::Range;

use foldhash::HashMap;
use jfr_core::model::Timestamp;

pub use kind::{Kind, Unit};
pub use normalise::stable_name;
pub use producer::is_profiler;
pub use select::Selection;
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
    /// Whether the kinds are alternatives, of which only the first that was recorded is wanted.
    pub first_only: bool,
    /// Of the event types that this accepts, the best are taken.
    pub events: TypeFilter,
    /// Offsets count from the start of each file.
    pub range: TimeRange,
    /// Whether each event stays a sample of its own, with its time. Otherwise, equal samples may be added up.
    pub times: bool,
    /// Whether span ids and endpoints are read.
    pub spans: bool,
}

impl Request {
    fn kinds_needed(&self, recorded: &[Kind]) -> &[Kind] {
        let first = self.kinds.iter().position(|kind| self.first_only && recorded.contains(kind));
        first.map_or(&self.kinds, |first| &self.kinds[..=first])
    }
}

/// One event, or several that differ only in time and weight.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sample {
    /// Nanoseconds since the epoch. It may be 0 unless times were asked for.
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
    /// What was being served, such as `GET /search`.
    pub endpoint: Option<NameId>,
    /// 0 outside a span.
    pub span: u64,
    /// The local root span, which leads to the endpoint.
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

/// Some samples of one event type from one chunk, in no order.
#[derive(Debug)]
pub struct Run {
    pub source: &'static Source,
    /// Numbers the processes, as far as the recordings tell them apart.
    #[cfg_attr(not(feature = "firefox"), allow(dead_code))]
    pub process: usize,
    /// When its file starts.
    pub file_start: Timestamp,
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

    /// Gives up the weights, for where they are not known of all samples.
    pub fn weigh_by_count(&mut self) {
        self.runs.iter_mut().flat_map(|run| &mut run.samples).for_each(|sample| sample.value = sample.count);
        (self.unit, self.period) = (Unit::Samples, None);
    }

    /// Such as `1200 samples, 12.0 s`.
    pub fn size(&self) -> String {
        let count = Unit::Samples.show(self.count());
        if self.unit == Unit::Samples { count } else { format!("{count}, {}", self.unit.show(self.total())) }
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
    #[cfg_attr(not(feature = "firefox"), allow(dead_code))]
    pub pids: Vec<Option<i64>>,
    /// The kinds that the recordings' event types are for, asked for or not.
    pub recorded: Vec<Kind>,
}

impl Profiles {
    /// Reads all that can be read. Damage is reported on standard error, and shows in the status.
    pub fn read(inputs: &[Input], request: &Request) -> anyhow::Result<(Self, Status)> {
        Self::read_into(Tables::default(), inputs, request)
    }

    /// Like [`read`](Self::read), but adds to the tables of other recordings, so that ids can be compared.
    pub fn read_into(tables: Tables, inputs: &[Input], request: &Request) -> anyhow::Result<(Self, Status)> {
        let mut combiner = combine::Combiner::new(request, tables);
        let request = request.clone();
        let job = move |chunk: &_, damage: &mut _| extract::Part::of(chunk, &request, damage);
        let status = for_each_chunk(inputs, job, |file, part| combiner.add(file, part))?;
        Ok((combiner.finish(), status))
    }

    pub fn get(&self, kind: Kind) -> Option<&Profile> {
        self.list.iter().find(|profile| profile.kind == kind)
    }

    /// The methods at the top of a profile's stacks by name, each with its share of the weight; the largest first.
    pub fn hottest(&self, profile: &Profile) -> Vec<(String, f64)> {
        let mut by_stack = vec![0.0; self.tables.stacks.len()];
        profile.samples().for_each(|sample| by_stack[sample.key.stack.index()] += sample.value as f64);
        let mut by_method = vec![0.0; self.tables.methods.len()];
        for (stack, weight) in self.tables.stacks.iter().zip(&by_stack).filter(|(_, weight)| **weight > 0.0) {
            stack.frames.first().into_iter().for_each(|&top| by_method[self.tables[top].method.index()] += weight);
        }
        let mut by_name: HashMap<String, f64> = HashMap::default();
        for (method, weight) in self.tables.methods.iter().zip(by_method).filter(|(_, weight)| *weight > 0.0) {
            *by_name.entry(method.full_name()).or_default() += weight;
        }
        let total: f64 = by_stack.iter().sum();
        let mut hottest: Vec<_> = by_name.into_iter().map(|(name, weight)| (name, weight / total)).collect();
        hottest.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        hottest
    }

    /// For the end of a command, where freeing each stack would only delay the exit.
    pub fn abandon(self) {
        std::mem::forget(self);
    }
}
