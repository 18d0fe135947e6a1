//! A recording as canonical text, for golden files: two runs of a deterministic program give the same text, and a real
//! change shows as a small diff.
//!
//! ```
//! use jfr_validate::snapshot::Snapshot;
//!
//! let text = Snapshot::new().events("demo.Request").ignore("stackTrace").of_file("../testdata/jdk25.jfr")?;
//! assert!(text.contains(r#"demo.Request path="/cart" status=200 responseSize=2048"#));
//! // In a test: insta::assert_snapshot!(text);
//! # Ok::<(), jfr_core::Error>(())
//! ```

mod events;
mod names;
mod stacks;
mod threads;
mod types;

use std::fmt;
use std::path::Path;

use jfr_core::model::names::{matches, names_type};
use jfr_core::model::{Field, Type};
use jfr_core::{Chunk, Reader, Result};

use threads::Threads;
use types::{Declared, Types};

/// The first line. The number changes whenever the same recording would give another text.
pub const HEADER: &str = "jfr snapshot 1";

/// What goes into a snapshot.
#[derive(Debug, Clone, Default)]
pub struct Snapshot {
    events: Option<Vec<String>>,
    ignored: Vec<String>,
    kept: Vec<String>,
    stack_depth: Option<usize>,
    shape_only: bool,
}

fn patterns(list: &str) -> impl Iterator<Item = String> {
    list.split(',').map(str::trim).filter(|pattern| !pattern.is_empty()).map(String::from)
}

impl Snapshot {
    /// Every event, with whole stacks.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only these event types, written as for `print --events`.
    #[must_use]
    pub fn events(mut self, filter: &str) -> Self {
        self.events.get_or_insert_default().extend(patterns(filter));
        self
    }

    /// Leaves out the values of further fields: `field` or `Type.field`, with commas and wildcards as in a filter.
    #[must_use]
    pub fn ignore(mut self, fields: &str) -> Self {
        self.ignored.extend(patterns(fields));
        self
    }

    /// Shows the values of fields that are left out by default, such as a timespan that is a setting.
    #[must_use]
    pub fn keep(mut self, fields: &str) -> Self {
        self.kept.extend(patterns(fields));
        self
    }

    /// Shows only so many frames of each stack.
    #[must_use]
    pub fn stack_depth(self, frames: usize) -> Self {
        Self { stack_depth: Some(frames), ..self }
    }

    /// Shows only the types, their fields, and which events occur: all that repeats in sampled data.
    #[must_use]
    pub fn shape_only(self) -> Self {
        Self { shape_only: true, ..self }
    }

    /// The text for a file.
    ///
    /// # Errors
    /// If the file cannot be read, or is damaged.
    pub fn of_file(&self, path: impl AsRef<Path>) -> Result<String> {
        self.of(Reader::open(path)?)
    }

    /// The text for what a reader yields.
    ///
    /// # Errors
    /// If the reader or an event gives one.
    pub fn of(&self, reader: Reader) -> Result<String> {
        self.take(reader).map(|taken| taken.to_string())
    }

    /// The same, to be written out. The text of a large recording takes many times the memory that this does.
    ///
    /// # Errors
    /// As for [`of`](Self::of).
    pub fn take(&self, mut reader: Reader) -> Result<Taken> {
        let (mut types, mut threads) = (Types::default(), Threads::default());
        let options = self.clone();
        for part in reader.map_chunks(move |chunk| options.of_chunk(&chunk)) {
            let (declared, more_threads) = part??;
            types.add(declared, self);
            threads.merge(more_threads);
        }
        let mut declarations = String::new();
        types.write(&mut declarations, self.shape_only);
        Ok(Taken { declarations, threads })
    }

    fn of_chunk(&self, chunk: &Chunk) -> Result<(Declared, Threads)> {
        let threads = if self.shape_only { Threads::default() } else { Threads::of(chunk, self)? };
        Ok((Declared::of(chunk), threads))
    }

    fn shows_type(&self, ty: &Type) -> bool {
        self.events.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| names_type(pattern, ty.name())))
    }

    /// `None` where the user has not said.
    fn wish_for(&self, owner: &Type, field: &Field) -> Option<bool> {
        let named = |pattern: &String| match pattern.rsplit_once('.') {
            Some((ty, name)) => names_type(ty, owner.name()) && matches(name, field.name()),
            None => matches(pattern, field.name()),
        };
        if self.ignored.iter().any(named) { Some(false) } else { self.kept.iter().any(named).then_some(true) }
    }
}

/// The snapshot of one recording. Its text is what it [displays](fmt::Display).
pub struct Taken {
    declarations: String,
    threads: Threads,
}

impl Taken {
    /// Whether it has only its first line.
    pub fn is_empty(&self) -> bool {
        self.declarations.is_empty()
    }
}

impl fmt::Display for Taken {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{HEADER}\n{}{}", self.declarations, self.threads)
    }
}
