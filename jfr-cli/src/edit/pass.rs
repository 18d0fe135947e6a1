//! Runs the rewrite pass over the inputs of a command that must lose nothing unasked.

use std::fs::File;

use anyhow::{Context, anyhow, bail};
use jfr_core::rewrite::{Edit, Outcome, Rewriter};
use jfr_core::source::{RawChunk, Source};
use jfr_core::{Chunk, Error, ErrorKind, parallel};

use super::report;
use crate::input::{Input, map_inputs};
use crate::output::{self, CANNOT_WRITE};
use crate::progress::Progress;

pub fn first_decoded(input: &Input) -> anyhow::Result<Chunk> {
    first_chunk(input).and_then(decode).map_err(|error| damage(input, &error))
}

/// With only the first reason why it cannot be.
pub fn decode(raw: RawChunk) -> Result<Chunk, Error> {
    raw.decode().map_err(|mut problems| problems.remove(0))
}

pub fn first_chunk(input: &Input) -> Result<RawChunk, Error> {
    input.open()?.next().unwrap_or(Err(ErrorKind::Empty.into()))
}

/// `seen` gets each chunk. What had to be changed is said on standard error.
pub fn rewrite(
    inputs: &[Input],
    sink: File,
    edit: impl Edit,
    mut seen: impl FnMut(&Input, &Chunk),
) -> anyhow::Result<Outcome> {
    let progress = Progress::new(inputs, true);
    let mut rewriter = Rewriter::new(sink, edit);
    let surveyor = rewriter.surveyor();
    // One queue for all files, so that many small ones keep the threads busy too.
    let sources = map_inputs(inputs.to_vec(), Input::open).map(|(_, source)| source);
    let chunks = sources.enumerate().flat_map(|(nth, source)| chunks(source).map(move |item| (nth, item)));
    let surveys =
        map_chunks(chunks.map(|(nth, (raw, stored))| ((nth, stored), raw)), move |chunk| surveyor.survey(chunk));
    for ((nth, stored), survey) in surveys {
        let name = &inputs[nth];
        let survey = survey.map_err(|error| damage(name, &error))?;
        for problem in survey.chunk().problems() {
            if !is_passable(problem) {
                return Err(damage(name, problem));
            }
            progress.suspend(|| output::complain(format_args!("{name}: {problem}")));
        }
        progress.suspend(|| seen(name, survey.chunk()));
        rewriter.write(&survey).context(CANNOT_WRITE)?;
        progress.advance(stored);
    }
    let (_, outcome) = rewriter.finish().context(CANNOT_WRITE)?;
    drop(progress);
    report::changes(&outcome, false).for_each(output::complain);
    if outcome.damaged > 0 {
        bail!("{} event(s) cannot be decoded; {REPAIR}", outcome.damaged);
    }
    Ok(outcome)
}

/// Decodes chunks and applies `map` to them on the threads, and yields the results in order, each with its `K`.
pub fn map_chunks<K: Send + 'static, T: Send + 'static>(
    chunks: impl Iterator<Item = (K, Result<RawChunk, Error>)>,
    map: impl Fn(Chunk) -> T + Send + Sync + 'static,
) -> impl Iterator<Item = (K, Result<T, Error>)> {
    let size = |(_, raw): &(K, Result<RawChunk, Error>)| raw.as_ref().map_or(0, RawChunk::size);
    parallel::map_ordered(chunks, size, move |(key, raw)| (key, raw.and_then(decode).map(&map)))
}

/// Each with about how many bytes of the input as stored it takes.
fn chunks(source: Result<Source, Error>) -> impl Iterator<Item = (Result<RawChunk, Error>, u64)> {
    let (source, failure) = source.map_or_else(|error| (None, Some(error)), |source| (Some(source), None));
    let mut left = source.as_ref().and_then(Source::size).unwrap_or(u64::MAX);
    failure.map(Err).into_iter().chain(source.into_iter().flatten()).map(move |raw| {
        let stored = raw.as_ref().map_or(0, RawChunk::size).min(left);
        left -= stored;
        (raw, stored)
    })
}

/// Whether the output still gets all that any reader could get from the chunk.
pub fn is_passable(problem: &Error) -> bool {
    use ErrorKind::{StaleMetadata, TickFrequency, UndeclaredEventType, UnfinishedChunk, UnlinkedCheckpoint};
    matches!(
        problem.kind(),
        StaleMetadata | TickFrequency(_) | UndeclaredEventType { .. } | UnfinishedChunk(_) | UnlinkedCheckpoint
    )
}

const REPAIR: &str = "`jfrtool repair` saves what can be saved";

/// Why nothing is written.
pub fn damage(input: &Input, error: &Error) -> anyhow::Error {
    use ErrorKind::{Empty, EmptyArchive, Io, Limit, NotARecording, UnsupportedVersion};
    match error.kind() {
        Io { .. } | Empty | EmptyArchive | Limit(_) | NotARecording | UnsupportedVersion(_) => {
            anyhow!("{input}: {error}")
        }
        _ => anyhow!("{input}: {error}; {REPAIR}"),
    }
}
