//! The sample model as tables: `profile.cpu`, `profile.alloc` and so on.

use foldhash::HashMap;
use jfr_core::model::{DataUnit, Unit};

use super::binding::Catalog;
use super::names;
use super::path::{Dead, TOPS, Top};
use crate::profile::{self, Kind, MethodId, Profile, Profiles, Request, Sample, StackId};
use crate::query::cell::{Cell, Family};
use crate::query::eval::Leaves;
use crate::query::gather::{Gathering, Record};
use crate::query::lexicon::{self, Lexicon};
use crate::query::plan::{Grouping, Op, Plan, Slot};
use crate::query::shape::Shape;
use crate::query::syntax::{Aggregate, Name};
use crate::query::time::Origin;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    Time,
    TypeName,
    Thread,
    State,
    Class,
    Stack,
    Frame(Top),
    Count,
    /// The weight in any kind of profile, or only in this one.
    Weight(Option<Kind>),
    Span,
    RootSpan,
    Endpoint,
}

/// Those before `cpuTime` make up `*`.
const COLUMNS: [(&str, Column); 14] = [
    ("startTime", Column::Time),
    ("eventType.name", Column::TypeName),
    ("thread", Column::Thread),
    ("state", Column::State),
    ("class", Column::Class),
    ("stackTrace", Column::Stack),
    ("samples", Column::Count),
    ("weight", Column::Weight(None)),
    ("spanId", Column::Span),
    ("localRootSpanId", Column::RootSpan),
    ("endpoint", Column::Endpoint),
    ("cpuTime", Column::Weight(Some(Kind::Cpu))),
    ("wallTime", Column::Weight(Some(Kind::Wall))),
    ("allocated", Column::Weight(Some(Kind::Alloc))),
];
const WILDCARD: usize = 11;

/// The kind of profile that a name after `FROM` stands for.
pub fn kind_named(name: &Name) -> Option<Kind> {
    let wanted = name.text.strip_prefix("profile.")?.replace('_', "-");
    Kind::all().into_iter().find(|kind| kind.to_string() == wanted)
}

pub fn kinds(plan: &Plan) -> Vec<Kind> {
    Kind::all().into_iter().filter(|kind| plan.query.from.iter().any(|name| kind_named(name) == Some(*kind))).collect()
}

fn all_columns() -> impl Iterator<Item = (String, Column)> {
    let tops = TOPS.into_iter().map(|(name, top)| (format!("stackTrace.{name}"), Column::Frame(top)));
    COLUMNS.into_iter().map(|(name, column)| (name.into(), column)).chain(tops)
}

/// The column of each of the plan's leaves, as far as it has one.
fn columns(plan: &Plan) -> Vec<Option<Column>> {
    // The weights of different kinds must not be added.
    let is_offered = |column: &Column| *column != Column::Weight(None) || kinds(plan).len() == 1;
    let named = plan.paths.iter().map(|path| all_columns().find(|(name, _)| name == path).map(|(_, column)| column));
    let wildcard =
        COLUMNS[..WILDCARD].iter().filter(|_| plan.query.wildcard.is_some()).map(|(_, column)| Some(*column));
    named.chain(wildcard).map(|column| column.filter(is_offered)).collect()
}

/// Adds what a plan needs to a request.
pub fn extend_request(request: &mut Request, plan: &Plan) {
    let kinds = kinds(plan);
    if kinds.is_empty() {
        return;
    }
    let columns = columns(plan);
    let uses = |wanted: &[Column]| columns.iter().flatten().any(|column| wanted.contains(column));
    request.times |= !only_adds_weights(plan, &columns) || uses(&[Column::Time]);
    request.spans |= uses(&[Column::Span, Column::RootSpan, Column::Endpoint]);
    request.kinds =
        Kind::all().into_iter().filter(|kind| kinds.contains(kind) || request.kinds.contains(kind)).collect();
}

