//! `jfrtool man`, which only `scripts/release` builds and calls.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use clap::CommandFactory;

use crate::{Cli, Status};

/// Write a man page for jfrtool and one for each command
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    /// The folder for the pages
    folder: PathBuf,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let mut tool = Cli::command().disable_help_subcommand(true);
        tool.build();
        let write = |command: &clap::Command| {
            // The generator would fill the examples into one paragraph.
            let page = clap_mangen::Man::new(command.clone().after_help(None::<&str>))
                .source(concat!("jfrtool ", env!("CARGO_PKG_VERSION")));
            let mut text = Vec::new();
            page.render(&mut text)?;
            text.extend(command.get_after_help().map(|help| sections(&help.to_string())).unwrap_or_default().bytes());
            fs::write(self.folder.join(page.get_filename()), text)
        };
        let mut commands = tool.get_subcommands().filter(|command| !command.is_hide_set()).chain([&tool]);
        let written = fs::create_dir_all(&self.folder).and_then(|()| commands.try_for_each(write));
        written.with_context(|| format!("cannot write to {}", self.folder.display()))?;
        Ok(Status::Success)
    }
}

/// The end of a command's help as roff: each heading starts a section, whose lines stay as they are.
fn sections(help: &str) -> String {
    let line = |line: &str| match line.strip_suffix(':').filter(|_| !line.starts_with(' ')) {
        Some(heading) => format!(".SH \"{}\"\n.nf\n", heading.to_uppercase()),
        None => format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq")),
    };
    help.lines().filter(|line| !line.is_empty()).map(line).collect()
}
