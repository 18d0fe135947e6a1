//! Runs views, and writes what they find with the JDK's titles and notes.

use std::io::{self, Write};

use jfr_core::model::names::simple_name;

use super::{Group, Variant, View};
use crate::profile::{Kind, Source};
use crate::query::render::{self, Options};
use crate::query::run::{Recordings, Search};
use crate::query::syntax::{Mistake, Name, Query, Statement, parse_statement};
use crate::query::table::Table;

const EXPERIMENTAL: &str = " (Experimental)";

/// What one view, or the view of one event type, has found.
pub struct Report {
    pub name: String,
    /// An event type without a label has none.
    pub title: Option<String>,
    pub query: String,
    /// Why the recordings cannot answer it: they do not declare a type or field.
    pub missing: Option<String>,
    pub table: Table,
    is_form: bool,
    is_experimental: bool,
}

/// Runs the views together. The samples are read only if a view needs them.
pub fn run(views: &[&View], recordings: &mut Recordings, options: &Options) -> anyhow::Result<Vec<Report>> {
    let dialect = options.dialect(true, true);
    let search = |variant: &Variant| match parse_statement(variant.query) {
        Ok(Statement::Select(query)) => Search::new(*query, dialect).expect("the tests run every view"),
        other => panic!("{}: {other:?}", variant.title),
    };
    let mut searches: Vec<Vec<Search>> = views.iter().map(|view| view.variants.iter().map(search).collect()).collect();
    let kinds = |variants: &[Search]| variants.iter().flat_map(Search::kinds).collect::<Vec<_>>();
    if searches.iter().any(|variants| !kinds(variants).is_empty()) {
        recordings.make_rereadable()?;
    }
    searches.iter_mut().for_each(|variants| variants[0].yields_to = kinds(&variants[1..]));
    recordings.read_events(&mut searches.iter_mut().map(|variants| &mut variants[0]).collect::<Vec<_>>())?;

    // The JVM may have taken its samples as other events than the JDK's view reads. Parking is no contention, though.
    let needs_samples = |variants: &&mut Vec<Search>| {
        let kinds = kinds(variants);
        let from_anyone = variants.len() > 1 && !variants[0].has_matches() && kinds != [Kind::Lock];
        recordings.has_samples(&kinds, !from_anyone)
    };
    let mut sampling: Vec<&mut Search> = searches.iter_mut().filter(needs_samples).flatten().collect();
    if !sampling.is_empty() {
        recordings.read_samples(&mut sampling)?;
    }

    let report = |(view, mut variants): (&&View, Vec<Search>)| {
        let chosen = (1..variants.len()).find(|&at| variants[at].has_matches()).unwrap_or(0);
        let lacks_nothing = chosen > 0 || view.group == Group::Profiler;
        let missing =
            if lacks_nothing { None } else { missing_type(&variants).or_else(|| missing_field(&variants[0])) };
        let (Variant { title, query }, search) = (&view.variants[chosen], variants.swap_remove(chosen));
        let report = Report::new(view.name, Some(title.to_string()), query, search)?;
        Ok(Report { missing, is_form: view.is_form, ..report })
    };
    views
        .iter()
        .zip(searches)
        .map(report)
        .collect::<Result<_, Mistake>>()
        .map_err(|mistake| anyhow::anyhow!(mistake.message))
}

/// In the JDK's words. Unlike the JDK, a view of several types shows those that there are, if they give it a row.
fn missing_type(variants: &[Search]) -> Option<String> {
    let (of_events, of_samples) = variants.split_first()?;
    let has_read_samples = of_samples.iter().any(|search| search.catalog.found.contains(&true));
    if of_events.has_matches() || has_read_samples {
        return None;
    }
    let catalog = &of_events.catalog;
    // The view also reads Datadog's `ExecutionSample`, so that name is not unknown.
    let is_a_profilers = |name: &str| {
        let mut sources = of_samples.iter().flat_map(Search::kinds).flat_map(Source::names_for);
        sources.any(|source| simple_name(source) == name && catalog.declares(source))
    };
    let mut names = of_events.plan().query.from.iter().map(|name| &name.text).zip(&catalog.found);
    let (name, _) = names.find(|(name, found)| !**found && !is_a_profilers(name))?;
    Some(format!("Can't find event type named '{name}'. 'SHOW EVENTS' will list available event types."))
}

/// In the JDK's words. In a view of several types, the field is null instead.
fn missing_field(search: &Search) -> Option<String> {
    let (plan, catalog) = (search.plan(), &search.catalog);
    let is_of_one_type = matches!(&plan.query.from[..], [only] if only.text != "*");
    let (ty, _) = catalog.first_type.as_ref().filter(|_| is_of_one_type)?;
    let (path, _) = plan.paths.iter().zip(&catalog.shapes).find(|(_, shape)| shape.is_none())?;
    let simple = simple_name(ty);
    Some(format!("Can't find field named '{path}' in {ty}.\nUse 'SHOW FIELDS {simple}' to list available fields."))
}

impl Report {
    fn new(name: &str, title: Option<String>, query: &str, search: Search) -> Result<Self, Mistake> {
        let (has_matches, is_experimental) = (search.has_matches(), search.catalog.is_experimental);
        let mut table = search.into_table()?;
        if !has_matches {
            table.shown = 0;
        }
        Ok(Self {
            name: name.into(),
            title,
            query: query.into(),
            missing: None,
            table,
            is_form: false,
            is_experimental,
        })
    }

    /// A report of all fields for each of the patterns. One that matches no type gives its nearest match instead.
    pub fn of_event_types(
        patterns: &[&str],
        recordings: &mut Recordings,
        options: &Options,
    ) -> anyhow::Result<Vec<Result<Self, String>>> {
        let search = |pattern: &&str| {
            let from = pattern.split(',').map(|text| Name { text: text.trim().into(), span: 0..0 }).collect();
            let query = Query { wildcard: Some((0, 0..0)), from, ..Query::default() };
            Search::new(query, options.dialect(false, true)).expect("it has no expression")
        };
        let mut searches: Vec<Search> = patterns.iter().map(search).collect();
        recordings.read_events(&mut searches.iter_mut().collect::<Vec<_>>())?;
        let report = |(pattern, search): (&&str, Search)| {
            let Some((_, label)) = search.catalog.first_type.clone() else {
                return Ok(Err(search.catalog.type_suggestion(pattern)));
            };
            let report = Self::new(pattern, label, &format!("SELECT * FROM {pattern}"), search);
            report.map(Ok).map_err(|mistake| anyhow::anyhow!(mistake.message))
        };
        patterns.iter().zip(searches).map(report).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.table.shown == 0
    }

    /// Marks the title as the JDK does where an event type is asked for by name, which it then marks once more.
    pub fn mark_if_experimental(&mut self) {
        self.title.iter_mut().filter(|_| self.is_experimental).for_each(|title| title.push_str(EXPERIMENTAL));
    }

    /// As text.
    pub fn write(&self, out: &mut impl Write, options: &Options) -> io::Result<()> {
        let title = self.title.as_deref().unwrap_or(&self.name);
        if let Some(missing) = &self.missing {
            writeln!(out, "{missing}\nMissing event found for {}", self.name)
        } else if self.is_empty() {
            writeln!(out, "\nNo events found for '{title}'.")
        } else if self.is_form {
            render::form(out, &self.table, title, options)
        } else {
            let mark = if self.is_experimental { EXPERIMENTAL } else { "" };
            options.write(out, &self.table, self.title.as_ref().map(|title| [title, mark].concat()).as_deref())
        }
    }
}
