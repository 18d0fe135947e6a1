//! `jfrtool metadata`

mod listing;

use std::io::Write;
use std::sync::Arc;

use anyhow::Context;
use jfr_core::model::Metadata;
use jfr_core::schema::{Kind, Schema};
use jfr_core::source::Source;

use crate::Status;
use crate::filter::{SeenTypes, TypeFilter};
use crate::input::{Each, Input, for_each_part, with_folders_searched};
use crate::jfc::jdk::{HOW_TO_FIND, Jdk};
use crate::last_types::LastTypes;
use crate::output::{self, CANNOT_WRITE, Stdout};
use crate::progress::Progress;
use listing::Listing;

/// Print the types of recordings with their labels, descriptions and fields, as the JDK's `jfr metadata` does
///
/// Without a file, it starts the JVM that JAVA_HOME or the PATH leads to, and prints that one's types. A type that
/// chunks declare differently is shown in each form; in a schema, it gets the fields of all of them.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  jfrtool metadata --events CPULoad recording.jfr
  jfrtool metadata --categories GC
  jfrtool metadata --schema --events 'datadog.*' recording.jfr > types.xml")]
pub struct Args {
    /// In the XML form that `write` and `validate --schema` read
    #[arg(long)]
    schema: bool,

    /// Add the id of each type
    #[arg(long, conflicts_with = "schema")]
    ids: bool,

    #[command(flatten)]
    filter: TypeFilter,

    /// Recordings, compressed or not, or folders of them; `-` is standard input
    #[arg(value_name = "FILE")]
    files: Vec<Input>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let mut files = with_folders_searched(&self.files)?;
        let scratch = files.is_empty().then(tempfile::tempdir).transpose()?;
        if let Some(folder) = &scratch {
            let jdk =
                Jdk::find().with_context(|| format!("name a recording; or for a JDK's own types, {HOW_TO_FIND}"))?;
            files.push(Input::File(jdk.record_nothing(folder.path())?));
        }
        let progress = Arc::new(Progress::new(&files, true));
        let (mut schema, mut seen) = (Schema::default(), SeenTypes::default());
        let (mut listing, mut last) = (Listing::default(), LastTypes::default());

        let shared = Arc::clone(&progress);
        let read = move |source: &mut Source, each: &mut Each<'_, Arc<Metadata>>| {
            source.outlines().try_for_each(|(outline, stored)| {
                shared.advance(stored);
                each(outline.map_or_else(|problems| (None, problems), |outline| (Some(outline.metadata), Vec::new())))
            })
        };
        let status = for_each_part(&files, &progress, read, |_, metadata| {
            if last.change_to(&metadata) {
                seen.add(&metadata, &self.filter);
                if self.schema {
                    schema.merge(Schema::from_metadata_where(&metadata, |ty| self.filter.accepts(ty)).types);
                } else {
                    listing.add(&metadata, &self.filter, self.ids);
                }
            }
            Ok(())
        })?;
        drop(progress);
        if last.exist() {
            schema.types.sort_by(|a, b| (a.kind != Kind::Event, &a.name).cmp(&(b.kind != Kind::Event, &b.name)));
            let text = if self.schema { schema.to_xml() } else { listing.into_text() };
            Stdout::open().and_then(|mut out| out.write_all(text.as_bytes())).context(CANNOT_WRITE)?;
        }
        if !self.filter.is_empty() {
            self.filter.hints(&seen).iter().for_each(output::complain);
        }
        Ok(status)
    }
}
