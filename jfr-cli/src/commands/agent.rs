//! `jfrtool agent`

use std::io::Write;

use anyhow::Context;

use crate::output::{CANNOT_WRITE, Stdout};
use crate::{Status, agent};

/// Print the path of the profiling agent's library, for a JVM's -agentpath
///
/// The library is part of jfrtool. This copies it to a folder that no other user can write.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  java -agentpath:$(jfrtool agent)=start,cpu=10ms,file=app.jfr -jar app.jar
  javac -cp $(jfrtool agent --jar) Store.java")]
pub struct Args {
    /// Print the path of the jar with the Java API instead
    #[arg(long)]
    jar: bool,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let path = if self.jar { agent::jar() } else { agent::library() }?;
        Stdout::open()
            .and_then(|mut out| out.write_all(format!("{}\n", path.display()).as_bytes()))
            .context(CANNOT_WRITE)?;
        Ok(Status::Success)
    }
}
