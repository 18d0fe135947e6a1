//! The agent's options: `start,cpu=10ms,file=app.jfr`.

use std::time::Duration;

use jfr_core::model::quantity::{SpanError, parse_bytes, try_parse_span};

use crate::unwind::{NativeFrames, Settings};

/// The most names in `attributes=`.
pub const MOST_ATTRIBUTES: usize = 10;
/// The largest `jstackdepth`.
pub const DEEPEST: usize = 16_384;

/// What to do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Action {
    /// Only load, for the Java API to start later.
    #[default]
    Load,
    /// Begin a recording.
    Start,
    /// Finish it.
    Stop,
    /// Copy it as it is so far.
    Dump,
    /// Say whether one is running.
    Status,
}

/// Whose event types are written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Schema {
    /// `datadog.ExecutionSample` and so on.
    #[default]
    Datadog,
    /// `jdk.ExecutionSample` and so on.
    Jdk,
}

/// How the Java heap is sampled.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct HeapSampling {
    /// The mean number of bytes between samples.
    pub interval: u64,
    /// Whether allocations are written.
    pub allocations: bool,
    /// The share of samples that is followed to see whether it stays alive, which may be 0.
    pub live_share: f64,
}

/// All options. `docs/agent.md` describes them.
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "named after the options")]
pub struct Options {
    pub action: Action,
    pub cpu: Option<Duration>,
    pub uses_perf: bool,
    pub wall: Option<Duration>,
    pub heap: Option<HeapSampling>,
    pub allocation_rate: u64,
    pub lock: Option<Duration>,
    pub native_memory: Option<u64>,
    pub scope_threshold: Duration,
    pub attributes: Vec<String>,
    pub walk: Settings,
    /// For CPU time, and for the wall clock.
    pub signals: [i32; 2],
    pub schema: Schema,
    pub file: Option<String>,
    pub keep: bool,
    pub chunk_size: u64,
    pub chunk_time: Duration,
    pub file_time: Option<Duration>,
    pub timeout: Option<Duration>,
    pub report: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            action: Action::Load,
            cpu: None,
            uses_perf: true,
            wall: None,
            heap: None,
            allocation_rate: 2000,
            lock: None,
            native_memory: None,
            scope_threshold: Duration::ZERO,
            attributes: Vec::new(),
            walk: Settings { depth: 2048, native: NativeFrames::Rules, carrier: false },
            signals: [libc::SIGPROF, libc::SIGVTALRM],
            schema: Schema::Datadog,
            file: None,
            keep: false,
            chunk_size: 12 << 20,
            chunk_time: Duration::from_secs(3600),
            file_time: None,
            timeout: None,
            report: None,
        }
    }
}

const CPU: Duration = Duration::from_millis(10);
const WALL: Duration = Duration::from_millis(50);
const BYTES: u64 = 512 << 10;
/// Delivering a signal takes a tenth of this.
const SHORTEST_INTERVAL: Duration = Duration::from_micros(100);

