//! Puts the chunks' samples together, so that nothing counts twice.

use std::ops::Range;

use foldhash::HashMap;
use jfr_core::model::Timestamp;

use super::extract::{Batch, Part, Scale};
use super::settings::Identity;
use super::source::Weight;
use super::{Id, Kind, NameId, Profile, Profiles, Request, Run, Sample, Tables};
use crate::query::time::Window;

/// Two producers in one JVM disagree on its start by less than this.
const START_TOLERANCE_MILLIS: u64 = 1000;

/// A batch with its origin.
struct Placed {
    batch: Batch,
    process: usize,
    /// Counts all chunks.
    chunk: usize,
    time: Range<i64>,
    file_start: Timestamp,
    has_foreign_types: bool,
    is_profiler: bool,
}

/// The file that is being read.
struct File {
    position: usize,
    start: Timestamp,
    window: Window,
    /// That of the last chunk, which is taken for the next one's unless that says otherwise.
    process: Option<usize>,
}

/// The settings that are in force.
#[derive(Default)]
struct Recorder {
    with_state: Option<Kind>,
    intervals: HashMap<(&'static str, Kind), u64>,
}

impl Recorder {
    /// Weighs the samples of a chunk that gives no interval.
    fn weigh(&self, batch: &mut Batch) {
        if let (Scale::NoInterval, Some(&interval)) =
            (batch.scale, self.intervals.get(&(batch.source.name, batch.kind)))
        {
            batch.scale = Scale::Known(Some(interval));
            batch.samples.iter_mut().for_each(|sample| sample.value = sample.count.saturating_mul(interval));
        }
    }
}

/// Whose endpoints are meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Jvm(usize),
    /// The processes that do not say which they are.
    Anonymous,
    Any,
}

pub(super) struct Combiner<'a> {
    request: &'a Request,
    profiles: Profiles,
    placed: Vec<Placed>,
    processes: Vec<Option<Identity>>,
    by_identity: HashMap<Identity, usize>,
    /// By process, and by whether the chunks declare a profiler's types.
    recorders: HashMap<(usize, bool), Recorder>,
    /// Each with its process and its local root span.
    endpoints: Vec<(usize, u64, NameId)>,
    file: Option<File>,
    chunks: usize,
    time: Option<Range<i64>>,
}

impl<'a> Combiner<'a> {
    pub fn new(request: &'a Request, tables: Tables) -> Self {
        let profiles = Profiles { tables, ..Profiles::default() };
        let (placed, processes, by_identity, recorders, endpoints) = Default::default();
        Self {
            request,
            profiles,
            placed,
            processes,
            by_identity,
            recorders,
            endpoints,
            file: None,
            chunks: 0,
            time: None,
        }
    }

