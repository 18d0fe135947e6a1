//! The files of a command that makes one recording of several.

use std::path::PathBuf;

use super::pass::first_chunk;
use crate::files::{Spool, Staged};
use crate::input::{Input, map_inputs, with_folders_searched};

#[derive(clap::Args)]
pub struct Files {
    /// The recording to write; `-` is standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: PathBuf,

    /// Recordings, compressed or not, or folders of them; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<Input>,
}

impl Files {
    pub fn open(&self, spool: &mut Spool) -> anyhow::Result<(Vec<Input>, Staged)> {
        let inputs = by_start(&self.files, spool)?;
        let staged = Staged::create(&self.output, &Vec::from_iter(&inputs))?;
        Ok((inputs, staged))
    }
}

/// The recordings among these files and folders, earliest first. There is at least one.
fn by_start(files: &[Input], spool: &mut Spool) -> anyhow::Result<Vec<Input>> {
    let inputs = with_folders_searched(files)?.iter().map(|input| spool.rereadable(input)).collect::<Result<_, _>>()?;
    // The rewrite reports one that cannot be read, and it comes first.
    let mut inputs =
        Vec::from_iter(map_inputs(inputs, |input| first_chunk(input).ok().map(|raw| raw.header().start_nanos)));
    inputs.sort_by_key(|(_, start)| *start);
    Ok(inputs.into_iter().map(|(input, _)| input).collect())
}
