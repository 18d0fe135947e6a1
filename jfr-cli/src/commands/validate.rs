//! `jfrtool validate`

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jfr_validate::render::{self, Outcome};
use jfr_validate::{Check, Drift, Policy, Reader, Rule, validate_with};

use super::explain::parse_rule;
use crate::files::read_schema;
use crate::input::{Input, map_inputs, recordings_in};
use crate::output::{self, CANNOT_WRITE, Stdout};
use crate::progress::Progress;
use crate::require::{Census, Requirement};
use crate::{Status, is_closed_pipe};

const EXAMPLES: &str = "\
Examples:
  jfrtool validate recording.jfr
  jfrtool validate --reader jdk17,jmc --allow reference-dangling recordings/
  jfrtool validate --strict --require 'datadog.ExecutionSample>=100' \\
      --format junit recordings/ > report.xml";

/// Check recordings, and predict which of the JDK's and JMC's readers will fail on them
///
/// Exits with 0 if all are valid, 1 if one has errors, and 2 if one could not be checked.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The output's format
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    /// Fail only on what harms these readers, with commas between them
    #[arg(long, value_delimiter = ',', value_parser = reader_parser())]
    reader: Vec<Reader>,

    /// Fail on warnings too
    #[arg(long)]
    strict: bool,

    /// Leave out the findings of this rule; `jfrtool explain` lists the rules
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = parse_rule)]
    allow: Vec<&'static Rule>,

    /// Fail on any finding of this rule
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = parse_rule)]
    deny: Vec<&'static Rule>,

    /// Fail unless each file has so many events of a type, as in 'datadog.ExecutionSample>=100'
    #[arg(long, value_name = "COUNT")]
    require: Vec<Requirement>,

    /// Fail if the event types of this schema are missing or have other fields; `metadata --schema` makes one
    #[arg(long, value_name = "XML")]
    schema: Option<Input>,

    /// Recordings, compressed or not, or folders of them; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<Input>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    Junit,
    Github,
}

fn reader_parser() -> impl TypedValueParser<Value = Reader> {
    let named = |name: String| {
        Reader::ALL.into_iter().find(|reader| reader.name().eq_ignore_ascii_case(&name)).ok_or("no such reader")
    };
    PossibleValuesParser::new(Reader::ALL.map(Reader::name)).try_map(named)
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let policy = self.policy()?;
        let schema = self.schema.as_ref().map(read_schema).transpose()?;
        let mut out = Stdout::open().context(CANNOT_WRITE)?;
        let (files, unsearchable) = search(self.paths);
        let progress = Arc::new(Progress::new(&files, true));
        let shared = Arc::clone(&progress);
        let job = move |input: &Input| {
            let (mut census, mut drift) = (Census::new(&self.require), schema.as_ref().map(Drift::new));
            let mut checks: Vec<&mut dyn Check> = vec![&mut census];
            checks.extend(drift.as_mut().map(|drift| drift as &mut dyn Check));
            validate_with(input.open()?, &mut checks, |bytes| shared.advance(bytes)).map(|report| policy.apply(report))
        };
        let checked = map_inputs(files, job).map(|(input, report)| Outcome {
            path: input.to_string(),
            report: report.map_err(|error| error.to_string()),
        });

        // The exit code is the verdict, so a closed pipe must not end the work and pass the rest.
        let mut write = |text: String| match progress.suspend(|| out.write_all(text.as_bytes())) {
            Err(error) if is_closed_pipe(&error) => Ok(()),
            written => written.context(CANNOT_WRITE),
        };
        let (mut status, mut outcomes) = (Status::Success, Vec::new());
        for outcome in unsearchable.into_iter().chain(checked) {
            status = status.max(match &outcome.report {
                Ok(report) if report.is_valid() => Status::Success,
                Ok(_) => Status::Failure,
                Err(why) => {
                    progress.suspend(|| output::complain(format_args!("{}: {why}", outcome.path)));
                    Status::Trouble
                }
            });
            match (self.format, &outcome.report) {
                (Format::Text, Ok(report)) => write(render::text(&outcome.path, report))?,
                (Format::Text, Err(_)) => {}
                (Format::Github, _) => write(render::github(&outcome))?,
                (Format::Json | Format::Sarif | Format::Junit, _) => outcomes.push(outcome),
            }
        }
        match self.format {
            Format::Text | Format::Github => {}
            Format::Json => write(render::json(&outcomes))?,
            Format::Sarif => write(render::sarif(&outcomes))?,
            Format::Junit => write(render::junit(&outcomes))?,
        }
        Ok(status)
    }

    fn policy(&self) -> anyhow::Result<Policy> {
        if let Some(rule) = self.allow.iter().find(|rule| self.deny.contains(rule)) {
            bail!("the rule {} is both allowed and denied", rule.name);
        }
        let readers = if self.reader.is_empty() { &Reader::ALL[..] } else { &self.reader };
        let readers = readers.iter().copied().collect();
        Ok(Policy { readers, allow: self.allow.clone(), deny: self.deny.clone(), strict: self.strict })
    }
}

/// The files, with each folder's recordings in its place, and the folders that gave none or could not be searched.
fn search(paths: Vec<Input>) -> (Vec<Input>, Vec<Outcome>) {
    let (mut files, mut failures) = (Vec::new(), Vec::new());
    for input in paths {
        let folder = match &input {
            Input::File(path) if path.is_dir() => path,
            _ => {
                files.push(input);
                continue;
            }
        };
        let before = files.len() + failures.len();
        let failure = |why: String| Outcome { path: input.to_string(), report: Err(why) };
        for found in recordings_in(folder) {
            match found {
                Ok(file) => files.push(file),
                Err(error) => failures.push(failure(error.to_string())),
            }
        }
        if files.len() + failures.len() == before {
            failures.push(failure("the folder holds no recording".into()));
        }
    }
    (files, failures)
}
