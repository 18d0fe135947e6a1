//! `jfrtool configure`.

use crate::Status;

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        anyhow::bail!("this command is not built yet")
    }
}
