//! Runs queries over recordings: any number of them in one pass over the events, and one over the samples.

use std::sync::Arc;

use foldhash::HashSet;
use jfr_core::model::Timestamp;
use jfr_core::read::Segment;
use jfr_core::source::Source;
use jfr_core::{Chunk, Error};

use super::gather::Gathering;
use super::input::binding::{Binding, Bound, Catalog};
use super::input::events::EventReader;
use super::input::samples;
use super::plan::{Dialect, Plan};
use super::syntax::{Mistake, Query};
use super::table::Table;
use super::time::{Moment, Origin, TimeRange, Window};
use crate::Status;
use crate::files::Spool;
use crate::filter::TypeFilter;
use crate::input::{Input, Losses, for_each_chunk};
use crate::profile::{self, Kind, Profiles, Request, shares};
use crate::progress::Progress;

/// A chunk with fewer events is read by one thread.
const LEAST_SHARE: u64 = 100_000;

/// A query, and what it has found.
pub struct Search {
    bound: Arc<Bound>,
    pub(super) catalog: Catalog,
    gathering: Gathering,
    /// Where a profiler has samples of these kinds, another search answers in its place, and it need not read them.
    pub yields_to: Vec<Kind>,
}

/// What a query finds in one chunk.
struct Part {
    binding: Arc<Binding>,
    shares: Vec<Gathering>,
}

impl Search {
    pub fn new(query: Query, dialect: Dialect) -> Result<Self, Mistake> {
        let plan = Plan::new(query, dialect)?;
        let (catalog, gathering) = (Catalog::new(&plan), Gathering::new(&plan, Origin::EPOCH, []));
        Ok(Self { bound: Arc::new(Bound::new(plan, TypeFilter::default())), catalog, gathering, yields_to: Vec::new() })
    }

    pub fn plan(&self) -> &Plan {
        &self.bound.plan
    }

    /// Whether anything passed its filter.
    pub fn has_matches(&self) -> bool {
        self.gathering.matched > 0
    }

    /// The kinds of profile after its `FROM`.
    pub fn kinds(&self) -> Vec<Kind> {
        samples::kinds(self.plan())
    }

    pub fn into_table(self) -> Result<Table, Mistake> {
        Table::new(&self.bound.plan, &self.catalog, self.gathering)
    }

    pub(super) fn add_chunk(&mut self, chunk: &Chunk) {
        self.add(Part::of(&self.bound, chunk, Origin::of(chunk), None, &mut Vec::new()));
    }

    fn add(&mut self, part: Part) {
        self.catalog.absorb(&part.binding.catalog);
        part.shares.into_iter().for_each(|share| self.gathering.absorb(&self.bound.plan, share));
    }
}

impl Part {
    fn of(bound: &Bound, chunk: &Chunk, origin: Origin, window: Option<&Window>, damage: &mut Vec<Error>) -> Self {
        let (plan, binding) = (&bound.plan, bound.binding(chunk.metadata()));
        let is_selected = |ty: &_| binding.selects(ty);
        let selected =
            chunk.tallies().iter().filter(|tally| chunk.metadata().event_type(tally.type_id).is_some_and(is_selected));
        let events: u64 = selected.map(|tally| tally.count).sum();
        if events == 0 {
            return Self { binding, shares: Vec::new() };
        }
        let read = |segments: &[Segment]| {
            let mut gathering = Gathering::new(plan, origin, binding.catalog.wildcard.keys().cloned());
            let (mut reader, mut damage) = (EventReader::new(chunk, &binding, plan), Vec::new());
            for event in chunk.events_in(segments).of_types(is_selected) {
                match event {
                    Ok(event) if window.is_some_and(|window| !window.contains(&event.start_time())) => {}
                    Ok(event) => gathering.add(plan, &mut reader.read(&event)),
                    Err(error) => shares::note_damage(&mut damage, error),
                }
            }
            gathering.seal(plan);
            (gathering, damage)
        };
        let (shares, found): (_, Vec<_>) = shares::map(chunk, events / LEAST_SHARE, read).into_iter().unzip();
        // Several queries may stumble over one event.
        let known: HashSet<String> = damage.iter().map(Error::to_string).collect();
        damage.extend(found.into_iter().flatten().filter(|error| !known.contains(&error.to_string())));
        Self { binding, shares }
    }
}

