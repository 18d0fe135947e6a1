//! What a chunk says about how its samples were taken, and in which process.

use foldhash::HashMap;
use jfr_core::model::names::is_active_setting;
use jfr_core::model::{Type, TypeId};
use jfr_core::{Chunk, Event};

use super::{Kind, Source};
use crate::query::time::parse_span;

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
    /// Whether a profiler wrote the chunk, and not the JVM's own recorder.
    pub is_profiler: bool,
    /// The values of each setting, with their times.
    values: HashMap<SettingName, Vec<(i64, String)>>,
    /// Datadog's summary: the CPU and the wall-clock interval, cut to milliseconds.
    config: [Option<u64>; 2],
}

const NAMES: [&str; 6] = ["period", "interval", "wall", "event", "cpuInterval", "wallInterval"];

/// The values of async-profiler's `event` whose interval is a time.
const CLOCKS: [&str; 6] = ["cpu", "cpu-clock", "task-clock", "itimer", "ctimer", "wall"];

impl Settings {
    pub fn of(chunk: &Chunk) -> Self {
        let is_profiler = chunk.metadata().types().iter().any(|ty| ty.name().starts_with("profiler."));
        let mut settings = Self { is_profiler, ..Self::default() };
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

    /// Whether async-profiler's `jdk.ExecutionSample` holds wall-clock samples here. Those have a thread state, where
    /// CPU samples beside them have `STATE_DEFAULT`.
    pub fn mixes_in_wall_samples(&self, chunk: &Chunk) -> bool {
        let has_events = |name| {
            let ty = chunk.metadata().type_by_name(name);
            ty.is_some_and(|ty| chunk.tallies().iter().any(|tally| tally.type_id == ty.id()))
        };
        let has_default_state = || {
            let Some(ty) = chunk.metadata().type_by_name("jdk.types.ThreadState") else { return false };
            let mut states = chunk.pools()[ty.index()].constants().iter();
            states.any(|state| chunk.value_of(ty.index(), state).as_text().is_some_and(|name| name == "STATE_DEFAULT"))
        };
        self.last("event") == Some("wall")
            || (self.last("wall").is_some() && !has_events("profiler.WallClockSample") && has_default_state())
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
