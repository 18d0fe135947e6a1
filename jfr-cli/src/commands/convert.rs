//! `jfrtool convert`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use clap::error::ErrorKind;

use crate::Status;
use crate::export::{self, Destination};
use crate::input::{Input, with_folders_searched};
use crate::profile::tree::{Spelling, Style};
use crate::profile::{Kind, Profile, Profiles, Request, Selection, Tables};

/// Convert profiles and events for other tools
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  jfrtool convert --to collapsed recording.jfr
  jfrtool convert --to pprof --kind alloc --from 30s --until 90s \\
      recording.jfr --output alloc.pb.gz
  jfrtool convert --to parquet recordings/ --output dataset/")]
pub struct Args {
    /// Recordings, compressed or not, or folders of them; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<Input>,

    /// The format
    #[arg(long, value_name = "FORMAT")]
    to: Format,

    /// Where it goes: a file, or a folder for parquet [default: standard output]
    #[arg(long, short, value_name = "FILE", required_if_eq("to", "parquet"))]
    output: Option<PathBuf>,

    /// The kind of profile [default: cpu, or wall if only that was sampled]
    #[arg(long)]
    kind: Option<Kind>,

    /// What the numbers are [default: samples for cpu and wall, otherwise total]
    #[arg(long, help_heading = COLLAPSED)]
    weight: Option<Weight>,

    /// Write java.lang.String.indexOf, and not java/lang/String.indexOf_[j]
    #[arg(long, help_heading = COLLAPSED)]
    plain: bool,

    /// Like --plain, and without the parts of lambda and generated names that differ between runs
    #[arg(long, alias = "normalize", help_heading = COLLAPSED)]
    normalise: bool,

    /// Add line numbers to the frames
    #[arg(long, help_heading = COLLAPSED)]
    lines: bool,

    /// Start each stack with its thread
    #[arg(long, help_heading = COLLAPSED)]
    by_thread: bool,

    #[command(flatten)]
    selection: Selection,
}

const COLLAPSED: &str = "Collapsed stacks";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// A line of text for each stack, for flamegraph.pl, inferno and speedscope
    #[value(alias = "folded")]
    Collapsed,
    /// Gzipped protobuf, for `go tool pprof`
    Pprof,
    /// OpenTelemetry profiles, as protobuf
    #[cfg(feature = "otlp")]
    Otlp,
    /// JSON for the Firefox Profiler, with threads and times
    #[cfg(feature = "firefox")]
    Firefox,
    /// A table for each event type, for DuckDB or Spark
    #[cfg(feature = "parquet")]
    Parquet,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Weight {
    /// The number of samples
    Samples,
    /// Nanoseconds or bytes
    Total,
}

/// Ends the process as clap does for its own findings.
fn refuse(option: &str, reason: &str) -> ! {
    clap::Error::raw(ErrorKind::ArgumentConflict, format!("{option} {reason}\n")).exit()
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let of_collapsed = [
            ("--weight", self.weight.is_some()),
            ("--plain", self.plain),
            ("--normalise", self.normalise),
            ("--lines", self.lines),
            ("--by-thread", self.by_thread),
        ];
        if let Some((option, _)) = of_collapsed.iter().find(|(_, is_given)| *is_given && self.to != Format::Collapsed) {
            refuse(option, "is only for --to collapsed");
        }
        let inputs = with_folders_searched(&self.files)?;
        let output = self.output.as_deref().unwrap_or(Path::new("-"));
        let convert = |times, spans, write: &dyn Fn(&mut dyn Write, &Profiles, &Profile) -> io::Result<()>| {
            let destination = Destination::open(output, &inputs, self.to == Format::Collapsed)?;
            let request = Request { times, spans, ..Request::default() };
            let (profiles, status) = self.selection.read_one(Tables::default(), &inputs, self.kind, request)?;
            destination.write(|out| write(out, &profiles, &profiles.list[0]))?;
            profiles.abandon();
            Ok(status)
        };
        match self.to {
            Format::Collapsed => convert(false, false, &|out, profiles, profile| {
                export::collapsed::write(out, &profiles.tables, profile, self.style(profile.kind))
            }),
            Format::Pprof => convert(false, true, &export::pprof::write),
            #[cfg(feature = "otlp")]
            Format::Otlp => convert(false, true, &export::otlp::write),
            #[cfg(feature = "firefox")]
            Format::Firefox => convert(true, false, &export::firefox::write),
            #[cfg(feature = "parquet")]
            Format::Parquet => {
                if let Some(option) = self.kind.map(|_| "--kind").into_iter().chain(self.selection.options()).next() {
                    refuse(
                        option,
                        "chooses samples, but --to parquet writes whole tables; --events chooses among them",
                    );
                }
                if output == Path::new("-") {
                    refuse("--output", "must name a folder for --to parquet");
                }
                export::parquet::convert(&inputs, output, &self.selection.types)
            }
        }
    }

    fn style(&self, kind: Kind) -> Style {
        let spelling = match (self.normalise, self.plain) {
            (true, _) => Spelling::Stable,
            (false, true) => Spelling::Dotted,
            (false, false) => Spelling::Stored,
        };
        let counts = self.weight.map_or(kind.is_timed(), |weight| weight == Weight::Samples);
        Style { spelling, lines: self.lines, threads: self.by_thread, truncation: false, counts }
    }
}