/// Whether the plan gives the same result if equal samples come added up.
fn only_adds_weights(plan: &Plan, columns: &[Option<Column>]) -> bool {
    let Some(Grouping { keys, collectors, slots, .. }) = &plan.grouping else { return false };
    let is_weight = |leaf: usize| matches!(columns[leaf], Some(Column::Count | Column::Weight(_)));
    let adds_weight = |slot: &Slot| match slot {
        Slot::Aggregate(collector, function) => {
            *function == Aggregate::Sum && matches!(collectors[*collector].argument, Op::Leaf(leaf) if is_weight(leaf))
        }
        _ => true,
    };
    let mut others = keys.iter().chain(&plan.filter).chain(collectors.iter().flat_map(|collector| &collector.filter));
    slots.iter().all(adds_weight) && !others.any(|op| op.has_leaf(&is_weight))
}

/// Runs a plan over the samples that it names, and enters their columns in the catalog.
pub fn gather(plan: &Plan, profiles: &Profiles, catalog: &mut Catalog) -> Option<Gathering> {
    let (kinds, columns) = (kinds(plan), columns(plan));
    let first = *kinds.first()?;
    plan.query.from.iter().zip(&mut catalog.found).for_each(|(name, found)| *found |= kind_named(name).is_some());
    let shape = |column: Column| shape(column, profiles.get(first).map_or(first.unit(), |profile| profile.unit));
    let dead = Dead {
        at: 0,
        choices: all_columns().map(|(name, _)| name).filter(|name| name != "weight" || kinds.len() == 1).collect(),
    };
    for (path, column) in columns[..plan.paths.len()].iter().enumerate() {
        catalog.learn(path, column.map(shape).as_ref().ok_or(&dead));
    }
    let wildcard = &COLUMNS[..columns.len() - plan.paths.len()];
    wildcard.iter().for_each(|(name, column)| catalog.add_to_wildcard(name, &shape(*column)));

    let origin = |start| if plan.needs_origin { Origin::for_reader(start) } else { Origin::EPOCH };
    let mut gathering = Gathering::new(plan, Origin::EPOCH, wildcard.iter().map(|(name, _)| String::from(*name)));
    let mut reader = SampleReader { profiles, columns, known: HashMap::default(), methods: HashMap::default() };
    for profile in kinds.into_iter().filter_map(|kind| profiles.get(kind)) {
        for run in &profile.runs {
            gathering.evaluator.origin = origin(run.file_start);
            let source = gathering.evaluator.lexicon.intern_text(run.source.name);
            for sample in &run.samples {
                gathering.add(plan, &mut Reading { reader: &mut reader, profile, source, sample });
            }
        }
    }
    // Groups may span files, and are held against the first.
    let starts = profiles.list.iter().flat_map(|profile| &profile.runs).map(|run| run.file_start);
    gathering.evaluator.origin = starts.min().map_or(Origin::EPOCH, origin);
    Some(gathering)
}

/// `unit` is that of `weight`.
fn shape(column: Column, unit: profile::Unit) -> Shape {
    let family = match column {
        Column::Time => Family::Time,
        Column::Stack => Family::List,
        Column::Count | Column::Span | Column::RootSpan => Family::Number,
        Column::Weight(kind) => match kind.map_or(unit, Kind::unit) {
            profile::Unit::Nanoseconds => Family::Span,
            profile::Unit::Samples => Family::Number,
            profile::Unit::Bytes => {
                return Shape { unit: Some(Unit::Data(DataUnit::Bytes)), ..Shape::of(Family::Number, "") };
            }
        },
        _ => Family::Text,
    };
    Shape::of(family, "")
}

struct SampleReader<'a> {
    profiles: &'a Profiles,
    columns: Vec<Option<Column>>,
    /// By leaf, and the id of the stack, thread or name.
    known: HashMap<(usize, usize), Cell>,
    methods: HashMap<MethodId, Cell>,
}

