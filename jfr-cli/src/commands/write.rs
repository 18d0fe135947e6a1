//! `jfrtool write`

use std::path::PathBuf;

use anyhow::Context;

use crate::Status;
use crate::files::{Staged, open_text, read_schema};
use crate::input::Input;
use crate::json_lines::Importer;
use crate::progress::Progress;

/// Build a recording from JSON Lines, so that fixtures can be kept as text
///
/// The lines are those of `print --jsonl`. The same input always gives the same bytes.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  jfrtool metadata --schema recording.jfr > types.xml
  jfrtool print --jsonl recording.jfr > events.jsonl
  jfrtool write --schema types.xml events.jsonl --output fixture.jfr")]
pub struct Args {
    /// The event types, as XML
    #[arg(long, value_name = "XML")]
    schema: Input,

    /// The recording to write; `-` is standard output
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,

    /// One event a line; `-` is standard input
    #[arg(required = true, value_name = "EVENTS")]
    files: Vec<Input>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let schema = read_schema(&self.schema)?;
        let output = Staged::create(&self.output, &self.files.iter().chain([&self.schema]).collect::<Vec<_>>())?;
        let progress = Progress::new(&self.files, true);
        let mut importer = Importer::new(&schema, output.file()?);
        for input in &self.files {
            let text = open_text(input).with_context(|| input.to_string())?;
            importer.read(text, |bytes| progress.advance(bytes)).with_context(|| input.to_string())?;
        }
        importer.finish()?;
        output.publish().map(|()| Status::Success)
    }
}
