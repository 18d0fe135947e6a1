//! What a chunk says about how its samples were taken, and in which process.

use foldhash::HashMap;
use jfr_core::model::names::is_active_setting;
use jfr_core::model::quantity::parse_span;
use jfr_core::model::{ConstantId, Type, TypeId};
use jfr_core::read::Constant;
use jfr_core::{Chunk, Event};

use super::producer::has_foreign_types;
use super::source::Weight;
use super::{Kind, Source};

/// A JVM, as `jdk.JVMInformation` describes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Identity {
    pub pid: i64,
    pub start_millis: i64,
}

/// The sampling interval in nanoseconds from each time on, in order of time. The first also holds before its time.
#[derive(Debug, Clone, Default)]
pub(super) struct Intervals(Vec<(i64, u64)>);

impl Intervals {
    #[inline]
    pub fn at(&self, time: i64) -> Option<u64> {
        let after = self.0.partition_point(|(from, _)| *from <= time);
        self.0.get(after.saturating_sub(1)).map(|(_, interval)| *interval)
    }
}

/// With the event type that it belongs to, unless the name alone tells it.
type SettingName = (Option<TypeId>, &'static str);

#[derive(Default)]
pub(super) struct Settings {
    pub identity: Option<Identity>,
    /// Chunks of one process that agree in this share their settings.
    pub has_foreign_types: bool,
    /// The values of each setting, with their times.
    values: HashMap<SettingName, Vec<(i64, String)>>,
    /// Datadog's summary: the CPU and the wall-clock interval, cut to milliseconds.
    config: [Option<u64>; 2],
}

/// What a chunk's settings mean for later chunks that have none: async-profiler writes them only into the first.
#[derive(Default)]
pub(super) struct Lasting {
    /// What an ambiguous sample with a thread state is.
    pub with_state: Option<Kind>,
    pub intervals: Vec<((&'static str, Kind), u64)>,
}

const NAMES: [&str; 7] = ["period", "interval", "wall", "nobatch", "event", "cpuInterval", "wallInterval"];

/// The values of async-profiler's `event` whose interval is a time.
const CLOCKS: [&str; 6] = ["cpu", "cpu-clock", "task-clock", "itimer", "ctimer", "wall"];

impl Settings {
    pub fn of(chunk: &Chunk) -> Self {
        let mut settings = Self { has_foreign_types: has_foreign_types(chunk), ..Self::default() };
        let wanted = |ty: &Type| {
            is_active_setting(ty.name())
                || matches!(ty.simple_name(), "JVMInformation" | "ProfilerSetting" | "DatadogProfilerConfig")
        };
        for event in chunk.events().of_types(wanted).flatten() {
            match event.ty().simple_name() {
                "JVMInformation" => {
                    let [pid, start] = ["pid", "jvmStartTime"].map(|name| event.get(name)?.as_i64());
                    settings.identity = start.map(|start_millis| Identity { pid: pid.unwrap_or(0), start_millis });
                }
                "DatadogProfilerConfig" => {
                    let span = |name| event.timespan(event.ty().field(name)?)?.as_nanos().try_into().ok();
                    settings.config = ["cpuInterval", "wallInterval"].map(span);
                }
                _ => _ = settings.add(&event),
            }
        }
        settings.values.values_mut().for_each(|values| values.sort_by_key(|(time, _)| *time));
        settings
    }

    fn add(&mut self, event: &Event<'_>) -> Option<()> {
        let name = event.get("name")?.as_text()?;
        let name = NAMES.into_iter().find(|known| name == *known)?;
        let text = |field| Some(event.get(field)?.as_text()?.to_str());
        let value = [text("value")?, text("unit").unwrap_or_default()].concat();
        let owner = event.get("id").and_then(|id| id.as_u64()).filter(|_| matches!(name, "period" | "interval"));
        let time = event.chunk().clock().epoch_nanos(event.start_ticks());
        self.values.entry((owner.map(TypeId), name)).or_default().push((time, value));
        Some(())
    }

    fn last(&self, name: &'static str) -> Option<&str> {
        self.values.get(&(None, name))?.last().map(|(_, value)| value.as_str())
    }

    /// `zero` is what a setting of 0 stands for.
    fn times(&self, owner: Option<TypeId>, name: &'static str, zero: Option<u64>) -> Option<Intervals> {
        let nanos = |text: &str| text.parse().ok().or_else(|| parse_span(text)?.as_nanos().try_into().ok());
        let values = self.values.get(&(owner, name))?.iter();
        let known = values.filter_map(|(time, text)| Some((*time, Some(nanos(text)?).filter(|n| *n > 0).or(zero)?)));
        Some(Intervals(known.collect())).filter(|intervals| !intervals.0.is_empty())
    }

    /// The kinds that a source's events count for in this chunk: its own, then wall-clock time or leaks.
    pub fn kinds(&self, chunk: &Chunk, source: &Source) -> [Option<Kind>; 2] {
        // Without a type for them, frees were not looked for, and every block would pass for a leak.
        let has_frees = || chunk.metadata().event_types().filter_map(Source::of).any(|any| any.weight == Weight::Free);
        match source.kind {
            Kind::Cpu if source.is_ambiguous() && self.with_state(chunk) != Some(Kind::Cpu) => {
                [Some(Kind::Cpu), Some(Kind::Wall)]
            }
            Kind::NativeAlloc if has_frees() => [Some(Kind::NativeAlloc), Some(Kind::NativeLeak)],
            own => [Some(own), None],
        }
    }

    /// What a `jdk.ExecutionSample` with a thread state is, if this chunk tells. async-profiler's CPU samples have
    /// `STATE_DEFAULT` wherever its wall-clock samples can be of the same type.
    pub fn with_state(&self, chunk: &Chunk) -> Option<Kind> {
        let has_batches = || {
            let ty = chunk.metadata().type_by_name("profiler.WallClockSample");
            self.last("nobatch") == Some("false")
                || ty.is_some_and(|ty| chunk.tallies().iter().any(|tally| tally.type_id == ty.id()))
        };
        match (self.last("event"), self.last("wall")) {
            (Some("wall"), _) => Some(Kind::Wall),
            (_, Some(_)) if !has_batches() && default_state(chunk).is_some() => Some(Kind::Wall),
            _ if self.has_foreign_types && self.values.is_empty() => None,
            _ => Some(Kind::Cpu),
        }
    }

    pub fn lasting(&self, chunk: &Chunk) -> Lasting {
        let mut intervals = Vec::new();
        // Most chunks without settings are tiny, and the search through the types would show.
        for ty in chunk.metadata().event_types().take_while(|_| !self.values.is_empty() || self.config != [None; 2]) {
            if let Some(source) = Source::of(ty).filter(|source| matches!(source.weight, Weight::Intervals(_))) {
                for kind in self.kinds(chunk, source).into_iter().flatten() {
                    let last = self.intervals(chunk, ty, source, kind).at(i64::MAX);
                    intervals.extend(last.map(|last| ((source.name, kind), last)));
                }
            }
        }
        Lasting { with_state: self.with_state(chunk), intervals }
    }

    /// The intervals at which events of `ty` were taken as samples of `kind`.
    pub fn intervals(&self, chunk: &Chunk, ty: &Type, source: &Source, kind: Kind) -> Intervals {
        const MILLI: u64 = 1_000_000;
        let (is_wall, own) = (kind == Kind::Wall, Some(ty.id()));
        let found = if source.name.starts_with("datadog.") {
            let config = self.config[usize::from(is_wall)].filter(|nanos| *nanos > 0);
            (self.times(None, if is_wall { "wallInterval" } else { "cpuInterval" }, None))
                .or_else(|| self.times(own, "interval", None))
                .or(config.map(|nanos| Intervals(vec![(0, nanos)])))
        } else {
            // async-profiler files both intervals under jdk.ExecutionSample, and writes 0 for its defaults.
            let owner = chunk.metadata().type_by_name("jdk.ExecutionSample").map(Type::id);
            let default = Some(if is_wall { 50 * MILLI } else { 10 * MILLI });
            let interval = |owner| self.times(owner, "interval", default);
            match (is_wall, self.last("event")) {
                (true, Some("wall")) => self
                    .times(None, "wall", None)
                    .or_else(|| interval(owner))
                    .or_else(|| self.times(None, "wall", default)),
                (true, _) => self.times(None, "wall", default).or_else(|| interval(own)),
                (false, _) if self.counts_events() => None,
                (false, _) => interval(own).or_else(|| self.times(own, "period", None)),
            }
        };
        found.unwrap_or_default()
    }

    /// Whether the chunk says that its CPU samples count something other than time, such as cache misses.
    pub fn counts_events(&self) -> bool {
        self.last("event").is_some_and(|event| !CLOCKS.contains(&event))
    }
}

/// The thread state that async-profiler gives its CPU samples.
pub(super) fn default_state(chunk: &Chunk) -> Option<ConstantId> {
    let ty = chunk.metadata().type_by_name("jdk.types.ThreadState")?.index();
    let is_default =
        |state: &&Constant| chunk.value_of(ty, state).as_text().is_some_and(|name| name == "STATE_DEFAULT");
    chunk.pools()[ty].constants().iter().find(is_default).map(|state| state.id)
}
