//! `jfrtool validate`

use std::io::Write;
use std::sync::Arc;

use anyhow::Context;
use jfr_validate::{Severity, render, validate_with_progress};

use crate::input::{Input, map_inputs};
use crate::output::{self, CANNOT_WRITE, Stdout};
use crate::progress::Progress;
use crate::{Status, is_closed_pipe};

/// Check recordings against what the JDK's and JMC's readers require
///
/// Exits with 0 if all are valid, 1 if one has errors, and 2 if one could not be checked.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  jfrtool validate recording.jfr\n  jfrtool validate --strict build/*.jfr")]
pub struct Args {
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,

    /// Recordings, compressed or not; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<Input>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let mut out = Stdout::open().context(CANNOT_WRITE)?;
        let progress = Arc::new(Progress::new(&self.files, true));
        let shared = Arc::clone(&progress);
        let job = move |input: &Input| validate_with_progress(input.open()?, |bytes| shared.advance(bytes));
        let mut status = Status::Success;

        for (input, outcome) in map_inputs(self.files, job) {
            let report = match outcome {
                Ok(report) => report,
                Err(error) => {
                    progress.suspend(|| output::complain(format_args!("{input}: {error}")));
                    status = Status::Trouble;
                    continue;
                }
            };
            let passed = report.is_valid() && !(self.strict && report.count(Severity::Warning) > 0);
            status = status.max(if passed { Status::Success } else { Status::Failure });
            let written =
                progress.suspend(|| out.write_all(render::text(&input.to_string(), &report, passed).as_bytes()));
            // The exit code is the verdict, so a closed pipe must not end the work and pass the rest.
            written.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) }).context(CANNOT_WRITE)?;
        }
        Ok(status)
    }
}
