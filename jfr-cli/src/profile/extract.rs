//! The samples of one chunk.

use std::ops::Range;

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use jfr_core::model::{Field, Role, Ticks, Type, Unit};
use jfr_core::read::{self, Segment, Stored};
use jfr_core::{Chunk, Error, Event, Value, limits};
use rayon::prelude::*;

use super::settings::{Identity, Intervals, Settings};
use super::source::Weight;
use super::stacks::{self, Reference};
use super::tables::{LooseStacks, source_name};
use super::{Id, Key, Kind, Name, Request, Sample, Source, Thread};
use crate::query::time::Origin;

/// What one chunk adds. The ids in its samples are positions in its own lists.
pub(super) struct Part {
    pub origin: Origin,
    pub time: Range<i64>,
    pub identity: Option<Identity>,
    pub is_profiler: bool,
    pub batches: Vec<Batch>,
    pub stacks: Vec<LooseStacks>,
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

/// What a field tells.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Time,
    Stack,
    Thread,
    Class,
    State,
    Span,
    RootSpan,
    Amount,
    Factor,
    Address,
}

/// How the events of one type are read.
struct Plan<'a> {
    source: &'static Source,
    /// By field, up to the last that is needed.
    purposes: Vec<Option<Purpose>>,
    amount: Option<&'a Field>,
    /// Where samples go: the kind's lane, then that of wall-clock samples or of leaks, as far as they are wanted.
    lanes: [Option<usize>; 2],
    /// Whether the thread state decides between the lanes. Otherwise a sample goes to both.
    by_state: bool,
}

/// A batch that is being filled.
#[derive(Clone)]
struct Lane {
    batch: Batch,
    intervals: Intervals,
    /// The samples, if equal ones are added up.
    sums: Option<IndexMap<Key, (u64, u64), RandomState>>,
}

/// A chunk with fewer events is read by one thread.
const LEAST_SHARE: u64 = 50_000;

impl Part {
    pub fn of(chunk: &Chunk, request: &Request, damage: &mut Vec<Error>) -> Self {
        let settings = Settings::of(chunk);
        let (mut lanes, mut events) = (Vec::new(), 0);
        let mut plans: Vec<Option<Plan<'_>>> = chunk.metadata().types().iter().map(|_| None).collect();
        for tally in chunk.tallies() {
            if let Some(ty) = chunk.metadata().event_type(tally.type_id)
                && let Some(plan) = Plan::new(chunk, ty, &settings, request, &mut lanes)
            {
                plans[ty.index().get()] = Some(plan);
                events += tally.count;
            }
        }

        let shares = (events / LEAST_SHARE).clamp(1, rayon::current_num_threads() as u64) as usize;
        let segments = chunk.segments().par_chunks(chunk.segments().len().div_ceil(shares).max(1));
        let shares = segments.map(|segments| Share::read(chunk, segments, &plans, lanes.clone()));
        let mut all = shares.reduce_with(Share::join).unwrap_or_default();
        damage.append(&mut all.damage);

        let [stacks, threads, classes, states] = all.references.map(Vec::from_iter);
        let value = |reference: Option<Reference>| reference.map_or(Value::Null, |(ty, id)| chunk.constant(ty, id));
        let (start, duration) = (chunk.header().start(), chunk.header().duration());
        let start = start.as_nanos() as i64;
        Self {
            origin: Origin::of(chunk),
            time: start..start.saturating_add(duration.as_nanos().max(0) as i64),
            identity: settings.identity,
            is_profiler: settings.is_profiler,
            batches: all.lanes.into_iter().map(|lane| lane.batch).filter(|batch| !batch.samples.is_empty()).collect(),
            stacks: stacks::decode(chunk, &stacks),
            threads: threads.into_iter().map(|thread| read::Thread::of(value(thread)).map(Thread::of)).collect(),
            classes: classes.into_iter().map(|class| class_name(value(class))).collect(),
            states: states.into_iter().map(|state| state_name(value(state))).collect(),
            endpoints: if request.spans { endpoints(chunk) } else { Vec::new() },
        }
    }
}