/// The recordings of one command, and what has been seen of them.
pub struct Recordings {
    inputs: Vec<Input>,
    range: TimeRange,
    /// When the first chunk starts.
    start: Option<Timestamp>,
    sources: HashSet<SampleSource>,
    spool: Spool,
    pub status: Status,
}

impl Recordings {
    pub fn new(inputs: Vec<Input>, range: TimeRange) -> Self {
        Self {
            inputs,
            range,
            start: None,
            sources: HashSet::default(),
            spool: Spool::default(),
            status: Status::Success,
        }
    }

    /// Whether no chunk has been read.
    pub fn is_empty(&self) -> bool {
        self.start.is_none()
    }

    /// Whether there are samples of any of these kinds: from any writer, or only from profilers.
    pub fn has_samples(&self, kinds: &[Kind], only_profilers: bool) -> bool {
        has_samples(&self.sources, kinds, only_profilers)
    }

    /// Copies standard input and pipes to temporary files, so that they can be read twice.
    pub fn make_rereadable(&mut self) -> anyhow::Result<()> {
        for input in &mut self.inputs {
            *input = self.spool.rereadable(input)?;
        }
        Ok(())
    }

    /// Answers one query, from events or samples or both.
    pub fn search(&mut self, search: &mut Search) -> anyhow::Result<()> {
        let profiles = search.kinds().len();
        // A time of day needs the recording's start, which the pass over events finds.
        let needs_events = profiles < search.plan().query.from.len() || !self.range.is_open();
        if needs_events && profiles > 0 {
            self.make_rereadable()?;
        }
        if needs_events {
            self.read_events(&mut [search])?;
        }
        if profiles > 0 && !(needs_events && self.is_empty()) { self.read_samples(&mut [search]) } else { Ok(()) }
    }

    pub fn read_events(&mut self, searches: &mut [&mut Search]) -> anyhow::Result<()> {
        let bounds: Vec<_> =
            searches.iter().map(|search| (Arc::clone(&search.bound), search.yields_to.clone())).collect();
        let needs_origin = bounds.iter().any(|(bound, _)| bound.plan.needs_origin);
        let job = move |chunk: &Chunk, origin, window: Option<&Window>, damage: &mut Vec<Error>| {
            let sources = sample_sources(chunk);
            let part = |(bound, yields_to): &(Arc<Bound>, Vec<Kind>)| match has_samples(&sources, yields_to, true) {
                true => Part { binding: bound.binding(chunk.metadata()), shares: Vec::new() },
                false => Part::of(bound, chunk, origin, window, damage),
            };
            (bounds.iter().map(part).collect::<Vec<_>>(), chunk.header().start(), sources)
        };
        let (mut start, mut sources) = (self.start, std::mem::take(&mut self.sources));
        self.each_chunk(needs_origin, job, |(parts, chunk_start, found)| {
            searches.iter_mut().zip(parts).for_each(|(search, part)| search.add(part));
            start.get_or_insert(chunk_start);
            sources.extend(found);
        })?;
        (self.start, self.sources) = (start, sources);
        let origin = start.filter(|_| needs_origin).map_or(Origin::EPOCH, Origin::for_reader);
        searches.iter_mut().for_each(|search| search.gathering.evaluator.origin = origin);
        Ok(())
    }

