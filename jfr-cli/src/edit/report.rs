//! What a command says about a file that it has written.

use std::io::Write;
use std::path::Path;

use anyhow::Context;
use jfr_core::rewrite::Outcome;
use jfr_validate::render::printable;

use crate::is_closed_pipe;
use crate::output::{self, CANNOT_WRITE, Stdout};

/// On standard output, unless the file went there. That no one listens is no reason to stop.
pub fn say(written: &Path, lines: &[String]) -> anyhow::Result<()> {
    if written == Path::new("-") {
        lines.iter().filter(|line| !line.is_empty()).for_each(output::complain);
        return Ok(());
    }
    let text: String = lines.iter().map(|line| printable(line) + "\n").collect();
    let said = Stdout::open().and_then(|mut out| out.write_all(text.as_bytes()));
    said.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) }).context(CANNOT_WRITE)
}

/// What a rewrite did unasked. `all` adds the changes that no reader shows.
pub fn changes(outcome: &Outcome, all: bool) -> impl Iterator<Item = String> {
    let dropped = outcome.dropped.iter().map(|(reason, count)| format!("dropped {count} event(s): {reason}"));
    let changed = outcome.mended.iter().chain(outcome.tidied.iter().filter(move |_| all));
    dropped.chain(changed.map(|(change, count)| format!("changed {count} time(s): {change}")))
}
