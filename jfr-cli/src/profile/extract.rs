//! The samples of one chunk.

use std::ops::Range;

use jfr_core::model::Role;
use jfr_core::{Chunk, Error, Event, Value, read};

use super::plan::{BY_STATE, Plans};
use super::scan::Scan;
use super::settings::{Identity, Lasting, Settings};
use super::tables::{LooseStacks, class_name};
use super::{Kind, Name, Request, Sample, Source, Thread, is_profiler, shares, stacks};
use crate::query::time::Origin;

/// What one chunk adds. The ids in its samples are its own numbers for its constants.
pub(super) struct Part {
    pub origin: Origin,
    pub time: Range<i64>,
    pub identity: Option<Identity>,
    pub has_foreign_types: bool,
    pub is_profiler: bool,
    pub lasting: Lasting,
    /// The kinds that its events are for, apart from ambiguous ones, which show in the batches.
    pub recorded: Vec<Kind>,
    pub batches: Vec<Batch>,
    /// The numbers of the stacks that are used, and those stacks in the same order.
    pub stacks: (Vec<usize>, Vec<LooseStacks>),
    /// By number. Those that no sample uses are none.
    pub threads: Vec<Option<Thread>>,
    pub classes: Vec<Option<Name>>,
    pub states: Vec<Option<Name>>,
    /// By local root span.
    pub endpoints: Vec<(u64, Name)>,
}

/// The samples of one source and kind.
#[derive(Clone)]
pub(super) struct Batch {
    pub source: &'static Source,
    pub kind: Kind,
    pub scale: Scale,
    pub samples: Vec<Sample>,
    /// For [`Kind::NativeLeak`], each sample's address, and where its event lies.
    pub blocks: Vec<(u64, u32)>,
}

/// What is known of the weights in a batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Scale {
    /// They are in the kind's unit; with the sampling interval, if there is one.
    Known(Option<u64>),
    /// The chunk does not give the interval, but another of its process may.
    NoInterval,
    /// Samples can only be counted.
    Unknown,
}

/// A chunk with fewer events is read by one thread.
const LEAST_SHARE: u64 = 50_000;

impl Part {
    pub fn of(chunk: &Chunk, request: &Request, damage: &mut Vec<Error>) -> Self {
        let settings = Settings::of(chunk);
        let sources = chunk.tallies().iter().filter_map(|tally| {
            let ty = chunk.metadata().event_type(tally.type_id)?;
            let source = Source::of(ty)?;
            Some((tally.count, ty, source, settings.kinds(chunk, source)))
        });
        let sources: Vec<_> = sources.collect();
        let certain = sources.iter().map(|(.., kinds)| kinds).filter(|kinds| **kinds != BY_STATE);
        let recorded: Vec<_> = certain.flatten().flatten().copied().collect();

        let request = Request { kinds: request.kinds_needed(&recorded).into(), ..request.clone() };
        let (mut plans, mut events) = (Plans::new(chunk, &settings, &request), 0);
        for (count, ty, source, kinds) in sources {
            events += if plans.add(ty, source, kinds) { count } else { 0 };
        }
        let scans = shares::map(chunk, events / LEAST_SHARE, |segments| Scan::of(chunk, segments, &plans));

        let used = |subject: usize| {
            let (numbering, scans) = (&plans.numberings[subject], &scans);
            let is_used = move |number: &usize| scans.iter().any(|scan| scan.used[subject][*number]);
            (0..numbering.len()).map(move |number| Some(number).filter(is_used))
        };
        let values = |subject: usize| {
            let numbering = &plans.numberings[subject];
            used(subject).map(|number| number.map_or(Value::Null, |number| numbering.value(chunk, number)))
        };
        let numbers: Vec<_> = used(0).flatten().collect();
        let stacks = stacks::decode(&numbers, |number| plans.numberings[0].value(chunk, number));
        let threads = values(1).map(|thread| read::Thread::of(thread).map(Thread::of)).collect();
        let (classes, states) = (values(2).map(class_of).collect(), values(3).map(state_name).collect());

        let mut batches = Vec::new();
        for scan in scans {
            batches.extend(scan.batches.into_iter().filter(|batch| !batch.samples.is_empty()));
            damage.extend(scan.damage);
        }
        let (start, duration) = (chunk.header().start(), chunk.header().duration());
        let start = start.as_nanos() as i64;
        Self {
            origin: Origin::of(chunk),
            time: start..start.saturating_add(duration.as_nanos().max(0) as i64),
            identity: settings.identity,
            has_foreign_types: settings.has_foreign_types,
            is_profiler: is_profiler(chunk),
            lasting: settings.lasting(chunk),
            recorded,
            batches,
            stacks: (numbers, stacks),
            threads,
            classes,
            states,
            endpoints: if request.spans { endpoints(chunk) } else { Vec::new() },
        }
    }
}

/// Of a class, or of the JDK's old object.
fn class_of(value: Value<'_>) -> Option<Name> {
    class_name(value).or_else(|| class_name(value.as_object()?.get_role(Role::Type))).map(Name::from)
}

fn state_name(value: Value<'_>) -> Option<Name> {
    let name = value.as_text()?.to_str();
    // async-profiler's word for a thread that is on a processor.
    Some(if name == "STATE_DEFAULT" { "RUNNABLE" } else { name.strip_prefix("STATE_").unwrap_or(&name) }.into())
}

fn endpoints(chunk: &Chunk) -> Vec<(u64, Name)> {
    let events = chunk.events().of_types(|ty| ty.name() == "datadog.Endpoint").flatten();
    let named = |event: Event<'_>| {
        let root = event.get("localRootSpanId")?.as_u64().filter(|root| *root != 0)?;
        Some((root, event.get("endpoint")?.as_text()?.to_str().into()))
    };
    events.filter_map(named).collect()
}