    pub fn add(&mut self, position: usize, part: Part) -> anyhow::Result<()> {
        let file = match self.file.take().filter(|file| file.position == position) {
            Some(file) => file,
            None => File {
                position,
                start: part.origin.start,
                window: self.request.range.resolve(part.origin)?,
                process: None,
            },
        };
        let process = self.process(part.identity, file.process);
        let (file_start, chunk) = (file.start, self.chunks);
        let window = &self.file.insert(File { process: Some(process), ..file }).window;
        let clamp = |time: i64| i128::from(time).clamp(window.start.as_nanos(), window.end.as_nanos()) as i64;
        let (start, end) = (clamp(part.time.start), clamp(part.time.end));
        self.time = Some(self.time.take().map_or(start..end, |time| time.start.min(start)..time.end.max(end)));

        let Profiles { tables, recorded, .. } = &mut self.profiles;
        recorded.extend(part.recorded);
        let (numbers, shares) = part.stacks;
        let mut stacks = vec![Id::new(0); numbers.last().map_or(0, |last| last + 1)];
        numbers.into_iter().zip(tables.absorb_stacks(shares)).for_each(|(number, id)| stacks[number] = id);
        let threads: Vec<_> = part.threads.into_iter().map(|thread| Some(tables.threads.intern(thread?))).collect();
        let [classes, states]: [Vec<_>; 2] = [part.classes, part.states]
            .map(|names| names.into_iter().map(|name| Some(tables.names.intern(name?))).collect());
        self.endpoints
            .extend(part.endpoints.into_iter().map(|(root, name)| (process, root, tables.names.intern(name))));

        let recorder = self.recorders.entry((process, part.has_foreign_types)).or_default();
        recorder.with_state = part.lasting.with_state.or(recorder.with_state);
        recorder.intervals.extend(part.lasting.intervals);
        for mut batch in part.batches {
            if batch.source.is_ambiguous() && batch.kind == Kind::Wall {
                // Where the chunk with the settings is missing, a sleeping thread shows that the clock was the wall's.
                let sleeps = |sample: &Sample| {
                    let state = sample.key.state.and_then(|id| states[id.index()]);
                    state.is_some_and(|state| &*tables[state] == "SLEEPING")
                };
                if recorder.with_state.is_none() && batch.samples.iter().any(sleeps) {
                    recorder.with_state = Some(Kind::Wall);
                }
                batch.kind = recorder.with_state.unwrap_or(Kind::Cpu);
            }
            recorded.push(batch.kind);
            if !self.request.kinds.contains(&batch.kind) {
                continue;
            }
            recorder.weigh(&mut batch);
            for key in batch.samples.iter_mut().map(|sample| &mut sample.key) {
                key.stack = stacks[key.stack.index()];
                key.thread = key.thread.and_then(|id| threads[id.index()]);
                key.class = key.class.and_then(|id| classes[id.index()]);
                key.state = key.state.and_then(|id| states[id.index()]);
            }
            if !self.request.range.is_open() {
                keep_within(&mut batch, window);
            }
            let (time, has_foreign_types, is_profiler) = (part.time.clone(), part.has_foreign_types, part.is_profiler);
            self.placed.push(Placed { batch, process, chunk, time, file_start, has_foreign_types, is_profiler });
        }
        recorded.sort_unstable();
        recorded.dedup();
        self.chunks += 1;
        Ok(())
    }

    /// The process of a chunk. `previous` is that of the chunk before it in its file.
    fn process(&mut self, identity: Option<Identity>, previous: Option<usize>) -> usize {
        let known = identity.and_then(|identity| self.by_identity.get(&identity).copied());
        let continued = previous.filter(|&previous| self.processes[previous].zip(identity).is_none_or(are_alike));
        let process = known.or(continued).unwrap_or_else(|| {
            self.processes.push(None);
            self.processes.len() - 1
        });
        if let Some(identity) = identity {
            self.processes[process].get_or_insert(identity);
            self.by_identity.insert(identity, process);
        }
        process
    }

    pub fn finish(mut self) -> Profiles {
        let jvms = self.jvms();
        self.name_endpoints(&jvms);
        // What came before the first settings is weighed by the last.
        for Placed { batch, process, has_foreign_types, .. } in &mut self.placed {
            self.recorders[&(*process, *has_foreign_types)].weigh(batch);
        }
        for &kind in self.request.kinds_needed(&self.profiles.recorded) {
            let is_of_kind = |placed: &mut Placed| placed.batch.kind == kind;
            let mut placed: Vec<_> = self.placed.extract_if(.., is_of_kind).collect();
            placed.retain(|placed| !placed.batch.samples.is_empty());
            let passed_over = drop_rivals(&mut placed, &jvms);
            match kind {
                Kind::Live => keep_last_snapshots(&mut placed),
                Kind::NativeLeak => keep_unfreed(&mut placed),
                _ => {}
            }
            placed.retain(|placed| !placed.batch.samples.is_empty());
            if !placed.is_empty() {
                let period = commonest_interval(&placed);
                let is_weighed = placed.iter().all(|placed| matches!(placed.batch.scale, Scale::Known(_)));
                let run = |Placed { batch, process, file_start, .. }| Run {
                    source: batch.source,
                    process,
                    file_start,
                    samples: batch.samples,
                };
                let runs = placed.into_iter().map(run).collect();
                let mut profile = Profile { kind, unit: kind.unit(), period, runs, passed_over };
                if !is_weighed {
                    profile.weigh_by_count();
                }
                self.profiles.list.push(profile);
            }
        }
        let pids = self.processes.iter().map(|identity| Some(identity.as_ref()?.pid).filter(|pid| *pid != 0)).collect();
        Profiles { time: self.time.unwrap_or_default(), pids, ..self.profiles }
    }

