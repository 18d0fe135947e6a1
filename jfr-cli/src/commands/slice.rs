//! `jfrtool slice`

use anyhow::bail;
use jfr_core::Chunk;
use jfr_core::model::Timestamp;
use jfr_core::rewrite::{Edit, Filter};

use crate::Status;
use crate::edit::several::Files;
use crate::edit::{pass, report};
use crate::files::Spool;
use crate::java::time::iso_timestamp;
use crate::query::time::{Origin, TimeRange, Window};

/// Cut out the events that start in a range of time, as a recording of their own
///
/// Several recordings are merged, and an offset counts from the start of the earliest. Exits with 1 if no event is in
/// the range.
#[derive(clap::Args)]
#[command(
    group(clap::ArgGroup::new("ends").args(["from", "to"]).required(true).multiple(true)),
    after_help = "\
Examples:
  jfrtool slice --from 90s --to 2m recording.jfr --output spike.jfr
  jfrtool slice --from 10:15 --to 10:20 recording.jfr --output incident.jfr"
)]
pub struct Args {
    #[command(flatten)]
    range: TimeRange,

    #[command(flatten)]
    files: Files,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let mut spool = Spool::default();
        let (inputs, staged) = self.files.open(&mut spool)?;
        let origin = Origin::of(&pass::first_decoded(&inputs[0])?);

        let mut end = origin.start.as_nanos();
        let outcome = pass::rewrite(&inputs, staged.file()?, Slice(self.range.resolve(origin)?), |_, chunk| {
            end = end.max(chunk.header().start().as_nanos() + chunk.header().duration().as_nanos());
        })?;
        if outcome.events == 0 {
            let [start, end] = [origin.start, Timestamp::from_nanos(end)].map(|time| {
                let mut text = Vec::new();
                iso_timestamp(&mut text, Some(time), origin.utc_offset_seconds);
                String::from_utf8_lossy(&text).into_owned()
            });
            bail!("no event starts in that range; the recording lasts from {start} to {end}");
        }
        staged.publish()?;
        let read: u64 = outcome.types.values().map(|share| share.read).sum();
        let line = format!("{}: {} of {read} event(s)", self.files.output.display(), outcome.events);
        report::say(&self.files.output, &[line]).map(|()| Status::Success)
    }
}

struct Slice(Window);

impl Edit for Slice {
    fn filter<'a>(&'a self, _: &'a Chunk) -> Option<Filter<'a>> {
        Some(Box::new(|event| self.0.contains(&event.start_time())))
    }

    fn period(&self) -> Option<Window> {
        Some(self.0.clone())
    }
}
