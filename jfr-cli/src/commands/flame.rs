//! `jfrtool flame`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::Status;
use crate::export::flame::write_page;
use crate::input::{Input, with_folders_searched};
use crate::output::{CANNOT_WRITE, Stdout};
use crate::profile::{Kind, Selection};

/// Draw a flame graph, as one page that works offline
///
/// The page switches between all kinds of profile that the recordings hold.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  jfrtool flame recording.jfr --output flame.html
  jfrtool flame --kind alloc --thread 'http-*' --from 30s recordings/")]
pub struct Args {
    /// Recordings, compressed or not, or folders of them; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<Input>,

    /// Where the page goes; `-` is standard output
    #[arg(long, short, value_name = "HTML", default_value = "flame.html")]
    output: PathBuf,

    /// Only these kinds of profile, with commas between them; the page opens on the first
    #[arg(long, value_name = "KINDS", value_delimiter = ',')]
    kind: Vec<Kind>,

    /// The page's heading, in place of the file's name
    #[arg(long)]
    title: Option<String>,

    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let inputs = with_folders_searched(&self.files)?;
        let (summary, status) = write_page(&inputs, &self.output, &self.kind, &self.selection, self.title.as_deref())?;
        // With /dev/stdout, the summary would end up in the page.
        if self.output != Path::new("-") && !self.output.starts_with("/dev") {
            let summary = format!("Wrote {}\n{summary}", self.output.display());
            Stdout::open().and_then(|mut out| out.write_all(summary.as_bytes())).context(CANNOT_WRITE)?;
        }
        Ok(status)
    }
}