    pub fn read_samples(&mut self, searches: &mut [&mut Search]) -> anyhow::Result<()> {
        // The model would take a time without a zone for one in the recording's.
        let in_readers_zone = |moment: Moment| match (moment, self.start) {
            (Moment::AfterStart(_), _) | (_, None) => moment,
            (_, Some(start)) => Moment::Absolute(moment.resolve(Origin::for_reader(start))),
        };
        let range = TimeRange { from: self.range.from.map(in_readers_zone), to: self.range.to.map(in_readers_zone) };
        let mut request = Request { range, ..Request::default() };
        searches.iter().for_each(|search| samples::extend_request(&mut request, search.plan()));

        let (profiles, status) = Profiles::read(&self.inputs, &request)?;
        self.status = self.status.max(status);
        if status == Status::Success || !profiles.list.is_empty() {
            self.start.get_or_insert(Timestamp::from_nanos(profiles.time.start.into()));
        }
        for Search { bound, catalog, gathering, .. } in searches.iter_mut().map(|search| &mut **search) {
            if let Some(found) = samples::gather(&bound.plan, &profiles, catalog) {
                gathering.evaluator.origin = found.evaluator.origin;
                gathering.absorb(&bound.plan, found);
            }
        }
        Ok(())
    }

    /// Applies `job` to every chunk on all threads, with its file's origin if that is needed and the times that are
    /// selected, and hands the results to `take` in order.
    pub fn each_chunk<T: Send + 'static>(
        &mut self,
        needs_origin: bool,
        job: impl Fn(&Chunk, Origin, Option<&Window>, &mut Vec<Error>) -> T + Send + Sync + 'static,
        mut take: impl FnMut(T),
    ) -> anyhow::Result<()> {
        if !needs_origin && self.range.is_open() {
            let job = move |chunk: &Chunk, damage: &mut _| job(chunk, Origin::EPOCH, None, damage);
            let take = |_, result| {
                take(result);
                Ok(())
            };
            self.status = self.status.max(for_each_chunk(&self.inputs, job, take)?);
            return Ok(());
        }

        let (progress, job) = (Progress::new(&self.inputs, true), Arc::new(job));
        for input in &self.inputs {
            let mut losses = Losses::new(input, &progress);
            let opened = input.open().inspect_err(|error| losses.report(error));
            if let Ok(mut source) = opened
                && let Some(first) = first_chunk(&mut source, |error| losses.report(error))
            {
                let origin = Origin::for_reader(first.header().start());
                let (window, job) = (self.range.resolve(origin)?, Arc::clone(&job));
                let apply = move |chunk: Chunk| {
                    let mut damage = Vec::new();
                    let result = job(&chunk, origin, Some(&window), &mut damage);
                    (Some(result), chunk.problems().cloned().chain(damage).collect())
                };
                let first = (apply(first), 0);
                let rest = source.map_decoded(move |decoded| {
                    (decoded.chunk.map_or_else(|problems| (None, problems), &apply), decoded.stored)
                });
                for ((result, problems), stored) in std::iter::once(first).chain(rest) {
                    problems.iter().for_each(|problem| losses.report(problem));
                    result.into_iter().for_each(&mut take);
                    progress.advance(stored);
                }
            }
            self.status = self.status.max(losses.finish());
        }
        Ok(())
    }
}

/// Decodes up to the first readable chunk, on which offsets and times without a zone depend.
pub fn first_chunk(source: &mut Source, mut lost: impl FnMut(&Error)) -> Option<Chunk> {
    source.find_map(|item| {
        let decoded = item.map_err(|error| vec![error]).and_then(|raw| raw.decode());
        decoded.inspect_err(|problems| problems.iter().for_each(&mut lost)).ok()
    })
}

/// An event type that holds samples, and whether a profiler wrote it and not the JVM.
type SampleSource = (&'static str, bool);

fn has_samples<'a>(sources: impl IntoIterator<Item = &'a SampleSource>, kinds: &[Kind], only_profilers: bool) -> bool {
    let is_of_kind = |name| kinds.iter().any(|kind| profile::Source::names_for(*kind).any(|known| known == name));
    sources.into_iter().any(|&(name, is_profiler)| (is_profiler || !only_profilers) && is_of_kind(name))
}

fn sample_sources(chunk: &Chunk) -> Vec<SampleSource> {
    let (metadata, is_profiler) = (chunk.metadata(), profile::is_profiler(chunk));
    let sources = chunk.tallies().iter().filter_map(|tally| profile::Source::of(metadata.event_type(tally.type_id)?));
    sources.map(|source| (source.name, is_profiler || !source.name.starts_with("jdk."))).collect()
}
