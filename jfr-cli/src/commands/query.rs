//! `jfrtool query`

use std::io::{self, Write};

use anyhow::Context;

use crate::Status;
use crate::input::{Input, with_folders_searched};
use crate::output::{CANNOT_WRITE, Stdout};
use crate::query::census::Census;
use crate::query::render::Options;
use crate::query::run::{Recordings, Search};
use crate::query::syntax::{Mistake, Statement, parse_statement};
use crate::query::time::TimeRange;

/// Select, group and sum up events, in a small dialect of SQL
///
/// SELECT expression [AS name], ... FROM type, ... [WHERE condition] [GROUP BY ...] [HAVING ...] [ORDER BY ... [DESC]]
/// [LIMIT n]. Fields nest (eventThread.javaName, stackTrace.topFrame), and numbers take units (20ms, 1MB, 50%). The
/// aggregates are COUNT, SUM, AVG, MIN, MAX, MEDIAN, P90 and its like, STDDEV, FIRST, LAST, DIFF, SET and SHARE. The
/// types profile.cpu, profile.wall, profile.alloc, profile.live and profile.lock hold weighted samples of any profiler.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  jfrtool query \"SHOW EVENTS\" recording.jfr
  jfrtool query \"SHOW FIELDS jdk.SocketRead\" recording.jfr
  jfrtool query \"SELECT stackTrace.topFrame, COUNT(*) FROM ExecutionSample
      GROUP BY 1 ORDER BY 2 DESC LIMIT 10\" recordings/
  jfrtool query --format csv \"SELECT host, P99(duration) FROM SocketRead
      WHERE duration > 20ms GROUP BY host\" recording.jfr")]
pub struct Args {
    #[command(flatten)]
    output: Options,

    #[command(flatten)]
    range: TimeRange,

    /// The query
    query: String,

    /// Recordings or folders of them, which count as one; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<Input>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let mut recordings = Recordings::new(with_folders_searched(&self.files)?, self.range);
        let table = match parse_statement(&self.query) {
            Ok(Statement::Select(query)) => match Search::new(*query, self.output.dialect(false, false)) {
                Ok(mut search) => {
                    recordings.search(&mut search)?;
                    (!recordings.is_empty()).then(|| search.into_table())
                }
                Err(mistake) => Some(Err(mistake)),
            },
            Ok(Statement::Events) => Census::take(&mut recordings)?.map(|census| Ok(census.types())),
            Ok(Statement::Fields(name)) => Census::take(&mut recordings)?.map(|census| census.fields(&name)),
            Err(mistake) => Some(Err(mistake)),
        };
        match table {
            None => {}
            Some(Err(mistake)) => return Ok(report("the query", &self.query, &mistake)),
            Some(Ok(table)) => {
                Stdout::open().and_then(|mut out| self.output.write(&mut out, &table, None)).context(CANNOT_WRITE)?;
            }
        }
        Ok(recordings.status)
    }
}

/// Says what is wrong with `text`, which the user knows as `what`. That is a wrong command line.
pub fn report(what: &str, text: &str, mistake: &Mistake) -> Status {
    // There is nowhere left to report a failure of standard error.
    let _ = writeln!(io::stderr(), "jfrtool: {what}, {}", mistake.explain(text));
    Status::Trouble
}
