//! `jfrtool view`

use std::io::{self, BufWriter, Write};

use anyhow::{Context, bail};

use crate::Status;
use crate::filter::suggestion;
use crate::input::{Input, with_folders_searched};
use crate::output::{self, CANNOT_WRITE, Stdout};
use crate::query::census::Census;
use crate::query::render::{Format, Options, in_columns};
use crate::query::run::Recordings;
use crate::query::time::TimeRange;
use crate::query::views::{self, Group, Report, View};

/// Show a ready-made table, as the JDK's `jfr view` does
///
/// The views of hot methods, allocation, contention and leaks also read the samples of Datadog's profiler, async-profiler
/// and the agent. `jfrtool query` makes tables of your own.
#[derive(clap::Args)]
#[command(after_help = listing())]
pub struct Args {
    /// Also show each column's field, and the query behind the view
    #[arg(long, overrides_with = "verbose")]
    verbose: bool,

    #[command(flatten)]
    output: Options,

    #[command(flatten)]
    range: TimeRange,

    /// A view from the list below, an event type, `types`, `all-views` or `all-events`
    view: String,

    /// Recordings or folders of them, which count as one; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<Input>,
}

fn listing() -> String {
    let groups = [
        (Group::Jvm, "Java virtual machine"),
        (Group::Environment, "Environment"),
        (Group::Application, "Application"),
        (Group::Profiler, "Profiler"),
    ];
    let section = |(group, title): (Group, &str)| {
        let names = views::all().iter().filter(|view| view.group == group).map(|view| view.name.into());
        format!("{title} views:\n{}\n", in_columns(names.collect(), 3))
    };
    groups.map(section).concat()
        + "\
Examples:
  jfrtool view gc recording.jfr
  jfrtool view --width 160 --from 30s hot-methods recording.jfr
  jfrtool view --cell-height 10 ThreadStart recording.jfr
  jfrtool view --format csv allocation-by-site recording.jfr"
}

impl Args {
    pub fn run(mut self) -> anyhow::Result<Status> {
        let (name, format) = (self.view.to_lowercase(), self.output.format);
        let is_several = matches!(&*name, "all-views" | "all-events");
        if is_several && format == Format::Csv {
            output::complain(format_args!("CSV holds one table, and {name} makes many; use --format json"));
            return Ok(Status::Trouble);
        }
        self.output.shows_paths = self.verbose;
        let mut recordings = Recordings::new(with_folders_searched(&self.files)?, self.range);
        let mut out = BufWriter::new(Stdout::open().context(CANNOT_WRITE)?);

        let written = if name == "types" {
            Census::take(&mut recordings)?.map_or(Ok(()), |census| match format {
                Format::Table => out.write_all(census.listing().as_bytes()),
                _ => self.output.write(&mut out, &census.types(), None),
            })
        } else {
            let reports = self.reports(&name, &mut recordings)?;
            match format {
                _ if recordings.is_empty() => Ok(()),
                Format::Table => {
                    reports.iter().try_for_each(|report| self.write_text(&mut out, report, name == "all-events"))
                }
                _ if is_several => self.write_json(&mut out, &reports),
                _ => reports.iter().try_for_each(|report| {
                    report.missing.iter().flat_map(|why| why.lines()).for_each(output::complain);
                    self.output.write(&mut out, &report.table, None)
                }),
            }
        };
        written.and_then(|()| out.flush()).context(CANNOT_WRITE)?;
        Ok(recordings.status)
    }

    fn reports(&self, name: &str, recordings: &mut Recordings) -> anyhow::Result<Vec<Report>> {
        if name == "all-events" {
            recordings.make_rereadable()?;
            let Some(census) = Census::take(recordings)? else { return Ok(Vec::new()) };
            let reports = Report::of_event_types(&census.names().collect::<Vec<_>>(), recordings, &self.output)?;
            return Ok(reports.into_iter().flatten().collect());
        }
        let chosen: Vec<&View> = views::all().iter().filter(|view| name == "all-views" || view.name == name).collect();
        if !chosen.is_empty() {
            // Where they have nothing to add, all views are the JDK's.
            let is_shown = |(view, report): &(&&View, Report)| {
                view.name == name || view.group != Group::Profiler || !report.is_empty()
            };
            let reports = chosen.iter().zip(views::run(&chosen, recordings, &self.output)?);
            return Ok(reports.filter(is_shown).map(|(_, report)| report).collect());
        }
        match Report::of_event_types(&[&self.view], recordings, &self.output)?.remove(0) {
            Ok(mut report) => {
                report.mark_if_experimental();
                Ok(vec![report])
            }
            Err(_) if recordings.is_empty() => Ok(Vec::new()),
            Err(type_hint) => {
                let hint = suggestion(
                    name,
                    views::all().iter().map(|view| view.name).chain(["types", "all-views", "all-events"]),
                );
                bail!(
                    "there is no view or event type '{}'{}",
                    self.view,
                    if hint.is_empty() { type_hint } else { hint }
                )
            }
        }
    }

    fn write_text(&self, out: &mut impl Write, report: &Report, spaced: bool) -> io::Result<()> {
        report.write(out, &self.output)?;
        if self.verbose && !report.is_empty() {
            writeln!(out, "\n{}", report.query)?;
        }
        if spaced { writeln!(out) } else { Ok(()) }
    }

    /// An object with the rows of each view.
    fn write_json(&self, out: &mut impl Write, reports: &[Report]) -> io::Result<()> {
        write!(out, "{{")?;
        for (position, report) in reports.iter().enumerate() {
            write!(out, "{}{}:", if position > 0 { "," } else { "" }, serde_json::Value::from(&*report.name))?;
            self.output.write(out, &report.table, None)?;
        }
        writeln!(out, "}}")
    }
}
