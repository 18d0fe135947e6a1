//! `jfrtool scrub`

use std::path::{Path, PathBuf};

use anyhow::Context;
use jfr_core::rewrite::Outcome;
use regex::Regex;

use crate::edit::pass;
use crate::edit::redact::{Pattern, Redactor};
use crate::edit::scrubber::Scrubber;
use crate::edit::secrets::Learned;
use crate::edit::selection::{Matches, Options};
use crate::edit::{report, search};
use crate::files::{self, Spool, Staged};
use crate::input::Input;
use crate::last_types::LastTypes;
use crate::{Status, output};

/// Remove events and text from a recording, as the JDK's `jfr scrub` does
///
/// An event stays if it passes every filter. Constants that only removed events used go too. The output is then searched
/// for what was to be removed, and appears only if none of it is left.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  jfrtool scrub --secrets recording.jfr public.jfr
  jfrtool scrub --exclude-events InitialEnvironmentVariable recording.jfr
  jfrtool scrub --include-categories GC recording.jfr gc.jfr
  jfrtool scrub --redact '[\\w.]+@[\\w.]+' recording.jfr")]
pub struct Args {
    #[command(flatten)]
    selection: Options,

    /// Replace the text that this regular expression matches, wherever it stands; may be repeated
    #[arg(long, value_name = "REGEX")]
    redact: Vec<Regex>,

    /// Remove environment variables, system properties, arguments, process lists, and user and host names
    #[arg(long)]
    secrets: bool,

    /// A recording, compressed or not; `-` is standard input
    #[arg(value_name = "INPUT")]
    input: Input,

    /// The .jfr file to write; `-` is standard output [default: the input's name with -scrubbed]
    #[arg(value_name = "OUTPUT")]
    target: Option<PathBuf>,

    /// The same as OUTPUT
    #[arg(long, short, value_name = "FILE", conflicts_with = "target")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let target = match (self.target.or(self.output), &self.input) {
            (Some(target), _) => target,
            (None, Input::File(path)) => path.with_file_name(files::stem(path) + "-scrubbed.jfr"),
            (None, _) => return wrong_use("standard input has no name to give the output; name one"),
        };
        if files::is_among(&target, &[&self.input]) {
            return wrong_use("the output cannot be the input");
        }
        files::require_extension(&target, "jfr")?;
        let staged = Staged::create(&target, &[&self.input])?;

        let mut spool = Spool::default();
        let mut patterns: Vec<_> = self.redact.iter().cloned().map(Pattern::whole).collect();
        let mut input = self.input;
        if self.secrets {
            input = spool.rereadable(&input)?;
            let learned = Learned::from_source(input.open().with_context(|| input.to_string())?);
            patterns.extend(learned.patterns().context("the recording has too many secrets to search for")?);
        }
        let scrubber = Scrubber::new(self.selection.into(), Redactor(patterns), self.secrets);

        let (mut matches, mut last) = (Matches::new(&scrubber.selection), LastTypes::default());
        let outcome = pass::rewrite(&[input], staged.file()?, scrubber.clone(), |_, chunk| {
            matches.add_threads(chunk);
            if last.change_to(chunk.metadata()) {
                matches.add_types(chunk.metadata());
            }
        })?;
        let errors = matches.errors();
        if !errors.is_empty() {
            errors.iter().for_each(output::complain);
            anyhow::bail!("nothing was written, since what was meant would have stayed in");
        }
        let threads = search::search(staged.reopen()?, &scrubber).context("nothing was written")?;
        staged.publish()?;

        for pattern in matches.unmatched_threads() {
            output::complain(format_args!("--exclude-threads '{pattern}' matches no thread"));
        }
        if let Some(name) = threads.first() {
            let count = threads.len();
            output::complain(format_args!(
                "{count} excluded thread(s), such as '{name}', are still named in other fields than eventThread; \
                 --redact takes the names out"
            ));
        }
        if !self.redact.is_empty() && !scrubber.has_redacted() {
            output::complain("--redact matches nothing");
        }
        let lines: Vec<_> = matches.warnings().chain(summary(&target, &outcome)).collect();
        report::say(&target, &lines).map(|()| Status::Success)
    }
}

fn wrong_use(message: &str) -> anyhow::Result<Status> {
    output::complain(message);
    Ok(Status::Trouble)
}

/// The JDK's.
fn summary(target: &Path, outcome: &Outcome) -> Vec<String> {
    let path = if target == Path::new("-") { "(standard output)".into() } else { files::resolved(target) };
    let mut lines = vec!["Scrubbed recording file written to:".into(), path.display().to_string()];
    let removed = outcome.types.iter().filter(|(_, share)| share.removed > 0);
    let rows: Vec<_> = removed.map(|(name, share)| (name, format!("{}/{}", share.removed, share.read))).collect();
    let names = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(u16::MAX.into());
    let shares = rows.iter().map(|(_, share)| share.len()).max().unwrap_or(0);
    lines.push(if rows.is_empty() { "No events removed." } else { "Removed events:" }.into());
    lines.extend(rows.iter().map(|(name, share)| format!("{name:names$} {share:>shares$}")));
    lines
}
