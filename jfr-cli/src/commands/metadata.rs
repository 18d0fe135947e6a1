//! `jfrtool metadata`

use std::io::Write;
use std::sync::Arc;

use anyhow::Context;
use jfr_core::model::Metadata;
use jfr_core::schema::{Kind, Schema};

use crate::Status;
use crate::filter::{SeenTypes, TypeFilter};
use crate::input::{Input, Losses};
use crate::output::{self, CANNOT_WRITE, Stdout};
use crate::progress::Progress;

/// Print the types of recordings as a schema
///
/// A type that chunks declare differently gets the fields of all of them.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  jfrtool metadata --schema --events 'datadog.*' recording.jfr > types.xml")]
pub struct Args {
    /// In the XML form that `write` and `validate --schema` read
    #[arg(long, required = true)]
    schema: bool,

    #[command(flatten)]
    filter: TypeFilter,

    /// Recordings, compressed or not; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<Input>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let progress = Progress::new(&self.files, true);
        let (mut schema, mut seen, mut status) = (Schema::default(), SeenTypes::default(), Status::Success);
        let mut last: Option<Arc<Metadata>> = None;

        for input in &self.files {
            let mut losses = Losses::new(input, &progress);
            let mut source = input.open().map_err(|error| losses.report(&error)).ok();
            let chunks = source.iter_mut().flat_map(|source| {
                source.map_decoded(|decoded| (decoded.chunk.map(|chunk| Arc::clone(chunk.metadata())), decoded.stored))
            });
            for (metadata, stored) in chunks {
                match metadata {
                    Err(problems) => problems.iter().for_each(|problem| losses.report(problem)),
                    Ok(metadata) if last.as_ref().is_some_and(|last| Arc::ptr_eq(last, &metadata)) => {}
                    Ok(metadata) => {
                        seen.add(&metadata, &self.filter);
                        schema.merge(Schema::from_metadata_where(&metadata, |ty| self.filter.accepts(ty)).types);
                        last = Some(metadata);
                    }
                }
                progress.advance(stored);
            }
            status = status.max(losses.finish());
        }
        drop(progress);
        if last.is_some() {
            schema.types.sort_by(|a, b| (a.kind != Kind::Event, &a.name).cmp(&(b.kind != Kind::Event, &b.name)));
            Stdout::open().and_then(|mut out| out.write_all(schema.to_xml().as_bytes())).context(CANNOT_WRITE)?;
        }
        if !self.filter.is_empty() {
            self.filter.hints(&seen).iter().for_each(output::complain);
        }
        Ok(status)
    }
}
