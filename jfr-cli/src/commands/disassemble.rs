//! `jfrtool disassemble`

use std::fs::{self, File};
use std::io::Write;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, anyhow, ensure};

use crate::Status;
use crate::edit::{parts, pass, report};
use crate::files::{self, Spool};
use crate::input::Input;
use crate::output::CANNOT_WRITE;
use crate::progress::Progress;

const DEFAULT_CHUNKS: u64 = 5;

/// Split a recording into smaller files at its chunks, as the JDK's `jfr disassemble` does
///
/// The parts are NAME_0.jfr, NAME_1.jfr and so on. All of them appear or none, and no file is replaced.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mkdir parts
  jfrtool disassemble --max-chunks 1 --output parts recording.jfr
  jfrtool disassemble --max-size 50MB recording.jfr")]
pub struct Args {
    /// The folder for the parts, which must exist
    #[arg(long, short, value_name = "FOLDER", default_value = ".", overrides_with = "output")]
    output: PathBuf,

    // The JDK exits with 1 on a bad number, and clap would with 2, so these two are text.
    /// The most chunks in a part [default: 5, without --max-size]
    #[arg(long, value_name = "CHUNKS", allow_negative_numbers = true, overrides_with = "max_chunks")]
    max_chunks: Option<String>,

    /// The most bytes in a part, unless one chunk has more; kB, MB and GB count in 1024s
    #[arg(long, value_name = "SIZE", allow_negative_numbers = true, overrides_with = "max_size")]
    max_size: Option<String>,

    /// A recording, compressed or not; `-` is standard input
    #[arg(value_name = "FILE")]
    file: Input,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let most_bytes = self.max_size.as_deref().map(size).transpose()?;
        let most_chunks = self.max_chunks.as_deref().map(chunks).transpose()?;
        let folder = path::absolute(&self.output)?;
        ensure!(folder.is_dir(), "{} is not a folder", self.output.display());
        let (name, stem) = match &self.file {
            Input::File(path) => (path::absolute(path)?.display().to_string(), files::stem(path)),
            _ => (self.file.to_string(), "recording".into()),
        };
        let mut spool = Spool::default();
        let content = spool.rereadable(&self.file)?;
        let sizes = content.open().and_then(|source| source.map(|raw| Ok(raw?.size())).collect::<Result<Vec<_>, _>>());
        let sizes = sizes.map_err(|error| pass::damage(&self.file, &error))?;

        let (count, total) = (sizes.len() as u64, sizes.iter().sum::<u64>());
        let mut lines = vec![String::new(), format!("Examining recording {name} ..."), String::new()];
        let most = most_chunks.unwrap_or(if most_bytes.is_some() { u64::MAX } else { DEFAULT_CHUNKS });
        match most_bytes {
            Some(most_bytes) if most_chunks.is_none() && total <= most_bytes => {
                lines.push(format!("File size ({total}) does not exceed max size ({most_bytes})"));
            }
            None if count <= most => {
                report::say(&folder, &lines[..2])?;
                anyhow::bail!("the recording has {count} chunk(s), and a part may have {most}; see --max-chunks");
            }
            _ => {
                let counts = parts::divide(&sizes, most, most_bytes.unwrap_or(u64::MAX));
                let (files, digits) = (counts.len(), (counts.len() - 1).to_string().len());
                lines.push(format!("File consists of {count} chunks. The recording will be split into {files} files"));
                lines.push(String::new());
                let paths = (0..).map(|nth| folder.join(format!("{stem}_{nth:0digits$}.jfr")));
                lines.extend(self.split(&content, &folder, &paths.zip(counts).collect::<Vec<_>>())?);
            }
        }
        report::say(&folder, &lines).map(|()| Status::Success)
    }

    /// Writes each part with so many chunks, and returns a line for each.
    fn split(&self, content: &Input, folder: &Path, parts: &[(PathBuf, u64)]) -> anyhow::Result<Vec<String>> {
        for (path, _) in parts {
            ensure!(fs::symlink_metadata(path).is_err(), "{} exists already", path.display());
        }
        let staging =
            tempfile::Builder::new().prefix(files::STAGING_PREFIX).tempdir_in(folder).context(CANNOT_WRITE)?;
        let staged = |nth: usize| staging.path().join(nth.to_string());
        let (progress, mut source) = (Progress::new(std::slice::from_ref(content), true), content.open()?);
        let mut chunks = source.map_decoded(|decoded| (decoded.chunk, decoded.stored));
        let mut lines = Vec::new();
        for (nth, (path, count)) in parts.iter().enumerate() {
            let (mut file, mut size) = (File::create(staged(nth)).context(CANNOT_WRITE)?, 0);
            for _ in 0..*count {
                let (chunk, stored) = chunks.next().with_context(|| format!("{} has shrunk", self.file))?;
                let chunk = chunk.map_err(|problems| pass::damage(&self.file, &problems[0]))?;
                if let Some(problem) = chunk.problems().find(|problem| !pass::is_passable(problem)) {
                    return Err(pass::damage(&self.file, problem));
                }
                file.write_all(chunk.bytes()).context(CANNOT_WRITE)?;
                size += chunk.bytes().len();
                progress.advance(stored);
            }
            lines.push(format!("Writing {} ... {size}", path.display()));
        }
        let mut published = parts.iter().enumerate();
        published.try_for_each(|(nth, (path, _))| fs::rename(staged(nth), path)).context(CANNOT_WRITE).map(|()| lines)
    }
}

fn chunks(text: &str) -> anyhow::Result<u64> {
    text.parse().ok().filter(|count| *count > 0).ok_or_else(|| anyhow!("--max-chunks '{text}' is no number above 0"))
}

fn size(text: &str) -> anyhow::Result<u64> {
    let bytes = jfr_core::model::quantity::parse_bytes(text);
    bytes.filter(|bytes| *bytes > 0).ok_or_else(|| anyhow!("--max-size '{text}' is no size such as 5000000 or 50MB"))
}
