//! `jfrtool dump`

use std::io::{BufWriter, Write};

use anyhow::Context;
use jfr_core::model::FileOffset;

use crate::dump::{Checkpoints, ConstantLookup, ConstantName, Overview, Place, Records, View};
use crate::input::{Input, Losses};
use crate::output::{self, CANNOT_WRITE, Stdout};
use crate::progress::Progress;
use crate::{Status, dump};

const EXAMPLES: &str = "\
Examples:
  jfrtool dump recording.jfr
  jfrtool dump --checkpoints --chunk 0 recording.jfr
  jfrtool dump --constant StackTrace:1 recording.jfr
  jfrtool dump --at 1713 recording.jfr";

/// Show a file's physical structure, broken or not
///
/// Without options, it shows each chunk's header, and where the bytes go by event type and pool. Exits with 1 if the
/// file is damaged or lacks what was asked for.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// List every record, with its offset, size and type
    #[arg(long, group = "view")]
    records: bool,

    /// List the checkpoint chain, with each checkpoint's pools and their sizes
    #[arg(long, group = "view")]
    checkpoints: bool,

    /// Show the bytes of one constant; TYPE is a full or simple name
    #[arg(long, group = "view", value_name = "TYPE:ID")]
    constant: Option<ConstantName>,

    /// Show what lies at this offset, as `validate` gives it; decimal, or hexadecimal after 0x
    #[arg(long, group = "view", value_name = "OFFSET", value_parser = dump::parse_number, conflicts_with = "chunk")]
    at: Option<u64>,

    /// Only this chunk; the first is 0
    #[arg(long, value_name = "N")]
    chunk: Option<usize>,

    /// A recording, compressed or not; `-` is standard input
    file: Input,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let stdout = Stdout::open().context(CANNOT_WRITE)?;
        let progress = Progress::new(std::slice::from_ref(&self.file), !stdout.is_terminal());
        let mut source = self.file.open().with_context(|| self.file.to_string())?;
        let (mut out, mut view) = (BufWriter::new(stdout), self.view());
        let mut losses = Losses::new(&self.file, &progress);
        let mut has_chunk = self.chunk.is_none();

        for part in source.map_decoded(dump::Part::new) {
            progress.advance(part.stored);
            if self.chunk.is_none() || self.chunk == part.index() {
                has_chunk = true;
                view.show(&part, &mut out).and_then(|()| out.flush()).context(CANNOT_WRITE)?;
                part.problems().for_each(|problem| losses.report(problem));
            }
        }
        let lacking = if has_chunk { view.lacking(source.position()) } else { Some("there is no such chunk".into()) };
        if lacking.is_none() {
            view.finish(source.position(), &mut out).and_then(|()| out.flush()).context(CANNOT_WRITE)?;
        }
        let status = losses.finish();
        drop(progress);
        Ok(lacking.map_or(status, |what| {
            output::complain(format_args!("{}: {what}", self.file));
            Status::Failure
        }))
    }

    fn view(&self) -> Box<dyn View> {
        match self {
            Self { records: true, .. } => Box::new(Records),
            Self { checkpoints: true, .. } => Box::new(Checkpoints),
            Self { constant: Some(name), .. } => Box::new(ConstantLookup::new(name.clone())),
            Self { at: Some(offset), .. } => Box::new(Place::new(FileOffset(*offset))),
            _ => Box::new(Overview::default()),
        }
    }
}
