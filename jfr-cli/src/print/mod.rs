//! `print`: events as text, JSON or XML.
//!
//! Chunks are decoded and their events sorted in parallel (`part`), merged into one order on the calling thread
//! (`timeline`), and written out in parallel again, a batch at a time (`batch`).

mod batch;
mod context;
mod escape;
mod json;
mod part;
mod printer;
mod text;
mod timeline;
mod xml;

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::Context;
use jfr_core::model::Metadata;
use jfr_core::source::Source;
use jfr_core::{Error, parallel};

pub use crate::filter::TypeFilter;
use crate::last_types::LastTypes;
use crate::output::CANNOT_WRITE;
use crate::query::run::first_chunk;
use crate::query::sieve::{Sieve, Sifter};
use crate::query::time::Origin;
use batch::{Batch, Pace};
use part::{Loaded, Part};
use timeline::Timeline;

/// An output format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// The JDK's text; `exact` leaves numbers unrounded.
    Text {
        /// `--exact`
        exact: bool,
    },
    /// The JDK's JSON document.
    Json,
    /// One compact JSON object a line.
    JsonLines,
    /// The JDK's XML document.
    Xml,
}

impl Format {
    fn is_text(self) -> bool {
        matches!(self, Self::Text { .. })
    }

    /// What stands before the first event, between two, and after the last.
    fn frame(self) -> [&'static str; 3] {
        match self {
            Self::Json => json::FRAME,
            Self::Xml => xml::FRAME,
            Self::Text { .. } | Self::JsonLines => [""; 3],
        }
    }
}

/// What to print, and how.
#[derive(Debug, Clone)]
pub struct Options {
    /// The format.
    pub format: Format,
    /// The frames shown of each stack.
    pub stack_depth: usize,
    /// The event types shown.
    pub filter: TypeFilter,
}

/// What the caller learns while a source is printed.
pub enum Notice<'a> {
    /// Something could not be read.
    Lost(&'a Error),
    /// A chunk declares types other than those of the chunk before it.
    Types(&'a Metadata),
    /// So many more bytes of the input as stored are done.
    Progress(u64),
}

/// All the chunks of a source.
pub(crate) struct Preloaded(Vec<Loaded>);

fn load(source: &mut Source, options: Arc<Options>) -> impl Iterator<Item = Loaded> {
    source.map_decoded(move |decoded| Part::load(decoded.chunk, decoded.stored, &options, None))
}

/// The output of one or more sources. JSON and XML make one document of them all.
pub struct Document<W> {
    options: Arc<Options>,
    out: W,
    begun: bool,
    has_events: bool,
}

impl<W: Write> Document<W> {
    /// Nothing is written until there is a recording to print.
    pub fn new(options: Options, out: W) -> Self {
        Self { options: Arc::new(options), out, begun: false, has_events: false }
    }

    /// Prints all that can be read of `source`.
    ///
    /// # Errors
    /// If the output cannot be written.
    pub fn print(&mut self, mut source: Source, notify: impl Fn(Notice<'_>)) -> io::Result<()> {
        let options = Arc::clone(&self.options);
        self.print_parts(load(&mut source, options), notify)
    }

    /// For a worker, which then loads a file while those before it are printed.
    pub(crate) fn loader(&self) -> impl Fn(Source) -> Preloaded + Send + Sync + use<W> {
        let options = Arc::clone(&self.options);
        move |mut source| Preloaded(load(&mut source, Arc::clone(&options)).collect())
    }

    pub(crate) fn print_preloaded(&mut self, file: Preloaded, notify: impl Fn(Notice<'_>)) -> io::Result<()> {
        self.print_parts(file.0.into_iter(), notify)
    }

    /// Prints only the events that pass the sieve.
    pub(crate) fn print_sifted(
        &mut self,
        mut source: Source,
        sieve: &Arc<Sieve>,
        notify: impl Fn(Notice<'_>),
    ) -> anyhow::Result<()> {
        let Some(first) = first_chunk(&mut source, |error| notify(Notice::Lost(error))) else { return Ok(()) };
        let (sifter, options) = (Sifter::new(sieve, Origin::of(&first))?, Arc::clone(&self.options));
        let first = Part::load(Ok(first), 0, &options, Some(&sifter));
        let rest =
            source.map_decoded(move |decoded| Part::load(decoded.chunk, decoded.stored, &options, Some(&sifter)));
        self.print_parts(std::iter::once(first).chain(rest), notify).context(CANNOT_WRITE)
    }

    fn print_parts(&mut self, loaded: impl Iterator<Item = Loaded>, notify: impl Fn(Notice<'_>)) -> io::Result<()> {
        let mut types = LastTypes::default();
        let parts = loaded.filter_map(|loaded| {
            loaded.problems.iter().for_each(|problem| notify(Notice::Lost(problem)));
            let (metadata, part, spans) = loaded.content?;
            if types.change_to(&metadata) {
                notify(Notice::Types(&metadata));
            }
            Some((part, spans))
        });

        let pace = Arc::new(Pace::default());
        let mut timeline = Timeline::new(parts, self.options.format.is_text());
        let batches = std::iter::from_fn(|| timeline.next_batch(pace.events_per_batch()));
        let (options, shared_pace) = (Arc::clone(&self.options), Arc::clone(&pace));
        let render = move |batch: Batch| batch.render(&options, &shared_pace);

        for mut rendered in parallel::map_ordered(batches, |_| Pace::BATCH_BYTES as u64, render.clone()) {
            loop {
                self.write_events(&rendered.text)?;
                notify(Notice::Progress(rendered.stored));
                pace.recycle(rendered.text);
                match rendered.rest {
                    Ok(Some(rest)) => rendered = render(rest),
                    Ok(None) => break,
                    Err(refusal) => {
                        notify(Notice::Lost(&refusal));
                        return Ok(());
                    }
                }
            }
        }
        Ok(())
    }

    /// Closes the document, if there was a recording.
    ///
    /// # Errors
    /// If the output cannot be written.
    pub fn finish(mut self) -> io::Result<()> {
        if self.begun {
            self.out.write_all(self.options.format.frame()[2].as_bytes())?;
        }
        self.out.flush()
    }

    /// Each event comes with the separator before it, as no thread knows whether its event is the first.
    fn write_events(&mut self, mut text: &[u8]) -> io::Result<()> {
        let [opening, separator, _] = self.options.format.frame();
        if !std::mem::replace(&mut self.begun, true) {
            self.out.write_all(opening.as_bytes())?;
        }
        if !text.is_empty() && !std::mem::replace(&mut self.has_events, true) {
            text = &text[separator.len()..];
        }
        self.out.write_all(text)
    }
}
