//! `jfrtool summary`

use std::io::Write;
use std::sync::Arc;

use anyhow::Context;

use crate::Status;
use crate::input::{Input, Losses, map_inputs, with_folders_searched};
use crate::output::{CANNOT_WRITE, Stdout};
use crate::progress::Progress;
use crate::summary::Summary;

/// Count the events of each type, as the JDK's `jfr summary` does
///
/// It reads sizes and type ids only; `validate` decodes everything.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  jfrtool summary recording.jfr")]
pub struct Args {
    /// Recordings, compressed or not, or folders of them; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<Input>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let files = with_folders_searched(&self.files)?;
        let mut out = Stdout::open().context(CANNOT_WRITE)?;
        let progress = Arc::new(Progress::new(&files, true));
        let (shared, several) = (Arc::clone(&progress), files.len() > 1);
        let mut status = Status::Success;

        for (input, (table, summary)) in map_inputs(files, move |input| {
            let summary = Summary::of(input.open(), &shared);
            (summary.table(), summary)
        }) {
            if let Some(table) = table {
                let title = if several { format!("\n File: {input}") } else { String::new() };
                progress.suspend(|| out.write_all((title + &table).as_bytes())).context(CANNOT_WRITE)?;
            }
            let mut losses = Losses::new(&input, &progress);
            summary.problems().iter().for_each(|problem| losses.report(problem));
            status = status.max(losses.finish());
        }
        Ok(status)
    }
}
