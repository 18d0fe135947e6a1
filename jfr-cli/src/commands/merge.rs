//! `jfrtool merge`

use std::collections::BTreeSet;

use foldhash::HashMap;
use jfr_core::Chunk;
use jfr_core::model::Field;

use crate::edit::several::Files;
use crate::edit::{pass, report};
use crate::files::Spool;
use crate::input::Input;
use crate::last_types::LastTypes;
use crate::{Status, output};

/// Join recordings into one that the JDK and JMC read rightly, as they do not after `cat`
///
/// Ids that clash are given anew and all times are put on one clock. The recordings are taken in the order of their starts.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  jfrtool merge monday.jfr tuesday.jfr.gz --output week.jfr")]
pub struct Args {
    #[command(flatten)]
    files: Files,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let mut spool = Spool::default();
        let (inputs, staged) = self.files.open(&mut spool)?;
        let mut clashes = Clashes::default();
        let outcome = pass::rewrite(&inputs, staged.file()?, (), |input, chunk| clashes.add(input, chunk))?;
        staged.publish()?;
        clashes.notes().for_each(output::complain);
        let line =
            format!("{}: {} event(s) from {} recording(s)", self.files.output.display(), outcome.events, inputs.len());
        report::say(&self.files.output, &[line]).map(|()| Status::Success)
    }
}

/// What a merge cannot put right without dropping events or inventing values.
#[derive(Default)]
struct Clashes {
    /// By the times and the size of each chunk: the input that had it.
    chunks: HashMap<[i64; 4], String>,
    repeat: Option<String>,
    /// By the name of each event type.
    fields: HashMap<String, Vec<String>>,
    changed: BTreeSet<String>,
    last: LastTypes,
}

impl Clashes {
    fn add(&mut self, input: &Input, chunk: &Chunk) {
        let (header, metadata) = (chunk.header(), chunk.metadata());
        let key = [header.start_nanos, header.start_ticks.0, header.duration_nanos, header.size];
        if let Some(earlier) = self.chunks.insert(key, input.to_string()) {
            self.repeat.get_or_insert_with(|| {
                format!("{input} has a chunk that {earlier} has too; its events are there twice")
            });
        }
        if self.last.change_to(metadata) {
            for ty in metadata.event_types() {
                let names = || ty.fields().iter().map(Field::name);
                if !names()
                    .eq(&*self.fields.entry(ty.name().into()).or_insert_with(|| names().map(String::from).collect()))
                {
                    self.changed.insert(ty.name().into());
                }
            }
        }
    }

    fn notes(self) -> impl Iterator<Item = String> {
        let count = self.changed.len();
        let changed = self.changed.first().map(|name| {
            format!(
                "{count} event type(s), such as {name}, have different fields in the inputs; JMC lists each form apart"
            )
        });
        self.repeat.into_iter().chain(changed)
    }
}
