//! How the sample events of one chunk are read. Fields are matched once for each type.

use jfr_core::model::{ConstantId, Field, Role, Type, TypeIndex};
use jfr_core::read::Pool;
use jfr_core::{Chunk, Value};

use super::extract::{Batch, Scale};
use super::settings::{Intervals, Settings, default_state};
use super::source::Weight;
use super::{Kind, Request, Source};

/// The kinds of a source whose events' thread states decide. Both are read, since only earlier chunks may tell what
/// those with a state are.
pub(super) const BY_STATE: [Option<Kind>; 2] = [Some(Kind::Cpu), Some(Kind::Wall)];

const MOST_ROOM: u64 = 1 << 19;

/// What a field tells.
#[derive(Clone, Copy)]
pub(super) enum Purpose<'a> {
    Time,
    /// The stack, thread, class or state, as `subject` counts from 0. The pool's first constant has number `first`.
    Constant {
        subject: usize,
        pool: &'a Pool,
        first: usize,
    },
    Span,
    RootSpan,
    Amount,
    Factor,
    Address,
}

pub(super) struct Plan<'a> {
    pub source: &'static Source,
    /// By field, up to the last that is needed.
    pub purposes: Vec<Option<Purpose<'a>>>,
    pub amount: Option<&'a Field>,
    /// Where samples go: the kind's lane, then that of wall-clock samples or of leaks, as far as they are wanted.
    pub lanes: [Option<usize>; 2],
    /// Whether the thread state decides between the lanes. Otherwise a sample goes to both.
    pub by_state: bool,
    pub default_state: Option<ConstantId>,
}

/// An empty batch, and how it is filled.
pub(super) struct Lane {
    pub batch: Batch,
    pub intervals: Intervals,
    /// Whether equal samples are added up.
    pub adds_up: bool,
    /// How many samples to make room for.
    pub room: usize,
}

/// Numbers the constants of a few pools from 1; 0 stands for none.
#[derive(Default)]
pub(super) struct Numbering {
    /// With the number of each pool's first constant.
    pools: Vec<(TypeIndex, usize)>,
    last: usize,
}

impl Numbering {
    pub fn len(&self) -> usize {
        self.last + 1
    }

    fn first_of(&mut self, ty: TypeIndex, pool: &Pool) -> usize {
        self.pools.iter().find(|(own, _)| *own == ty).map(|(_, first)| *first).unwrap_or_else(|| {
            let first = self.len();
            self.pools.push((ty, first));
            self.last += pool.constants().len();
            first
        })
    }

    pub fn value<'a>(&self, chunk: &'a Chunk, number: usize) -> Value<'a> {
        let pool = self.pools.iter().rfind(|(_, first)| *first <= number);
        pool.map_or(Value::Null, |&(ty, first)| chunk.value_of(ty, &chunk.pools()[ty].constants()[number - first]))
    }
}

pub(super) struct Plans<'a> {
    chunk: &'a Chunk,
    settings: &'a Settings,
    request: &'a Request,
    /// By type.
    pub plans: Vec<Option<Box<Plan<'a>>>>,
    pub lanes: Vec<Lane>,
    /// Of stacks, threads, classes and states.
    pub numberings: [Numbering; 4],
}

impl<'a> Plans<'a> {
    pub fn new(chunk: &'a Chunk, settings: &'a Settings, request: &'a Request) -> Self {
        let plans = chunk.metadata().types().iter().map(|_| None).collect();
        Self { chunk, settings, request, plans, lanes: Vec::new(), numberings: Default::default() }
    }

    /// Returns whether the type's events are wanted.
    pub fn add(&mut self, ty: &'a Type, source: &'static Source, kinds: [Option<Kind>; 2]) -> bool {
        let Self { chunk, request, .. } = *self;
        let is_wanted = |kind: &Kind| request.kinds.contains(kind);
        if !kinds.iter().flatten().any(is_wanted) || !(source.weight == Weight::Free || request.events.accepts(ty)) {
            return false;
        }
        let amount = match source.weight {
            Weight::Intervals(name) => name,
            Weight::Time(name) | Weight::Bytes(name) => Some(name),
            Weight::ScaledSize => Some("size"),
            Weight::Free => None,
        };
        let (amount, by_state) = (amount.and_then(|name| ty.field(name)), kinds == BY_STATE);
        let lanes = kinds.map(|kind| {
            let kind = kind.filter(|kind| by_state || is_wanted(kind))?;
            self.lanes.push(self.lane(ty, source, kind, amount.is_some()));
            Some(self.lanes.len() - 1)
        });

        let purpose = |field: &Field| {
            let subject = match field.name() {
                _ if amount.is_some_and(|amount| amount.index() == field.index()) => return Some(Purpose::Amount),
                "startTime" => return Some(Purpose::Time),
                "spanId" if request.spans => return Some(Purpose::Span),
                "localRootSpanId" if request.spans => return Some(Purpose::RootSpan),
                "weight" if source.weight == Weight::ScaledSize => return Some(Purpose::Factor),
                "address" if kinds.contains(&Some(Kind::NativeLeak)) => return Some(Purpose::Address),
                "stackTrace" => 0,
                "sampledThread" => 1,
                "eventThread" if ty.field_in(Role::SampledThread).is_none() => 1,
                "objectClass" | "monitorClass" | "parkedClass" | "object" => 2,
                "state" => 3,
                _ => return None,
            };
            let pool = &chunk.pools()[field.ty()];
            Some(Purpose::Constant { subject, pool, first: self.numberings[subject].first_of(field.ty(), pool) })
        };
        let mut purposes: Vec<_> = ty.fields().iter().map(purpose).collect();
        purposes.truncate(purposes.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        let default_state = by_state.then(|| default_state(chunk)).flatten();
        self.plans[ty.index().get()] =
            Some(Box::new(Plan { source, purposes, amount, lanes, by_state, default_state }));
        true
    }

    fn lane(&self, ty: &Type, source: &'static Source, kind: Kind, has_amount: bool) -> Lane {
        let mut intervals = Intervals::default();
        let scale = match source.weight {
            Weight::Intervals(_) if kind == Kind::NativeMethod => Scale::Unknown,
            Weight::Intervals(_) if kind == Kind::Cpu && self.settings.counts_events() => Scale::Unknown,
            Weight::Intervals(_) => {
                intervals = self.settings.intervals(self.chunk, ty, source, kind);
                intervals.at(i64::MAX).map_or(Scale::NoInterval, |last| Scale::Known(Some(last)))
            }
            _ if has_amount || source.weight == Weight::Free => Scale::Known(None),
            _ => Scale::Unknown,
        };
        let events = self.chunk.tallies().iter().find(|tally| tally.type_id == ty.id()).map_or(0, |tally| tally.count);
        let needs_times = self.request.times || !self.request.range.is_open();
        // Where most samples have a stack of their own, adding up costs time and saves little.
        let stacks = ty.field_in(Role::StackTrace).map_or(0, |field| self.chunk.pools()[field.ty()].constants().len());
        let adds_up = !needs_times && !matches!(kind, Kind::Live | Kind::NativeLeak) && events > 2 * stacks as u64;
        let room = events.min(MOST_ROOM) as usize;
        Lane { batch: Batch { source, kind, scale, samples: Vec::new(), blocks: Vec::new() }, intervals, adds_up, room }
    }
}
