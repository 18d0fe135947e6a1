//! `jfrtool version`

use std::io::Write;

use anyhow::Context;

use crate::Status;
use crate::output::{CANNOT_WRITE, Stdout};

/// Print the version, as --version does
#[derive(clap::Args)]
#[command(after_help = "Example:\n  jfrtool version")]
pub struct Args {}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let line = concat!("jfrtool ", env!("CARGO_PKG_VERSION"), "\n");
        Stdout::open().and_then(|mut out| out.write_all(line.as_bytes())).context(CANNOT_WRITE)?;
        Ok(Status::Success)
    }
}
