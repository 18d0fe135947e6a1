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

macro_rules! commands {
    ($($(#[$only:meta])? $variant:ident($module:ident),)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($(#[$only])? $variant($module::Args),)*
        }

        impl Command {
            /// One command's flags. Building those of all takes longer than reading a small file.
            pub fn grammar_of(name: &str) -> Option<clap::Command> {
                match name {
                    $($(#[$only])? stringify!($module) => {
                        Some(<$module::Args as clap::Args>::augment_args(clap::Command::new(stringify!($module))))
                    })*
                    _ => None,
                }
            }

            pub fn run(self) -> anyhow::Result<Status> {
                match self {
                    $($(#[$only])? Self::$variant(args) => args.run(),)*
                }
            }
        }
    };
}

// In the order of the help: checking, reading, profiling, editing, and the rest.
commands! {
    Validate(validate),
    Explain(explain),
    Dump(dump),
    Repair(repair),
    Snapshot(snapshot),
    Print(print),
    Summary(summary),
    Metadata(metadata),
    View(view),
    Query(query),
    Record(record),
    Agent(agent),
    Flame(flame),
    Diff(diff),
    Convert(convert),
    Scrub(scrub),
    Merge(merge),
    Slice(slice),
    Assemble(assemble),
    Disassemble(disassemble),
    Write(write),
    Configure(configure),
    Completions(completions),
    Version(version),
    #[cfg(feature = "man")]
    Man(man),
}

impl Command {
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
