//! `jfrtool print`

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::Context;

use crate::Status;
use crate::filter::{SeenTypes, TypeFilter};
use crate::input::{Input, Losses, map_inputs, with_folders_searched};
use crate::output::{self, CANNOT_WRITE, Stdout};
use crate::print::{Document, Format, Notice, Options};
use crate::progress::Progress;
use crate::query::sieve::Sieve;
use crate::query::syntax::{Mistake, parse_condition};
use crate::query::time::TimeRange;

const DEFAULT_STACK_DEPTH: usize = 5;

/// Print the events of recordings, as the JDK's `jfr print` does
///
/// A damaged file prints all that can be read, says on standard error what was lost, and exits with 1.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  jfrtool print --events 'datadog.*' recording.jfr
  jfrtool print --categories GC --json recording.jfr
  jfrtool print --events SocketRead --where 'duration > 20ms' recording.jfr
  jfrtool print --jsonl --from 30s recording.jfr.gz > events.jsonl")]
pub struct Args {
    /// One JSON document
    #[arg(long, group = "format")]
    json: bool,

    /// One compact JSON object a line, with whole stacks
    #[arg(long, group = "format")]
    jsonl: bool,

    /// One XML document
    #[arg(long, group = "format")]
    xml: bool,

    /// Text with unrounded numbers and times
    #[arg(long, group = "format")]
    exact: bool,

    #[command(flatten)]
    filter: TypeFilter,

    /// Only events for which this condition holds, as after WHERE in a query: "duration > 20ms AND thread = 'main'"
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    condition: Option<String>,

    #[command(flatten)]
    range: TimeRange,

    /// Frames to show of each stack [default: 5; with --jsonl, all]
    #[arg(long, value_name = "DEPTH", overrides_with = "stack_depth")]
    stack_depth: Option<usize>,

    /// Recordings, compressed or not, or folders of them; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<Input>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let report = |mistake| super::query::report("--where", self.condition.as_deref().unwrap_or_default(), &mistake);
        let sieve = match self.sieve() {
            Ok(sieve) => sieve.map(Arc::new),
            Err(mistake) => return Ok(report(mistake)),
        };
        let files = with_folders_searched(&self.files)?;
        let out = Stdout::open().context(CANNOT_WRITE)?;
        let progress = Progress::new(&files, !out.is_terminal());
        let mut document = Document::new(self.options(), out);
        let seen = RefCell::new(SeenTypes::default());
        let mut status = Status::Success;

        let loader = sieve.is_none().then(|| document.loader());
        let preload = move |input: &Input| {
            let (load, _) = loader.as_ref().zip(rayon::current_thread_index())?;
            // A compressed file can hold more than should wait in memory.
            input.open().ok().filter(|source| source.container().is_none()).map(load)
        };
        for (input, preloaded) in map_inputs(files, preload) {
            let losses = RefCell::new(Losses::new(&input, &progress));
            let notify = |notice: Notice<'_>| match notice {
                Notice::Lost(error) => losses.borrow_mut().report(error),
                Notice::Types(metadata) if !self.filter.is_empty() => seen.borrow_mut().add(metadata, &self.filter),
                Notice::Types(_) => {}
                Notice::Progress(bytes) => progress.advance(bytes),
            };
            match (preloaded.ok_or_else(|| input.open()), &sieve) {
                (Ok(file), _) => document.print_preloaded(file, notify).context(CANNOT_WRITE)?,
                (Err(Ok(source)), None) => document.print(source, notify).context(CANNOT_WRITE)?,
                (Err(Ok(source)), Some(sieve)) => document.print_sifted(source, sieve, notify)?,
                (Err(Err(error)), _) => notify(Notice::Lost(&error)),
            }
            status = status.max(losses.into_inner().finish());
        }
        document.finish().context(CANNOT_WRITE)?;
        drop(progress);
        self.filter.hints(&seen.borrow()).iter().for_each(output::complain);
        // Any chunk could have declared a field, so an unknown one shows only now.
        Ok(sieve.and_then(|sieve| sieve.check().err()).map_or(status, report))
    }

    fn sieve(&self) -> Result<Option<Sieve>, Mistake> {
        let condition = self.condition.as_deref().map(parse_condition).transpose()?;
        (condition.is_some() || !self.range.is_open())
            .then(|| Sieve::new(condition, self.range, self.filter.clone()))
            .transpose()
    }

    fn options(&self) -> Options {
        let (format, stack_depth) = match self {
            Self { json: true, .. } => (Format::Json, DEFAULT_STACK_DEPTH),
            Self { jsonl: true, .. } => (Format::JsonLines, usize::MAX),
            Self { xml: true, .. } => (Format::Xml, DEFAULT_STACK_DEPTH),
            _ => (Format::Text { exact: self.exact }, DEFAULT_STACK_DEPTH),
        };
        Options { format, stack_depth: self.stack_depth.unwrap_or(stack_depth), filter: self.filter.clone() }
    }
}
