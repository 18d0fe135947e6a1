//! The subcommands. Each resolves its flags and calls library code.

mod agent;
mod assemble;
mod completions;
mod configure;
mod convert;
mod diff;
mod disassemble;
mod dump;
mod explain;
mod flame;
#[cfg(feature = "man")]
mod man;
mod merge;
mod metadata;
mod print;
mod query;
mod record;
mod repair;
mod scrub;
mod slice;
mod snapshot;
mod summary;
mod validate;
mod version;
mod view;
mod write;

use crate::Status;

pub const EXAMPLES: &str = "\
Examples:
  jfrtool validate recording.jfr
  jfrtool print --events 'datadog.*' recording.jfr
  jfrtool view hot-methods recording.jfr.gz
  jfrtool record --flame app.html -- java -jar app.jar
  jfrtool repair broken.jfr --output fixed.jfr
  jfrtool snapshot --events 'app.*' run.jfr --check run.golden";

// In the order of the help: checking, reading, profiling, editing, and the rest.
#[derive(clap::Subcommand)]
pub enum Command {
    Validate(validate::Args),
    Explain(explain::Args),
    Dump(dump::Args),
    Repair(repair::Args),
    Snapshot(snapshot::Args),
    Print(print::Args),
    Summary(summary::Args),
    Metadata(metadata::Args),
    View(view::Args),
    Query(query::Args),
    Record(record::Args),
    Agent(agent::Args),
    Flame(flame::Args),
    Diff(diff::Args),
    Convert(convert::Args),
    Scrub(scrub::Args),
    Merge(merge::Args),
    Slice(slice::Args),
    Assemble(assemble::Args),
    Disassemble(disassemble::Args),
    Write(write::Args),
    Configure(configure::Args),
    Completions(completions::Args),
    Version(version::Args),
    #[cfg(feature = "man")]
    Man(man::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Validate(args) => args.run(),
            Self::Explain(args) => args.run(),
            Self::Dump(args) => args.run(),
            Self::Repair(args) => args.run(),
            Self::Snapshot(args) => args.run(),
            Self::Print(args) => args.run(),
            Self::Summary(args) => args.run(),
            Self::Metadata(args) => args.run(),
            Self::View(args) => args.run(),
            Self::Query(args) => args.run(),
            Self::Record(args) => args.run(),
            Self::Agent(args) => args.run(),
            Self::Flame(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Convert(args) => args.run(),
            Self::Scrub(args) => args.run(),
            Self::Merge(args) => args.run(),
            Self::Slice(args) => args.run(),
            Self::Assemble(args) => args.run(),
            Self::Disassemble(args) => args.run(),
            Self::Write(args) => args.run(),
            Self::Configure(args) => args.run(),
            Self::Completions(args) => args.run(),
            Self::Version(args) => args.run(),
            #[cfg(feature = "man")]
            Self::Man(args) => args.run(),
        }
    }

    /// The commands that replace the JDK's keep its exit codes, in which 2 means only a wrong command line.
    pub fn status_on_error(&self) -> Status {
        match self {
            Self::Validate(_)
            | Self::Explain(_)
            | Self::Dump(_)
            | Self::Repair(_)
            | Self::Snapshot(_)
            | Self::Diff(_) => Status::Trouble,
            _ => Status::Failure,
        }
    }
}