impl Options {
    /// Reads options. Names and units may be in any case, with spaces around them.
    ///
    /// # Errors
    /// With the option that is wrong, and what it should be.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mut options, mut event, mut interval) = (Self::default(), None, None);
        for option in text.split(',').map(str::trim).filter(|option| !option.is_empty()) {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            let (name, value) = (name.trim().to_ascii_lowercase(), value.trim());
            let outcome = match name.as_str() {
                "event" => choice(value, &[("cpu", "cpu"), ("ctimer", "ctimer"), ("wall", "wall")])
                    .map(|name| event = Some(name)),
                "interval" => at_least(value, SHORTEST_INTERVAL).map(|time| interval = Some(time)),
                _ => options.set(&name, value),
            };
            outcome.map_err(|cause| format!("bad option `{option}`: {cause}"))?;
        }
        let Self { cpu, wall, heap, lock, native_memory, .. } = options;
        let has_mode = cpu.is_some() || wall.is_some() || heap.is_some() || lock.is_some() || native_memory.is_some();
        match event {
            Some("wall") => options.wall = interval.or(wall).or(Some(WALL)),
            None if has_mode && interval.is_none() => {}
            _ => options.cpu = interval.or(cpu).or(Some(CPU)),
        }
        options.uses_perf = event != Some("ctimer");
        if options.file_time.is_some()
            && options.file.as_ref().is_some_and(|file| !file.replace("%%", "").contains("%t"))
        {
            return Err("`loop` needs %t in the name of the file, so that each has its own".into());
        }
        if options.action == Action::Dump && options.file.is_none() {
            return Err("`dump` needs a `file`".into());
        }
        Ok(options)
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        let interval = |usual| {
            if value.is_empty() { Ok(usual) } else { at_least(value.trim_start_matches('~'), SHORTEST_INTERVAL) }
        };
        let switch = || if value.is_empty() { Ok(true) } else { choice(value, &[("true", true), ("false", false)]) };
        let second = Duration::from_secs(1);
        match name {
            "start" => self.action = Action::Start,
            "stop" => self.action = Action::Stop,
            "dump" => self.action = Action::Dump,
            "status" => self.action = Action::Status,
            "cpu" => self.cpu = Some(interval(CPU)?),
            "wall" => self.wall = Some(interval(WALL)?),
            "memory" => self.heap = Some(heap(value)?),
            "allocrate" => self.allocation_rate = within(number(value)?, 1, 1 << 30)?,
            "lock" => self.lock = Some(if value.is_empty() { Duration::from_micros(10) } else { time(value)? }),
            "nativemem" => self.native_memory = Some(if value.is_empty() { BYTES } else { size(value)? }),
            "scope" => self.scope_threshold = time(value)?,
            "attributes" => self.attributes = attributes(value)?,
            "jstackdepth" => self.walk.depth = within(number(value)?, 1, DEEPEST as u64)? as usize,
            "cstack" => {
                use NativeFrames::{Hidden, Pointers, Rules};
                self.walk.native = choice(value, &[("vm", Rules), ("dwarf", Rules), ("fp", Pointers), ("no", Hidden)])?;
            }
            "carrier" => self.walk.carrier = switch()?,
            "signal" => self.signals = signals(value)?,
            "schema" => self.schema = choice(value, &[("datadog", Schema::Datadog), ("jdk", Schema::Jdk)])?,
            "file" | "report" if value.is_empty() => return Err("expected a path".into()),
            "file" => self.file = Some(value.into()),
            "report" => self.report = Some(value.into()),
            "keep" => self.keep = switch()?,
            "chunksize" => self.chunk_size = within(size(value)?, 64 << 10, 256 << 20)?,
            "chunktime" => self.chunk_time = at_least(value, second)?,
            "loop" => self.file_time = Some(at_least(value, second)?),
            "timeout" => self.timeout = Some(at_least(value, SHORTEST_INTERVAL)?),
            // With these, Datadog's users ask for what is always so here: JFR output, and all threads.
            "jfr" => {}
            "filter" if value.is_empty() => {}
            _ => return Err(format!("the options are {NAMES}")),
        }
        Ok(())
    }
}

const NAMES: &str = "start, stop, dump, status, cpu, wall, memory, allocrate, lock, nativemem, scope, attributes, event, \
    interval, jstackdepth, cstack, carrier, signal, schema, file, keep, report, chunksize, chunktime, loop and timeout";

fn choice<T: Copy>(value: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value)).map(|(_, meaning)| *meaning);
    let names = || choices.iter().map(|(name, _)| *name).filter(|name| !name.is_empty()).collect::<Vec<_>>().join(", ");
    chosen.ok_or_else(|| format!("expected one of {}", names()))
}

fn number(value: &str) -> Result<u64, String> {
    value.parse().map_err(|_| "expected a number".into())
}

fn within(number: u64, least: u64, most: u64) -> Result<u64, String> {
    (least..=most).contains(&number).then_some(number).ok_or_else(|| format!("it must be from {least} to {most}"))
}

/// A bare number counts nanoseconds, as for Datadog.
fn time(value: &str) -> Result<Duration, String> {
    let span = match try_parse_span(value) {
        Err(SpanError::Malformed) => try_parse_span(&format!("{value}ns")),
        span => span,
    };
    let nanos = match span {
        Err(SpanError::TooLong) => u64::MAX,
        span => span.map_err(|error| error.to_string())?.as_nanos().try_into().unwrap_or(u64::MAX),
    };
    within(nanos, 0, 1 << 60).map(Duration::from_nanos)
}

fn at_least(value: &str, least: Duration) -> Result<Duration, String> {
    Some(time(value)?)
        .filter(|time| *time >= least)
        .ok_or_else(|| format!("it must be at least {least:?}, and needs a unit such as ms or s"))
}

fn size(value: &str) -> Result<u64, String> {
    within(parse_bytes(value).ok_or("expected a number, with one of k, m, g as the unit")?, 0, 1 << 60)
}

