//! The subcommands. Each resolves its flags and calls library code.

mod dump;
mod explain;
mod print;
mod summary;
mod validate;

use crate::Status;

pub const EXAMPLES: &str = "\
Examples:
  jfrtool validate recording.jfr
  jfrtool print --events 'datadog.*' recording.jfr
  jfrtool summary recording.jfr.gz";

#[derive(clap::Subcommand)]
pub enum Command {
    Validate(validate::Args),
    Explain(explain::Args),
    Dump(dump::Args),
    Print(print::Args),
    Summary(summary::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Validate(args) => args.run(),
            Self::Explain(args) => args.run(),
            Self::Dump(args) => args.run(),
            Self::Print(args) => args.run(),
            Self::Summary(args) => args.run(),
        }
    }

    /// The commands that replace the JDK's keep its exit codes, in which 2 means only a wrong command line.
    pub fn status_on_error(&self) -> Status {
        match self {
            Self::Validate(_) | Self::Explain(_) | Self::Dump(_) => Status::Trouble,
            Self::Print(_) | Self::Summary(_) => Status::Failure,
        }
    }
}
