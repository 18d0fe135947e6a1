//! The subcommands. Each resolves its flags and calls library code.

mod dump;
mod explain;
mod metadata;
mod print;
mod repair;
mod snapshot;
mod summary;
mod validate;
mod write;

use crate::Status;

pub const EXAMPLES: &str = "\
Examples:
  jfrtool validate recording.jfr
  jfrtool print --events 'datadog.*' recording.jfr
  jfrtool summary recording.jfr.gz
  jfrtool repair broken.jfr --output fixed.jfr
  jfrtool snapshot run.jfr --check run.golden";

#[derive(clap::Subcommand)]
pub enum Command {
    Validate(validate::Args),
    Explain(explain::Args),
    Dump(dump::Args),
    Print(print::Args),
    Summary(summary::Args),
    Metadata(metadata::Args),
    Repair(repair::Args),
    Write(write::Args),
    Snapshot(snapshot::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Validate(args) => args.run(),
            Self::Explain(args) => args.run(),
            Self::Dump(args) => args.run(),
            Self::Print(args) => args.run(),
            Self::Summary(args) => args.run(),
            Self::Metadata(args) => args.run(),
            Self::Repair(args) => args.run(),
            Self::Write(args) => args.run(),
            Self::Snapshot(args) => args.run(),
        }
    }

    /// The commands that replace the JDK's keep its exit codes, in which 2 means only a wrong command line.
    pub fn status_on_error(&self) -> Status {
        match self {
            Self::Validate(_) | Self::Explain(_) | Self::Dump(_) | Self::Repair(_) | Self::Snapshot(_) => {
                Status::Trouble
            }
            Self::Print(_) | Self::Summary(_) | Self::Metadata(_) | Self::Write(_) => Status::Failure,
        }
    }
}
