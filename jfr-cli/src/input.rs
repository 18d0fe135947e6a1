//! The files named on the command line.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::{fmt, fs, io};

use anyhow::{Context, ensure};
use jfr_core::model::ChunkHeader;
use jfr_core::read::MetadataCache;
use jfr_core::source::{Decoded, Source};
use jfr_core::{Chunk, Error, parallel};
use walkdir::WalkDir;

use crate::progress::Progress;
use crate::{Status, output};

/// Files of one run mostly come from one producer.
static METADATA: LazyLock<Arc<MetadataCache>> = LazyLock::new(Arc::default);

/// A path, or `-` for standard input.
#[derive(Debug, Clone)]
pub enum Input {
    File(PathBuf),
    /// A regular file that has been looked at. Looking again would take a good part of the time for a small one.
    Found {
        path: PathBuf,
        size: u64,
    },
    Stdin,
    /// What came through a pipe, kept in a file. Messages name the pipe.
    Copy {
        path: PathBuf,
        of: Box<Input>,
    },
}

impl From<OsString> for Input {
    fn from(argument: OsString) -> Self {
        if argument == "-" { Self::Stdin } else { Self::File(argument.into()) }
    }
}

impl Input {
    pub fn open(&self) -> Result<Source, Error> {
        let source = match self.path() {
            Some(path) => Source::open(path).map_err(|error| match path.is_dir() {
                true => {
                    io::Error::new(io::ErrorKind::IsADirectory, "this command takes a recording, not a folder").into()
                }
                false => error,
            }),
            None => Source::from_reader(io::stdin()),
        };
        Ok(source?.with_metadata_cache(Arc::clone(&METADATA)))
    }

    /// Where its bytes are, unless on standard input.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) | Self::Found { path, .. } | Self::Copy { path, .. } => Some(path),
            Self::Stdin => None,
        }
    }

    /// The size as stored, where it is known beforehand.
    pub fn size(&self) -> Option<u64> {
        match self {
            Self::Found { size, .. } => Some(*size),
            _ => fs::metadata(self.path()?).ok().filter(fs::Metadata::is_file).map(|status| status.len()),
        }
    }

    /// Whether it is plain and one chunk, as each file of a JVM's repository is.
    fn is_one_chunk(&self) -> bool {
        let plain = self.open().ok().filter(|source| source.container().is_none());
        plain.is_some_and(|mut source| source.next().is_some_and(|raw| raw.ok().map(|raw| raw.size()) == source.size()))
    }

    fn found(self) -> Self {
        match (self.size(), self) {
            (Some(size), Self::File(path)) => Self::Found { path, size },
            (_, other) => other,
        }
    }
}

/// The recordings in a folder and the folders inside it, by name, and what could not be searched.
pub fn recordings_in(folder: &Path) -> impl Iterator<Item = walkdir::Result<Input>> {
    // Links to folders are not followed, so the search has an end.
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    let paths = entries.map(|entry| entry.map(walkdir::DirEntry::into_path));
    paths.filter(|path| path.as_ref().map_or(true, |path| is_recording(path))).map(|path| path.map(Input::File))
}

/// The inputs, with each folder replaced by the recordings in it.
pub fn with_folders_searched(inputs: &[Input]) -> anyhow::Result<Vec<Input>> {
    let mut found = Vec::new();
    for input in inputs {
        match input.clone().found() {
            Input::File(folder) if folder.is_dir() => {
                let inside: Result<Vec<_>, _> = recordings_in(&folder).collect();
                let inside = inside.with_context(|| format!("cannot search {input}"))?;
                ensure!(!inside.is_empty(), "{input}: the folder holds no recording");
                found.extend(inside.into_iter().map(Input::found));
            }
            other => found.push(other),
        }
    }
    Ok(found)
}

/// By its name, so that a ruined one is not overlooked, or else by its first bytes.
fn is_recording(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let unpacked = [".gz", ".zip", ".lz4", ".zst"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(&name);
    let has_magic = || {
        let mut start = [0; ChunkHeader::MAGIC.len()];
        fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == ChunkHeader::MAGIC
    };
    // Opening a pipe would wait for its writer.
    path.is_file() && (unpacked.ends_with(".jfr") || has_magic())
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) | Self::Found { path, .. } => path.display().fmt(f),
            Self::Stdin => f.write_str("(standard input)"),
            Self::Copy { of, .. } => of.fmt(f),
        }
    }
}

