//! `jfrtool snapshot`

use std::fmt::Display;
use std::io::{self, BufWriter, Read, Write};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use jfr_core::Reader;
use jfr_validate::snapshot::Snapshot;
use similar::TextDiff;

use crate::files::{Staged, open_text};
use crate::input::Input;
use crate::output::{self, CANNOT_WRITE, Stdout};
use crate::{Status, is_closed_pipe};

/// Past this, the diff is still right but no longer the shortest.
const DIFF_PATIENCE: Duration = Duration::from_secs(2);

/// Print a recording as canonical text, or check it against a golden file
///
/// Times, ids, addresses, generated names and the interleaving of threads are taken out, so two runs of a deterministic
/// program give the same text. Exits with 1 if the golden file differs, and 2 if the check could not be made.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  jfrtool snapshot --events 'app.*' run.jfr --check run.golden --update
  jfrtool snapshot --events 'app.*' run.jfr --check run.golden
  jfrtool snapshot --shape --events 'datadog.*' profile.jfr")]
pub struct Args {
    /// Only these event types, as for `print`
    #[arg(long, value_name = "FILTER")]
    events: Vec<String>,

    /// Leave out the values of these fields: `field` or `Type.field`, with commas and wildcards
    #[arg(long, value_name = "FIELDS")]
    ignore: Vec<String>,

    /// Show the values of fields that are left out by default
    #[arg(long, value_name = "FIELDS")]
    keep: Vec<String>,

    /// Frames to show of each stack [default: all]
    #[arg(long, value_name = "DEPTH")]
    stack_depth: Option<usize>,

    /// Only the types, their fields and which events occur, for sampled data
    #[arg(long)]
    shape: bool,

    /// Compare with this file, and print the difference
    #[arg(long, value_name = "GOLDEN")]
    check: Option<PathBuf>,

    /// Rewrite the golden file in place of comparing: this one, or that of --check
    #[arg(long, value_name = "GOLDEN", num_args = 0..=1)]
    update: Option<Option<PathBuf>>,

    /// A recording, compressed or not; `-` is standard input
    #[arg(value_name = "FILE")]
    file: Option<Input>,
}

impl Args {
    /// The recording and the golden file. In `--check GOLDEN --update FILE`, the parser gives FILE to `--update`.
    fn paths(&self) -> anyhow::Result<(Input, Option<&Path>)> {
        match (self.file.clone(), self.check.as_deref(), self.update.as_ref().map(Option::as_deref)) {
            (None, Some(golden), Some(Some(file))) => Ok((file.as_os_str().to_owned().into(), Some(golden))),
            (Some(file), golden, None)
            | (Some(file), golden @ Some(_), Some(None))
            | (Some(file), None, Some(golden @ Some(_))) => Ok((file, golden)),
            _ => bail!("give one recording, and with --update one golden file: snapshot FILE --check GOLDEN --update"),
        }
    }

    pub fn run(self) -> anyhow::Result<Status> {
        let (file, golden) = self.paths()?;
        let taken = file.open().and_then(|source| self.snapshot().take(Reader::new(source)));
        // Freeing each line would only delay the exit.
        let taken = ManuallyDrop::new(taken.with_context(|| file.to_string())?);
        if taken.is_empty() {
            output::complain("no event matches, so the snapshot is empty");
        }
        let (shown, status): (&dyn Display, _) = match golden {
            None => (&*taken, Status::Success),
            Some(golden) if self.update.is_some() => {
                let staged = Staged::create(golden, &[&file])?;
                write(staged.file()?, &*taken).context(CANNOT_WRITE)?;
                return staged.publish().map(|()| Status::Success);
            }
            Some(golden) => match difference(golden, &file, &taken.to_string())? {
                Some(diff) => (&{ diff }, Status::Failure),
                None => return Ok(Status::Success),
            },
        };
        let written = Stdout::open().and_then(|out| write(out, shown));
        written.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) }).context(CANNOT_WRITE)?;
        if status == Status::Failure {
            output::complain("the recording differs from the golden file; if that is meant, add --update");
        }
        Ok(status)
    }

    fn snapshot(&self) -> Snapshot {
        let snapshot = self.events.iter().fold(Snapshot::new(), |snapshot, filter| snapshot.events(filter));
        let snapshot = snapshot.ignore(&self.ignore.join(",")).keep(&self.keep.join(","));
        let snapshot = self.stack_depth.into_iter().fold(snapshot, Snapshot::stack_depth);
        if self.shape { snapshot.shape_only() } else { snapshot }
    }
}

fn write(out: impl Write, text: &dyn Display) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(256 << 10, out);
    write!(out, "{text}").and_then(|()| out.flush())
}

fn difference(path: &Path, file: &Input, text: &str) -> anyhow::Result<Option<String>> {
    let mut golden = String::new();
    match open_text(&Input::File(path.into())).and_then(|mut file| file.read_to_string(&mut golden)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            bail!("{}: {error}; --update creates it", path.display())
        }
        read => read.with_context(|| path.display().to_string())?,
    };
    // Editors and version control change line ends and trailing space, in which a snapshot has no meaning.
    let tidy = |text: &str| text.trim().lines().flat_map(|line| [line.trim_end(), "\n"]).collect::<String>();
    let (golden, text) = (tidy(&golden), tidy(text));
    let names = [path.display().to_string(), file.to_string()];
    let diff = || {
        TextDiff::configure()
            .timeout(DIFF_PATIENCE)
            .diff_lines(&golden, &text)
            .unified_diff()
            .header(&names[0], &names[1])
            .to_string()
    };
    Ok((golden != text).then(diff))
}
