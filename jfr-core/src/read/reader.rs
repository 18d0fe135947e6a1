//! The library's front door: an input as a sequence of decoded chunks.

use std::io::Read;
use std::path::Path;

use bytes::Bytes;

use crate::source::{Decoded, Source};
use crate::{Chunk, Error, ErrorKind, Result, limits};

/// Reads a recording chunk by chunk.
///
/// It is strict: the first damage is returned as an error and ends the iteration. See [`lenient`](Self::lenient) for
/// the alternative, and [`map_chunks`](Self::map_chunks) to use every core.
pub struct Reader {
    source: Source,
    lenient: bool,
    failed: bool,
    skipped: Vec<Error>,
}

/// What became of one item of the source: its result, and the damage in it.
type Outcome<T> = (Option<T>, Vec<Error>);

impl Reader {
    /// Opens a file of any name. gzip, zip, lz4 and zstd are told by content.
    ///
    /// # Errors
    /// If the file cannot be opened.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Source::open(path).map(Self::new)
    }

    /// Reads a stream, such as standard input.
    ///
    /// # Errors
    /// If its first bytes cannot be read.
    pub fn from_reader(reader: impl Read + Send + 'static) -> Result<Self> {
        Source::from_reader(reader).map(Self::new)
    }

    /// Reads a buffer.
    ///
    /// # Errors
    /// If it is an archive that cannot be opened.
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Self> {
        Source::from_bytes(bytes).map(Self::new)
    }

    /// Reads the chunks of a source.
    pub fn new(source: Source) -> Self {
        Self { source, lenient: false, failed: false, skipped: Vec::new() }
    }

    /// Reads all that can be read, and lists the rest in [`skipped`](Self::skipped). Only a failure of the system is
    /// still an error. A damaged event is an `Err` item of [`Chunk::events`] in either mode.
    #[must_use]
    pub fn lenient(self) -> Self {
        Self { lenient: true, ..self }
    }

    /// What a lenient reader has passed over so far, up to [`limits::PROBLEMS_PER_CHUNK`] items.
    pub fn skipped(&self) -> &[Error] {
        &self.skipped
    }

    /// Decodes chunks and applies `map` to them on several threads, and yields the results in file order.
    ///
    /// ```
    /// let mut reader = jfr_core::Reader::open("../testdata/jdk25.jfr")?;
    /// let events: usize = reader.map_chunks(|chunk| chunk.events().count()).sum::<Result<_, _>>()?;
    /// assert!(events > 50);
    /// # Ok::<(), jfr_core::Error>(())
    /// ```
    pub fn map_chunks<T: Send + 'static>(
        &mut self,
        map: impl Fn(Chunk) -> T + Send + Sync + 'static,
    ) -> impl Iterator<Item = Result<T>> {
        let Self { source, lenient, failed, skipped } = self;
        let lenient = *lenient;
        let mut outcomes = source.map_decoded(move |decoded| outcome(decoded, lenient, &map));
        std::iter::from_fn(move || judge(&mut outcomes, lenient, failed, skipped))
    }
}

impl Iterator for Reader {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Result<Chunk>> {
        let mut outcomes = self.source.by_ref().map(|item| outcome(Decoded::new(item, 0), self.lenient, |chunk| chunk));
        judge(&mut outcomes, self.lenient, &mut self.failed, &mut self.skipped)
    }
}

fn outcome<T>(decoded: Decoded, lenient: bool, map: impl Fn(Chunk) -> T) -> Outcome<T> {
    match decoded.chunk {
        Err(problems) => (None, problems),
        Ok(chunk) => {
            chunk.pools();
            let problems: Vec<Error> = chunk.problems().cloned().collect();
            ((lenient || problems.is_empty()).then(|| map(chunk)), problems)
        }
    }
}

fn judge<T>(
    outcomes: &mut impl Iterator<Item = Outcome<T>>,
    lenient: bool,
    failed: &mut bool,
    skipped: &mut Vec<Error>,
) -> Option<Result<T>> {
    while !*failed {
        let (result, problems) = outcomes.next()?;
        for problem in problems {
            if !lenient || matches!(problem.kind(), ErrorKind::Io { .. }) {
                *failed = true;
                return Some(Err(problem));
            }
            if skipped.len() < limits::PROBLEMS_PER_CHUNK {
                skipped.push(problem);
            }
        }
        if let Some(result) = result {
            return Some(Ok(result));
        }
    }
    None
}
