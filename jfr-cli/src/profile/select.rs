//! The options with which `flame`, `diff` and `convert` choose samples.

use anyhow::bail;
use jfr_core::model::names::matches;

use super::{Kind, Profiles, Request, Sample, Source, Tables};
use crate::dump::parse_number;
use crate::filter::TypeFilter;
use crate::input::Input;
use crate::query::time::{Moment, TimeRange};
use crate::{Status, output};

/// A sample must pass every option that is given, and one of each option's values.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Choosing samples")]
pub struct Selection {
    /// Only threads with these names, with commas between them, where `*` and `?` are wildcards
    #[arg(long, alias = "threads", value_name = "NAMES", value_delimiter = ',')]
    thread: Vec<String>,

    /// Only threads in these states, such as runnable or sleeping
    #[arg(long, value_name = "STATES", value_delimiter = ',')]
    state: Vec<String>,

    /// Only samples from this time on: an offset from each file's start (90s, 1m30s), a time of day (10:15:30) or a
    /// date and time (2027-01-02T10:15:30Z)
    #[arg(long, value_name = "TIME")]
    from: Option<Moment>,

    /// Only samples before this time, written likewise
    #[arg(long, value_name = "TIME")]
    until: Option<Moment>,

    /// Only samples in these spans, or under these local root spans; decimal, or hexadecimal after 0x
    #[arg(long, value_name = "IDS", value_delimiter = ',', value_parser = span_id, allow_negative_numbers = true)]
    span: Vec<u64>,

    /// Only samples of these endpoints, such as 'GET /users/*'
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    endpoint: Vec<String>,

    /// Only stacks with a frame whose name contains one of these, such as 'java.util.*Map.get'
    #[arg(long, value_name = "FRAMES", value_delimiter = ',')]
    include: Vec<String>,

    /// No stacks with such a frame
    #[arg(long, value_name = "FRAMES", value_delimiter = ',')]
    exclude: Vec<String>,

    #[command(flatten)]
    pub types: TypeFilter,
}

/// `print` shows ids as signed numbers, and tracers as unsigned or hexadecimal ones.
fn span_id(text: &str) -> Result<u64, &'static str> {
    parse_number(&text.trim().to_lowercase()).map_err(|_| "expected a 64-bit number, in decimal or after 0x")
}

fn any_matches(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern.trim(), text))
}