    /// A request's endpoint is known only when it ends. Two JVMs may give their spans the same ids, so one's endpoints count
    /// for another's samples only if that cannot be told from it.
    fn name_endpoints(&mut self, jvms: &[usize]) {
        let mut named = HashMap::default();
        for &(process, root, name) in &self.endpoints {
            let is_anonymous = self.processes[process].is_none();
            named.extend([Owner::Jvm(jvms[process]), Owner::Any].map(|owner| ((owner, root), name)));
            named.extend(is_anonymous.then_some(((Owner::Anonymous, root), name)));
        }
        for Placed { batch, process, .. } in self.placed.iter_mut().filter(|_| !named.is_empty()) {
            let others = if self.processes[*process].is_none() { Owner::Any } else { Owner::Anonymous };
            for Sample { key, .. } in batch.samples.iter_mut().filter(|sample| sample.key.root_span != 0) {
                let of = |owner| named.get(&(owner, key.root_span)).copied();
                key.endpoint = of(Owner::Jvm(jvms[*process])).or_else(|| of(others));
            }
        }
    }

    /// A number for each process, shared by those that may be one JVM as different producers saw it.
    fn jvms(&self) -> Vec<usize> {
        let mut known: Vec<_> = self.processes.iter().enumerate().filter_map(|(at, id)| Some((at, (*id)?))).collect();
        known.sort_by_key(|(_, identity)| (identity.pid, identity.start_millis));
        let mut jvms: Vec<usize> = (0..self.processes.len()).collect();
        for [(before, a), (process, b)] in known.array_windows() {
            if are_alike((*a, *b)) {
                jvms[*process] = jvms[*before];
            }
        }
        jvms
    }
}

fn are_alike((a, b): (Identity, Identity)) -> bool {
    // Older JDKs give no pid.
    (a.pid == b.pid || a.pid.min(b.pid) == 0) && a.start_millis.abs_diff(b.start_millis) < START_TOLERANCE_MILLIS
}

fn keep_within(batch: &mut Batch, window: &Window) {
    // A block is no leak for being freed after the window.
    if batch.source.weight != Weight::Free {
        let is_within = |time: i64| window.contains(&Timestamp::from_nanos(time.into()));
        let mut samples = batch.samples.iter();
        batch.blocks.retain(|_| samples.next().is_some_and(|sample| is_within(sample.time)));
        batch.samples.retain(|sample| is_within(sample.time));
    }
}

/// Leaves out each batch for whose time a better source describes the same JVM, and names their types.
fn drop_rivals(placed: &mut Vec<Placed>, jvms: &[usize]) -> Vec<&'static str> {
    let contest = |placed: &Placed| {
        let source = placed.batch.source;
        (jvms[placed.process], source.rank.is_none().then_some(source.name))
    };
    let standing = |placed: &Placed| (!placed.is_profiler, placed.batch.source.rank);
    let mut order: Vec<usize> =
        (0..placed.len()).filter(|&at| placed[at].batch.source.weight != Weight::Free).collect();
    order.sort_by_key(|&at| (contest(&placed[at]), standing(&placed[at])));

    let mut beaten = vec![false; placed.len()];
    for rivals in order.chunk_by(|&a, &b| contest(&placed[a]) == contest(&placed[b])) {
        let mut covered = Coverage::default();
        for equals in rivals.chunk_by(|&a, &b| standing(&placed[a]) == standing(&placed[b])) {
            equals.iter().for_each(|&at| beaten[at] = covered.meets(&placed[at].time));
            covered.add(equals.iter().filter(|&&at| !beaten[at]).map(|&at| placed[at].time.clone()));
        }
    }
    let mut beaten = beaten.into_iter();
    let dropped = placed.extract_if(.., |_| beaten.next() == Some(true));
    let mut names: Vec<_> = dropped.map(|placed| placed.batch.source.name).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// Stretches of time, in order and apart.
