//! `jfrtool completions`

use std::io::Write;

use anyhow::Context;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::output::{CANNOT_WRITE, Stdout};
use crate::{Cli, Status};

/// Print a script with which a shell completes commands and options
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(jfrtool completions bash)
  jfrtool completions zsh > _jfrtool
  jfrtool completions fish > jfrtool.fish")]
pub struct Args {
    /// The shell that will read it
    shell: Shell,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        // The generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "jfrtool", &mut script);
        Stdout::open().and_then(|mut out| out.write_all(&script)).context(CANNOT_WRITE)?;
        Ok(Status::Success)
    }
}