impl Selection {
    /// The options that are given, apart from those for event types.
    pub fn options(&self) -> Vec<&'static str> {
        let given = [
            ("--thread", !self.thread.is_empty()),
            ("--state", !self.state.is_empty()),
            ("--from", self.from.is_some()),
            ("--until", self.until.is_some()),
            ("--span", !self.span.is_empty()),
            ("--endpoint", !self.endpoint.is_empty()),
            ("--include", !self.include.is_empty()),
            ("--exclude", !self.exclude.is_empty()),
        ];
        given.into_iter().filter(|(_, is_given)| *is_given).map(|(option, _)| option).collect()
    }

    /// The chosen samples of the kinds that `request` names, added to `tables`.
    ///
    /// # Errors
    /// If there is none.
    pub fn read(&self, tables: Tables, inputs: &[Input], request: Request) -> anyhow::Result<(Profiles, Status)> {
        let spans = request.spans || !self.span.is_empty() || !self.endpoint.is_empty();
        let range = TimeRange { from: self.from, to: self.until };
        let request = Request { events: self.types.clone(), range, spans, ..request };
        let (mut profiles, status) = Profiles::read_into(tables, inputs, &request)?;
        if !self.options().is_empty() {
            self.apply(&mut profiles);
        }
        if profiles.list.is_empty() {
            let subject = if let [input] = inputs { format!("{input}: ") } else { String::new() };
            let kinds = request.kinds_needed(&profiles.recorded);
            let first = kinds.iter().position(|kind| profiles.recorded.contains(kind)).unwrap_or(0);
            let kinds = if request.first_only { &kinds[first..=first] } else { kinds };
            anyhow::ensure!(status == Status::Success || !profiles.recorded.is_empty(), "no sample could be read");
            bail!("{subject}{}", self.why_empty(kinds, &profiles.recorded));
        }
        Ok((profiles, status))
    }

    /// Like [`read`](Self::read), for one kind. Without a kind that is CPU, or wall-clock time if only that was sampled.
    pub fn read_one(
        &self,
        tables: Tables,
        inputs: &[Input],
        kind: Option<Kind>,
        request: Request,
    ) -> anyhow::Result<(Profiles, Status)> {
        let kinds = kind.map_or(vec![Kind::Cpu, Kind::Wall], |kind| vec![kind]);
        let (profiles, status) = self.read(tables, inputs, Request { kinds, first_only: true, ..request })?;
        if kind.is_none() && profiles.get(Kind::Cpu).is_none() {
            output::complain("there are no CPU samples, so the wall-clock samples are used");
        }
        Ok((profiles, status))
    }

    fn why_empty(&self, kinds: &[Kind], recorded: &[Kind]) -> String {
        let named = if let [kind] = kinds { format!("{kind} ") } else { String::new() };
        let mut options = self.options();
        options.extend(self.types.events.as_ref().map(|_| "--events"));
        options.extend(self.types.categories.as_ref().map(|_| "--categories"));
        let others: Vec<_> = recorded.iter().filter(|kind| !kinds.contains(kind)).map(Kind::to_string).collect();
        match kinds {
            _ if others.len() < recorded.len() && !options.is_empty() => {
                format!("no {named}sample passes {}", options.join(" and "))
            }
            _ if !others.is_empty() => format!("no {named}samples; --kind can be {}", others.join(", ")),
            [kind] => format!("no {named}samples ({})", Source::names_for(*kind).collect::<Vec<_>>().join(", ")),
            _ => "no samples of any kind; `jfrtool summary` lists the events".into(),
        }
    }

    fn apply(&self, profiles: &mut Profiles) {
        let mut list = std::mem::take(&mut profiles.list);
        let tables = &profiles.tables;
        let threads: Vec<_> = tables.threads.iter().map(|thread| any_matches(&self.thread, thread.label())).collect();
        let states: Vec<_> = self.state.iter().map(|state| state.to_uppercase().replace("STATE_", "")).collect();
        let [states, endpoints]: [Vec<_>; 2] =
            [&states, &self.endpoint].map(|wanted| tables.names.iter().map(|name| any_matches(wanted, name)).collect());
        let (included, excluded) = (stacks_with(tables, &self.include), stacks_with(tables, &self.exclude));

        let passes = |Sample { key, .. }: &Sample| {
            (self.thread.is_empty() || key.thread.is_some_and(|thread| threads[thread.index()]))
                && (self.state.is_empty() || key.state.is_some_and(|state| states[state.index()]))
                && (self.span.is_empty() || self.span.contains(&key.span) || self.span.contains(&key.root_span))
                && (self.endpoint.is_empty() || key.endpoint.is_some_and(|name| endpoints[name.index()]))
                && (self.include.is_empty() || included[key.stack.index()])
                && (self.exclude.is_empty() || !excluded[key.stack.index()])
        };
        list.retain_mut(|profile| {
            profile.runs.iter_mut().for_each(|run| run.samples.retain(passes));
            profile.runs.retain(|run| !run.samples.is_empty());
            !profile.runs.is_empty()
        });
        profiles.list = list;
    }
}

/// For each stack, whether a frame's name contains one of the patterns. Packages may be written with `.` or `/`.
fn stacks_with(tables: &Tables, patterns: &[String]) -> Vec<bool> {
    if patterns.is_empty() {
        return Vec::new();
    }
    let patterns = patterns.iter().map(|pattern| pattern.trim()).filter(|pattern| !pattern.is_empty());
    let patterns: Vec<_> = patterns.map(|pattern| format!("*{}*", pattern.replace('/', "."))).collect();
    let names = tables.methods.iter().map(|method| method.stored_name().replace('/', "."));
    let methods: Vec<_> = names.map(|name| any_matches(&patterns, &name)).collect();
    let frames: Vec<_> = tables.frames.iter().map(|frame| methods[frame.method.index()]).collect();
    tables.stacks.iter().map(|stack| stack.frames.iter().any(|frame| frames[frame.index()])).collect()
}