#[derive(Default)]
struct Coverage(Vec<Range<i64>>);

impl Coverage {
    fn add(&mut self, times: impl Iterator<Item = Range<i64>>) {
        self.0.extend(times);
        self.0.sort_by_key(|time| time.start);
        self.0.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            last.end = if touches { last.end.max(next.end) } else { last.end };
            touches
        });
    }

    /// Whether a stretch shares at least half of the shorter of the two with `time`. Chunks that follow one another
    /// overlap a little, and that must not cost a whole chunk.
    fn meets(&self, time: &Range<i64>) -> bool {
        let length = |time: &Range<i64>| time.end.abs_diff(time.start);
        let near = self.0[self.0.partition_point(|own| own.end < time.start)..].iter();
        near.take_while(|own| own.start <= time.end).any(|own| {
            length(&(own.start.max(time.start)..own.end.min(time.end))) >= length(own).min(length(time)).div_ceil(2)
        })
    }
}

/// Each chunk lists the live objects anew, so only the last chunk of a process counts.
fn keep_last_snapshots(placed: &mut Vec<Placed>) {
    let mut last = HashMap::default();
    for placed in placed.iter() {
        let latest = last.entry(placed.process).or_insert((i64::MIN, 0));
        *latest = (placed.time.end, placed.chunk).max(*latest);
    }
    placed.retain(|placed| last[&placed.process].1 == placed.chunk);
    // The JDK writes one snapshot for each recording that stops or is dumped. Profilers' times do not tell snapshots.
    let is_old = |placed: &Placed| placed.batch.source.name == "jdk.OldObjectSample";
    let mut latest = HashMap::default();
    for placed in placed.iter().filter(|placed| is_old(placed)) {
        let latest = latest.entry(placed.process).or_insert(i64::MIN);
        *latest = placed.batch.samples.iter().fold(*latest, |latest, sample| latest.max(sample.time));
    }
    for Placed { batch, process, .. } in placed.iter_mut().filter(|placed| is_old(placed)) {
        batch.samples.retain(|sample| sample.time == latest[process]);
    }
}

/// Keeps an allocation if it is the last thing that happened at its address.
fn keep_unfreed(placed: &mut [Placed]) {
    let mut last = HashMap::default();
    for Placed { batch, process, chunk, .. } in placed.iter() {
        for (sample, &(address, offset)) in batch.samples.iter().zip(&batch.blocks) {
            let turn = (sample.time, *chunk, offset);
            last.entry((*process, address)).and_modify(|latest| *latest = turn.max(*latest)).or_insert(turn);
        }
    }
    for Placed { batch, process, chunk, .. } in placed {
        let (mut blocks, is_free) =
            (std::mem::take(&mut batch.blocks).into_iter(), batch.source.weight == Weight::Free);
        batch.samples.retain(|sample| {
            let is_last = |(address, offset)| last[&(*process, address)] == (sample.time, *chunk, offset);
            !is_free && blocks.next().is_some_and(is_last)
        });
    }
}

fn commonest_interval(placed: &[Placed]) -> Option<u64> {
    let mut uses: HashMap<u64, u64> = HashMap::default();
    for Placed { batch, .. } in placed {
        if let Scale::Known(Some(interval)) = batch.scale {
            let used = uses.entry(interval).or_default();
            *used = batch.samples.iter().fold(*used, |sum, sample| sum.saturating_add(sample.count));
        }
    }
    uses.into_iter().max_by_key(|&(interval, count)| (count, interval)).map(|(interval, _)| interval)
}
