//! `jfrtool explain`

use std::io::Write;

use anyhow::Context;
use jfr_validate::{Rule, render, rules};

use crate::Status;
use crate::filter::suggestion;
use crate::output::{CANNOT_WRITE, Stdout};

/// Say what a rule of `validate` means, or list the rules
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  jfrtool explain\n  jfrtool explain pool-empty")]
pub struct Args {
    /// The name in a finding's brackets
    #[arg(value_parser = parse_rule)]
    rule: Option<&'static Rule>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let text = self.rule.map_or_else(render::rule_list, render::explanation);
        Stdout::open().and_then(|mut out| out.write_all(text.as_bytes())).context(CANNOT_WRITE)?;
        Ok(Status::Success)
    }
}

pub fn parse_rule(name: &str) -> Result<&'static Rule, String> {
    rules::named(name).ok_or_else(|| {
        // The right words in the wrong order are far from the name by their letters.
        let has_words = |rule: &&Rule| name.split(['-', '_']).all(|word| rule.name.split('-').any(|own| own == word));
        let meant = rules::all().find(has_words).map_or(name, |rule| rule.name);
        format!("no such rule (`jfrtool explain` lists them){}", suggestion(meant, rules::all().map(|rule| rule.name)))
    })
}