impl SampleReader<'_> {
    fn method(&mut self, method: MethodId, lexicon: &mut Lexicon) -> Cell {
        *self.methods.entry(method).or_insert_with(|| names::method(&self.profiles.tables[method], lexicon))
    }

    /// The whole stack, or one frame of it.
    fn stack(&mut self, stack: StackId, top: Option<Top>, lexicon: &mut Lexicon) -> Cell {
        /// Profilers do not say which loader a class has.
        const JDK_PACKAGES: [&str; 5] = ["java/", "javax/", "jdk/", "sun/", "com/sun/"];

        let tables = &self.profiles.tables;
        let mut methods = tables[stack].frames.iter().map(|frame| tables[*frame].method);
        let Some(top) = top else {
            let member = |method| {
                let cell = self.method(method, lexicon);
                lexicon.member(cell)
            };
            let frames: Vec<_> = methods.map(member).collect();
            return if frames.is_empty() { Cell::Null } else { lexicon.intern(lexicon::Kind::Stack, "", &frames) };
        };
        let is_wanted = |method: &profile::Method| match top {
            Top::Any => true,
            Top::NotInit => !method.is_native && method.name() != "<init>",
            Top::Application => {
                !method.is_native && !JDK_PACKAGES.iter().any(|package| method.class().starts_with(package))
            }
        };
        methods.find(|method| is_wanted(&tables[*method])).map_or(Cell::Null, |method| self.method(method, lexicon))
    }

    fn once(&mut self, leaf: usize, id: usize, make: impl FnOnce(&mut Self) -> Cell) -> Cell {
        self.known.get(&(leaf, id)).copied().unwrap_or_else(|| {
            let cell = make(self);
            self.known.insert((leaf, id), cell);
            cell
        })
    }
}

struct Reading<'r, 'a> {
    reader: &'r mut SampleReader<'a>,
    profile: &'a Profile,
    /// The name of its event type.
    source: Cell,
    sample: &'a Sample,
}

impl Leaves for Reading<'_, '_> {
    fn leaf(&mut self, leaf: usize, lexicon: &mut Lexicon) -> Cell {
        let Self { reader, profile, sample, .. } = self;
        let (profiles, key) = (reader.profiles, &sample.key);
        let Some(column) = reader.columns[leaf] else { return Cell::Null };
        let span = |id: u64| if id == 0 { Cell::Null } else { Cell::Whole(id.cast_signed()) };
        let mut name = |id: Option<profile::NameId>, kind| {
            id.map_or(Cell::Null, |id| {
                reader.once(leaf, id.index(), |_| lexicon.intern(kind, &profiles.tables[id], &[]))
            })
        };
        match column {
            Column::Time => Cell::Time(sample.time),
            Column::TypeName => self.source,
            Column::Count => Cell::whole(sample.count.into()),
            Column::Span => span(key.span),
            Column::RootSpan => span(key.root_span),
            Column::Weight(Some(kind)) if kind != profile.kind || kind.unit() != profile.unit => Cell::Null,
            Column::Weight(_) if profile.unit == profile::Unit::Nanoseconds => Cell::span(sample.value.into()),
            Column::Weight(_) => Cell::whole(sample.value.into()),
            Column::State => name(key.state, lexicon::Kind::Text),
            Column::Class => name(key.class, lexicon::Kind::Class),
            Column::Endpoint => name(key.endpoint, lexicon::Kind::Text),
            Column::Stack => reader.once(leaf, key.stack.index(), |reader| reader.stack(key.stack, None, lexicon)),
            Column::Frame(top) => {
                reader.once(leaf, key.stack.index(), |reader| reader.stack(key.stack, Some(top), lexicon))
            }
            Column::Thread => key.thread.map_or(Cell::Null, |id| {
                let thread = &profiles.tables[id];
                reader.once(leaf, id.index(), |_| names::thread(&thread.name, [thread.java_id, thread.os_id], lexicon))
            }),
        }
    }
}

impl Record for Reading<'_, '_> {
    fn end(&mut self) -> i64 {
        self.sample.time
    }
}
