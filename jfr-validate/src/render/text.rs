//! The form for people.

use std::fmt::Write;

use crate::{Impact, Report, Severity};

/// Each finding, then one line with the verdict. `passed` is the caller's, since it may be strict about warnings.
///
/// Control characters from the recording or the path are escaped, so that no line can be forged.
pub fn text(path: &str, report: &Report, passed: bool) -> String {
    let path = printable(path);
    let mut out = String::new();
    // Writing to memory does not fail.
    for finding in &report.findings {
        let subject = finding.subject.as_ref().map(|subject| format!("{subject}: ")).unwrap_or_default();
        let _ =
            writeln!(out, "{}[{}]: {}", finding.severity, finding.rule.name, printable(&(subject + &finding.message)));
        let chunk = finding.chunk.map(|chunk| format!("chunk {chunk}, ")).unwrap_or_default();
        let repeats = if finding.count > 1 { format!(" ({} times in all)", finding.count) } else { String::new() };
        let _ = writeln!(out, "  at: {path}, {chunk}offset {}{repeats}", finding.offset);
        if finding.impact != Impact::NONE {
            let _ = writeln!(out, "  readers: {}", finding.impact);
        }
        let _ = writeln!(out, "  fix: {}\n", finding.rule.fix);
    }

    let severities = [Severity::Error, Severity::Warning, Severity::Note];
    let found = severities.into_iter().filter(|severity| report.count(*severity) > 0);
    let found: String =
        found.map(|severity| format!(", {}", counted(report.count(severity) as u64, severity))).collect();
    let size = [(report.chunks, "chunk"), (report.events, "event"), (report.constants, "constant")];
    let size = size.map(|(count, noun)| counted(count, noun)).join(", ");
    let _ = writeln!(out, "{path}: {}{found} ({size})", if passed { "valid" } else { "invalid" });
    out
}

fn counted(count: u64, noun: impl std::fmt::Display) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.into() }).collect()
}