/// `BYTES:FLAGS:SHARE`, each part optional.
fn heap(value: &str) -> Result<HeapSampling, String> {
    let mut parts = value.splitn(3, ':').map(|part| Some(part.trim()).filter(|part| !part.is_empty()));
    let interval = within(parts.next().flatten().map_or(Ok(BYTES), size)?, 0, i32::MAX as u64)?;
    let flags = parts.next().flatten().unwrap_or("al").to_ascii_lowercase();
    if flags.contains(|flag| flag != 'a' && flag != 'l') {
        return Err("the flags are a for allocations and l for live objects".into());
    }
    let share = parts.next().flatten().map_or(Ok(1.0), str::parse).ok().filter(|share| *share > 0.0 && *share <= 1.0);
    let share = share.ok_or("the share must be above 0, and at most 1")?;
    Ok(HeapSampling {
        interval,
        allocations: flags.contains('a'),
        live_share: if flags.contains('l') { share } else { 0.0 },
    })
}

fn attributes(value: &str) -> Result<Vec<String>, String> {
    let names: Vec<String> = value.split(';').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect();
    if names.len() > MOST_ATTRIBUTES { Err(format!("there can be {MOST_ATTRIBUTES} at most")) } else { Ok(names) }
}

/// `CPU/WALL`, or only the first. They must differ, since two of one signal that wait for a thread become one.
fn signals(value: &str) -> Result<[i32; 2], String> {
    let is_free = |signal: &i32| {
        [libc::SIGPROF, libc::SIGVTALRM, libc::SIGALRM, libc::SIGSTKFLT, libc::SIGPWR].contains(signal)
        // NIO wakes threads with the third from the top.
        || (libc::SIGRTMIN()..libc::SIGRTMAX() - 2).contains(signal)
    };
    let one = |text: &str| text.trim().parse().ok().filter(is_free).ok_or("expected 14, 16, 26, 27, 30, or 34 to 61");
    let signals = match value.split_once('/') {
        Some((cpu, wall)) => [one(cpu)?, one(wall)?],
        None => [one(value)?, libc::SIGVTALRM],
    };
    if signals[0] == signals[1] { Err("CPU time and the wall clock need a signal each".into()) } else { Ok(signals) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn modes(text: &str) -> (Option<u128>, Option<u128>) {
        let options = Options::parse(text).unwrap();
        (options.cpu.map(|time| time.as_micros()), options.wall.map(|time| time.as_micros()))
    }

    #[test]
    fn cpu_is_the_mode_unless_another_is_named() {
        assert_eq!(modes("start"), (Some(10_000), None));
        assert_eq!(modes("start,wall"), (None, Some(50_000)));
        assert_eq!(modes("start,lock=1ms"), (None, None));
        assert_eq!(modes("event=wall,interval=20ms"), (None, Some(20_000)));
        assert_eq!(modes("interval=1ms,wall=~5ms"), (Some(1000), Some(5000)));
    }

    #[test]
    fn case_and_spaces_do_not_matter() {
        assert_eq!(modes(" Start , CPU = 0.5 MS ,,Wall=1S\r\n"), (Some(500), Some(1_000_000)));
        assert_eq!(Options::parse("nativemem=2MiB").unwrap().native_memory, Some(2 << 20));
    }

    #[test]
    fn memory_has_three_optional_parts() {
        let heap = |text| Options::parse(text).unwrap().heap.unwrap();
        assert_eq!(heap("memory"), HeapSampling { interval: 512 << 10, allocations: true, live_share: 1.0 });
        assert_eq!(heap("memory=4k:a"), HeapSampling { interval: 4096, allocations: true, live_share: 0.0 });
        assert_eq!(heap("memory=:L:0.25"), HeapSampling { interval: 512 << 10, allocations: false, live_share: 0.25 });
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, cause) in [
            ("cpu=10", "`cpu=10`: it must be at least 100µs, and needs a unit"),
            ("cpu=10parsecs", "ns, us, ms, s, m, h, d as the unit"),
            ("cstack=lbr", "one of vm, dwarf, fp, no"),
            ("jstackdepth=0", "from 1 to 16384"),
            ("memory=1k:x", "the flags are"),
            ("signal=11", "expected 14"),
            ("signal=40/40", "a signal each"),
            ("loop=1m,file=a.jfr", "needs %t"),
            ("wal=1ms", "`wal=1ms`: the options are"),
            ("timeout=99999999d", "must be from"),
            ("timeout=99999999999999999999d", "must be from"),
            ("timeout=9999999999999999999999999999999999999999", "must be from"),
        ] {
            let error = Options::parse(text).unwrap_err();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