/// Applies `job` to each input and yields the results in order. Small files and single chunks are spread over the
/// threads; any other runs on the calling thread, from where it can spread its chunks.
pub fn map_inputs<T: Send + 'static>(
    inputs: Vec<Input>,
    job: impl Fn(&Input) -> T + Send + Sync + 'static,
) -> impl Iterator<Item = (Input, T)> {
    const SMALL_FILE: u64 = 4 << 20;
    /// What comes of a file takes memory however small it is.
    const LEAST: u64 = 4 << 10;
    let (job, alone) = (Arc::new(job), inputs.len() == 1);
    let shared = Arc::clone(&job);
    let size_as_job =
        move |input: &Input| input.size().filter(|size| !alone && (*size < SMALL_FILE || input.is_one_chunk()));
    let sized = inputs.into_iter().map(move |input| (size_as_job(&input), input));
    parallel::map_ordered(
        sized,
        |(size, _)| size.unwrap_or(0).max(LEAST),
        move |(size, input)| (size.map(|_| shared(&input)), input),
    )
    .map(move |(done, input)| {
        let result = done.unwrap_or_else(|| job(&input));
        (input, result)
    })
}

/// Applies `job` to every chunk of the inputs, on all threads, and hands the results to `take` in order, each with its
/// input's position. What cannot be read is reported, along with the damage that `job` lists.
pub fn for_each_chunk<T: Send + 'static>(
    inputs: &[Input],
    job: impl Fn(&Chunk, &mut Vec<Error>) -> T + Send + Sync + 'static,
    take: impl FnMut(usize, T) -> anyhow::Result<()>,
) -> anyhow::Result<Status> {
    let progress = Arc::new(Progress::new(inputs, true));
    let shared = Arc::clone(&progress);
    let apply = Arc::new(move |decoded: Decoded| {
        shared.advance(decoded.stored);
        let chunk = match decoded.chunk {
            Ok(chunk) => chunk,
            Err(problems) => return (None, problems),
        };
        let mut damage = Vec::new();
        let result = job(&chunk, &mut damage);
        (Some(result), chunk.problems().cloned().chain(damage).collect())
    });
    let read = move |source: &mut Source, each: &mut Each<'_, T>| {
        let apply = Arc::clone(&apply);
        source.map_decoded(move |decoded| apply(decoded)).try_for_each(each)
    };
    for_each_part(inputs, &progress, read, take)
}

/// What a part of an input gave, and what was lost of it.
type Outcome<T> = (Option<T>, Vec<Error>);

pub type Each<'a, T> = dyn FnMut(Outcome<T>) -> anyhow::Result<()> + 'a;

/// Like [`for_each_chunk`], with another way to `read` a source.
pub fn for_each_part<T: Send + 'static>(
    inputs: &[Input],
    progress: &Progress,
    read: impl Fn(&mut Source, &mut Each<'_, T>) -> anyhow::Result<()> + Clone + Send + Sync + 'static,
    mut take: impl FnMut(usize, T) -> anyhow::Result<()>,
) -> anyhow::Result<Status> {
    let read = move |input: &Input, each: &mut Each<'_, T>| match input.open() {
        Ok(mut source) => read(&mut source, each),
        Err(error) => each((None, vec![error])),
    };

    // A worker gathers a small file's results. Those of a large one are taken as they come.
    let on_worker = read.clone();
    let gather = move |input: &Input| {
        let mut outcomes = Vec::new();
        rayon::current_thread_index()?;
        let gathered = on_worker(input, &mut |outcome| {
            outcomes.push(outcome);
            Ok(())
        });
        gathered.ok().map(|()| outcomes)
    };
    let mut status = Status::Success;
    for (position, (input, gathered)) in map_inputs(inputs.to_vec(), gather).enumerate() {
        let mut losses = Losses::new(&input, progress);
        let mut each = |(result, problems): Outcome<T>| {
            problems.iter().for_each(|problem| losses.report(problem));
            result.map_or(Ok(()), |result| take(position, result))
        };
        match gathered {
            Some(outcomes) => outcomes.into_iter().try_for_each(each)?,
            None => read(&input, &mut each)?,
        }
        status = status.max(losses.finish());
    }
    Ok(status)
}

/// Says on standard error what was lost of one input.
pub struct Losses<'a> {
    input: &'a Input,
    progress: &'a Progress,
    count: u64,
}

impl<'a> Losses<'a> {
    /// A badly damaged file must not bury the terminal.
    const LISTED: u64 = 20;

    pub fn new(input: &'a Input, progress: &'a Progress) -> Self {
        Self { input, progress, count: 0 }
    }

    pub fn report(&mut self, error: &Error) {
        self.count += 1;
        if self.count <= Self::LISTED {
            self.say(error);
        }
    }

    pub fn finish(self) -> Status {
        if self.count > Self::LISTED {
            self.say("more is damaged; `jfrtool validate` counts it");
        }
        if self.count == 0 { Status::Success } else { Status::Failure }
    }

    /// Once, though a command may read its input several times.
    fn say(&self, loss: impl fmt::Display) {
        static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let line = format!("{}: {loss}", self.input);
        if SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(line.clone()) {
            self.progress.suspend(|| output::complain(line));
        }
    }
}
