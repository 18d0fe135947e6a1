//! The files of a command that makes one recording of several.

use std::path::PathBuf;

use super::pass::{Named, first_chunk};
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
    pub fn open(&self, spool: &mut Spool) -> anyhow::Result<(Vec<Named>, Staged)> {
        let inputs = by_start(&self.files, spool)?;
        let staged = Staged::create(&self.output, &inputs.iter().map(|input| &input.name).collect::<Vec<_>>())?;
        Ok((inputs, staged))
    }
}

/// The recordings among these files and folders, earliest first. There is at least one.
fn by_start(files: &[Input], spool: &mut Spool) -> anyhow::Result<Vec<Named>> {
    let names = with_folders_searched(files)?;
    let contents: Vec<_> = names.iter().map(|name| spool.rereadable(name)).collect::<Result<_, _>>()?;
    // The rewrite reports one that cannot be read, and it comes first.
    let starts = map_inputs(contents, |content| first_chunk(content).ok().map(|raw| raw.header().start_nanos));
    let mut inputs: Vec<_> =
        starts.zip(names).map(|((content, start), name)| (start, Named { name, content })).collect();
    inputs.sort_by_key(|(start, _)| *start);
    Ok(inputs.into_iter().map(|(_, input)| input).collect())
}
