//! `jfrtool repair`

use std::path::PathBuf;

use anyhow::{Context, bail};
use jfr_validate::repair::Repair;

use crate::Status;
use crate::edit::report;
use crate::files::Staged;
use crate::input::{Input, recordings_in};
use crate::output::{self, CANNOT_WRITE};
use crate::progress::Progress;

/// A badly damaged file must not bury the terminal.
const LISTED: usize = 20;

/// Save what can be saved of a damaged recording, as one that every reader accepts
///
/// It invents no data, and lists what it dropped or changed. The output appears whole or not at all. Exits with 1 if
/// nothing can be saved, and 2 if a file cannot be read or written.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  jfrtool repair broken.jfr --output fixed.jfr
  jfrtool repair /tmp/2027_01_02_10_00_00_4711 --output killed.jfr")]
pub struct Args {
    /// The recording to write; `-` is standard output
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,

    /// A recording, or the repository folder of a JVM; `-` is standard input
    #[arg(value_name = "FILE")]
    input: Input,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let inputs = self.inputs()?;
        let staged = Staged::create(&self.output, &inputs.iter().collect::<Vec<_>>())?;
        let (progress, mut repair) = (Progress::new(&inputs, true), Repair::new(staged.file()?));
        let (mut lines, mut damages) = (Vec::new(), 0);
        for input in &inputs {
            let mut damage = |error: &jfr_core::Error| {
                damages += 1;
                lines.extend((damages <= LISTED).then(|| format!("damage: {input}: {error}")));
            };
            match input.open() {
                Ok(source) => repair
                    .add(source, damage, |bytes| progress.advance(bytes))
                    .with_context(|| format!("cannot repair {input}"))?,
                Err(error) if matches!(error.kind(), jfr_core::ErrorKind::Io { .. }) => bail!("{input}: {error}"),
                Err(error) => damage(&error),
            }
        }
        let (_, outcome) = repair.finish().context(CANNOT_WRITE)?;
        drop(progress);
        lines.extend((damages > LISTED).then(|| format!("damage: {} more places", damages - LISTED)));
        lines.extend(report::changes(&outcome, true));

        if outcome.events == 0 && (damages > 0 || !outcome.dropped.is_empty() || inputs.is_empty()) {
            lines.iter().for_each(output::complain);
            let reason = if inputs.is_empty() { "the folder holds no recording" } else { "no event is left in it" };
            output::complain(format_args!("nothing can be saved of {}: {reason}", self.input));
            return Ok(Status::Failure);
        }
        staged.publish()?;
        lines.push(format!("{}: {} event(s) saved", self.output.display(), outcome.events));
        report::say(&self.output, &lines).map(|()| Status::Success)
    }

    /// The chunks in a repository are named by their start.
    fn inputs(&self) -> anyhow::Result<Vec<Input>> {
        match &self.input {
            Input::File(folder) if folder.is_dir() => Ok(recordings_in(folder).collect::<Result<_, _>>()?),
            single => Ok(vec![single.clone()]),
        }
    }
}
