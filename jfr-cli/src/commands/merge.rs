//! `jfrtool merge`

use std::path::PathBuf;

use foldhash::HashMap;

use crate::edit::{pass, report};
use crate::files::{Spool, Staged};
use crate::input::Input;
use crate::{Status, output};

/// Join recordings into one that the JDK and JMC read rightly, as they do not after `cat`
///
/// Ids that clash are given anew and all times are put on one clock. The recordings are taken in the order of their starts.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  jfrtool merge monday.jfr tuesday.jfr.gz --output week.jfr")]
pub struct Args {
    /// The recording to write; `-` is standard output
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,

    /// Recordings, compressed or not, or folders of them; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<Input>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let mut spool = Spool::default();
        let inputs = pass::by_start(&self.files, &mut spool)?;
        let staged = Staged::create(&self.output, &inputs.iter().map(|input| &input.name).collect::<Vec<_>>())?;
        let (mut origins, mut repeat) = (HashMap::default(), None);
        let outcome = pass::rewrite(&inputs, staged.file()?, (), |input, chunk| {
            let header = chunk.header();
            let key = (header.start_nanos, header.start_ticks, header.duration_nanos, header.size);
            if let Some(earlier) = origins.insert(key, input.to_string()) {
                repeat.get_or_insert_with(|| format!("{input} has a chunk that {earlier} has too"));
            }
        })?;
        staged.publish()?;
        repeat.inspect(|repeat| output::complain(format_args!("{repeat}; its events are there twice")));
        let line = format!("{}: {} event(s) from {} recording(s)", self.output.display(), outcome.events, inputs.len());
        report::say(&self.output, &[line]).map(|()| Status::Success)
    }
}
