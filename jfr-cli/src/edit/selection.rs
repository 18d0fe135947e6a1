//! The `--include-` and `--exclude-` options of `scrub`, with the JDK's rules: an event must pass all of them.

use std::collections::BTreeSet;

use foldhash::HashMap;
use jfr_core::model::names::matches;
use jfr_core::model::{ConstantId, Known, Metadata, Role, Type};
use jfr_core::read::Thread;
use jfr_core::rewrite::Filter;
use jfr_core::{Chunk, Value};

use crate::filter::{SeenTypes, TypeFilter};

#[derive(clap::Args)]
pub struct Options {
    /// Keep only these event types: full or simple names with commas between them, where `*` and `?` are wildcards
    #[arg(long, value_name = "FILTER")]
    include_events: Vec<String>,

    /// Remove these event types; a name that matches none is an error
    #[arg(long, value_name = "FILTER")]
    exclude_events: Vec<String>,

    /// Keep only event types in these categories; capital initials such as JVM also match
    #[arg(long, value_name = "FILTER")]
    include_categories: Vec<String>,

    /// Remove event types in these categories; a name that matches none is an error
    #[arg(long, value_name = "FILTER")]
    exclude_categories: Vec<String>,

    /// Keep only events whose `eventThread` has one of these Java names
    #[arg(long, value_name = "FILTER")]
    include_threads: Vec<String>,

    /// Remove events whose `eventThread` has one of these Java names
    #[arg(long, value_name = "FILTER")]
    exclude_threads: Vec<String>,
}

pub struct Selection {
    types: Vec<TypeRule>,
    threads: Vec<ThreadRule>,
}

struct TypeRule {
    includes: bool,
    text: String,
    filter: TypeFilter,
}

struct ThreadRule {
    includes: bool,
    patterns: Vec<String>,
}

impl ThreadRule {
    fn names(&self, thread: &str) -> bool {
        self.patterns.iter().any(|pattern| matches(pattern, thread))
    }
}

impl From<Options> for Selection {
    fn from(options: Options) -> Self {
        let mut types = Vec::new();
        for (includes, by_category, texts) in [
            (true, false, options.include_events),
            (false, false, options.exclude_events),
            (true, true, options.include_categories),
            (false, true, options.exclude_categories),
        ] {
            types.extend(texts.into_iter().map(|text| {
                let mut filter = TypeFilter::default();
                *if by_category { &mut filter.categories } else { &mut filter.events } = text.parse().ok();
                TypeRule { includes, text, filter }
            }));
        }
        let rule = |includes, text: String| {
            let patterns = text.split(',').map(str::trim).filter(|pattern| !pattern.is_empty());
            ThreadRule { includes, patterns: patterns.map(String::from).collect() }
        };
        let included = options.include_threads.into_iter().map(|text| rule(true, text));
        Self {
            types,
            threads: included.chain(options.exclude_threads.into_iter().map(|text| rule(false, text))).collect(),
        }
    }
}

impl Selection {
    pub fn keeps_type(&self, ty: &Type) -> bool {
        self.types.iter().all(|rule| rule.filter.accepts(ty) == rule.includes)
    }

    pub fn filter<'a>(&'a self) -> Option<Filter<'a>> {
        let keeps = |thread: Value<'_>| {
            let name = Thread::of(thread).and_then(|thread| thread.java_name()).map(|name| name.to_str());
            self.threads.iter().all(|rule| name.as_ref().is_some_and(|name| rule.names(name)) == rule.includes)
        };
        let mut known: HashMap<(usize, ConstantId), bool> = HashMap::default();
        let filter: Filter<'a> = Box::new(move |event| {
            let Some(field) = event.ty().field_in(Role::EventThread) else { return keeps(Value::Null) };
            let judge = || keeps(event.value(field));
            event.reference(field).map_or_else(judge, |id| *known.entry((field.ty().get(), id)).or_insert_with(judge))
        });
        (!self.threads.is_empty()).then_some(filter)
    }

    /// The names in the chunk's pool that `--exclude-threads` matches.
    pub fn excluded_threads(&self, chunk: &Chunk) -> BTreeSet<String> {
        let excluding = || self.threads.iter().filter(|rule| !rule.includes);
        let types = chunk.metadata().types().iter();
        let pools = types.filter(|ty| ty.known() == Some(Known::Thread) && excluding().next().is_some());
        let threads = pools.flat_map(|ty| {
            chunk.pools()[ty.index()].constants().iter().map(|constant| chunk.value_of(ty.index(), constant))
        });
        let names = threads.filter_map(|thread| Some(Thread::of(thread)?.java_name()?.to_str()));
        names.filter(|name| excluding().any(|rule| rule.names(name))).map(String::from).collect()
    }
}

/// What the options have matched in the input.
pub struct Matches<'s> {
    selection: &'s Selection,
    /// For each type rule: the types, and whether it matched one.
    types: Vec<(SeenTypes, bool)>,
    threads: Vec<&'s str>,
}

impl<'s> Matches<'s> {
    pub fn new(selection: &'s Selection) -> Self {
        let excluding = selection.threads.iter().filter(|rule| !rule.includes);
        Self {
            selection,
            types: selection.types.iter().map(|_| Default::default()).collect(),
            threads: excluding.flat_map(|rule| &rule.patterns).map(String::as_str).collect(),
        }
    }

    pub fn add_types(&mut self, metadata: &Metadata) {
        for (rule, (seen, matched)) in self.selection.types.iter().zip(&mut self.types) {
            seen.add(metadata, &rule.filter);
            *matched = *matched || metadata.event_types().any(|ty| rule.filter.accepts(ty));
        }
    }

    pub fn add_threads(&mut self, chunk: &Chunk) {
        if !self.threads.is_empty() {
            let names = self.selection.excluded_threads(chunk);
            self.threads.retain(|pattern| !names.iter().any(|name| matches(pattern, name)));
        }
    }

    /// The names in exclusions that match no type, so that what they were meant for would stay in.
    pub fn errors(&self) -> Vec<String> {
        let mut errors = Vec::new();
        for (rule, (seen, matched)) in self.selection.types.iter().zip(&self.types).filter(|(rule, _)| !rule.includes) {
            let hints = rule.filter.hints(seen);
            let named: Vec<_> =
                hints.iter().filter_map(|hint| Some(format!("--exclude-{}", hint.strip_prefix("--")?))).collect();
            errors.extend(
                (!matched && named.is_empty()).then(|| format!("the exclusion '{}' matches no event type", rule.text)),
            );
            errors.extend(named);
        }
        errors
    }

    /// The JDK's lines for an inclusion that matches no type.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.selection.types.iter().zip(&self.types).filter(|(_, (_, matched))| !matched).map(|(rule, _)| {
            let kind = if rule.filter.categories.is_some() { "category " } else { "" };
            format!("Warning, no event type matched {kind}filter: {}", rule.text)
        })
    }

    pub fn unmatched_threads(&self) -> &[&'s str] {
        &self.threads
    }
}
