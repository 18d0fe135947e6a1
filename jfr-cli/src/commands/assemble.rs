//! `jfrtool assemble`

use std::fs;
use std::io::Write;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, bail, ensure};
use jfr_core::model::{ChunkHeader, Ticks};

use crate::Status;
use crate::edit::parts::Part;
use crate::edit::{pass, report};
use crate::files::{self, Staged};
use crate::input::Input;
use crate::output::{self, CANNOT_WRITE};
use crate::progress::Progress;

/// The clocks of one JVM's chunks agree far better than this, in nanoseconds.
const ONE_CLOCK: u64 = 1_000_000_000;

/// Join the chunks that a JVM left in its repository into a recording, as the JDK's `jfr assemble` does
///
/// The .jfr files are checked, and joined in the order of their names. A chunk that was never finished is ended at its
/// last flush.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  jfrtool assemble /tmp/2027_01_02_10_00_00_4711 killed.jfr")]
pub struct Args {
    /// The folder that holds the chunks
    repository: PathBuf,

    /// The .jfr file to write, which must not exist; `-` is standard output
    #[arg(required_unless_present = "output")]
    file: Option<PathBuf>,

    /// The same as FILE
    #[arg(long, short, value_name = "FILE", conflicts_with = "file")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let file = self.file.or(self.output).expect("the parser requires one of them");
        let inputs = chunk_files(&self.repository).with_context(|| self.repository.display().to_string())?;
        ensure!(!file.is_file(), "{} exists already", file.display());
        files::require_extension(&file, "jfr")?;
        let staged = Staged::create(&file, &[])?;
        let (mut out, progress) = (staged.file()?, Progress::new(&inputs, true));
        let (mut notes, mut origins) = (Vec::new(), Vec::new());

        for input in &inputs {
            let mut source = input.open().map_err(|error| pass::damage(input, &error))?;
            for (part, stored) in
                source.map_decoded(|decoded| (Part::new(decoded.chunk, decoded.header), decoded.stored))
            {
                match part.map_err(|error| pass::damage(input, &error))? {
                    Part::Unflushed => notes.push(format!("{input}: left out a chunk that was never flushed")),
                    Part::Whole(chunk, lost) => {
                        out.write_all(chunk.bytes()).context(CANNOT_WRITE)?;
                        origins.push(origin(chunk.header()));
                        notes.extend(lost.map(|lost| {
                            format!("{input}: ended an unfinished chunk at its last flush, {lost} bytes before its end")
                        }));
                    }
                }
                progress.advance(stored);
            }
        }
        drop(progress);
        if origins.iter().any(|origin| origin.abs_diff(origins[0]) > ONE_CLOCK) {
            notes.push("the chunks have different clocks, which the JDK misreads; `jfrtool merge` aligns them".into());
        }
        notes.iter().for_each(output::complain);
        ensure!(!origins.is_empty(), "no chunk in {} can be read", self.repository.display());
        staged.publish()?;

        let names = inputs.iter().map(|input| format!(" {input}"));
        let [before, after] = [&["", "Assembling files... ", ""][..], &["", "Finished."]];
        let lines =
            before.iter().map(|line| line.to_string()).chain(names).chain(after.iter().map(|line| line.to_string()));
        report::say(&file, &lines.collect::<Vec<_>>()).map(|()| Status::Success)
    }
}

fn chunk_files(folder: &Path) -> anyhow::Result<Vec<Input>> {
    let entries = fs::read_dir(path::absolute(folder)?)?.map(|entry| entry.map(|entry| entry.path()));
    let mut paths: Vec<PathBuf> = entries.collect::<Result<_, _>>()?;
    paths.retain(|path| files::has_extension(path, "jfr") && path.is_file());
    paths.sort();
    if paths.is_empty() {
        bail!("the folder holds no .jfr file");
    }
    Ok(paths.into_iter().map(Input::File).collect())
}

/// When a chunk's ticks were 0.
fn origin(header: &ChunkHeader) -> i64 {
    header.clock().epoch_nanos(Ticks(0))
}