/// Of a class, or of the JDK's old object.
fn class_name(value: Value<'_>) -> Option<Name> {
    let class = read::Class::of(value).or_else(|| read::Class::of(value.as_object()?.get_role(Role::Type)))?;
    Some(source_name(&class.name()?.to_str()).into())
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

impl<'a> Plan<'a> {
    fn new(chunk: &Chunk, ty: &'a Type, settings: &Settings, request: &Request, lanes: &mut Vec<Lane>) -> Option<Self> {
        let source = Source::of(ty)?;
        if source.weight != Weight::Free && !request.events.accepts(ty) {
            return None;
        }
        let amount_name = match source.weight {
            Weight::Intervals(name) => name,
            Weight::Time(name) | Weight::Bytes(name) => Some(name),
            Weight::ScaledSize => Some("size"),
            Weight::Free => None,
        };
        let amount = amount_name.and_then(|name| ty.field(name));

        let by_state = source.is_ambiguous() && settings.mixes_in_wall_samples(chunk);
        let has_frees =
            || chunk.metadata().event_types().filter_map(Source::of).any(|other| other.weight == Weight::Free);
        let second = match source.kind {
            Kind::NativeAlloc if request.kinds.contains(&Kind::NativeLeak) && has_frees() => Some(Kind::NativeLeak),
            _ => by_state.then_some(Kind::Wall),
        };
        let lanes = [Some(source.kind), second].map(|kind| {
            let kind = kind.filter(|kind| request.kinds.contains(kind))?;
            let (mut intervals, mut scale) = (Intervals::default(), Scale::Known(None));
            match source.weight {
                Weight::Intervals(_) if kind == Kind::NativeMethod => scale = Scale::Unknown,
                Weight::Intervals(_) if kind == Kind::Cpu && settings.counts_events() => scale = Scale::Unknown,
                Weight::Intervals(_) => {
                    intervals = settings.intervals(chunk, ty, source, kind);
                    scale = intervals.at(i64::MAX).map_or(Scale::NoInterval, |last| Scale::Known(Some(last)));
                }
                Weight::Free => {}
                _ if amount.is_none() => scale = Scale::Unknown,
                _ => {}
            }
            let apart = request.times || !request.range.is_open() || matches!(kind, Kind::Live | Kind::NativeLeak);
            let batch = Batch { source, kind, scale, samples: Vec::new(), blocks: Vec::new() };
            lanes.push(Lane { batch, intervals, sums: (!apart).then(IndexMap::default) });
            Some(lanes.len() - 1)
        });
        lanes.iter().flatten().next()?;

        let purpose = |field: &Field| {
            Some(match field.name() {
                name if Some(name) == amount_name => Purpose::Amount,
                "startTime" => Purpose::Time,
                "stackTrace" => Purpose::Stack,
                "sampledThread" => Purpose::Thread,
                "eventThread" if ty.field_in(Role::SampledThread).is_none() => Purpose::Thread,
                "objectClass" | "monitorClass" | "parkedClass" | "object" => Purpose::Class,
                "state" => Purpose::State,
                "spanId" if request.spans => Purpose::Span,
                "localRootSpanId" if request.spans => Purpose::RootSpan,
                "weight" if source.weight == Weight::ScaledSize => Purpose::Factor,
                "address" if matches!(source.kind, Kind::NativeAlloc | Kind::NativeLeak) => Purpose::Address,
                _ => return None,
            })
        };
        let mut purposes: Vec<_> = ty.fields().iter().map(purpose).collect();
        purposes.truncate(purposes.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        Some(Self { source, purposes, amount, lanes, by_state })
    }
}

/// What one thread finds in its share of a chunk.
#[derive(Default)]
struct Share {
    lanes: Vec<Lane>,
    /// The stacks, threads, classes and states that samples refer to.
    references: [IndexSet<Option<Reference>, RandomState>; 4],
    damage: Vec<Error>,
}

impl Share {
    fn read(chunk: &Chunk, segments: &[Segment], plans: &[Option<Plan<'_>>], lanes: Vec<Lane>) -> Self {
        let mut share = Self { lanes, ..Self::default() };
        for event in chunk.events_in(segments).of_types(|ty| plans[ty.index().get()].is_some()) {
            match event {
                Ok(event) => plans[event.ty().index().get()].iter().for_each(|plan| share.add(&event, plan)),
                Err(error) if share.damage.len() < limits::PROBLEMS_PER_CHUNK => share.damage.push(error),
                Err(_) => {}
            }
        }
        for Lane { batch, sums, .. } in &mut share.lanes {
            let sums = sums.take().into_iter().flatten();
            batch.samples.extend(sums.map(|(key, (value, count))| Sample { time: 0, value, count, key }));
        }
        share
    }

    #[inline]
    fn add(&mut self, event: &Event<'_>, plan: &Plan<'_>) {
        let chunk = event.chunk();
        let (mut ticks, mut amount, mut factor) = (chunk.header().start_ticks, None, 1.0);
        let (mut references, mut span, mut root_span, mut address) = ([None; 4], 0, 0, 0);
        for (purpose, stored) in plan.purposes.iter().zip(event.stored_fields()) {
            match (purpose, stored) {
                (Some(Purpose::Stack), Stored::Reference(ty, id)) => references[0] = Some((ty, id)),
                (Some(Purpose::Thread), Stored::Reference(ty, id)) => references[1] = Some((ty, id)),
                (Some(Purpose::Class), Stored::Reference(ty, id)) => references[2] = Some((ty, id)),
                (Some(Purpose::State), Stored::Reference(ty, id)) => references[3] = Some((ty, id)),
                (Some(Purpose::Time), Stored::Value(value)) => ticks = value.as_i64().map_or(ticks, Ticks),
                (Some(Purpose::Amount), Stored::Value(value)) => amount = value.as_i64(),
                (Some(Purpose::Factor), Stored::Value(value)) => factor = value.as_f64().unwrap_or(1.0),
                (Some(Purpose::Span), Stored::Value(value)) => span = value.as_u64().unwrap_or(0),
                (Some(Purpose::RootSpan), Stored::Value(value)) => root_span = value.as_u64().unwrap_or(0),
                (Some(Purpose::Address), Stored::Value(value)) => address = value.as_u64().unwrap_or(0),
                _ => {}
            }
        }

        let mut lanes = plan.lanes;
        if plan.by_state {
            let state = references[3].and_then(|(ty, id)| chunk.constant(ty, id).as_text());
            lanes[usize::from(state.is_some_and(|state| state == "STATE_DEFAULT"))] = None;
        }
        let [stack, thread, class, state] = [0, 1, 2, 3].map(|at| self.references[at].insert_full(references[at]).0);
        let (stack, thread, class, state) = (Id::new(stack), Id::new(thread), Id::new(class), Id::new(state));
        let key = Key { stack, thread: Some(thread), class: Some(class), state: Some(state), span, root_span };
        let time = chunk.clock().epoch_nanos(ticks);
        let unsigned = |amount: Option<i64>| amount.map_or(0, |amount| amount.max(0) as u64);

        for lane in lanes.into_iter().flatten() {
            let Lane { batch, intervals, sums } = &mut self.lanes[lane];
            let (count, value) = match plan.source.weight {
                Weight::Intervals(_) => {
                    let count = unsigned(amount).max(1);
                    (count, count.saturating_mul(intervals.at(time).unwrap_or(0)))
                }
                Weight::Time(_) => (1, unsigned(amount.map(|amount| nanos(chunk, plan.amount, amount)))),
                Weight::Bytes(_) | Weight::Free => (1, unsigned(amount)),
                Weight::ScaledSize => (1, (unsigned(amount) as f64 * factor).round() as u64),
            };
            match sums {
                None => batch.samples.push(Sample { time, value, count, key }),
                Some(sums) => {
                    let sum = sums.entry(key).or_default();
                    *sum = (sum.0.saturating_add(value), sum.1.saturating_add(count));
                }
            }
            if batch.kind == Kind::NativeLeak {
                batch.blocks.push((address, event.offset().0));
            }
        }
    }

    /// `later` follows in the chunk.
    fn join(mut self, later: Self) -> Self {
        let mut own = self.references.iter_mut();
        let [stacks, threads, classes, states]: [Vec<usize>; 4] = later.references.map(|references| {
            let own = own.next().expect("there are as many");
            references.into_iter().map(|reference| own.insert_full(reference).0).collect()
        });
        fn moved<T>(id: Id<T>, places: &[usize]) -> Id<T> {
            Id::new(places[id.index()])
        }
        for (lane, Lane { batch, .. }) in self.lanes.iter_mut().zip(later.lanes) {
            lane.batch.blocks.extend(batch.blocks);
            lane.batch.samples.extend(batch.samples.into_iter().map(|mut sample| {
                let key = &mut sample.key;
                key.stack = moved(key.stack, &stacks);
                key.thread = key.thread.map(|id| moved(id, &threads));
                key.class = key.class.map(|id| moved(id, &classes));
                key.state = key.state.map(|id| moved(id, &states));
                sample
            }));
        }
        self.damage.extend(later.damage);
        self
    }
}

/// A field without a unit counts ticks.
#[inline]
fn nanos(chunk: &Chunk, field: Option<&Field>, amount: i64) -> i64 {
    match field.and_then(Field::unit) {
        Some(Unit::Timespan(unit)) => {
            chunk.clock().timespan(amount, unit).and_then(|span| span.as_nanos().try_into().ok()).unwrap_or(0)
        }
        _ => chunk.clock().nanos(Ticks(amount)),
    }
}
